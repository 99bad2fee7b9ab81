"""Runs a stack under load while a collector records, first healthy and then through its incidents."""

import contextlib
import importlib
import json
import os
import random
import re
import shutil
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

import faults
from testbed import Lab, wait_for
from stack import Stack

CGPERF = Path(os.environ.get("CGPERF_BUILD", "build")).resolve() / "cgperf"
WARM_UP = 3


def live_healthily(stack: Stack, pace: Path, seconds: float) -> None:
    """Steady load, bursts and lulls, and for half of the time a neighbour that spins."""
    end, chance = time.time() + seconds, random.Random(1)
    with_neighbour = False
    while time.time() < end:
        neighbour = [faults.nuisance("spin")] if with_neighbour else []
        with faults.running(stack.lab.group("batch"), *neighbour):
            for factor, longest in (1, 8), (3, 6), (1, 6), (0, 4), (0.3, 6):
                pace.write_text(str(factor))
                time.sleep(max(0, min(chance.uniform(longest / 2, longest), end - time.time())))
        with_neighbour = not with_neighbour
    pace.write_text("1")


def stage_all(stack: Stack, only: str, seconds: float, pause: float) -> list[dict[str, Any]]:
    staged = []
    for incident in stack.incidents():
        if not re.search(only, incident.name):
            continue
        time.sleep(pause)
        with incident.stage():
            start = time.time()
            time.sleep(seconds)
            end = time.time()
        where, culprit = (name and stack.lab.group(name).path for name in (incident.where, incident.culprit))
        staged.append({"name": incident.name, "reason": incident.reason, "where": where, "culprit": culprit,
                       "also": [stack.lab.group(name).path for name in incident.also], "start": start, "end": end})
    time.sleep(2)
    return staged


def record(out: Path, stack_name: str, only: str, healthy: float, seconds: float, pause: float) -> None:
    """Leaves `history`, `latencies`, `output.log` and `staged.json` in a new directory."""
    out.mkdir()
    with contextlib.ExitStack() as cleanup:
        # /tmp may be in memory.
        work = Path(cleanup.enter_context(tempfile.TemporaryDirectory(dir="/var/tmp")))
        work.chmod(0o755)
        (work / "output.log").touch()
        cleanup.callback(shutil.copy, work / "output.log", out)
        lab = Lab(work, f"/incidents{os.getpid()}.slice")
        cleanup.callback(lab.close)
        stack: Stack = importlib.import_module(f"stacks.{stack_name}").make(lab)
        for service in stack.services:
            stack.start(service)
        (work / "pace").write_text("1")
        stack.start_client("users", stack.load, f"--log={out / 'latencies'}", f"--pace={work / 'pace'}")
        time.sleep(WARM_UP)
        serve = subprocess.Popen([CGPERF, "serve", "--listen=127.0.0.1:0", "--socket=none", f"--data-dir={out / 'history'}"])
        cleanup.callback(serve.wait)
        cleanup.callback(serve.terminate)
        wait_for("the collector", lambda: any(out.glob("history/*.intervals")))
        start = time.time()
        live_healthily(stack, work / "pace", healthy)
        run = {"front": lab.group(stack.front).path, "healthy": [start, time.time()]}
        (out / "staged.json").write_text(json.dumps({**run, "incidents": stage_all(stack, only, seconds, pause)}, indent=1))
