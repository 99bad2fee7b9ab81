"""The files in tests/golden, which pin what users rely on. docs/dev/contributing.md has the rules.

A file has a section for each case. A line of facts is "SUBJECT: FACT FACT ...".
"""

import os
import re
from collections import defaultdict

from support import ROOT

GOLDEN = ROOT / "tests/golden"
ADDING = bool(os.environ.get("CGPERF_GOLDEN_ADD"))
TYPES = {int: "number", float: "number", str: "string", bool: "bool", type(None): "null"}


def _read(name):
    path = GOLDEN / f"{name}.txt"
    parts = re.split(r"^## (.*)\n", path.read_text() if path.exists() else "", flags=re.M)
    return {case: body.strip("\n").splitlines() for case, body in zip(parts[1::2], parts[2::2])}


def _write(name, case, lines):
    sections = _read(name) | {case: lines}
    text = "\n".join(f"## {case}\n" + "".join(f"{line}\n" for line in body) for case, body in sections.items())
    (GOLDEN / f"{name}.txt").write_text(text)


def assert_lines(name, case, lines):
    """Nothing may be added to these."""
    if ADDING and case not in _read(name):
        _write(name, case, lines)
    assert lines and lines == _read(name)[case]


def assert_facts(name, case, facts):
    """The (subject, fact) pairs may be more than are pinned."""
    facts = {(subject, fact.replace(" ", "_")) for subject, fact in facts}
    lines = _read(name).get(case, []) if ADDING else _read(name)[case]
    pinned = {(subject, fact) for subject, rest in (line.split(": ", 1) for line in lines) for fact in rest.split()}
    assert facts and not sorted(pinned - facts)
    if ADDING:
        by_subject = defaultdict(list)
        for subject, fact in sorted(facts):
            by_subject[subject].append(fact)
        _write(name, case, [f"{subject}: {' '.join(known)}" for subject, known in by_subject.items()])


def json_facts(value, exact=(), path="."):
    """The type of each field, and the value of those named in `exact`. A list's items share a path."""
    facts = set()
    for key, item in value.items() if isinstance(value, dict) else (("[]", item) for item in value):
        if isinstance(item, (dict, list)):
            facts.add((path, key + ("{}" if isinstance(item, dict) else "[]")))
            facts |= json_facts(item, exact, path + key if key == "[]" or path == "." else f"{path}.{key}")
        elif key in exact:
            facts.add((path, f'{key}="{item}"' if isinstance(item, str) else f"{key}={item}"))
        else:
            facts.add((path, f"{key}:{TYPES[type(item)]}"))
    return facts
