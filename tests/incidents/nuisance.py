"""nuisance.py KIND [ARGUMENT]: a bad neighbour. It ends by itself if nobody ends it."""

import fcntl
import itertools
import mmap
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable

LIFETIME = 120
MIB = 1 << 20
UDP_SEGMENT = 103


def spin() -> None:
    while True:
        pass


def leak(size: str) -> None:
    held = [bytes([1]) * MIB for _ in range(int(size) // MIB)]
    time.sleep(len(held))


def lock(path: str) -> None:
    with open(path, "a") as file:
        while True:
            fcntl.flock(file, fcntl.LOCK_EX)
            time.sleep(0.3)
            fcntl.flock(file, fcntl.LOCK_UN)
            time.sleep(0.05)


def write(path: str) -> None:
    """Large direct writes, many at once, over the same 128 MiB."""
    fd, block = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_DIRECT), mmap.mmap(-1, 8 * MIB)
    os.posix_fallocate(fd, 0, 16 * len(block))

    def rewrite(offset: int) -> None:
        while True:
            os.pwrite(fd, block, offset)

    for index in range(16):
        threading.Thread(target=rewrite, args=(index * len(block),)).start()


def flood(cpu: str) -> None:
    """Run it in new network and mount namespaces. Their loopback's packets are handled on that CPU."""
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        sys.exit("flood needs a network namespace of its own")
    subprocess.run("mount -t sysfs none /sys && ip link set lo up", shell=True, check=True)
    with open("/sys/class/net/lo/queues/rx-0/rps_cpus", "w") as mask:
        mask.write(f"{1 << int(cpu) % 32:x}" + ",00000000" * (int(cpu) // 32))
    sink, source, marker = (socket.socket(type=socket.SOCK_DGRAM) for _ in range(3))
    for receiver in sink, marker:
        receiver.bind(("127.0.0.1", 0))
    source.connect(sink.getsockname())
    # One send becomes many packets, and only where it is received.
    source.setsockopt(socket.IPPROTO_UDP, UDP_SEGMENT, 100)
    # The CPU's queue serves the whole machine. Waiting for markers keeps it from overflowing.
    for batch in itertools.count():
        for _ in range(50):
            source.send(bytes(6000))
        marker.sendto(b"", marker.getsockname())
        if batch:
            marker.recv(1)


if __name__ == "__main__":
    KINDS: dict[str, Callable[..., None]] = {"spin": spin, "leak": leak, "lock": lock, "write": write, "flood": flood}
    signal.alarm(LIFETIME)
    KINDS[sys.argv[1]](*sys.argv[2:])
