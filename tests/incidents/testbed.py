"""Cgroups of the test's own, on cgroup v2 or a hybrid host, and the processes in them."""

import contextlib
import os
import signal
import subprocess
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

CONTROLLERS = ("cpu", "cpuset", "memory", "blkio")
PERIOD_US = 100_000


def wait_for(what: str, condition: Callable[[], object], seconds: float = 20) -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"gave up waiting for {what}")
        time.sleep(0.02)


def find_mounts() -> dict[str, Path]:
    """By controller for cgroup v1, and cgroup2's under the empty name."""
    mounts: dict[str, Path] = {}
    for line in Path("/proc/mounts").read_text().splitlines():
        _, path, kind, options = line.split()[:4]
        if kind == "cgroup2":
            mounts.setdefault("", Path(path))
        elif kind == "cgroup":
            mounts.update({name: Path(path) for name in CONTROLLERS if name in options.split(",")})
    return mounts


class Group:
    """One cgroup, with the same path in every hierarchy. A limit of None is no limit."""

    def __init__(self, lab: "Lab", path: str) -> None:
        self.lab, self.path = lab, path
        self.children: list[subprocess.Popen[bytes]] = []
        self.make()

    def directories(self) -> set[Path]:
        return {mount / self.path[1:] for mount in self.lab.mounts.values()}

    def make(self) -> None:
        for directory in self.directories():
            directory.mkdir()
        if "cpuset" in self.lab.mounts:
            for name in "cpuset.cpus", "cpuset.mems":
                self.write("cpuset", name, (self.lab.mounts["cpuset"] / name).read_text())

    def file(self, controller: str, name: str) -> Path:
        return self.lab.mounts.get(controller, self.lab.mounts[""]) / self.path[1:] / name

    def write(self, controller: str, name: str, value: object) -> None:
        self.file(controller, name).write_text(str(value))

    def spawn(self, command: Sequence[object], **options: Any) -> "subprocess.Popen[bytes]":
        enter = "".join(f"echo $$ >'{directory}/cgroup.procs' && " for directory in self.directories())
        with open(self.lab.work / "output.log", "ab") as log:
            options = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log, "cwd": self.lab.work, **options}
            child = subprocess.Popen(["sh", "-c", enter + 'exec "$@"', "sh", *map(str, command)], **options)
        self.children.append(child)
        return child

    def pids(self) -> list[int]:
        return [int(pid) for pid in self.file("", "cgroup.procs").read_text().split()]

    def signal(self, number: int) -> None:
        for pid in self.pids():
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, number)

    def kill(self) -> None:
        def is_empty() -> bool:
            self.signal(signal.SIGKILL)
            return "populated 0" in self.file("", "cgroup.events").read_text()

        wait_for(f"the processes of {self.path} to exit", is_empty)
        for child in self.children:
            child.wait()
        self.children.clear()

    def remove(self) -> None:
        self.kill()
        for directory in self.directories():
            directory.rmdir()

    def cpu_seconds(self) -> float:
        return int(self.file("", "cpu.stat").read_text().split()[1]) / 1e6

    def limit_cpu(self, cpus: float | None) -> None:
        quota = max(1000, round(cpus * PERIOD_US)) if cpus else None
        if "cpu" in self.lab.mounts:
            self.write("cpu", "cpu.cfs_quota_us", quota or -1)
        else:
            self.write("cpu", "cpu.max", f"{quota or 'max'} {PERIOD_US}")

    def weigh(self, times_usual: float) -> None:
        name, usual = ("cpu.shares", 1024) if "cpu" in self.lab.mounts else ("cpu.weight", 100)
        self.write("cpu", name, round(usual * times_usual))

    def pin(self, cpus: Sequence[int] | None) -> None:
        self.write("cpuset", "cpuset.cpus", ",".join(map(str, cpus or self.lab.cpus)))

    def anonymous_bytes(self) -> int:
        """What it cannot give back without swap."""
        stat = dict(line.split() for line in self.file("memory", "memory.stat").read_text().splitlines())
        if "memory" not in self.lab.mounts:
            return int(stat["anon"]) + int(stat["shmem"]) + int(stat["kernel"])
        kernel = int(self.file("memory", "memory.kmem.usage_in_bytes").read_text())
        return int(stat["rss"]) + int(stat["shmem"]) + kernel

    def limit_memory(self, size: int | None) -> None:
        if "memory" in self.lab.mounts:
            self.write("memory", "memory.limit_in_bytes", size or -1)
        else:
            self.write("memory", "memory.max", size or "max")

    def limit_io(self, operations: int | None) -> None:
        """Reads and writes a second, each, on the disk of the lab's directory."""
        if "blkio" not in self.lab.mounts:
            self.write("blkio", "io.max", f"{self.lab.disk} riops={operations or 'max'} wiops={operations or 'max'}")
            return
        for way in "read", "write":
            self.write("blkio", f"blkio.throttle.{way}_iops_device", f"{self.lab.disk} {operations or 0}")

    def freeze(self, frozen: bool) -> None:
        self.write("", "cgroup.freeze", int(frozen))


def disk_of(path: Path) -> str:
    number = path.stat().st_dev
    device = Path(f"/sys/dev/block/{os.major(number)}:{os.minor(number)}").resolve()
    return ((device.parent if (device / "partition").exists() else device) / "dev").read_text().strip()


class Lab:
    """`work` is an empty directory on a disk, which every user may enter."""

    def __init__(self, work: Path, root: str) -> None:
        self.work, self.mounts, self.disk = work, find_mounts(), disk_of(work)
        self.cpus = sorted(os.sched_getaffinity(0))
        self.groups: dict[str, Group] = {}
        self.top = Group(self, root)
        # Whatever else the machine does would be an incident too.
        self.top.weigh(100)
        for name in set(CONTROLLERS) - set(self.mounts):
            self.top.write("", "cgroup.subtree_control", "+io" if name == "blkio" else f"+{name}")

    def group(self, name: str) -> Group:
        """Named as a systemd unit, and made at its first use."""
        if name not in self.groups:
            self.groups[name] = Group(self, f"{self.top.path}/{name}.service")
        return self.groups[name]

    def close(self) -> None:
        for group in self.groups.values():
            group.freeze(False)
            group.limit_io(None)
            group.limit_cpu(None)
        for group in *self.groups.values(), self.top:
            group.remove()
