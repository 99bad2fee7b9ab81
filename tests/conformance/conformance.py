"""Parses every formula of a catalogue, plans every metric group of every model, and has a
simulation of the kernel's scheduler judge each group of counters.

Usage: conformance.py DRIVER KERNEL_TREE REPORT
"""

import json
import math
import os
import re
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from models import Entry, Model, read_entries, read_models, write_sysfs
from scheduler import Event, Pmu, check_refusals, group_fault

BUILT_IN_GROUPS = ["Basic", "Misses", "TopdownL1"]
# The most core groups that these may take, with the watchdog on.
TARGETS = {("sapphirerapids", "TopdownL3"): 7, ("sapphirerapids", "TopdownL4"): 10}
# A metric that is unsupported for any other reason fails the run.
EXCUSES = {
    "needs a sampled retire latency": r"retire latency",
    "names an event that its model does not define": r"this machine has no event",
}
MOST_UNSUPPORTED = 0.02


@dataclass
class Findings:
    counts: Counter[str] = field(default_factory=Counter)
    faults: list[str] = field(default_factory=list)
    unsupported: dict[str, str] = field(default_factory=dict)
    remarks: list[str] = field(default_factory=list)


def ask(driver: str, arguments: list[str], lines: list[str]) -> list[str]:
    answers = subprocess.run([driver, *arguments], input="".join(f"{line}\n" for line in lines),
                             stdout=subprocess.PIPE, text=True, check=True).stdout.splitlines()
    assert len(answers) == len(lines)
    return answers


def check_formulas(driver: str, kernel: Path, catalog: Path) -> Findings:
    found = Findings()
    entries = [e for arch in ("x86", "arm64") for e in read_entries(catalog / arch, "**/*.json")]
    formulas = [entry[key] for entry in entries for key in ("MetricExpr", "MetricThreshold")
                if entry.get(key)]
    for formula, answer in zip(formulas, ask(driver, ["evaluate"], formulas)):
        found.counts["formulas parsed"] += 1
        if answer.startswith("error"):
            found.faults.append(f"{formula}: {answer}")
    oracle = (kernel / "tools/perf/tests/expr.c").read_text()
    vectors = re.findall(r'test\(ctx, "([^"]*)",\s*([0-9.]+)\)', oracle)
    answers = ask(driver, ["evaluate"], [formula for formula, _ in vectors])
    for (formula, right), answer in zip(vectors, answers):
        found.counts["values compared with perf's tests"] += 1
        if answer.startswith("error") or not math.isclose(float(answer), float(right)):
            found.faults.append(f"{formula} is {right} in perf, and {answer} here")
    assert formulas and vectors
    return found


def events_of(group: dict[str, Any]) -> dict[str, Event]:
    return {event["name"]: Event(event["type"], int(event["config"], 16), int(event["config1"], 16))
            for event in group["events"]}


def as_opened(events: list[Event]) -> list[Event]:
    """A top-down member that a group has under two names is opened once."""
    return [event for i, event in enumerate(events)
            if event.config not in range(0x8000, 0x8800, 0x100) or event not in events[:i]]


def check_plan(found: Findings, where: str, plan: Any, pmus: dict[str, Pmu],
               watchdog: bool) -> None:
    for group in plan["groups"]:
        if group["pmu"] not in pmus:
            continue
        found.counts["core groups simulated"] += 1
        events = events_of(group)
        fault = group_fault(pmus[group["pmu"]], as_opened(list(events.values())), watchdog)
        if fault or len(events) != len(group["events"]):
            found.faults.append(f"{where}: {{{','.join(events)}}}: {fault or 'an event twice'}")
    for metric in plan["metrics"]:
        counted = {name for i in metric["groups"] for name in events_of(plan["groups"][i])}
        missing = set(metric["events"]) - counted - {"duration_time"}
        if missing:
            found.faults.append(f"{where}: {metric['name']} has no counter for {missing}")


def is_parted_needlessly(plan: Any, metric: Any, name: str, pmu: Pmu, watchdog: bool) -> bool:
    """Whether the metric is in several groups of a PMU that would take it as one."""
    groups = [events_of(plan["groups"][i]) for i in metric["groups"]
              if plan["groups"][i]["pmu"] == name]
    events = {event for group in groups for key, event in group.items()
              if key in metric["events"] or event.config == 0x400}
    together = sorted(events, key=lambda event: (event.config != 0x400, event.config))
    return len(groups) > 1 and group_fault(pmu, together, watchdog) is None


def requests_for(metrics: list[Entry]) -> list[str]:
    """Each group, and by name each metric that is in none."""
    groups = {group.strip() for metric in metrics
              for group in metric.get("MetricGroup", "").split(";")}
    alone = {metric["MetricName"] for metric in metrics if not metric.get("MetricGroup")}
    return sorted((groups | alone | set(BUILT_IN_GROUPS)) - {""})


def check_model(driver: str, source: str, catalog: Path, model: Model) -> Findings:
    found = Findings(Counter(models=1))
    entries, pmus = model.entries(), model.core_pmus(source)
    metrics = [entry for entry in entries if "MetricExpr" in entry and "MetricName" in entry]
    defined = {metric["MetricName"].lower() for metric in metrics}
    constrained = {metric["MetricName"] for metric in metrics if "MetricConstraint" in metric}
    lines = [f"{state} {request}" for request in requests_for(metrics) for state in ("on", "off")]
    with tempfile.TemporaryDirectory() as sysfs:
        write_sysfs(Path(sysfs), model, pmus, entries)
        answers = ask(driver, ["plan", sysfs, model.cpuid, str(catalog)], lines)
    seen, parted = set(), set()
    for line, answer in zip(lines, answers):
        state, request = line.split(" ", 1)
        where = f"{model.name} -M {request}, watchdog {state}"
        found.counts["plans"] += 1
        if answer.startswith("error"):
            found.faults.append(f"{where}: {answer}")
            continue
        plan = json.loads(answer)
        check_plan(found, where, plan, pmus, state == "on")
        for metric in plan["metrics"]:
            plain = metric["name"].rstrip("/").split("/")[-1]
            if plain.lower() not in defined:
                continue
            seen.add(metric["name"])
            if metric["unsupported"]:
                found.unsupported[f"{model.name} {metric['name']}"] = metric["unsupported"]
            if plain not in constrained and any(
                    is_parted_needlessly(plan, metric, *p, state == "on") for p in pmus.items()):
                parted.add(metric["name"])
        if state == "on" and (most := TARGETS.get((model.name, request))):
            groups = sum(group["pmu"] in pmus for group in plan["groups"])
            found.counts["targets met"] += groups <= most
            found.remarks.append(f"{where}: {groups} core groups, and the target is {most}")
    lost = defined - {name.rstrip("/").split("/")[-1].lower() for name in seen}
    found.faults += [f"{model.name}: {name} is in no plan" for name in lost]
    found.counts["metrics planned"] += len(seen)
    found.faults += [f"{model.name}: {name} would fit in one group" for name in sorted(parted)]
    return found


def judge(total: Findings) -> None:
    for name, reason in total.unsupported.items():
        kind = next((kind for kind, words in EXCUSES.items() if re.search(words, reason)), None)
        total.counts[f"unsupported: {kind}"] += 1
        if not kind:
            total.faults.append(f"{name}: {reason}")
    if len(total.unsupported) > MOST_UNSUPPORTED * total.counts["metrics planned"]:
        total.faults.append(f"{len(total.unsupported)} metrics are unsupported")
    if total.counts.pop("targets met", 0) != len(TARGETS):
        total.faults.append("top-down takes too many groups")


def main() -> int:
    driver, kernel, report = sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3])
    catalog = kernel / "tools/perf/pmu-events/arch"
    source = (kernel / "arch/x86/events/intel/core.c").read_text()
    check_refusals(source)
    total = check_formulas(driver, kernel, catalog)
    with ProcessPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        for found in pool.map(partial(check_model, driver, source, catalog), read_models(catalog)):
            total.counts += found.counts
            total.faults += found.faults
            total.unsupported |= found.unsupported
            total.remarks += found.remarks
    judge(total)
    named = [f"{name}: {reason}" for name, reason in total.unsupported.items()]
    report.write_text("".join(f"{line}\n" for line in total.faults + named + total.remarks))
    for what, count in total.counts.items():
        print(f"{count:8,} {what}")
    print(*(remark for remark in total.remarks if "target" in remark), *total.faults[:20], sep="\n")
    print(f"conformance: {len(total.faults)} faults; {report} names what is unsupported")
    return 1 if total.faults else 0


if __name__ == "__main__":
    sys.exit(main())
