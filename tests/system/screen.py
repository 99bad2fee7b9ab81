"""Runs a command in a tmux server of its own, types at it and reads its screen."""

import os
import shlex
import subprocess
from pathlib import Path

from support import wait_for


class Screen:
    """The command runs under a shell that outlives it and then reports how it ended."""

    def __init__(self, directory, command, size=(80, 24), locale="C.UTF-8"):
        self.directory = Path(directory)
        self.tmux_command = ["tmux", "-u", "-f", "/dev/null", "-S", self.directory / "tmux"]
        # Python's readline may have exported a size, which ncurses would prefer to the window's.
        line = shlex.join(["env", "-u", "LINES", "-u", "COLUMNS", f"LC_ALL={locale}", *map(str, command)])
        script = (
            "trap : INT QUIT; stty -g >before; echo what was here before; "
            f"sh -c {shlex.quote('echo $$ >pid; exec ' + line)}; "
            "status=$?; stty -g >after; echo ended with $status; exec cat"
        )
        self.tmux("new-session", "-d", "-x", size[0], "-y", size[1], "-c", self.directory, "sh", "-c", script)

    def tmux(self, *words):
        command = [*self.tmux_command, *map(str, words)]
        return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout

    def close(self):
        self.tmux("kill-server")

    def lines(self):
        return self.tmux("capture-pane", "-p").splitlines()

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def type(self, text):
        self.tmux("send-keys", "-l", text)

    def resize(self, width, height):
        self.tmux("resize-window", "-x", width, "-y", height)

    def signal(self, number):
        os.kill(int((self.directory / "pid").read_text()), number)

    def wait(self, condition, what):
        """Returns the first screen, as lines, of which the condition is true and that is not half drawn."""
        try:
            return wait_for(lambda: condition(lines := self.lines()) and lines == self.lines() and lines, what)
        except AssertionError as error:
            raise AssertionError("\n".join([str(error), *self.lines()])) from None

    def wait_for_text(self, text):
        return self.wait(lambda lines: any(text in line for line in lines), repr(text))

    def wait_until_restored(self, status):
        lines = self.wait_for_text("ended with")
        assert f"ended with {status}" in lines
        assert lines[0] == "what was here before"
        assert (self.directory / "after").read_text() == (self.directory / "before").read_text()
        assert self.tmux("display", "-p", "#{alternate_on} #{cursor_flag} #{keypad_flag}") == "0 1 0\n"
