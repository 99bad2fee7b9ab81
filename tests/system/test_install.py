"""make install, the Debian package, the man pages and the completions. This machine is left alone."""

import re
import subprocess

import pytest
from installed import assert_counts, make
from screen import Screen
from support import BUILD, CGPERF, ROOT


def run(*command):
    return subprocess.check_output(command, text=True)


def commands():
    found = re.findall(r"^  ([a-z]+)  ", run(CGPERF, "--help"), re.M)
    assert "top" in found
    return found


def options(command):
    return set(re.findall(r"^ {2,6}(?:-., )?(--[-a-z]+)", run(CGPERF, command, "--help"), re.M))


def files(root):
    return {str(path.relative_to(root)) for path in root.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    folder = tmp_path_factory.mktemp("package")
    make("deb", f"DEB_OUTPUT={folder}")
    (deb,) = folder.glob("cgperf_*.deb")
    run("dpkg-deb", "--extract", deb, folder / "root")
    return deb, folder / "root"


def test_the_package_counts(package, subtree):
    deb, root = package
    assert run(root / "usr/bin/cgperf", "--version") == "cgperf " + run("dpkg-deb", "--field", deb, "Version")
    assert_counts(root / "usr/bin/cgperf", subtree)
    assert b"\0/usr/share/cgperf/catalog\0" in (root / "usr/bin/cgperf").read_bytes()
    assert "Usage" in run(root / "usr/bin/cgperf-get-catalog", "--help")
    assert "Usage" in run(root / "usr/bin/kubectl-cgperf", "--help")
    assert run("dpkg-deb", "--info", deb, "conffiles") == "/etc/cgperf/serve.conf\n"
    assert "systemd-sysusers" in run("dpkg-deb", "--info", deb, "postinst")
    names = {path.rsplit("/", 1)[-1] for path in files(root)}
    assert {"cgperf.service", "cgperf.conf", "_cgperf", "top.md", "rules.yml", "Chart.yaml", "_helpers.tpl"} <= names


def test_lintian_has_no_errors_or_warnings(package):
    run("lintian", "--allow-root", "--fail-on", "error,warning", package[0])


def test_every_command_has_a_man_page_with_every_option(package):
    def page(name):
        path = package[1] / f"usr/share/man/man1/{name}.1.gz"
        return run("env", "LC_ALL=C", "MANWIDTH=2000", "man", "--local-file", path)

    overview = page("cgperf")
    for command in commands():
        assert f"cgperf-{command}(1)" in overview
        listed = re.findall(r"^ {7}(?:-., )?(--[-a-z]+)(?:=\S+)?$", page(f"cgperf-{command}"), re.M)
        assert set(listed) == options(command)


def test_man_pages_speak_only_of_options_that_exist():
    for command in commands():
        text = (ROOT / f"docs/man/cgperf-{command}.1.scd").read_text()
        own = "\n".join(line for line in text.splitlines() if not line.startswith("systemctl"))
        assert set(re.findall(r"--[a-z][-a-z]*", own)) <= options(command)


def test_install_follows_the_prefix_and_uninstall_keeps_only_an_edited_configuration(tmp_path):
    where = [f"DESTDIR={tmp_path}/staged root", "PREFIX=/opt/cgperf"]
    prefix = tmp_path / "staged root/opt/cgperf"
    built = CGPERF.stat().st_mtime_ns
    make("install", *where)
    assert b"\0/opt/cgperf/share/cgperf/catalog\0" in (prefix / "bin/cgperf").read_bytes()
    assert CGPERF.stat().st_mtime_ns == built
    start = "ExecStart=/opt/cgperf/bin/cgperf serve --config /opt/cgperf/etc/cgperf/serve.conf"
    assert start in (prefix / "lib/systemd/system/cgperf.service").read_text()
    make("uninstall", *where)
    assert files(tmp_path) == set()

    configuration = prefix / "etc/cgperf/serve.conf"
    configuration.parent.mkdir()
    configuration.write_text("history = 1h\n")
    make("install", *where)
    make("uninstall", *where)
    assert files(prefix) == {"etc/cgperf/serve.conf"}
    assert configuration.read_text() == "history = 1h\n"


@pytest.mark.parametrize("prefix", ["relative", "/two words"])
def test_a_prefix_that_cannot_work_is_refused(tmp_path, prefix):
    result = make("install", f"DESTDIR={tmp_path}/", f"PREFIX={prefix}", check=False, capture_output=True)
    assert result.returncode and b"PREFIX must be an absolute path" in result.stderr
    assert files(tmp_path) == set()


SHELLS = {
    "bash": (
        ["bash", "--norc"],
        f". /usr/share/bash-completion/bash_completion; . {ROOT}/deploy/completions/cgperf.bash",
    ),
    "zsh": (["zsh", "-f"], f"fpath+={ROOT}/deploy/completions; autoload compinit; compinit -D -u"),
}


@pytest.mark.parametrize("shell", SHELLS)
def test_tab_completes_commands_options_and_names(tmp_path, subtree, shell):
    subtree.make("plain")
    subtree.make("p$(touch owned)")
    command, setup = SHELLS[shell]
    screen = Screen(tmp_path, [f"HOME={tmp_path}", f"PATH={BUILD}:/usr/bin:/bin", *command], size=(200, 50))
    try:
        screen.type(f"{setup}; echo is $((1 + 1))\n")
        screen.wait_for_text("is 2")
        for typed, completed in [
            ("doc", "doctor"),
            ("top --tr", "top --tree"),
            ("blame --per-pr", "blame --per-process"),
            ("profile --format fo", "profile --format folded"),
            ("stat -e cs,context-sw", "stat -e cs,context-switches"),
            ("plan --metrics=llc_mp", "plan --metrics=llc_mpki"),
            (f"stat -G {subtree.path('p')}", f"stat -G {subtree.path('plain')}"),
        ]:
            screen.type(f"\x15cgperf {typed}\t")
            screen.wait_for_text(f"cgperf {completed}")
    finally:
        screen.close()
    assert not (tmp_path / "owned").exists()
