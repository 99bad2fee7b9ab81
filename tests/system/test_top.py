"""cgperf top, driven through tmux."""

import json
import os
import re
import signal
import subprocess
import unicodedata

import pytest
from containers import Container
from screen import Screen
from support import CGLOAD, CGPERF, wait_for

FIRST_ROW = 3
SIZES = [(80, 24), (200, 50)]


@pytest.fixture
def top(tmp_path):
    screens = []

    def start(*options, interval=200, **more):
        screens.append(Screen(tmp_path, [CGPERF, "top", "-I", interval, *options], **more))
        screens[-1].wait_for_text("CPU%")
        return screens[-1]

    yield start
    for screen in screens:
        screen.close()


@pytest.fixture
def load():
    """Starts cgload in the background."""
    processes = []

    def start(*words):
        processes.append(subprocess.Popen([CGLOAD, *words], stdout=subprocess.DEVNULL))

    yield start
    for process in processes:
        process.kill()
        process.wait()


def names(lines):
    """The first word of each row of the table, less the guides of the tree."""
    rows = []
    for line in lines[FIRST_ROW:-1]:
        if not line or re.match("[─-] ", line):
            break
        rows.append(line.lstrip("│├└─|`- ").split()[0])
    return rows


def leaves(lines):
    return [name.rsplit("/", 1)[-1] for name in names(lines)]


def width(line):
    return sum(1 + (unicodedata.east_asian_width(c) in "WF") for c in line)


def only(screen, subtree):
    screen.type(f"/{subtree.relative}\n")


def docker_container(subtree, root, number, name):
    identity = f"{number:064x}"
    folder = root / "var/lib/docker/containers" / identity
    folder.mkdir(parents=True)
    (folder / "config.v2.json").write_text(json.dumps({"Name": f"/{name}", "Config": {"Image": "app:1"}}))
    return subtree.make(f"docker-{identity}.scope")


@pytest.mark.parametrize("size", SIZES)
def test_the_hog_is_on_top_and_keys_sort_filter_and_quit(top, subtree, load, size):
    load("spin", subtree.make("hog"), "60000")
    load("tick", "50", subtree.make("dozer"), subtree.make("idler"))
    screen = top(size=size)
    only(screen, subtree)
    lines = screen.wait(lambda lines: len(names(lines)) == 3, "three rows")
    assert "▼CPU%" in lines[2]
    lines = screen.wait(lambda lines: leaves(lines)[:1] == ["hog"] and "q quit" in lines[-1], "the hog on top")
    assert any(line.startswith("cores") for line in lines) == (size[1] == 50)

    screen.press("r")
    screen.wait(lambda lines: leaves(lines)[2:] == ["hog"] and "▲CPU%" in lines[2], "the hog last")
    screen.press("Left")
    screen.wait(lambda lines: leaves(lines) == ["dozer", "hog", "idler"], "the order of names")
    screen.type("//DOZ\n")
    screen.wait(lambda lines: leaves(lines) == ["dozer"], "one row")
    screen.press("?")
    screen.wait_for_text("pause or resume")
    screen.press("q")
    screen.wait_for_text("NAME")
    screen.press("q")
    screen.wait_until_restored(0)


@pytest.mark.parametrize("size", SIZES)
def test_a_new_cgroup_is_in_the_next_refresh_with_its_faults(top, subtree, size):
    screen = top("-G", subtree.path(), "-e", "page-faults", size=size, interval=1000)
    screen.wait(lambda lines: len(names(lines)) == 1, "the first refresh")
    # While it is stopped no interval can end, so the first refresh after this must have it all.
    screen.signal(signal.SIGSTOP)
    subprocess.run([CGLOAD, "faults", subtree.make("late"), "5000"], check=True)
    before = screen.lines()[0]
    screen.signal(signal.SIGCONT)
    lines = screen.wait(lambda lines: lines[0] != before and "q quit" in lines[-1], "a refresh")
    assert leaves(lines)[1:] == ["late"]
    seconds, unit = re.search(r"([\d.]+)(m?s) to", lines[0]).groups()
    rate = lines[FIRST_ROW + 1][: lines[2].index("FAULT/s") + len("FAULT/s")].split()[-1]
    faults = float(rate.replace("k", "e3")) * float(seconds) / (1000 if unit == "ms" else 1)
    assert faults == pytest.approx(5016, rel=0.02)


def test_resizing_changes_the_columns_and_survives_any_size(top, subtree, load):
    load("tick", "20", subtree.make("app"))
    screen = top("-G", subtree.path())
    assert "MIGR/s" not in screen.wait_for_text("CAUSE")[2]
    screen.resize(200, 50)
    lines = screen.wait(lambda lines: "MIGR/s" in lines[2] and "q quit" in lines[-1], "more columns")
    assert len(lines) == 50
    for size in [(1, 1), (20, 3), (3, 40), (40, 10)]:
        screen.resize(*size)
        screen.press("Enter", "Down")
    screen.wait(lambda lines: "q quit" in lines[-1] and "CPU%" in lines[2], "a small screen")
    screen.press("q")
    screen.wait_for_text("ended with 0")


@pytest.mark.parametrize(
    "number, status",
    [(signal.SIGINT, 0), (signal.SIGTERM, 0), (signal.SIGHUP, 0), (signal.SIGUSR1, 128 + signal.SIGUSR1)],
)
def test_the_terminal_is_restored_after_a_signal(top, number, status):
    screen = top()
    screen.signal(number)
    screen.wait_until_restored(status)


@pytest.mark.parametrize("locale", ["C.UTF-8", "C"])
def test_names_stay_text_and_columns_stay_straight(top, subtree, load, tmp_path, locale):
    wide = "数据库" * 12
    cgroups = [subtree.make(name) for name in ["a\x1b]2;owned\a", "b\x1b[2J%s", os.fsdecode(b"c\xff\x9b"), wide]]
    load("tick", "20", *cgroups, docker_container(subtree, tmp_path, 1, "d\n\u202e日本"))
    screen = top("-G", subtree.path(), "--host-root", tmp_path, "--sort", "name", locale=locale)
    lines = screen.wait(lambda lines: len(names(lines)) == 6, "every row")
    assert names(lines)[1:4] == [r"a\x1b]2;owned\x07", r"b\x1b[2J%s", r"c\xff\x9b"]
    assert names(lines)[4].startswith(r"d\x0a\xe2")
    assert names(lines)[5].startswith("数据库" if locale != "C" else r"\xe6\x95")
    assert {width(line) for line in lines[2:9]} == {width(lines[2])}
    assert "owned" not in screen.tmux("display", "-p", "#{pane_title}")
    screen.press("Down", "Enter")
    lines = screen.wait_for_text("cores")
    assert sum(r"a\x1b]2;owned\x07" in line for line in lines) == 3
    assert all(line.isascii() for line in lines) == (locale == "C")


def test_p_profiles_the_selected_row(top, subtree, load):
    load("spin", subtree.make("hog"), "60000")
    screen = top(size=(160, 40))
    only(screen, subtree)
    screen.wait(lambda lines: leaves(lines) == ["hog"], "the hog")
    screen.press("p")
    screen.wait_for_text("Sampling")
    lines = screen.wait(lambda lines: any("cgload" in line for line in lines[1:]), "the profile")
    assert lines[0].startswith(f"Profile of {subtree.path('hog')}")
    screen.press("q")
    screen.wait_for_text("CPU%")


def test_keys_step_back_to_a_cgroup_that_is_gone(top, subtree, tmp_path):
    socket = tmp_path / "socket"
    command = [CGPERF, "serve", "--listen", "127.0.0.1:0", "--socket", socket]
    with subprocess.Popen(command) as serve:
        try:
            wait_for(socket.exists, "the collector")
            subprocess.run([CGLOAD, "faults", subtree.make("brief"), "5000"], check=True)
            (subtree.directory / "brief").rmdir()
            screen = top("--from", socket, interval=1000)
            only(screen, subtree)
            screen.wait_for_text("Nothing that ran fits")
            screen.press("Space")
            lines = screen.wait_for_text("PAUSED")
            while not any("brief (gone)" in line for line in lines):
                header = lines[0]
                screen.press("[")
                lines = screen.wait(lambda now: now[0] != header, "an older interval")
            assert "HISTORY" in lines[0]
            screen.press("}")
            screen.wait(lambda lines: "HISTORY" not in lines[0], "the present")
        finally:
            serve.terminate()


def test_batch_prints_each_screen_with_every_row(subtree, load):
    jobs = [subtree.make(f"job{i:02}") for i in range(60)]
    load("tick", "20", *jobs)
    wait_for(lambda: (jobs[-1] / "cgroup.procs").read_text(), "the tasks to start")
    command = [CGPERF, "top", "-b", "-n", "2", "-d", "0.6", subtree.path()]
    result = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=True)
    screens = [screen.splitlines() for screen in result.stdout.split("\n\n")]
    assert len(screens) == 2 and "\x1b" not in result.stdout
    for lines in screens:
        assert lines[FIRST_ROW - 1].startswith("NAME")
        assert sorted(names([*lines, ""])) == [subtree.path(), *(job.name for job in jobs)]


def test_a_bare_name_selects_a_container(subtree, tmp_path):
    with Container(subtree, tmp_path, "redis"), Container(subtree, tmp_path, "web"):
        command = [CGPERF, "top", "-bn1", "-d0.05", "--host-root", tmp_path / "host", "redis"]
        lines = subprocess.check_output(command, text=True).splitlines()
    assert names([*lines, ""]) == ["redis"]


def test_without_a_terminal_it_says_to_use_stat():
    result = subprocess.run([CGPERF, "top"], stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert (result.returncode, result.stdout) == (2, "")
    assert "cgperf stat" in result.stderr


@pytest.mark.parametrize("term", ["dumb", "no-such-terminal"])
def test_a_terminal_that_cannot_be_drawn_on_is_refused(tmp_path, term):
    screen = Screen(tmp_path, [f"TERM={term}", CGPERF, "top"], size=(200, 24))
    try:
        screen.wait_until_restored(1)
        screen.wait_for_text(f"cannot draw on a terminal of type '{term}'")
    finally:
        screen.close()
