"""Signing in, losing the connection and restarting, in Chromium and through a real proxy."""

import io
import re
from urllib.request import urlopen

import pytest
from PIL import Image
from playwright.sync_api import expect

from alternating import VERDICTS
from browsing import PAINTED, ROOT, copied_link, set_slider, upload, watch_for_faults
from classroom import PASSWORD, open_classroom

pytestmark = pytest.mark.browser

CLEAN = ROOT / "tests/inputs/clean.fasta"
TITLE_AREA = {"x": 0, "y": 60, "width": 200, "height": 80}
EXPECTED_OFFLINE = "Failed to load resource|not connected so cannot send|WebSocket|websocket"


@pytest.fixture(scope="module")
def room(nginx, tmp_path_factory):
    with open_classroom(nginx, tmp_path_factory.mktemp("classroom")) as room:
        yield room


@pytest.fixture
def tab(browser, room):
    with browser.new_context(
        viewport={"width": 1280, "height": 720}, permissions=["clipboard-read"]
    ) as context:
        page = context.new_page()
        faults = watch_for_faults(page)
        yield page
    assert [fault for fault in faults if not re.search(EXPECTED_OFFLINE, fault)] == []
    assert "Traceback" not in room.log.read_text()


def sign_in(page, password=PASSWORD):
    page.get_by_label("Your name").fill("Ann")
    page.get_by_label("Password").fill(password)
    page.get_by_role("button", name="Sign in").click()


def enter(page, url):
    page.goto(url)
    sign_in(page)
    await_view(page)


def await_view(page):
    page.locator(".ready").wait_for()
    page.wait_for_function(PAINTED)


def expect_offline(page):
    expect(page.get_by_text("Connection lost")).to_be_visible()
    darkest, _ = Image.open(io.BytesIO(page.screenshot(clip=TITLE_AREA))).convert("L").getextrema()
    assert darkest > 128, "the page is not dimmed"


def fit_own_file(page):
    upload(page, "Alignment…", CLEAN)
    expect(page.get_by_text("clean.fasta", exact=True)).to_be_visible()
    page.get_by_role("button", name="Fit", exact=True).click()
    expect(page.get_by_text("in 8 sequences")).to_be_visible()


def test_a_wrong_and_then_the_right_password_open_the_shared_link(tab, room):
    link = f"{room.url}/mixtures?alpha=0.1"
    tab.goto(link)
    sign_in(tab, "wrong")
    expect(tab.get_by_role("alert")).to_contain_text("not accepted")
    sign_in(tab)
    expect(tab.get_by_text(VERDICTS[0.1])).to_be_visible()
    assert tab.url == link

    tab.goto(f"{room.url}/logout")
    expect(tab.get_by_role("alert")).to_have_text("You have signed out.")
    tab.goto(link)
    expect(tab.get_by_label("Password")).to_be_visible()


@pytest.mark.parametrize("path", ["", "/login", "/login?next=/elsewhere"])
def test_other_ways_in_lead_to_the_front_page(tab, room, path):
    enter(tab, room.url + path)
    assert tab.url == f"{room.url}/"
    expect(tab.get_by_text("Take the pages in order")).to_be_visible()


def test_the_sign_in_page_is_all_that_a_stranger_gets(room):
    with urlopen(f"{room.url}/fit") as answer:
        assert answer.url == f"{room.url}/login?next=%2Frates%2Ffit"
        assert b"http" not in answer.read()


def test_a_page_can_be_asked_for_by_an_ipv6_address(tab, room):
    tab.request.post(f"{room.url}/login", form={"username": "Ann", "password": PASSWORD}, max_redirects=0)
    answer = tab.request.get(f"{room.url}/", headers={"Host": "[::1]:5006"}, max_redirects=0)
    assert answer.status == 200


def test_a_dropped_websocket_keeps_settings_uploads_and_results(tab, room):
    enter(tab, f"{room.url}/fit?data=own&model=JC")
    tab.get_by_label("Seed").fill("7")
    tab.keyboard.press("Enter")
    fit_own_file(tab)
    with tab.expect_navigation():
        room.stop_proxy()
        expect_offline(tab)
        tab.get_by_label("Seed").focus()
        tab.keyboard.press("ArrowUp")
        expect(tab.get_by_label("Seed")).to_have_value("7")
        room.start_proxy()
    await_view(tab)
    expect(tab.get_by_text("in 8 sequences")).to_be_visible()
    expect(tab.get_by_label("Seed")).to_have_value("7")
    expect(tab.get_by_text("clean.fasta")).to_have_text(["clean.fasta"])
    assert copied_link(tab) == tab.url == f"{room.url}/fit?data=own&model=JC&seed=7"
    tab.get_by_role("textbox", name="Model string").fill("K80")
    tab.get_by_role("button", name="Fit", exact=True).click()
    expect(tab.get_by_text("Under K80, in 8 sequences")).to_be_visible()


def test_a_silent_connection_is_noticed_and_moves_made_meanwhile_take_effect(tab, room):
    tab.clock.install()
    enter(tab, f"{room.url}/mixtures?alpha=0.03")
    expect(tab.get_by_text(VERDICTS[0.03])).to_be_visible()

    # It was only slow. The page's clock is ours, so the two seconds do not depend on this machine.
    tab.clock.pause_at(tab.evaluate("Date.now()") / 1000 + 60)
    room.freeze()
    set_slider(tab, "Internal α", 0.1)
    tab.get_by_role("button", name="Copy link").click()
    tab.clock.run_for(2000)
    expect_offline(tab)
    assert tab.get_by_role("button", name="Copied").count() == 0
    room.thaw()
    expect(tab.get_by_role("button", name=re.compile("Copied|Could not copy"))).to_be_visible()
    tab.clock.resume()
    expect(tab.get_by_text(VERDICTS[0.1])).to_be_visible()
    expect(tab.get_by_text("Connection lost")).to_have_count(0)
    assert copied_link(tab).endswith("?alpha=0.1")

    # It stays dead, though new connections get through.
    with tab.expect_navigation(url=re.compile("bokeh-session-id"), timeout=60_000):
        room.freeze()
        set_slider(tab, "Internal α", 0.03)
        expect_offline(tab)
        room.admit_new_connections()
    expect(tab.get_by_text(VERDICTS[0.03])).to_be_visible()
    expect(tab.get_by_role("slider", name="Internal α")).to_have_value("0.03")
    assert copied_link(tab).endswith("?alpha=0.03")
    tab.get_by_role("button", name="Linear tests").click()
    expect(tab.get_by_text("Bars are 95% intervals")).to_be_visible()
    room.thaw()


def test_a_restart_keeps_the_settings_and_names_the_uploads_that_are_gone(tab, room):
    enter(tab, f"{room.url}/fit?data=own&model=JC")
    upload(tab, "Tree…", CLEAN.with_suffix(".nwk"))
    fit_own_file(tab)
    assert "Traceback" not in room.log.read_text()
    room.freeze()
    tab.get_by_label("Seed").fill("7")
    tab.keyboard.press("Enter")
    room.stop_server()
    room.thaw()
    expect_offline(tab)
    room.start_server()
    sign_in(tab)
    expect(tab.get_by_text("These uploads are gone from the server: clean.nwk, clean.fasta.")).to_be_visible()
    expect(tab.get_by_label("Seed")).to_have_value("7")
    assert copied_link(tab) == f"{room.url}/fit?data=own&model=JC&seed=7"
    fit_own_file(tab)
    expect(tab.get_by_text("This upload is gone from the server: clean.nwk.")).to_be_visible()


def test_a_reload_names_the_upload_that_is_gone(tab, room):
    enter(tab, f"{room.url}/mixtures?part=tests&source=yours")
    upload(tab, "Choose an alignment", CLEAN)
    expect(tab.get_by_text("It used")).to_be_visible()
    tab.reload()
    expect(tab.get_by_text("This upload is gone from the server: clean.fasta.")).to_be_visible()
    upload(tab, "Choose an alignment", CLEAN)
    expect(tab.get_by_text("gone from the server")).to_be_hidden()
