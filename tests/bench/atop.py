"""`cgperf serve --data-dir` beside atop: both record the same 1,000 busy containers every second.

Takes the number of minutes. Each minute after the first is a round, and the worst one is judged.
"""

import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from controllers import active_and_limited
from harness import MIB, Process, Results, Subtree
from scraping import Collector, serve
from serve import SCRAPE_SECONDS, WAKE_MS, make_containers

ROUND_SECONDS = 60


@dataclass
class Usage:
    cpu_seconds: float
    written: int
    resident: int


def unpack_atop(into: Path) -> Path:
    """Installing the package would start its services."""
    subprocess.run(["apt-get", "download", "-qq", "-oAPT::Sandbox::User=root", "atop"], cwd=into, check=True)
    subprocess.run(["dpkg-deb", "-x", next(into.glob("atop_*.deb")), into], check=True)
    return into / "usr/bin/atop"


class Recorder:
    def __init__(self, process: Process, directory: Path):
        self.process, self.directory = process, directory
        self.sizes: dict[str, int] = {}
        self.cpu_seconds, self.written = 0.0, 0

    def usage(self) -> Usage:
        """Since the last call. A file that has been deleted was written all the same."""
        self.sizes |= {entry.name: entry.stat().st_size for entry in os.scandir(self.directory)}
        cpu_seconds, written = self.process.cpu_seconds(), sum(self.sizes.values())
        usage = Usage(cpu_seconds - self.cpu_seconds, written - self.written, self.process.rss())
        self.cpu_seconds, self.written = cpu_seconds, written
        return usage


def one_round(collector: Collector, recorders: list[Recorder]) -> list[Usage]:
    for _ in range(ROUND_SECONDS // SCRAPE_SECONDS):
        time.sleep(SCRAPE_SECONDS)
        collector.fetch()
    return [recorder.usage() for recorder in recorders]


def measure(minutes: int) -> list[list[Usage]]:
    with Subtree() as subtree, tempfile.TemporaryDirectory() as name:
        work = Path(name)
        containers, program = make_containers(subtree, work), unpack_atop(work)
        (work / "atop").mkdir()
        # An empty ATOPACCT keeps atop from turning on the machine's process accounting.
        with (active_and_limited(subtree, containers, WAKE_MS),
              serve(f"--host-root={work}", f"--data-dir={work}/cgperf") as collector,
              Process([program, "-w", work / "atop/log", "1"], env={"ATOPACCT": ""}) as atop):
            recorders = [Recorder(collector.process, work / "cgperf"), Recorder(atop, work / "atop")]
            return [one_round(collector, recorders) for _ in range(minutes)][1:]


def judge(rounds: list[list[Usage]]) -> int:
    results = Results()
    ours, theirs = zip(*rounds)

    results.add("CPU, over atop", max(a.cpu_seconds / b.cpu_seconds for a, b in rounds), "x", 0.15)
    results.add("  cgperf", max(100 * each.cpu_seconds / ROUND_SECONDS for each in ours), "%", 1.5)
    results.add("  atop", max(100 * each.cpu_seconds / ROUND_SECONDS for each in theirs), "%")
    results.add("bytes written, over atop", max(a.written / b.written for a, b in rounds), "x", 1)
    results.add("  cgperf, each second", max(each.written / ROUND_SECONDS / 1024 for each in ours), "KiB")
    results.add("  atop", min(each.written / ROUND_SECONDS / 1024 for each in theirs), "KiB")
    results.add("resident memory, over atop", max(a.resident / b.resident for a, b in rounds), "x", 2.5)
    results.add("  cgperf", max(each.resident for each in ours) / MIB, "MiB", 48)
    results.add(f"  gained from minute 2 to {len(rounds) + 1}", (ours[-1].resident - ours[0].resident) / MIB,
                "MiB", 2)
    return results.report()


if __name__ == "__main__":
    sys.exit(judge(measure(max(int(sys.argv[1]), 2))))
