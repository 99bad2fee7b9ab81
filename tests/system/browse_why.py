"""The page of `cgperf why` in Chromium. `make test-browser` runs this, and leaves screenshots."""

import json
import os
import subprocess

import pytest
from browsing import browser  # noqa: F401
from selenium import webdriver
from selenium.webdriver.common.by import By
from support import BUILD, CGPERF

HOSTILE = b"</script><!--<img src=x onerror=hacked=1>\"'&lt;\x1b\n\xff\xe2\x80\xae%n"
SHOWN = r"""db/</script><!--<img src=x onerror=hacked=1>"'&lt;\x1b\x0a\xff\xe2\x80\xae%n"""


def record(tmp_path, db_name="db", restarts=1, crowd=0):
    command = [BUILD / "tests/system/shop_incidents", tmp_path / "history", db_name]
    subprocess.run([*command, str(restarts), str(crowd)], check=True)


def why(tmp_path, *arguments, zone="UTC"):
    command = [CGPERF, "why", "--from", tmp_path / "history", *arguments]
    environment = {**os.environ, "TZ": zone}
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, env=environment).stdout


def visit(browser, tmp_path, *arguments, zone="UTC"):
    page = tmp_path / "incident.html"
    why(tmp_path, "-o", page, *arguments, zone=zone)
    browser.set_window_size(1200, 1100)
    browser.get(page.as_uri())
    return page


def find(browser, selector):
    return browser.find_element(By.CSS_SELECTOR, selector)


def texts(browser, selector):
    script = "return Array.from(document.querySelectorAll(arguments[0]), (e) => e.textContent)"
    return browser.execute_script(script, selector)


def seconds_shown(browser):
    script = "return view.charts.map((chart) => chart.xAxisRange())"
    (only,) = {(end - start) / 1000 for start, end in browser.execute_script(script)}
    return only


def test_findings_zoom_figures_and_marks(browser, tmp_path):
    record(tmp_path)
    page = visit(browser, tmp_path, zone="IST-5:30")
    assert page.stat().st_mode & 0o777 == 0o600
    assert why(tmp_path, "--format=html", zone="IST-5:30") == page.read_bytes()
    lines = why(tmp_path, "--format=json", zone="IST-5:30").splitlines()
    worst = json.loads(lines[0])["findings"][0]
    assert worst["text"] in texts(browser, "#findings article")[0]
    assert texts(browser, "#findings h3")[0].startswith("05:40:00 to 05:41:30")
    find(browser, "code").click()
    assert browser.execute_script("return String(getSelection())") == worst["next"]
    browser.execute_script("getSelection().empty()")
    assert texts(browser, "#waits td")[:2] == ["web/web", "waiting for replies from app/app"]
    marks = " ".join(texts(browser, ".marks"))
    assert "05:40:00 cpu-limit from none to 0.2" in marks
    assert "05:43:30 1 killed for lack of memory" in marks
    assert "05:43:50 restarted" in marks
    for scheme in "dark", "light":
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})
        browser.refresh()
        browser.save_screenshot(str(BUILD / f"why-{scheme}.png"))

    assert seconds_shown(browser) == 900
    find(browser, "#findings button").click()
    assert seconds_shown(browser) == 180
    assert "killed" not in " ".join(texts(browser, ".marks"))
    drag = webdriver.ActionChains(browser).click_and_hold(find(browser, ".chart"))
    drag.move_by_offset(100, 0).release().perform()
    assert 20 < seconds_shown(browser) < 35

    find(browser, "#filter").send_keys(" DB")
    assert texts(browser, "#subjects h3") == ["db/db"]
    webdriver.ActionChains(browser).move_to_element(find(browser, ".chart")).perform()
    rates = dict(text.rsplit(" ", 1) for text in texts(browser, ".readout > span"))
    assert float(rates["running"]) == pytest.approx(0.2, rel=0.06)
    assert float(rates["CPU limit"]) == pytest.approx(0.75, rel=0.06)
    find(browser, "#whole").click()
    assert seconds_shown(browser) == 900
    assert not browser.get_log("browser")


def test_a_hostile_name_stays_text_and_nothing_is_fetched(browser, tmp_path):
    record(tmp_path, HOSTILE)
    page = visit(browser, tmp_path)
    assert page.read_bytes().count(b"<img") == 0
    assert SHOWN in texts(browser, "#subjects h3")
    assert f"Raise the CPU limit of {SHOWN}." in texts(browser, "#findings article")[0]
    assert f"waiting for replies from {SHOWN}" in texts(browser, "#waits td")
    assert browser.execute_script("return 'hacked' in window || document.images.length") == 0
    assert not browser.get_log("browser")
    refused = browser.execute_async_script("""
        document.addEventListener("securitypolicyviolation", (e) => arguments[0](e.effectiveDirective));
        fetch("data:,").then(() => arguments[0]("allowed"), () => {});""")
    assert refused == "connect-src"


def test_it_has_only_the_selection_and_says_what_it_leaves_out(browser, tmp_path):
    record(tmp_path, restarts=120)
    page = visit(browser, tmp_path, "web")
    assert texts(browser, "#subjects h3") == ["web/web"]
    assert b"batch" not in page.read_bytes()
    visit(browser, tmp_path, "--limit=1")
    assert len(texts(browser, "#findings article")) == 1
    assert "This page has 1 of" in find(browser, "#doubts").text
    assert "Only the first 200 of 240 marks" in find(browser, "#subjects").text


def test_a_crowd_with_long_names_cannot_make_it_large(browser, tmp_path):
    record(tmp_path, "<" * 240, crowd=1000)
    assert visit(browser, tmp_path).stat().st_size < 2_000_000
    assert "web/web" in texts(browser, "#subjects h3")
    kept = browser.execute_script("return subjects")
    assert f"timelines and waits of {1004 - len(kept)} of 1004" in find(browser, "#doubts").text


def test_joined_steps_keep_their_sums(browser, tmp_path):
    record(tmp_path, crowd=120)
    visit(browser, tmp_path)
    kept = browser.execute_script("return subjects")
    assert any("grain" in subject for subject in kept)
    for subject in kept:
        ran = sum(length * rates[0] for _, length, *rates in subject["steps"] if rates) / 1000
        assert ran == pytest.approx(subject["shares"][0][2], rel=0.002)
    find(browser, "#more").click()
    assert "Steps are joined" in find(browser, "#subjects").text
    assert not browser.get_log("browser")
