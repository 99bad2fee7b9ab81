"""One guest for all the tests, and what they install in it."""

import os
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path

import guest as guests
import pytest
from guest import HERE, Guest

ROOT = HERE.parents[1]
BUILD = Path(os.environ["CGPERF_BUILD"])


def make_busybox_root(root: Path) -> Path:
    for folder in "bin", "dev", "etc", "proc", "run", "sys", "tmp", "usr/lib":
        (root / folder).mkdir(parents=True)
    shutil.copy(BUILD / "tests/workloads/hotspots", root / "bin")
    for applet in "sh", "sleep", "taskset":
        shutil.copy("/bin/busybox", root / "bin" / applet)
    (root / "usr/lib/os-release").write_text("ID=busybox\n")
    root.chmod(0o755)
    return root


@pytest.fixture(scope="session")
def image_build(tmp_path_factory: pytest.TempPathFactory
                ) -> Iterator[tuple[subprocess.Popen[bytes], Path]]:
    """It takes minutes, and runs while the guest does the tests that do not need it."""
    folder = tmp_path_factory.mktemp("image")
    with open(folder / "log", "w") as log:
        with subprocess.Popen(["nice", HERE / "build-image", folder / "image.tar"], stdout=log, stderr=log) as build:
            yield build, folder


@pytest.fixture(scope="session")
def guest(request: pytest.FixtureRequest, tmp_path_factory: pytest.TempPathFactory) -> Iterator[Guest]:
    if any("image" in getattr(test, "fixturenames") for test in request.session.items):
        request.getfixturevalue("image_build")
    package = max(BUILD.glob("cgperf_*.deb"), key=lambda path: path.stat().st_mtime)
    with guests.booted(tmp_path_factory.mktemp("guest")) as running:
        running.put({"cgperf.deb": package, "busybox": make_busybox_root(tmp_path_factory.mktemp("busybox")),
                     "deploy": ROOT / "deploy", "start-kubernetes": HERE / "start-kubernetes",
                     "cluster.yaml": HERE / "cluster.yaml"})
        running.run("id ann || useradd --create-home --uid 1000 ann")
        yield running


@pytest.fixture(scope="module")
def collector(guest: Guest) -> Iterator[None]:
    """The package, set up as docs/install.md says, with `ann` in its group."""
    guest.run("dpkg --install /opt/cgperf.deb; systemctl enable --now cgperf; adduser ann cgperf")
    yield
    guest.run("dpkg --purge cgperf; test ! -e /var/lib/cgperf; test ! -e /run/cgperf")


@pytest.fixture(scope="session")
def busybox(guest: Guest) -> str:
    """An image that Docker, Podman and containerd's namespace `team` have."""
    name = "localhost/busybox:1"
    guest.run(f"""
        tar -C /opt/busybox -c . | docker import - {name}
        docker save -o /opt/busybox.tar {name}
        podman load -q -i /opt/busybox.tar
        ctr -n team images import /opt/busybox.tar""")
    return name


@pytest.fixture(scope="session")
def image(guest: Guest, image_build: tuple[subprocess.Popen[bytes], Path]) -> str:
    """The path in the guest of the archive that deploy/Containerfile gave."""
    build, folder = image_build
    assert build.wait() == 0, (folder / "log").read_text()[-4000:]
    guest.put({"image.tar": folder / "image.tar"})
    return "/opt/image.tar"
