"""What measuring all lost time takes from a Redis client and server that share one CPU.

They exchange one request at a time, so each costs two switches, two sends and their softirqs. As in
switch.py, a figure compares the best timing with the tool and the best with none.
"""

import argparse
import os
import socket
import subprocess
import sys
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from harness import CGPERF, EVENTS, Process, Results, Subtree, counting, print_table

NONE, COUNTS, WAITS, ALL = "nothing", "counts", "counts and cpu-wait", "counts and lost-time"
TOOLS = {COUNTS: EVENTS, WAITS: f"{EVENTS},cpu-wait", ALL: f"{EVENTS},lost-time"}
MOST_LOSS_PERCENT = 4
TIMINGS_PER_START = 3


def placed(cgroup: Path, *command: str) -> list[str]:
    script = f'echo $$ >{cgroup}/cgroup.procs && exec taskset -c {max(os.sched_getaffinity(0))} "$@"'
    return ["sh", "-c", script, "sh", *command]


def free_port() -> str:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return str(listener.getsockname()[1])


def tool(name: str) -> AbstractContextManager[Process | None]:
    if name == NONE:
        return nullcontext()
    return counting([CGPERF, "stat", "-a", "-e", TOOLS[name], "-o", os.devnull])


def measure(rounds: int, requests: int) -> dict[str, float]:
    best = dict.fromkeys((NONE, *TOOLS), 0.0)
    port = free_port()
    with Subtree() as tree:
        server = placed(tree.make("server"), "redis-server", "--bind", "127.0.0.1", "--port", port,
                        "--save", "", "--logfile", "/dev/stderr")
        client = placed(tree.make("client"), "redis-benchmark", "-p", port, "-c", "1", "-t", "get",
                        "-n", str(requests), "--csv")
        with Process(server) as redis:
            redis.wait_until_it_says("Ready to accept")
            for name in list(best) * rounds:
                with tool(name):
                    for _ in range(TIMINGS_PER_START):
                        line = subprocess.check_output(client, text=True).splitlines()[-1]
                        best[name] = max(best[name], float(line.split(",")[1].strip('"')))
    return best


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=20)
    parser.add_argument("--requests", type=int, default=10_000, help="in one timing")
    options = parser.parse_args()
    best = measure(options.rounds, options.requests)
    print_table([["", "requests/s", "of no tool"],
                 *([name, f"{rate:,.0f}", f"{rate / best[NONE]:.1%}"] for name, rate in best.items())])
    results = Results()
    results.add("speed lost with lost-time", 100 - 100 * best[ALL] / best[NONE], "%", MOST_LOSS_PERCENT)
    return results.report()


if __name__ == "__main__":
    sys.exit(main())
