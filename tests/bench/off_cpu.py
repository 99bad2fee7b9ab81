"""Nanoseconds that `cgperf profile --off-cpu` adds to a context switch, beside offcputime.

The method is that of switch.py: the best round with a tool, less the best round with none. Both
tools watch every thread of the machine. It also checks how close the times are to known ones.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from pathlib import Path

from harness import BUILD, CGPERF, Process, Results, Subtree, wait_for
from switch import ACROSS, NONE, Cases, Timings, Tool

OURS, POINTERS, PEER = "cgperf", "cgperf --call-graph fp", "offcputime"
CGBLOCK = BUILD / "tests/workloads/cgblock"
KNOWN_MS = {"short_naps": 300, "long_nap": 600, "other_thread": 900}


@contextmanager
def ours(*options: str) -> Iterator[Process]:
    """Ends the benchmark unless the waits were recorded, since losing them would be cheap."""
    with tempfile.NamedTemporaryFile(suffix=".json") as report:
        options = ("-v", "--off-cpu", "--no-inline", "--sort", "comm", "-o", report.name, *options)
        with Process([CGPERF, "profile", *options]) as process:
            process.wait_until_it_says("cgperf: sampling ")
            yield process
        rows = [row for row in map(json.loads, report) if row["comm"] == "cgload"]
    if not rows or rows[0]["self"] < 1000 or rows[0]["lost"] > rows[0]["self"] / 100:
        sys.exit(f"cgperf missed the workload's waits: {rows}")


def is_attached(process: Process) -> bool:
    process.check()
    try:
        files = Path(f"/proc/{process.popen.pid}/fdinfo").iterdir()
        return any("link_type" in file.read_text() for file in files)
    except FileNotFoundError:  # it closed a file meanwhile
        return False


@contextmanager
def offcputime() -> Iterator[Process]:
    with Process(["/usr/sbin/offcputime"]) as process:
        wait_for(partial(is_attached, process), "offcputime to attach")
        yield process


def measure_cost(results: Results, rounds: int) -> None:
    tools: dict[str, Tool] = {
        NONE: nullcontext,
        OURS: ours,
        POINTERS: partial(ours, "--call-graph", "fp"),
        PEER: offcputime,
    }
    timings = Timings(tools, milliseconds=15)
    with Subtree() as tree:
        cases: Cases = {ACROSS: (tree.make("a"), tree.make("b"))}
        for _ in range(rounds):
            for tool in tools:
                timings.measure(tool, cases)
    results.add("a switch, with no tool", timings.best[NONE, ACROSS], "ns")
    for tool in PEER, OURS, POINTERS:
        results.add(f"added by {tool}", timings.added(tool, ACROSS), "ns")
    for tool in OURS, POINTERS:
        ratio = timings.added(tool, ACROSS) / timings.added(PEER, ACROSS)
        results.add(f"{tool} / {PEER}", ratio, "x", at_most=1)


def measure_error(results: Results) -> None:
    options = ["--off-cpu", "--format", "json", "-o", "-", "--", str(CGBLOCK), "known"]
    rows = map(json.loads, subprocess.check_output([CGPERF, "profile", *options]).splitlines())
    times = {row["symbol"]: row["children_period"] / 1e6 for row in rows}
    worst = max(abs(times[name] / known - 1) for name, known in KNOWN_MS.items())
    results.add("largest error in three known times", 100 * worst, "%", at_most=2)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=15)
    results = Results()
    measure_cost(results, parser.parse_args().rounds)
    measure_error(results)
    return results.report()


if __name__ == "__main__":
    sys.exit(main())
