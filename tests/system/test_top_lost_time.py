"""top in 80 columns: lost time, its cause, and the key for why."""

import re

from serving import serve
from support import wait_for
from test_top import FIRST_ROW, load, only, top  # noqa: F401 (load and top are fixtures)

FROZEN = r"\S*/db +0\.0 +[~!]?(9\d|10\d)\.\d  frozen "


def freeze(subtree, load):
    cgroup = subtree.make("db")
    load("spin", cgroup, "60000")
    wait_for((cgroup / "cgroup.procs").read_text, "the task")
    (cgroup / "cgroup.freeze").write_text("1")
    wait_for(lambda: "frozen 1" in (cgroup / "cgroup.events").read_text(), "the freeze")


def ask_why(screen, subtree):
    screen.press("y")
    lines = screen.wait(lambda lines: "holds back" in lines[0] and not lines[1].endswith("..."), "the answer")
    assert subtree.path("db") in lines[0] and "frozen" in " ".join(lines[1:]), lines
    return " ".join(" ".join(lines).split())


def test_a_frozen_cgroup_stays_and_y_says_why(top, subtree, load):
    screen = top()
    freeze(subtree, load)
    only(screen, subtree)
    screen.wait(lambda lines: re.match(FROZEN, lines[FIRST_ROW]), "the frozen row")
    ask_why(screen, subtree)


def test_y_asks_about_the_time_that_is_shown(top, subtree, load, tmp_path):
    socket = f"--from={tmp_path}/socket"
    with serve(tmp_path):
        freeze(subtree, load)
        screen = top(socket, interval=1000)
        only(screen, subtree)
        screen.wait(lambda lines: re.match(FROZEN, lines[FIRST_ROW]), "the frozen row")
        screen.press("Space")
        screen.wait_for_text("PAUSED")
        (subtree.directory / "db/cgroup.freeze").write_text("0")
        assert "with no wait may be missed." in ask_why(screen, subtree), "long sentences are whole"
