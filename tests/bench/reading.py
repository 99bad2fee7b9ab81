"""How long a reading keeps interrupts off on a CPU for which 1,000 tasks wait.

The kernel's own tracepoints around each cross-CPU call give the times. A virtual CPU may be
stopped in any one of them, so the figure is the median of each reading's longest call.
"""

import os
import re
import subprocess
import sys
import tempfile
from collections import defaultdict
from contextlib import ExitStack
from statistics import median

from harness import CGPERF, Results, Subtree, counting

TASKS, READINGS, INTERVAL = 1000, 12, 0.5
VECTOR = "irq_vectors:call_function_single"

# perf would mount tracefs for good.
RECORD = f"""mount -t tracefs tracefs /sys/kernel/tracing 2>/dev/null
perf record -q -C "$1" -o "$2" -e {VECTOR}_entry,{VECTOR}_exit -- sleep {READINGS * INTERVAL} &&
perf script -i "$2" --ns -F time,event"""


def calls_to(cpu: int) -> list[tuple[float, float]]:
    """When each began, and how long it took, in seconds."""
    with tempfile.TemporaryDirectory() as work:
        text = subprocess.check_output(["unshare", "--mount", "sh", "-c", RECORD, "sh", str(cpu),
                                        f"{work}/data"], text=True)
    pairs = re.findall(r"([\d.]+):\s+\S+_entry:\s+([\d.]+):\s+\S+_exit", text)
    return [(float(start), float(end) - float(start)) for start, end in pairs]


def crowd(tree: Subtree, cpu: int, stack: ExitStack) -> int:
    """The tasks spin once the descriptor is closed, at a priority that starves nothing else."""
    wait, go = os.pipe()
    for leaf in tree.populate(TASKS):
        task = subprocess.Popen(["sh", "-c", "read -r _; while :; do :; done"], stdin=wait)
        stack.callback(task.wait)
        (leaf / "cgroup.procs").write_text(str(task.pid))
        os.sched_setscheduler(task.pid, os.SCHED_IDLE, os.sched_param(0))
        os.sched_setaffinity(task.pid, {cpu})
    os.close(wait)
    return go


def main() -> int:
    own, *_, crowded = sorted(os.sched_getaffinity(0))
    os.sched_setaffinity(0, {own})
    readings: dict[int, list[float]] = defaultdict(list)
    results = Results()
    with ExitStack() as stack, Subtree() as tree:
        go = crowd(tree, crowded, stack)
        with counting([CGPERF, "stat", "-e", "cpu-clock,cpu-wait", "-I", f"{INTERVAL}s", "-o", os.devnull]):
            os.close(go)
            calls = calls_to(crowded)
            tree.end_tasks()
    for start, length in calls:
        readings[int(start / INTERVAL)].append(length * 1e6)
    results.add("all calls of a reading", median(sum(each) for each in readings.values()), "us")
    results.add("its longest call", median(max(each) for each in readings.values()), "us", at_most=200)
    return results.report()


if __name__ == "__main__":
    sys.exit(main())
