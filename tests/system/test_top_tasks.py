"""top's view of the processes and threads inside a row."""

import re
import subprocess

import pytest
from support import BUILD
from test_top import FIRST_ROW, docker_container, names, only, top  # noqa: F401 (top is a fixture)


@pytest.fixture
def server():
    processes = []

    def start(cgroup):
        processes.append(subprocess.Popen([BUILD / "tests/workloads/cgtasks", "busy", cgroup, "60000"]))

    yield start
    for process in processes:
        process.kill()
        process.wait()


def cpu(line):
    return float(re.search(r"\s!?([\d.]+)(\s|$)", line)[1])


def test_a_key_opens_processes_and_then_threads(top, subtree, server, tmp_path):
    container = docker_container(subtree, tmp_path, 1, "web")
    (container / "inner").mkdir()
    server(container / "inner")
    screen = top("--host-root", tmp_path)
    only(screen, subtree)
    screen.wait(lambda lines: names(lines) == ["web"], "the container")

    screen.press("o")
    lines = screen.wait(lambda lines: names(lines) == ["web", "server", "parent"], "its processes")
    assert "processes of web" in lines[1] and not any("n/a" in line for line in lines)
    whole, *parts = map(cpu, lines[FIRST_ROW : FIRST_ROW + 3])
    assert whole > 0 and sum(parts) == pytest.approx(whole, abs=0.6)

    screen.press("Down", "o")
    lines = screen.wait(lambda lines: names(lines) == ["spinner", "napper"], "the threads")
    assert re.search(r"threads of server \(\d+\) in web", lines[1])
    screen.type("/nap\n")
    screen.wait(lambda lines: names(lines) == ["napper"], "a thread by its name")

    screen.press("BSpace")
    screen.wait(lambda lines: names(lines) == ["web", "server", "parent"], "the processes again")
    screen.press("Home", "o")
    screen.wait(lambda lines: sorted(names(lines)) == ["napper", "parent", "spinner", "web"], "all threads")
    screen.press("BSpace", "BSpace")
    lines = screen.wait(lambda lines: names(lines) == ["web"], "the list, with its filter")
    assert "list" in lines[1] and str(subtree.relative) in lines[1]
    screen.press("q")
    screen.wait_until_restored(0)
