"""--help, --version, and what a mistyped word is told."""

import re
import shlex

import pytest
from support import cgperf

COMMANDS = re.findall(r"^  ([a-z]+)  ", cgperf("--help").stdout, re.M)


@pytest.mark.parametrize("command", COMMANDS)
def test_help_has_headings_the_common_options_first_and_three_examples(command):
    text = cgperf(command, "--help").stdout
    sections = re.findall(r"^ ([A-Z].*):\n((?:  .*\n)+)", text, re.M)
    assert sections[0][0] == "Common options"
    counts = [len(re.findall(r"^ {2,6}-", body, re.M)) for _, body in sections]
    assert sum(counts) == len(re.findall(r"^ {2,6}-", text, re.M)) and max(counts) <= 12
    assert max(map(len, text.splitlines())) <= 80

    examples = re.findall(r"^  # .*\n  cgperf (.*)", text.split("\nExamples:\n")[1], re.M)
    assert len(examples) == 3
    for example in examples:
        # Options are checked in order, so --help is reached only if those before it are valid.
        words = shlex.split(example.split(" -- ")[0].replace("./other/sys", "/sys"))
        assert words[0] == command
        assert cgperf(*words, "--help").stdout == text, example


def test_the_version():
    assert cgperf("-V").stdout == cgperf("--version").stdout != ""


@pytest.mark.parametrize(
    "words, meant",
    [
        ("stat --fromat", "--format"),
        ("stat --frobnicate", None),
        ("stat --format jsno", "json"),
        ("stat --format yaml", None),
        ("stat -e page-fualts", "page-faults"),
        ("stat -e happiness", None),
        ("stat -M happiness", None),
        ("stat -e cs --sort happiness", None),
        ("stat -e software/happiness=1/", None),
        ("stat --metric a=#happiness", None),
        ("balme", "blame"),
        ("prof", "profile"),
        ("frobnicate", None),
    ],
)
def test_only_a_near_miss_is_offered(words, meant):
    result = cgperf(*words.split())
    assert result.returncode == 2
    assert re.findall(r"did you mean '(.*?)'", result.stderr) == ([meant] if meant else [])
