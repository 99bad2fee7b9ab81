"""`cgperf why` on this kernel, and on a recording of real servers. tests/incidents has the full trial."""

import json
import os
import signal
import subprocess
from contextlib import ExitStack

import pytest
from golden import assert_facts, json_facts
from serving import serve
from support import BUILD, ROOT, WORKLOADS, cgperf

RECORDING = ROOT / "tests/fixtures/why/three.cgperf"
HOSTILE = "db'; touch pwned; '\x1bc"


def answer(*words):
    result = cgperf("why", "--format=json", *map(str, words))
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def paste(command, directory):
    environment = {**os.environ, "PATH": f"{BUILD}:{os.environ['PATH']}"}
    return subprocess.run(["bash", "-c", command], cwd=directory, env=environment, capture_output=True, text=True)


@pytest.fixture
def stuck_client(subtree):
    """web has asked a server that is frozen."""
    with ExitStack() as stack:

        def start(*words):
            process = stack.enter_context(subprocess.Popen([WORKLOADS / "cgask", *words], stdout=subprocess.PIPE, text=True))
            stack.callback(process.kill)
            return process, process.stdout.readline().strip()

        _, address = start("serve", subtree.make(HOSTILE), "127.0.0.1:0", "0")
        client, _ = start("ask", subtree.make("web"), address, "epoll", "1", "0")
        # It wakes often, and must not lose time to other work on the machine too.
        os.sched_setscheduler(client.pid, os.SCHED_FIFO, os.sched_param(1))
        (subtree.directory / HOSTILE / "cgroup.freeze").write_text("1")
        yield lambda: client.send_signal(signal.SIGUSR1)


def test_a_frozen_server_is_found_live_and_its_command_can_be_pasted(stuck_client, subtree, tmp_path):
    with serve(tmp_path, "-I", "200"):
        stuck_client()
        answers = [answer(subtree.path("web"), "--duration=1s", *more) for more in ([], ["--from", tmp_path / "socket"])]
        detail = paste(answers[1]["findings"][0]["next"] + " --duration=200ms --format=json", tmp_path)
    for line in answers:
        (finding,) = line["findings"]
        assert (finding["reason"], finding["via"]) == ("stopped", [subtree.path(HOSTILE)])
        assert finding["lost"] == pytest.approx(line["seconds"] * 1e9, rel=0.25)
    assert json.loads(detail.stdout)["cgroup"] == subtree.path(HOSTILE)
    assert not (tmp_path / "pwned").exists()


def test_three_real_incidents_are_found_in_a_saved_file(tmp_path):
    line = answer("web", "--from", RECORDING)
    found = {(each["reason"], os.path.basename(each["where"])) for each in line["findings"]}
    assert found == {("cpu-limit", "db.service"), ("lock", "app.service"), ("cpu-neighbour", "web.service")}
    assert_facts("json", "why web", json_facts(line))
    for finding in line["findings"]:
        assert os.path.basename(finding["where"]) in paste(finding["next"], tmp_path).stdout


def test_a_service_that_was_not_saved_is_not_called_healthy(tmp_path):
    saved = tmp_path / "web.cgperf"
    assert cgperf("save", "web", f"--from={RECORDING}", "-o", saved).returncode == 0
    assert {"cpu-wait", "blocked-reply"} <= set(answer("db", "--from", saved)["unmeasured"])
    assert not answer("web", "--from", saved)["unmeasured"]
    table = cgperf("why", "db", f"--from={saved}").stdout
    assert "db.service was left out" in table and "Checked" not in table
    assert "  left out of the saved file" in cgperf("why", "web", f"--from={saved}").stdout


def test_a_limit_that_held_for_a_part_of_the_window_has_no_share_used():
    def used(*window):
        result = cgperf("stat", "--unit=db", "-M", "cpu_limit_used", "--format=json", f"--from={RECORDING}", *window)
        return [json.loads(line)["metrics"]["cpu_limit_used"]["value"] for line in result.stdout.splitlines()]

    assert used() == [None]
    assert 90 < max(filter(None, used("-I", "2s"))) < 150
