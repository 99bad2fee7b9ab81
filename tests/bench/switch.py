"""Nanoseconds that counting four software events, waits and all lost time adds to one context switch.

Two tasks pass a byte back and forth on one CPU, or 64 runnable ones take turns on it. Every round
starts each tool in turn and times each of its cases. Other work can only add time, so a figure is
the best round with the tool less the best round with none. On a shared host, calm spells can be
rare and last under a second, so timings are short and many.
"""

import argparse
import itertools
import math
import os
import subprocess
import sys
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from pathlib import Path

from harness import BUILD, CGLOAD, CGPERF, EVENTS, Process, Results, Subtree
from harness import counting, peer, print_table

NONE, DIRECT, HELPER, FLOOR = "nothing", "cgperf", "cgperf --read-via helper", "floor"
WAITS, LOST = "cgperf with waits", "cgperf with lost time"
PERF, PEER, RUNQLAT = "perf", "perf --bpf-counters", "runqlat"
ACROSS, WITHIN, SHALLOW, DEEP = "across, depth 4", "within one", "depth 1", "depth 20"
MANY, CROWD = "10,000 cgroups", "64 runnable"

RATIOS = [(DIRECT, PEER, 0.33), (HELPER, PEER, 0.75), (HELPER, FLOOR, 1.1),
          (WAITS, RUNQLAT, 0.5), (WAITS, PEER, 0.33), (LOST, PEER, 0.33)]

# How far two best rounds of the same thing can lie apart.
NOISE_NS = 100

# Of each case. All tools get as many, since the best of more timings is lower.
TIMINGS_PER_START = 3

Tool = Callable[[], AbstractContextManager[Process | None]]
Pair = tuple[Path, Path]
Cases = dict[str, Sequence[Path]]


def floor() -> Process:
    process = Process([BUILD / "tests/bench/floor", BUILD / "obj/tests/bench/floor.bpf.o"])
    process.wait_until_it_says("counting")
    return process


def runqlat() -> Process:
    """One histogram for the whole machine, which is the least that it can do."""
    process = Process(["sh", "-c", "exec stdbuf -oL /usr/sbin/runqlat >&2"])
    process.wait_until_it_says("Tracing")
    return process


def make_tools(tree: Subtree, leaves: Pair) -> dict[str, Tool]:
    """perf is given only the two leaves and their ancestors; cgperf counts every cgroup."""
    ancestors = (path for path in leaves[0].parents if path.is_relative_to(tree.directory))
    watched = ",".join(tree.path(path)[1:] for path in (*leaves, *ancestors))
    options = ["stat", "-a", "-e", EVENTS, "-o", os.devnull]
    perf: list[str | Path] = [peer(), *options, "--for-each-cgroup", watched]
    return {
        NONE: nullcontext,
        DIRECT: partial(counting, [CGPERF, *options]),
        HELPER: partial(counting, [CGPERF, *options, "--read-via", "helper"]),
        WAITS: partial(counting, [CGPERF, *options, "-e", "cpu-wait"]),
        LOST: partial(counting, [CGPERF, *options, "-e", "lost-time"]),
        RUNQLAT: runqlat,
        FLOOR: floor,
        PEER: partial(counting, [*perf, "--bpf-counters"]),
        PERF: partial(counting, perf),
    }


class Timings:
    def __init__(self, tools: dict[str, Tool], milliseconds: int):
        self._tools = tools
        self._arguments = [str(max(os.sched_getaffinity(0))), str(milliseconds)]
        self.best: dict[tuple[str, str], float] = defaultdict(lambda: math.inf)

    def _time(self, cgroups: Sequence[Path]) -> float:
        load: list[str | Path] = (["pingpong", *cgroups, *self._arguments] if len(cgroups) == 2
                                  else ["crowd", *self._arguments, *cgroups])
        return float(subprocess.check_output([CGLOAD, *load]))

    def measure(self, tool: str, cases: Cases, visit: Sequence[Path] = ()) -> None:
        """Times the cases in turn, after the tool has seen a task run in each cgroup of visit."""
        with self._tools[tool]() as process:
            if process and visit:
                subprocess.run([CGLOAD, "visit", *visit], check=True)
            for _, case in itertools.product(range(TIMINGS_PER_START), cases):
                self.best[tool, case] = min(self.best[tool, case], self._time(cases[case]))
            if process:
                process.check()

    def added(self, tool: str, case: str) -> float:
        return self.best[tool, case] - self.best[NONE, case]


def leaves_at(tree: Subtree, depth: int) -> Pair:
    parent = "".join(f"{level}/" for level in range(2, depth))
    return tree.make(f"{parent}a"), tree.make(f"{parent}b")


def run(options: argparse.Namespace) -> Timings:
    with Subtree() as tree, Subtree("cgperf-bench-other") as other:
        leaves = leaves_at(tree, 4)
        timings = Timings(make_tools(tree, leaves), options.ms)
        basic: Cases = {ACROSS: leaves, WITHIN: (leaves[0], leaves[0])}
        queued: Cases = {CROWD: tree.populate(64, "crowd")} if "crowd" in options.also else {}
        ours = basic | queued
        if "depth" in options.also:
            ours |= {SHALLOW: (tree.directory, other.directory), DEEP: leaves_at(tree, 20)}
        for _ in range(options.rounds):
            for tool in NONE, DIRECT, HELPER:
                timings.measure(tool, ours)
            for tool in WAITS, LOST, RUNQLAT:
                timings.measure(tool, basic | queued)
            for tool in (FLOOR, PEER, PERF) if "perf" in options.also else (FLOOR, PEER):
                timings.measure(tool, basic)
        if "many" in options.also:
            idle = other.populate(10_000)
            for number in range(options.rounds):
                for tool in NONE, DIRECT, HELPER:
                    # A tenth at a time: running in all of them would take most of the round.
                    timings.measure(tool, {MANY: leaves}, idle[number % 10 :: 10])
    return timings


def print_timings(timings: Timings) -> None:
    measured = set(timings.best)
    cases = [case for case in (ACROSS, WITHIN, CROWD, SHALLOW, DEEP, MANY) if (NONE, case) in measured]
    rows = [["ns per switch", *cases]]
    rows.append(["with nothing counting", *(f"{timings.best[NONE, case]:,.0f}" for case in cases)])
    for tool in PERF, PEER, RUNQLAT, FLOOR, HELPER, LOST, WAITS, DIRECT:
        cells = (f"{timings.added(tool, c):+,.0f}" if (tool, c) in measured else "" for c in cases)
        if (tool, ACROSS) in measured:
            rows.append([tool, *cells])
    print_table(rows)


def judge(timings: Timings) -> int:
    results, added = Results(), timings.added
    for tool, base, target in RATIOS:
        results.add(f"{tool} / {base}", added(tool, ACROSS) / added(base, ACROSS), "x", target)
    for tool in DIRECT, HELPER:
        for case, base, what in (DEEP, SHALLOW, SHALLOW), (MANY, ACROSS, "a handful"):
            if (tool, case) in timings.best:
                more = added(tool, case) - added(tool, base)
                results.add(f"{tool}: {case} less {what}", round(more), "ns", NOISE_NS)
    return results.report()


def main() -> int:
    extras = ["perf", "crowd", "depth", "many"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=30)
    parser.add_argument("--ms", type=int, default=15, help="the length of one timing")
    parser.add_argument("--also", nargs="*", choices=extras, default=extras,
                        help="cases beyond those of the ratios; all by default")
    timings = run(parser.parse_args())
    print_timings(timings)
    return judge(timings)


if __name__ == "__main__":
    sys.exit(main())
