"""Running `cgperf profile`, and reading what it prints."""

import json
import os
import signal
import subprocess
import tempfile
from contextlib import contextmanager
from dataclasses import dataclass, field

from support import BUILD, CGPERF, ROOT, WORKLOADS, wait_for

STATIC, WITH_POINTERS, WITHOUT_POINTERS = (
    WORKLOADS / f"hotspots{kind}" for kind in ("", "-fp", "-nofp")
)
PROGRAMS = ROOT / "tests/system/programs"

# Not the default event, so that a machine with a PMU gives the same figures.
CLOCK = ("-e", "cpu-clock", "-F", "1999")


@dataclass
class Report:
    rows: list = field(default_factory=list)
    messages: str = ""

    def read(self, output, messages):
        self.rows, self.messages = [json.loads(line) for line in output.splitlines()], messages
        return self

    def percent(self, symbol, kind="children"):
        rows = (row for row in self.rows if row["symbol"] == symbol)
        return sum(100 * row[kind] / row["samples"] for row in rows)

    def nanoseconds(self, symbol):
        return sum(row["children_period"] for row in self.rows if row["symbol"] == symbol)

    def percent_named(self):
        """Of the samples, by their leaves."""
        unnamed = {s for s in self.values("symbol") if s == "[unknown]" or "+0x" in s}
        return 100 - sum(self.percent(symbol, "self") for symbol in unnamed)

    def values(self, key):
        return {row[key] for row in self.rows}


def run(*arguments, status=0, before=()):
    command = [*before, CGPERF, "profile", *arguments]
    done = subprocess.run(command, capture_output=True, text=True, timeout=100, check=False)
    assert done.returncode == status, done.stderr
    return done


def report(*arguments, **more):
    done = run("--format", "json", "-o", "-", *arguments, **more)
    return Report().read(done.stdout, done.stderr)


@dataclass
class Sampling(Report):
    process: subprocess.Popen = None


@contextmanager
def sampling(*arguments):
    """Samples while the block runs. The report is filled in after it, by way of Ctrl-C."""
    with tempfile.NamedTemporaryFile() as log, open(log.name, errors="replace") as messages:
        command = [CGPERF, "profile", "-v", "--format", "json", *arguments]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=log, text=True) as process:

            def said():
                messages.seek(0)
                return messages.read()

            try:
                wait_for(lambda: "cgperf: sampling " in said() or process.poll(), "cgperf to start")
                result = Sampling(process=process)
                yield result
            finally:
                process.send_signal(signal.SIGCONT)
                process.send_signal(signal.SIGINT)
                output, _ = process.communicate(timeout=60)
        assert process.returncode == 0, said()
        result.read(output, said())


def in_cgroup(directory, *command):
    return ["sh", "-c", 'echo 0 >"$0/cgroup.procs" && exec "$@"', directory, *command]


def tool(*command, **more):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **more).stdout


def build_c(output, *options, source="shop.c", compiler="gcc"):
    tool(compiler, "-D_GNU_SOURCE", "-O2", "-o", output, PROGRAMS / source, *options)
    return output


def build_go(output, *options, go="go", cgo=False, linker_flags=None):
    """Stripped, as most container images have it. Nothing is downloaded."""
    sources = [PROGRAMS / name for name in ("shop.go", "with_cgo.go")[: 1 + cgo]]
    env = {"PATH": os.environ["PATH"], "HOME": str(BUILD / "go"), "CGO_ENABLED": str(int(cgo)),
           "GOPROXY": "off", "GOTOOLCHAIN": "local", "CC": "gcc"}  # fmt: skip
    external = f" -linkmode=external '-extldflags={linker_flags}'" if linker_flags else ""
    tool(go, "build", f"-ldflags=-s -w{external}", *options, "-o", output, *sources, env=env)
    return output


def with_symbol(name, directory, source=WITH_POINTERS, instead_of="rename_me"):
    """A copy of hotspots in which one function has another name."""
    copy = directory / "app"
    subprocess.run(["objcopy", f"--redefine-sym={instead_of}={name}", source, copy], check=True)
    return copy
