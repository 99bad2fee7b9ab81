"""Every option in the release's --help is run with this tree, as are those that --help hides."""

import json
import os
import pty
import re
import select
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from releases import NEW, OLD, TREE, both, run
from serving import serve
from support import ROOT, cgroup_mount, wait_for

COMMANDS = re.findall(r"^  ([a-z]+)  ", run(OLD, "--help"), re.M)
HIDDEN = {"profile": [("", "--children", ""), ("", "--percent-limit", "PERCENT")]}
REFUSED = {"profile --sysfs", "profile --cpuid"}  # the release lists them, and refuses them
LABELS = "kind unit container container_id image pod pod_uid namespace qos runtime".split()

# The values to try, by option or by "COMMAND option". {} is a directory of the test's.
VALUES = {
    "--event": ["faults:u,{cs,migrations},software/config=2,name=mine/,sched:sched_switch,cycles"],
    "profile --event": ["cpu-clock", "page-faults"],
    "--metric": [r"a=page\-faults / duration_time;1e-3k/s"],
    "--metric-file": ["{}/metrics.json"],
    "--metrics": ["Basic,Contention,llc_mpki"],
    "--td-level": ["1"],
    "--container": ["app"],
    "--for-each-cgroup": ["/,^system.*slice$"],
    "--cgroup": ["/*", "[idle]"],
    "--image": ["busybox"],
    "--namespace": ["shop"],
    "--pod": ["web-*"],
    "--unit": ["nginx"],
    "--depth": ["1"],
    "--group-by": ["pod"],
    "stat --group-by": LABELS,
    "--limit": ["3"],
    "--sort": ["name", "page-faults"],
    "stat --sort": ["name", "cpu-clock", "context-switches", "cpu-migrations", "page-faults", "cpus", "page-faults/s"],
    "profile --sort": ["cgroup,comm,dso,symbol", "sym"],
    "--cpu": ["0"],
    "--duration": ["10ms", "0.01"],
    "--timeout": ["10"],
    "--from": ["{}/socket"],
    "--last": ["1m"],
    "--interval": ["20"],
    "--interval-count": ["1"],
    "--format": ["table", "json"],
    "stat --format": ["table", "json", "csv"],
    "profile --format": ["table", "json", "folded", "pprof", "svg"],
    "--output": ["-", "{}/output"],
    "--catalog": [ROOT / "tests/fixtures/catalog"],
    "--cgroup-mount": [cgroup_mount()],
    "--cpuid": ["GenuineIntel-6-8F-8"],
    "--host-root": ["{}"],
    "--read-via": ["auto", "helper"],
    "--runtime-dir": ["/run/other"],
    "--sysfs": ["/sys"],
    "--repeat": ["2"],
    "--field-separator": [",", r"\t"],
    "--call-graph": ["fp", "dwarf", "dwarf,8192"],
    "--count": ["1000000"],
    "--debug-dir": ["{}"],
    "--freq": ["999"],
    "--min-percent": ["1.5%"],
    "--percent-limit": ["1"],
    "--tree": ["callers", "callees"],
    "--cadvisor-config": ["{}/cadvisor.json"],
    "--config": [TREE / "deploy/serve.conf"],
    "--history": ["5m"],
    "--history-memory": ["8"],
    "--linger": ["30s"],
    "--listen": ["127.0.0.1:9579", ":9579", "[::]:9579", "9579"],
    "--max-series": ["10", "50000"],
    "--schema": ["cgperf", "cadvisor", "both"],
    "--socket": ["none", "{}/other"],
    "--socket-group": ["root"],
    "--window": ["5s"],
    "--nmi-watchdog": ["on", "off"],
}


def options_of(command):
    """(letter, name, the value's placeholder) of each option; what it lacks is empty."""
    listed = re.findall(r"^  (?:(-\w), |    )(--[a-z-]+)(?:=(\S+))?", run(OLD, command, "--help"), re.M)
    return listed + HIDDEN.get(command, [])


def forms(command, directory):
    """(name, words) for each way to give each option."""
    for letter, name, placeholder in options_of(command):
        if f"{command} {name}" in REFUSED:
            continue
        if not placeholder:
            yield from ((name, [spelling]) for spelling in (name, letter) if spelling)
            continue
        values = [str(v).replace("{}", str(directory)) for v in VALUES.get(f"{command} {name}") or VALUES[name]]
        yield from ((name, [f"{name}={value}"]) for value in values)
        if letter:
            yield name, [letter, values[0]]


def context(command, name, directory):
    """The other words that make the command valid and short."""
    socket = ["--from", directory / "socket"]
    if command == "stat":
        ends = {"--last": socket, "--interval-count": ["-I", "10"], "--duration": [], "--timeout": []}
        return ends.get(name, ["--timeout", "1"])
    if command == "top":
        return ["-I", "10", "--interval-count", "1", *(socket if name == "--last" else [])]
    return {"profile": ["--timeout", "1"], "serve": ["--check"], "list": ["cgroups"]}.get(command, [])


def run_on_terminal(command, terminal_wanted):
    """Returns the exit status and the errors."""
    if not terminal_wanted:
        result = subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, timeout=60)
        return result.returncode, result.stderr
    ours, theirs = pty.openpty()
    environment = {**os.environ, "TERM": "xterm"}
    with subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=subprocess.PIPE, env=environment) as process:

        def ended():
            while select.select([ours], [], [], 0)[0]:
                os.read(ours, 65536)
            return process.poll() is not None

        try:
            wait_for(ended, f"{command} to end")
        finally:
            process.kill()
            os.close(ours)
            os.close(theirs)
        return process.returncode, process.stderr.read()


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    """Has the files that the options name, and a collector's socket."""
    path = tmp_path_factory.mktemp("options")
    (path / "metrics.json").write_text(json.dumps([{"MetricName": "mine", "MetricExpr": "cs / duration_time"}]))
    (path / "cadvisor.json").write_text(json.dumps({"core": {"events": ["page-faults"]}}))
    with serve(path, "-I", "20") as collector:
        collector.scrape()
        yield path


def test_the_releases_help_was_understood():
    assert COMMANDS == ["stat", "top", "serve", "profile", "list", "plan", "doctor"]
    for command in COMMANDS:
        lines = [line for line in run(OLD, command, "--help").splitlines() if re.match(r" {2,6}-", line)]
        assert len(options_of(command)) == len(lines) + len(HIDDEN.get(command, []))


@pytest.mark.parametrize("command", COMMANDS)
def test_every_option_is_accepted(command, directory):
    def failure(form):
        name, words = form
        line = [NEW, command, *context(command, name, directory), *words]
        status, errors = run_on_terminal(line, command == "top")
        return status and f"{words}: exit {status}: {errors.decode(errors='replace')}"

    with ThreadPoolExecutor(4) as pool:
        assert not list(filter(None, pool.map(failure, forms(command, directory))))


@pytest.mark.parametrize("command", COMMANDS)
def test_every_abbreviation_means_the_same(command):
    """--help ends the parsing, and a value that is refused names the option that got it."""

    def outcome(word):
        result = subprocess.run([NEW, command, word, "--help"], capture_output=True, timeout=60)
        return result.returncode, result.stdout, result.stderr

    options = {name: "=" if placeholder else "" for _, name, placeholder in options_of(command)}
    for name, value in options.items():
        expected = outcome(name + value)
        for short in (name[:length] for length in range(3, len(name))):
            if sum(other.startswith(short) for other in options) == 1:
                assert outcome(short + value) == expected, f"{short} was {name}"


@pytest.mark.parametrize("words", ["--version", "version", "--help", "-h", "help", "help stat", "STAT -h"])
def test_words_that_are_no_command(words):
    old, new = both(*words.split())
    assert new.split()[0] == old.split()[0]


@pytest.mark.parametrize(
    "words, status",
    [
        ("", 2),
        ("stat --no-such-option", 2),
        ("stat -e no-such-event", 2),
        ("serve --check -e no-such-event", 2),
        ("stat --from /nonexistent/socket --last 1m", 1),
        ("stat -- false", 1),
        ("stat true", 0),
        ("stat -- /nonexistent/command", 127),
        ("profile -- false", 1),
    ],
)
def test_exit_statuses(words, status):
    for binary in (OLD, NEW):
        run(binary, *words.split(), status=status)
