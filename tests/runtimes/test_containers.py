"""Names, throttling and blame under each runtime, as an ordinary user gets them from the collector."""

import pytest
from asking import SPIN, ask, scrape, share, wait_for_series

pytestmark = pytest.mark.usefixtures("collector")

NSPAWN = "systemd-nspawn -q --read-only --console=pipe -D /opt/busybox -M {name}"
# How each runtime starts a container with a fifth of a CPU, removes it, and runs one to its end.
RUNTIMES = {
    "docker": ("docker run -d --network none --cpus 0.2 --name {name} {image}", "docker rm -f {name}",
               "docker run --rm --network none --name {name} {image}"),
    "podman": ("podman run -d --network none --cpus 0.2 --name {name} {image}", "podman rm -f -t 0 {name}",
               "podman run --rm --network none --name {name} {image}"),
    "containerd": ("ctr -n team run -d --cpus 0.2 {image} {name}", "ctr -n team tasks rm -f {name}",
                   "ctr -n team run --rm {image} {name}"),
    "nspawn": (f"systemd-run {NSPAWN} --property=CPUQuota=20%", "machinectl kill -s KILL {name}", NSPAWN),
}


@pytest.mark.parametrize("runtime", RUNTIMES)
def test_a_limited_container_is_named_and_its_limit_is_blamed(guest, busybox, runtime):
    name = f"limited-{runtime}"
    start, remove, _ = (command.format(name=name, image=busybox) for command in RUNTIMES[runtime])
    guest.run(f"{start} {SPIN}")
    try:
        guest.wait_for("pgrep -x hotspots")
        wait_for_series(guest, f'container="{name}"', "throttled")
        (row,) = ask(guest, f"stat --container {name} --duration 5s -e cpu-clock,throttled-time")
        assert (row["labels"]["kind"], row["labels"]["runtime"]) == ("container", runtime)
        assert row["labels"].get("image") == (busybox if runtime in ("docker", "podman") else None)
        assert row["labels"].get("namespace") == ("team" if runtime == "containerd" else None)
        assert 0.15 < share(row, "cpu-clock") < 0.25
        # The rest is 0.8, less what it waits for the guest's other work.
        assert 0.5 < share(row, "throttled-time") < 0.9
        (row,) = ask(guest, f"blame --container {name} --duration 3s")
        assert row["causes"][0]["kind"] == "throttled"
        assert row["causes"][0]["labels"]["container"] == name
    finally:
        guest.run(remove)


@pytest.mark.parametrize("runtime", RUNTIMES)
def test_a_neighbour_that_has_exited_is_blamed_by_name(guest, busybox, runtime):
    name = f"brief-{runtime}"
    run = RUNTIMES[runtime][2].format(name=name, image=busybox)
    # Not taskset: Linux 6.1 resets affinities when a runtime enables the cpuset controller.
    guest.run(f"systemd-run -u victim-{runtime} -p AllowedCPUs=1 /opt/busybox{SPIN}")
    try:
        guest.run(f"{run} /bin/taskset 2 /bin/hotspots split 2; sleep 3")
    finally:
        guest.run(f"systemctl stop victim-{runtime}")
    (row,) = ask(guest, f"stat --last 10m --container {name}")
    assert row["removed"] and row["events"]["cpu-clock"]["value"] >= 2e9
    (row,) = ask(guest, f"blame --last 10m --unit victim-{runtime}")
    behind_it = [cause for cause in row["causes"] if cause["labels"].get("container") == name]
    assert {cause["kind"] for cause in behind_it} == {"neighbour"}
    # The victim was runnable on that CPU for all of the neighbour's 2 s.
    assert sum(cause["wait"] for cause in behind_it) > 1.9e9


@pytest.mark.parametrize("runtime", ["docker", "podman"])
def test_a_rename_is_followed(guest, busybox, runtime):
    start, remove, _ = RUNTIMES[runtime]
    guest.run(f"{start.format(name=f'green-{runtime}', image=busybox)} {SPIN}")
    wait_for_series(guest, f'container="green-{runtime}"')
    guest.run(f"{runtime} rename green-{runtime} web-{runtime}")
    try:
        wait_for_series(guest, f'container="web-{runtime}"', seconds=15)
        assert not scrape(guest).find("cgperf_cpu_seconds_total", container=f"green-{runtime}")
        # A scrape reads at once, but history has the name only when the next interval is recorded.
        guest.wait_for(f"cgperf stat --last 5s --container web-{runtime} --format json | grep .", 5)
        assert len(ask(guest, f"stat --last 5s --container web-{runtime}")) == 1
    finally:
        guest.run(remove.format(name=f"web-{runtime}"))


def test_a_podman_pod_has_its_name_and_a_pause_container(guest, busybox):
    guest.run(f"podman pod create --network none --name shop; podman run -d --pod shop --name cart {busybox} {SPIN}")
    try:
        wait_for_series(guest, 'kind="pod"', 'pod="shop"')
        wait_for_series(guest, 'kind="pause"', 'pod="shop"')
        wait_for_series(guest, 'kind="container"', 'container="cart"', 'pod="shop"')
    finally:
        guest.run("podman pod rm -f -t 0 shop")


def test_dockers_directory_may_move_under_a_running_collector(guest, busybox):
    guest.run("""echo '{"data-root": "/srv/docker"}' >/etc/docker/daemon.json; systemctl restart docker""")
    try:
        guest.run(f"docker load -i /opt/busybox.tar; docker run -d --network none --name moved {busybox} /bin/sleep 999")
        wait_for_series(guest, 'container="moved"')
    finally:
        guest.run("docker rm -f moved; rm /etc/docker/daemon.json; systemctl restart docker")
