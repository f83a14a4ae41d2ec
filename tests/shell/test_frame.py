import pytest
from playwright.sync_api import expect

from alternating import busy_core, stale_moves, stale_uploads, visit_mixtures
from browsing import PAINTED, ROOT, visit
from ratescape_explorer.pages import LESSON_PAGES, PAGES


def test_every_page_has_a_script():
    assert {script.stem for script in ROOT.glob("apps/*.py")} == {page.slug for page in PAGES}


@pytest.mark.browser
def test_a_walk_through_every_page_in_the_dark_on_a_tablet(page):
    page.set_viewport_size({"width": 820, "height": 1180})
    visit(page, "/")
    page.get_by_role("button", name="Toggle theme").click()
    page.wait_for_url("**theme=dark")
    for entry in LESSON_PAGES:
        page.get_by_role("navigation", name="Pages").get_by_role("link", name=entry.title).click()
        expect(page.get_by_role("heading", level=1)).to_have_text(entry.question, timeout=120_000)
        page.wait_for_function(PAINTED)
        assert page.url.endswith(f"/{entry.slug}?theme=dark")
        expect(page.locator("canvas:visible").first).to_be_visible()
        expect(page.locator("dt math").first).to_be_attached()
        expect(page.locator(".notice.error:visible, .katex-error")).to_have_count(0)
        assert page.locator("html").evaluate("area => area.scrollWidth <= area.clientWidth"), entry.slug


@pytest.mark.browser
def test_a_page_hears_its_own_pulse_and_nothing_of_being_busy(page):
    visit(page, "/")
    with page.expect_websocket() as opened:
        page.reload()
    received = []
    opened.value.on("framereceived", lambda frame: received.append(str(frame)))
    for _ in range(3):
        opened.value.wait_for_event("framereceived", lambda frame: '"pong"' in str(frame))
    assert not any('"attr":"busy"' in frame for frame in received)


@pytest.mark.browser
def test_alternating_moves_and_uploads_all_end_on_their_own_result(page):
    visit_mixtures(page)
    with busy_core():
        assert stale_moves(page, 20) == 0
        assert stale_uploads(page, 10) == 0
