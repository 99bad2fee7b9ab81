"""What people type means the same in every locale, and a misplaced name gets its option."""

import os
import subprocess

import pytest
from support import CGPERF, ROOT, cgperf

TURKISH = ["tr_TR.UTF-8", "tr_TR.ISO-8859-9"]


@pytest.fixture(scope="module")
def locales(tmp_path_factory):
    directory = tmp_path_factory.mktemp("locales")
    for name in TURKISH:
        source, charset = name.split(".")
        subprocess.run(["localedef", "-i", source, "-f", charset, directory / name], check=True)
    return directory


def in_locale(name, locales, *command):
    environment = {**os.environ, "LOCPATH": str(locales), "LC_ALL": name}
    done = subprocess.run(command, env=environment, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("locale", TURKISH)
def test_a_turkish_i_is_an_i(locale, locales, subtree):
    assert in_locale(locale, locales, "locale", "charmap").strip() == locale.split(".")[1]
    subtree.make("mini.service")
    for words in [
        "plan -M IPC -e INSTRUCTIONS,CPU-MIGRATIONS,SCHED:SCHED_SWITCH",
        "LIST METRICS IPC",
        "list cgroups --unit MINI --format JSON",
        "list cgroups --unit M[h-j]N?",
        f"list cgroups --for-each-cgroup {subtree.path()}/[a-z]+[.]service$",
        "PROFILE --dry-run --max-memory 1.5GIB --duration 1MIN",
    ]:
        usual = in_locale("C", locales, CGPERF, *words.split())
        assert usual or "--dry-run" in words
        assert in_locale(locale, locales, CGPERF, *words.split()) == usual, words
    in_locale(locale, locales, CGPERF, "stat", "-M", "IPC", "--duration=1ms")


def test_names_stay_unicode_only_for_a_terminal_that_takes_utf8(locales, subtree):
    subtree.make("çay")
    command = CGPERF, "list", "cgroups", "-G", subtree.path("*")
    assert "çay" in in_locale(TURKISH[0], locales, *command)
    assert r"\xc3\xa7ay" in in_locale(TURKISH[1], locales, *command)


def test_completion_offers_names_with_an_i_in_turkish(locales):
    script = f". {ROOT}/deploy/completions/cgperf.bash; _cgperf_names {CGPERF} metrics name"
    assert "ipc" in in_locale(TURKISH[0], locales, "bash", "-c", script).split()


@pytest.mark.parametrize("command", ["stat", "profile", "stat --last 1m"])
def test_a_name_in_place_of_a_command_gets_the_options(command, subtree, tmp_path):
    done = cgperf(*command.split(), "-o", tmp_path / "report", "shop-web", "--duration", "1s")
    assert done.returncode == 127
    assert "--container shop-web or --unit shop-web" in done.stderr
    assert not (tmp_path / "report").exists()
    for path, status in (subtree.path(), 127), (subtree.directory, 126):
        done = cgperf(*command.split(), path)
        assert done.returncode == status and "-G" in done.stderr


@pytest.mark.parametrize("command", ["stat --duration 1ms", "profile --duration 1ms",
                                     "blame --duration 1ms", "top -b -n 1 -I 10"])  # fmt: skip
def test_a_unit_given_as_a_container_gets_its_option(command, subtree):
    subtree.make("shop-web.service")
    done = cgperf(*command.split(), "--container", "shop-web")
    assert done.stderr.count("no container matches 'shop-web'") == 1
    assert "try --unit shop-web" in done.stderr
    if command.startswith(("blame", "top")):
        done = cgperf(*command.split(), "shop-web")
        assert done.returncode == 0 and "matches" not in done.stderr
