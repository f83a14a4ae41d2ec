from urllib.parse import parse_qsl, urlsplit

import pytest
from playwright.sync_api import expect

from alternating import busy_core, stale_moves, stale_uploads, visit_mixtures
from browsing import PAINTED, ROOT, copied_link, visit
from ratescape_explorer.pages import LESSON_PAGES, PAGES


def test_every_page_has_a_script():
    assert {script.stem for script in ROOT.glob("apps/*.py")} == {page.slug for page in PAGES}


@pytest.mark.browser
def test_a_walk_through_every_page_in_the_dark_on_a_phone(page):
    page.set_viewport_size({"width": 390, "height": 844})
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
def test_plots_turn_dark_in_place(page):
    corner = """() => {
        const plot = Bokeh.index.find_one(Bokeh.documents[0].get_model_by_name("surface"))
        return [...plot.canvas_view.primary.ctx.getImageData(3, 3, 1, 1).data].join()
    }"""
    visit(page, "/surface")
    assert page.evaluate(corner) == "255,255,255,255"
    page.get_by_role("button", name="Toggle theme").click()
    page.wait_for_function(f"({corner})() === '20,24,30,255'")
    expect(page.locator(".bk-label").first).to_have_css("color", "rgb(230, 234, 238)")


@pytest.mark.browser
def test_every_kind_of_slider_takes_a_typed_value_and_refuses_a_bad_one(page):
    def enter(label, text):
        box = page.get_by_role("textbox", name=f"Type {label}", exact=True)
        box.fill(text)
        box.press("Enter")
        return box

    visit(page, "/surface")
    good = {"Rate γ₂": "1.234", "Sites n": "12,345", "Seed": "4000", "Stop at ε": "2e-6", "Ratio κ": " .5"}
    for label, text in good.items():
        enter(label, text)
    for label, texts, message in [
        (
            "Rate γ₂",
            ["5.01", "-1", "fast", "", "1e999", "0,500", "1.2.3"],
            "Type a number from 0.00 to 5.00.",
        ),
        ("Sites n", ["99", "200.5"], "Type a whole number from 100 to 1,000,000."),
    ]:
        for text in texts:
            box = enter(label, text)
            assert box.evaluate("box => box.validationMessage") == message, text
        box.blur()
        expect(box).to_have_value(good[label])
    settings = dict(parse_qsl(urlsplit(copied_link(page)).query))
    assert settings == {
        "rate2": "1.234",
        "sites": "12345",
        "seed": "4000",
        "tolerance": "2e-06",
        "kappa": "0.5",
    }
    enter("π(A)", "0.97")
    expect(page.get_by_role("textbox", name="Type π(C)")).to_have_value("0.01")


@pytest.mark.browser
def test_alternating_moves_and_uploads_all_end_on_their_own_result(page):
    visit_mixtures(page)
    with busy_core():
        assert stale_moves(page, 20) == 0
        assert stale_uploads(page, 10) == 0
