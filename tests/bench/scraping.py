"""A running `cgperf serve`, for its benchmark and its soak."""

import gzip
import http.client
import re
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from harness import CGPERF, Process

# cgload makes this call once for each page and nothing else does, so its count is known exactly.
MARKER = "syscalls:sys_enter_sched_get_priority_min"

NO_POD = 'namespace="",pod="",container=""'
LOST_MARKERS = f'cgperf_lost_events_total{{{NO_POD},event="{MARKER}"}}'
LOST_SECONDS = f"cgperf_lost_cpu_seconds_total{{{NO_POD}}}"

# How long a page is shared between scrapes, and a little more.
PAGE_SECONDS = 0.3

Page = dict[str, float]


class Collector:
    def __init__(self, process: Process, socket: Path):
        process.wait_until_it_says("/metrics\n")
        self.process, self.socket = process, socket
        self.port = int(re.findall(r"serving http://[\d.]+:(\d+)", process.errors())[0])

    def fetch(self, encoding: str = "gzip") -> bytes:
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=30)
        connection.request("GET", "/metrics", headers={"Accept-Encoding": encoding})
        body = connection.getresponse().read()
        connection.close()
        return body

    def scrape(self) -> Page:
        """The value of each series, as of now."""
        time.sleep(PAGE_SECONDS)
        lines = gzip.decompress(self.fetch()).decode().split("\n")[:-1]
        pairs = (line.rsplit(" ", 1) for line in lines if not line.startswith("#"))
        return {series: float(value) for series, value in pairs}

    def heap_bytes(self) -> int:
        """Resident memory, less code and the BPF maps that it has mapped."""
        status = Path(f"/proc/{self.process.popen.pid}/status").read_text()
        return int(re.findall(r"RssAnon:\s+(\d+)", status)[0]) << 10


def markers(page: Page, cgroup: str) -> float:
    start, end = f'cgperf_events_total{{cgroup="{cgroup}",', f'event="{MARKER}"}}'
    return sum(n for series, n in page.items() if series.startswith(start) and series.endswith(end))


@contextmanager
def serve(*options: str) -> Iterator[Collector]:
    with tempfile.TemporaryDirectory() as directory:
        socket = Path(directory, "socket")
        own = ["--listen=127.0.0.1:0", f"--socket={socket}"]
        with Process([CGPERF, "serve", *own, *options]) as process:
            yield Collector(process, socket)
