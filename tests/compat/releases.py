"""The two binaries, and what it means for an output to keep all that it had."""

import json
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from support import CGPERF

TREE = Path(os.environ["CGPERF_RELEASE"])
OLD, NEW = TREE / "build/cgperf", CGPERF


def run(binary, *arguments, status=0):
    result = subprocess.run([binary, *map(str, arguments)], capture_output=True, text=True, timeout=60)
    assert result.returncode == status, f"{binary} {arguments}: {result.stderr}"
    return result.stdout


def both(*arguments):
    """The standard output of the release, and of this tree."""
    with ThreadPoolExecutor() as pool:
        return list(pool.map(lambda binary: run(binary, *arguments), (OLD, NEW)))


def json_lines(text):
    return [json.loads(line) for line in text.splitlines()]


def fields(value, path=()):
    """Each path into a JSON value, with its type. The items of a list share one path."""
    found = {(path, "number" if type(value) in (int, float) else type(value).__name__)}
    if isinstance(value, dict):
        found.update(*(fields(item, (*path, key)) for key, item in value.items()))
    elif isinstance(value, list):
        found.update(*(fields(item, (*path, "[]")) for item in value))
    return found


def assert_keeps_fields(old, new):
    """untraced_switch is left out: it is there only by chance."""
    assert old, "the release printed nothing to compare with"
    assert not {field for field in fields(old) - fields(new) if "untraced_switch" not in field[0]}


def assert_contains(old, new, path="the output"):
    """Objects may have gained keys. All else is equal."""
    if isinstance(old, dict) and isinstance(new, dict):
        for key, value in old.items():
            assert key in new, f"{path} lacks {key}"
            assert_contains(value, new[key], f"{path}.{key}")
    else:
        assert old == new, path
