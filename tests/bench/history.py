"""What a recorded week of 1,000 busy containers takes on disk, and how fast it is asked."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from harness import BUILD, CGPERF, MIB, Process, Results

CONTAINERS, CPUS = 1000, 2
ROUNDS = 7
MINUTE, HOUR, DAY = 60, 3600, 86400


def size(files: list[Path]) -> int:
    return sum(file.stat().st_size for file in files)


def add_sizes(results: Results, directory: Path, values: int, end: int) -> None:
    """Only the last ten minutes were counted by the second, so they stand for every minute."""
    seconds = size(sorted(directory.glob("*.intervals"))[-10:])
    minutes = sorted(directory.glob("*.minutes"))
    hours = size(list(directory.glob("*.hours")))
    results.add("on disk, for each value that is not 0", seconds / values, "bytes", 3)
    results.add("  an hour by the second", 6 * seconds / MIB, "MiB")
    day = size([file for file in minutes if file.name >= stamp(end - DAY - HOUR)])
    results.add("  25 hours by the minute", day / MIB, "MiB")
    results.add("  seven days by the hour", hours / MIB, "MiB")
    # The collector leaves a sixteenth of --max-disk free for the files that are growing.
    results.add("  all three", (6 * seconds + day + hours) / MIB, "MiB", 960)


def stamp(seconds: float) -> str:
    return time.strftime("%Y%m%dT%H%M%SZ", time.gmtime(seconds))


def query_ms(directory: Path, end: int, length: int, *words: str) -> float:
    """The best wall time of the whole command. The answer must cover the window."""
    command = [str(CGPERF), *words, f"--from={directory}", f"--since=@{end - length}", f"--until=@{end}"]
    rows = subprocess.check_output([*command, "--format=json"], stderr=subprocess.DEVNULL).splitlines()
    covered = sum({row["timestamp"]: row["seconds"] for row in map(json.loads, rows)}.values())
    if covered < length - MINUTE:
        sys.exit(f"{command} covers only {covered} s")
    times = []
    for _ in range(ROUNDS):
        start = time.perf_counter()
        subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True)
        times.append(time.perf_counter() - start)
    return 1000 * min(times)


def add_queries(results: Results, directory: Path, end: int) -> None:
    """Windows end in mid-minute, where they need the most blocks."""
    end -= 30
    busiest = ["stat", "--limit=20"]
    results.add("24 hours in total", query_ms(directory, end, DAY, *busiest), "ms", 200)
    results.add("  every container's row", query_ms(directory, end, DAY, "stat"), "ms", 200)
    results.add("  blame", query_ms(directory, end, DAY, "blame"), "ms")
    by_minute = query_ms(directory, end, DAY, "stat", "--container=app500", "-I", "1m")
    results.add("one container's 24 hours by the minute", by_minute, "ms", 200)
    for name, age in ("just now", 0), ("12 hours ago", 12 * HOUR), ("six days ago", 6 * DAY + 25 * MINUTE + 30):
        results.add(f"five minutes, {name}", query_ms(directory, end - age, 300, *busiest), "ms", 50)
    results.add("  blame, just now", query_ms(directory, end, 300, "blame"), "ms")
    results.add("seven days in total", query_ms(directory, end, 7 * DAY - MINUTE, *busiest), "ms")


def peak_mib(directory: Path, end: int, length: int, *words: str) -> float:
    """It may be refused for its size, but for nothing else."""
    command = [str(CGPERF), *words, f"--from={directory}", f"--since=@{end - length}", f"--until=@{end}"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as query:
        assert query.stderr
        said = query.stderr.read()
        _, status, usage = os.wait4(query.pid, 0)
    if status and not ("--container=worker" in words and "more memory than a query may take" in said):
        sys.exit(f"{command} failed: {said}")
    return int(usage.ru_maxrss) / 1024


def add_churn(results: Results, directory: Path, end: int) -> None:
    """The pods that come and go all have a container called worker."""
    end -= 30
    one = f"--container=app{CONTAINERS - 5}"  # it waits behind those pods
    results.add("with a pod a second: one container's day", query_ms(directory, end, DAY, "stat", one), "ms", 200)
    results.add("  its memory", peak_mib(directory, end, DAY, "stat", one), "MiB", 100)
    results.add("  blame", query_ms(directory, end, DAY, "blame", one), "ms", 200)
    results.add("  its memory", peak_mib(directory, end, DAY, "blame", one), "MiB", 100)
    results.add("  by the minute", query_ms(directory, end, DAY, "stat", one, "-I", "1m"), "ms")
    for name, length, words in [
        ("the host's week", 7 * DAY, "stat"),
        ("blame", 7 * DAY, "blame"),
        ("blame of the culprits", 7 * DAY, "blame --culprits"),
        ("by pod and socket, as JSON", 7 * DAY, "stat --group-by=pod --per-socket --format=json"),
        ("two hours of every pod", 2 * HOUR, "blame --container=worker"),
        ("four hours of every pod", 4 * HOUR, "stat --container=worker --format=json"),
        ("the week of every pod, which is refused", 7 * DAY, "stat --container=worker"),
    ]:
        results.add(f"  memory for {name}", peak_mib(directory, end, length, *words.split()), "MiB", 256)


def record_week(directory: Path, pods_a_second: int) -> dict[str, int]:
    week: dict[str, int] = json.loads(subprocess.check_output(
        [BUILD / "tests/bench/week", directory, str(CONTAINERS), str(CPUS), str(pods_a_second)]))
    return week


def ready_seconds(directory: Path) -> float:
    start = time.perf_counter()
    with Process([CGPERF, "serve", "--listen=127.0.0.1:0", "--socket=none", f"--data-dir={directory}"]) as serve:
        serve.wait_until_it_says("serving")
        return time.perf_counter() - start


def main() -> int:
    results = Results()
    # /tmp may be in memory, and the week takes most of a gibibyte.
    with tempfile.TemporaryDirectory(dir="/var/tmp") as work:
        directory = Path(work) / "history"
        week = record_week(directory, 0)
        add_sizes(results, directory, week["values"], week["end"])
        results.add("values that are not 0, each second", week["values"] / 600)
        results.add("  CPU time to record and thin them", week["cpu_ns"] / 600 / 1e6, "ms")
        add_queries(results, directory, week["end"])
        results.add("the directory", size(list(directory.iterdir())) / MIB, "MiB", 1024)
        results.add("  serve is ready after", ready_seconds(directory), "s", 1)
    with tempfile.TemporaryDirectory(dir="/var/tmp") as work:
        directory = Path(work) / "history"
        add_churn(results, directory, record_week(directory, 1)["end"])
    return results.report()


if __name__ == "__main__":
    sys.exit(main())
