"""The release's collector beside this tree's: series, routes, configuration and queries."""

import json
import re
import subprocess
from contextlib import ExitStack, closing, contextmanager

import pytest
from containers import Container
from releases import NEW, OLD, TREE, assert_contains, both, json_lines, run
from screen import Screen
from serving import serve
from support import wait_for

WORK = "dd if=/dev/zero of=/dev/null bs=8M count=2 2>/dev/null; sleep 0"
EITHER = pytest.mark.parametrize("binary", [OLD, NEW], ids=["release", "tree"])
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


def await_history(binary, socket):
    """A query of the past fails until the collector's first interval has ended."""
    query = [binary, "stat", "--from", socket, "--last=5m"]
    wait_for(lambda: subprocess.run(query, capture_output=True).returncode == 0, "the first interval")


@pytest.fixture(scope="module", params=[OLD, NEW], ids=["release's collector", "tree's collector"])
def past(request, subtree, tmp_path_factory):
    """A collector with default events that has seen a container run and end: its socket, the
    container's path, and the page faults that it exports for it."""
    directory = tmp_path_factory.mktemp("past")
    job = Container(subtree, directory, "job", pod="batch/job-0")
    socket = directory / "socket"

    def rows():
        return json_lines(run(request.param, "stat", "--format=json", "--from", socket, "--last=5m", "--container=job"))

    with serve(directory, "-I", "50", "--host-root", job.host_root, binary=request.param) as collector:
        await_history(request.param, socket)
        with job:
            job.run(WORK)
            wait_for(rows, "the container's name")
        wait_for(lambda: rows()[0]["removed"], "the removal to be in the history")
        yield socket, job.path, collector.scrape().faults(job.path)


@pytest.mark.parametrize(
    "options",
    [[], ["-A"], ["--per-socket"], ["--group-by", "pod"], ["-e", "faults,cs"], ["--metric", "mine=faults / 2"]],
    ids=" ".join,
)
def test_both_clients_get_the_same_past(past, options):
    socket, _, faults = past
    query = ["stat", "--format=json", "--from", socket, "--last=5m", "--container=job", *options]
    old, new = (sorted(json_lines(text), key=lambda row: row["place"]) for text in both(*query))
    for before, now in zip(old, new, strict=True):
        assert_contains({key: before[key] for key in ("cgroup", "id", "removed", "place", "cpus", "labels")}, now)
        # The window grows between two queries, so only what has stopped counting can be compared.
        for name in set(before["events"]) & {"cpu-clock", "context-switches", "cpu-migrations", "page-faults"}:
            assert_contains({key: before["events"][name][key] for key in ("value", "self", "unit")}, now["events"][name], name)
    if "--metric" in options:
        assert old[0]["metrics"]["mine"]["value"] == new[0]["metrics"]["mine"]["value"] == faults / 2 > 0
    else:
        assert sum(row["events"]["page-faults"]["value"] for row in old) == faults > 0


@EITHER
def test_either_client_follows_live_and_steps_through_the_past(past, binary):
    socket, path, faults = past
    query = ["stat", "--format=json", "--from", socket]
    live = json_lines(run(binary, *query, "-G", "/", "-I", "50", "--interval-count=2"))
    assert len(live) == 2 and all(row["events"]["cpu-clock"]["value"] is not None for row in live)
    steps = json_lines(run(binary, *query, "-G", path, "-I", "200", "--last=5m"))
    assert sum(row["events"]["page-faults"]["value"] for row in steps) == faults


@EITHER
def test_either_top_shows_a_collectors_cgroups(past, app, binary, tmp_path):
    command = [binary, "top", "--from", past[0], "-G", app.path]
    with closing(Screen(tmp_path, command, size=(200, 24))) as screen:
        screen.wait_for_text(app.id[:12])
        screen.press("q")
        screen.wait_until_restored(0)


@EITHER
def test_both_clients_agree_on_events_from_cgroup_files_and_on_what_is_unsupported(subtree, tmp_path, binary):
    job = Container(subtree, tmp_path, "files")
    with serve(tmp_path, "-I", "50", "-e", "cpu-pressure,throttled-periods,cycles", binary=binary):
        query = ["stat", "--format=json", "--from", tmp_path / "socket", "--last=5m", "-G", job.path]
        await_history(binary, tmp_path / "socket")
        with job:
            job.run(WORK)
            wait_for(lambda: run(binary, *query), "the container to be in the history")
        wait_for(lambda: json.loads(run(binary, *query))["removed"], "the removal to be in the history")
        old, new = map(json.loads, both(*query))
    for name in ("cpu-pressure", "throttled-periods", "cycles"):
        assert_contains({key: old["events"][name][key] for key in ("value", "unit")}, new["events"][name], name)
