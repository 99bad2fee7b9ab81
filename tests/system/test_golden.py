"""What scripts, dashboards and configuration files rely on, against the files in tests/golden."""

import csv
import gzip
import json
import os
import re
import shlex
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from containers import Container
from golden import GOLDEN, assert_facts, assert_lines, json_facts
from serving import serve
from support import CGPERF, ROOT, cgperf

SAVED = ROOT / "tests/fixtures/history/format-1/saved.cgperf"
CATALOG = ROOT / "tests/fixtures/catalog"
# Few rows, of four CPUs in two sockets.
RECORDED = f"--from {SAVED} --since 2026-03-01T03:10:00Z --until 2026-03-01T03:10:04Z -o -"
PLACES = ["-A", *(f"--per-{kind}" for kind in ("core", "cluster", "cache", "die", "socket", "node"))]
# Neither divides by a count, which could be 0.
MINE = r"--metric 'mine=page\-faults / duration_time;1k'"
METRICS = f"-M cpus,cpu_pressure {MINE}"
EVENTS = "-e cpu-clock,cs,faults:u,throttled-time,throttled-periods,cpu-pressure,duration_time"
LIVE = "-o - --timeout 20 -G /"
# What only some machines count is pinned from the recording.
HARDWARE = re.compile(r"cycles|instructions|branch|ipc|ghz|GHz|insn|L1|LLC|llc|cache-|topdown|tma_")


def run(words, *more):
    result = cgperf(*shlex.split(words.replace("RECORDED", RECORDED).replace("LIVE", LIVE)), *map(str, more))
    assert result.returncode == 0, result.stderr
    return result.stdout


def rows(words, *more):
    return [json.loads(line) for line in run(words, "--format=json", *more).splitlines()]


def facts_of(items, exact=()):
    """untraced_switch is there only by chance."""
    return {fact for item in items for fact in json_facts(item, exact) if "untraced_switch" not in str(fact)}


def on_any_machine(facts):
    return {fact for fact in facts if not HARDWARE.search(" ".join(fact))}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """Options that describe a machine with a PMU, vendor events and vendor metrics."""
    sysfs = tmp_path_factory.mktemp("sysfs")
    subprocess.run([ROOT / "tests/fixtures/fake-intel-sysfs", sysfs], check=True)
    return ["--sysfs", sysfs, "--cpuid", "GenuineIntel-6-8F-8", "--catalog", CATALOG]


@pytest.fixture
def uncore(tmp_path):
    """Options that count the TSC as the event of an uncore PMU, on a machine that may have none."""
    msr = Path("/sys/bus/event_source/devices/msr/type")
    if not msr.exists():
        pytest.skip("no msr PMU to use as an uncore one")
    (tmp_path / "devices").symlink_to("/sys/devices")
    files = {"type": msr.read_text(), "cpumask": "0", "format/event": "config:0-7", "events/ticks": "event=0"}
    for name, text in files.items():
        path = tmp_path / "bus/event_source/devices/uncore_box" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    return ["--sysfs", tmp_path, "-e", "uncore_box/ticks/", "--metric", "ticks=uncore_box@ticks@ / duration_time"]


@pytest.fixture
def one_busy_cpu():
    """Whatever the test starts shares one CPU with a spinner, and so has to wait."""
    cpus = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cpus)})
    with subprocess.Popen(["nice", "-n", "5", "sh", "-c", "while :; do :; done"]) as spinner:
        yield
        spinner.kill()
    os.sched_setaffinity(0, cpus)


@pytest.fixture
def app(subtree, tmp_path):
    """A running container with every label."""
    with Container(subtree, tmp_path, "app", pod="shop/web-0") as container:
        yield container


@pytest.mark.parametrize("command", "why stat blame top serve save profile list plan doctor".split())
def test_options(command):
    listed = re.findall(r"^  (?:(-\w), |    )(--[a-z-]+)(=?)", run(f"{command} --help"), re.M)
    facts = {(name, "value" if value else "switch") for _, name, value in listed}
    assert_facts("options", command, facts | {(name, letter) for letter, name, _ in listed if letter})


def test_command_lines(tmp_path):
    (tmp_path / "metrics.json").write_text(json.dumps([{"MetricName": "mine", "MetricExpr": "cs / duration_time"}]))
    (tmp_path / "cadvisor.json").write_text(json.dumps({"core": {"events": ["page-faults"]}}))
    for name, target in {"saved.cgperf": SAVED, "catalog": CATALOG, "serve.conf": GOLDEN / "packaged.conf"}.items():
        (tmp_path / name).symlink_to(target)

    def failure(line):
        status, *words = shlex.split(line.replace("@", str(tmp_path)))
        result = cgperf(*words)
        return result.returncode != int(status) and f"{line}: exit {result.returncode}: {result.stderr}"

    lines = re.findall(r"^\d.*", (GOLDEN / "command_lines.txt").read_text(), re.M)
    with ThreadPoolExecutor(4) as pool:
        assert lines and not list(filter(None, pool.map(failure, lines)))


@pytest.mark.parametrize(
    "words",
    [
        "stat RECORDED",
        "stat RECORDED -e cycles --group-by pod",
        "stat RECORDED --metric-only",
        "stat RECORDED -e cycles -G [idle] -G [lost]",
        "stat RECORDED -e cycles -G / -I 2s",
        "stat RECORDED -e cycles -G / --baseline 2s",
        *(f"stat RECORDED -e cycles -G / {place}" for place in PLACES),
        "blame RECORDED",
        "blame RECORDED --culprits",
        "blame RECORDED --for all",
        "blame RECORDED --for all --culprits",
        "blame RECORDED --for disk -G /",
        "stat RECORDED -G / -e lost-time,blocked-reply,blocked-disk,blocked-memory,blocked-lock,blocked-kernel",
        "stat RECORDED -G / -e blocked-stopped,irq-time,steal-time,reclaim-time,sibling-time,oom-kills",
    ],
)
def test_json_of_a_recording(words):
    assert_facts("json", words, facts_of(rows(words), ("unit", "place", "cpus", "group_by", "kind")))


@pytest.mark.parametrize("options", ["", EVENTS, METRICS, "-e cs -r 2", "-e cs --per-thread"])
def test_json_of_a_command(options):
    """Whether a figure from cgroup files has a value depends on the machine's controllers."""
    found = [json.loads(line) for line in run(f"stat --format=json -o - {options} -- sleep 0.01").splitlines()]
    facts = {(path, re.sub(r"^(value|self|coverage):.*", r"\1", fact)) for path, fact in facts_of(found, ("unit", "runs"))}
    assert_facts("json", " ".join(f"stat {options} COMMAND".split()), on_any_machine(facts))


def test_json_of_uncore_events(uncore):
    assert_facts("json", "stat of an uncore event", facts_of(rows("stat LIVE", *uncore), ("unit", "cgroup")))


def test_json_of_a_container(app):
    chosen = ["--host-root", app.host_root, "-G", app.path]
    exact = "kind container image pod pod_uid namespace qos runtime".split()
    assert_facts("json", "list cgroups", facts_of(rows("list cgroups", *chosen), exact))
    assert_facts("json", "stat of a container", facts_of(rows("stat -o - --timeout 1 -e cs", *chosen), exact))


def test_json_of_plan(server):
    [plan] = rows("plan -e cycles,instructions,cs,UNC_M_READS,uncore_imc_free_running/dclk/ --topdown -M llc_mpki", *server)
    assert_facts("json", "plan", facts_of([plan]) | {("metric names", metric["name"]) for metric in plan["metrics"]})


def test_json_of_doctor():
    [report] = rows("doctor")
    facts = {(path, re.sub(r"^(value|fix):.*", r"\1", fact)) for path, fact in facts_of([report], ("name",))}
    assert_facts("json", "doctor", facts)


PROFILED = "-F 999 -- dd if=/dev/urandom of=/dev/null bs=1M count=20 status=none"


@pytest.mark.parametrize("options", ["--tree=callers", "--tree=callees", "--no-children", "--sort=comm,dso"])
def test_json_of_a_profile(options):
    """How deep a tree goes, and whether each frame has a name, differ from run to run."""
    found = facts_of(map(json.loads, run(f"profile --format=json -o - {options} {PROFILED}").splitlines()))
    assert_facts("json", f"profile {options}", {f for f in found if f[0].count("[]") < 3 and ":null" not in f[1]})


def test_profile_files_are_chosen_by_their_names(tmp_path):
    def written(name):
        run(f"profile -o {tmp_path / name} {PROFILED}")
        return (tmp_path / name).read_bytes()

    stacks = written("a.folded").decode().splitlines()
    assert stacks and all(re.fullmatch(r"/[^;]*;[^;]+(;[^;]+)+ \d+", line) for line in stacks)
    assert any(";dd;" in line and "_[k] " in line for line in stacks)
    assert all(word in gzip.decompress(written("a.pb.gz")) for word in (b"samples", b"cgroup", b"comm", b"kind"))
    assert b"<svg" in written("a.svg")
    assert json.loads(written("a.json").splitlines()[0])


@pytest.mark.parametrize("kind", ["events", "metrics", "groups"])
def test_list(kind, server):
    entries = rows(f"list {kind}", *server)
    facts = facts_of(entries)
    for entry in entries:
        kept = {key: entry[key] for key in ("kind", "unit", "alias") if entry.get(key)}
        facts |= {(entry["name"], f"{key}={value}") for key, value in kept.items()}
        facts |= {(entry["name"], f"{key}={name}") for key in ("groups", "metrics") for name in entry.get(key, [])}
        facts |= {(entry["name"], ",".join(map(str, each.values()))) for each in entry.get("encodings") or []}
        facts |= {(entry["name"], "supported")} if entry["supported"] else set()
    assert_facts("list", kind, facts)


@pytest.mark.parametrize(
    "words",
    [
        "stat RECORDED --container db",
        "stat RECORDED --pod postgres-0 --group-by pod -e cycles",
        "stat RECORDED -G / --per-socket -e cycles",
        f"stat LIVE {EVENTS} {METRICS}",
        "stat LIVE -e cs -r 2",
        "blame RECORDED --container db",
    ],
)
def test_csv_keeps_its_columns_in_their_places(words):
    header, *lines = csv.reader(run(words, "--format=csv").splitlines())
    facts = {("columns", f"{index:02}={name}") for index, name in enumerate(header)}
    for line in (dict(zip(header, line, strict=True)) for line in lines):
        facts |= {("filled", name) for name, field in line.items() if field}
        kept = ("place", "unit", "container", "pod", "namespace")
        facts |= {(f"{line.get('type', 'row')} {line.get('name', '')}".strip(), f"{key}={line[key]}") for key in kept if line.get(key)}
    assert_facts("csv", words, facts)


def layout(text):
    """perf's layouts with the figures masked. The multiple in a rate's unit follows its size."""
    text = re.sub(r"\b[KMG]/sec", "/sec", text)
    return re.sub(r"(?<![\w.-]) *\d+(\.\d+)?(?![\w-])", lambda m: "N" + "." * len(m[1] or ""), text).splitlines()


@pytest.mark.parametrize("style", ["-x,", "-j"])
@pytest.mark.parametrize(
    "options",
    [
        "RECORDED -G /",
        "RECORDED -G / --metric-only",
        "RECORDED -G / -e cycles -I 2s",
        "RECORDED -G / -e cycles -I 2s --per-socket",
        *(f"RECORDED -G / -e cycles {place}" for place in PLACES),
        "RECORDED --since 2026-03-01T02:00:00Z --pod postgres-0 --group-by pod -e throttled-time,memory-usage,cpu-limit",
        f"LIVE -M cpus {MINE}",
        f"LIVE -M cpus {MINE} --metric-only",
        "LIVE -e cpu-clock,cs,faults:u,duration_time",
        "LIVE -e cpu-clock,cs -r 2",
        "LIVE -e software/config=99/",
    ],
)
def test_perfs_layouts(style, options):
    assert_lines("perf_layouts", f"{style} {options}", layout(run(f"stat {style} {options}")))


@pytest.mark.parametrize("style", ["-x,", "-j"])
@pytest.mark.parametrize("options", ["-o - --timeout 20 --for-each-cgroup /", "-o - true"])
def test_perfs_default_events(style, options):
    lines = layout(run(f"stat {style} {options}"))
    assert_lines("perf_layouts", f"{style} {options}", [line for line in lines if not HARDWARE.search(line)])


@pytest.mark.parametrize("options", ["-x,", "-j", "--format=json", "--format=csv", "--format=table"])
def test_the_stream_of_the_report(options):
    streams = [f"{end}: {'stdout' if run(f'stat {options} {end}') else 'stderr'}" for end in ("--timeout=1", "true")]
    assert_lines("streams", options, streams)


# These take multiplexing, or a wait of over 10 ms.
SELDOM = ["cgperf_event_coverage_ratio", "cgperf_uncore_event_coverage_ratio", "cgperf_cpu_long_wait_seconds_total"]
SELDOM += ["cgperf_delay_seconds_total", "cgperf_delay_culprit_seconds_total", "cgperf_oom_kills_total"]


def series_facts(page):
    """A series has all of its labels' names, since one more makes another series."""
    types = dict(re.findall(r"^# TYPE (\S+) (\S+)", page.text, re.M))
    kept = ("event", "metric", "kind", "container", "pod", "namespace", "image", "qos", "runtime", "cause")
    facts = set()
    for name, labels, _ in page.samples:
        # Other events and causes may have no series until they are first above 0.
        certain = name != "cgperf_events_total" or labels["event"] in ("page-faults", "context-switches")
        if certain and name not in SELDOM and labels.get("cause", "self") in ("self", "neighbour"):
            facts |= {(name, types.get(name, "part")), (name, "{" + ",".join(sorted(labels)) + "}")}
            facts |= {(name, f"{key}={labels[key]}") for key in kept if key in labels}
            facts |= {(name, f"cgroup={labels['cgroup']}")} if labels.get("cgroup") in ("[idle]", "[lost]") else set()
    return on_any_machine(facts)


@pytest.mark.parametrize(
    "options",
    ["", MINE, "--per-socket", "--group-by pod", "--schema both", "--schema cadvisor -A"],
)
def test_series(one_busy_cpu, app, tmp_path, options):
    chosen = ["--host-root", app.host_root, "-G", app.path, "-G", "[idle]", "-G", "[lost]"]
    with serve(tmp_path, *chosen, *shlex.split(options)) as collector:
        app.run("for i in 1 2; do dd if=/dev/zero of=/dev/null bs=8M count=40 2>/dev/null & done; wait")
        assert_facts("series", f"serve {options}".strip(), series_facts(collector.scrape()))


def test_series_of_uncore_events(tmp_path, uncore):
    with serve(tmp_path, *uncore, "--schema=both", "--depth=0") as collector:
        assert_facts("series", "uncore", {fact for fact in series_facts(collector.scrape()) if "uncore" in fact[0]})


@pytest.mark.parametrize("name", SELDOM)
def test_series_that_are_seldom_exported_keep_their_names(name):
    assert name.encode() in CGPERF.read_bytes()


def test_routes(tmp_path):
    asked = [("/", "GET"), ("/metrics", "GET"), ("/metrics", "HEAD"), ("/metrics", "POST"), ("/healthz", "GET"), ("/no", "GET")]
    with serve(tmp_path, "--depth=0") as collector:
        answers = [(path, method, collector.request(path, method)) for path, method in asked]
    assert_lines("routes", "serve", [f"{m} {path}: {r.status} {r.headers['Content-Type']}" for path, m, r in answers])


@pytest.mark.parametrize("case", ["packaged", "packaged with its examples", "manual"])
def test_a_released_configuration_loads_and_reloads(tmp_path, case):
    """The command line overrides the address, the socket and the data directory."""
    text = (GOLDEN / f"{case.split()[0]}.conf").read_text()
    (tmp_path / "serve.conf").write_text(re.sub(r"^#(?=[a-z])", "", text, flags=re.M) if "examples" in case else text)
    with serve(tmp_path, "--config", tmp_path / "serve.conf", "--data-dir", tmp_path / "history") as collector:
        assert collector.reload() == "reloaded\n"
        page = collector.scrape()
    assert page.value("cgperf_series_limit") >= 200000
    events = {("events", sample.labels["event"]) for sample in page.find("cgperf_event_supported")}
    assert_facts("configurations", case, on_any_machine(events))
