"""Gives a benchmark's cgroups the controllers and limits that a container runtime would."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from harness import MIB, Subtree, active, remove_cgroups

V1_ROOT = Path("/sys/fs/cgroup")

# For each controller: its name in v1, and the file and text of a limit in v1 and in v2.
CONTROLLERS: dict[str, tuple[str, dict[str, str], dict[str, str]]] = {
    "cpu": ("cpu", {"cpu.cfs_quota_us": "50000"}, {"cpu.max": "50000 100000"}),
    "memory": ("memory", {"memory.limit_in_bytes": str(256 * MIB)}, {"memory.max": str(256 * MIB)}),
    "io": ("blkio", {}, {}),
}


def write_files(directory: Path, files: dict[str, str]) -> None:
    for name, text in files.items():
        (directory / name).write_text(text)


def limit_in_v2(subtree: Subtree, leaves: list[Path], controller: str, limit: dict[str, str]) -> None:
    if controller not in (subtree.directory / "cgroup.controllers").read_text().split():
        sys.exit(f"this benchmark needs the {controller} controller in the root's cgroup.subtree_control")
    for directory, children, _files in os.walk(subtree.directory):
        if children:
            Path(directory, "cgroup.subtree_control").write_text(f"+{controller}")
    for leaf in leaves:
        write_files(leaf, limit)


def limit_in_v1(subtree: Subtree, leaves: list[Path], mount: Path, limit: dict[str, str]) -> None:
    for leaf in leaves:
        directory = mount / leaf.relative_to(subtree.mount)
        directory.mkdir(parents=True)
        write_files(directory, {**limit, "cgroup.procs": (leaf / "cgroup.procs").read_text().strip()})


@contextmanager
def active_and_limited(subtree: Subtree, leaves: list[Path], period_ms: int) -> Iterator[None]:
    """Like active(), under limits on CPU and memory that the tasks never reach."""
    try:
        with active(leaves, period_ms):
            for controller, (v1_name, v1_limit, v2_limit) in CONTROLLERS.items():
                if (V1_ROOT / v1_name / "tasks").exists():
                    limit_in_v1(subtree, leaves, V1_ROOT / v1_name, v1_limit)
                else:
                    limit_in_v2(subtree, leaves, controller, v2_limit)
            yield
    finally:
        subtree.end_tasks()
        for v1_name, _, _ in CONTROLLERS.values():
            remove_cgroups(V1_ROOT / v1_name / subtree.directory.name)
