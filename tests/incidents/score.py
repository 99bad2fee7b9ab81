"""Asks `why` about a recording's front service, and compares its answers with what was staged."""

import json
import re
import statistics
import subprocess
from collections import defaultdict
from datetime import datetime
from pathlib import Path
from typing import Any

from record import CGPERF

Json = dict[str, Any]
RIGHT_SHARE = 0.9
START_WITHIN = 5
HURTS_FACTOR = 2


def window(start: float, end: float) -> list[str]:
    return [f"--since=@{round(start)}", f"--until=@{round(end)}"]


def ask(front: str, source: Path, *options: str) -> list[Json]:
    line = subprocess.check_output([CGPERF, "why", front, f"--from={source}", "--format=json", *options])
    findings: list[Json] = json.loads(line)["findings"]
    return findings


def ask_without_history(front: str, out: Path, start: float, end: float) -> list[Json]:
    """A file of five seconds has nothing to compare with, as a host without a collector has not."""
    saved = out / "alone.cgperf"
    subprocess.run([CGPERF, "save", f"--from={out / 'history'}", *window(start - 1, min(end, start + 4)), "-o", saved],
                   check=True, stderr=subprocess.DEVNULL)
    return ask(front, saved)


def slowdown(out: Path, usual: list[float], start: float, end: float) -> float:
    """How many times its usual mean the worst-hit kind of request took."""
    before, during = defaultdict(list), defaultdict(list)
    for time, latency, path in map(str.split, (out / "latencies").read_text().splitlines()):
        if usual[0] <= float(time) < usual[1]:
            before[path].append(float(latency))
        elif start <= float(time) < end:
            during[path].append(float(latency))
    return max((statistics.mean(during[path]) / statistics.mean(before[path]) for path in during), default=0)


def is_right(finding: Json, incident: Json) -> bool:
    culprit = incident["culprit"] or finding["culprit"]
    places = [incident["where"], *incident.get("also", [])]
    return finding["where"] in places and [finding["reason"], finding["culprit"]] == [incident["reason"], culprit]


def is_opposite(finding: Json, incident: Json) -> bool:
    """It would restrain the service that is held back, or favour the neighbour that does it."""
    victim, culprit = (Path(incident[key] or "").name for key in ("where", "culprit"))
    restrains = re.match(rf"(Lower|Limit) [^,]* of {re.escape(victim)}", finding["advice"])
    favours = culprit and culprit != victim and re.match(rf"(Raise|Widen) [^,]* of {re.escape(culprit)}", finding["advice"])
    return bool(restrains or favours)


def since(finding: Json) -> float:
    return datetime.fromisoformat(finding["since"].replace("Z", "+00:00")).timestamp()


def brief(findings: list[Json]) -> str:
    return f"{findings[0]['reason']} in {Path(findings[0]['where']).stem}" if findings else "nothing"


def score(out: Path) -> list[str]:
    """Prints a line for each incident, and returns the failures."""
    run = json.loads((out / "staged.json").read_text())
    front, history, incidents = run["front"], out / "history", run["incidents"]
    listed = ask(front, history)
    failures = [f"healthy load gave: {finding['text']}" for finding in ask(front, history, *window(*run["healthy"]))]
    right = right_alone = 0
    print(f"{'INCIDENT':36} {'LATENCY':>8}  {'FIRST FINDING':30} {'START':>6}  WITHOUT HISTORY")
    for incident in incidents:
        name, start, end = incident["name"], incident["start"], incident["end"]
        found, alone = ask(front, history, *window(start - 1, end)), ask_without_history(front, out, start, end)
        factor = slowdown(out, run["healthy"], start, end)
        off = min((since(each) - start for each in listed if found and is_right(each, found[0])), key=abs, default=float("inf"))
        good, good_alone = (bool(each) and is_right(each[0], incident) for each in (found, alone))
        right, right_alone = right + good, right_alone + good_alone
        print(f"{name:36} {factor:7.1f}x  {'ok' if good else 'WRONG: ' + brief(found):30} {off:+6.1f}  {'ok' if good_alone else brief(alone)}")
        if factor < HURTS_FACTOR:
            failures.append(f"{name} did not hurt")
        if abs(off) > START_WITHIN:
            failures.append(f"{name} is not listed within {START_WITHIN} s of its start")
        failures += [f"{name}: opposite advice: {each['advice']}" for each in found + alone if is_opposite(each, incident)]
    print(f"right: {right} of {len(incidents)}; without history: {right_alone}; the whole run has {len(listed)} findings")
    if right < RIGHT_SHARE * len(incidents):
        failures.append(f"fewer than {RIGHT_SHARE:.0%} are right")
    return failures
