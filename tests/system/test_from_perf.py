"""The table of perf's options in docs/from-perf.md, and what the options that work do."""

import json
import re
import signal
import subprocess
from pathlib import Path

import pytest
from screen import Screen
from support import CGLOAD, CGPERF, ROOT, cgperf, wait_for

ROWS = [
    (command, re.findall(r"`(\S+)`", options), verdict, note)
    for command, options, verdict, note in re.findall(
        r"^\| (stat|record) \| (.*?) \| (\w+) \| ?(.*?) \|$", (ROOT / "docs/from-perf.md").read_text(), re.M
    )
]
SPELLINGS = {"--all-cpus": "-a", "--no-aggr": "-A", "--pfm-events": "-e", "--interval-print": "-I"}
HIDDEN = {"--no-big-num", *SPELLINGS}
# This tracepoint has an exact count: one for each page that cgload touches.
TOUCH = "syscalls:sys_enter_sched_get_priority_min"


def listed(command, verdict=None):
    return [o for c, options, v, _ in ROWS if c == command and verdict in (None, v) for o in options]


def perfs_own(command):
    """Each spelling in the installed perf's help, and whether a value must follow it."""
    text = subprocess.run(["perf", command, "-h"], capture_output=True, text=True).stderr
    found = {}
    for letter, name, value in re.findall(r"^ {4}(?:(-\w),? | {4})(--[a-z-]+)?( <)?", text, re.M):
        found.update({spelling: bool(value) for spelling in (letter, name) if spelling})
    assert len(found) > 50
    return found


def in_the_manual(command):
    """Nothing, unless `make test-conformance` has fetched the kernel's source."""
    cache = Path(subprocess.check_output([ROOT / "scripts/cache-dir"], text=True).strip())
    pages = cache.glob(f"linux-source-*/tools/perf/Documentation/perf-{command}.txt")
    return {o for page in pages for o in re.findall(r"^(--?[A-Za-z][a-z-]*)[^\n]*::", page.read_text(), re.M)}


def run(*words):
    result = cgperf(*map(str, words))
    assert result.returncode == 0, result.stderr
    return result


def json_rows(*words):
    return [json.loads(line) for line in run(*words[:1], "--format=json", "-o-", *words[1:]).stdout.splitlines()]


def shell(script):
    return ["--", "sh", "-c", script.replace("cgload", str(CGLOAD))]


@pytest.mark.parametrize("command", ["stat", "record"])
def test_the_table_has_each_of_perfs_options_once(command):
    options = listed(command)
    assert len(options) == len(set(options))
    # perf stat's --group is short for --group-by here, and --input belongs to `stat report`.
    exempt = {"--group", "--input"} if command == "stat" else set()
    assert (set(perfs_own(command)) | in_the_manual(command)) - set(options) - exempt == set()


@pytest.mark.parametrize("command", ["stat", "record"])
def test_those_that_work_are_in_the_help(command):
    ours = re.findall(r"^  (?:(-\w), | {4})(--[a-z-]+)", run(command, "--help").stdout, re.M)
    assert set(listed(command, "works")) - HIDDEN <= {spelling for pair in ours for spelling in pair}


@pytest.mark.parametrize("command", ["stat", "record"])
def test_those_that_are_accepted_run(command):
    takes_value = {**perfs_own(command), "--bpf-attr-map": True}
    words = [word for o in listed(command, "accepted") for word in ([o, "1"] if takes_value.get(o) else [o])]
    assert run(command, *words, "--", "echo", "ran").stdout == "ran\n"


@pytest.mark.parametrize("command", ["stat", "record"])
def test_those_that_are_refused_give_the_tables_advice(command):
    def plain(text):
        return re.sub("[`']", "", text)

    for _, options, _, note in (row for row in ROWS if row[0] == command and row[2] == "refused"):
        for option in options:
            result = cgperf(command, option, "--", "echo", "ran")
            assert (result.returncode, result.stdout) == (2, "")
            assert plain(result.stderr) == plain(f"cgperf: perf's {option} is not supported; {note}\n")


def test_long_spellings_mean_what_the_letters_do():
    rows = json_rows("stat", "--all-cpus", "--no-aggr", "--pfm-events", "cs", "--interval-print=10", "--interval-count=2")
    assert len({row["time"] for row in rows}) == 2
    assert all(row["place"].startswith("CPU") and list(row["events"]) == ["cs"] for row in rows)


def test_perfs_options_do_not_spoil_abbreviations():
    run("profile", "--dry-run", "--time", "10", "--max", "1G", "--con", "web")


def test_each_d_adds_events():
    def events(*options):
        return list(json_rows("stat", *options, "true")[0]["events"])

    usual = events()
    assert events("-e", "cs", "-d") == ["cs", "L1-dcache-loads", "L1-dcache-load-misses", "LLC-loads", "LLC-load-misses"]
    assert events("-dd")[: len(usual)] == usual
    assert len(events("-ddd")) == len(usual) + 12
    assert events("-n") == ["duration_time"]


def test_a_delay_leaves_out_the_start(subtree):
    script = f"cgload spin {subtree.directory} 50; cgload faults {subtree.directory} 700; sleep 1.5; cgload faults {subtree.directory} 300"
    (row,) = json_rows("stat", "-D", "1.2s", "-G", subtree.path(), "-e", f"{TOUCH},user_time,system_time", *shell(script))
    values = {name: event["value"] for name, event in row["events"].items()}
    assert values[TOUCH] == 300
    assert values["user_time"] + values["system_time"] < 50e6
    for command in "stat", "record":
        result = cgperf(command, "-D", "1m", "true")
        assert result.returncode == 1 and "before -D had passed" in result.stderr


def test_the_summary_is_the_sum_and_keeps_what_was_removed(subtree):
    job = subtree.make("job")
    script = f"cgload faults {job} 200; sleep 0.1; cgload faults {job} 300; rmdir {job}; sleep 0.2"
    *intervals, summary = json_rows("stat", "-I50", "--summary", "-G", subtree.path("job"), "-e", TOUCH, *shell(script))
    assert summary["summary"] and summary["events"][TOUCH]["value"] == 500
    assert sum(row["events"][TOUCH]["value"] for row in intervals) == 500
    assert not any("summary" in row for row in intervals)


@pytest.mark.parametrize(
    "options, last_line",
    [
        ("-x,", r"summary,100,,"),
        ("-x, --no-csv-summary", r"100,,"),
        ("-j", r'\{"counter-value" : "100\.0'),
        ("--format=csv", r"summary,/"),
    ],
)
def test_the_summary_in_each_format(options, last_line):
    result = run("stat", "-I1000", "--summary", "-e", TOUCH, *options.split(), CGLOAD, "faults", "-", 100)
    assert re.match(last_line, result.stderr.splitlines()[-1])


def test_hooks_run_around_each_run_and_are_not_counted(subtree, tmp_path):
    log, load = tmp_path / "log", f"{CGLOAD} faults {subtree.directory}"
    hooks = ["--pre", f"echo pre >>{log}; {load} 1000", "--post", f"echo post >>{log}; {load} 1000"]
    (row,) = json_rows("stat", "-r2", *hooks, "-G", subtree.path(), "-e", TOUCH, "sh", "-c", f"echo run >>{log}; {load} 10")
    assert log.read_text().split() == ["pre", "run", "post"] * 2
    assert row["events"][TOUCH]["value"] == 10
    result = cgperf("stat", "--pre", "exit 3", "echo", "ran")
    assert (result.returncode, result.stdout) == (1, "") and "--pre failed with status 3" in result.stderr


def test_r_0_repeats_until_a_signal_and_table_lists_the_runs(tmp_path):
    log = tmp_path / "log"
    log.touch()
    command = [CGPERF, "stat", "-n", "-r0", "--table", *shell(f"echo >>{log}; sleep 0.02")]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            wait_for(lambda: len(log.read_text()) > 3, "four runs")
        finally:
            process.send_signal(signal.SIGINT)
        report = process.stderr.read()
    times = [float(seconds) for seconds in re.findall(r"^ +\d+ +([\d.]+) +[-+]", report, re.M)]
    assert len(times) >= 3 and min(times) >= 0.02
    assert f"the mean of {len(times)} runs" in report


def test_where_the_report_goes(tmp_path):
    report, load = tmp_path / "report", ["-e", TOUCH, CGLOAD, "faults", "-", "1234"]
    report.write_text("kept\n")
    run("stat", "-B", "--append", "-o", report, *load)
    with report.open("a") as file:
        subprocess.run([CGPERF, "stat", f"--log-fd={file.fileno()}", *load], pass_fds=[file.fileno()], check=True)
    assert re.fullmatch(f"kept\n.* 1,234  {TOUCH}\n.* 1234  {TOUCH}\n.*", report.read_text(), re.S)
    assert "descriptor 3 is not open" in cgperf("stat", "--log-fd", "3", "true").stderr


def test_quiet_drops_warnings():
    words = ["-G", "/no/such/cgroup", "--timeout", "1"]
    assert "warning" in run("stat", *words).stderr
    assert run("stat", "--quiet", *words).stderr == ""


def test_interval_clear_leaves_one_report_on_a_terminal(tmp_path):
    script = f"{CGPERF} stat -I 20 --interval-count 3 --interval-clear -e cs -G /; echo done; sleep 20"
    screen = Screen(tmp_path, ["sh", "-c", script])
    try:
        assert sum(line.startswith("At ") for line in screen.wait_for_text("done")) == 1
    finally:
        screen.close()


@pytest.mark.parametrize("options", [["-p"], ["-t"], ["--off-cpu", "-p"]], ids=" ".join)
def test_record_samples_only_the_listed_task(options, tmp_path):
    script = "printf $0 >/proc/$$/comm; echo; while read -t 0.001 line; [ $? -gt 128 ]; do for i in {1..2000}; do :; done; done"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(["bash", "-c", script, "listed"], **pipes) as task:
        with subprocess.Popen(["bash", "-c", script, "other"], **pipes) as other:
            task.stdout.readline()
            other.stdout.readline()
            rate = [] if "--off-cpu" in options else ["-F", "999"]
            stacks = run("record", "-g", *rate, *options, task.pid, "--format=folded", "-o-", "sleep", 0.4).stdout
    assert {line.split(";")[1] for line in stacks.splitlines()} == {"listed"}


def test_record_ends_with_the_listed_process():
    with subprocess.Popen(["sleep", "0.5"]) as task:
        subprocess.run([CGPERF, "record", "-F", "max", "-p", str(task.pid)], check=True, capture_output=True, timeout=20)
    assert "there is no process" in cgperf("record", "-p", str(task.pid)).stderr


def test_record_waits_out_a_delay():
    script = "cgload faults - 700; sleep 1.5; cgload faults - 300"
    stacks = run("record", "-D", 1000, "-e", TOUCH, "--format=folded", "-o-", *shell(script)).stdout
    assert sum(int(line.split()[-1]) for line in stacks.splitlines()) == 300
