"""Start-up, CPU per interval and memory with 10,000 cgroups, of which 100 run, beside perf."""

import argparse
import os
import resource
import sys
import tempfile
import time
from dataclasses import astuple, dataclass

from harness import CGPERF, EVENTS, MIB, Command, Process, Results, Subtree
from harness import active, counting, peer, print_table

INTERVAL_MS, INTERVALS = 400, 5
OURS, PEER = "cgperf", "perf --bpf-counters"
ALL_ROWS, FEW = "cgperf, a row for every cgroup", "cgperf, 1,000 cgroups"


@dataclass
class Cost:
    start_seconds: float
    interval_seconds: float
    rss: float
    maps: float
    descriptors: float


def cpu_between_intervals(process: Process) -> float:
    """Its CPU time, once that has stood still for a moment."""
    before, now = -1.0, process.cpu_seconds()
    while now != before:
        time.sleep(0.02)
        before, now = now, process.cpu_seconds()
    return now


def measure(command: Command) -> Cost:
    with tempfile.NamedTemporaryFile() as output:
        options = ["-a", "-e", EVENTS, "-I", str(INTERVAL_MS), "-x,", "-o", output.name]
        began = time.monotonic()
        with counting([*command, *options]) as process:
            start = time.monotonic() - began
            # The first interval also pays for warming up.
            time.sleep(1.5 * INTERVAL_MS / 1000)
            cpu = cpu_between_intervals(process)
            output.seek(0, os.SEEK_END)
            time.sleep(INTERVALS * INTERVAL_MS / 1000)
            cpu = cpu_between_intervals(process) - cpu
            intervals = len({line.partition(b",")[0] for line in output})
            return Cost(start, cpu / intervals, process.peak_rss(), process.map_bytes(),
                        process.descriptors())


def best(costs: list[Cost]) -> Cost:
    return Cost(*(min(figures) for figures in zip(*map(astuple, costs))))


def run(rounds: int) -> dict[str, Cost]:
    with Subtree() as tree, active(tree.populate(1000)[::10]):
        every = ["--for-each-cgroup", f"^{tree.directory.name}/.*/leaf.*"]
        tools: dict[str, Command] = {
            PEER: [peer(), "stat", "--bpf-counters", *every],
            OURS: [CGPERF, "stat"],
            ALL_ROWS: [CGPERF, "stat", *every],
        }
        few = [measure(tools[OURS]) for _ in range(rounds)]
        tree.populate(10_000)
        costs = [{name: measure(tools[name]) for name in tools} for _ in range(rounds)]
    return {name: best([each[name] for each in costs]) for name in tools} | {FEW: best(few)}


def judge(costs: dict[str, Cost]) -> int:
    ours, theirs, results = costs[OURS], costs[PEER], Results()
    results.add("start-up / perf's", ours.start_seconds / theirs.start_seconds, "x", 0.33)
    results.add("CPU per interval / perf's", ours.interval_seconds / theirs.interval_seconds,
                "x", 0.1)
    results.add("the same, with a row for every cgroup",
                costs[ALL_ROWS].interval_seconds / theirs.interval_seconds, "x")
    results.add("peak RSS / perf's", ours.rss / theirs.rss, "x", 0.4)
    results.add("peak RSS and maps / perf's", (ours.rss + ours.maps) / (theirs.rss + theirs.maps),
                "x", 0.4)
    results.add("CPU per interval, 10,000 cgroups / 1,000",
                ours.interval_seconds / costs[FEW].interval_seconds, "x", 1.2)
    return results.report()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    rounds = parser.parse_args().rounds

    # perf holds a descriptor for each cgroup.
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    costs = run(rounds)
    rows = [["", "start-up, ms", "CPU per interval, ms", "peak RSS, MiB", "maps, MiB", "descriptors"]]
    for name, cost in costs.items():
        rows.append([name, f"{cost.start_seconds * 1e3:.0f}", f"{cost.interval_seconds * 1e3:.2f}",
                     f"{cost.rss / MIB:.1f}", f"{cost.maps / MIB:.1f}", f"{cost.descriptors:,}"])
    print_table(rows)
    return judge(costs)


if __name__ == "__main__":
    sys.exit(main())
