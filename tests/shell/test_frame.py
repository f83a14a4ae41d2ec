import sys

import pytest
from playwright.sync_api import expect

from browsing import PAINTED, ROOT, free_port, running, visit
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
        assert page.locator(".main-scroll").evaluate("area => area.scrollWidth <= area.clientWidth"), (
            entry.slug
        )


@pytest.mark.browser
def test_serve_with_a_password_under_a_prefix(page, tmp_path):
    port = free_port()
    code = (
        f"from ratescape_explorer.server import serve; serve(port={port}, password='ridge', prefix='/class')"
    )
    with running([sys.executable, "-c", code], port, tmp_path / "log"):
        page.goto(f"http://127.0.0.1:{port}/class/")
        page.locator("[name=username]").fill("student")
        page.locator("[name=password]").fill("ridge")
        page.keyboard.press("Enter")
        page.get_by_role("navigation", name="Pages").get_by_role("link", name="Surface").click()
        expect(page.get_by_text("The maximum is at")).to_be_visible()
        assert page.url.endswith("/class/surface")
        page.close()
