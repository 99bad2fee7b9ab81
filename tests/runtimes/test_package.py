"""The Debian package under systemd."""

import os
import subprocess
from pathlib import Path

import pytest
from asking import AS_ANN, METRICS, ask, scrape, wait_for_series
from guest import HERE

CONFIG = "/etc/cgperf/serve.conf"
MAIN_PID = "systemctl show --value -p MainPID cgperf"


def test_an_upgrade_keeps_the_history_and_an_edited_configuration(guest):
    old = subprocess.check_output([HERE / "build-old-package", os.environ["CGPERF_OLD_RELEASE"]], text=True)
    guest.put({"old.deb": Path(old.strip())})
    guest.run(f"""
        dpkg --install /opt/old.deb
        echo 'max-series = 54321' >>{CONFIG}
        systemctl enable --now cgperf
        adduser ann cgperf""")
    try:
        guest.wait_for("cgperf stat --last 1m")
        since, until = guest.run("date -u +%FT%TZ; sleep 5; date -u +%FT%TZ; sleep 3").split()
        question = f"stat --unit cgperf -e cpu-clock,context-switches,cpu-wait --since {since} --until {until}"
        (recorded,), before = ask(guest, question), guest.run(MAIN_PID)
        guest.run("dpkg --install --force-confold /opt/cgperf.deb; systemctl is-enabled cgperf")
        assert guest.run(MAIN_PID) not in (before, "0\n")
        wait_for_series(guest, "cgperf_cpu_wait_seconds_total{")
        assert scrape(guest).value("cgperf_series_limit") == 54321
        assert ask(guest, "blame --last 1m")
        (kept,) = ask(guest, question)
        assert recorded["events"]["cpu-clock"]["value"] > 0
        assert (kept["seconds"], kept["events"]) == (recorded["seconds"], recorded["events"])
    finally:
        guest.run("dpkg --purge cgperf")


def test_members_of_the_group_need_no_sudo(guest, collector):
    (row,) = ask(guest, "stat --unit cgperf --duration 2s")
    assert row["events"]["cpu-clock"]["value"] > 0
    guest.run(f"{AS_ANN} tmux new-session -d -x 120 -y 40 cgperf top")
    guest.wait_for(f"{AS_ANN} tmux capture-pane -p | grep cgperf.service")
    guest.run(f"{AS_ANN} tmux kill-server")
    outsider = guest.attempt("runuser -u nobody -- cgperf stat --last 1m")
    assert outsider.status == 1 and "group" in outsider.stderr


def test_the_group_and_a_prometheus_that_is_installed_later_may_scrape(guest, collector):
    assert "cgperf_build_info" in guest.run(f"{AS_ANN} {METRICS}")
    assert "--scrape-user nobody" in guest.run(f"runuser -u nobody -- {METRICS.replace('-f', '-')}")
    guest.wait_for("journalctl -u cgperf | grep 'refused a scrape: user nobody'")
    guest.run("adduser --system --group --no-create-home prometheus")
    assert "cgperf_build_info" in guest.run(f"runuser -u prometheus -- {METRICS}")
    guest.run("grep ^tcp_diag /proc/modules")  # so the sandbox allows the quick way


def test_the_unit_takes_a_token_and_a_key_that_only_root_may_read(guest, collector):
    guest.run(f"""
        cd /etc/cgperf; cp {CONFIG} /tmp/serve.conf; umask 077; echo s3cret >token
        openssl req -x509 -nodes -subj /CN=localhost -out cert.pem -keyout key.pem
        printf '%s\\n' token-file=$PWD/token tls-cert=$PWD/cert.pem tls-key=$PWD/key.pem >>{CONFIG}
        systemctl reload cgperf""")
    try:
        https = "curl -fsS --cacert /etc/cgperf/cert.pem https://localhost:9579/metrics"
        assert "401" in guest.attempt(https).stderr
        assert "cgperf_build_info" in guest.run(f"{https} -H 'Authorization: Bearer s3cret'")
    finally:
        guest.run(f"cp /tmp/serve.conf {CONFIG}; rm /etc/cgperf/token /etc/cgperf/*.pem; systemctl reload cgperf")


@pytest.mark.parametrize("line, cause", [("lingr = 5", "line"), ("listen = 127.0.0.1:9580", "takes a restart")])
def test_a_refused_reload_fails_and_shows_in_the_gauge(guest, collector, line, cause):
    pid = guest.run(MAIN_PID)
    assert guest.attempt(f"echo '{line}' >>{CONFIG}; systemctl reload cgperf").status != 0
    guest.wait_for(f"journalctl -u cgperf -n 6 | grep 'not reloaded: .*{cause}'")
    wait_for_series(guest, "cgperf_config_last_reload_successful 0")
    guest.run(f"sed -i '$d' {CONFIG}; systemctl reload cgperf")
    wait_for_series(guest, "cgperf_config_last_reload_successful 1")
    assert guest.run(MAIN_PID) == pid


def test_a_users_service_is_told_from_the_systems(guest, collector):
    guest.run(f"""
        systemctl start user@1000
        {AS_ANN} env XDG_RUNTIME_DIR=/run/user/1000 systemctl --user start dbus
        busctl list""")
    wait_for_series(guest, 'unit="dbus.service"', 'user="1000"')
    found = scrape(guest).find("cgperf_cpu_seconds_total", unit="dbus.service")
    assert sorted(series.labels.get("user", "") for series in found) == ["", "1000"]
    guest.run("systemctl stop user@1000")


def test_the_time_before_a_reboot_can_be_asked_about(guest, collector):
    guest.run("systemd-run --wait -u nightly /opt/busybox/bin/hotspots split 2")
    wait_for_series(guest, 'unit="nightly.service"')
    guest.reboot()
    guest.run(METRICS)
    (row,) = ask(guest, "stat --since 1h --unit nightly")
    assert row["events"]["cpu-clock"]["value"] >= 2e9
