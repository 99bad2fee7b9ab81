"""The CPU time of one refresh of `cgperf top` with 10,000 cgroups, reading and drawing included."""

import fcntl
import os
import pty
import select
import struct
import sys
import termios
import time

from harness import CGPERF, MIB, Process, Results, Subtree, active

CGROUPS = 10_000
INTERVAL = 0.5
ROUNDS, REFRESHES = 3, 3


def drain(terminal: int, seconds: float) -> bytes:
    output = b""
    deadline = time.monotonic() + seconds
    while (left := deadline - time.monotonic()) > 0:
        if select.select([terminal], [], [], left)[0]:
            output += os.read(terminal, MIB)
    return output


def refresh_ms(*options: str) -> float:
    """The best of a few rounds, in a 200x50 window with the detail pane open."""
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 50, 200, 0, 0))
    environment = {"TERM": "xterm", "LC_ALL": "C.UTF-8"}
    command = [str(CGPERF), "top", "-I", f"{INTERVAL}s", *options]
    with Process(command, stdout=theirs, stdin=theirs, env=environment) as top:
        while b"leaf" not in drain(ours, 0.01):
            top.check()
        # Rounds begin and end halfway between two refreshes.
        drain(ours, INTERVAL * 1.5)
        rounds = []
        for _ in range(ROUNDS):
            before = top.cpu_seconds()
            drain(ours, INTERVAL * REFRESHES)
            rounds.append((top.cpu_seconds() - before) / REFRESHES)
    os.close(ours)
    os.close(theirs)
    return min(rounds) * 1000


def main() -> int:
    results = Results()
    with Subtree() as subtree:
        leaves = subtree.populate(CGROUPS)
        # One in each parent, so that the tree has as many ancestors to show as it can.
        with active(leaves[::100]):
            results.add("refresh, 100 of 10,000 cgroups active", refresh_ms(), "ms", at_most=20)
            results.add("the same as a tree", refresh_ms("--tree"), "ms", at_most=20)
        with active(leaves, period_ms=450):
            results.add("refresh, all 10,000 active", refresh_ms(), "ms", at_most=100)
    return results.report()


if __name__ == "__main__":
    sys.exit(main())
