import itertools

import holoviews as hv
import numpy as np
import pytest
from hypothesis import given, settings, strategies as st
from playwright.sync_api import expect

from browsing import bokeh_data, click_plot, copied_link, data_change, download, move_slider, visit
from pair_oracles import HKY, THESIS_TRUTH
from ratescape.identifiability import check_pair, look_alike, profile, ridge
from ratescape_explorer.pages.identifiability import IdentifiabilityView
from ratescape_explorer.plots import identifiability as plots

ALWAYS_DRAWN = {"distributions": [1, 3], "moments": [0, 1, 2], "gap": [1, 3], "sites": [4]}
# The sources of the points that stand for the truth and the rival.
RIVAL_RATES, TRUTH_AT_MARKS, RIVAL_AT_MARKS = "distributions 3", "moments 3", "moments 4"
EXTREMES = {
    "model": list(IdentifiabilityView.param.model.objects),
    "kappa": [0.1, 1, 20],
    "freqs": [(0.97, 0.01, 0.01, 0.01), (0.01, 0.49, 0.01, 0.49), (0.25,) * 4],
    "rate1": [0, 4],
    "rate2": [0, 0.01, 4],
    "weight1": [0, 0.5, 1],
    "rival_rate": [0, 0.01, 4],
    "rival_weight": [0.01, 0.5, 0.99],
    "adjusts": ["rate", "both"],
    "distance": [0.01, 3],
    "distance2": [0, 0.01, 3],
    "sites": [1000, 10**7],
    "data": ["infinite", "sampled"],
    "pin_zero": [False, True],
    "kappa_known": [False, True],
    "distances_known": [False, True],
}


@pytest.fixture(scope="module")
def view():
    return IdentifiabilityView()


def assert_drawn(view):
    assert view.notice.text == ""
    assert np.isfinite(view.result.landscape.surface.log_likelihood).all()
    for name, layers in ALWAYS_DRAWN.items():
        figure = view.current._plots[name].pane.object
        for layer in layers:
            data = figure.select_one({"name": f"{name} {layer}"}).data
            assert any(figure.x_range.start <= x <= figure.x_range.end for x in data["x"])
            assert np.isfinite(data["y"]).any()
    for pane in (
        view.current.lead,
        view.current._patterns,
        view.current.verdicts.lead,
        view.current.verdicts._table,
        view.current.trees._ranks,
    ):
        assert not any(word in pane.object for word in ("nan", ">inf", "-inf", " inf "))


@pytest.mark.filterwarnings("error::RuntimeWarning")
@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.fixed_dictionaries({name: st.sampled_from(values) for name, values in EXTREMES.items()}))
def test_no_extreme_gives_an_error_or_a_blank_plot(view, extreme):
    view.param.update(extreme)
    assert_drawn(view)


def test_it_opens_on_twins_and_the_slider_walks_their_whole_family():
    view = IdentifiabilityView()
    assert "Impossible to tell apart" in view.current.lead.object
    second_rates = []
    for view.rival_rate in 0, 0.3, 0.87, 2, 3.7:
        assert view.result.comparison.twins
        assert view.result.comparison.largest_difference < 1e-15
        second_rates.append(view.result.comparison.rival.rates[1])
    assert all(later < earlier for earlier, later in itertools.pairwise(second_rates))
    view.rival_rate = 0.4
    assert "the truth itself" in view.current.lead.object
    view.rival_rate = 4
    assert "too high for a twin" in view.current.lead.object


def test_kappa_then_the_frequencies_add_marks_and_break_the_twin():
    view = IdentifiabilityView(model="HKY", kappa=1, freqs=(0.25,) * 4, adjusts="both")
    steps = [({}, 1, True), ({"kappa": 5}, 2, True), ({"freqs": (0.4, 0.3, 0.2, 0.1)}, 3, False)]
    for change, marks, twins in steps:
        view.param.update(change)
        assert (len(view.result.marks), view.result.comparison.twins) == (marks, twins)
        assert ("impossible" in view.current.lead.object) == twins


def test_with_one_equation_the_weight_adjusts_only_as_far_as_a_twin_needs():
    view = IdentifiabilityView(adjusts="both")
    assert view.result.comparison.twins and view.current._weight.imposed == 0.5
    assert np.isinf(view.result.landscape.ridge.sites).all()
    view.rival_rate = 4
    assert view.result.comparison.twins and view.current._weight.imposed < 0.5
    view.try_lesson(view.lessons[0])
    view.adjusts = "both"
    assert view.result.comparison.twins and view.current._weight.imposed < 0.31


def test_both_pairs_tables_are_shown_and_labelled():
    view = IdentifiabilityView(distance2=2)
    comparison, parts = view.result.comparison, view.current._patterns.object.split("<h3>")[1:]
    for pair, (part, distance) in enumerate(zip(parts, ("0.5", "2"), strict=True)):
        assert f"at distance {distance}<" in part
        for tables in comparison.truth_tables, comparison.rival_tables:
            assert all(f"{value:.5f}" in part for value in tables[pair].flat)


def test_a_pinned_rate_is_0_all_over_the_page_until_it_is_freed():
    view = IdentifiabilityView(model="HKY")
    for view.pin_zero, slow in (True, 0), (False, 0.4):
        assert (
            view.result.comparison.truth.rates
            == view.current.verdicts.result.on_truth.truth.rates
            == (slow, 1.6)
        )
        assert view.current._truth_sliders[0].imposed == (0 if view.pin_zero else None)
        assert ("the pin rules it out" in view.current.lead.object) == view.pin_zero


def test_an_unknown_kappa_raises_the_cost():
    view = IdentifiabilityView(link={"model": "HKY", "distance2": "0.6", "kappa_known": "false"})
    assert (
        "hopeless" in view.current.verdicts.lead.object
        and "about 25 million" in view.current.verdicts.lead.object
    )


@pytest.mark.parametrize(("model", "twins"), [("K80", False), ("F81", True)])
def test_equal_true_rates_get_one_verdict(model, twins):
    view = IdentifiabilityView(model=model, rate1=1.6, rival_rate=1, adjusts="both")
    assert ("twins" in view.current.lead.object) == ("twins" in view.current.verdicts.lead.object) == twins
    for figure in view.current._surface.pane.object, view.current._plots["sites"].pane.object:
        assert ("Twins" in [item.label.value for item in figure.legend.items if item.visible]) == twins


def test_the_script_draws_the_same_sample():
    view, variables = IdentifiabilityView(data="sampled", seed=7, distance2=2), {}
    exec(view.python(), variables)
    np.testing.assert_array_equal(variables["curves"].counts, view.result.landscape.curves.counts)
    assert variables["lead"] == view.result.lead


def test_notebook_plots_compose_and_render():
    rival, marks = look_alike(HKY, [0.2], THESIS_TRUTH), check_pair(HKY, [0.2], 2).marks
    layout = (
        plots.distributions_plot(rival)
        + plots.moments_plot(rival, marks)
        + plots.gap_plot(rival, marks)
        + plots.sites_plot(ridge(HKY, [0.2], THESIS_TRUTH, [0.1, 0.3]))
        + plots.profile_plot(profile(HKY, [0.2], THESIS_TRUTH, "weight1", [0.3, 0.5]))
    )
    assert len(hv.render(layout).children) == 5


@pytest.mark.browser
def test_a_student_walks_the_twins_breaks_them_and_shares_the_result(page):
    visit(page, "/identifiability")
    page.get_by_text("Impossible to tell apart.").wait_for()
    with data_change(page, RIVAL_RATES):
        move_slider(page, "Rate γ₁*")
    assert bokeh_data(page, RIVAL_RATES, "x")[0] == 0.11
    with data_change(page, RIVAL_RATES):
        click_plot(page, 2, 1)
    assert bokeh_data(page, RIVAL_RATES, "x")[0] == pytest.approx(2, abs=0.03)
    assert bokeh_data(page, RIVAL_AT_MARKS, "y") == pytest.approx(bokeh_data(page, TRUTH_AT_MARKS, "y"))

    with data_change(page, RIVAL_AT_MARKS):
        move_slider(page, "Second t")
    assert len(bokeh_data(page, RIVAL_AT_MARKS, "x")) == 2
    page.get_by_text("cannot meet both equations").wait_for()

    page.get_by_role("button", name="Three marks").click()
    page.get_by_role("button", name="Try it").click()
    page.get_by_text("about 1.5 billion sites").wait_for()
    page.get_by_text("about 2.2 billion sites").wait_for()
    page.get_by_text("κ is known").click()
    page.get_by_text("3 equations for 4 unknowns").wait_for()
    page.get_by_role("button", name="Branch lengths unknown").click()
    page.get_by_text("17 of 17").wait_for()
    assert b"HKY,2,3,4,impossible,inf" in download(page, "verdicts.csv")
    assert "rival_rate=0.38" in copied_link(page)


@pytest.mark.browser
def test_the_weight_slider_follows_the_rival_and_the_dark_colour_bar_is_legible(page):
    visit(page, "/identifiability?model=K80&adjusts=both&theme=dark")
    weight = page.get_by_role("slider", name="Weight f*")
    expect(weight).to_have_attribute("aria-valuetext", "0.27")
    expect(weight).to_be_disabled()
    page.get_by_role("button", name="Adjusts γ₂*", exact=True).click()
    expect(weight).to_have_attribute("aria-valuetext", "0.50")
    expect(weight).to_be_enabled()

    bokeh_data(page, "sites 0", "x")  # the last plot to be drawn
    title = "Bokeh.documents[0].get_model_by_name('surface').right.find(model => model.type == 'Title')"
    assert page.evaluate(f"Bokeh.index.find_one({title}).visuals.text.get_text_color()") == "#e6eaee"
