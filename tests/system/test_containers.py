"""Real containers, counted and named by `cgperf stat`."""

import json
import signal
import subprocess
from contextlib import contextmanager

from containers import Container
from support import CGPERF, wait_for

PAGES = 2000


def touch(container, pages):
    """In buffers too small for a huge page. Starting each command faults some more."""
    for _ in range(pages // 250):
        container.run("dd if=/dev/zero of=/dev/null bs=1000k count=1 2>/dev/null")


@contextmanager
def counting(directory, *options):
    """Counts while the block runs. What it yields then has the output and the messages."""
    log = directory / f"stat-{len(list(directory.iterdir()))}.log"
    command = [CGPERF, "stat", "-v", "-e", "page-faults", "--host-root", directory / "host", *options]
    with log.open("w") as errors:
        process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=errors, text=True)
    try:
        wait_for(lambda: "cgperf: counting\n" in log.read_text(), "cgperf to start")
        yield process
        process.send_signal(signal.SIGINT)
        process.output = process.communicate(timeout=20)[0]
        process.messages = log.read_text()
        assert process.returncode == 0, process.messages
    finally:
        process.kill()
        process.wait()


def rows(process):
    return [json.loads(line) for line in process.output.splitlines()]


def faults(row):
    return row["events"]["page-faults"]["value"]


def test_a_container_is_counted_and_named(subtree, tmp_path):
    web = Container(subtree, tmp_path, "web", image="docker.io/library/busybox:1.35")
    with (
        counting(tmp_path, "--container", "web", "--format", "json") as by_name,
        counting(tmp_path, "--image", "busybox", "--container", web.id[:12]) as table,
        counting(tmp_path, "--container", "wbe") as mistyped,
        web,
    ):
        touch(web, 10 * PAGES)
    [row] = rows(by_name)
    assert (row["cgroup"], row["removed"]) == (web.path, True)
    assert row["labels"] == {
        "kind": "container",
        "unit": f"docker-{web.id}.scope",
        "container": "web",
        "container_id": web.id,
        "image": "docker.io/library/busybox:1.35",
        "runtime": "docker",
    }
    assert 10 * PAGES <= faults(row) < 20 * PAGES
    assert "web" in table.output and web.id not in table.output
    assert "no container matches 'wbe'; the nearest is 'web'" in mistyped.messages


def test_containers_are_grouped_by_pod(subtree, tmp_path):
    json_for = ["--namespace", "shop", "--format", "json", "--group-by"]
    with (
        Container(subtree, tmp_path, "app", pod="shop/web-0") as app,
        Container(subtree, tmp_path, "proxy", pod="shop/web-0") as proxy,
        Container(subtree, tmp_path, "db", pod="shop/db-0") as db,
        Container(subtree, tmp_path, "agent", pod="other/agent-0") as agent,
        counting(tmp_path, *json_for, "pod") as by_pod,
        counting(tmp_path, *json_for, "container") as by_container,
    ):
        for container, pages in ((app, PAGES), (proxy, 2 * PAGES), (db, 4 * PAGES), (agent, PAGES)):
            touch(container, pages)
    pods = {row["labels"]["pod"]: faults(row) for row in rows(by_pod)}
    containers = {row["labels"]["container"]: faults(row) for row in rows(by_container)}
    assert PAGES <= containers["app"] < 2 * PAGES <= containers["proxy"] < 4 * PAGES
    assert 4 * PAGES <= containers["db"] < 8 * PAGES
    assert pods == {"web-0": containers["app"] + containers["proxy"], "db-0": containers["db"]}
    assert "not-for-cgperf" not in by_pod.output + by_pod.messages
