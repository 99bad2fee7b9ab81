"""How long `why` takes to find three incidents in a recorded day of 1,000 containers."""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from harness import BUILD, CGPERF, Results

CONTAINERS = 1000
ROUNDS = 7
STAGED = {("cpu-limit", "03:10:05"), ("cpu-neighbour", "11:10:05"), ("lock", "19:10:05")}


def query_ms(directory: Path, *names: str) -> float:
    """The best wall time of the whole command. The window's ends are in mid-minute, where they cost most."""
    command = [str(CGPERF), "why", *names, f"--from={directory}", "--last=24h", "--until=2026-03-02T00:00:30Z"]
    lines = subprocess.check_output([*command, "--format=json"], stderr=subprocess.DEVNULL).splitlines()
    found = {(each["reason"], each["since"][11:19]) for line in map(json.loads, lines) for each in line["findings"]}
    if found != STAGED:
        sys.exit(f"{command} finds {found}")
    times = []
    for _ in range(ROUNDS):
        start = time.perf_counter()
        subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True)
        times.append(time.perf_counter() - start)
    return 1000 * min(times)


def main() -> int:
    results = Results()
    with tempfile.TemporaryDirectory(dir="/var/tmp") as work:
        directory = Path(work) / "history"
        subprocess.run([BUILD / "tests/bench/shop_day", directory, str(CONTAINERS)], check=True)
        results.add("one container's day", query_ms(directory, "web"), "ms", 300)
        results.add("the whole host's day", query_ms(directory), "ms", 2000)
    return results.report()


if __name__ == "__main__":
    sys.exit(main())
