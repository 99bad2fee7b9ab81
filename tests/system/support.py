"""Paths and small tools that every system test shares."""

import os
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("CGPERF_BUILD", ROOT / "build"))
CGPERF = BUILD / "cgperf"
WORKLOADS = BUILD / "tests/workloads"
CGLOAD = WORKLOADS / "cgload"


def cgperf(*arguments):
    return subprocess.run([CGPERF, *arguments], capture_output=True, text=True)


def cgroup_mount():
    for line in Path("/proc/mounts").read_text().splitlines():
        _, directory, kind = line.split()[:3]
        if kind == "cgroup2":
            return Path(directory)
    raise RuntimeError("no cgroup2 mount")


def wait_for(condition, what, seconds=20):
    """Returns the first true result of condition()."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.02)
    return result


@dataclass
class Subtree:
    mount: Path
    relative: Path

    @property
    def directory(self):
        return self.mount / self.relative

    def path(self, name=""):
        """A child's path as cgperf prints it."""
        return str("/" / self.relative / name)

    def make(self, name):
        """Makes a child and returns its directory."""
        (self.directory / name).mkdir(parents=True)
        return self.directory / name

    def remove(self):
        (self.directory / "cgroup.kill").write_text("1")
        events = self.directory / "cgroup.events"
        wait_for(lambda: "populated 0" in events.read_text(), "the test's processes to end")
        for directory, _, _ in os.walk(self.directory, topdown=False):
            os.rmdir(directory)
