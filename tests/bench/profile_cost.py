"""What `cgperf profile` costs the workload, how soon its report appears, and its memory."""

import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from harness import BUILD, CGPERF, MIB, Command, Process, Results

HOTSPOTS = BUILD / "tests/workloads/hotspots-fp"
ROUNDS, SLOWDOWN_ROUNDS = 5, 12
WAYS = ("auto", "fp", "dwarf")
SAMPLING = ["-e", "cpu-clock", "-F", "99"]

# Either tool takes several times as long once a sample falls in the kernel, so some always do.
WORK = '"$0" split 1; timeout 0.1 cat /dev/zero >/dev/null'


@contextmanager
def profiling(*options: str) -> Iterator[Process]:
    with Process([CGPERF, "profile", "-v", "-a", *options]) as process:
        process.wait_until_it_says("cgperf: sampling ")
        yield process


def stolen() -> float:
    """The percentage of time in which a spinning task is interrupted or kept waiting, at best."""
    return min(float(subprocess.check_output([HOTSPOTS, "gaps", "0.2"])) for _ in range(4))


def measure_slowdown(results: Results) -> None:
    """On one CPU, so that the workload pays for cgperf's own process too."""
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(allowed)})
    rounds: dict[str, list[float]] = {way: [] for way in ("bare", *WAYS)}
    for _ in range(SLOWDOWN_ROUNDS):
        rounds["bare"].append(stolen())
        for way in WAYS:
            with profiling(*SAMPLING, "--call-graph", way, "-C", str(max(allowed))):
                rounds[way].append(stolen())
    os.sched_setaffinity(0, allowed)
    results.add("time lost with no profiler", min(rounds["bare"]), "%")
    for way in WAYS:
        bare, sampled = 100 - min(rounds["bare"]), 100 - min(rounds[way])
        results.add(f"slowdown at 99 Hz, {way}", 100 * (bare / sampled - 1), "%", at_most=1)


def seconds_of(command: Command) -> float:
    start = time.monotonic()
    subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True)
    return time.monotonic() - start


def report_delay(way: str) -> float:
    """From Ctrl-C to the end of the report, for the same second of work as perf is given."""
    options = [*SAMPLING, "--call-graph", way, "--no-inline"]
    command: Command = [CGPERF, "profile", *options, "-o", "-", "--"]
    script = f"{WORK}; echo done >&2; exec cat"
    pipe = subprocess.PIPE
    with Process([*command, "sh", "-c", script, HOTSPOTS], stdout=pipe, stdin=pipe) as process:
        process.wait_until_it_says("done\n")
        assert process.popen.stdout and process.popen.stdin
        start = time.monotonic()
        process.popen.send_signal(signal.SIGINT)
        if b"heavy" not in os.read(process.popen.stdout.fileno(), MIB):
            sys.exit(process.errors())
        return time.monotonic() - start


def measure_report(results: Results, way: str, data: Path) -> None:
    record = ["perf", "record", "-qNB", *SAMPLING, "--call-graph", way.replace("auto", "dwarf"), "-o"]
    seconds_of([*record, data, "sh", "-c", f"{WORK}; true", HOTSPOTS])
    # The same rows as ours: no call graphs, and no look-up of inlined functions.
    report = ["perf", "report", "--stdio", "--children", "-g", "none", "--no-inline", "-i"]
    rounds = [(report_delay(way), seconds_of([*report, data])) for _ in range(ROUNDS)]
    ours, theirs = min(pair[0] for pair in rounds), min(pair[1] for pair in rounds)
    results.add(f"report, {way}: cgperf", 1000 * ours, "ms")
    results.add(f"report, {way}: perf report", 1000 * theirs, "ms")
    results.add(f"report, {way}: ratio", ours / theirs, "x", at_most=0.5)


def measure_memory(results: Results) -> None:
    """Ten times the samples of the same stacks."""
    command: Command = [CGPERF, "profile", "-v", "-e", "cpu-clock", "-F", "9999", "--"]
    with Process([*command, HOTSPOTS, "split", "100"]) as process:
        process.wait_until_it_says("cgperf: sampling ")
        time.sleep(0.8)
        early = process.peak_rss()
        time.sleep(7.2)
        late = process.peak_rss()
    results.add("memory after 8,000 samples", early / MIB, "MiB")
    results.add("memory after 80,000 samples", late / early, "x", at_most=1.1)


def main() -> int:
    results = Results()
    measure_slowdown(results)
    with tempfile.TemporaryDirectory() as directory:
        for way in WAYS:
            measure_report(results, way, Path(directory) / "perf.data")
    measure_memory(results)
    return results.report()


if __name__ == "__main__":
    sys.exit(main())
