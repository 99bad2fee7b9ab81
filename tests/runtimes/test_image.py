"""The image of deploy/Containerfile, run with the commands in docs/deployment.md."""

import pytest
from asking import METRICS, SPIN, documented, wait_for_series


@pytest.mark.parametrize("runtime", ["docker", "podman"])
def test_the_documented_command_serves_names_on_a_stock_host(guest, busybox, image, runtime):
    assert guest.run("sysctl -n kernel.perf_event_paranoid") == "3\n"
    guest.run(f"{runtime} load -i {image}; {documented(f'{runtime} run')}")
    try:
        guest.run(f"{runtime} run -d --network none --cpus 0.2 --name beside {busybox} {SPIN}")
        wait_for_series(guest, 'container="beside"', f'image="{busybox}"', seconds=120)
        assert "403" in guest.attempt(f"runuser -u nobody -- {METRICS}").stderr
        (row,) = guest.rows(f"{runtime} exec cgperf cgperf blame --last 1m --container beside --format json")
        assert row["causes"][0]["kind"] == "throttled"
    finally:
        print(guest.run(f"{runtime} logs cgperf 2>&1; {runtime} kill beside; {runtime} rm -f cgperf beside"))
