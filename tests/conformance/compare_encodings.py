"""Compares what cgperf makes of the catalogue with libpfm4, on the core events that both know.

Usage: compare_encodings.py CGPERF KERNEL-TREE

Every difference must be of a kind that docs/dev/testing.md explains.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
from collections import Counter
from functools import reduce
from operator import or_
from pathlib import Path
from typing import Iterator, NamedTuple

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
UMASK = 0xFF00


class Model(NamedTuple):
    name: str
    cpuid: str
    at_least: int  # events that must agree, so that an empty comparison cannot pass


class Code(NamedTuple):
    config: int
    config1: int

    def __str__(self) -> str:
        return f"{self.config:#x},{self.config1:#x}"


Pairs = Iterator[tuple[str, list[Code]]]

MODELS = [
    Model("Skylake", "GenuineIntel-6-5E-3", 200),
    Model("Ice Lake", "GenuineIntel-6-7E-5", 200),
    Model("Ice Lake server", "GenuineIntel-6-6A-6", 200),
    Model("Sapphire Rapids", "GenuineIntel-6-8F-8", 200),
    Model("Zen 3", "AuthenticAMD-25-1-1", 100),
    Model("Zen 4", "AuthenticAMD-25-11-1", 200),
]


def rows(name: str) -> list[list[str]]:
    lines = (HERE / name).read_text().splitlines()
    return [line.split() for line in lines if not line.startswith("#")]


def describe(model: Model, sysfs: Path) -> None:
    subprocess.run([ROOT / "tests/fixtures/fake-intel-sysfs", sysfs], check=True)
    formats = sysfs / "bus/event_source/devices/cpu/format"
    if "AMD" in model.cpuid:
        (formats / "event").write_text("config:0-7,32-35\n")
        (formats / "offcore_rsp").unlink()
    else:
        (formats / "any").write_text("config:21\n")


def encodings(cgperf: str, source: str, options: list[str]) -> dict[str, Code]:
    listed = subprocess.run(
        [cgperf, "list", "events", source, "--format", "json", *options],
        env=os.environ | {"CGPERF_CATALOG": ""},
        capture_output=True,
        check=True,
    )
    return {
        event["name"]: Code(int(code["config"], 16), int(code["config1"], 16))
        for event in map(json.loads, listed.stdout.splitlines())
        for code in event["encodings"]
        if event["source"] == source and code["pmu"] == "cpu"
    }


def intel_pairs(ours: dict[str, Code], theirs: dict[str, Code]) -> Pairs:
    spelled = {name.upper().replace(".", "_").replace(":", "_"): name for name in theirs}
    for name in ours:
        if other := spelled.get(name.replace(".", "_")):
            yield name, [theirs[other]]


def amd_pairs(ours: dict[str, Code], theirs: dict[str, Code]) -> Pairs:
    """Unit masks are named differently too, so each is held against all of its event's."""
    renamed = {name: other for name, other in rows("amd-names.txt")}
    for name in ours:
        event = renamed.get(name.split(".")[0])
        if codes := [code for other, code in theirs.items() if other.split(":")[0] == event]:
            yield name, codes


def kind_of(name: str, ours: Code, theirs: list[Code]) -> str:
    if ours in theirs:
        return "same"
    parts = [code.config for code in theirs if not code.config & UMASK & ~ours.config]
    if len(parts) > 1 and Code(reduce(or_, parts), 0) == ours:
        return "combined-masks"
    # These are pinned to both codes, so a change on either side needs a new explanation.
    for kind, known, our_code, their_code in rows("known-differences.txt"):
        if (known, our_code) == (name, str(ours)) and their_code in map(str, theirs):
            return kind
    return "UNEXPLAINED"


def compare(model: Model, cgperf: str, kernel: str, documented: set[str]) -> bool:
    with tempfile.TemporaryDirectory() as sysfs:
        describe(model, Path(sysfs))
        machine = ["--sysfs", sysfs, "--cpuid", model.cpuid]
        ours = encodings(cgperf, "catalog", [*machine, "--catalog", kernel])
        theirs = encodings(cgperf, "libpfm4", machine)
    kinds: Counter[str] = Counter()
    for name, others in (amd_pairs if "AMD" in model.cpuid else intel_pairs)(ours, theirs):
        kind = kind_of(name, ours[name], others)
        if kind not in documented:
            kind = "UNEXPLAINED"
            print(f"{model.name}: {name} is {ours[name]}; libpfm4 has", *others)
        kinds[kind] += 1
    summary = ", ".join(f"{count} {kind}" for kind, count in kinds.most_common())
    print(f"{model.name}: {kinds.total()} of {len(ours)} core events are in libpfm4: {summary}")
    if kinds["same"] < model.at_least:
        print(f"{model.name}: at least {model.at_least} should be the same")
    return not kinds["UNEXPLAINED"] and kinds["same"] >= model.at_least


def main() -> int:
    cgperf, kernel = sys.argv[1:]
    manual = (ROOT / "docs/dev/testing.md").read_text().partition("## Agreement with libpfm4")[2]
    documented = {"same", *re.findall(r"^\| `([a-z-]+)` \|", manual, re.MULTILINE)}
    return 0 if all([compare(model, cgperf, kernel, documented) for model in MODELS]) else 1


if __name__ == "__main__":
    sys.exit(main())
