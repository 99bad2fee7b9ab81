"""`cgperf plan` with the kernel's own catalogue.

`make conformance` runs it, because `make test` must pass where apt serves no linux-source-6.12.
"""

import itertools
import json
import subprocess

import pytest
from support import ROOT, cgperf

DCLK = "uncore_imc_free_running_0/dclk/"


@pytest.fixture(scope="module")
def sapphire(tmp_path_factory):
    sysfs = tmp_path_factory.mktemp("sysfs")
    subprocess.run([ROOT / "tests/fixtures/fake-intel-sysfs", sysfs], check=True)
    kernel = subprocess.check_output([ROOT / "scripts/kernel-source"], text=True).strip()
    catalog = f"{kernel}/tools/perf/pmu-events/arch"
    return ["--sysfs", sysfs, "--cpuid", "GenuineIntel-6-8F-8", "--catalog", catalog]


def plan(*arguments):
    result = cgperf("plan", "--format", "json", *arguments)
    assert (result.returncode, result.stderr) == (0, "")
    return json.loads(result.stdout)


@pytest.mark.parametrize("order", list(itertools.permutations(["slots", "topdown-retiring", DCLK])))
def test_a_mixed_group_is_split(sapphire, order):
    planned = plan(*sapphire, "-e", "{" + ",".join(order) + "}")
    core, uncore = planned["groups"]
    assert (core["pmu"], core["cpus"]) == ("cpu", "0-7")
    assert core["events"] == [
        {"name": "slots", "type": 4, "config": "0x400", "config1": "0x0", "counter": "fixed3"},
        {"name": "topdown-retiring", "type": 4, "config": "0x8000", "config1": "0x0",
         "counter": "none"},
    ]
    assert (uncore["cpus"], [event["name"] for event in uncore["events"]]) == ("0,2", [DCLK])
    assert len(planned["warnings"]) == 1


@pytest.mark.parametrize("watchdog", ["on", "off"])
@pytest.mark.parametrize("group, most", [("TopdownL2", 1), ("TopdownL3", 7), ("TopdownL4", 10)])
def test_topdown_takes_few_groups(sapphire, watchdog, group, most):
    planned = plan(*sapphire, "-M", group, "--nmi-watchdog", watchdog)
    assert 1 <= sum(group["pmu"] == "cpu" for group in planned["groups"]) <= most
    assert (planned["warnings"], planned["unsupported"]) == ([], [])


def general_events(planned, metric=None):
    """The encodings on general counters: all of them, or those that one metric needs."""
    wanted = [each["events"] for each in planned["metrics"] if each["name"] == metric]
    return {(event["config"], event["config1"]) for group in planned["groups"]
            for event in group["events"]
            if event["counter"].startswith("gp") and (not metric or event["name"] in wanted[0])}


def test_topdown_level3_cannot_take_six_groups_beside_the_watchdog(sapphire):
    """The watchdog has the fixed counter for cycles, so they need a general one too."""
    planned = plan(*sapphire, "-M", "TopdownL3", "--nmi-watchdog", "on")
    assert len(general_events(planned)) == 6 * 8 + 1
    assert len(planned["groups"]) == 7


def test_topdown_level3_cannot_take_six_groups_with_its_metrics_whole(sapphire):
    """Six would leave no counter to spare, and one metric fills a group and shares an event."""
    planned = plan(*sapphire, "-M", "TopdownL3", "--nmi-watchdog", "off")
    full = general_events(planned, "tma_ports_utilization")
    other = general_events(planned, "tma_l1_bound")
    assert len(general_events(planned)) == 6 * 8
    assert len(full) == 8 and other & full and other - full
    assert len(planned["groups"]) == 7


def test_a_threshold_adds_no_read_of_a_topdown_member(sapphire):
    (group,) = plan(*sapphire, "--topdown")["groups"]
    assert sum(event["name"].startswith("topdown-") for event in group["events"]) == 4


def test_the_table_gives_counters_coverage_and_reasons(sapphire):
    result = cgperf("plan", *sapphire, "-M", "ipc", "-e", "duration_time,{branches," + DCLK + "}")
    words = " ".join(result.stdout.split())
    assert "cpu: 8 general counters; the NMI watchdog is taken to be on" in words
    assert "group 0: cpu on CPUs 0-7, expected coverage 100% fixed0 instructions" in words
    assert "for listed events, ipc" in words
    assert "duration_time the elapsed time" in words
    assert "was split" in result.stderr
