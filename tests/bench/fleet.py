"""What 200 nodes of 100 containers cost a Prometheus, and how soon the pod answers on a saturated node.

Takes "default", "lean" or "saturated" to run only that part. Every target is sent the current page
of one real collector. Time runs $FLEET_SPEED times as fast, and the rules' ranges shrink to match, so
they read as many samples as at one scrape in 15 s. $FLEET_NODES changes the number of targets.
"""

import gzip
import json
import os
import re
import socket
import statistics
import subprocess
import sys
import tempfile
import threading
import time
import urllib.request
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from controllers import V1_ROOT, active_and_limited
from harness import CGPERF, MIB, ROOT, Process, Results, Subtree, remove_cgroups
from scraping import Collector, serve
from serve import WAKE_MS, name_containers

NODES, CONTAINERS = int(os.environ.get("FLEET_NODES", 200)), 100
SPEED = int(os.environ.get("FLEET_SPEED", 2))
SCRAPE_SECONDS, RULE_SECONDS, RANGE_SECONDS = 15 / SPEED, 60 / SPEED, 300 / SPEED
LEAN_SERIES = 12


@contextmanager
def nodes(collector: Collector) -> Iterator[tuple[str, list[bytes]]]:
    """An address that gives the last of the pages, and those pages."""
    pages, done = [collector.fetch()], threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            page = pages[-1]
            self.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Encoding: gzip\r\nContent-Length: %d\r\n\r\n%s" % (len(page), page))

    def refresh() -> None:
        while not done.wait(SCRAPE_SECONDS):
            pages.append(collector.fetch())
        server.shutdown()

    ThreadingHTTPServer.request_queue_size = NODES
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threads = [threading.Thread(target=server.serve_forever), threading.Thread(target=refresh)]
        for thread in threads:
            thread.start()
        try:
            yield f"127.0.0.1:{server.server_port}", pages
        finally:
            done.set()
            for thread in threads:
                thread.join()


def start_prometheus(directory: Path, target: str) -> tuple[Process, str]:
    rules = (ROOT / "deploy/prometheus/rules.yml").read_text()
    (directory / "rules.yml").write_text(re.sub(r"\[(\d+)m\]", lambda m: f"[{int(m[1]) * 60 // SPEED}s]", rules))
    targets = [{"targets": [target], "labels": {"instance": f"node-{i}", "node": f"node-{i}"}} for i in range(NODES)]
    (directory / "prometheus.yml").write_text(json.dumps({
        "global": {"scrape_interval": f"{SCRAPE_SECONDS * 1000:.0f}ms", "evaluation_interval": f"{RULE_SECONDS:.0f}s"},
        "rule_files": ["rules.yml"],
        "scrape_configs": [{"job_name": "cgperf", "honor_labels": True, "static_configs": targets}]}))
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    tools = subprocess.check_output([ROOT / "tests/system/fetch-prometheus"], text=True).strip()
    options = ["--config.file=prometheus.yml", "--storage.tsdb.path=data", f"--web.listen-address={address}"]
    return Process([f"{tools}/prometheus", *options], cwd=directory), address


def get(address: str, path: str) -> str:
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    return str(opener.open(f"http://{address}{path}", timeout=60).read().decode())


def weigh_prometheus(results: Results, name: str, directory: Path, target: str) -> None:
    process, address = start_prometheus(directory, target)
    with process:
        time.sleep(RANGE_SECONDS / 2)
        used = process.cpu_seconds()
        time.sleep(RANGE_SECONDS / 2)
        cpus = (process.cpu_seconds() - used) / (RANGE_SECONDS / 2) / SPEED
        own = get(address, "/metrics")
        (up,) = json.loads(get(address, "/api/v1/query?query=sum(up)"))["data"]["result"]

        def total(family: str) -> float:
            return sum(map(float, re.findall(rf"^{family}(?:{{.*}})? (\S+)", own, re.M)))

        results.add(f"{name}: series in Prometheus", total("prometheus_tsdb_head_series"))
        results.add(f"{name}: its peak resident memory", process.peak_rss() / MIB, "MiB")
        results.add(f"{name}: its CPUs, at a scrape every 15 s", cpus)
        results.add(f"{name}: one evaluation of all rules", total("prometheus_rule_group_last_duration_seconds"), "s")
        results.add(f"{name}: rules that failed", total("prometheus_rule_evaluation_failures_total"), at_most=0)
        results.add(f"{name}: targets that are down", NODES - float(up["value"][1]), at_most=0)


def fleet(results: Results, name: str) -> None:
    """Each container has a pod of its own, and a pause container beside it."""
    with Subtree() as subtree, tempfile.TemporaryDirectory() as scratch:
        root, lean = Path(scratch), name == "lean"
        leaves = [subtree.make(path) for path in name_containers(root, 2 * CONTAINERS, per_pod=2)]
        for link in root.glob("var/log/containers/*_app0-*"):
            link.unlink()
        options = [f"--host-root={root}", f"--cgroup={subtree.path(subtree.directory)}", "--depth=4", *["--lean"] * lean]
        with active_and_limited(subtree, leaves[1::2], WAKE_MS), serve(*options) as collector:
            time.sleep(2)
            with nodes(collector) as (target, pages):
                weigh_prometheus(results, name, root, target)
        lines = gzip.decompress(pages[-1]).decode().splitlines()
        pods = [re.findall(r'[{,]pod="([^"]+)"', line) for line in lines]
        counts = [pods.count([pod]) for pod in {pod[0] for pod in pods if pod}]
        if len(counts) != CONTAINERS:
            sys.exit(f"only {len(counts)} pods were counted and named")
        results.add(f"{name}: series of the median pod", statistics.median(counts), at_most=LEAN_SERIES if lean else None)


def requesting(subtree: Subtree, name: str, millicpus: int) -> list[str]:
    """The start of a command that runs with the weight that Kubernetes gives such a request."""
    shares, on_v1 = millicpus * 1024 // 1000, (V1_ROOT / "cpu/tasks").exists()
    directory = (V1_ROOT / "cpu" / subtree.directory.name if on_v1 else subtree.directory) / name
    directory.mkdir(parents=True)
    if on_v1:
        (directory / "cpu.shares").write_text(str(shares))
    else:
        (directory.parent / "cgroup.subtree_control").write_text("+cpu")
        (directory / "cpu.weight").write_text(str(1 + (shares - 2) * 9999 // 262142))
    return ["sh", "-c", 'echo $$ >"$0/cgroup.procs" && exec "$@"', str(directory)]


def saturated(results: Results) -> None:
    """The other pods have requested every CPU, and use it."""
    cpus = len(os.sched_getaffinity(0))
    with Subtree() as subtree, serve() as collector, ExitStack() as stack:
        stack.callback(remove_cgroups, V1_ROOT / "cpu" / subtree.directory.name)
        others = requesting(subtree, "others", 1000 * cpus)
        for _ in range(2 * cpus):
            stack.enter_context(Process([*others, "sha256sum", "/dev/zero"]))
        for millicpus in 10, 200:
            pod = requesting(subtree, str(millicpus), millicpus)
            for how in "counting", "from the collector":
                options = [f"--from={collector.socket}"] * (how != "counting")
                start = time.monotonic()
                subprocess.run([*pod, CGPERF, "blame", "--duration=1s", *options], check=True, capture_output=True)
                shipped = millicpus == 200 and bool(options)
                results.add(f"blame --duration 1s at {millicpus}m, {how}", time.monotonic() - start, "s", 3 if shipped else None)


def main() -> int:
    results = Results()
    for part in sys.argv[1:] or ["default", "lean", "saturated"]:
        if part == "saturated":
            saturated(results)
        else:
            fleet(results, part)
    return results.report()


if __name__ == "__main__":
    sys.exit(main())
