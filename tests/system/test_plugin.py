"""`kubectl cgperf`, over a mock of kubectl. tests/runtimes runs it in a cluster."""

import importlib.machinery
import json
import os
import random
import shlex
import subprocess
import sys
import types

import pytest
from support import BUILD, ROOT, cgperf

PLUGIN = ROOT / "scripts/kubectl-cgperf"
RECORDING = ROOT / "tests/fixtures/history/format-1/saved.cgperf"
HOSTILE = "\x1b[2J\x9b\n$(x)\u202e"


def pod(name, node, space="shop", app="checkout", phase="Running"):
    return {"kind": "Pod", "metadata": {"name": name, "namespace": space}, "status": {"phase": phase},
            "spec": {"nodeName": node} if node else {}, "terms": [f"app={app}", f"app.kubernetes.io/name={app}", "tier in (a)"]}


def owner(kind, selector):
    return {"kind": kind, "metadata": {"name": "checkout", "namespace": "shop"}, "spec": {"selector": selector}}


def row(name, *seconds, space="shop", text="it waited", command="cgperf blame db --since 03:10:05"):
    findings = [{"since": "2026-03-01T03:10:05.000Z", "until": "2026-03-01T03:12:40Z", "reason": "cpu-limit",
                 "lost": int(each * 1e9), "text": text, "advice": text, "next": command} for each in seconds]
    return json.dumps({"cgroup": "/x", "labels": {"namespace": space, "pod": name}, "findings": findings}) + "\n"


class Cluster:
    """Each node has a collector, and one pod of deploy/checkout that is named after the node."""

    def __init__(self, directory):
        self.directory, self.objects, self.nodes = directory, [], {}
        (directory / "kubectl").symlink_to(ROOT / "tests/system/mock_kubectl.py")
        expression = {"key": "tier", "operator": "In", "values": ["a"]}
        self.objects += [owner("Deployment", {"matchLabels": {"app": "checkout"}, "matchExpressions": [expression]}),
                         owner("Service", {"app": "checkout"}), owner("CronJob", None)]

    def add(self, name, **behaviour):
        self.nodes[name] = behaviour
        self.objects += [pod(f"checkout-{name}", name), pod(f"cgperf-{name}", name, "cgperf", "cgperf")]

    def ask(self, line, zone="UTC0"):
        path = self.directory / "cluster"
        path.write_text(json.dumps({"objects": self.objects, "nodes": self.nodes}))
        environment = {"PATH": f"{self.directory}:{BUILD}:/usr/bin:/bin", "CLUSTER": str(path), "TZ": zone}
        return subprocess.run([sys.executable, PLUGIN, *shlex.split(line)], env=environment, cwd=self.directory,
                              capture_output=True, text=True, stdin=subprocess.DEVNULL)

    def calls(self, verb):
        calls = map(json.loads, (self.directory / "cluster.calls").read_text().splitlines())
        return [call for call in calls if verb in call]


@pytest.fixture
def cluster(tmp_path):
    return Cluster(tmp_path)


def test_a_pod_is_asked_about_on_its_own_node_with_the_users_identity_and_clock(cluster):
    cluster.add("a", out="from a\n")
    cluster.add("b", out="from b\n")
    cluster.objects.append(pod("cgperf-next", "b", "cgperf", "cgperf", phase="Pending"))
    (cluster.directory / "zone").write_text("TZif2\nIST-5:30\n")
    result = cluster.ask("--context prod WHY --since 03:10 ' Checkout-B ' -capp --as=ann", zone=f":{cluster.directory}/zone")
    assert (result.returncode, result.stdout) == (0, "from b\n")
    assert cluster.calls("exec") == [shlex.split(
        "--context=prod --as=ann exec --namespace=cgperf pod/cgperf-b --container=query -- env TZ=IST-5:30 LANG=C.UTF-8 "
        "cgperf why --since 03:10 --namespace=shop --pod=checkout-b --container=app")]
    assert all(call[:2] == ["--context=prod", "--as=ann"] for call in cluster.calls("get"))


@pytest.mark.parametrize("target", ["deploy/checkout", "service/checkout", "-l app=checkout", "-n shop", "-A"])
def test_nodes_are_asked_side_by_side_for_one_list_worst_first(cluster, target):
    cluster.add("a", meets="b", out=row("checkout-a", 20, 2))
    cluster.add("b", meets="a", out=row("checkout-b", 7))
    cluster.add("c", out=row("checkout-c"))
    result = cluster.ask(f"why {target}", zone="IST-5:30")
    assert result.returncode == 0, result.stderr
    start = "2026-03-01 08:40:05 to 2026-03-01 08:42:40  shop/checkout-"
    assert [line for line in result.stdout.splitlines() if "lost" in line] == [
        f"{start}{node} on {node}: cpu-limit, {seconds}.0 s lost" for node, seconds in (("a", 20), ("b", 7), ("a", 2))]
    assert result.stdout.endswith("\n3 of 3 nodes answered. 2 of 3 pods or containers had findings.\n")


def test_the_command_that_it_prints_runs_on_that_node(cluster):
    cluster.add("a", out=row("checkout-a", 1))
    (line,) = [line for line in cluster.ask("why deploy/checkout").stdout.splitlines() if "For detail" in line]
    assert cluster.ask(line.split("kubectl cgperf ")[1]).returncode == 0
    assert cluster.calls("exec")[-1][-5:] == ["cgperf", "blame", "db", "--since", "03:10:05"]


def test_every_node_that_does_not_answer_is_named(cluster):
    cluster.add("good", out=row("checkout-good", 1), err="cgperf: only 5m were recorded\n")
    cluster.add("down", status=1, err="error dialing backend\n")
    cluster.add("killed", status=137, out=row("checkout-killed", 9))
    cluster.add("garbled", out=row("checkout-garbled", 9)[:-9])
    cluster.objects += [pod("checkout-bare", "bare"), pod("checkout-pending", None)]
    result = cluster.ask("why deploy/checkout --format JSON")
    good, *silent = map(json.loads, result.stdout.splitlines())
    assert result.returncode == 1 and good["node"] == "good" and good["findings"]
    reasons = {"bare": "no cgperf pod", "down": "error dialing", "garbled": "cannot be read", "killed": "memory limit"}
    assert [line["node"] for line in silent if reasons[line["node"]] in line["error"]] == list(reasons)
    assert "good: cgperf: only 5m" in result.stderr and "checkout-pending has no node" in result.stderr


def test_a_node_that_hangs_is_given_up(cluster):
    cluster.add("hung", sleep=600)
    result = cluster.ask("why deploy/checkout --request-timeout 200ms --duration 0.1s")
    assert result.returncode == 1 and "0 of 1 nodes answered" in result.stdout
    assert "hung did not answer: no answer in 0.3 s" in result.stdout


def test_pods_of_one_name_in_two_namespaces_are_told_apart(cluster):
    cluster.add("a", out=row("checkout-a", 1) + row("other", 2, space="test") + row("other", 3))
    cluster.objects.append(pod("other", "a", "test"))
    rows = map(json.loads, cluster.ask("why -A -l app=checkout --format=json").stdout.splitlines())
    assert [tuple(each["labels"].values()) for each in rows] == [("test", "other"), ("shop", "checkout-a")]


def test_names_and_answers_stay_text(cluster):
    cluster.add("a" + HOSTILE, out=row("checkout-a" + HOSTILE, 1, text=HOSTILE, command="cgperf blame " + HOSTILE), err=HOSTILE)
    cluster.add("b" + HOSTILE, status=1, err=HOSTILE)
    for line in "why deploy/checkout", "why deploy/checkout --format json", "blame deploy/checkout":
        result = cluster.ask(line)
        assert "[2J" in result.stdout + result.stderr and (result.stdout + result.stderr).replace("\n", "").isprintable()
    assert "cgperf '--node=a\\x1b[2J\\x9b\\n$(x)\\u202e' -- blame" in cluster.ask("why deploy/checkout").stdout


def test_a_deleted_pod_is_asked_about_with_node_and_saved_here(cluster):
    cluster.add("a", recording=str(RECORDING))
    assert "--node if it was deleted" in cluster.ask("blame postgres-0").stderr
    selection = ["--namespace=shop", "--pod=postgres-0", "--format=json"]
    expected = cgperf("blame", f"--from={RECORDING}", *selection).stdout
    assert "postgres-0" in expected and cluster.ask("blame postgres-0 --node a --format json").stdout == expected
    assert '"cpu-clock"' in cluster.ask("stat postgres-0 --node a --format json").stdout
    assert "postgres-0" in cluster.ask("top postgres-0 --node a -b --iterations 1").stdout

    saved = cluster.directory / "web.cgperf"
    assert cluster.ask("save postgres-0 --node a -o web.cgperf").returncode == 0
    assert saved.stat().st_mode & 0o777 == 0o600
    assert cgperf("blame", f"--from={saved}", *selection).stdout == expected

    before = saved.read_bytes(), set(cluster.directory.iterdir())
    cluster.nodes["a"] = {"out": "half", "status": 1}
    assert cluster.ask("save --node a -o web.cgperf").returncode == 1
    assert (saved.read_bytes(), set(cluster.directory.iterdir())) == before


def test_whys_own_json_is_merged(cluster):
    cluster.add("a", recording=str(RECORDING))
    result = cluster.ask("why -n shop")
    assert result.returncode == 0 and "1 of 1 nodes answered" in result.stdout and "a did not measure blocked-reply" in result.stdout


def test_a_page_is_chosen_by_its_name(cluster):
    cluster.add("a", out="<html>")
    assert cluster.ask("why deploy/checkout -o incident.html").returncode == 0
    assert (cluster.directory / "incident.html").read_text() == "<html>"
    assert cluster.calls("exec")[0][-1] == "--format=html"


@pytest.mark.parametrize("line, status, cure", [
    ("profile checkout-a", 2, "begin with one of why"),
    ("blame --culprits checkout-a", 2, "before cgperf's options"),
    ("why checkout-a -n", 2, "-n needs a value"),
    ("why checkout-a -l app=x", 2, "neither -l nor -A"),
    ("why checkout-a --request-timeout soon", 2, "such as 30s"),
    ("save checkout-a -o no/file", 2, "no such directory"),
    ("top deploy/checkout", 2, "add --node with one of a, b"),
    ("why cronjob/checkout", 2, "give -l"),
    ("why -l app=none", 1, "give --node"),
    ("why checkout-a --collector-namespace other", 1, "give --collector-namespace"),
])
def test_a_mistake_gets_one_line_with_its_cure(cluster, line, status, cure):
    cluster.add("a")
    cluster.add("b")
    result = cluster.ask(line)
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (status, "", 1) and cure in result.stderr


def test_its_parsers_accept_or_refuse_whatever_they_get(monkeypatch):
    plugin = types.ModuleType("plugin")
    monkeypatch.setitem(sys.modules, "plugin", plugin)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    importlib.machinery.SourceFileLoader("plugin", str(PLUGIN)).exec_module(plugin)
    chance, accepted = random.Random(os.environ.get("CGPERF_SEED", "1")), 0
    words = ["why", "p", "a/", "-", "--", "", "-n", "-n=", "-A", "--node", "--duration", "1e9", "9" * 400, "1m3s", "\udcff"]
    values = ["null", "[]", "{}", "1e999", "NaN", "9" * 400, '""', '"\\ud800"', '"0001-01-01T00:00:00+23:59"', "true"]
    pieces = row("p", 1).replace(": ", ":\0").replace(", ", "\0,").split("\0")
    for _ in range(3000):
        try:
            plugin.check(plugin.parse(chance.choices(words, k=chance.randrange(6))))
        except plugin.UsageError:
            pass
        changed = [chance.choice(values) if chance.random() < 0.06 else piece for piece in pieces]
        try:
            rows = plugin.read_answer(plugin.Node("n", []), "".join(changed).encode())
        except plugin.Failure:
            continue
        accepted += 1
        assert plugin.as_table(plugin.Request(), rows, {}, 1).replace("\n", "").isprintable()
    assert 300 < accepted < 2700
