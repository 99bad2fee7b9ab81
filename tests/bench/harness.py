"""What benchmark drivers share: cgroups to measure, processes to weigh, and a table of results."""

import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("CGPERF_BUILD", ROOT / "build"))
CGPERF = BUILD / "cgperf"
CGLOAD = BUILD / "tests/workloads/cgload"
MIB = 1 << 20

# What `cgperf stat` counts by default on a machine with no PMU.
EVENTS = "cpu-clock,context-switches,cpu-migrations,page-faults"

Command = Sequence[str | Path]

# A shell starts a background job with SIGINT ignored, and the tools that it ends would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


def peer() -> Path:
    """A perf that has --bpf-counters; the first call ever builds it."""
    return Path(subprocess.check_output([ROOT / "tests/bench/build-peer"], text=True).strip())


def wait_for(condition: Callable[[], object], what: str, seconds: float = 60) -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            sys.exit(f"gave up waiting for {what}")
        time.sleep(0.002)


class Process:
    """A command in the background, ended on leaving a `with` block."""

    def __init__(self, command: Command, stdout: int | IO[Any] = subprocess.DEVNULL, **more: Any):
        self.name = " ".join(map(str, command))[:200]
        self._errors = tempfile.TemporaryFile()
        self.popen = subprocess.Popen(command, stdout=stdout, stderr=self._errors, **more)
        self._proc = Path(f"/proc/{self.popen.pid}")

    def __enter__(self) -> "Process":
        return self

    def __exit__(self, *_: object) -> None:
        self.popen.send_signal(signal.SIGINT)
        try:
            self.popen.communicate(timeout=30)
        finally:
            self.popen.kill()
            self._errors.close()

    def errors(self) -> str:
        """Its standard error so far."""
        return os.pread(self._errors.fileno(), MIB, 0).decode(errors="replace")

    def check(self) -> None:
        """Ends the benchmark if the command has ended, since its figures would mean nothing."""
        if self.popen.poll() is not None:
            sys.exit(f"{self.name} ended early:\n{self.errors()}")

    def wait_until_it_says(self, text: str) -> None:
        def said() -> bool:
            self.check()
            return text in self.errors()

        wait_for(said, f"'{text}' from {self.name}")

    def cpu_seconds(self) -> float:
        """User and system time of all its threads, to the nanosecond."""
        self.check()
        return time.clock_gettime(~self.popen.pid << 3 | 2)  # as clock_getcpuclockid() encodes it

    def peak_rss(self) -> int:
        """In bytes, with whatever it has touched of the BPF maps that it has mapped."""
        return int(_fields(self._proc / "status")["VmHWM"].split()[0]) << 10

    def rss(self) -> int:
        return int(_fields(self._proc / "status")["VmRSS"].split()[0]) << 10

    def descriptors(self) -> int:
        return len(os.listdir(self._proc / "fd"))

    def map_bytes(self) -> int:
        """Kernel memory in the BPF maps that it holds open."""
        files = (_fields(path) for path in (self._proc / "fdinfo").iterdir())
        return sum({f["map_id"]: int(f["memlock"]) for f in files if "map_type" in f}.values())


def counting(command: Command) -> Process:
    """Starts a `stat` command, ours or perf's, and returns once its counters are on."""
    workload = ["--", "sh", "-c", "echo counting >&2; exec cat"]
    process = Process([*command, *workload], stdin=subprocess.PIPE)
    process.wait_until_it_says("counting\n")
    return process


def _fields(path: Path) -> dict[str, str]:
    pairs = (line.partition(":") for line in path.read_text().splitlines())
    return {key: value.strip() for key, _, value in pairs}


def remove_cgroups(top: Path) -> None:
    """Removes a cgroup, if it exists, and all below it. They must have no tasks."""
    for directory, _children, _files in os.walk(top, topdown=False):
        os.rmdir(directory)


class Subtree:
    """Cgroups of the benchmark's own, removed with their tasks on leaving a `with` block."""

    def __init__(self, name: str = "cgperf-bench"):
        if os.geteuid() != 0:
            sys.exit("the benchmarks need root")
        mounts = (line.split() for line in Path("/proc/mounts").read_text().splitlines())
        self.mount = next(Path(fields[1]) for fields in mounts if fields[2] == "cgroup2")
        self.directory = self.mount / f"{name}-{os.getpid()}"

    def __enter__(self) -> "Subtree":
        signal.signal(signal.SIGTERM, lambda *_: sys.exit("terminated"))
        self.directory.mkdir()
        return self

    def __exit__(self, *_: object) -> None:
        self.end_tasks()
        remove_cgroups(self.directory)

    def end_tasks(self) -> None:
        (self.directory / "cgroup.kill").write_text("1")
        events = self.directory / "cgroup.events"
        wait_for(lambda: "populated 0" in events.read_text(), "the benchmark's tasks to end")

    def path(self, directory: Path) -> str:
        """A cgroup's path as cgperf prints it."""
        return f"/{directory.relative_to(self.mount)}"

    def make(self, name: str) -> Path:
        """Makes a cgroup, and those on the way, and returns its directory."""
        (self.directory / name).mkdir(parents=True, exist_ok=True)
        return self.directory / name

    def populate(self, count: int, prefix: str = "group") -> list[Path]:
        """Makes count leaves, a hundred to a parent, and returns them."""
        return [self.make(f"{prefix}{i // 100}/leaf{i % 100}") for i in range(count)]


@contextmanager
def active(cgroups: Iterable[Path], period_ms: int = 50) -> Iterator[None]:
    """Keeps a task in each cgroup that wakes once a period and does nothing else."""
    with Process([CGLOAD, "tick", str(period_ms), *cgroups], stdout=subprocess.PIPE) as load:
        assert load.popen.stdout
        if not load.popen.stdout.readline():
            sys.exit(load.errors())
        yield


def print_table(rows: Sequence[Sequence[str]]) -> None:
    """The first column is flush left and the others are flush right."""
    widths = [max(map(len, column)) for column in zip(*rows)]
    for first, *rest in rows:
        cells = (cell.rjust(width) for cell, width in zip(rest, widths[1:]))
        print("  ".join([first.ljust(widths[0]), *cells]).rstrip())
    print(flush=True)


class Results:
    """Figures, each with the most that it may be if it has a target."""

    def __init__(self) -> None:
        self._rows = [["", "measured", "target", "verdict"]]

    def add(self, what: str, value: float, unit: str = "", at_most: float | None = None) -> None:
        figure = f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}"
        unit = unit if unit in ("", "x", "%") else f" {unit}"
        judged = ["", ""]
        if at_most is not None:
            judged = [f"<= {at_most:g}{unit}", "met" if value <= at_most else "MISSED"]
        self._rows.append([what, figure + unit, *judged])

    def report(self) -> int:
        """Prints them and returns an exit status: 1 if a target was missed."""
        print_table(self._rows)
        return int(any(row[-1] == "MISSED" for row in self._rows))
