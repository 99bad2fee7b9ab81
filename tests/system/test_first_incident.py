"""What a real Prometheus makes of a container's first stall, and of the collector's own labels."""

import os
import subprocess
from contextlib import contextmanager

from scraper import prometheus
from serving import serve
from support import WORKLOADS, wait_for
from test_held_back import V1_CPU, limit_cpu
from test_top import docker_container

CPU = max(os.sched_getaffinity(0))
TARGET = {"namespace": "monitoring", "pod": "cgperf-x7k2p", "container": "cgperf"}


@contextmanager
def limit(subtree, cgroup):
    """Yields what puts a task of cgwait under a fifth of a CPU."""
    directory = limit_cpu(subtree, cgroup.name)
    try:
        yield f",limit={directory}" if V1_CPU else ""
    finally:
        if V1_CPU:
            directory.rmdir()
            directory.parent.rmdir()


def cgwait(ms, *tasks):
    subprocess.run([WORKLOADS / "cgwait", str(ms), *tasks], check=True, stdout=subprocess.DEVNULL)


def stall(victim, hog):
    cgwait(150, f"in={victim},cpu={CPU},work=100,every=2000", f"in={hog},cpu={CPU},fifo=2,work=60000,every=100000")


def selector(family, labels):
    return family + "{" + ",".join(f'{name}="{value}"' for name, value in labels.items()) + "}"


STALLS = [
    ("cgperf_cpu_long_wait_seconds_total", {"container": "known", "cause": "neighbour"}),
    ("cgperf_cpu_long_wait_seconds_total", {"container": "known", "cause": "throttled"}),
    ("cgperf_cpu_wait_seconds_total", {"container": "known", "cause": "throttled"}),
    ("cgperf_events_total", {"container": "known", "event": "throttled-time"}),
    ("cgperf_cpu_wait_culprit_seconds_total", {"container": "known", "culprit_name": "hog"}),
    ("cgperf_cpu_long_wait_seconds_total", {"container": "newborn", "cause": "neighbour"}),
    ("cgperf_cpu_wait_culprit_seconds_total", {"container": "newborn", "culprit_name": "hog"}),
    ("cgperf_cpu_seconds_total", {"container": "hog"}),
]


def assert_increases(server, family, labels, before, after):
    series, total = selector(family, labels), after.value(family, **labels)
    growth = total - (before.value(family, **labels) or 0)
    assert growth > 0, series
    wait_for(lambda: server.query(f"{series} >= {total}"), series)
    # increase() also extrapolates, which only adds.
    (increase,) = server.query(f"increase({series}[5m])")
    assert float(increase["value"][1]) >= growth * 0.999, series


def assert_only_its_health_is_the_collectors_own(server):
    assert server.query('cgperf_cpu_seconds_total{cgroup="/",namespace="",pod="",container=""}')
    for label, value in TARGET.items():
        names = {each["metric"]["__name__"] for each in server.query(selector("", {label: value}))}
        counts = ("cgperf_cpu", "cgperf_events", "cgperf_level", "cgperf_idle", "cgperf_lost", "container_")
        assert "cgperf_build_info" in names and not [name for name in names if name.startswith(counts)]


def test_increase_shows_first_stalls_and_no_count_gets_the_collectors_labels(tmp_path, subtree):
    """One test, because Prometheus takes five seconds to find its target."""
    known, newborn, hog = (docker_container(subtree, tmp_path, *each) for each in enumerate(["known", "newborn", "hog"], 1))
    options = [f"--host-root={tmp_path}", "--schema=both"]
    with limit(subtree, known) as limited, serve(tmp_path, *options) as collector:
        cgwait(20, f"in={known},cpu={CPU},work=100,every=5000{limited}")
        with prometheus(tmp_path, collector, TARGET) as server:
            with server.paused():
                before = collector.scrape()
                stall(known, hog)
                stall(newborn, hog)
                cgwait(700, f"in={known},cpu={CPU}{limited}")
                collector.scrape_until(lambda page: all(page.value(name, **labels) for name, labels in STALLS))
                after = collector.scrape()
            assert not before.find("cgperf_cpu_seconds_total", container="newborn")
            for family, labels in STALLS:
                assert_increases(server, family, labels, before, after)
            assert_only_its_health_is_the_collectors_own(server)
            for refused in "out_of_order", "duplicate_timestamp", "out_of_bounds":
                assert server.own_metrics().value(f"prometheus_target_scrapes_sample_{refused}_total") == 0
