"""The release's collector beside this tree's: series, routes, configuration, and what each
says to the other's client."""

import re
import subprocess
from contextlib import ExitStack, contextmanager

import pytest
from releases import NEW, OLD, TREE
from serving import serve

WORK = "dd if=/dev/zero of=/dev/null bs=8M count=2 2>/dev/null; sleep 0"
METRIC = ["--metric", r"mine=page\-faults / duration_time"]


@contextmanager
def both_collectors(directory, *options):
    with ExitStack() as stack:
        for name in ("old", "new"):
            (directory / name).mkdir()
        yield [stack.enter_context(serve(directory / n, *options, binary=b)) for n, b in (("old", OLD), ("new", NEW))]


def series(samples):
    """Names with all their labels, since one more label makes another series."""
    return {(s.name, *sorted(item for item in s.labels.items() if item[0] != "version")) for s in samples}


def types(page):
    return set(re.findall(r"^# TYPE (\S+) (\S+)", page.text, re.M))


def assert_keeps_series(old, new):
    """A cgroup's series of an event may be left out until it is first above 0."""
    required = [s for s in old.samples if s.value or s.name != "cgperf_events_total"]
    assert not series(required) - series(new.samples)
    assert not {(name, kind) for name, kind in types(old) if old.find(name)} - types(new)


@pytest.mark.parametrize(
    "options, family",
    [
        ([], "cgperf_events_total"),
        (METRIC, "cgperf_metric"),
        (["--per-socket"], "cgperf_cpu_seconds_total"),
        (["--group-by", "pod"], "cgperf_cpu_seconds_total"),
        (["--schema", "both"], "container_perf_events_total"),
        (["--schema", "cadvisor", "-A"], "container_perf_events_scaling_ratio"),
    ],
    ids=lambda value: " ".join(value) if isinstance(value, list) else "",
)
def test_series(app, tmp_path, options, family):
    chosen = ["--host-root", app.host_root, "-G", app.path, "-G", "[idle]", "-G", "[lost]"]
    with both_collectors(tmp_path, *chosen, *options) as collectors:
        app.run(WORK)
        old, new = (collector.scrape() for collector in collectors)
    assert old.find(family, pod="web-0")
    assert_keeps_series(old, new)


def test_series_of_uncore_events(tmp_path, uncore):
    with both_collectors(tmp_path, *uncore, "--schema=both", "--depth=0") as collectors:
        old, new = (collector.scrape() for collector in collectors)
    assert all(map(old.find, ("cgperf_uncore_events_total", "cgperf_uncore_metric", "container_perf_uncore_events_total")))
    assert_keeps_series(old, new)


def test_series_of_multiplexed_events_keep_their_names():
    """Without a PMU nothing is multiplexed, so this can only look for the names in the program."""
    for name in (b"cgperf_event_coverage_ratio", b"cgperf_uncore_event_coverage_ratio"):
        assert name in OLD.read_bytes() and name in NEW.read_bytes()


def test_routes(tmp_path):
    asked = [("/", "GET"), ("/metrics", "GET"), ("/metrics", "HEAD"), ("/metrics", "POST"), ("/healthz", "GET"), ("/no", "GET")]
    with both_collectors(tmp_path, "--depth=0") as collectors:
        old, new = ([collector.request(*request) for request in asked] for collector in collectors)
    assert [(r.status, r.headers["Content-Type"]) for r in new] == [(r.status, r.headers["Content-Type"]) for r in old]


def released_configurations():
    """The packaged file, the same with its examples switched on, and the manual's."""
    packaged = (TREE / "deploy/serve.conf").read_text()
    manual = re.search(r"```ini\n(.*?)```", (TREE / "docs/serve.md").read_text(), re.S)[1]
    return [packaged, re.sub(r"^#(?=[a-z])", "", packaged, flags=re.M), manual]


@pytest.mark.parametrize("text", released_configurations(), ids=["packaged", "examples", "manual"])
def test_the_releases_configuration_loads_and_reloads(tmp_path, text):
    """serve() overrides the address and the socket."""
    (tmp_path / "serve.conf").write_text(text)
    with both_collectors(tmp_path, "--config", tmp_path / "serve.conf") as collectors:
        assert not any(collector.reload().startswith("not") for collector in collectors)
        old, new = (collector.scrape() for collector in collectors)
    old_events, new_events = ({s.labels["event"] for s in p.find("cgperf_event_supported")} for p in (old, new))
    assert old_events and old_events <= new_events
    assert new.value("cgperf_series_limit") >= old.value("cgperf_series_limit")


@pytest.mark.parametrize("collector, client", [(OLD, NEW), (NEW, OLD)], ids=["release's collector", "tree's collector"])
def test_a_client_and_a_collector_of_different_releases_say_so(tmp_path, collector, client):
    with serve(tmp_path, "--depth=0", binary=collector):
        result = subprocess.run([client, "stat", "--from", tmp_path / "socket", "--last=5m"], capture_output=True, text=True)
    assert (result.returncode, result.stdout) == (1, "") and "of another release" in result.stderr
