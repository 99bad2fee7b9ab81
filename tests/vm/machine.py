"""Packs an initramfs, boots it under QEMU, and finds out how its command ended."""

import re
import subprocess
import sys
import tempfile
import threading
from dataclasses import dataclass
from pathlib import Path

import debian
import qemu
from guests import KERNELS, Guest

STATUS_LINE = re.compile(r"^guest exit status: (\d+)$", re.MULTILINE)


@dataclass(frozen=True)
class Outcome:
    console: str
    failure: str | None


def libraries(programs: list[Path], root: Path, triplet: str) -> dict[str, Path]:
    """The loader and the shared libraries that programs need, by their paths in the guest."""
    folders = [root / "lib" / triplet, root / "usr/lib" / triplet]
    found: dict[str, Path] = {}
    while programs:
        headers = subprocess.run(["readelf", "-dlW", *programs], capture_output=True, text=True,
                                 env={"LC_ALL": "C", "PATH": "/usr/bin"}, check=False).stdout
        needed = {f"lib/{name}" for name in re.findall(r"Shared library: \[(.*)\]", headers)}
        needed |= set(re.findall(r"program interpreter: /(.*)\]", headers))
        programs = []
        for inside in needed - found.keys():
            paths = [folder / Path(inside).name for folder in folders]
            found[inside] = next((path for path in paths if path.exists()), paths[-1])
            programs.append(found[inside])
    return found


def pack(guest: Guest, files: dict[str, Path], command: str, work: Path) -> Path:
    root = debian.sysroot() if guest.arch == "arm64" else Path("/")
    files = {"init": Path(__file__).with_name("init"), "bin/busybox": root / "bin/busybox", **files}
    files |= libraries(list(files.values()), root, f"{guest.machine}-linux-gnu")
    # cgperf loads this one only when it needs it.
    files["lib/libpfm.so.4"] = root / f"usr/lib/{guest.machine}-linux-gnu/libpfm.so.4"
    tree = work / "tree"
    for inside, source in files.items():
        if not source.exists():
            raise debian.LabError(f"{source} is missing")
        (tree / inside).parent.mkdir(parents=True, exist_ok=True)
        (tree / inside).symlink_to(source.resolve())
    (tree / "command").write_text(command + "\n")
    names = "\n".join(str(path.relative_to(tree)) for path in sorted(tree.rglob("*")))
    subprocess.run(["cpio", "--quiet", "-o", "-L", "-H", "newc", "-R", "0:0", "-O", work / "initrd"],
                   input=names, text=True, cwd=tree, check=True)
    return work / "initrd"


def qemu_command(guest: Guest, build: Path, initrd: Path) -> list[str]:
    console = "ttyAMA0" if guest.arch == "arm64" else "ttyS0"
    # The kernel hands the words that it does not know to init, as its environment.
    words = (f"console={console} quiet panic=-1 mitigations=off cryptomgr.notests nokaslr "
             f"GUEST_CGROUPS={guest.cgroups} {guest.boot_options}")
    program = [f"qemu-system-{guest.machine}"]
    if guest.model:
        words += f" GUEST_PMU={guest.model.name}"
        program = ["env", f"PMU_MODEL={guest.model.name}",
                   f"PMU_MODEL_LIBRARY={build.resolve()}/tests/vm/pmu/model.so", str(qemu.program())]
    # With a thread for each CPU, QEMU 7.2 can keep running code that the guest has just patched, as
    # it does whenever a tracepoint is attached, and the guest then panics or hangs.
    return [*program,
            *"-accel tcg,thread=single -m 1G -nodefaults -display none -serial stdio -no-reboot".split(),
            *guest.hardware.split(),
            "-kernel", str(debian.kernel(guest.kernel, guest.arch, KERNELS)),
            "-initrd", str(initrd), "-append", words]


def judge(console: str, timed_out: bool) -> str | None:
    """QEMU exits 0 whatever happened inside, so only the line that init prints counts."""
    status = STATUS_LINE.findall(console)
    if not status:
        return "timed out" if timed_out else "stopped without printing its status"
    return None if status[-1] == "0" else f"exit status {status[-1]}"


def boot(guest: Guest, build: Path, files: dict[str, Path], command: str, timeout: float,
         echo: bool) -> Outcome:
    """Runs a shell command in the guest. files maps paths in the guest to paths here."""
    with tempfile.TemporaryDirectory(prefix="cgperf-vm-") as work:
        arguments = qemu_command(guest, build, pack(guest, files, command, Path(work)))
        with subprocess.Popen(arguments, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                              stderr=subprocess.STDOUT, text=True, errors="replace") as emulator:
            watchdog = threading.Timer(timeout, emulator.kill)
            watchdog.start()
            console = ""
            try:
                for line in emulator.stdout or ():
                    console += line
                    if echo:
                        print(line, end="", file=sys.stdout, flush=True)
            finally:
                timed_out = watchdog.finished.is_set() or emulator.poll() == -9
                watchdog.cancel()
                emulator.kill()
    return Outcome(console, judge(console, timed_out))
