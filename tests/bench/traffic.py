"""The speed that a flood of small packets and 4 KiB direct reads lose while `cgperf serve` runs.

Runs with and without it take turns. Each speed is that of the fastest twentieth of many short
runs, less their waits for a CPU, since whatever else happens on the machine can only slow one down.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

from harness import BUILD, CGPERF, MIB, Process, Results, Subtree, wait_for

CGTAKEN = BUILD / "tests/workloads/cgtaken"
RUN_MS, RUNS_A_ROUND = 10, 12


@contextmanager
def serving(folder: Path) -> Iterator[None]:
    """Ends the benchmark unless interrupts and disks were measured, since that would be cheap."""
    socket = folder / "socket"
    ask = [str(CGPERF), "stat", "--from", str(socket), "--last", "1m", "--depth", "0", "--format",
           "json", "-e", "irq-time,blocked-disk"]
    with Process([CGPERF, "serve", "--config", "/dev/null", "--listen", "127.0.0.1:0", "--socket",
                  socket, "-I", "1000"]) as serve:
        wait_for(socket.exists, "the collector's socket")
        yield
        wait_for(lambda: not subprocess.run(ask, capture_output=True, check=False).returncode,
                 "the collector's first interval")
        rows = map(json.loads, subprocess.check_output(ask, stderr=subprocess.DEVNULL).splitlines())
        events = next(row for row in rows if row["cgroup"] == "/")["events"]
        if not (events["irq-time"]["value"] and events["blocked-disk"]["value"]):
            sys.exit(f"the collector missed the traffic: {events}\n{serve.errors()}")


def step_ns(cgroup: Path, job: list[str]) -> float:
    script = f'echo 0 >"{cgroup}/cgroup.procs" && exec "$@"'
    output = subprocess.check_output(["sh", "-c", script, "sh", CGTAKEN, *job], text=True)
    report = json.loads(output.splitlines()[-1])
    return float((report["wall"] - report["waited"]) / max(report["steps"], 1))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=20)
    rounds = parser.parse_args().rounds
    times: dict[tuple[str, bool], list[float]] = defaultdict(list)
    with Subtree() as tree, tempfile.TemporaryDirectory(dir="/var/tmp") as name:
        data, cgroup = Path(name, "data"), tree.make("app")
        with data.open("wb") as file:
            file.write(os.urandom(16 * MIB))
            os.fsync(file)
        cpu = str(max(os.sched_getaffinity(0)))
        jobs = {"a small packet": ["flood", cpu, "-1", str(RUN_MS), "1"],
                "a direct read of 4 KiB": ["direct", str(data), "4", str(RUN_MS)]}
        for is_watched in [False, True] * rounds:
            with serving(Path(name)) if is_watched else nullcontext():
                for what, job in [*jobs.items()] * RUNS_A_ROUND:
                    times[what, is_watched].append(step_ns(cgroup, job))
    results = Results()
    for what in jobs:
        alone, watched = (sorted(times[what, each])[rounds * RUNS_A_ROUND // 20]
                          for each in (False, True))
        results.add(f"{what}, with no tool", alone, "ns")
        results.add("  added by serve", watched - alone, "ns")
        results.add("  speed lost", 100 * (1 - alone / watched), "%", at_most=4)
    return results.report()


if __name__ == "__main__":
    sys.exit(main())
