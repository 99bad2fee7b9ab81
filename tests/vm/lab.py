#!/usr/bin/python3 -B
"""Runs tests, or a command of your own, in a QEMU guest. `make test-vm` and `make vm` call it."""

import argparse
import os
import re
import subprocess
import sys
import time
from pathlib import Path

import debian
import machine
from guests import (BENCH_GUESTS, CULPRITS, DISKS, GUESTS, KERNELS, LOST_TIME_GUESTS, SLOW_GUESTS,
                    Guest)


def programs(build: Path, pattern: str) -> list[Path]:
    found = [path for path in sorted(build.glob(f"tests/{pattern}")) if os.access(path, os.X_OK)]
    return [path.relative_to(build) for path in found]


def catalog_files(folder: str) -> dict[str, Path]:
    """Not where cgperf looks, so that each test chooses whether to have a catalogue."""
    kernel = subprocess.check_output([debian.ROOT / "scripts/kernel-source"], text=True).strip()
    root = Path(kernel, "tools/perf/pmu-events/arch")
    paths = [root / "x86/mapfile.csv", *(root / "x86" / folder).iterdir()]
    return {f"catalog/{path.relative_to(root)}": path for path in paths}


def module_names(guest: Guest) -> tuple[str, ...]:
    """Debian builds more of virtio into newer kernels."""
    if CULPRITS[0] not in guest.tests:
        return ("brd", "dm-mod") if DISKS[0] in guest.tests else ()
    series = debian.version_of(guest.kernel)[:2]
    bus = ("virtio", "virtio_ring", "virtio_pci") if series < (6, 12) else ()
    parts = ("virtio_pci_modern_dev", "virtio_pci_legacy_dev") if series == (6, 1) else ()
    return ("brd", "virtio_blk", *bus, *parts)


def guest_files(guest: Guest, build: Path, tests: list[Path]) -> dict[str, Path]:
    """The guest's /build mirrors the build directory."""
    built = [Path("cgperf"), *programs(build, "workloads/cg*"),
             *programs(build, "workloads/hotspots"), *tests]
    files = {f"build/{path}": build / path for path in built}
    files["bin/run-cmocka"] = debian.ROOT / "scripts/run-cmocka"
    if names := module_names(guest):
        image = debian.kernel(guest.kernel, guest.arch, KERNELS)
        files |= {f"lib/{path.name}": path for path in debian.modules(image, guest.arch, names)}
    if guest.needs_perf:
        files["bin/perf"] = Path("/usr/bin/perf")
    if guest.model:
        files |= catalog_files(guest.model.catalog)
        files["lib/terminfo/v/vt100"] = Path("/lib/terminfo/v/vt100")
    return files


def run_tests(guest: Guest, build: Path, timeout: float) -> bool:
    tests = [Path("tests", name) for name in guest.tests]
    start = time.monotonic()
    outcome = machine.boot(guest, build, guest_files(guest, build, tests),
                           f"CI=1 run-cmocka {' '.join(map(str, tests))}", timeout, echo=False)
    took = f"{time.monotonic() - start:.0f} s"
    if outcome.failure:
        print(f"{outcome.console}{guest.name}: FAILED after {took}: {outcome.failure}")
        return False
    summary = re.findall(r"(?m)^(?:Linux .*|\d+ passed.*)$", outcome.console)
    print(f"{guest.name}: {': '.join(summary)} ({took})")
    return True


def run_command(guest: Guest, build: Path, timeout: float, command: str, extra: list[Path]) -> bool:
    tests = programs(build, "*/test_*")
    files = guest_files(guest, build, [path for path in tests if str(path) in command])
    files |= {f"bin/{path.name}": path for path in extra}
    outcome = machine.boot(guest, build, files, command, timeout, echo=True)
    if outcome.failure:
        print(f"{guest.name}: {outcome.failure}", file=sys.stderr)
    return not outcome.failure


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    actions = parser.add_subparsers(dest="action", required=True)
    actions.add_parser("guests", help="list the guests")
    actions.add_parser("slow-guests", help="list those that only `make test-vm-plans` boots")
    actions.add_parser("lost-time-guests", help="list those that `make test-lost-time` boots")
    actions.add_parser("sysroot", help="print the path of the arm64 sysroot, once it is fetched")
    boot = actions.add_parser("boot", help="boot a guest and run its tests, or a command")
    boot.add_argument("guest", choices=GUESTS | SLOW_GUESTS | BENCH_GUESTS | LOST_TIME_GUESTS)
    boot.add_argument("build", type=Path, help="the build directory for its architecture")
    boot.add_argument("--command", help="a shell command to run in place of the tests")
    boot.add_argument("--files", type=Path, nargs="*", default=[], help="more files for its /bin")
    boot.add_argument("--timeout", type=float, help="in seconds; each guest has a default")
    return parser.parse_args()


def main() -> bool:
    args = parse_arguments()
    if args.action == "guests":
        print(*GUESTS, sep="\n")
    elif args.action == "slow-guests":
        print(*SLOW_GUESTS, sep="\n")
    elif args.action == "lost-time-guests":
        print(*LOST_TIME_GUESTS, sep="\n")
    elif args.action == "sysroot":
        print(debian.sysroot())
    else:
        guest = (GUESTS | SLOW_GUESTS | BENCH_GUESTS | LOST_TIME_GUESTS)[args.guest]
        timeout = args.timeout or guest.timeout
        if args.command:
            return run_command(guest, args.build, timeout, args.command, args.files)
        return run_tests(guest, args.build, timeout)
    return True


if __name__ == "__main__":
    try:
        sys.exit(0 if main() else 1)
    except debian.LabError as error:
        sys.exit(f"lab: {error}")
