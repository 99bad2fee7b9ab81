"""`cgperf profile --off-cpu` against threads that block for known times."""

import gzip
import re
import signal
import subprocess
import sys
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

import pytest
from profiling import build_c, in_cgroup, report, run, sampling
from support import WORKLOADS, wait_for

CGBLOCK = WORKLOADS / "cgblock"
MS = 10**6


def own_times(ours):
    """By the clock of `cgblock known`."""
    times = {name: int(ns) for name, ns in re.findall(r"(\w+) slept (\d+)", ours.messages)}
    assert len(times) == 3 and sum(times.values()) > 1700 * MS
    return times


@pytest.mark.parametrize("way", ["auto", "dwarf"])
def test_known_times_are_right_within_2_percent(way):
    ours = report("--off-cpu", "--call-graph", way, "--", CGBLOCK, "known")
    known = own_times(ours)
    assert {name: ours.nanoseconds(name) for name in known} == pytest.approx(known, rel=0.02)
    assert [row["children"] for row in ours.rows if row["symbol"] == "short_naps"] == [10]
    assert ours.nanoseconds("hrtimer_nanosleep") == pytest.approx(sum(known.values()), rel=0.02)
    assert ours.values("lost") == {0}


def test_frame_pointers_give_the_same_time(tmp_path):
    """libc has none, so the caller of its usleep is not among the frames."""
    app = build_c(tmp_path / "app", "-fno-omit-frame-pointer", source="../../workloads/cgblock.c")
    ours = report("--off-cpu", "--call-graph", "fp", "--", app, "known")
    assert ours.nanoseconds("hrtimer_nanosleep") == pytest.approx(sum(own_times(ours).values()), rel=0.02)
    assert ours.nanoseconds("main") > 0


def all_asleep(pid):
    tasks = Path(f"/proc/{pid}/task").iterdir()
    return all("\nState:\tS" in (task / "status").read_text() for task in tasks)


def start_hung(subtree):
    with subprocess.Popen(in_cgroup(subtree.directory, "setsid", "sh", "-c", '"$0" hung & echo $!', CGBLOCK),
                          stdout=subprocess.PIPE, text=True) as shell:  # fmt: skip
        pid, _ = sorted([shell.stdout.readline(), shell.stdout.readline()])
    wait_for(lambda: all_asleep(int(pid)), "the threads to block")


@pytest.fixture
def hung(subtree):
    """The options that profile five threads, which never run. The subtree's removal ends them."""
    start_hung(subtree)
    return "--off-cpu", "-G", subtree.path(), "--duration", "200ms"


def test_threads_that_never_run_are_blocked_for_the_whole_profile(hung):
    ours = report(*hung)
    whole = ours.nanoseconds("wait_for_lock")
    assert whole >= 200 * MS
    assert ours.nanoseconds("wait_for_work") == 3 * whole
    assert ours.nanoseconds("wait_for_signal") == ours.nanoseconds("main") == whole
    assert ours.values("period") == {5 * whole}


def test_a_wait_that_is_not_over_at_the_end_counts(subtree):
    with sampling("--off-cpu", "-G", subtree.path()) as ours:
        start_hung(subtree)
        subprocess.run(["sleep", "0.2"], check=True)
    assert ours.nanoseconds("wait_for_lock") >= 200 * MS


def test_idle_threads_can_be_hidden(hung):
    ours = report(*hung, "--hide-idle")
    assert ours.percent("wait_for_lock") == 100
    assert "hidden as asked: 4 waits," in ours.messages
    ours = report(*hung, "--hide", "^pool$", "--hide", "for_lock")
    assert ours.percent("wait_for_signal") == 100


def test_a_reply_with_a_time_out_is_not_idle_but_a_listener_is():
    script = """if True:
        import socket, threading
        listener = socket.create_server(("127.0.0.1", 0))
        threading.Thread(target=listener.accept, daemon=True).start()
        unserved = socket.create_server(("127.0.0.1", 0))
        client = socket.create_connection(unserved.getsockname(), timeout=0.3)
        client.send(b"?")
        try:
            client.recv(1)
        except TimeoutError:
            pass"""
    ours = report("--off-cpu", "--hide-idle", "--", sys.executable, "-c", script)
    assert ours.nanoseconds("do_sys_poll") > 250 * MS
    assert "inet_csk_accept" not in ours.values("symbol")
    assert "hidden as asked" in ours.messages


@pytest.mark.parametrize("how", ["read", "epoll", "reader"])
def test_a_wait_for_a_reply_names_its_server_and_a_pause_on_the_same_socket_is_idle(subtree, how):
    cgask = CGBLOCK.with_name("cgask")
    for name in "server", "client":
        (subtree.directory / name).mkdir()
    server = subprocess.Popen([cgask, "serve", subtree.directory / "server", "127.0.0.1:0", "100000"],
                              stdout=subprocess.PIPE, text=True)  # fmt: skip
    address = server.stdout.readline().strip()
    client = subprocess.Popen([cgask, "ask", subtree.directory / "client", address, how, "3", "100"],
                              stdout=subprocess.PIPE, text=True)  # fmt: skip
    client.stdout.readline()
    with sampling("--off-cpu", "--hide-idle", "-G", subtree.path()) as ours:
        client.send_signal(signal.SIGUSR1)
        slept = int(client.communicate()[0].split()[-1])
    frame = f"[reply from {subtree.path()}/server]"
    assert ours.nanoseconds(frame) == pytest.approx(slept, rel=0.03)
    assert ours.nanoseconds(frame) > 0.97 * ours.rows[0]["period"]


def test_every_format_has_the_waits(hung, tmp_path):
    weights = Counter()
    for line in run(*hung, "--format", "folded").stdout.splitlines():
        weights[re.search(r"wait_for_(lock|work|signal)", line)[1]] += int(line.split()[-1])
    assert weights["work"] == 3 * weights["lock"] >= 600 * MS
    graph = ElementTree.fromstring(run(*hung, "--format", "svg").stdout)
    titles = "\n".join(title.text for title in graph.iterfind(".//{*}title"))
    assert re.search(r"wait_for_work \(3 waits, \S+ blocked, 60.00%\)", titles)
    run(*hung, "-o", tmp_path / "waits.pb.gz")
    pprof = gzip.decompress((tmp_path / "waits.pb.gz").read_bytes())
    assert all(text in pprof for text in (b"off-cpu", b"nanoseconds", b"wait_for_lock"))


@pytest.mark.parametrize("shown", [False, True])
def test_waiting_for_a_cpu_is_not_blocking(shown, tmp_path):
    delays = tmp_path / "delays"
    options = ["--cpu-wait"] if shown else []
    ours = report("--off-cpu", *options, "--", "sh", "-c", f"exec {CGBLOCK} queued >{delays}")
    by_kernel = sum(map(int, delays.read_text().split()))
    assert by_kernel > 400 * MS
    # The rest is the main thread's, and what came before and after the spinning.
    assert ours.rows[0]["cpu_wait"] >= 0.98 * by_kernel
    if shown:
        assert ours.nanoseconds("[waiting for a CPU]") == ours.rows[0]["cpu_wait"]
        assert ours.nanoseconds("spin") == pytest.approx(by_kernel, rel=0.05)
    else:
        assert ours.nanoseconds("spin") < 0.02 * by_kernel


@pytest.mark.parametrize("options", [[], ["--cpu-wait"]])
def test_a_new_threads_wait_for_its_first_turn_counts(options, tmp_path):
    delays = tmp_path / "delays"
    ours = report("--off-cpu", *options, "--", "sh", "-c", f"exec {CGBLOCK} born >{delays}")
    by_kernel = sum(map(int, delays.read_text().split()))
    assert by_kernel > 400 * MS
    assert ours.rows[0]["cpu_wait"] >= 0.98 * by_kernel
    assert "warning" not in ours.messages
