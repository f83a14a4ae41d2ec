import html
import io
import itertools
import re

import holoviews as hv
import numpy as np
import pandas as pd
import param
import pytest
from playwright.sync_api import expect

from browsing import bokeh_data, click_plot, copied_link, data_change, download, move_slider, visit
from ratescape.likelihood.surfaces import SurfaceGrid
from ratescape_explorer.pages.surface import SurfaceView
from ratescape_explorer.plots.style import TRUTH
from ratescape_explorer.plots.surface import depths, surface_plot


def extremes(parameter):
    if isinstance(parameter, param.Selector):
        return list(parameter.objects)
    return (
        parameter.bounds if isinstance(parameter, param.Number) else [(0.97, 0.01, 0.01, 0.01), (0.25,) * 4]
    )


def test_no_extreme_fails_or_blanks_the_plot():
    view, random = SurfaceView(), np.random.default_rng(0)
    choices = {name: extremes(view.param[name]) for name in view.linked}
    defaults = {name: getattr(view, name) for name in view.linked}
    singly = [{**defaults, name: value} for name, values in choices.items() for value in values]
    together = [
        {name: values[random.integers(len(values))] for name, values in choices.items()} for _ in range(60)
    ]
    for settings in itertools.chain(singly, together):
        view.param.update(settings)
        pair = view.result
        assert view.notice.text == "", settings
        assert np.isfinite(depths(pair.surface, pair.peak)).all(), settings
        assert pair.peak >= pair.surface.peak - 1e-3, settings


def test_one_data_set_has_one_maximum_wherever_the_axes_end():
    view = SurfaceView(mode="profile", seed=4)
    for view.start1 in 1.5, 2.5, 3.5:
        assert "(0.90,&nbsp;∞), f&nbsp;=&nbsp;0.99 (beyond the plot)" in view.current.lead.object


@pytest.mark.parametrize("data", ["sampled", "infinite"])
@pytest.mark.parametrize("mode", ["true", "profile"])
def test_under_jc_no_point_is_named_or_marked_as_the_maximum(data, mode):
    view = SurfaceView(model="JC", data=data, mode=mode)
    assert "A whole region ties" in view.current.lead.object
    assert not len(view.current._surface.pane.object.select_one({"name": "mark Maximum"}).data["x"])


def test_em_stays_in_view_and_says_why_it_beats_a_slice():
    view = SurfaceView(sites=1000, seed=4, iterations=100_000)
    assert 2 < view.result.path[-1].distribution.rates[1] < view.current._surface.pane.object.y_range.end
    assert (
        "EM frees f" in view.current._report.object
        and "beats the slice’s maximum" in view.current._report.object
    )


def test_each_step_shows_and_a_stopped_em_says_that_it_takes_no_more():
    view, places = SurfaceView(), set()
    for view.iterations in range(1, 21):
        places.add(re.search(r"\(.*?\)", view.current._report.object)[0])
        assert view.result.path[-2].iteration == view.iterations - 1
    assert len(places) == 20 and "crawls" in view.current._report.object and not view.current._step.disabled
    view.iterations = 100_000
    assert "takes no more" in view.current._report.object and view.current._step.disabled


@pytest.mark.browser
def test_the_whole_plot_is_on_screen_under_every_lesson(page):
    visit(page, "/surface")
    for lesson in SurfaceView.lessons:
        for name in lesson.title, "Try it", "Reveal answer":
            page.get_by_role("button", name=name).click()
        expect(page.get_by_text("Answer.")).to_be_visible()
        expect(page.get_by_text(re.sub("<.*?>", "", _lead(lesson)))).to_be_visible()
        expect(page.locator(".bk-Figure").first).to_be_in_viewport(ratio=1)


def _lead(lesson):
    return html.unescape(SurfaceView(**lesson.settings).current.lead.object)


@pytest.mark.parametrize("log", [False, True])
def test_the_notebook_plot_composes_and_renders(log):
    surface = SurfaceGrid(SurfaceView().result.curves, (0.1, 2), size=20, log=log).profile()
    figure = hv.render(surface_plot(surface, {TRUTH: (0.6, 1)}) * hv.Curve([(0.1, 0.1), (2, 2)]))
    assert len(figure.renderers) == 4


@pytest.mark.browser
def test_slider_click_download_and_link(new_page):
    page = new_page()
    visit(page, "/surface")
    before = bokeh_data(page, "surface_image", "image")
    with data_change(page, "surface_image"):
        move_slider(page, "Rate γ₂")
    after = bokeh_data(page, "surface_image", "image")
    np.testing.assert_allclose(after, _depths(SurfaceView(rate2=1.01)), rtol=1e-5, atol=1e-5)
    assert after != before
    move_slider(page, "Rate γ₂", 15)
    page.wait_for_url("**rate2=1.16")

    click_plot(page, 0.2, 0.3)
    expect(page.get_by_text("EM stopped after")).to_be_visible()
    path = pd.read_csv(io.BytesIO(download(page, "em-path.csv")))
    assert path["log_likelihood"].is_monotonic_increasing
    np.testing.assert_allclose(path.loc[0, ["rate1", "rate2"]], (0.2, 0.3), atol=0.011)
    np.testing.assert_allclose(bokeh_data(page, "path EM path", "x"), path["rate1"])
    page.get_by_role("button", name="Reset").click()
    page.get_by_role("button", name="Step").click()
    expect(page.get_by_text("After 1 iteration")).to_be_visible()

    move_slider(page, "π(A)")
    expect(page.get_by_role("slider", name="π(C)")).to_have_attribute("aria-valuetext", "0.29")
    page.get_by_role("button", name="Show Python").click()
    expect(page.get_by_role("dialog")).to_contain_text("freqs=(0.41, ")
    page.keyboard.press("Escape")

    friend = new_page()
    visit(friend, copied_link(page))
    expect(friend.get_by_text("After 1 iteration")).to_be_visible()
    assert bokeh_data(friend, "mark Estimate", "x") == bokeh_data(page, "mark Estimate", "x")


def _depths(view):
    return depths(view.result.surface, view.result.peak).ravel()


@pytest.mark.browser
def test_a_bad_link_is_reported_as_text_and_a_lesson_can_be_tried(page):
    visit(page, "/surface?rate2=1.5&kappa=<img src=x>&iterations=1e12&beside=3d")
    expect(page.get_by_role("alert")).to_contain_text("kappa=<img src=x> was left out")
    expect(page.get_by_role("alert")).to_contain_text("over the limit of 100,000")
    assert bokeh_data(page, "mark Truth", "y") == [1.5]
    expect(page.get_by_role("img", name="three dimensions")).to_be_visible()

    for name in "Where EM stops", "Try it", "Reveal answer":
        page.get_by_role("button", name=name).press("Enter")
    expect(page.get_by_text("the start decides where EM ends")).to_be_visible()
    expect(page.get_by_text("EM stopped after 2,089 iterations")).to_be_visible()
    expect(page.get_by_role("alert")).to_have_count(0)
