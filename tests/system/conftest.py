"""Fixtures that every system test shares."""

import os
import time
from pathlib import Path

import pytest
from support import Subtree, cgroup_mount


# An installed catalogue must not change what the tests see.
os.environ["CGPERF_CATALOG"] = ""
# No test may ask a server for debug files, except one that it started itself.
os.environ.pop("DEBUGINFOD_URLS", None)


def pytest_runtest_setup():
    if os.geteuid() != 0:
        pytest.skip("needs root")


def pytest_sessionfinish(session):
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if os.environ.get("CI") and reporter.stats.get("skipped"):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


@pytest.fixture
def subtree():
    """A cgroup of this test's own, removed afterwards with all that is in it."""
    tree = Subtree(cgroup_mount(), Path(f"cgperf-test-{os.getpid()}-{time.monotonic_ns() % 10**6}"))
    tree.directory.mkdir()
    yield tree
    tree.remove()
