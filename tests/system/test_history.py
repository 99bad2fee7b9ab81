"""Recorded history: a real collector and its data directory, and the sample of each format."""

import csv
import json
import os
import random
import re
import shutil
import signal
import subprocess
import struct
import time
import zlib
from contextlib import closing
from datetime import datetime, timedelta
from pathlib import Path

import pytest
from screen import Screen
from serving import OVERHEAD, Collector, cgload, serve
from support import CGLOAD, CGPERF, ROOT, cgperf, wait_for
from test_query import GROUP, as_user, public, rows  # noqa: F401

QUICK = ["-e", "page-faults,context-switches,cpu-wait", "-I", "100"]
SAMPLES = ROOT / "tests/fixtures/history"
SAMPLE = SAMPLES / "format-1/saved.cgperf"
KILLS = int(os.environ.get("CGPERF_KILLS", "2"))


@pytest.fixture(autouse=True)
def utc(monkeypatch):
    monkeypatch.setenv("TZ", "UTC")


def ask(source, *options, command="stat"):
    return cgperf(command, "--format=json", f"--from={source}", *options)


def faults(result):
    return sum(row["events"]["page-faults"]["value"] for row in rows(result))


def end_of(row):
    return datetime.fromisoformat(row["timestamp"]).timestamp()


def wait_until_held(source):
    """Returns a time by which all that has happened is in the history."""
    now = time.time()

    def newest():
        lines = ask(source, "--last=1m", "--depth=0").stdout.splitlines()
        return lines and end_of(json.loads(lines[0]))

    wait_for(lambda: (newest() or 0) > now + 0.2, "the present to be in the history")
    return now + 0.2


def figures(result):
    """Whether a cgroup is known to be removed by now is no figure of the window."""
    return [{key: row[key] for key in row if key != "removed"} for row in rows(result)]


@pytest.mark.parametrize("on_disk", [True, False])
def test_a_window_has_the_same_figures_from_every_source(tmp_path, subtree, on_disk):
    sources = [tmp_path / "socket", tmp_path / "saved", *on_disk * [tmp_path / "history"]]
    with serve(tmp_path, "-I", "100", f"--data-dir={sources[2] if on_disk else 'none'}"):
        since = wait_until_held(sources[0])
        cgload("faults", subtree.make("job"), 5000)
        cgload("pingpong", subtree.make("a"), subtree.make("b"), 0, 100)
        (subtree.directory / "job").rmdir()
        window = [f"--since=@{since - 0.3}", f"--until=@{wait_until_held(sources[2 * on_disk])}"]
        assert cgperf("save", f"--from={sources[0]}", *window, "-o", sources[1]).returncode == 0
        ours = ["-G", subtree.path(), "--depth=1"]
        for command, *options in ["stat", *ours], ["stat", *ours, "-A", "-I", "300"], ["blame", *ours]:
            first, *others = (figures(ask(source, *window, *options, command=command)) for source in sources)
            assert len(first) >= 4 and all(other == first for other in others)
    assert 5000 <= faults(ask(sources[1], "-G", subtree.path("job"))) <= 5000 + OVERHEAD


def test_history_runs_on_across_a_reload_and_a_restart(tmp_path, subtree):
    history, config, job = tmp_path / "new/history", tmp_path / "serve.conf", subtree.make("job")
    config.write_text("event = page-faults\n")
    with serve(tmp_path, f"--data-dir={history}/", f"--config={config}") as collector:
        cgload("faults", job, 1000)
        config.write_text("event = page-faults,minor-faults\n")
        assert collector.reload() == "reloaded\n"
        cgload("faults", job, 2000)
        second = cgperf("serve", "--listen=127.0.0.1:0", "--socket=none", f"--data-dir={history}")
        assert second.returncode == 1 and "another collector is recording" in second.stderr
    stopped = time.time()
    time.sleep(1)
    with serve(tmp_path, f"--data-dir={history}", f"--config={config}"):
        cgload("faults", job, 4000)
    result = ask(history, "-G", subtree.path("job"))
    (row,) = rows(result)
    assert 7000 <= faults(result) <= 7000 + 3 * OVERHEAD
    assert [row["events"][name]["status"] for name in ("page-faults", "minor-faults")] == ["ok", "partial"]
    assert "nothing was recorded from" in result.stderr and "only a part of it: minor-faults" in result.stderr
    assert row["seconds"] < row["time"] - 1
    assert row["metrics"]["page-faults/s"]["value"] == pytest.approx(faults(result) / row["seconds"])
    in_gap = ask(history, f"--since=@{stopped + 0.1}", f"--until=@{stopped + 0.9}")
    assert (in_gap.returncode, in_gap.stdout) == (1, "") and "nothing was recorded then" in in_gap.stderr


def test_the_files_are_as_private_as_the_socket(public):  # noqa: F811
    history = public / "history"
    with serve(public, *QUICK, f"--data-dir={history}", f"--socket-group={GROUP}"):
        wait_until_held(history)
    command = [public / "cgperf", "stat", "--format=json", f"--from={history}"]
    member, other = (subprocess.run([*user, *command], capture_output=True, text=True) for user in (as_user(GROUP), as_user()))
    assert rows(member) and other.returncode == 1 and "Permission denied" in other.stderr
    assert {path.stat().st_mode & 0o777 for path in history.glob("*.intervals")} == {0o640}
    assert cgperf("save", f"--from={history}", "-o", public / "saved").returncode == 0
    assert (public / "saved").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("output", ["-", "/dev/stdout", "link", "saved"])
def test_a_saved_file_is_private_however_it_is_named(tmp_path, output):
    saved = tmp_path / "saved"
    (tmp_path / "link").symlink_to(saved)
    with saved.open("w") as file:
        saved.chmod(0o644)
        subprocess.run([CGPERF, "save", f"--from={SAMPLE}", "-o", output], stdout=file, cwd=tmp_path, check=True)
    assert saved.stat().st_mode & 0o777 == 0o600 and rows(ask(saved))


@pytest.mark.parametrize("fill", ["cat /dev/zero >filler", "i=0; while true >filler$i; do i=$((i+1)); done"], ids=["bytes", "inodes"])
def test_on_a_disk_that_another_program_fills_the_oldest_history_makes_room(tmp_path, fill):
    disk = tmp_path / "disk"
    disk.mkdir()
    script = f'mount -t tmpfs -o size=2m,nr_inodes=100 none "$0" && cp -r {SAMPLE.parent}/directory "$0/history" && exec "$@"'
    # So short a segment needs a new file several times a second.
    options = [*QUICK, "-I", "10", "--max-disk=1M", f"--data-dir={disk}/history"]
    with serve(tmp_path, *options, wrapper=["unshare", "--mount", "sh", "-c", script, disk]) as collector:
        inside = Path(f"/proc/{collector.process.pid}/root{disk}")
        wait_until_held(inside / "history")
        before = set((inside / "history").iterdir())
        subprocess.run(["sh", "-c", fill], cwd=inside, stderr=subprocess.DEVNULL, check=False)
        collector.wait_for_log("the oldest history makes room")
        wait_until_held(inside / "history")
        page = collector.scrape()
        assert (page.value("cgperf_recording"), page.value("cgperf_recording_lost_seconds_total")) == (1, 0)
        assert before - set((inside / "history").iterdir())
        assert "damage" not in ask(inside / "history").stderr


@pytest.mark.parametrize("trouble", ["full", "read-only"])
def test_a_disk_in_trouble_stops_only_the_recording(tmp_path, subtree, trouble):
    disk = tmp_path / "disk"
    disk.mkdir()
    spoil = 'head -c 2M /dev/zero >"$0/filler"' if trouble == "full" else 'mount -o remount,ro "$0"'
    script = f'mount -t tmpfs -o size=2m none "$0" && {spoil} && exec "$@"'
    wrapper = ["unshare", "--mount", "sh", "-c", script, disk]
    with serve(tmp_path, *QUICK, f"--data-dir={disk}/history", wrapper=wrapper) as collector:
        inside = Path(f"/proc/{collector.process.pid}/root{disk}")
        cgload("faults", subtree.make("job"), 3000)
        page = collector.scrape_until(lambda page: page.value("cgperf_recording_errors_total") >= 2)
        assert page.value("cgperf_recording") == 0
        assert page.faults(subtree.path("job")) >= 3000
        assert faults(ask(tmp_path / "socket", "--last=1m", "-G", subtree.path("job"))) >= 3000
        if trouble == "full":
            (inside / "filler").unlink()
        else:
            subprocess.run(["nsenter", "-m", "-t", str(collector.process.pid), "mount", "-o", "remount,rw", disk], check=True)
        collector.wait_for_log("being recorded again")
        wait_until_held(inside / "history")
        page = collector.scrape()
        assert (page.value("cgperf_recording"), page.value("cgperf_recording_lost_seconds_total")) == (1, 0)
        assert faults(ask(inside / "history", "-G", subtree.path("job"))) >= 3000
        assert collector.log().count("history is not being recorded") == 1


def test_recording_goes_on_after_its_files_are_deleted(tmp_path, subtree):
    history = tmp_path / "history"
    with serve(tmp_path, *QUICK, f"--data-dir={history}") as collector:
        wait_until_held(history)
        for path in history.iterdir():
            path.unlink()
        cgload("faults", subtree.make("job"), 3000)
        wait_until_held(history)
        assert 3000 <= faults(ask(history, "-G", subtree.path("job"))) <= 3000 + OVERHEAD
        assert (history / "lock").exists() and collector.scrape().value("cgperf_recording") == 1


def test_a_new_collector_continues_a_directory_of_format_1(tmp_path):
    history = shutil.copytree(SAMPLE.parent / "directory", tmp_path / "history")
    questions = [json.loads(line)["ask"] for line in (SAMPLE.parent / "answers.jsonl").read_text().splitlines()]

    def answers(source):
        until = ["--until=2026-03-01 04:00"]
        return [rows(ask(source, *until, *options, command=command)) for command, *options in questions]

    before = answers(history)
    with serve(tmp_path, *QUICK, f"--data-dir={history}"):
        wait_until_held(history)
        assert holds(answers(tmp_path / "socket"), before)
    assert holds(answers(history), before) and all(before)


def test_the_limits_in_use_of_an_older_recording_survive_a_collector_with_newer_events(tmp_path):
    history = shutil.copytree(SAMPLE.parent / "directory", tmp_path / "history")
    with serve(tmp_path, "-I", "100", f"--data-dir={history}"):
        wait_until_held(history)
    row = rows(ask(history, "--container=db", "-e", "cpu-clock,cpu-limit,memory-usage,memory-limit",
                   "-M", "cpu_limit_used,memory_limit_used", "--since=2026-03-01 02:00", "--until=2026-03-01 04:00"))[0]
    count = {name: event["value"] for name, event in row["events"].items()}
    cpus = count["cpu-clock"] / 1e9 / row["seconds"]
    assert row["metrics"]["cpu_limit_used"]["value"] == pytest.approx(100 * cpus / count["cpu-limit"])
    assert row["metrics"]["memory_limit_used"]["value"] == pytest.approx(100 * count["memory-usage"] / count["memory-limit"])


def test_two_directories_that_were_copied_into_one_are_refused(tmp_path):
    for name, events in ("a", "page-faults,context-switches"), ("b", "context-switches,page-faults"):
        with serve(tmp_path, "-e", events, "-I", "100", f"--data-dir={tmp_path / name}"):
            wait_until_held(tmp_path / name)
        time.sleep(1)  # files that were begun in one second have one name
    shutil.copytree(tmp_path / "a", tmp_path / "b", dirs_exist_ok=True)
    for _ in "before a collector has summed them", "after":
        result = ask(tmp_path / "b")
        assert (result.returncode, result.stdout) == (1, "") and "mixes the history of two collectors" in result.stderr
        with serve(tmp_path, *QUICK, f"--data-dir={tmp_path}/b"):
            wait_for(lambda: list((tmp_path / "b").glob("*.minutes")), "the sums")


def test_a_collector_that_was_stopped_answers_with_its_long_interval(tmp_path, subtree):
    history = tmp_path / "history"
    with serve(tmp_path, *QUICK, f"--data-dir={history}") as collector:
        wait_until_held(history)
        collector.process.send_signal(signal.SIGSTOP)
        stopped = time.time()
        cgload("faults", subtree.make("job"), 3000)
        time.sleep(3)
        resumed = time.time()
        collector.process.send_signal(signal.SIGCONT)
        wait_until_held(history)
        for source in history, tmp_path / "socket":
            for since in stopped + 0.3, resumed - 0.6:
                result = ask(source, f"--since=@{since}", f"--until=@{since + 0.3}", "-G", subtree.path("job"))
                assert 3000 <= faults(result) and "a long interval, so this is" in result.stderr


def shift(segment, seconds):
    """Copies a segment as if it had been recorded so much later."""
    data, at = bytearray(segment.read_bytes()), 0
    while at < len(data):
        times = struct.unpack_from("<4Q", data, at + 32)
        struct.pack_into("<4Q", data, at + 32, *(ns + seconds * 10**9 for ns in times))
        struct.pack_into("<I", data, at + 76, zlib.crc32(data[at : at + 76]))
        at += 80 + sum(struct.unpack_from("<II", data, at + 20))
    began, rest = segment.name.split("-", 1)
    later = datetime.strptime(began, "%Y%m%dT%H%M%SZ") + timedelta(seconds=seconds)
    segment.with_name(f"{later:%Y%m%dT%H%M%SZ}-{rest}").write_bytes(data)


def test_what_a_fast_clock_recorded_is_not_the_present(tmp_path):
    history = tmp_path / "history"
    with serve(tmp_path, *QUICK, f"--data-dir={history}"):
        wait_until_held(history)
    for segment in list(history.glob("2*")):
        if segment.suffix == ".intervals":
            shift(segment, 7200)
        segment.unlink()
    with serve(tmp_path, *QUICK, f"--data-dir={history}"):
        wait_until_held(history)
        assert end_of(rows(ask(history))[0]) > time.time() + 7000
        assert end_of(rows(ask(history, "--since=10s ago"))[0]) < time.time()
        began = time.time()
        screens = cgperf("top", "-b", "-n3", "-I100", f"--from={history}").stdout
        shown = re.findall(r"^cgperf top .* to (\d\d:\d\d:\d\d)", screens, re.M)
        meanwhile = {time.strftime("%T", time.gmtime(at)) for at in range(int(began) - 5, int(time.time()) + 2)}
        assert len(shown) == 3 and set(shown) <= meanwhile


def test_the_rows_of_a_unit_that_restarts_can_be_told_apart(tmp_path, subtree):
    with serve(tmp_path, "-I", "100"):
        for _ in range(2):
            unit = subtree.make("web.service")
            cgload("pingpong", unit, unit, 0, 20)
            unit.rmdir()
            time.sleep(1.1)
        wait_until_held(tmp_path / "socket")
        for command in "stat", "blame":
            table = cgperf(command, f"--from={tmp_path}/socket", "--last=1m", "-G", subtree.path("web.service")).stdout
            assert len(set(re.findall(r"web.service \(gone (\d\d:\d\d:\d\d)\)", table))) == 2, table


def test_kill_9_loses_at_most_two_seconds(tmp_path, subtree):
    """`make test-crash` kills a hundred times. Short intervals make a kill in mid-write likelier."""
    history, log, kept, worst = tmp_path / "history", tmp_path / "log", [], 0
    seed = int(os.environ.get("CGPERF_SEED", time.time()))
    chance = random.Random(seed)
    busy = [subtree.make(f"busy{i}") for i in range(100)]
    with subprocess.Popen([CGLOAD, "tick", "50", *busy], stdout=subprocess.DEVNULL) as load:
        try:
            for kill in range(KILLS):
                options = ["--listen=127.0.0.1:0", "--socket=none", f"--data-dir={history}", f"-I{[1000, 20][kill % 2]}"]
                with log.open("w") as errors, subprocess.Popen([CGPERF, "serve", *options], stderr=errors) as process:
                    try:
                        Collector(process, log)
                        ready = time.time()
                        time.sleep(chance.uniform(0, 2) + (2 if kill % 4 == 0 else 0))
                        killed = time.time()
                    finally:
                        process.send_signal(signal.SIGKILL)
                result = ask(history, "-I", "1000", "-G", subtree.path(), "-e", "context-switches")
                held = [(end_of(row), row["seconds"], row["events"]) for row in rows(result)]
                assert "damage" not in result.stderr and "warning" not in log.read_text(), seed
                assert held[: len(kept)] == kept, seed
                worst = max(worst, killed - max(ready, held[-1][0]))
                assert worst <= 2, seed
                kept = held
        finally:
            load.kill()
    print(f"{KILLS} kills; the most that one lost was {worst:.2f} s")


def test_top_survives_a_restart_and_steps_back_across_it(tmp_path, subtree):
    options, screen = [*QUICK, f"--data-dir={tmp_path}/history"], None
    try:
        with serve(tmp_path, *options):
            screen = Screen(tmp_path, [CGPERF, "top", "-I", "100", f"--from={tmp_path}/socket"], size=(120, 24))
            screen.wait_for_text("CPU%")
            screen.type(f"/{subtree.path()}\r")
            before = time.time()
            cgload("faults", subtree.make("brief"), 5000)
            (subtree.directory / "brief").rmdir()
            assert time.time() - before < 9
        screen.wait_for_text("NO COLLECTOR")
        with serve(tmp_path, *options):
            screen.wait(lambda lines: "NO COLLECTOR" not in lines[0] and subtree.path() in lines[1], "the new collector")
            screen.press("z")
            screen.wait_for_text("HISTORY")
            screen.type(f"@@{before - 0.2}\r")
            screen.wait_for_text("brief")
            screen.press("Space")
            screen.wait(lambda lines: re.search(r"ms to \d\d:", lines[0]) and "HISTORY" not in lines[0], "the present")
    finally:
        if screen:
            screen.close()


def test_top_moves_through_a_saved_file(tmp_path):
    command = ["env", "TZ=UTC", CGPERF, "top", f"--from={SAMPLE}", "--since=03:10:06", "-A"]
    with closing(Screen(tmp_path, command, size=(120, 40))) as screen:
        screen.wait_for_text("node-1  1.00s to 2026-03-01 03:10:07")
        screen.type("[")
        screen.wait_for_text("/indexer")
        screen.type("]]]")
        lines = screen.wait_for_text("to 2026-03-01 03:12:01")
        assert "stepped over a gap, 2026-03-01 03:10:08 to 03:12:00" in lines[-1]
        screen.type("@02:30\r")
        lines = screen.wait_for_text("to 2026-03-01 03:00:00")
        assert "per socket (not held per cpu)" in lines[1]
        screen.type("(")
        screen.wait_for_text("nothing older")


def holds(found, expected):
    """A later release may add fields."""
    if isinstance(expected, dict):
        return all(key in found and holds(found[key], value) for key, value in expected.items())
    if isinstance(expected, list):
        return len(found) == len(expected) and all(map(holds, found, expected))
    return found == expected


@pytest.mark.parametrize("source", ["directory", "saved.cgperf"])
@pytest.mark.parametrize("sample", sorted(SAMPLES.glob("format-*")), ids=lambda path: path.name)
def test_the_sample_of_each_format_gives_the_answers_that_it_always_gave(sample, source):
    questions = [json.loads(line) for line in (sample / "answers.jsonl").read_text().splitlines()]
    assert len(questions) >= 5
    for question in questions:
        command, *options = question["ask"]
        found = rows(ask(sample / source, *options, command=command))
        # The order in which causes are printed is no part of what is stored.
        for row in *found, *question["rows"]:
            row.get("causes", []).sort(key=lambda cause: cause["by_length"])
        assert holds(found, question["rows"]), (question["ask"], found)


def test_less_detail_than_was_asked_for_is_said():
    result = ask(SAMPLE, "--since=02:30", "--until=02:31", "-I", "1s", "--per-core", "--container=db")
    assert [(row["place"], row["seconds"]) for row in rows(result)] == [("S0", 3600), ("S1", 3600)]
    for said in "so this is 2026-03-01 02:00:00 to 03:00:00", "by socket, not by core", "longer steps than -I":
        assert said in result.stderr


@pytest.mark.parametrize("options, ends", [
    ([], ["03:12:02", "03:12:03", "03:12:04"]),
    (["--since=2026-03-01 03:10:06"], ["03:10:07", "03:10:08", "03:12:01"]),
])
def test_top_prints_as_many_screens_of_a_directory_as_it_is_asked_for(options, ends):
    screens = cgperf("top", "-b", "-n3", f"--from={SAMPLE.parent}/directory", *options).stdout
    assert re.findall(r"^cgperf top .* to 2026-03-01 (\S+)", screens, re.M) == ends


def test_an_event_has_the_name_that_was_typed():
    assert list(rows(ask(SAMPLE, "-e", "cs,cycles"))[0]["events"]) == ["cs", "cycles"]


@pytest.mark.parametrize("key", ["waits", "p50", "p99", "max"])
def test_blame_sorts_by_the_lengths_of_waits(key):
    values = [row[key] for row in rows(ask(SAMPLE, f"--sort={key.upper()}", command="blame"))]
    assert len(set(values)) > 2 and values == sorted(values, reverse=True)


def test_steps_follow_the_local_clock(monkeypatch):
    monkeypatch.setenv("TZ", "<+2052>-20:52")
    window = ["--since=2026-03-01T03:01:00Z", "--until=2026-03-01T03:10:00Z"]
    for step in "10m", "1h", "1d":
        table = cgperf("stat", f"--from={SAMPLE}", *window, "-I", step, "--depth=0").stdout
        assert re.findall(r"(\d\d:\d\d):00 \+2052: ", table) == ["00:00", "00:02"], table


def test_a_saved_selection_has_only_its_cgroups_and_says_what_it_lacks(tmp_path):
    saved = tmp_path / "saved"
    assert cgperf("save", "db", f"--from={SAMPLE}", "-o", saved).returncode == 0
    for command in "stat", "blame":
        assert rows(ask(saved, "--container=db", command=command)) == rows(ask(SAMPLE, "--container=db", command=command))
    for other, status in ("--cgroup=/kubepods", "partial"), ("--container=app", "not-counted"):
        assert {row["events"]["cpu-clock"]["status"] for row in rows(ask(saved, other))} == {status}


def test_a_path_is_one_row_across_a_reboot():
    (row,) = rows(ask(SAMPLE, "-G", "/kubepods"))
    assert (row["seconds"], row["removed"]) == (4212, False)


def test_an_event_that_was_not_counted_while_a_container_ran_is_no_zero():
    (row,) = rows(ask(SAMPLE, "--pod=api-5c*", "-e", "page-faults"))
    assert (row["events"]["page-faults"]["value"], row["events"]["page-faults"]["status"]) == (None, "not-counted")


def test_a_baseline_matches_containers_across_a_deploy_and_a_reboot(tmp_path):
    def clocks(*window):
        found = rows(ask(SAMPLE, *window, "--group-by=container"))
        return {row["cgroup"]: row["events"]["cpu-clock"]["value"] for row in found}

    earlier = ["--since=03:10:00", "--until=03:10:08"]
    now, before, early = clocks("--since=03:12"), clocks(*earlier), clocks("--since=03:10:00", "--until=03:10:04")
    assert cgperf("save", f"--from={SAMPLE}", *earlier, "-o", tmp_path / "before").returncode == 0
    for baseline, expected, scale in ("2m", early, 1), (tmp_path / "before", before, 0.5):
        changes = rows(ask(SAMPLE, "--since=03:12", f"--baseline={baseline}"))
        assert [(row["name"], row["presence"]) for row in changes] == [
            ("shop/api/app", "both"), ("shop/postgres-0/db", "both"), ("shop/reindex/indexer", "gone")]
        for row in changes:
            container, clock = row["labels"]["container"], row["events"]["cpu-clock"]
            assert (clock["value"], clock["baseline"]) == (now.get(container, 0), expected[container] * scale)
    (victim, *_) = rows(ask(SAMPLE, "--since=03:12", "--baseline=2m", "--container=app", command="blame"))
    assert sum(cause["change"] for cause in victim["causes"]) == pytest.approx(victim["events"]["cpu-wait"]["change"])
    assert "shop/postgres-0/db" in {cause["name"] for cause in victim["causes"]}
    options = [f"--from={SAMPLE}", "--since=03:12", "--baseline=2m", "--limit=1"]
    assert re.search(r"^shop/api/app +3.51ms +26.6ms +\+23.1ms +\+657%", cgperf("stat", *options).stdout, re.M)
    lines = list(csv.DictReader(cgperf("stat", *options, "--format=csv").stdout.splitlines()))
    assert {line["name"] for line in lines} == {"shop/api/app"} and float(lines[0]["value"]) == now["app"]


@pytest.mark.parametrize("words, said", [
    (["stat", f"--from={SAMPLE}", "--since=teatime"], "--since takes a time such as"),
    (["stat", f"--from={SAMPLE}", "--since=25:00"], "no such time"),
    (["stat", f"--from={SAMPLE}", "--since=1h ago", "--until=2h ago"], "--until must be later"),
    (["stat", f"--from={SAMPLE}", "--since=03:10", "--last=5m"], "either --last or --since"),
    (["stat", f"--from={SAMPLE}", "--duration=1s"], "asks about the past"),
    (["stat", f"--from={ROOT}/LICENSE"], "not a file that 'cgperf save' wrote"),
    (["stat", f"--from={SAMPLE}", "--baseline=nonesuch"], "a time such as 1h, or a saved file"),
    (["stat", f"--from={SAMPLE}", "--baseline=1h", "-I", "1s"], "takes no -I"),
    (["stat", f"--from={SAMPLE}", "-C", "0"], "held by socket"),
    (["save", f"--from={SAMPLE}"], "needs -o FILE"),
    (["save", "nonesuch", f"--from={SAMPLE}", "-o/dev/null"], "no cgroup of that time fits"),
    (["serve", "--check", "--retention=7"], "such as 12h or 30d"),
    (["serve", "--check", "--max-disk=1000"], "such as 500M or 2G"),
])
def test_a_mistake_gets_one_error_that_names_the_cure(words, said):
    result = cgperf(*words)
    assert result.returncode == 2 and said in result.stderr.splitlines()[-1]
