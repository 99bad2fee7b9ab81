"""Times `cgperf plan` for a Sapphire Rapids from start to exit, reading the catalogue included."""

import json
import subprocess
import sys
import tempfile
import time

from harness import CGPERF, ROOT

ROUNDS = 15
TARGET_MS = 100


def measure(sysfs: str, catalog: str, metrics: str) -> tuple[int, float]:
    """The core groups, and the milliseconds of the best round."""
    command = [str(CGPERF), "plan", "--format", "json", "-M", metrics, "--sysfs", sysfs,
               "--cpuid", "GenuineIntel-6-8F-8", "--catalog", catalog]
    times = []
    for _ in range(ROUNDS):
        start = time.perf_counter()
        output = subprocess.check_output(command)
        times.append(1000 * (time.perf_counter() - start))
    return sum(group["pmu"] == "cpu" for group in json.loads(output)["groups"]), min(times)


def main() -> int:
    missed = False
    with tempfile.TemporaryDirectory() as sysfs:
        subprocess.run([ROOT / "tests/fixtures/fake-intel-sysfs", sysfs], check=True)
        for metrics in "TopdownL1", "TopdownL2", "TopdownL3", "TopdownL4":
            groups, best = measure(sysfs, sys.argv[1], metrics)
            missed |= best >= TARGET_MS
            print(f"{metrics}: {groups:2} core groups in {best:5.1f} ms (target < {TARGET_MS})")
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
