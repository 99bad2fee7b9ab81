"""Waits for a CPU as users meet them: by container name, from a collector, and in top."""

import json
import os
import re
import subprocess
from contextlib import contextmanager

import pytest
from screen import Screen
from serving import serve
from support import CGPERF, WORKLOADS, cgperf
from test_top import docker_container

CPU = max(os.sched_getaffinity(0))


@pytest.fixture
def scene(subtree, tmp_path):
    """cgwait's tasks for two containers on one CPU. As real-time tasks, they wait for nothing else."""
    api, reindex = (docker_container(subtree, tmp_path, *each) for each in enumerate(["api", "reindex"], 1))
    return [f"in={api},cpu={CPU},fifo=1,work=100,every=2000", f"in={reindex},cpu={CPU},fifo=2,work=20000,every=50000"]


@contextmanager
def playing(scene):
    with subprocess.Popen([WORKLOADS / "cgwait", "60000", *scene]) as load:
        try:
            yield
        finally:
            load.kill()


def test_a_bare_name_is_a_container_and_a_command_needs_dashes(scene, subtree, tmp_path):
    with playing(scene):
        named = cgperf("blame", "api", f"--host-root={tmp_path}", "--duration=0.5s")
        by_path = cgperf("blame", "--duration=0.1s", "--format=json", subtree.path())
    assert re.match(r"api waited \d+% of the time.*; \d+% of that behind reindex", named.stdout), named
    assert json.loads(by_path.stdout)["cgroup"] == subtree.path()
    assert "no container or unit matches 'typo'" in cgperf("blame", "typo", "--duration=1ms").stderr
    assert cgperf("blame", "--", "sh", "-c", "exit 3").returncode == 3
    refused = cgperf("blame", "/bin/sh")
    assert refused.returncode == 2 and "cgperf blame -- /bin/sh" in refused.stderr


def test_the_collector_exports_waits_and_answers_for_containers_that_are_gone(scene, subtree, tmp_path):
    with serve(tmp_path, f"--host-root={tmp_path}", "-I", "100") as collector:
        waited = int(subprocess.check_output([WORKLOADS / "cgwait", "700", *scene]).split()[0])
        page = collector.scrape()
        for child in subtree.directory.glob("docker-*"):
            child.rmdir()
        source = f"--from={tmp_path}/socket"
        cgperf("stat", source, "--duration=1ms")  # ends with the interval under way
        answer = cgperf("blame", source, "--last=1m", "--format=json", "api")

    causes = page.find("cgperf_cpu_wait_seconds_total", container="api")
    assert sum(sample.value for sample in causes) == pytest.approx(waited / 1e9, rel=0.015)
    behind = page.value("cgperf_cpu_wait_culprit_seconds_total", container="api", culprit_name="reindex")
    assert waited / 2e9 < behind <= page.value("cgperf_cpu_wait_seconds_total", container="api", cause="neighbour")
    assert page.value("cgperf_cpu_long_wait_seconds_total", container="api", cause="neighbour") > 0

    row = json.loads(answer.stdout)
    assert row["removed"] and row["wait"] == pytest.approx(waited, rel=0.015)
    assert row["causes"][0]["labels"]["container"] == "reindex"


def test_events_that_replace_the_default_ones_leave_waits_to_queries(tmp_path):
    with serve(tmp_path, "-e", "page-faults", "-I", "100") as collector:
        assert not collector.scrape().find("cgperf_cpu_wait_seconds_total")
        answer = cgperf("blame", f"--from={tmp_path}/socket", "--duration=0.2s", "--format=json", "/")
    assert json.loads(answer.stdout)["waits"] > 0


def test_waits_can_be_turned_off(tmp_path):
    with serve(tmp_path, "--no-waits") as collector:
        assert "wait" not in {word for s in collector.scrape().samples for word in s.name.split("_")}
        answer = cgperf("blame", f"--from={tmp_path}/socket", "--last=1s")
    assert answer.returncode == 2 and "does not count 'cpu-wait'" in answer.stderr


def test_top_names_the_main_cause_and_its_pane_has_the_shares(scene, subtree, tmp_path):
    command = [CGPERF, "top", "-I", 300, "--host-root", tmp_path, "--container", "api"]
    with playing(scene):
        screen = Screen(tmp_path, command)
        try:
            lines = screen.wait(lambda lines: re.match(r"api .* \d\d+\.\d  reindex ", lines[3]), "the cause")
            assert lines[2].index("LOST%  CAUSE") + len("LOST%  ") == lines[3].index("reindex")
            screen.press("Enter")
            pane = r"^causes +reindex \d+%.*\nwaits +p99 .* max .* over 10ms reindex \d+%"
            screen.wait(lambda lines: re.search(pane, "\n".join(lines), re.M), "the causes")
        finally:
            screen.close()
