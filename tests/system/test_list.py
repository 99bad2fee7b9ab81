"""cgperf list, and getting a catalogue."""

import json
import os
import subprocess
import tarfile

import pytest
from support import CGPERF, ROOT

CATALOG = ROOT / "tests/fixtures/catalog"
GET_CATALOG = ROOT / "scripts/cgperf-get-catalog"


def run(*command, catalog=""):
    env = {**os.environ, "CGPERF_CATALOG": str(catalog)}
    return subprocess.run(command, env=env, capture_output=True, text=True, timeout=60)


def listed(*arguments, key="name", catalog=""):
    result = run(CGPERF, "list", "--format", "json", *arguments, catalog=catalog)
    assert result.returncode == 0, result.stderr
    return {item[key]: item for item in map(json.loads, result.stdout.splitlines())}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    sysfs = tmp_path_factory.mktemp("sysfs")
    subprocess.run([ROOT / "tests/fixtures/fake-intel-sysfs", sysfs], check=True)
    return ["--sysfs", sysfs, "--cpuid", "GenuineIntel-6-8F-8"]


def test_every_word_must_match(server):
    found = listed(*server, "NEAREST", "cache", catalog=CATALOG)
    assert {name: item["kind"] for name, item in found.items()} == {
        "LOADS.NEAR": "event",
        "near_share": "metric",
    }
    assert found["LOADS.NEAR"]["encodings"] == [
        {"pmu": "cpu", "type": 4, "config": "0x1d1", "config1": "0x0"}
    ]
    assert list(listed(*server, "Metric", "nearest", catalog=CATALOG)) == ["near_share"]


def test_what_does_not_work_says_why(server):
    found = listed(*server, catalog=CATALOG)
    assert found["uncore_imc_free_running/dclk/"]["supported"]
    assert not found["UNC_M_READS"]["supported"]
    assert "uncore_imc" in found["UNC_M_READS"]["reason"]
    assert not found["cache_ticks"]["supported"]
    assert sorted(found["Far"]["metrics"]) == ["cache_ticks", "near_share"]
    table = run(CGPERF, "list", "groups", "far", *server, catalog=CATALOG).stdout
    assert table.splitlines()[1].split()[:2] == ["Far", "part"]


def test_descriptions_stay_text(server):
    table = run(CGPERF, "list", "stalls.deep", *server, catalog=CATALOG).stdout
    assert "Long stalls \\x1b[31m" in table


def test_listed_events_can_be_counted():
    found = listed("events", "software") | listed("sched:sched_wak*")
    names = [name for name, item in found.items() if item["supported"]]
    assert {"page-faults", "sched:sched_wakeup"} <= set(names)
    result = run(CGPERF, "stat", "--format", "json", "-o", "-", "-e", ",".join(names), "--", "true")
    events = json.loads(result.stdout.splitlines()[0])["events"]
    assert {name: event["status"] for name, event in events.items()} == dict.fromkeys(names, "ok")


def test_tracepoints_need_no_mount():
    script = f"""umount -R /sys/kernel/tracing; before=$(cat /proc/mounts)
        {CGPERF} list sched:sched_switch && [ "$before" = "$(cat /proc/mounts)" ]"""
    result = run("unshare", "--mount", "sh", "-c", script)
    assert result.returncode == 0 and "sched:sched_switch" in result.stdout


def test_cgroups_by_word_and_selection(subtree):
    for name in ["web.service/inner", "db.service"]:
        subtree.make(name)
    web = subtree.path("web.service")
    found = listed("cgroups", subtree.path() + "/", "WEB", key="cgroup")
    assert list(found) == [web, web + "/inner"]
    assert found[web]["labels"]["unit"] == "web.service"
    assert found[web]["id"] == (subtree.directory / "web.service").stat().st_ino
    assert list(listed("-G", subtree.path("db*"), key="cgroup")) == [subtree.path("db.service")]
    assert run(CGPERF, "list", "events", "-G", "/").returncode == 2


def test_an_unknown_vendor_name_leads_to_the_catalogue(server):
    result = run(CGPERF, "plan", "-e", "loads.near", *server)
    assert result.returncode == 2
    assert GET_CATALOG.name in result.stderr and result.stderr.count("\n") == 1


def test_a_catalogue_is_installed_and_replaced(server, tmp_path):
    with tarfile.open(tmp_path / "linux.tar.gz", "w:gz") as tar:
        tar.add(CATALOG, "linux-9/tools/perf/pmu-events/arch")
    target = tmp_path / "the catalogue"
    assert run(GET_CATALOG, "-o", target, tmp_path / "linux.tar.gz").returncode == 0
    (target / "x86/server/stale.json").write_text("broken")
    assert run(GET_CATALOG, "-o", target, CATALOG).returncode == 0

    failed = run(GET_CATALOG, "-o", target, tmp_path)
    assert failed.returncode == 2 and "is no kernel tree" in failed.stderr
    assert sorted(os.listdir(target)) == ["arm64", "x86"]
    assert "LOADS.NEAR" in listed(*server, "--catalog", target)


def test_other_directories_are_not_replaced(tmp_path):
    (tmp_path / "x86").mkdir()
    (tmp_path / "x86/mine").touch()
    assert run(GET_CATALOG, "-o", tmp_path, CATALOG).returncode == 2
    assert (tmp_path / "x86/mine").exists()
