"""The flame graph in Chromium. `make test-browser` runs this, and leaves screenshots in build/."""

import pytest
from browsing import browser  # noqa: F401
from profiling import CLOCK, WITH_POINTERS, run, with_symbol
from selenium import webdriver
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys
from support import BUILD

HOSTILE = "<script>window.hacked++</script>]]>"


def widest(browser, name):
    path = f'//*[local-name()="text"][@data-label="{name}"]/preceding-sibling::*[1]'
    return max(browser.find_elements(By.XPATH, path), key=lambda box: box.rect["width"])


def press(browser, keys):
    webdriver.ActionChains(browser).send_keys(keys).perform()


def text_of(browser, name):
    return browser.find_element(By.ID, name).get_property("textContent")


def matched(browser):
    return float(text_of(browser, "matched").split("%")[0])


def test_zoom_search_and_a_hostile_name(browser, tmp_path):
    app = with_symbol(HOSTILE, tmp_path, instead_of="light")
    script = f"{app} split 1; {WITH_POINTERS} names 0.2; head -c 50M /dev/urandom >/dev/null"
    run(*CLOCK, "-o", tmp_path / "graph.svg", "--", "sh", "-c", script)
    browser.get((tmp_path / "graph.svg").as_uri())
    browser.save_screenshot(str(BUILD / "flame-graph.png"))

    def percent(name):
        return 100 * widest(browser, name).rect["width"] / widest(browser, "all").rect["width"]

    assert browser.execute_script("return 'hacked' in window") is False
    before = percent(HOSTILE)
    press(browser, "/<SCRIPT>")
    assert matched(browser) == pytest.approx(before, abs=0.3)
    assert widest(browser, HOSTILE).value_of_css_property("fill") == "rgb(232, 121, 249)"

    widest(browser, "split").click()
    browser.save_screenshot(str(BUILD / "flame-graph-zoomed.png"))
    assert percent("split") == pytest.approx(100, abs=0.2)
    assert percent("heavy") == pytest.approx(75, abs=5)
    assert not widest(browser, "recurse").is_displayed()
    assert text_of(browser, "details").startswith("split (")

    press(browser, Keys.ESCAPE)
    assert percent(HOSTILE) == pytest.approx(before, abs=0.2)
    browser.find_element(By.ID, "search").click()
    press(browser, "^recurse$")
    assert matched(browser) == pytest.approx(percent("recurse"), abs=0.3)
    assert not browser.get_log("browser")


CLIPPED = """
return Array.from(document.querySelectorAll("svg.frame:not(.hidden) text, #title, #heading"))
  .filter((text) => text.textContent && text.getBoundingClientRect().right >
    (text.parentNode.querySelector("rect").getBoundingClientRect().right + 0.5))
  .map((text) => text.textContent);
"""


def test_no_label_is_clipped_at_any_width_or_zoom(browser, tmp_path):
    app = with_symbol("a_long_name_" * 20, tmp_path, instead_of="light")
    script = f"{app} split 0.5; {WITH_POINTERS} names 0.1; head -c 20M /dev/urandom >/dev/null"
    run(*CLOCK, "-o", tmp_path / "graph.svg", "--", "sh", "-c", script)
    for width in 1200, 500:
        browser.set_window_size(width, 600)
        browser.get((tmp_path / "graph.svg").as_uri())
        assert browser.execute_script(CLIPPED) == []
        widest(browser, "split").click()
        assert browser.execute_script(CLIPPED) == []
        long = widest(browser, "a_long_name_" * 20).find_element(By.XPATH, "following-sibling::*")
        assert ".." in long.get_property("textContent")
