"""Incidents that any service of any stack can be given. Each function returns one."""

import contextlib
import errno
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from testbed import Group
from stack import HERE, Incident, Stack

MIB = 1 << 20
Context = Iterator[None]


def incident(name: str, reason: str, where: str, culprit: str | None = None) -> Callable[[Callable[[], Context]], Incident]:
    """Makes an incident of a generator that stages it, yields, and ends it."""
    return lambda stage: Incident(f"{name} in {where}", reason, where, contextlib.contextmanager(stage), culprit)


@contextlib.contextmanager
def running(group: Group, *commands: Sequence[object]) -> Context:
    for command in commands:
        group.spawn(command)
    yield
    group.kill()


def nuisance(*words: object) -> list[object]:
    return [sys.executable, "-S", HERE / "nuisance.py", *words]


@contextlib.contextmanager
def alone_on_a_cpu(stack: Stack, service: str, *companions: str) -> Context:
    """Whatever else is in the lab gets the other CPUs."""
    lab = stack.lab
    inside = [lab.group(name) for name in (service, *companions)]
    for group in lab.groups.values():
        group.pin(lab.cpus[-1:] if group in inside else lab.cpus[:-1])
    yield
    for group in lab.groups.values():
        group.pin(None)


@contextlib.contextmanager
def more_load(stack: Stack, load: dict[str, float]) -> Context:
    stack.start_client("crowd", load)
    yield
    stack.lab.group("crowd").kill()


def cpu_limit(stack: Stack, service: str) -> Incident:
    @incident("a low CPU limit", "cpu-limit", service, service)
    def staged() -> Context:
        group = stack.lab.group(service)
        before = group.cpu_seconds()
        time.sleep(0.5)
        group.limit_cpu(0.4 * (group.cpu_seconds() - before) / 0.5)
        yield
        group.limit_cpu(None)

    return staged


def cpu_neighbour(stack: Stack, service: str) -> Incident:
    @incident("a heavy neighbour", "cpu-neighbour", service, "batch")
    def staged() -> Context:
        batch = stack.lab.group("batch")
        batch.weigh(30)
        with alone_on_a_cpu(stack, service, "batch"), running(batch, *2 * [nuisance("spin")]):
            yield
        batch.weigh(1)

    return staged


def cpuset(stack: Stack, service: str, load: dict[str, float]) -> Incident:
    """The load must need more than one CPU of the service, in several threads."""

    @incident("one allowed CPU", "cpuset", service)
    def staged() -> Context:
        stack.lab.group("crowd")
        with alone_on_a_cpu(stack, service), more_load(stack, load):
            yield

    return staged


def overload(stack: Stack, service: str, load: dict[str, float]) -> Incident:
    @incident("too much work", "saturated", service)
    def staged() -> Context:
        with more_load(stack, load):
            yield

    return staged


def interrupts(stack: Stack, service: str) -> Incident:
    """The packets stay in a network namespace of their own."""

    @incident("a neighbour's packets", "interrupts", service)
    def staged() -> Context:
        batch = stack.lab.group("batch")
        flood = ["unshare", "--net", "--mount", *nuisance("flood", stack.lab.cpus[-1])]
        with alone_on_a_cpu(stack, service), running(batch, flood):
            yield

    return staged


def disk_neighbour(stack: Stack, service: str, *others: str) -> Incident:
    """The others use the same disk."""

    @incident("a backup on its disk", "disk", service, "batch")
    def staged() -> Context:
        with running(stack.lab.group("batch"), nuisance("write", stack.lab.work / "backup")):
            yield

    staged.also = others
    return staged


def disk_limit(stack: Stack, service: str, operations: int) -> Incident:
    @incident("a low I/O limit", "disk-limit", service, service)
    def staged() -> Context:
        stack.lab.group(service).limit_io(operations)
        yield
        stack.lab.group(service).limit_io(None)

    return staged


@contextlib.contextmanager
def following(group: Group, cache_mib: float) -> Context:
    """A backlog takes memory too. The limit follows that, so that the incident does not end in a kill."""
    done = threading.Event()

    def follow() -> None:
        while not done.wait(0.02):
            with contextlib.suppress(OSError):
                group.limit_memory(group.anonymous_bytes() + int(cache_mib * MIB))

    thread = threading.Thread(target=follow, daemon=True)
    thread.start()
    yield
    done.set()
    thread.join()


def memory_limit(stack: Stack, service: str, cache_mib: float) -> Incident:
    """Leaves it this much for the files that it reads."""

    @incident("a low memory limit", "memory-limit", service, service)
    def staged() -> Context:
        group = stack.lab.group(service)
        # The kernel's share shrinks as the cache goes, and cgroup v1 refuses what it cannot reclaim at once.
        for times in 16, 4, 2, 1.5, 1.2, 1:
            try:
                group.limit_memory(group.anonymous_bytes() + int(times * cache_mib * MIB))
            except OSError as error:
                if error.errno != errno.EBUSY:
                    raise
            time.sleep(0.05)
        with following(group, cache_mib):
            yield
        group.limit_memory(None)

    return staged


def oom_kill(stack: Stack, service: str) -> Incident:
    """A process in it leaks, and the killer prefers the server. As under systemd, the rest of it is
    then stopped, and it comes back in a new cgroup."""

    @incident("a leak", "oom-kill", service, service)
    def staged() -> Context:
        group = stack.lab.group(service)
        for pid in group.pids():
            Path(f"/proc/{pid}/oom_score_adj").write_text("1000")
        group.limit_memory(group.anonymous_bytes() + 64 * MIB)
        group.spawn(nuisance("leak", group.anonymous_bytes() + 128 * MIB)).wait()
        group.kill()
        yield
        group.remove()
        group.make()
        stack.start(service)

    return staged


def frozen(stack: Stack, service: str) -> Incident:
    @incident("a pause", "stopped", service)
    def staged() -> Context:
        stack.lab.group(service).freeze(True)
        yield
        stack.lab.group(service).freeze(False)

    return staged


def stopped(stack: Stack, service: str) -> Incident:
    @incident("SIGSTOP", "stopped", service)
    def staged() -> Context:
        stack.lab.group(service).signal(signal.SIGSTOP)
        yield
        stack.lab.group(service).signal(signal.SIGCONT)

    return staged


def file_lock(stack: Stack, service: str, path: Path) -> Incident:
    @incident("a lock held by a cron job", "lock", service, "batch")
    def staged() -> Context:
        with running(stack.lab.group("batch"), nuisance("lock", path)):
            yield

    return staged
