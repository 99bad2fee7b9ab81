"""Baselines from other profilers, read as their own tools read them."""

import gzip
import re
import subprocess

import pytest
from profiling import CLOCK, STATIC, report, run
from support import ROOT

NAMES = ["", "samples", "cpu", "alloc_space", "count", "hot", "cold"]


def varint(number):
    number %= 1 << 64
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def message(*fields):
    """Protocol buffers, from pairs of a field's number and its value."""
    return b"".join(
        varint(key << 3) + varint(value) if isinstance(value, int)
        else varint(key << 3 | 2) + varint(len(value)) + value
        for key, value in fields
    )  # fmt: skip


def pprof(types, samples, default=None, named=True):
    """Each sample is a function's name, or None for no stack, and its values."""
    fields = [(1, message((1, NAMES.index(name)), (2, NAMES.index("count")))) for name in types]
    for name, *values in samples:
        stack = [(1, NAMES.index(name))] if name else []
        fields.append((2, message(*stack, *((2, value) for value in values))))
    for index in map(NAMES.index, ["hot", "cold"]):
        line = [(4, message((1, index)))] * named
        fields += [(4, message((1, index), (3, index), *line))]
        fields += [(5, message((1, index), (2, index)))] * named
    fields += [(6, name.encode()) for name in NAMES]
    return message(*fields, *([(14, NAMES.index(default))] if default else []))


def shares(path):
    ours = report(*CLOCK, "--baseline", path, "--", STATIC, "split", "0.01")
    before = {row["symbol"]: row["self_baseline_percent"] for row in ours.rows}
    return {name: share for name, share in before.items() if share}, ours.messages


MIXED = ["samples", "cpu", "alloc_space"], [("hot", 1, 80, 0), ("cold", 1, 20, 7)]


@pytest.mark.parametrize(
    ("contents", "hot", "warning"),
    [
        (pprof(*MIXED, default="cpu"), 80, None),
        (pprof(*MIXED, default="samples"), 50, "of samples"),
        (pprof(*MIXED), 0, "of alloc_space"),
        (pprof(["cpu"], [("hot", 8), ("cold", 1), (None, 1)]), 80, None),
    ],
    ids=["default", "default first", "no default", "no stack"],
)
def test_a_share_is_the_one_that_pprof_shows(contents, hot, warning, tmp_path):
    path = tmp_path / "other.pb.gz"
    path.write_bytes(gzip.compress(contents))
    tool = subprocess.check_output([ROOT / "tests/system/fetch-pprof"], text=True).strip()
    top = subprocess.check_output([tool, "-top", "-symbolize=none", path], text=True,
                                  env={"HOME": str(tmp_path)})  # fmt: skip
    theirs = {name: float(share) for share, name in re.findall(r"(\S+)% .*% .*% +(hot|cold)", top)}
    ours, messages = shares(path)
    ours.pop("[unknown]", None)
    assert ours == pytest.approx(theirs)
    assert ours.get("hot", 0) == pytest.approx(hot)
    assert (warning in messages) if warning else ("is a profile of" not in messages)


@pytest.mark.parametrize(
    ("contents", "reason"),
    [
        (pprof(["cpu"], [("hot", 8), ("cold", -2)]), "negative weights"),
        (pprof(["samples", "cpu"], [("hot", 8)]), "one value for each"),
        (pprof(["cpu"], [("hot", 8)], named=False), "addresses and no names"),
        (gzip.compress(pprof(*MIXED)) * 2, "several profiles"),
    ],
    ids=["difference", "too few values", "no names", "joined"],
)
def test_a_pprof_file_that_would_mislead_is_refused(contents, reason, tmp_path):
    (tmp_path / "other").write_bytes(contents)
    assert reason in run("--baseline", tmp_path / "other", "--dry-run", status=2).stderr


@pytest.mark.parametrize(
    ("contents", "expected"),
    [
        (b"main;hot 0.8\nmain;cold 0.2\n", {"hot": 80, "cold": 20}),
        (gzip.compress(b"main;hot 8\n") + gzip.compress(b"main;cold 2\n"), {"hot": 80, "cold": 20}),
        (b"main;hot 8\n 2\n", {"hot": 80, "[unknown]": 20}),
        (b"main;thread 1 8\nmain;cold 2\n", {"thread 1": 80, "cold": 20}),
    ],
    ids=["decimals", "joined", "no stack", "a name that ends in a number"],
)
def test_folded_stacks_of_other_profilers(contents, expected, tmp_path):
    (tmp_path / "other").write_bytes(contents)
    assert shares(tmp_path / "other")[0] == pytest.approx(expected)
