"""With no options, stat, top and serve show that a container is held to its CPU limit."""

import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from screen import Screen
from serving import serve
from support import CGLOAD, CGPERF, ROOT, cgperf, wait_for

V1_CPU = next((p.parent for p in Path("/sys/fs/cgroup").glob("cpu*/cpu.cfs_quota_us")), None)
UID, ID = "0f5a1c2e-1111-2222-3333-444455556666", "ab" * 32
POD = f"kubepods/pod{UID}"
NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]


def limit_cpu(subtree, name):
    """Gives a cgroup a fifth of a CPU. Returns its directory under the cpu controller."""
    if V1_CPU:
        directory = V1_CPU / subtree.relative / name
        directory.mkdir(parents=True)
        (directory / "cpu.cfs_quota_us").write_text("20000")
        return directory
    for parent in reversed(Path(name).parents):
        (subtree.directory / parent / "cgroup.subtree_control").write_text("+cpu")
    (subtree.directory / name / "cpu.max").write_text("20000 100000")
    return subtree.directory / name


@pytest.fixture
def limited(subtree, tmp_path):
    """Container web of pod cart spins, under a limit on a cgroup inside it, as crun sets it."""
    (tmp_path / f"var/log/pods/shop_cart_{UID}/web").mkdir(parents=True)
    (tmp_path / "var/log/containers").mkdir()
    (tmp_path / f"var/log/containers/cart_shop_web-{ID}.log").touch()
    inner = subtree.make(f"{POD}/{ID}/inner")
    controlled = limit_cpu(subtree, f"{POD}/{ID}/inner")
    # The kernel averages pressure over the CPUs that were used, so a migration would halve it.
    pinned = f"taskset -c {max(os.sched_getaffinity(0))}"
    script = f"echo 0 >{controlled}/cgroup.procs && exec {pinned} {CGLOAD} spin {inner} 100000"
    with subprocess.Popen(["sh", "-c", script], stdout=subprocess.DEVNULL) as load:
        wait_for(lambda: "nr_throttled 0" not in (controlled / "cpu.stat").read_text(), "a throttle")
        yield controlled
        load.kill()
    (subtree.directory / "cgroup.kill").write_text("1")
    wait_for(lambda: not (controlled / "cgroup.procs").read_text(), "the load to end")
    if V1_CPU:
        for directory, _, _ in os.walk(V1_CPU / subtree.relative, topdown=False):
            os.rmdir(directory)


def throttled(page, **labels):
    return page.value("cgperf_events_total", event="throttled-time", **labels) or 0


def test_stat_shows_the_limit_and_the_throttling(limited, subtree, tmp_path):
    options = ["stat", "--duration=1s", f"--host-root={tmp_path}", "-G", subtree.path(), "--depth=4"]
    rows = [json.loads(line) for line in cgperf(*options, "--format=json").stdout.splitlines()]
    inner = rows[-1]
    assert inner["cgroup"].endswith("/inner")
    used = inner["metrics"]["cpu_limit_used"]["value"]
    assert used == pytest.approx(100 * inner["metrics"]["cpus"]["value"] / 0.2, rel=0.01)
    assert inner["metrics"]["cpu_pressure"]["value"] > 50
    shares = [row["metrics"]["throttled"]["value"] for row in rows]
    assert shares[-1] > 5 and shares == pytest.approx([shares[-1]] * 5, rel=0.2)
    titles = cgperf(*options).stdout.splitlines()[1].split()
    assert {"cpu_limit_used", "throttled", "cpu_pressure"} <= set(titles)
    assert "throttled" not in cgperf(*options, "-x,").stdout


def test_the_collector_exports_it_and_an_ordinary_user_sees_it_in_top(limited, tmp_path):
    with tempfile.TemporaryDirectory() as shared:
        os.chmod(shared, 0o755)
        binary = shutil.copy(CGPERF, shared)
        options = [f"--config={ROOT / 'deploy/serve.conf'}", "--socket-group=nogroup", "--data-dir=none"]
        with serve(Path(shared), f"--host-root={tmp_path}", *options) as collector:
            web = {"kind": "container", "container": "web"}
            page = collector.scrape_until(lambda page: throttled(page, **web) > 1e8)
            assert page.value("cgperf_events_total", event="cpu-pressure", **web) > 1e8
            assert [s.value for s in page.find("cgperf_level", container="web", event="cpu-limit")] == [0.2]

            screen = Screen(tmp_path, [*NOBODY, binary, "top", f"--from={shared}/socket"], (160, 24))
            try:
                screen.wait(lambda lines: cell(lines, "cart/web", "THROT%") > 5, "throttling")
                screen.wait(lambda lines: cell(lines, "cart/web", "CPUPRESS%") > 50, "pressure")
            finally:
                screen.close()


def cell(lines, name, title):
    """The number that is aligned under a title, or 0."""
    header = next((line for line in lines if title in line), "")
    row = next((line for line in lines if line.startswith(name)), "")
    words = row[: header.find(title) + len(title)].split() if header else []
    return float(words[-1].lstrip("~!-") or 0) if len(words) > 1 else 0


def test_a_group_has_the_throttling_of_its_cgroups_once(limited, subtree, tmp_path):
    def kernels_total():
        stats = dict(line.split() for line in (limited / "cpu.stat").read_text().splitlines())
        return int(stats["throttled_time"]) if V1_CPU else int(stats["throttled_usec"]) * 1000

    options = [f"--host-root={tmp_path}", "--group-by=pod", "-e", "throttled-time"]
    before = kernels_total()
    with serve(tmp_path, *options) as collector:
        page = collector.scrape_until(lambda page: throttled(page, pod="cart") > 1e9)
        assert throttled(page, pod="cart") <= 1.2 * (kernels_total() - before)


def test_the_collector_warns_of_a_selection_that_matches_nothing(tmp_path):
    with serve(tmp_path, "--container=typo") as collector:
        collector.wait_for_log("typo")
