"""Kernels, sources and an arm64 sysroot, unpacked from Debian's packages into the cache.

apt runs with lists and a status file of its own, so nothing is installed and the machine's own
apt state is left alone. It still checks signatures, and uses the machine's mirror and proxy.
"""

import contextlib
import fcntl
import hashlib
import lzma
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
CACHE = Path(subprocess.check_output([ROOT / "scripts/cache-dir"], text=True).strip()) / "vm"
KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"
RELEASE, OLD_RELEASE = "bookworm", "bullseye"
LISTS_LAST_SECONDS = 3600
DOWNLOAD_ATTEMPTS = 8

Version = tuple[int, ...]


class LabError(Exception):
    """A failure whose text names the cause."""


@contextlib.contextmanager
def locked(path: Path) -> Iterator[None]:
    path.parent.mkdir(parents=True, exist_ok=True)
    with open(f"{path}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def cached(name: str, fill: Callable[[Path], None]) -> Path:
    """A directory of the cache. It is either whole or absent, however fill() ends."""
    path = CACHE / name
    with locked(path):
        if not path.exists():
            with tempfile.TemporaryDirectory(dir=CACHE) as work:
                (Path(work) / name).mkdir()
                fill(Path(work) / name)
                (Path(work) / name).rename(path)
    return path


def mirrors() -> dict[str, str]:
    """The address of each suite of this release in the machine's apt sources."""
    targets = subprocess.check_output(
        ["apt-get", "indextargets", "--no-release-info", "--format", "$(RELEASE) $(REPO_URI)",
         "Identifier: Packages", "Component: main"], text=True)
    found: dict[str, str] = {}
    for suite, uri in (line.split() for line in targets.splitlines()):
        if suite in (RELEASE, f"{RELEASE}-security"):
            found.setdefault(suite, uri)
    if RELEASE not in found:
        raise LabError(f"the guests need Debian 12, and apt has no source for '{RELEASE} main'")
    return found


class Apt:
    def __init__(self, arch: str, release: str = RELEASE) -> None:
        self.state = CACHE / f"apt-{release}-{arch}"
        with locked(self.state):
            stamp = self.state / "updated"
            if not stamp.exists() or time.time() - stamp.stat().st_mtime > LISTS_LAST_SECONDS:
                self.configure(arch, release)
                # One suite may have left the mirror while another is still there.
                if self.run("apt-get", "update").returncode == 0:
                    stamp.touch()

    def configure(self, arch: str, release: str) -> None:
        kind = "deb-src" if arch == "source" else "deb"
        for folder in ("lists/partial", "archives/partial", "empty"):
            (self.state / folder).mkdir(parents=True, exist_ok=True)
        (self.state / "status").touch()
        (self.state / "sources.list").write_text("".join(
            f"{kind} [signed-by={KEYRING}] {uri} {suite.replace(RELEASE, release)} main\n"
            for suite, uri in mirrors().items()))
        (self.state / "apt.conf").write_text(f"""
            #clear APT::Architectures;
            #clear APT::Default-Release;
            #clear APT::Update;
            #clear Acquire::IndexTargets::deb::DEP-11;
            APT::Architecture "{arch}";
            APT::Architectures {{ "{arch}"; }};
            APT::Sandbox::User "root";
            Acquire::Languages "none";
            Acquire::Retries "3";
            Dir::Cache "{self.state}";
            Dir::Cache::archives "archives";
            Dir::Cache::pkgcache "pkgcache.bin";
            Dir::Etc::sourcelist "{self.state}/sources.list";
            Dir::Etc::sourceparts "{self.state}/empty";
            Dir::State "{self.state}";
            Dir::State::status "{self.state}/status";
            """)

    def run(self, tool: str, *args: str, cwd: Path = ROOT) -> subprocess.CompletedProcess[str]:
        return subprocess.run([tool, "-c", str(self.state / "apt.conf"), "-qq", *args], cwd=cwd,
                              stdout=subprocess.PIPE, text=True, check=False)

    def names(self, prefix: str) -> list[str]:
        return self.run("apt-cache", "pkgnames", prefix).stdout.split()

    def with_dependencies(self, packages: list[str]) -> list[str]:
        plan = self.run("apt-get", "install", "--print-uris", "--no-install-recommends", *packages)
        if plan.returncode:
            raise LabError(f"apt cannot resolve {' '.join(packages)}")
        return [line.split()[1].split("_")[0] for line in plan.stdout.splitlines()]

    def unpack(self, packages: list[str], into: Path, *tar_args: str) -> bool:
        """False if the mirror does not serve them all."""
        with tempfile.TemporaryDirectory(dir=CACHE) as work:
            if self.run("apt-get", "download", *packages, cwd=Path(work)).returncode:
                return False
            for deb in Path(work).glob("*.deb"):
                with subprocess.Popen(["dpkg-deb", "--fsys-tarfile", deb], stdout=subprocess.PIPE,
                                      stderr=subprocess.DEVNULL) as files:
                    subprocess.run(["tar", "-x", "-C", into, *tar_args], stdin=files.stdout,
                                   check=True)
        return True


def source(package: str, into: Path) -> Path:
    """Unpacks a source package below `into`, with Debian's patches applied."""
    if Apt("source").run("apt-get", "source", package, cwd=into).returncode:
        raise LabError(f"cannot download the source of {package}")
    return next(path for path in into.iterdir() if path.is_dir())


def version_of(release: str) -> Version:
    """6.1.0-59 is (6, 1, 0, 59), and 6.12.122+deb12 is (6, 12, 122)."""
    return tuple(int(part) for part in re.split(r"[.-]", release.split("+")[0]))


def nearest_first(wanted: str, served: list[str], taken: list[str]) -> list[str]:
    """The same series comes first, and in it a kernel that no other guest boots."""
    goal = version_of(wanted)

    def distance(release: str) -> tuple[Version, bool, Version]:
        gaps = tuple(abs(a - b) for a, b in zip(version_of(release), goal))
        return gaps[:2], release != wanted and release in taken, gaps[2:]

    return sorted(served, key=distance)


def fetch_kernel(wanted: str, arch: str, taken: list[str], into: Path) -> None:
    old = version_of(wanted) < (6,)
    for release in [OLD_RELEASE, RELEASE] if old else [RELEASE]:
        apt = Apt(arch, release)
        pattern = re.compile(rf"linux-image-(\d+\.\d+\.\d+(?:-\d+|\+deb\d+))-cloud-{arch}")
        served = [match[1] for match in map(pattern.fullmatch, apt.names("linux-image-")) if match]
        for choice in nearest_first(wanted, served, taken)[:DOWNLOAD_ATTEMPTS]:
            # The image comes before the modules, so tar can stop early.
            image = f"./boot/vmlinuz-{choice}-cloud-{arch}"
            if apt.unpack([f"linux-image-{choice}-cloud-{arch}"], into, "--occurrence", image):
                return
    raise LabError(f"the mirror serves no {arch} kernel in place of {wanted}")


def kernel(wanted: str, arch: str, taken: list[str]) -> Path:
    """The image of Debian's cloud kernel `wanted`, or of the nearest that is still served."""
    folder = cached(f"linux-{wanted}-{arch}", lambda into: fetch_kernel(wanted, arch, taken, into))
    image = next(folder.glob("boot/vmlinuz-*"))
    if not image.name.startswith(f"vmlinuz-{wanted}-"):
        print(f"Linux {wanted} for {arch} is no longer served; {image.name} stands in for it.",
              file=sys.stderr)
    return image


def modules(image: Path, arch: str, names: tuple[str, ...]) -> list[Path]:
    """Modules of the kernel that kernel() gave, uncompressed."""
    release = image.name.removeprefix("vmlinuz-")

    def fetch(into: Path) -> None:
        apt = Apt(arch, OLD_RELEASE if version_of(release.split("-cloud")[0]) < (6,) else RELEASE)
        if not apt.unpack([f"linux-image-{release}"], into, "--wildcards", "--transform=s,.*/,,",
                          *(f"*/{name}.ko*" for name in names)):
            raise LabError(f"the mirror no longer serves the modules of {release}")
        for packed in into.glob("*.xz"):
            packed.with_suffix("").write_bytes(lzma.decompress(packed.read_bytes()))

    folder = cached(f"modules-{release}-{'-'.join(names)}", fetch)
    return [folder / f"{name}.ko" for name in names]


def fetch_sysroot(packages: list[str], into: Path) -> None:
    apt = Apt("arm64")
    if not apt.unpack(apt.with_dependencies(packages), into, "--exclude=./usr/share/doc",
                      "--exclude=./usr/share/man"):
        shutil.rmtree(apt.state)
        raise LabError("cannot download the arm64 libraries")
    # An absolute link would lead the linker out to this machine's files.
    for link in [path for path in into.rglob("*") if path.is_symlink()]:
        target = link.readlink()
        if target.is_absolute():
            link.unlink()
            link.symlink_to(os.path.relpath(into / target.relative_to("/"), link.parent))


def sysroot() -> Path:
    """The arm64 builds of the libraries that cgperf and its tests need, and busybox."""
    needed = (ROOT / "scripts/packages/build.txt").read_text()
    packages = [*re.findall(r"(?m)^\S+-dev\b", needed), "libcmocka-dev", "busybox-static"]
    digest = hashlib.sha256(" ".join(packages).encode()).hexdigest()[:8]
    return cached(f"sysroot-arm64-{digest}", lambda into: fetch_sysroot(packages, into))
