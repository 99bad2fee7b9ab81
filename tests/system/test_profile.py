"""`cgperf profile` against workloads with known answers, perf and pprof."""

import os
import pty
import re
import signal
import socket
import subprocess
import time
from collections import Counter
from datetime import datetime
from pathlib import Path
from xml.etree import ElementTree

import pytest
from profiling import (
    CLOCK,
    STATIC,
    WITH_POINTERS,
    WITHOUT_POINTERS,
    build_c,
    in_cgroup,
    report,
    run,
    sampling,
    with_symbol,
)
from support import CGPERF, ROOT, cgroup_mount, wait_for

# (children, self) in `hotspots split`
TRUTH = {
    "main": (100, 0),
    "split": (40, 0),
    "heavy": (30, 30),
    "light": (10, 10),
    "recurse": (30, 30),
    "ping": (30, 30),
    "pong": (30, 0),
}

WAYS = [("fp", WITH_POINTERS), ("dwarf", WITHOUT_POINTERS), ("auto", WITHOUT_POINTERS)]


def perf_report(data):
    command = ["perf", "report", "-i", data, "--children", "--sort", "sym", "--stdio", "-g", "none"]
    text = subprocess.check_output([*command, "--no-inline"], text=True)
    rows = re.findall(r"([\d.]+)% +([\d.]+)% +\[\.\] (\S+)", text)
    return {symbol: (float(children), float(own)) for children, own, symbol in rows}


@pytest.mark.parametrize(("way", "program"), WAYS)
def test_self_and_children_match_the_truth_and_perf(way, program, subtree, tmp_path):
    data = tmp_path / "perf.data"
    perf = ["perf", "record", "-qNB", "--no-bpf-event", "-m", "16M", *CLOCK, "-o", data]
    workload = in_cgroup(subtree.directory, program, "split", "2")
    ours = report(
        *CLOCK, "--call-graph", way, "-G", subtree.path(), "--",
        *perf, "--call-graph", "fp" if way == "fp" else "dwarf,2048", *workload,
    )  # fmt: skip
    theirs = perf_report(data)
    for symbol, truth in TRUTH.items():
        figures = (ours.percent(symbol), ours.percent(symbol, "self"))
        assert figures == pytest.approx(truth, abs=3), symbol
        assert figures == pytest.approx(theirs[symbol], abs=3), symbol
    order = [row["symbol"] for row in ours.rows]
    assert order.index("main") < order.index("split") < order.index("heavy") < order.index("light")
    assert "cut short" not in ours.messages


def test_missing_frame_pointers_bring_a_suggestion():
    ours = report(*CLOCK, "--call-graph", "fp", "--", WITHOUT_POINTERS, "split", "0.1")
    assert "leave out --call-graph fp" in ours.messages


def test_missing_frame_pointers_need_no_option():
    ours = report(*CLOCK, "--", WITHOUT_POINTERS, "split", "0.2")
    assert ours.percent("main") > 95
    assert "cut short" not in ours.messages


@pytest.mark.parametrize("way", ["auto", "dwarf"])
def test_dwarf_unwinds_through_a_signal_handler(way):
    ours = report(*CLOCK, "--call-graph", way, "--", WITHOUT_POINTERS, "signal", "0.1")
    assert min(ours.percent("on_signal"), ours.percent("main")) > 80


@pytest.mark.parametrize("way", ["auto", "fp", "dwarf", "dwarf,64"])
def test_truncated_stacks_are_counted(way):
    ours = report(*CLOCK, "--call-graph", way, "--", WITH_POINTERS, "deep", "0.1")
    assert ours.rows[0]["truncated"] > 0.8 * ours.rows[0]["samples"]
    assert "stacks are truncated" in ours.messages


def test_every_hit_of_a_tracepoint_is_sampled_or_counted_as_lost(subtree):
    writes = in_cgroup(subtree.directory, "dd", "if=/dev/zero", "of=/dev/null", "status=none")
    event = ("-e", "syscalls:sys_enter_write", "-G", subtree.path())
    ours = report(*event, "--", *writes, "count=5000")
    assert (ours.rows[0]["samples"], ours.rows[0]["lost"]) == (5000, 0)

    with sampling(*event, "--call-graph", "dwarf") as ours:
        ours.process.send_signal(signal.SIGSTOP)
        subprocess.run([*writes, "count=5000"], check=True)
    assert ours.rows[0]["lost"] > 0
    assert ours.rows[0]["samples"] + ours.rows[0]["lost"] >= 5000
    assert "samples were lost" in ours.messages


def test_a_period_of_events_and_kernel_symbols():
    ours = report("-e", "page-faults", "-c", "1", "--", STATIC, "split", "0")
    assert ours.rows[0]["period"] == ours.rows[0]["samples"] > 10
    ours = report(*CLOCK, "--", "dd", "if=/dev/urandom", "of=/dev/null", "bs=1M", "count=30")
    assert ours.percent("vfs_read") > 50


def test_selection_takes_descendants_and_newcomers_and_nothing_else(subtree):
    chosen = subtree.make("old")
    with subprocess.Popen(in_cgroup(subtree.make("other"), STATIC, "names", "100")) as neighbour:
        try:
            with sampling(*CLOCK, "-G", subtree.path("old"), "-G", subtree.path("new*")) as ours:
                for directory in (chosen, subtree.make("old/inner"), subtree.make("new1/inner")):
                    subprocess.run(in_cgroup(directory, STATIC, "split", "0.1"), check=True)
                directory.rmdir()
                directory.parent.rmdir()
        finally:
            neighbour.kill()
    samples = {row["cgroup"]: row["samples"] for row in ours.rows}
    assert samples.keys() == {subtree.path("old"), subtree.path("new1")}
    assert samples[subtree.path("old")] > 1.4 * samples[subtree.path("new1")]
    assert "heavy" in ours.values("symbol")
    assert "rename_me" not in ours.values("symbol")


def test_processes_that_live_for_milliseconds_are_named():
    loop = f"for i in $(seq 60); do {STATIC} split 0; {WITH_POINTERS} names 0; done"
    ours = report(*CLOCK, "--sort", "comm,dso,symbol", "--", "sh", "-c", loop)
    seen = {(row["comm"], row["dso"], row["symbol"]) for row in ours.rows}
    assert {row for row in seen if row[2] == "heavy"} == {("hotspots", "hotspots", "heavy")}
    assert {row for row in seen if row[2] == "rename_me"} == {
        ("hotspots-fp", "hotspots-fp", "rename_me")
    }
    assert {"shop::Basket::total", "shop::basket::total"} <= ours.values("symbol")
    assert "no symbols" not in ours.messages


def test_the_command_is_treated_as_stat_treats_it(tmp_path):
    script = 'grep SigBlk /proc/self/status; mkdir "$0$(sed -n s/^0:://p /proc/self/cgroup)/sub"'
    done = run("--", "sh", "-c", f"{script}; grep ^0: /proc/self/cgroup; exit 3", cgroup_mount(),
               status=3)  # fmt: skip
    blocked, cgroup = done.stdout.splitlines()
    assert int(blocked.split()[1], 16) == 0
    assert "/cgperf-" in cgroup
    assert not Path(f"{cgroup_mount()}{cgroup[3:]}").exists()
    assert "cannot run" in run("--", tmp_path / "missing", status=127).stderr
    run("--duration", "50ms", "--", "sleep", "100", status=128 + signal.SIGTERM)


def test_a_user_who_cannot_make_a_cgroup_is_told_the_cure():
    caps = "+bpf,+perfmon,+dac_read_search"
    user = ["setpriv", "--reuid=65534", f"--inh-caps={caps}", f"--ambient-caps={caps}"]
    assert "-a or -G" in run("--", "true", before=user, status=1).stderr
    ours = report(*CLOCK, "-a", "--sort", "symbol", "--", STATIC, "split", "0.1", before=user)
    assert "heavy" in ours.values("symbol")


def test_progress_shows_on_a_terminal_and_ctrl_c_reports(subtree):
    ours, theirs = pty.openpty()
    command = [CGPERF, "profile", "-G", subtree.path()]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=theirs, text=True) as process:
        try:
            assert b"0 samples in" in os.read(ours, 100)
            subprocess.run(in_cgroup(subtree.directory, STATIC, "split", "0.2"), check=True)
            wait_for(lambda: re.search(rb"K[1-9]\d* samples", os.read(ours, 1000)), "progress")
        finally:
            process.send_signal(signal.SIGINT)
        assert "CHILDREN" in process.communicate(timeout=20)[0]
    assert process.returncode == 0
    os.close(ours)
    os.close(theirs)


def test_pprof_shows_the_same_totals(subtree, tmp_path):
    """A tracepoint gives the same samples on every run, so two reports can be compared."""
    pprof = subprocess.check_output([ROOT / "tests/system/fetch-pprof"], text=True).strip()
    how = ("-e", "syscalls:sys_enter_write", "--call-graph", "dwarf", "-G", subtree.path())
    script = "dd if=/dev/zero of=/dev/null count=30 2>/dev/null; echo 1 >/dev/null"
    workload = ("--", *in_cgroup(subtree.directory, "sh", "-c", script))
    file = tmp_path / "writes.pb.gz"
    run(*how, "-o", file, *workload)
    ours = report(*how, "--sort", "symbol", *workload)

    def read(*options):
        command = [pprof, "-nodefraction=0", "-nodecount=1000", *options, file]
        return subprocess.check_output(command, text=True, env={"HOME": str(tmp_path)})

    top = read("-top")
    rows = re.findall(r"^ *(\d+) +\S+% +\S+% +(\d+) +\S+% +(.+)$", top, re.MULTILINE)
    assert f"of {ours.rows[0]['samples']} total" in top
    assert {name: (int(own), int(children)) for own, children, name in rows} == {
        row["symbol"]: (row["self"], row["children"]) for row in ours.rows
    }
    assert subtree.path() in read("-tags")


def test_folded_stacks_and_svg(tmp_path):
    app = with_symbol("<script>", tmp_path)
    lines = run(*CLOCK, "--format", "folded", "-o", "-", "--", app, "names", "0.1").stdout
    leaves = Counter()
    for stack, count in (line.rsplit(" ", 1) for line in lines.splitlines()):
        leaves[tuple(stack.split(";")[-2:])] += int(count)
    assert leaves["main", "<script>"] > 0.15 * leaves.total()

    run(*CLOCK, "-o", tmp_path / "graph.SVG", "--", app, "names", "0.1")
    graph = ElementTree.parse(tmp_path / "graph.SVG")
    assert "<script>" in [text.text for text in graph.iterfind(".//{*}text")]
    assert len(graph.findall(".//{*}script")) == 1


def test_few_samples_bring_a_warning_and_no_decimals(tmp_path):
    few = ("-e", "syscalls:sys_enter_write", "-c", "100")
    writes = ("--", "taskset", "-c", "0", "dd", "if=/dev/zero", "of=/dev/null", "status=none", "count=750")
    text = run(*few, *writes).stderr
    assert "with only 7 samples, a share may be 37 points off" in text
    assert " 100% " in text and not re.search(r"\.\d+%", text)
    run(*few, "-o", tmp_path / "few.pb.gz", *writes)
    text = run(*few, "--baseline", tmp_path / "few.pb.gz", *writes).stderr
    assert "the baseline has only 7 samples" in text
    assert "points off" not in run(*few[:2], *writes[:-1], "count=7").stderr


@pytest.mark.parametrize("name", ["a.txt", "a.json", "a.folded", "a.pb.gz", "a.svg"])
def test_only_its_owner_may_read_a_saved_profile(name, tmp_path):
    path = tmp_path / name
    run("-o", path, "--", "true", before=["env", "SUDO_UID=65534"])
    assert (path.stat().st_mode & 0o777, path.stat().st_uid) == (0o600, 65534)


def test_a_file_that_was_there_becomes_private_and_keeps_its_owner(tmp_path):
    path = tmp_path / "old"
    for before, name in (["env", "SUDO_UID=65534"], path), (["sh", "-c", '"$@" >"$0"', path], "-"):
        path.touch()
        path.chmod(0o644)
        run("-o", name, "--", "true", before=before)
        assert (path.stat().st_mode & 0o777, path.stat().st_uid) == (0o600, 0)


def test_the_flame_graph_names_its_cgroup_host_and_time(subtree):
    before = time.time()
    workload = in_cgroup(subtree.directory, STATIC, "split", "0.1")
    svg = run(*CLOCK, "-G", subtree.path(), "--format", "svg", "-o", "-", "--", *workload).stdout
    title = ElementTree.fromstring(svg).find(".//{*}text[@id='title']").get("data-label")
    place, when = title.split(", ")
    assert place == f"{subtree.path()} on {socket.gethostname()}"
    assert before - 1 <= datetime.fromisoformat(when).timestamp() <= time.time()


def test_the_shortest_period_adds_up_to_the_time_that_ran():
    """The timer skips the ticks that fall within its own handler, a tenth of them at this rate."""
    ours = report("-e", "cpu-clock", "-c", "10000", "--", WITH_POINTERS, "split", "0.5")
    if "totals are too low" not in ours.messages:
        assert ours.rows[0]["period"] == pytest.approx(0.5e9, rel=0.04)
    ours = report("-e", "cpu-clock:u", "-c", "10000", "--", WITH_POINTERS, "split", "0")
    assert "totals may be too low" in ours.messages


@pytest.fixture(scope="module")
def maze(tmp_path_factory):
    return build_c(tmp_path_factory.mktemp("maze") / "maze", source="maze.c")


@pytest.mark.parametrize("tree", ["callers", "callees"])
def test_a_tree_of_deep_and_distinct_stacks_takes_tens_of_mib(tree, maze, tmp_path):
    def peak_kib(*workload):
        command = [CGPERF, "profile", *CLOCK, "--tree", tree, "-o", tmp_path / "out", "--"]
        return os.wait4(os.spawnv(os.P_NOWAIT, CGPERF, [*command, *workload]), 0)[2].ru_maxrss

    idle, busy = peak_kib("true"), peak_kib(maze, "0.7")
    assert int(re.search(r"(\d+) samples", (tmp_path / "out").read_text())[1]) > 1000
    assert busy - idle < 40 << 10


def test_past_the_memory_limit_stacks_are_merged_and_self_stays_right(maze):
    ours = report(*CLOCK, "--max-memory", "256K", "--", maze, "0.3")
    assert ours.percent("[merged stacks]") > 50
    # How much of the time goes to the last function depends on the CPU.
    unmerged = report(*CLOCK, "--", maze, "0.3").percent("centre", "self")
    assert unmerged > 50
    assert ours.percent("centre", "self") == pytest.approx(unmerged, abs=10)
    assert "raise --max-memory from 0.25M" in ours.messages


@pytest.mark.parametrize("name", ["before.folded", "before.pb.gz"])
def test_the_change_from_a_baseline(name, tmp_path):
    run(*CLOCK, "-o", tmp_path / name, "--", WITH_POINTERS, "split", "0.3")
    both = f"{WITH_POINTERS} split 0.3; {WITH_POINTERS} names 0.3"
    ours = report(*CLOCK, "--baseline", tmp_path / name, "--", "sh", "-c", both)
    rows = {row["symbol"]: row for row in ours.rows}
    assert rows["heavy"]["self_baseline_percent"] == pytest.approx(30, abs=6)
    assert rows["heavy"]["self_change"] == pytest.approx(-15, abs=7)
    assert rows["rename_me"]["self_baseline_percent"] == 0
    assert rows["rename_me"]["self_change"] == pytest.approx(100 / 6, abs=6)
    assert rows["main"]["children_change"] == pytest.approx(0, abs=5)


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("-F 99 -c 1000", 2, "either -F or -c"),
        ("-F 2000000000", 2, "perf_event_max_sample_rate"),
        ("-e cpu-clock -c 9999", 2, "at least 10000"),
        ("-e cpu-clock,page-faults", 2, "one event at a time"),
        ("-e duration_time", 2, "no call chains"),
        ("-e sched:sched_switch -F 99", 2, "-c"),
        ("--call-graph dwarf,65537", 2, "65528"),
        ("--call-graph lbr", 2, "dwarf"),
        ("--sort cgroup,symbl", 2, "symbol"),
        ("--min-percent 101", 2, "0 to 100"),
        ("--format svg --tree callers", 2, "whole stacks"),
        ("--off-cpu -F 99", 2, "leave out -e, -F, -c and -C"),
        ("--debuginfod", 2, "--preserve-env=DEBUGINFOD_URLS"),
        ("--hide-idle", 2, "add --off-cpu"),
        ("--hide (", 2, "not a regular expression"),
        ("--max-memory 1K", 2, "64K or more"),
        ("--baseline /no/such/file", 2, "as a baseline"),
        ("--baseline /etc/passwd", 2, "-o NAME.folded"),
        ("--baseline /dev/null --format folded", 2, "table, json or svg"),
        ("--format pprof -- true", 2, "-o"),
        ("-C 8000", 2, "not online"),
        ("--format svg -o /dev/full", 1, "No space left"),
        ("-G /no/such/cgroup", 0, "no cgroup matches"),
    ],
)
def test_a_wrong_call_names_its_cure(arguments, status, message):
    assert message in run("--duration", "10ms", *arguments.split(), status=status).stderr
