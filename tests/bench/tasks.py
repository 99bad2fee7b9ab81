"""Nanoseconds that counting by process or thread adds to one context switch.

The workload and the method are those of switch.py. Its two tasks are two processes, so every switch
changes the row that is credited, whether or not it changes the cgroup.
"""

import argparse
import os
import sys
from functools import partial

from harness import CGPERF, EVENTS, Results, Subtree, counting, print_table
from switch import ACROSS, DIRECT, NOISE_NS, NONE, PEER, WITHIN, Timings, leaves_at, make_tools

PROCESSES, THREADS = "cgperf --per-process", "cgperf --per-thread"
ELSEWHERE = "the same, for another cgroup"
TOOLS = [PEER, DIRECT, PROCESSES, THREADS, ELSEWHERE]


def run(options: argparse.Namespace) -> Timings:
    with Subtree() as tree, Subtree("cgperf-bench-other") as other:
        leaves = leaves_at(tree, 4)
        stat = [str(CGPERF), "stat", "-e", EVENTS, "-o", os.devnull, "-G"]
        here, elsewhere = tree.path(tree.directory), other.path(other.directory)
        tools = make_tools(tree, leaves) | {
            PROCESSES: partial(counting, [*stat, here, "--per-process"]),
            THREADS: partial(counting, [*stat, here, "--per-thread"]),
            ELSEWHERE: partial(counting, [*stat, elsewhere, "--per-thread"]),
        }
        timings = Timings(tools, options.ms)
        for _ in range(options.rounds):
            for tool in NONE, *TOOLS:
                timings.measure(tool, {ACROSS: leaves, WITHIN: (leaves[0], leaves[0])})
    return timings


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=30)
    parser.add_argument("--ms", type=int, default=15, help="the length of one timing")
    timings = run(parser.parse_args())
    added, results, cases = timings.added, Results(), (ACROSS, WITHIN)
    print_table([
        ["ns per switch", *cases],
        ["with nothing counting", *(f"{timings.best[NONE, case]:,.0f}" for case in cases)],
        *([tool, *(f"{added(tool, case):+,.0f}" for case in cases)] for tool in TOOLS),
    ])
    # Within one cgroup perf reads nothing and tells nothing, so its switch across is the peer.
    for tool in PROCESSES, THREADS:
        for case in cases:
            ratio = added(tool, case) / added(PEER, ACROSS)
            results.add(f"{tool}, {case} / {PEER}", ratio, "x", 0.33)
    for case in cases:
        more = added(ELSEWHERE, case) - added(DIRECT, case)
        results.add(f"a cgroup that is not selected, {case}", round(more), "ns", NOISE_NS)
    return results.report()


if __name__ == "__main__":
    sys.exit(main())
