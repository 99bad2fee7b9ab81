"""A Debian guest under QEMU's software emulation, with no network. Its disk is thrown away."""

import base64
import contextlib
import json
import socket
import subprocess
import tarfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
ANSWER_SECONDS = 900
TRANSFER_BYTES = 1 << 30


@dataclass
class Result:
    status: int
    stdout: str
    stderr: str


class Guest:
    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self.port = socket.socket(socket.AF_UNIX)
        self.port.settimeout(ANSWER_SECONDS)
        self.port.connect(str(directory / "agent"))
        self.answers = self.port.makefile("rb")

    def answer(self) -> bytes:
        line = self.answers.readline()
        assert line, f"the guest is gone; see {self.directory}/console"
        return line.strip()

    def attempt(self, script: str) -> Result:
        """Runs a bash script as root. It stops at the first command that fails."""
        self.port.sendall(base64.b64encode(script.encode()) + b"\n")
        status, *outputs = self.answer().split(b",")
        stdout, stderr = (base64.b64decode(text).decode(errors="replace") for text in outputs)
        return Result(int(status), stdout, stderr)

    def run(self, script: str) -> str:
        result = self.attempt(script)
        assert result.status == 0, f"{script}\nfailed with {result.status}:\n{result.stdout}{result.stderr}"
        return result.stdout

    def rows(self, command: str) -> list[dict[str, Any]]:
        """What a command prints as lines of JSON."""
        return [json.loads(line) for line in self.run(command).splitlines()]

    def wait_for(self, script: str, seconds: int = 120) -> str:
        """Waits until the guest reaches the state in which the script succeeds."""
        deadline = time.monotonic() + seconds
        while (result := self.attempt(script)).status:
            assert time.monotonic() < deadline, f"gave up on {script}:\n{result.stdout}{result.stderr}"
            time.sleep(1)
        return result.stdout

    def put(self, files: dict[str, Path]) -> None:
        """Copies files or directories to /opt/NAME, through the guest's second disk."""
        with open(self.directory / "transfer", "r+b") as disk:
            with tarfile.open(fileobj=disk, mode="w", dereference=True) as archive:
                for name, path in files.items():
                    archive.add(path, name)
        self.run("blockdev --flushbufs /dev/vdb; tar -x --no-same-owner -C /opt -f /dev/vdb")

    def await_boot(self) -> None:
        assert self.answer() == b"ready"
        # It may be "degraded" by units that no test needs, such as a console that timed out.
        self.run("systemctl is-system-running --wait || systemctl is-active multi-user.target")

    def reboot(self) -> None:
        self.run("systemd-run --on-active=1 --timer-property=AccuracySec=1 systemctl reboot")
        self.await_boot()


def qemu_command(image: Path) -> list[str]:
    # With a thread for each CPU, the guest can freeze while the kernel patches its own code.
    return ["qemu-system-x86_64", "-M", "q35", "-cpu", "Nehalem", "-accel", "tcg,thread=single",
            "-smp", "2", "-m", "4G", "-nodefaults",
            "-nic", "none", "-display", "none", "-serial", "file:console",
            "-kernel", f"{image}/kernel", "-initrd", f"{image}/initrd",
            "-append", "root=/dev/vda rw console=ttyS0 quiet mitigations=off "
            "systemd.default_timeout_start_sec=900 systemd.mask=serial-getty@ttyS0.service",
            "-drive", f"file={image}/disk,format=raw,if=virtio,snapshot=on",
            "-drive", "file=transfer,format=raw,if=virtio,readonly=on",
            "-device", "virtio-rng-pci", "-device", "virtio-serial",
            "-chardev", "socket,id=agent,path=agent,server=on,wait=off",
            "-device", "virtserialport,chardev=agent,name=agent"]


@contextlib.contextmanager
def booted(directory: Path) -> Iterator[Guest]:
    image = Path(subprocess.check_output([HERE / "build-guest"], text=True).strip())
    with open(directory / "transfer", "wb") as disk:
        disk.truncate(TRANSFER_BYTES)
    with subprocess.Popen(qemu_command(image), cwd=directory, stdin=subprocess.DEVNULL) as qemu:
        try:
            while not (directory / "agent").exists():
                assert qemu.poll() is None, "QEMU did not start"
                time.sleep(0.1)
            guest = Guest(directory)
            guest.await_boot()
            yield guest
        finally:
            qemu.kill()
