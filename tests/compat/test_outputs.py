"""What programs read: JSON, CSV, perf's layouts, profiles, and the names of events and metrics."""

import csv
import gzip
import os
import re
import subprocess

import pytest
from releases import NEW, OLD, assert_contains, assert_keeps_fields, both, json_lines, run
from support import CGLOAD, cgroup_mount

PLACES = ["-A", *(f"--per-{kind}" for kind in ("core", "cluster", "cache", "die", "socket", "node"))]
BRIEF = ["-o", "-", "--timeout", "20"]
# Neither divides by a count, which could be 0 in one run and not in the other.
METRICS = ["-M", "cpus,cpu_pressure", "--metric", r"mine=page\-faults / duration_time;1k"]
EVENTS = ["-e", "cpu-clock,cs,faults:u,throttled-time,throttled-periods,cpu-pressure,duration_time"]


def in_container(app):
    """Options that choose the container, and a command that runs in it."""
    return ["-o", "-", "--host-root", app.host_root, "-G", app.path, "--", CGLOAD, "faults", f"{cgroup_mount()}{app.path}", 10]


def identity(row):
    """The parts of a row of stat's JSON that no run changes."""
    units = {kind: {name: {"unit": cell["unit"]} for name, cell in row[kind].items()} for kind in ("events", "metrics")}
    keys = ("cgroup", "id", "removed", "place", "cpus", "labels", "group_by", "runs")
    return {key: row[key] for key in keys if key in row} | units


def assert_same_rows(old, new):
    assert_keeps_fields(old, new)
    old, new = (sorted(rows, key=lambda row: (row["cgroup"], row["place"])) for rows in (old, new))
    for before, now in zip(old, new, strict=True):
        assert_contains(identity(before), identity(now))


@pytest.mark.parametrize(
    "options",
    [[], EVENTS, METRICS, ["-r", "2"], ["--group-by", "pod"], ["--metric-only"], ["-G", "[idle]", "-G", "[lost]"]]
    + [[place] for place in PLACES],
    ids=" ".join,
)
def test_stat_json(app, options):
    assert_same_rows(*map(json_lines, both("stat", "--format=json", *options, *in_container(app))))


def test_stat_json_of_uncore_events(uncore):
    assert_same_rows(*map(json_lines, both("stat", "--format=json", *BRIEF, "-G", "/", *uncore)))


@pytest.mark.parametrize("options", [[], EVENTS + METRICS, ["-r", "2", "-A"], ["--group-by", "pod"]], ids=" ".join)
def test_stat_csv_keeps_its_columns_in_their_places(app, options):
    outputs = both("stat", "--format=csv", *options, *in_container(app))
    (old_header, *old), (new_header, *new) = (csv.reader(text.splitlines()) for text in outputs)
    assert new_header[: len(old_header)] == old_header
    measured = ("time", "value", "self", "spread", "status")

    def masked(lines):
        return {tuple(bool(f) if name in measured else f for name, f in zip(old_header, line)) for line in lines}

    assert old and masked(old) <= masked(new)


def layout(text):
    """perf's layouts with the figures masked. The multiple in a rate's unit follows its size."""
    text = re.sub(r"\b[KMG]/sec", "/sec", text)
    return re.sub(r"(?<![\w.-]) *\d+(\.\d+)?(?![\w-])", lambda m: "N" + "." * len(m[1] or ""), text).splitlines()


@pytest.fixture
def no_idle_cpu():
    """The default rates divide by CPU time, so a CPU that stays idle has none."""
    spin = ["chrt", "--idle", "0", "sh", "-c", "while :; do :; done"]
    spinners = [subprocess.Popen(["taskset", "-c", str(cpu), *spin]) for cpu in os.sched_getaffinity(0)]
    yield
    for spinner in spinners:
        spinner.kill()
        spinner.wait()


@pytest.mark.usefixtures("no_idle_cpu")
@pytest.mark.parametrize("style", ["-x,", "-j"])
@pytest.mark.parametrize(
    "options",
    [[], EVENTS, METRICS, ["--metric-only"], ["--metric-only", *METRICS], ["-r", "2"], ["-e", "cycles"]]
    + [[place] for place in PLACES],
    ids=" ".join,
)
def test_perfs_layouts_and_their_default_events_are_unchanged(style, options):
    old, new = map(layout, both("stat", style, *BRIEF, "--for-each-cgroup", "/", *options))
    assert old and new == old


@pytest.mark.parametrize("style", ["-x,", "-j"])
@pytest.mark.parametrize("options", ["-G / -I 20 --interval-count 2", "-G / -I 20 --interval-count 1 --per-socket", "true"])
def test_perfs_layouts_of_intervals_and_of_a_command(style, options):
    old, new = map(layout, both("stat", style, "-o", "-", *options.split()))
    assert old and new == old


@pytest.mark.parametrize("options", [["-x,"], ["-j"], ["--format=json"], ["--format=csv"], []], ids=" ".join)
@pytest.mark.parametrize("ending", ["--timeout=1", "true"])
def test_the_report_goes_to_the_same_stream(options, ending):
    old, new = both("stat", *options, ending)
    assert bool(old) == bool(new)


@pytest.mark.parametrize("kind", ["events", "metrics", "groups"])
@pytest.mark.parametrize("described", [False, True])
def test_list_keeps_every_name(kind, described, server):
    old, new = map(json_lines, both("list", kind, "--format=json", *(server if described else [])))
    now = {entry["name"]: entry for entry in new}
    assert old and not {entry["name"] for entry in old} - set(now)
    assert set().union(*old) <= set().union(*new)
    for entry in old:
        if entry["supported"]:
            kept = {key: entry[key] for key in ("kind", "supported", "unit", "alias", "encodings") if key in entry}
            assert_keeps_fields(entry, now[entry["name"]])
            assert_contains(kept, now[entry["name"]], entry["name"])
        for key in ("groups", "metrics"):
            assert set(entry.get(key, [])) <= set(now[entry["name"]].get(key, []))


def test_list_of_cgroups(app):
    [old], [new] = map(json_lines, both("list", "cgroups", "--format=json", "--host-root", app.host_root, "-G", app.path))
    assert old["labels"]["container"] == "app"
    assert_contains(old, new)


def test_plan_json(server):
    options = ["-e", "cycles,instructions,cs,UNC_M_READS,uncore_imc_free_running/dclk/", "--topdown", "-M", "llc_mpki"]
    [old], [new] = map(json_lines, both("plan", "--format=json", *server, *options))
    assert old["unsupported"] and old["notes"]
    assert_keeps_fields(old, new)
    assert {metric["name"] for metric in old["metrics"]} <= {metric["name"] for metric in new["metrics"]}


def test_doctor_json():
    [old], [new] = map(json_lines, both("doctor", "--format=json"))
    assert_keeps_fields(old, new)
    values = {check["name"]: check["value"] for check in new["checks"]}
    assert_contains({check["name"]: check["value"] for check in old["checks"]}, values)


PROFILED = ["-F", "999", "--", "dd", "if=/dev/urandom", "of=/dev/null", "bs=1M", "count=20", "status=none"]


@pytest.mark.parametrize("options", ["--tree=callers", "--tree=callees", "--no-children", "--sort=comm,dso"])
def test_profile_json(options):
    def shallow(value, depth=4):
        """How deep a tree goes differs from run to run."""
        if isinstance(value, dict):
            return {key: shallow(item, depth - 1) for key, item in value.items()}
        return [shallow(item, depth - 1) for item in value if depth > 1] if isinstance(value, list) else value

    outputs = both("profile", "--format=json", "-o", "-", options, *PROFILED)
    assert_keeps_fields(*(shallow(json_lines(text)) for text in outputs))


@pytest.mark.parametrize("binary", [OLD, NEW], ids=["release", "tree"])
def test_profile_files_are_chosen_by_their_names(binary, tmp_path):
    def written(name):
        run(binary, "profile", "-o", tmp_path / name, *PROFILED)
        return (tmp_path / name).read_bytes()

    stacks = written("a.folded").decode().splitlines()
    assert stacks and all(re.fullmatch(r"/[^;]*;[^;]+(;[^;]+)+ \d+", line) for line in stacks)
    assert any(";dd;" in line and "_[k] " in line for line in stacks)
    assert all(word in gzip.decompress(written("a.pb.gz")) for word in (b"samples", b"cgroup", b"comm", b"kind"))
    assert b"<svg" in written("a.svg")
    assert json_lines(written("a.json").decode())
