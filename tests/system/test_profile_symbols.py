"""Where `cgperf profile` finds names: in containers, in debug files, and in no hostile file."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from containers import Container
from profiling import CLOCK, STATIC, WITH_POINTERS, in_cgroup, report, sampling, with_symbol
from support import wait_for


def names_in(ours, dso):
    return {row["symbol"] for row in ours.rows if row["dso"] == dso}


def profile_container(subtree, tmp_path, files, command, prepare=lambda container: None):
    """The container is made after sampling starts, and is gone, files and all, by the report."""
    (tmp_path / "host").mkdir()
    with sampling(*CLOCK, "--container", "web", "--host-root", tmp_path / "host") as ours:
        with Container(subtree, tmp_path, "web", files=files) as container:
            (container.rootfs / "tmp").mkdir(exist_ok=True)
            prepare(container)
            container.run(command)
    assert not container.rootfs.exists()
    assert ours.values("cgroup") == {container.path}
    assert ours.rows[0]["labels"]["container"] == "web"
    return ours


def test_the_containers_binary_wins_over_the_hosts_at_the_same_path(subtree, tmp_path):
    hosts = with_symbol("of_the_host", tmp_path, STATIC, "heavy")
    ours = profile_container(subtree, tmp_path, {str(hosts): STATIC}, f"{hosts} split 0.3")
    assert ours.percent("heavy", "self") > 15
    assert "of_the_host" not in ours.values("symbol")


def test_brief_processes_are_named_through_the_containers_other_ones(subtree, tmp_path):
    hosts = with_symbol("of_the_host", tmp_path, STATIC, "heavy")
    command = f"for i in 1 2 3 4 5 6 7 8; do {hosts} split 0; done; sleep 0.3"
    ours = profile_container(subtree, tmp_path, {str(hosts): STATIC}, command)
    assert "heavy" in ours.values("symbol")


def test_jit_code_is_named_by_the_containers_own_pid_and_tmp(subtree, tmp_path):
    command = "sh -c 'exec /app jit 0.3 /tmp/perf-$$.map'"
    ours = profile_container(subtree, tmp_path, {"/app": STATIC}, command)
    assert ours.percent("generated code", "self") > 50


def make_fifo(path, _):
    os.mkfifo(path)


def link_out_of_the_root(path, outside):
    path.symlink_to(f"/../../../../../../../..{outside}")


def leave_from_an_earlier_process(path, outside):
    shutil.copy(outside, path)
    os.utime(path, (1, 1))


def plant_as_another_user(path, outside):
    shutil.copy(outside, path)
    os.chown(path, 65534, 65534)


def make_just_too_large(path, outside):
    shutil.copy(outside, path)
    os.truncate(path, (256 << 20) + 1)


@pytest.mark.parametrize(
    ("plant", "reason"),
    [
        (make_fifo, "not a regular file"),
        (link_out_of_the_root, "no such file"),
        (leave_from_an_earlier_process, "older than the process"),
        (plant_as_another_user, "another user"),
        (make_just_too_large, "larger than 256 MiB"),
    ],
)
def test_a_hostile_perf_map_is_refused(plant, reason, subtree, tmp_path):
    outside = tmp_path / "outside.map"
    outside.write_text("0 ffffffffffff planted\n")

    def prepare(container):
        container.run("sh -c 'echo $$ >/pid; until [ -e /go ]; do :; done; exec /app jit 0.6' &")
        container.run("until [ -s /pid ]; do :; done")
        pid = (container.rootfs / "pid").read_text().strip()
        plant(container.rootfs / f"tmp/perf-{pid}.map", outside)

    ours = profile_container(subtree, tmp_path, {"/app": STATIC}, ": >/go; wait", prepare)
    assert "planted" not in ours.values("symbol")
    assert reason in ours.messages


def split_off_debug_file(directory):
    """Returns a stripped hotspots, its debug file, and that file's place below a debug directory."""
    app, debug = directory / "app", directory / "app.debug"
    subprocess.run(["objcopy", "--only-keep-debug", STATIC, debug], check=True)
    subprocess.run(["objcopy", "-S", f"--add-gnu-debuglink={debug}", STATIC, app], check=True)
    notes = subprocess.check_output(["readelf", "-n", app], text=True)
    head, tail = re.search(r"ID: (..)(\w+)", notes).groups()
    return app, debug, Path(f".build-id/{head}/{tail}.debug")


@pytest.mark.parametrize("place", ["/usr/lib/debug/{by_id}", "/.debug/app.debug"])
def test_a_debug_file_in_the_container(place, subtree, tmp_path):
    app, debug, by_id = split_off_debug_file(tmp_path)
    files = {"/app": app, place.format(by_id=by_id): debug}
    assert profile_container(subtree, tmp_path, files, "/app split 0.3").percent("heavy") > 15


def test_hostile_debug_files_are_passed_over(subtree, tmp_path):
    app, debug, by_id = split_off_debug_file(tmp_path)

    def plant(container):
        os.mkfifo(container.rootfs / "app.debug")
        (container.rootfs / "usr/lib/debug" / by_id).parent.mkdir(parents=True)
        (container.rootfs / "usr/lib/debug" / by_id).symlink_to(debug)

    files = {"/app": app, "/.debug/app.debug": WITH_POINTERS}
    ours = profile_container(subtree, tmp_path, files, "/app split 0.3", plant)
    assert {name[:6] for name in names_in(ours, "app")} == {"app+0x"}


def test_the_functions_of_a_stripped_program_are_told_apart(tmp_path):
    subprocess.run(["strip", "-o", tmp_path / "app", WITH_POINTERS], check=True)
    names = names_in(report(*CLOCK, "--", tmp_path / "app", "split", "0.1"), "app")
    table = subprocess.check_output(["nm", WITH_POINTERS], text=True)
    starts = re.findall(r"(\w+) t (?:split|heavy|recurse|ping|pong)$", table, re.MULTILINE)
    assert len(starts) == 5
    assert {f"app+{int(start, 16):#x}" for start in starts} <= names


def test_a_debug_directory_of_ours(tmp_path):
    app, debug, by_id = split_off_debug_file(tmp_path)
    (tmp_path / by_id).parent.mkdir(parents=True)
    debug.rename(tmp_path / by_id)
    assert report(*CLOCK, "--debug-dir", tmp_path, "--", app, "split", "0.1").percent("heavy") > 15


def test_a_corrupt_elf_file_that_still_runs(tmp_path):
    image = bytearray(STATIC.read_bytes())
    sections = int.from_bytes(image[0x28:0x30], "little")
    image[sections:] = b"\xff" * (len(image) - sections)
    app = tmp_path / "app"
    app.write_bytes(image)
    app.chmod(0o755)
    ours = report(*CLOCK, "--call-graph", "dwarf", "--", app, "split", "0.1")
    assert "not a well-formed ELF file" in ours.messages
    assert names_in(ours, "app") == {"[unknown]"}


def test_a_binary_that_is_overwritten_gets_no_names_from_its_successor(tmp_path):
    successor = with_symbol("successor", tmp_path, STATIC, "heavy")
    app = shutil.copy(STATIC, tmp_path / "first")
    ours = report(*CLOCK, "--", "sh", "-c", f"{app} split 0.2; cat {successor} >{app}")
    assert "successor" not in ours.values("symbol")
    assert re.search("overwritten|replaced", ours.messages)


def test_a_deleted_binary_that_was_running_before_we_started(subtree, tmp_path):
    app = Path(shutil.copy(STATIC, tmp_path / "app"))
    with subprocess.Popen(in_cgroup(subtree.directory, app, "split", "100")) as process:
        try:
            wait_for(lambda: Path(f"/proc/{process.pid}/exe").resolve() == app, "the workload")
            app.unlink()
            ours = report(*CLOCK, "-G", subtree.path(), "--duration", "300ms")
        finally:
            process.kill()
    assert "heavy" in ours.values("symbol")


def test_an_overlay_root_after_the_process_is_gone(tmp_path):
    for name in ("lower", "upper", "work", "root"):
        (tmp_path / name).mkdir()
    script = f"""cd {tmp_path} && mount -t tmpfs none lower && cp {STATIC} lower/app &&
        mount -t overlay none -o lowerdir=lower,upperdir=upper,workdir=work root &&
        kill -STOP $PPID && root/app split 0.1; kill -CONT $PPID; sleep 0.3"""
    assert "heavy" in report(*CLOCK, "--", "unshare", "--mount", "sh", "-c", script).values("symbol")


def test_an_unwinding_table_that_asks_for_gigabytes_gets_none():
    script = f"{WITH_POINTERS} greedy 0.1; sleep 0.3; grep VmHWM /proc/$PPID/status >&2"
    ours = report(*CLOCK, "--call-graph", "dwarf", "--", "sh", "-c", script)
    assert ours.percent("greedy", "self") > 50
    assert int(re.search(r"VmHWM:\s+(\d+) kB", ours.messages)[1]) < 1 << 20
