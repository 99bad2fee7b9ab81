"""The files under deploy/, with the programs that they are for."""

import json
import os
import re
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest
import yaml
from scraper import prometheus, prometheus_tools
from serving import OVERHEAD, cgload, serve
from support import CGPERF, ROOT, WORKLOADS, cgroup_mount, wait_for

DEPLOY = ROOT / "deploy"
UNIT = DEPLOY / "systemd/cgperf.service"
HOSTILE = ['a"b', "a\\x2db\\", "a,b=}{ #", "a\tb\r\x1b[2J", "\udcff", "\udcfe", "\ufffdff", "caf\u00e9"]
KEPT = 1 << 2 | 1 << 38 | 1 << 39  # DAC_READ_SEARCH, PERFMON and BPF
SYS_ADMIN = 1 << 21
PARANOID = int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) > 2


@pytest.fixture(scope="module")
def tools():
    return prometheus_tools()


def run(*command, **more):
    result = subprocess.run(command, capture_output=True, text=True, **more)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout + result.stderr


def dashboard_queries():
    """Each panel's and variable's query, as Grafana would send it."""
    dashboard = json.loads((DEPLOY / "grafana/cgperf.json").read_text())
    values = {"instance": ".*", "namespace": ".*", "event": "page-faults", "__rate_interval": "1m"}
    for panel in dashboard["panels"]:
        for target in panel["targets"]:
            yield re.sub(r"\$(\w+)", lambda name: values[name[1]], target["expr"])
    for variable in dashboard["templating"]["list"]:
        if variable["type"] == "query":
            series, label = re.fullmatch(r"label_values\((.*), (\w+)\)", variable["query"]).groups()
            yield f'count by ({label}) ({series}) and on ({label}) {{{label}!="",__name__=~"cgperf.*"}}'


def make_pod(subtree, host_root):
    """The cgroup of container `web` in namespace `shop`, with the files that the kubelet keeps."""
    uid, container = "0f5a1c2e-1111-2222-3333-444455556666", "ab" * 32
    (host_root / "var/log/containers").mkdir(parents=True)
    (host_root / f"var/log/containers/cart_shop_web-{container}.log").touch()
    return subtree.make(f"kubepods/burstable/pod{uid}/{container}/worker")


def test_prometheus_scrapes_it_and_every_query_runs(tmp_path, subtree):
    worker = make_pod(subtree, tmp_path)
    # A machine with no PMU has neither, so software events stand in under their names.
    events = "cs,cpu-wait,page-faults,context-switches,software/config=5,name=instructions/,software/config=2,name=cycles/"
    with serve(tmp_path, f"--host-root={tmp_path}", "-e", events) as collector:
        for name in [*HOSTILE, "db.service"]:
            cgload("faults", subtree.make(name), 10)
        cgload("faults", worker, 10000)
        with prometheus(tmp_path, collector) as server:
            query = server.query
            faults = 'cgperf_events_total{kind="container",namespace="shop",event="page-faults"}'
            (first,) = query(f"sum by (namespace) ({faults})")
            assert 10000 <= int(first["value"][1]) <= 10000 + OVERHEAD
            cgload("faults", worker, 20000)
            wait_for(lambda: query(f"{faults} >= 30000 <= {30000 + 2 * OVERHEAD}"), "the new total")

            # The panel of noisy neighbours needs one.
            cpu = min(os.sched_getaffinity(0))
            run(WORKLOADS / "cgwait", "1200", f"in={worker},cpu={cpu}", f"in={subtree.directory}/db.service,cpu={cpu}")

            children = f'cgperf_cpu_seconds_total{{cgroup=~"{subtree.path()}/[^/]*"}}'
            assert len(query(children)) == len(HOSTILE) + 2

            for expression in dashboard_queries():
                # Nothing here is multiplexed, so that one query has to run but finds nothing.
                wait_for(lambda: query(expression) or "coverage" in expression, expression)
            rules = yaml.safe_load((DEPLOY / "prometheus/rules.yml").read_text())
            for rule in (rule for group in rules["groups"] for rule in group["rules"] if "record" in rule):
                wait_for(lambda: query(rule["record"]), rule["record"])
            caused = 'workload_cause:cgperf_caused_seconds:rate5m{workload="db.service",cause="neighbour"}'
            wait_for(lambda: query(caused), caused)


def test_lean_series_are_few_until_a_pod_loses_time(tmp_path, subtree):
    worker = make_pod(subtree, tmp_path)
    cpu = min(os.sched_getaffinity(0))
    with serve(tmp_path, f"--host-root={tmp_path}", "--lean") as collector:
        run(WORKLOADS / "cgwait", "20", f"in={worker},cpu={cpu},fifo=1,work=100,every=2000")
        quiet = [sample for sample in collector.scrape().samples if sample.labels.get("pod") == "cart"]
        assert {sample.labels["kind"] for sample in quiet} == {"pod", "container"} and len(quiet) <= 12
        with prometheus(tmp_path, collector) as server:
            with server.paused():
                tasks = f"in={worker},cpu={cpu}", f"in={subtree.make('db.service')},cpu={cpu}"
                waited = int(run(WORKLOADS / "cgwait", "800", *tasks).split()[0]) / 1e9
            series = 'cgperf_cpu_wait_seconds_total{kind="pod",workload="cart"}'
            (seen,) = wait_for(lambda: server.query(f"sum({series} - min_over_time({series}[5m])) > 0"), "the loss")
            assert float(seen["value"][1]) == pytest.approx(waited, rel=0.03)
            wait_for(lambda: server.query('workload_cause:cgperf_lost_seconds:rate5m{workload="cart"}'), "the rule")


def test_promtool_accepts_the_metrics(tmp_path, subtree, tools):
    with serve(tmp_path, "--schema=both", "--per-socket", r"--metric=m=page\-faults") as collector:
        for name in HOSTILE:
            cgload("faults", subtree.make(name), 10)
        page = collector.scrape()
    paths = {sample.labels["cgroup"] for sample in page.find("cgperf_metric")}
    assert {subtree.path(name) for name in HOSTILE[:3]} <= paths
    assert "\x1b" not in page.text
    assert run(tools / "promtool", "check", "metrics", input=page.text) == ""


def test_promtool_accepts_the_rules_and_each_alert_fires(tools, tmp_path):
    run(tools / "promtool", "check", "config", DEPLOY / "prometheus/prometheus.yml")
    # Debian's Prometheus is built without discovery for Kubernetes.
    in_cluster = yaml.safe_load((DEPLOY / "prometheus/kubernetes.yml").read_text())
    del in_cluster["scrape_configs"][0]["kubernetes_sd_configs"]
    (tmp_path / "kubernetes.yml").write_text(yaml.safe_dump(in_cluster))
    run(tools / "promtool", "check", "config", "--syntax-only", tmp_path / "kubernetes.yml")
    run(tools / "promtool", "test", "rules", ROOT / "tests/system/alerts.yml")


def setting(name):
    return re.search(rf"^{name}=(.*)", UNIT.read_text(), re.MULTILINE)[1].split()


def test_systemd_accepts_the_unit_and_its_files(tmp_path):
    unit = UNIT.read_text().replace("/usr/bin/cgperf", str(CGPERF))
    (tmp_path / UNIT.name).write_text(unit)
    assert "cgperf" not in run("systemd-analyze", "verify", "--man=no", tmp_path / UNIT.name)

    (tmp_path / "etc").mkdir()
    run("systemd-sysusers", f"--root={tmp_path}", DEPLOY / "systemd/cgperf.sysusers")
    assert (tmp_path / "etc/passwd").read_text().startswith(setting("User")[0] + ":")

    examples = re.sub(r"^#(?=\w)", "", (DEPLOY / "serve.conf").read_text(), flags=re.MULTILINE)
    (tmp_path / "serve.conf").write_text(examples)
    assert f"data-dir = /var/lib/{setting('StateDirectory')[0]}\n" in examples
    for config in DEPLOY / "serve.conf", tmp_path / "serve.conf":
        run(CGPERF, "serve", "--check", f"--config={config}")


def capabilities(pid):
    """The permitted and effective sets of every thread."""
    threads = [path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/status")]
    assert len(threads) >= 2 and all("NoNewPrivs:\t1" in status for status in threads)
    return {int(mask, 16) for mask in re.findall(r"Cap(?:Prm|Eff):\t(\w+)", "".join(threads))}


def only(names):
    return ",".join(["-all", *("+" + name.lower().removeprefix("cap_") for name in names)])


@pytest.fixture
def home():
    """A directory that belongs to an ordinary user, with a cgperf that this user may run."""
    with tempfile.TemporaryDirectory() as directory:
        shutil.copy(CGPERF, directory)
        os.chown(directory, 65534, 65534)
        yield Path(directory)


@pytest.mark.parametrize("left_out", [None] if PARANOID else [None, "CAP_SYS_ADMIN"])
def test_the_units_capabilities_and_system_calls_are_enough(home, tmp_path, subtree, left_out):
    granted = only(name for name in setting("AmbientCapabilities") if name != left_out)
    sets = [f"--{kind}={granted}" for kind in ("inh-caps", "ambient-caps", "bounding-set")]
    user = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups", "--no-new-privs", *sets]
    traced = ["strace", "-D", "-f", "-o", tmp_path / "calls"]
    worker = make_pod(subtree, tmp_path)
    tmp_path.chmod(0o700)
    config = home / "serve.conf"
    config.write_text(f"host-root = {tmp_path}\n")

    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(str(home / "notify"))
        systemd.settimeout(20)
        (home / "notify").chmod(0o666)
        environment = {"NOTIFY_SOCKET": str(home / "notify"), "ASAN_OPTIONS": "detect_leaks=0"}
        launch = {"wrapper": traced + user, "binary": home / "cgperf", "env": os.environ | environment}
        with serve(home, f"--config={config}", f"--data-dir={home}/history", **launch) as collector:
            assert systemd.recv(200).startswith(b"READY=1")
            assert capabilities(collector.process.pid) == {KEPT | PARANOID * SYS_ADMIN}
            config.write_text(f"host-root = {tmp_path}\nevent = minor-faults\n")
            assert collector.reload() == "reloaded\n"
            assert [systemd.recv(200)[:7] for _ in range(2)] == [b"RELOADI", b"READY=1"]
            cgload("faults", worker, 5000)
            labels = {"kind": "container", "container": "web", "event": "minor-faults"}
            assert 5000 <= collector.scrape().value("cgperf_events_total", **labels) <= 5000 + OVERHEAD
            run(CGPERF, "stat", f"--from={home}/socket", "--duration=10ms")
        assert systemd.recv(200) == b"STOPPING=1"
    assert "minor-faults" in run(CGPERF, "stat", f"--from={home}/history")

    ours = (tmp_path / "calls").read_text().split(f'execve("{home}/cgperf"')[1]
    made = set(re.findall(r"^\d+ +(\w+)\(", ours, re.MULTILINE))
    assert "bpf" in made and made - allowed_calls(setting("SystemCallFilter")) == set()


def allowed_calls(names):
    calls = set(names)
    for group in (name for name in names if name.startswith("@")):
        members = run("systemd-analyze", "syscall-filter", group)
        calls |= allowed_calls(re.findall(r"^ +([@\w-]+)$", members, re.MULTILINE))
    return calls


def test_root_gives_up_its_capabilities(tmp_path):
    with serve(tmp_path) as collector:
        assert capabilities(collector.process.pid) == {KEPT | PARANOID * SYS_ADMIN}


def manifests_pod():
    *_, daemonset = yaml.safe_load_all((DEPLOY / "kubernetes/daemonset.yaml").read_text())
    return daemonset["spec"]["template"]["spec"]


def test_the_daemonsets_arguments_and_capabilities_are_enough(tmp_path, subtree):
    pod = manifests_pod()
    container = pod["containers"][0]
    assert {m["name"] for m in container["volumeMounts"]} == {v["name"] for v in pod["volumes"]}
    (tmp_path / "sys/fs/cgroup").mkdir(parents=True)
    (tmp_path / "token").write_text("secret")
    run(CGPERF, *(re.sub("=/host|=/etc/cgperf/token", f"={tmp_path}", word) for word in container["args"]), "--check")

    granted = container["securityContext"]["capabilities"]["add"] + PARANOID * ["SYS_ADMIN"]
    worker = make_pod(subtree, tmp_path)
    # A pod has a cgroup namespace of its own, rooted below what it has to count.
    enter = ["sh", "-c", 'echo $$ >"$0/cgroup.procs" && exec "$@"', subtree.make("collector")]
    wrapper = [*enter, "unshare", "--cgroup", "setpriv", f"--bounding-set={only(granted)}"]
    (variable,) = container["env"]
    paths = [f"--cgroup-mount={cgroup_mount()}", f"--data-dir={tmp_path}/history"]
    with serve(tmp_path, *paths, wrapper=wrapper, env=os.environ | {variable["name"]: str(tmp_path)}) as collector:
        cgload("faults", worker, 5000)
        labels = {"kind": "pod", "pod": "cart", "event": "page-faults"}
        assert 5000 <= collector.scrape().value("cgperf_events_total", **labels) <= 5000 + OVERHEAD
    assert "cart" in run(CGPERF, "stat", f"--from={tmp_path}/history", "--pod=cart")


def test_the_daemonset_mounts_no_host_directory_that_holds_containers_roots():
    volumes = manifests_pod()["volumes"]
    paths = {volume["hostPath"]["path"] for volume in volumes if "hostPath" in volume}
    assert paths == {"/sys/fs/cgroup", "/var/log/containers", "/var/lib/cgperf/history"}


def test_the_image_listens_only_on_loopback_unless_it_is_told_otherwise():
    (command,) = re.findall(r"^CMD (.*)", (DEPLOY / "Containerfile").read_text(), re.MULTILINE)
    assert json.loads(command) == ["serve"]
