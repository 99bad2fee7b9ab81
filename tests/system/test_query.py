"""Asking a real collector, as root and as users without privilege."""

import json
import os
import random
import re
import shutil
import socket
import struct
import subprocess
import tempfile
from contextlib import closing, suppress
from pathlib import Path

import pytest
from containers import Container
from screen import Screen
from serving import cgload, serve
from support import CGLOAD, CGPERF, wait_for

NOBODY, GROUP = 65534, 54321
QUICK = ["-e", "page-faults,context-switches", "-I", "100"]
HELLO, RECALL = (b"cgperf\3" + struct.pack("<BQQ", kind, 0, 2**62) for kind in (1, 3))


@pytest.fixture
def public():
    """A directory that any user can enter, with a cgperf that any user can run."""
    with tempfile.TemporaryDirectory(prefix="cgperf-") as directory:
        os.chmod(directory, 0o755)
        os.chmod(shutil.copy(CGPERF, directory), 0o755)
        yield Path(directory)


def as_user(*groups):
    return ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", f"--groups={','.join(map(str, (NOBODY, *groups)))}"]


def stat(public, *options, wrapper=()):
    command = [*wrapper, public / "cgperf", "stat", "--format=json", *options]
    return subprocess.run(command, capture_output=True, text=True, timeout=30, check=False)


def ask(public, *options, wrapper=()):
    return stat(public, "--from", public / "socket", *options, wrapper=wrapper)


def rows(result):
    assert result.returncode == 0, result.stderr
    return [json.loads(line) for line in result.stdout.splitlines()]


def faults(row):
    return row["events"]["page-faults"]["value"]


def removed_row(public, *options):
    """Waits until the collector's past has the removal."""

    def found():
        lines = ask(public, "--last=1m", *options).stdout.splitlines()
        return next((row for row in map(json.loads, lines) if row["removed"]), None)

    return wait_for(found, "the removal to be in the history")


def test_the_past_has_the_exact_faults_of_a_removed_cgroup(subtree, public):
    with serve(public, *QUICK) as collector:
        job = subtree.make("job")
        ours = ["-e", "page-faults", "-G", subtree.path("job"), "-o", "-"]
        [counted_here] = rows(stat(public, *ours, "--", CGLOAD, "faults", job, "10000"))
        job.rmdir()
        assert 10000 <= faults(counted_here) < 11000
        assert faults(removed_row(public, "-G", subtree.path("job"))) == faults(counted_here)

        by_cpu = rows(ask(public, "--last=1m", "-A", "-G", subtree.path("job")))
        in_steps = rows(ask(public, "--last=1m", "-I", "70", "-G", subtree.path()))
        assert len(by_cpu) == os.cpu_count()
        assert sum(map(faults, by_cpu)) == sum(map(faults, in_steps)) == faults(counted_here)
        assert collector.scrape().faults(subtree.path()) == faults(counted_here)


def test_the_past_names_a_container_whose_files_are_gone(subtree, public):
    app = Container(subtree, public, "app", pod="shop/web-0")
    with serve(public, *QUICK, "--host-root", app.host_root):
        with app:
            wait_for(lambda: ask(public, "--last=1m", "--container=app").stdout, "its name")
        row = removed_row(public, "--container=app", "--pod=web-0")
    assert row["cgroup"] == app.path and faults(row) > 0


def test_a_live_query_covers_its_command_and_shows_idle_cgroups(subtree, public):
    busy, _ = subtree.make("busy"), subtree.make("idle")
    with serve(public, *QUICK) as collector:
        options = ["-G", subtree.path("*"), "-o", "-", "--", CGLOAD, "faults", busy, "5000"]
        counts = {row["cgroup"]: faults(row) for row in rows(ask(public, *options))}
        scraped = collector.scrape().faults(subtree.path("busy"))
    assert 5000 <= counts[subtree.path("busy")] == scraped
    assert counts[subtree.path("idle")] == 0


def test_only_the_group_may_ask(public):
    with serve(public, *QUICK, f"--socket-group={GROUP}"):
        assert rows(ask(public, "--duration=1ms", wrapper=as_user(GROUP)))
        refused = ask(public, "--duration=1ms", wrapper=as_user())
    assert (refused.returncode, refused.stdout) == (1, "")
    assert f"only root and the group {GROUP} may ask" in refused.stderr


def test_a_user_without_privilege_is_served_by_the_default_socket(public, tmp_path):
    own_run = ["unshare", "--mount", "sh", "-c", 'mount -t tmpfs tmpfs /run && exec "$@"', "sh"]
    default = ["--socket=/run/cgperf/cgperf.sock", f"--socket-group={GROUP}"]
    with serve(public, *QUICK, *default, wrapper=own_run) as collector:
        there = ["nsenter", "--mount", f"--target={collector.process.pid}"]
        served = rows(stat(public, "--duration=1ms", wrapper=there + as_user(GROUP)))
        refused = stat(public, "--duration=1ms", wrapper=there + as_user())
        with closing(Screen(tmp_path, [*there, *as_user(GROUP), public / "cgperf", "top"])) as top:
            top.wait_for_text("LOST%")
    assert "/" in {row["cgroup"] for row in served}
    assert refused.returncode == 1 and "/run/cgperf/cgperf.sock" in refused.stderr


def test_asking_for_what_the_collector_lacks(public):
    with serve(public, *QUICK):
        lacking = ask(public, "--duration=1ms", "-e", "cpu-migrations")
        assert rows(ask(public, "--duration=1ms"))
        too_long = ask(public, "--last=10m")
    assert lacking.returncode != 0
    assert re.search("cpu-migrations.*page-faults, context-switches", lacking.stderr, re.S)
    assert re.search(r"holds only .* of that time; .* --data-dir", too_long.stderr)
    assert 0 < rows(too_long)[0]["seconds"] < 30


def test_a_second_collector_leaves_the_socket_alone(public):
    with serve(public, *QUICK):
        command = [CGPERF, "serve", "--listen=127.0.0.1:0", f"--socket={public}/socket"]
        second = subprocess.run(command, capture_output=True, text=True, timeout=30, check=False)
        assert second.returncode == 1 and "already answers" in second.stderr
        assert rows(ask(public, "--duration=1ms"))
    assert not (public / "socket").exists()


def test_junk_and_deaf_clients_do_not_disturb_the_collector(subtree, public):
    def dial(data):
        client = socket.socket(socket.AF_UNIX)
        client.connect(str(public / "socket"))
        with suppress(BlockingIOError, ConnectionError):
            client.send(data, socket.MSG_DONTWAIT)
        return client

    def resident():
        status = Path(f"/proc/{collector.process.pid}/status").read_text()
        return int(re.search(r"RssAnon:\s*(\d+)", status)[1]) << 10

    with serve(public, *QUICK) as collector:
        cgload("churn", subtree.make("churn"), 500, 1)
        assert rows(ask(public, "--duration=1ms"))
        before = resident()
        junk = random.Random(1)
        for size in range(200):
            dial(HELLO * (size % 2) + junk.randbytes(size * size)).close()
        deaf = [dial(HELLO + RECALL * 5000) for _ in range(20)]

        job = subtree.make("job")
        cgload("faults", job, 3000)
        job.rmdir()
        row = removed_row(public, "-G", subtree.path("job"))
        assert 3000 <= faults(row) == collector.scrape().faults(subtree.path("job"))
        # They asked for 20 x 5,000 answers of tens of kilobytes each.
        assert resident() - before < 16 << 20
        for client in deaf:
            client.close()


def test_patience_with_a_silent_peer_ends(public):
    """Both waits run at once: 10 s for a collector that says nothing, 30 s for an HTTP client."""
    with serve(public, *QUICK) as collector, socket.socket(socket.AF_UNIX) as mute:
        with socket.create_connection(("127.0.0.1", collector.port), timeout=60) as idle:
            mute.bind(str(public / "mute"))
            mute.listen()
            result = stat(public, "--from", public / "mute", "--duration=1ms")
            assert result.returncode == 1 and "not answered for 10 seconds" in result.stderr
            assert idle.recv(1) == b""
