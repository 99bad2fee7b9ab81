"""The chart and the plugin, in a cluster of one node with Debian's defaults and one that is down."""

import json
import re
import shlex

import pytest
import yaml
from asking import documented, wait_for_series
from guest import HERE

DEPLOY = HERE.parents[1] / "deploy"
HISTORY = "/var/lib/cgperf/history"
# File systems that exist for this one container or pod, and have none of the node's files.
PRIVATE = {"proc", "tmpfs", "devpts", "mqueue"}
# The kubelet and the runtime make these for every container, and delete them with its pod.
PER_POD = {"/etc/hosts", "/etc/hostname", "/etc/resolv.conf", "/dev/termination-log"}
TOKEN = "kubectl -n cgperf get secret cgperf-token -o jsonpath={.data.token} | base64 -d"
PLUGIN = "kubectl cgperf --context on-call"
OPERATORS_KINDS = {"Prometheus": "prometheuses", "PodMonitor": "podmonitors", "PrometheusRule": "prometheusrules"}


def create(guest, *objects):
    guest.run(f"kubectl create -f - <<<{shlex.quote(yaml.safe_dump_all(objects))}")


def add_the_operators_kinds(guest):
    """No operator runs, and these take any fields. The Prometheus selects as kube-prometheus-stack's does."""
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    common = {"group": "monitoring.coreos.com", "scope": "Namespaced",
              "versions": [{"name": "v1", "served": True, "storage": True, "schema": schema}]}
    create(guest, *({"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
                     "metadata": {"name": f"{plural}.monitoring.coreos.com"},
                     "spec": common | {"names": {"kind": kind, "plural": plural}}} for kind, plural in OPERATORS_KINDS.items()))
    guest.wait_for("kubectl get prometheuses")
    selector = {"matchLabels": {"release": "stack"}}
    create(guest, {"apiVersion": "monitoring.coreos.com/v1", "kind": "Prometheus", "metadata": {"name": "stack"},
                   "spec": {"podMonitorSelector": selector, "ruleSelector": selector}})


def pod_on(guest, node, namespace):
    (pod,) = json.loads(guest.run(f"kubectl -n {namespace} get pods --field-selector spec.nodeName={node} -o json"))["items"]
    return pod


def name_on(guest, node, namespace="default"):
    return pod_on(guest, node, namespace)["metadata"]["name"]


@pytest.fixture(scope="module")
def url(guest, busybox, image):
    """Installs the chart and the plugin as the manual says, and gives the address of /metrics."""
    guest.run(f"""
        /opt/start-kubernetes
        for archive in {image} /opt/busybox.tar; do ctr -n k8s.io images import $archive; done
        dpkg-deb --fsys-tarfile /opt/cgperf.deb | tar -x -C /usr/local/bin --strip-components 3 ./usr/bin/kubectl-cgperf""")
    add_the_operators_kinds(guest)
    guest.run("cd /opt; " + documented("helm install").replace("REGISTRY", "localhost"))
    # Before the documented step, the pod's log names it.
    guest.wait_for("grep -r 'sysctl kernel.perf_event_paranoid=2' /var/log/pods/cgperf_*", 600)
    guest.run(documented("echo kernel.perf_event_paranoid").replace("sudo ", ""))
    guest.run("kubectl -n cgperf rollout status --timeout 10m daemonset/cgperf")
    guest.run("kubectl create -f /opt/cluster.yaml")
    guest.run(documented("kubectl -n cgperf create rolebinding"))
    guest.run(f"mkdir -p /etc/prometheus/cgperf; {TOKEN} >/etc/prometheus/cgperf/token")
    return f"http://[{pod_on(guest, 'guest', 'cgperf')['status']['podIP']}]:9579/metrics"


@pytest.fixture(scope="module")
def metrics(guest, url):
    """The command that scrapes it, once the limited pod is there."""
    command = f'curl -fsSg -H "Authorization: Bearer $(cat /etc/prometheus/cgperf/token)" {url}'
    guest.wait_for(f"{command} | grep 'container=\"api\".*throttled\"}} [1-9]'", 300)
    return command


@pytest.fixture(scope="module")
def run_in(guest, metrics):
    return f"kubectl -n cgperf exec {name_on(guest, 'guest', 'cgperf')}"


def test_a_scrape_without_the_token_is_refused(guest, url, metrics):
    for options in "", "-H 'Authorization: Bearer wrong'":
        reply = guest.run(f"curl -sSg -w '%{{http_code}}' {options} {url}")
        assert reply.endswith("401") and "cgroup" not in reply


def test_pods_containers_and_pause_containers_are_named(guest, metrics):
    in_pod = f'pod="{name_on(guest, "guest")}"', 'namespace="default"', 'workload="checkout"'
    wait_for_series(guest, 'kind="pod"', *in_pod, command=metrics)
    wait_for_series(guest, 'kind="pause"', *in_pod, command=metrics)
    names = re.findall(r'kind="container".*?[{,]container="(.*?)".*?workload="(.*?)"', guest.run(metrics))
    assert set(names) == {("api", "checkout"), ("cgperf", "cgperf"), ("query", "cgperf")}


def test_the_operators_objects_have_the_labels_that_its_prometheus_selects(guest, url):
    found = guest.run("kubectl -n cgperf get podmonitors,prometheusrules -l release=stack -o name")
    assert len(found.split()) == 2
    assert guest.run("kubectl -n cgperf get configmaps -l grafana_dashboard=1 -o name")


def test_a_prometheus_without_the_operator_finds_it_and_names_the_node(guest, metrics):
    config = yaml.safe_load((DEPLOY / "prometheus/kubernetes.yml").read_text())
    config["scrape_configs"][0]["kubernetes_sd_configs"][0]["kubeconfig_file"] = "/root/.kube/config"
    config["global"] = {"scrape_interval": "10s"}
    guest.run(f"""
        cd /opt/deploy/prometheus; echo {shlex.quote(json.dumps(config))} >here.yml
        systemd-run --unit prometheus --same-dir prometheus --config.file=here.yml --web.listen-address=127.0.0.1:9090""")
    query = 'cgperf_cpu_seconds_total{job="cgperf",instance="guest",node="guest",workload="checkout",container="api"}'
    guest.wait_for(f"curl -fsS 127.0.0.1:9090/api/v1/query --data-urlencode 'query={query}' | grep -F value", 180)
    guest.run("systemctl stop prometheus")


def test_the_plugin_reaches_the_pods_node_with_the_least_role(guest, metrics):
    pod = name_on(guest, "guest")
    (row,) = guest.rows(f"{PLUGIN} blame {pod} --last 1m --format json")
    assert row["labels"]["pod"] == pod and row["causes"][0]["kind"] == "throttled"
    assert "CPU limit" in guest.run(f"{PLUGIN} why {pod} --last 1m -o /tmp/why.txt; cat /tmp/why.txt")


def test_top_draws_on_the_users_terminal(guest, metrics):
    guest.run(f"tmux new-session -d -x 120 -y 30 '{PLUGIN} top {name_on(guest, 'guest')}'")
    guest.wait_for("tmux capture-pane -p | grep -w api", 300)
    guest.run("tmux send-keys q")
    guest.wait_for("! tmux has-session")


def test_the_plugin_names_the_node_that_is_down(guest, metrics):
    result = guest.attempt(f"{PLUGIN} why deploy/checkout --last 1m --request-timeout 90s")
    print(result.stdout, result.stderr)
    assert result.status == 1 and "1 of 2 nodes answered" in result.stdout
    assert re.search(rf"{name_on(guest, 'guest')}\S* on guest: cpu-limit", result.stdout)
    assert re.search(r"^down did not answer: (?!no cgperf pod)", result.stdout, re.M)
    assert "limit" in guest.run(re.findall(r"For detail: (.*)", result.stdout)[0])


def test_the_collector_is_within_its_request_of_memory(guest, run_in):
    peak = int(guest.run(f"{run_in} -c cgperf -- cat /sys/fs/cgroup/memory.peak"))
    print(f"the collector's container peaked at {peak >> 20} MiB")
    request = pod_on(guest, "guest", "cgperf")["spec"]["containers"][0]["resources"]["requests"]["memory"]
    assert peak < int(request.removesuffix("Mi")) << 20


def test_commands_in_the_pod_need_no_options(guest, run_in):
    for container in "", "-c cgperf":
        (row,) = guest.rows(f"{run_in} {container} -- cgperf stat --container api --duration 1s --format json")
        assert row["labels"]["workload"] == "checkout"
    profile = guest.attempt(f"{run_in} -c cgperf -- cgperf profile --container api --duration 3s")
    assert "hostPID" in profile.stderr


def test_the_pod_can_write_only_to_its_data_directory(guest, run_in):
    mounts = [line.split() for line in guest.run(f"{run_in} -c cgperf -- cat /proc/mounts").splitlines()]
    writable = {where for _, where, kind, options, *_ in mounts if options.startswith("rw") and kind not in PRIVATE}
    assert writable - PER_POD == {HISTORY}
    # The kernel's own answer for every file and directory outside /proc and /dev.
    find = "find / -regex '/proc\\|/dev' -prune -o -writable -type f,d -print || true"
    found = guest.run(f"{run_in} -c cgperf -- {find}").split()
    assert HISTORY in found
    assert {path for path in found if not path.startswith((HISTORY, "/run/cgperf"))} <= PER_POD
    assert {"/proc/sys", "/proc/sysrq-trigger"} <= {where for _, where, _, options, *_ in mounts if options.startswith("ro")}
    status = guest.run("cat /proc/$(pgrep -ox cgperf)/status")
    assert f"CapBnd:\t{1 << 38 | 1 << 39:016x}" in status and "NoNewPrivs:\t1" in status


def test_the_pod_cannot_read_other_pods_logs(guest, run_in):
    files = guest.run(f"{run_in} -c cgperf -- find -L /host -path /host/sys/fs/cgroup -prune -o -not -type d -printf '%y %f\\n'")
    assert "_default_api-" in files and {line[0] for line in files.splitlines()} == {"l"}


def test_a_deleted_pod_is_asked_about_with_node(guest, metrics):
    pod = name_on(guest, "guest")
    guest.run("kubectl scale deploy/checkout --replicas 0")
    guest.wait_for(f"! kubectl get pod {pod}")
    assert "--node" in guest.attempt(f"{PLUGIN} blame {pod} --last 1h").stderr
    guest.run(f"{PLUGIN} save {pod} --node guest -o /tmp/pod.cgperf; dpkg-deb -x /opt/cgperf.deb /tmp/package")
    (row,) = guest.rows(f"/tmp/package/usr/bin/cgperf blame --from /tmp/pod.cgperf --pod {pod} --format json")
    assert row["causes"][0]["kind"] == "throttled"


def test_a_query_that_takes_too_much_memory_dies_alone(guest, run_in, metrics):
    collector = guest.run("pgrep -ox cgperf")
    assert guest.attempt(f"{run_in} -- tail /dev/zero").status == 137
    assert guest.run("pgrep -ox cgperf") == collector and "cgperf_build_info" in guest.run(metrics)


def test_an_upgrade_keeps_the_token_and_the_pods(guest, url):
    state = f"{TOKEN}; kubectl -n cgperf get daemonset cgperf -o jsonpath={{.metadata.generation}}"
    before = guest.run(state)
    guest.run("helm upgrade cgperf /opt/deploy/chart -n cgperf")
    assert guest.run(state) == before


def test_the_plain_manifest_runs_once_it_has_its_token(guest, url):
    (make_token,) = re.findall(r"^#   (.*)", (DEPLOY / "kubernetes/daemonset.yaml").read_text(), re.M)
    # No garbage collector runs here, so the pods are deleted by hand.
    guest.run(f"""
        helm uninstall cgperf -n cgperf
        kubectl delete node down
        kubectl -n cgperf delete pods --field-selector spec.nodeName=down --force
        kubectl -n cgperf delete pods --all --timeout 5m
        kubectl apply --validate=strict -f /opt/deploy/kubernetes/daemonset.yaml
        {make_token}
        kubectl -n cgperf rollout status --timeout 10m daemonset/cgperf""")
    assert guest.rows("kubectl cgperf stat --node guest --pod 'checkout-*' --last 1h --format json")
