"""A real Prometheus that scrapes a collector."""

import json
import signal
import socket
import subprocess
import urllib.error
import urllib.parse
import urllib.request
from contextlib import contextmanager
from pathlib import Path

import yaml
from serving import Page
from support import ROOT, wait_for

SHIPPED = ROOT / "deploy/prometheus"


def prometheus_tools():
    return Path(subprocess.check_output([ROOT / "tests/system/fetch-prometheus"], text=True).strip())


class Prometheus:
    def __init__(self, process, address):
        self._process, self._address = process, address

    def _get(self, path):
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        return opener.open(f"http://{self._address}{path}", timeout=20).read().decode()

    def query(self, expression):
        return json.loads(self._get("/api/v1/query?" + urllib.parse.urlencode({"query": expression})))["data"]["result"]

    def own_metrics(self):
        return Page(self._get("/metrics"))

    def has_scraped(self):
        assert self._process.poll() is None
        try:
            return self.query("up == 1")
        except (urllib.error.URLError, ConnectionError):
            return False

    @contextmanager
    def paused(self):
        """What happens meanwhile falls between two scrapes."""
        self._process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self._process.send_signal(signal.SIGCONT)


@contextmanager
def prometheus(directory, collector, labels=None, **job):
    """Runs the shipped configuration, faster and on ports of our own. The target gets the labels."""
    config = yaml.safe_load((SHIPPED / "prometheus.yml").read_text())
    config["global"] = {"evaluation_interval": "500ms"}
    config["rule_files"] = [str(SHIPPED / name) for name in config["rule_files"]]
    target = {"targets": [f"127.0.0.1:{collector.port}"], "labels": labels or {}}
    config["scrape_configs"][0].update(scrape_interval="500ms", static_configs=[target], **job)
    (directory / "prometheus.yml").write_text(yaml.safe_dump(config))
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"

    flags = ["--config.file=prometheus.yml", "--storage.tsdb.path=data", f"--web.listen-address={address}"]
    with subprocess.Popen([prometheus_tools() / "prometheus", *flags], cwd=directory) as process:
        try:
            server = Prometheus(process, address)
            wait_for(server.has_scraped, "Prometheus's first scrape", 60)
            yield server
        finally:
            process.kill()
