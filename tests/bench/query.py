"""How long `cgperf stat --last` takes, from its start to its exit, with 10,000 cgroups.

The collector reads a hundred times faster than usual, and 100 cgroups run in every interval, so
that nine seconds give the 900 intervals of a full history.
"""

import json
import subprocess
import sys
import tempfile
import time

from harness import CGPERF, EVENTS, Command, Process, Results, Subtree, active

INTERVAL_MS, INTERVALS, ROUNDS = 10, 900, 40
SPAN_MS = INTERVAL_MS * INTERVALS


def milliseconds_of(command: Command) -> float:
    start = time.perf_counter()
    subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, check=True)
    return 1000 * (time.perf_counter() - start)


def main() -> int:
    results = Results()
    with Subtree() as subtree, tempfile.TemporaryDirectory() as directory:
        leaves = subtree.populate(10_000)
        socket = f"{directory}/socket"
        serve: Command = [CGPERF, "serve", "--listen=127.0.0.1:0", f"--socket={socket}"]
        with Process([*serve, "-e", EVENTS, "-I", str(INTERVAL_MS)]) as collector:
            collector.wait_until_it_says("serving")
            with active(leaves[::100], period_ms=INTERVAL_MS // 2):
                time.sleep(SPAN_MS / 1000 + 0.2)
            # The history only grows from here, but by intervals in which almost nothing ran.
            full: Command = [CGPERF, "stat", "--from", socket, "--last", "1m"]
            lines = subprocess.run([*full, "--format=json"], capture_output=True, check=True).stdout
            paths = {json.loads(line)["cgroup"] for line in lines.splitlines()}
            if not paths >= {subtree.path(leaf) for leaf in leaves[::100]}:
                sys.exit("the answer lacks cgroups that ran")
            queries: dict[str, Command] = {
                "900 intervals, as a table": full,
                "the same per core, as JSON": [*full, "--per-core", "--format=json"],
                "the same for one idle cgroup": [*full, "-G", subtree.path(leaves[1])],
            }
            rounds = [list(map(milliseconds_of, queries.values())) for _ in range(ROUNDS)]
            for name, times in zip(queries, zip(*rounds)):
                results.add(name, min(times), "ms", at_most=50)
    return results.report()


if __name__ == "__main__":
    sys.exit(main())
