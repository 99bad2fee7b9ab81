"""Runs `cgperf serve` under churn, task moves, scrapes, queries, reloads and stuck clients.

It counts every default event, and records history. Takes a number of minutes.
Fails as soon as a total is wrong, or at the end if memory has grown.
"""

import json
import signal
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter, deque
from pathlib import Path
from typing import Any

from harness import CGLOAD, CGPERF, MIB, Results, Subtree
from scraping import LOST_MARKERS, LOST_SECONDS, MARKER, Collector, Page, markers, serve

CHURN = 50
PAGES = 7


class Soak:
    def __init__(self, subtree: Subtree, collector: Collector):
        self.subtree, self.collector = subtree, collector
        self.expected: Counter[str] = Counter()
        self.page: Page = {}
        self.stuck: deque[socket.socket] = deque()

    def path(self, name: str) -> str:
        return self.subtree.path(self.subtree.directory / name)

    def churn(self, number: int) -> None:
        """Paths that are never seen again, and one that is made over and over."""
        batch, again = self.subtree.make(f"churn/{number}"), self.subtree.make("again")
        subprocess.run([CGLOAD, "churn", batch, str(CHURN), str(PAGES)], check=True)
        subprocess.run([CGLOAD, "churn", again, "1", str(PAGES)], check=True)
        batch.rmdir()
        self.expected.update({"churn": CHURN * PAGES, "again": PAGES, "again/job0": PAGES})

    def move(self) -> None:
        """A busy task goes back and forth between two cgroups."""
        pages, sides = 3000, [self.subtree.make(f"moves/{side}") for side in "ab"]
        with subprocess.Popen([CGLOAD, "faults", sides[0], str(pages)]) as load:
            while load.poll() is None:
                for task in (sides[0] / "cgroup.procs").read_text().split():
                    move_task(task, sides[1])
                sides.reverse()
                time.sleep(0.001)
        self.expected["moves"] += pages

    def scrape(self) -> None:
        page = self.collector.scrape()
        for name, count in self.expected.items():
            if markers(page, self.path(name)) != count:
                lost = page[LOST_MARKERS]
                sys.exit(
                    f"{name} has {markers(page, self.path(name))}, not {count}; {lost} were lost\n"
                    + self.collector.process.errors()
                )
        for series, value in self.page.items():
            lasting = "cgroup=" not in series or 'cgroup="/",' in series or self.path("") in series
            # A culprit's series may end and begin again between two scrapes.
            lasting &= "culprit=" not in series
            if lasting and "_total" in series and page.get(series, value) < value:
                sys.exit(f"{series} fell from {value} to {page[series]}")
        self.page = page

    def ask(self, command: str, last: str) -> Any:
        """The row of the cgroup that has the churn."""
        words = [str(CGPERF), command, f"--from={self.collector.socket}", f"--last={last}"]
        words += ["-e", MARKER] if command == "stat" else []
        lines = subprocess.check_output([*words, "-G", self.path("churn"), "--format=json"])
        return json.loads(lines.splitlines()[0])

    def query(self) -> None:
        count = self.ask("stat", "5s")["events"][MARKER]["value"]
        if not 0 < count <= self.expected["churn"]:
            sys.exit(f"a query for the last 5 s gave {count}")
        if not self.ask("blame", "5s")["waits"]:
            sys.exit("a query for the last 5 s has no waits")

    def error_in_history(self) -> int:
        time.sleep(3)
        return abs(int(self.ask("stat", "7d")["events"][MARKER]["value"]) - self.expected["churn"])

    def misbehave(self) -> None:
        client = socket.create_connection(("127.0.0.1", self.collector.port))
        client.sendall(b"GET /metrics HTTP/1.1\r\nHost: soak\r\n")
        self.stuck.append(client)
        if len(self.stuck) > 4:
            self.stuck.popleft().close()

    def round(self, number: int) -> None:
        self.churn(number)
        self.move()
        self.misbehave()
        if number % 7 == 6:
            self.collector.process.popen.send_signal(signal.SIGHUP)
        self.scrape()
        if number % 5 == 4:
            self.query()


def move_task(task: str, cgroup: Path) -> None:
    try:
        (cgroup / "cgroup.procs").write_text(task)
    except ProcessLookupError:
        pass  # it has just ended


def main() -> int:
    seconds = 60 * float(sys.argv[1])
    heap: list[int] = []
    descriptors: list[int] = []
    # A metric adds its event to the default ones. Series go sooner, so that memory settles in time.
    options = ["--metric=markers=" + MARKER.replace(":", "\\:"), "--linger=10s"]
    with (Subtree("cgperf-soak") as subtree, tempfile.TemporaryDirectory(dir="/var/tmp") as work,
          serve(*options, f"--data-dir={work}/history") as collector):
        soak, start = Soak(subtree, collector), time.monotonic()
        while time.monotonic() < start + seconds or len(heap) < 4:
            next_round = time.monotonic() + 1
            soak.round(len(heap))
            heap.append(collector.heap_bytes())
            descriptors.append(collector.process.descriptors())
            time.sleep(max(0, next_round - time.monotonic()))
        error = soak.error_in_history()

    def growth(samples: list[int]) -> float:
        """From the second quarter to the last. In the first, the history is still filling."""
        quarter = len(samples) // 4
        return statistics.median(samples[-quarter:]) - statistics.median(samples[quarter : 2 * quarter])

    results = Results()
    results.add("scrapes, each with exact totals", len(heap))
    results.add("cgroups made and removed", len(heap) * (CHURN + 2))
    results.add("error in their recorded total", error, "", 0)
    results.add("heap at the end", heap[-1] / MIB, "MiB")
    results.add("heap gained", growth(heap) / MIB, "MiB", 0.5)
    results.add("descriptors gained", growth(descriptors), "", 1)
    results.add("read errors", soak.page["cgperf_read_errors_total"], "", 0)
    results.add("CPU time lost", soak.page[LOST_SECONDS], "s")
    return results.report()


if __name__ == "__main__":
    sys.exit(main())
