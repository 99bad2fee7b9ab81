"""The manual: its examples run, its links lead somewhere, and its options exist."""

import os
import re
import runpy
import subprocess

import pytest
from support import BUILD, CGPERF, ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
COMMANDS = ["why", "stat", "blame", "top", "serve", "save", "profile", "list", "plan", "doctor"]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.M | re.S)


def lines(block):
    return block.replace("\\\n", " ").splitlines()


EXAMPLES = [
    pytest.param(line[2:], id=f"{page.stem}: {line[2:50]}")
    for page in PAGES
    for block in blocks(page, "console")
    for line in lines(block)
    if line.startswith("$ ")
]


def test_there_are_examples():
    assert len(EXAMPLES) >= 10


@pytest.mark.parametrize("example", EXAMPLES)
def test_example_runs(example, tmp_path):
    result = subprocess.run(
        ["bash", "-o", "pipefail", "-c", example.removeprefix("sudo ")],
        cwd=tmp_path,
        env={**os.environ, "PATH": f"{BUILD}:{os.environ['PATH']}"},
        capture_output=True,
        timeout=60,
    )
    assert result.returncode == 0, result.stderr
    assert result.stdout or result.stderr or any(tmp_path.iterdir())


@pytest.fixture(scope="module")
def options():
    """The long options of each command."""
    helps = {c: subprocess.check_output([CGPERF, c, "--help"], text=True) for c in COMMANDS}
    return {command: set(re.findall(r"--[a-z-]+", text)) for command, text in helps.items()}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_that_cannot_run_here_use_real_options(page, options):
    pattern = rf"cgperf ({'|'.join(COMMANDS)}) ([^|#]*)"
    for block in blocks(page, "sh"):
        for line in lines(block):
            for command, rest in re.findall(pattern, line.split(" -- ")[0]):
                plugins = {"--node"} if line.startswith("kubectl cgperf") else set()
                assert set(re.findall(r"(?<!\S)--[a-z-]+", rest)) <= options[command] | plugins, line


def anchors(page):
    titles = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text()
    assert [page.name for page in PAGES[1:] if f"({page.relative_to(ROOT)})" not in readme] == []


def test_the_tables_of_guests_match_the_lab():
    lab = runpy.run_path(str(ROOT / "tests/vm/guests.py"))
    guests = {name for table in lab if table.endswith("GUESTS") for name in lab[table]}
    assert set(re.findall(r"`((?:x86|arm64|pmu)-[^`]+)`", (ROOT / "docs/dev/testing.md").read_text())) == guests
