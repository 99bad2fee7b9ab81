"""A collector to test, and what it exports."""

import gzip
import http.client
import re
import signal
import subprocess
from collections import namedtuple
from contextlib import contextmanager

from support import CGLOAD, CGPERF, wait_for

# What a process of cgload faults on, besides the pages that it was asked to touch.
OVERHEAD = 60

Sample = namedtuple("Sample", "name labels value")
LABEL = re.compile(r'(\w+)="((?:[^"\\]|\\.)*)"')


def cgload(*arguments):
    subprocess.run([CGLOAD, *map(str, arguments)], check=True)


def parse(text):
    """The samples of a page. No two may be of one series. As in Prometheus, an empty label is none."""
    samples, seen = [], set()
    for line in text.split("\n")[:-1]:
        if not line.startswith("#"):
            series, value = line.rsplit(" ", 1)
            assert series not in seen, f"twice: {series}"
            seen.add(series)
            labels = {key: re.sub(r"\\(.)", r"\1", raw) for key, raw in LABEL.findall(series) if raw}
            samples.append(Sample(series.split("{")[0], labels, float(value)))
    return samples


class Page:
    def __init__(self, text):
        self.text, self.samples = text, parse(text)

    def find(self, family, **labels):
        wanted = labels.items()
        return [s for s in self.samples if s.name == family and wanted <= s.labels.items()]

    def value(self, family, **labels):
        """That of the one series that fits, or None if there is none."""
        found = self.find(family, **labels)
        assert len(found) <= 1, found
        return found[0].value if found else None

    def faults(self, cgroup):
        return self.value("cgperf_events_total", cgroup=cgroup, event="page-faults")


class Collector:
    def __init__(self, process, log):
        self.process, self._log = process, log
        self.port = int(self.wait_for_log(r"serving https?://\S+:(\d+)/")[1])

    def log(self):
        return self._log.read_text(errors="replace")

    def wait_for_log(self, pattern, start=0):
        def said():
            assert self.process.poll() is None, self.log()
            return re.search(pattern, self.log()[start:])

        return wait_for(said, f"'{pattern}' in the log")

    def request(self, path, method="GET", **headers):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=20)
        connection.request(method, path, headers=headers)
        response = connection.getresponse()
        response.body = response.read()
        connection.close()
        return response

    def _page(self):
        response = self.request("/metrics", **{"Accept-Encoding": "gzip"})
        assert response.status == 200
        return Page(gzip.decompress(response.body).decode())

    def scrape(self):
        """A page with all that was counted before this call. The first may be a shared, older one."""
        before = self._page().value("cgperf_collections_total")
        return self.scrape_until(lambda page: page.value("cgperf_collections_total") > before)

    def scrape_until(self, condition):
        return wait_for(lambda: condition(page := self._page()) and page, "a scrape to fit")

    def reload(self):
        """Returns what it logs about the outcome."""
        start = len(self.log())
        self.process.send_signal(signal.SIGHUP)
        return self.wait_for_log(r"(not )?reloaded.*\n", start)[0]


@contextmanager
def serve(directory, *options, wrapper=(), binary=CGPERF, **popen):
    """Runs a collector on a port and a socket of its own, and checks that it ends cleanly."""
    own = ["--listen=127.0.0.1:0", f"--socket={directory}/socket"]
    log = directory / "serve.log"
    with log.open("w") as errors:
        process = subprocess.Popen([*wrapper, binary, "serve", *own, *options], stderr=errors, **popen)
    try:
        yield Collector(process, log)
        process.terminate()
        assert process.wait(20) == 0, log.read_text(errors="replace")
    finally:
        process.kill()
        process.wait()
