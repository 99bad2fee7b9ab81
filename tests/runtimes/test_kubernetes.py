"""The DaemonSet, rolled out through an API server to a node with Debian's defaults."""

import json
import re

import pytest
from asking import SPIN, documented, wait_for_series

EXEC = "kubectl -n cgperf exec daemonset/cgperf --"
HISTORY = "/var/lib/cgperf/history"
# File systems that exist for this one container or pod, and have none of the node's files.
PRIVATE = {"proc", "tmpfs", "devpts", "mqueue"}
# The kubelet and the runtime make these for every container, and delete them with its pod.
PER_POD = {"/etc/hosts", "/etc/hostname", "/etc/resolv.conf", "/dev/termination-log"}


@pytest.fixture(scope="module")
def metrics(guest, busybox, image):
    """Rolls it out beside a limited pod, and gives the command that scrapes it."""
    container = {"name": "api", "image": busybox, "command": SPIN.split(), "resources": {"limits": {"cpu": "100m"}}}
    pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "checkout"},
           "spec": {"nodeName": "guest", "containers": [container]}}
    guest.run(f"""
        /opt/start-kubernetes
        for archive in {image} /opt/busybox.tar; do ctr -n k8s.io images import $archive; done
        kubectl apply --validate=strict -f /opt/deploy/kubernetes/daemonset.yaml""")
    # Before the documented step, the pod's log names it.
    guest.wait_for("grep -r 'sysctl kernel.perf_event_paranoid=2' /var/log/pods/cgperf_*", 600)
    guest.run(documented("echo kernel.perf_event_paranoid").replace("sudo ", ""))
    guest.run(f"kubectl create -f - <<<'{json.dumps(pod)}'")
    guest.run("kubectl -n cgperf rollout status --timeout 10m daemonset/cgperf")
    address = guest.run("kubectl -n cgperf get pods -o jsonpath='{.items[0].status.podIP}'")
    command = f"curl -fsS http://{address}:9579/metrics"
    wait_for_series(guest, 'container="api"', "throttled", command=command, seconds=300)
    return command


def test_pods_containers_and_pause_containers_are_named(guest, metrics):
    in_pod = 'pod="checkout"', 'namespace="default"'
    wait_for_series(guest, 'kind="pod"', *in_pod, command=metrics)
    wait_for_series(guest, 'kind="pause"', *in_pod, command=metrics)
    names = re.findall(r'kind="container".*?[{,]container="(.*?)"', guest.run(metrics))
    assert set(names) == {"api", "cgperf"}


def test_commands_in_the_pod_need_no_options(guest, metrics):
    (row,) = guest.rows(f"{EXEC} cgperf stat --container api --duration 1s --format json")
    assert row["labels"]["pod"] == "checkout"
    (row,) = guest.rows(f"{EXEC} cgperf blame --last 1m --pod checkout --format json")
    assert row["causes"][0]["kind"] == "throttled"
    profile = guest.attempt(f"{EXEC} cgperf profile --container api --duration 3s")
    assert "hostPID" in profile.stderr


def test_the_pod_can_write_only_to_its_data_directory(guest, metrics):
    mounts = [line.split() for line in guest.run(f"{EXEC} cat /proc/mounts").splitlines()]
    writable = {where for _, where, kind, options, *_ in mounts if options.startswith("rw") and kind not in PRIVATE}
    assert writable - PER_POD == {HISTORY}
    # The kernel's own answer for every file and directory outside /proc and /dev.
    found = guest.run(f"{EXEC} find / -regex '/proc\\|/dev' -prune -o -writable -type f,d -print || true").split()
    assert HISTORY in found
    assert {path for path in found if not path.startswith((HISTORY, "/run/cgperf"))} <= PER_POD
    assert {"/proc/sys", "/proc/sysrq-trigger"} <= {where for _, where, _, options, *_ in mounts if options.startswith("ro")}
    status = guest.run("cat /proc/$(pgrep -x cgperf)/status")
    assert f"CapBnd:\t{1 << 38 | 1 << 39:016x}" in status and "NoNewPrivs:\t1" in status


def test_the_pod_cannot_read_other_pods_logs(guest, metrics):
    files = guest.run(f"{EXEC} find -L /host -path /host/sys/fs/cgroup -prune -o -not -type d -printf '%y %f\\n'")
    assert "l checkout_default_api-" in files and {line[0] for line in files.splitlines()} == {"l"}
