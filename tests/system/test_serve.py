"""cgperf serve on this kernel: what it exports, reloads, and clients that misbehave."""

import json
import os
import signal
import socket
import subprocess
import time
from contextlib import ExitStack

from serving import OVERHEAD, cgload, serve
from support import CGPERF, wait_for


def about(value, pages, processes=1):
    return value is not None and pages <= value <= pages + processes * OVERHEAD


def test_routes(tmp_path):
    with serve(tmp_path) as collector:
        plain = collector.request("/metrics?x=1")
        assert plain.headers["Content-Type"].startswith("text/plain; version=0.0.4")
        assert plain.headers["Content-Encoding"] is None
        assert b'\ncgperf_cpu_seconds_total{cgroup="/",kind="root",namespace="",pod="",container=""} ' in plain.body
        assert collector.request("/healthz/").body == b"ok\n"
        assert collector.request("/metrics", "HEAD").status == 200
        assert collector.request("/metrics", "POST").status == 405
        assert collector.request("/nothing").status == 404

        second = [CGPERF, "serve", f"--listen={collector.port}", "--socket=none"]
        refused = subprocess.run(second, capture_output=True, text=True, timeout=20)
        assert refused.returncode == 1 and "with --listen" in refused.stderr
    assert not (tmp_path / "socket").exists()


def test_a_path_made_again_is_one_series_that_never_falls(tmp_path, subtree):
    with serve(tmp_path, "--linger=1s", "-G", subtree.path(), "--depth=1") as collector:
        cgload("faults", subtree.make("a"), 10000)
        assert about(collector.scrape().faults(subtree.path("a")), 10000)
        (subtree.directory / "a").rmdir()
        cgload("faults", subtree.make("a"), 20000)
        total = collector.scrape().faults(subtree.path("a"))
        assert about(total, 30000, 2)

        (subtree.directory / "a").rmdir()
        page = collector.scrape_until(lambda page: page.faults(subtree.path("a")) is None)
        assert page.faults(subtree.path()) == total


def test_churn_folds_into_the_parent_and_leaves_nothing(tmp_path, subtree):
    options = ["-e", "page-faults", "-G", subtree.path(), "--depth=1", "--max-series=100"]
    with serve(tmp_path, *options, "--linger=1s") as collector:
        cgload("churn", subtree.directory, 1000, 100)
        cgload("faults", subtree.make("stays"), 500)
        page = collector.scrape()
        assert about(page.faults(subtree.path()), 100500, 1001)
        assert about(page.faults(subtree.path("stays")), 500)
        assert len(page.find("cgperf_events_total")) <= 50
        assert page.value("cgperf_folds_total") > 0
        assert "is folded into its parent" in collector.log()

        later = collector.scrape_until(lambda page: page.value("cgperf_series") == 4)
        assert later.faults(subtree.path()) == page.faults(subtree.path())


def test_a_thousand_cgroups_make_a_small_page_with_no_cpus_in_it(tmp_path, subtree):
    events = "cpu-clock,task-clock,cs,migrations,faults,minor-faults,major-faults,faults:u,faults:k,cs:k"
    with serve(tmp_path, "-e", events, "-G", subtree.path(), "--depth=1") as collector:
        cgload("churn", subtree.directory, 1000, 1)
        page = collector.scrape()
    assert len(page.find("cgperf_cpu_seconds_total")) == 1001
    assert len(page.find("cgperf_events_total")) == 9 * 1001
    assert not any("place" in sample.labels for sample in page.samples)
    assert len(page.text) < 3e6


def test_a_late_name_takes_the_series_over(tmp_path, subtree):
    container = "c0ffee" * 10 + "0123"
    scope = f"docker-{container}.scope"
    with serve(tmp_path, f"--host-root={tmp_path}") as collector:
        cgload("faults", subtree.make(scope), 5000)
        before = collector.scrape().find("cgperf_cpu_seconds_total", cgroup=subtree.path(scope))
        assert before[0].labels["container"] == container[:12]

        metadata = tmp_path / "var/lib/docker/containers" / container / "config.v2.json"
        metadata.parent.mkdir(parents=True)
        metadata.write_text(json.dumps({"Name": "/web", "Config": {"Image": "nginx:1"}}))
        page = collector.scrape_until(lambda page: page.find("cgperf_events_total", container="web"))
    (after,) = page.find("cgperf_cpu_seconds_total", cgroup=subtree.path(scope))
    assert (after.labels["image"], after.value) == ("nginx:1", before[0].value)


def test_places_and_metrics(tmp_path, subtree):
    metric = r"--metric=user_share=page\-faults:u / page\-faults"
    cpu = max(os.sched_getaffinity(0))
    with serve(tmp_path, "-A", metric, "-G", subtree.path()) as collector:
        cgload("on", cpu, "faults", subtree.directory, 5000)
        page = collector.scrape()
    there = {"cgroup": subtree.path(), "place": f"CPU{cpu}"}
    faults = page.value("cgperf_events_total", event="page-faults", **there)
    in_user_mode = page.value("cgperf_events_total", event="page-faults:u", **there)
    assert about(faults, 5000)
    assert abs(page.value("cgperf_metric", metric="user_share", **there) - in_user_mode / faults) < 1e-9
    assert sum(s.value for s in page.find("cgperf_events_total", event="page-faults")) == faults


def test_cadvisors_file_and_names(tmp_path, subtree):
    custom = {"type": 1, "config": ["0x2"], "name": "my faults"}
    core = {"events": [["page-faults", "my faults"]], "custom_events": [custom]}
    (tmp_path / "perf.json").write_text(json.dumps({"core": core}))
    with serve(tmp_path, f"--cadvisor-config={tmp_path}/perf.json") as collector:
        cgload("faults", subtree.directory, 5000)
        page = collector.scrape()
    for event in "page-faults", "my faults":
        assert about(page.value("container_perf_events_total", id=subtree.path(), event=event), 5000)
        assert page.value("container_perf_events_scaling_ratio", id=subtree.path(), event=event) == 1
    assert not page.find("cgperf_events_total")


def test_reloads_keep_totals_and_bad_ones_change_nothing(tmp_path, subtree):
    config = tmp_path / "serve.conf"
    config.write_text("event = page-faults\n")
    good = ["event = page-faults\nmax-series = 777", "event = cs,page-faults", "event = page-faults"]
    bad = {
        "event = page-faults\nlingr = 5": "line 2",
        "event = no-such-event": "no-such-event",
        "event = cs\nfor-each-cgroup = (": "(",
        "socket-group = root": "takes a restart",
    }
    with serve(tmp_path, f"--config={config}") as collector:
        cgload("faults", subtree.directory, 5000)
        for text, cause in bad.items():
            config.write_text(text)
            outcome = collector.reload()
            assert outcome.startswith("not reloaded") and cause in outcome
        assert collector.scrape().value("cgperf_config_last_reload_successful") == 0

        for done, text in enumerate(good, 2):
            config.write_text(text)
            assert collector.reload() == "reloaded\n"
            cgload("faults", subtree.directory, 5000)
            page = collector.scrape()
            assert about(page.faults(subtree.path()), 5000 * done, done)
            assert page.value("cgperf_config_last_reload_successful") == 1
            assert page.value("cgperf_series_limit") == (777 if "777" in text else 200000)
            assert bool(page.find("cgperf_events_total", event="cs")) == ("cs" in text)

        query = [CGPERF, "stat", f"--from={tmp_path}/socket", "--duration=10ms", "--format=json"]
        assert '"page-faults"' in subprocess.check_output(query, text=True, timeout=20)


def test_check_needs_no_privilege(tmp_path):
    def check(text):
        (tmp_path / "serve.conf").write_text(text)
        command = ["setpriv", "--bounding-set=-all", CGPERF, "serve", "--check", "--config=serve.conf"]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    assert check("event = page-faults").returncode == 0
    wrong = check("event = page-fualts")
    assert wrong.returncode == 2 and "page-faults" in wrong.stderr
    assert check("cpu = 8191").returncode == 2


def connect(collector, stack, data=b""):
    client = stack.enter_context(socket.socket())
    client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
    client.settimeout(20)
    client.connect(("127.0.0.1", collector.port))
    client.sendall(data)
    return client


def is_open(client):
    """Whether the collector still wants to hear from it."""
    try:
        client.send(b"x")
        time.sleep(0.01)
        client.send(b"x")
    except OSError:
        return False
    return True


def test_bad_clients_cannot_lock_a_scrape_out(tmp_path):
    with serve(tmp_path) as collector, ExitStack() as stack:
        assert connect(collector, stack, b"\x16\x03\x01\0junk\r\n\r\n").recv(12) != b"HTTP/1.1 200"
        huge = b"GET /metrics HTTP/1.1\r\nHost: a\r\nX: " + b"x" * (16 << 10) + b"\r\n\r\n"
        assert connect(collector, stack, huge).recv(12) == b"HTTP/1.1 431"
        connect(collector, stack, b"GET /metrics HTTP/1.0\r\n\r\n").close()

        stuck = [connect(collector, stack, b"GET /metr") for _ in range(100)]
        assert collector.request("/healthz").status == 200
        assert sum(map(is_open, stuck)) == 31
        assert collector.scrape().value("cgperf_build_info") == 1


def test_clients_that_do_not_read_hold_little_memory(tmp_path, subtree):
    parent = subtree.make("/".join(["x" * 200] * 4))
    with serve(tmp_path, "-G", subtree.path(), "--depth=5") as collector, ExitStack() as stack:
        cgload("churn", parent, 1200, 1)
        assert len(collector.request("/metrics").body) > 4 << 20
        for _ in range(8):
            connect(collector, stack, b"GET /metrics HTTP/1.0\r\n\r\n").recv(1)
            time.sleep(0.26)  # so that each has a page of its own

        def sockets():
            fds = f"/proc/{collector.process.pid}/fd"
            return subprocess.getoutput(f"ls -l {fds}").count("socket:")

        # The newest, two that fill the backlog, and the collector's two listeners.
        wait_for(lambda: sockets() <= 5, "the oldest clients to be cut off")
        assert collector.request("/metrics").status == 200


def test_the_defaults(tmp_path):
    """In namespaces of its own, so that the default port and socket are nobody else's."""
    script = f"""
        mount -t tmpfs none /run && ip link set lo up || exit
        {CGPERF} serve 2>{tmp_path}/log &
        until grep -qs serving {tmp_path}/log; do kill -0 $! || exit; sleep 0.05; done
        ss -Hltn; ls /run/cgperf; kill $!; wait $!
    """
    with subprocess.Popen(
        ["unshare", "--net", "--mount", "sh", "-c", script],
        stdout=subprocess.PIPE, text=True, start_new_session=True,
    ) as shell:
        try:
            output = shell.communicate(timeout=30)[0]
        except subprocess.TimeoutExpired:
            os.killpg(shell.pid, signal.SIGKILL)
            raise
    assert shell.returncode == 0
    assert output.count("LISTEN") == 1 and " 127.0.0.1:9579 " in output
    assert "cgperf.sock" in output
