"""What both releases are shown: a pod that has run, and a described server."""

import os
import subprocess
from pathlib import Path

import pytest
from containers import Container
from support import ROOT, Subtree, cgroup_mount

# An installed catalogue must not change what the tests see.
os.environ["CGPERF_CATALOG"] = ""


def pytest_runtest_setup():
    if os.geteuid() != 0:
        pytest.skip("needs root")


def pytest_sessionfinish(session):
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if os.environ.get("CI") and reporter.stats.get("skipped"):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


@pytest.fixture(scope="session")
def subtree():
    tree = Subtree(cgroup_mount(), Path(f"cgperf-compat-{os.getpid()}"))
    tree.directory.mkdir()
    yield tree
    tree.remove()


@pytest.fixture(scope="session")
def app(subtree, tmp_path_factory):
    """A running container with every label."""
    with Container(subtree, tmp_path_factory.mktemp("app"), "app", pod="shop/web-0") as container:
        yield container


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """Options that describe a machine with a PMU, vendor events and vendor metrics."""
    sysfs = tmp_path_factory.mktemp("sysfs")
    subprocess.run([ROOT / "tests/fixtures/fake-intel-sysfs", sysfs], check=True)
    return ["--sysfs", sysfs, "--cpuid", "GenuineIntel-6-8F-8", "--catalog", ROOT / "tests/fixtures/catalog"]


@pytest.fixture(scope="session")
def uncore(tmp_path_factory):
    """Options that count the TSC as the event of an uncore PMU, on a machine that may have none."""
    msr = Path("/sys/bus/event_source/devices/msr/type")
    if not msr.exists():
        pytest.skip("no msr PMU to use as an uncore one")
    sysfs = tmp_path_factory.mktemp("uncore")
    (sysfs / "devices").symlink_to("/sys/devices")
    files = {"type": msr.read_text(), "cpumask": "0", "format/event": "config:0-7", "events/ticks": "event=0"}
    for name, text in files.items():
        path = sysfs / "bus/event_source/devices/uncore_box" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    return ["--sysfs", sysfs, "-e", "uncore_box/ticks/", "--metric", "ticks=uncore_box@ticks@ / duration_time"]
