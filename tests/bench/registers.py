"""Accesses to the PMU's registers for each context switch, in a guest with a modelled PMU.

They are counted, not timed, so the load of this machine changes nothing.
"""

import re
import shlex
import subprocess
import sys
from dataclasses import dataclass

from harness import BUILD, ROOT, Results, peer, print_table

LEVEL1 = "slots,topdown-retiring,topdown-bad-spec,topdown-fe-bound,topdown-be-bound"
LEVEL2 = f"{LEVEL1},topdown-heavy-ops,topdown-br-mispredict,topdown-fetch-lat,topdown-mem-bound"


@dataclass(frozen=True)
class Case:
    name: str
    events: str
    cgroups: str  # of the two tasks
    most: tuple[int, int]  # of rdpmc and of wrmsr, for cgperf


CASES = (
    Case("cycles and instructions", "cycles,instructions", "a b", (2, 0)),
    Case("six events", "cycles,instructions,branches,branch-misses,r01b1,r02b1", "a b", (6, 0)),
    Case("top-down, level 1", LEVEL1, "a b", (2, 4)),
    Case("top-down, level 2", LEVEL2, "a b", (2, 4)),
    Case("level 2, within a cgroup", LEVEL2, "a a", (0, 0)),
)
# With each access as slow as a hypervisor's trap is beside a switch, on a CPU this slow.
DELAY_NS = 20_000
SAMPLED = {"cycles and instructions": "cycles,instructions", "top-down, level 2": LEVEL2}
TOOLS = {
    "cgperf": "cgperf stat",
    "perf --bpf-counters": "perf stat --bpf-counters --for-each-cgroup a,b",
    "perf": "perf stat --for-each-cgroup a,b",
}


def script() -> str:
    """An event that was not counted would cost nothing. perf says so of b if b never ran."""
    lines = ["set -e", "cd /sys/fs/cgroup", "mkdir a b"]
    lines += [f"{tool} -a -e {shlex.quote('{' + case.events + '}')} -o /tmp/counts -- "
              f"cgpmu pingpong {case.cgroups}\n"
              "if grep -E 'not (counted|supported)' /tmp/counts | grep -vw b; then exit 1; fi"
              for case in CASES for tool in TOOLS.values()]
    lines += [f"cgpmu delay {DELAY_NS}"]
    lines += [f"cgperf stat -e {shlex.quote('{' + events + '}')} --max-overhead 1% -o /tmp/counts -- sh -c "
              "'cgpmu turns 2000 a 1 0 b 2 0 >/dev/null; echo sampled $(cgpmu turns 30000 a 1 0 b 2 0)'"
              for events in SAMPLED.values()]
    return "\n".join(lines)


def measure() -> tuple[list[tuple[float, float]], list[tuple[float, ...]]]:
    guest = subprocess.run([ROOT / "tests/vm/lab.py", "boot", "pmu-spr", BUILD, "--command", script(),
                            "--files", peer()], stdout=subprocess.PIPE, text=True, check=False)
    found = re.findall(r"^([\d.]+) rdpmc ([\d.]+) wrmsr", guest.stdout, re.MULTILINE)
    sampled = re.findall(r"^sampled (\d+) rdpmc (\d+) wrmsr (\d+) switches ([\d.]+) s", guest.stdout,
                         re.MULTILINE)
    if guest.returncode or len(found) != len(CASES) * len(TOOLS) or len(sampled) != len(SAMPLED):
        sys.exit(guest.stdout)
    return ([(float(reads), float(writes)) for reads, writes in found],
            [tuple(map(float, figures)) for figures in sampled])


def main() -> int:
    exact, sampled = measure()
    figures, results = iter(exact), Results()
    table = [["rdpmc, wrmsr", *TOOLS]]
    for case in CASES:
        row = [next(figures) for _ in TOOLS]
        table.append([case.name, *(f"{reads:g}, {writes:g}" for reads, writes in row)])
        for instruction, count, most in zip(("rdpmc", "wrmsr"), row[0], case.most):
            results.add(f"{case.name}: {instruction}", count, at_most=most)
    for name, (reads, writes, switches, seconds) in zip(SAMPLED, sampled):
        table.append([f"{name}, sampled", f"{reads / switches:.2g}, {writes / switches:.2g}", "", ""])
        results.add(f"{name}, sampled: time in accesses", (reads + writes) * DELAY_NS / 1e7 / seconds,
                    "%", at_most=1)
    print_table(table)
    return results.report()


if __name__ == "__main__":
    sys.exit(main())
