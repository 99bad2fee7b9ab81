#!/usr/bin/python3 -B
"""Freezes a recording guest's disk, kills the guest, and reads what is left after a reboot."""

import dataclasses
import json
import random
import re
import subprocess
import sys
import tempfile
import threading
from datetime import datetime
from pathlib import Path

import lab
import machine
from guests import GUESTS, Guest

MOST_LOST_SECONDS = 30
TIMEOUT_SECONDS = 900

# The kernel is told to write nothing back by itself, so only what cgperf syncs is on the disk.
MOUNT = """
echo 0 >/proc/sys/vm/dirty_writeback_centisecs
until [ -e /dev/nvme0n1 ]; do sleep 0.1; done
mkdir /data && mount -t ext4 -o commit=3600 /dev/nvme0n1 /data || exit
cgperf serve --listen 127.0.0.1:0 --data-dir /data/history -e page-faults 2>/tmp/log &
until grep -q serving /tmp/log; do sleep 0.1; done
rows() { cgperf stat --format json -G / -e page-faults -I 1000 "$@"; }
"""
BEFORE = MOUNT + """
sleep 2
fsfreeze --freeze /data || exit
rows --from /run/cgperf/cgperf.sock --interval-count 8 | sed 's/^/FROZEN /'
fsfreeze --unfreeze /data
sleep {seconds}
rows --from /data/history | sed 's/^/ROW /'
echo "CUT $(date +%s)"
sleep 100
"""
AFTER = MOUNT + """
sleep 3
rows --from /data/history | sed 's/^/ROW /'
"""


def run_until_cut(guest: Guest, build: Path, work: Path, seconds: int) -> str:
    """Returns the console, up to the line at which the emulator was killed."""
    initrd = machine.pack(guest, lab.guest_files(guest, build, []), BEFORE.replace("{seconds}", str(seconds)), work)
    console = ""
    with subprocess.Popen(machine.qemu_command(guest, build, initrd), stdin=subprocess.DEVNULL,
                          stdout=subprocess.PIPE, text=True, errors="replace") as emulator:
        watchdog = threading.Timer(TIMEOUT_SECONDS, emulator.kill)
        watchdog.start()
        for line in emulator.stdout or ():
            console += line
            if line.startswith("CUT "):
                break
        emulator.kill()
        watchdog.cancel()
    return console


def rows(console: str, mark: str) -> list[tuple[float, float, int]]:
    """The end, the length and the count of each."""
    found = map(json.loads, re.findall(rf"(?m)^{mark} (.*)", console))
    return [(datetime.fromisoformat(row["timestamp"]).timestamp(), row["seconds"],
             row["events"]["page-faults"]["value"]) for row in found]


def require(condition: object, what: str, console: str) -> None:
    if not condition:
        sys.exit(f"{console}\npower cut: FAILED: {what}")


def main(build: Path) -> None:
    with tempfile.TemporaryDirectory(prefix="cgperf-vm-") as work:
        disk = Path(work) / "disk"
        subprocess.run(["/usr/sbin/mke2fs", "-q", "-t", "ext4", disk, "64M"], check=True, stdout=subprocess.DEVNULL)
        guest = GUESTS["x86-6.1"]
        guest = dataclasses.replace(guest, hardware=f"{guest.hardware} -device nvme,serial=1,drive=disk "
                                    f"-drive file={disk},if=none,id=disk,format=raw")
        before = run_until_cut(guest, build, Path(work), random.randint(60, 75))
        require(re.search(r"(?m)^CUT \d+", before), "the guest did not get to the cut", before)
        after = machine.boot(guest, build, lab.guest_files(guest, build, []), AFTER, TIMEOUT_SECONDS, echo=False)
    console = before + after.console
    cut = int(re.findall(r"(?m)^CUT (\d+)", before)[0]) + 1
    written, kept = rows(before, "ROW"), [row for row in rows(after.console, "ROW") if row[0] <= cut]
    require(not after.failure and "damaged" not in console, "the history cannot be read", console)
    require(len(rows(before, "FROZEN")) == 8 and "nothing was recorded" not in before,
            "a frozen disk stopped the readings, or left a gap", console)
    require(kept and kept[:len(written)] == written[:len(kept)], "what is left has changed", console)
    require(cut - kept[-1][0] <= MOST_LOST_SECONDS, "too much was lost", console)
    require(rows(after.console, "ROW")[-1][0] > cut, "recording did not go on", console)
    print(f"power cut: {len(kept)} intervals are left; at most {cut - kept[-1][0]:.0f} s were lost")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
