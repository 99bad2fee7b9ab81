"""What `cgperf serve` costs with 1,000 active containers, and what 100,000 leave behind.

Takes "steady" or "churn" to run only that part. "steady" runs it with only the counters, with every
default on, recording, and on containers that have limits.
"""

import hashlib
import statistics
import subprocess
import sys
import tempfile
import time
import uuid
from dataclasses import dataclass
from pathlib import Path

from controllers import active_and_limited
from harness import CGLOAD, EVENTS, MIB, Process, Results, Subtree, active, wait_for
from scraping import LOST_MARKERS, MARKER, PAGE_SECONDS, Collector, markers, serve

CONTAINERS = 1000
WAKE_MS = 200
SCRAPE_SECONDS = 15
ROUNDS = 3
SHORT_SECONDS, THINNING_SECONDS = 30, 60  # of a round without recording, and with it
TRIM_SECONDS = 15  # how often free memory goes back to the system
CHURN = 100_000
HISTORY_SECONDS = 900
GZIP_US_PER_SERIES = 5
ONLY_COUNTERS = ["--no-cgroup-files", "--no-waits"]


def name_containers(host_root: Path, count: int = CONTAINERS, per_pod: int = 4) -> list[str]:
    """With the long paths and the names that they have under Kubernetes."""
    (host_root / "var/log/containers").mkdir(parents=True)
    leaves = []
    for i in range(count):
        container = hashlib.sha256(str(i).encode()).hexdigest()
        uid = str(uuid.uuid5(uuid.NAMESPACE_OID, str(i // per_pod)))
        pod, namespace, name = f"checkout-7d9f8b6c5d-{i // per_pod:05}", f"team-{i // 100}", f"app{i % per_pod}"
        (host_root / f"var/log/pods/{namespace}_{pod}_{uid}/{name}").mkdir(parents=True)
        (host_root / f"var/log/containers/{pod}_{namespace}_{name}-{container}.log").touch()
        pod_slice = f"kubepods-burstable-pod{uid.replace('-', '_')}.slice"
        parent = f"kubepods.slice/kubepods-burstable.slice/{pod_slice}"
        leaves.append(f"{parent}/cri-containerd-{container}.scope")
    return leaves


def make_containers(subtree: Subtree, host_root: Path) -> list[Path]:
    return [subtree.make(path) for path in name_containers(host_root)]


def scrape_ms(collector: Collector, encoding: str) -> float:
    """The median for a page that has to be made, not one that is shared with the scrape before."""
    times = []
    for _ in range(7):
        time.sleep(PAGE_SECONDS)
        start = time.perf_counter()
        collector.fetch(encoding)
        times.append(time.perf_counter() - start)
    return statistics.median(times) * 1000


def cpu_percent(collector: Collector, seconds: int) -> float:
    start, used = time.monotonic(), collector.process.cpu_seconds()
    for _ in range(seconds // SCRAPE_SECONDS):
        time.sleep(SCRAPE_SECONDS)
        collector.fetch()
    return 100 * (collector.process.cpu_seconds() - used) / (time.monotonic() - start)


@dataclass
class Cost:
    cpu_percent: list[float]  # of each round
    plain_ms: float
    gzip_ms: float
    plain_mb: float
    gzip_mb: float
    series: int
    descriptors: int
    peak_mib: float  # after the first round
    history_mib: float  # that it will gain until the history is full


def measure(subtree: Subtree, rounds: int, seconds: int, *options: str) -> Cost:
    """A round must be long enough to hold all the work that comes in cycles."""
    with serve(*options) as collector:
        time.sleep(2)  # so that every container has run
        page = collector.scrape()
        ours = f'cgperf_cpu_seconds_total{{cgroup="{subtree.path(subtree.directory)}/'
        named = sum(s.startswith(ours) and 'container="app' in s for s in page)
        if named != CONTAINERS:
            sys.exit(f"only {named} containers were counted and named")

        held = page["cgperf_history_bytes"]
        first = cpu_percent(collector, seconds)
        page = collector.scrape()
        growth = (page["cgperf_history_bytes"] - held) / seconds
        cost = Cost(
            [first],
            scrape_ms(collector, "identity"),
            scrape_ms(collector, "gzip"),
            len(collector.fetch("identity")) / 1e6,
            len(collector.fetch()) / 1e6,
            len(page),
            len(list(Path(f"/proc/{collector.process.popen.pid}/fd").iterdir())),
            collector.process.peak_rss() / MIB,
            growth * (HISTORY_SECONDS - seconds) / MIB,
        )
        cost.cpu_percent += [cpu_percent(collector, seconds) for _ in range(rounds - 1)]
        return cost


def steady(results: Results) -> None:
    with Subtree() as subtree, tempfile.TemporaryDirectory() as host_root:
        containers, root = make_containers(subtree, Path(host_root)), f"--host-root={host_root}"
        with active(containers, WAKE_MS):
            least = measure(subtree, 1, SHORT_SECONDS, root, *ONLY_COUNTERS)
            most = measure(subtree, ROUNDS, SHORT_SECONDS, root)
            recording = measure(subtree, ROUNDS, THINNING_SECONDS, root, f"--data-dir={host_root}/history")
        with active_and_limited(subtree, containers, WAKE_MS):
            limited = measure(subtree, ROUNDS, THINNING_SECONDS, root, f"--data-dir={host_root}/limited")
            in_memory = measure(subtree, 1, THINNING_SECONDS, root)

    results.add(f"only counters: CPU, scraped every {SCRAPE_SECONDS} s", min(least.cpu_percent), "%", 0.5)
    results.add("  scrape, plain", least.plain_ms, "ms", 50)
    results.add("  scrape, gzip", least.gzip_ms, "ms", 50)
    results.add("  page, plain", least.plain_mb, "MB", 3)
    results.add("  page, gzip", least.gzip_mb, "MB")
    results.add("  series", least.series)
    results.add("  peak memory", least.peak_mib, "MiB", 32)

    results.add("every default: CPU", min(most.cpu_percent), "%", 1)
    results.add("  in the worst round", max(most.cpu_percent), "%")
    results.add("  scrape, plain", most.plain_ms, "ms")
    results.add("  scrape, gzip", most.gzip_ms, "ms")
    results.add("  the same for each series", 1000 * most.gzip_ms / most.series, "us", GZIP_US_PER_SERIES)
    results.add("  page, plain", most.plain_mb, "MB")
    results.add("  page, gzip", most.gzip_mb, "MB", 1)
    results.add("  series", most.series)
    results.add("  descriptors", most.descriptors)
    results.add("  peak memory", most.peak_mib, "MiB", 48)
    results.add("  the same with a full history, projected", most.peak_mib + most.history_mib, "MiB", 48)

    results.add("with --data-dir too: CPU", min(recording.cpu_percent), "%", 1)
    results.add("  in the worst round", max(recording.cpu_percent), "%")
    results.add("  peak memory", recording.peak_mib, "MiB", 48)

    results.add("with controllers and limits too: CPU", min(limited.cpu_percent), "%")
    results.add("  in the worst round", max(limited.cpu_percent), "%", 1.5)
    results.add("  scrape, gzip", limited.gzip_ms, "ms")
    results.add("  page, plain", limited.plain_mb, "MB")
    results.add("  page, gzip", limited.gzip_mb, "MB", 1)
    results.add("  series", limited.series)
    results.add("  descriptors", limited.descriptors)
    results.add("  peak memory", limited.peak_mib, "MiB", 48)
    results.add("  the same without --data-dir and with a full history, projected",
                in_memory.peak_mib + in_memory.history_mib, "MiB", 48)


def churn(results: Results) -> None:
    # With short memories, so that there is no need to wait for minutes afterwards.
    options = ["-e", f"{EVENTS},{MARKER}", "--linger=5s", "--history=5s"]
    with Subtree() as subtree, serve(*options) as collector:
        path = subtree.path(subtree.directory)
        subprocess.run([CGLOAD, "faults", subtree.directory, "3"], check=True)
        series, heap = set(collector.scrape()), collector.heap_bytes()

        with Process([CGLOAD, "churn", subtree.directory, str(CHURN), "3"]) as load:
            while load.popen.poll() is None:
                collector.scrape()
                time.sleep(2)
        wait_for(lambda: not any(f"{path}/" in each for each in collector.scrape()), "expiry")
        time.sleep(TRIM_SECONDS + 5)
        page = collector.scrape()

        results.add(f"{CHURN:,} cgroups: error in the parent", abs(markers(page, path) - 3 * (CHURN + 1)), "", 0)
        results.add("  in [lost]", page[LOST_MARKERS], "", 0)
        results.add("  switches that the kernel did not report", page["cgperf_unseen_switches_total"])
        # The parent's doubt gets a series once it is not 0.
        left = [each for each in page if path in each and each not in series and "_doubt_" not in each]
        results.add("  series left over", len(left), "", 0)
        results.add("  heap before", heap / MIB, "MiB")
        # malloc's caches and the hash tables' buckets keep a megabyte or two after any burst.
        # To leak even the smallest block for each cgroup would pass this limit.
        results.add("  heap gained", (collector.heap_bytes() - heap) / MIB, "MiB", 3)
        results.add("  peak memory", collector.process.peak_rss() / MIB, "MiB")


def main() -> int:
    results = Results()
    for part in steady, churn:
        if sys.argv[1:] in ([], [part.__name__]):
            part(results)
    return results.report()


if __name__ == "__main__":
    sys.exit(main())
