"""The last case of serve.py with cgroup v2's controllers, in a guest. Takes the number of rounds.

A guest is emulated, so its CPU time is a count of instructions, and has no target.
"""

import re
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

from controllers import CONTROLLERS
from harness import BUILD, ROOT, Results
from serve import SCRAPE_SECONDS, THINNING_SECONDS, WAKE_MS, name_containers

LIMITS = "; ".join(f"echo {text} >$leaf/{name}" for _, _, limit in CONTROLLERS.values()
                   for name, text in limit.items())


def script(rounds: int) -> str:
    return f"""set -e
tar -C /tmp -xf /bin/host.tar && cd /sys/fs/cgroup
xargs mkdir -p </tmp/leaves
for parent in . $(find kubepods.slice -type d -name '*.slice'); do
    echo {" ".join(f"+{name}" for name in CONTROLLERS)} >$parent/cgroup.subtree_control
done
for leaf in $(cat /tmp/leaves); do {LIMITS}; done
cgload tick {WAKE_MS} $(cat /tmp/leaves) >/tmp/load &
until grep -q ready /tmp/load; do sleep 1; done
cgperf serve --listen=127.0.0.1:9000 --socket=/tmp/socket --host-root=/tmp --data-dir=/tmp/cgperf &
collector=$!
for round in $(seq 0 {rounds}); do
    for scrape in $(seq {THINNING_SECONDS // SCRAPE_SECONDS}); do
        sleep {SCRAPE_SECONDS}
        wget -qO /tmp/page --header 'Accept-Encoding: gzip' http://127.0.0.1:9000/metrics
    done
    echo usage $(cat /proc/$collector/task/*/schedstat | awk '{{ ns += $1 }} END {{ printf "%.0f", ns }}') \\
        $(cat /tmp/cgperf/* | wc -c) $(awk '/^VmHWM/ {{ print $2 }}' /proc/$collector/status)
done
test $(zcat </tmp/page | grep -c '^cgperf_level.*container="app.*memory-limit') -eq $(wc -l </tmp/leaves)
"""


def measure(rounds: int) -> list[list[int]]:
    """Instructions, bytes written and peak KiB, as they stand at the start and after each round."""
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        (work / "host").mkdir()
        (work / "host/leaves").write_text("".join(f"{path}\n" for path in name_containers(work / "host")))
        with tarfile.open(work / "host.tar", "w") as tar:
            tar.add(work / "host", ".")
        guest = subprocess.run([ROOT / "tests/vm/lab.py", "boot", "x86-bench", BUILD, "--command", script(rounds),
                                "--files", work / "host.tar"], stdout=subprocess.PIPE, text=True, check=False)
    totals = [list(map(int, found)) for found in re.findall(r"(?m)^usage (\d+) (\d+) (\d+)", guest.stdout)]
    if guest.returncode or len(totals) != rounds + 1:
        sys.exit(guest.stdout)
    return totals


def main() -> int:
    totals, results = measure(int(sys.argv[1])), Results()

    def worst_rate(field: int) -> float:
        return max(now[field] - before[field] for before, now in zip(totals, totals[1:])) / THINNING_SECONDS

    results.add("with v2 controllers: instructions each second", worst_rate(0) / 1e6, "million")
    results.add("  written each second", worst_rate(1) / 1024, "KiB")
    results.add("  peak memory", totals[-1][2] / 1024, "MiB", 48)
    return results.report()


if __name__ == "__main__":
    sys.exit(main())
