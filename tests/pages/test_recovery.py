import io
from dataclasses import replace

import holoviews as hv
import numpy as np
import pandas as pd
import param
import pytest
from playwright.sync_api import expect

from browsing import bokeh_data, copied_link, data_change, download, move_slider, visit
from ratescape.simulation import random_tree, recover
from ratescape_explorer.pages.recovery import RecoveryView, words
from ratescape_explorer.pages.recovery.report import Report
from ratescape_explorer.plots.recovery import cloud_plot, error_plot, spread_plot
from ratescape_explorer.shell.part import NO_SCRIPT


def assert_drawn(view):
    assert view.notice.text == view.current.progress.notice.text == view.current.stale.text == ""
    assert view.result.complete
    assert "nan" not in words.lead(view.result) + words.tables(view.result)
    if view.result.surface:
        assert np.isfinite(view.result.surface.log_likelihood).all()


def script_result(view):
    *body, last = view.python().splitlines()
    variables = {}
    exec("\n".join(body), variables)
    pd.testing.assert_frame_equal(variables["fits"], view.result.fits, check_exact=True)
    return eval(last, variables)


@pytest.mark.parametrize(
    "settings",
    [
        {"rate2": 0},
        {"rate2": 0, "taxa": 3, "sites": 100},
        {"rate1": 1, "kappa": 1, "data": "infinite"},
        {"rate1": 5, "rate2": 5, "distance": 3, "taxa": 64, "sites": 100},
        {"rate1": 5, "rate2": 0.01, "weight1": 0.99, "sites": 10**10, "model": "JC"},
        {"rate2": 0.01, "distance": 0.01, "sites": 100, "weight1": 0.01, "freqs": (0.97, 0.01, 0.01, 0.01)},
        {"starts": "0, 0, 0.5; 1 1 0; 100, 0, 1;"},
        {"experiment": "sweep", "rate2": 0, "sweep_replicates": 1},
    ],
    ids=str,
)
def test_extreme_settings_are_drawn(settings):
    assert_drawn(RecoveryView(replicates=2, tolerance=1e-3, **settings))


@pytest.mark.parametrize("starts", ["", "1, 2", "1, 2, 3", "nan, 1, 0.5", "<b>, 1, 0.5", "1, 2, 0.5;" * 7])
def test_a_bad_start_is_refused_and_can_be_mended(starts):
    view = RecoveryView(link={"starts": starts, "replicates": "2"})
    assert "start" in view.notice.text
    view.starts = "1, 2, 0.5"
    view.run()
    assert_drawn(view)


def test_a_tree_cannot_be_given_a_pairs_billions_of_sites():
    view = RecoveryView(sites=10**9, replicates=1)
    view.taxa = 64
    assert view.sites == 20_000
    assert "Stale" in view.current.stale.text


def test_a_link_is_told_when_its_sites_are_lowered_and_may_ask_for_any_number():
    link = {"replicates": "1", "with_em": "false"}
    view = RecoveryView(link={**link, "taxa": "64", "sites": "1000000"})
    assert "Using 20,000 sites, not 1,000,000" in view.current.limit_notice.text
    view = RecoveryView(link={**link, "taxa": "5", "sites": "898"})
    assert view.link_notice.text == view.current.limit_notice.text == ""
    assert view.result.fits[["taxa", "sites"]].drop_duplicates().values.tolist() == [[5, 898]]


def test_each_experiment_keeps_its_own_stopping_rule_and_seed():
    view = RecoveryView(replicates=2, tolerance=1e-3, seed=5)
    view.experiment = "thesis"
    assert "20 reproduce" in view.current.lead.object and "ε" not in view.current.lead.object
    view.experiment = "own"
    assert (view.tolerance, view.seed) == (1e-3, 5)
    view = RecoveryView(link={"experiment": "thesis", "tolerance": "0.001"})
    assert "13 reproduce" in view.current.lead.object and "ε = 0.001" in view.current.lead.object


@pytest.mark.parametrize("change", [{"seed": 77}, {"experiment": "sweep"}, {"starts": "1, 2"}], ids=str)
def test_an_earlier_study_is_not_offered_while_the_next_waits_or_is_refused(change, monkeypatch):
    view = RecoveryView(replicates=2)
    monkeypatch.setattr(view.current.progress, "start", lambda work: None)
    view.param.update(change)
    view.run()
    assert (view.downloads(), view.python(), view.current.results.visible) == ({}, NO_SCRIPT, False)


def test_a_start_beyond_a_trees_close_axes_is_drawn_on_their_edge():
    view = RecoveryView(taxa=16, sites=5000, replicates=1, starts="0.4, 0.5, 0.5", tolerance=1e-3)
    start = view.current._surface.pane.object.select_one({"name": "mark Start"}).data
    assert start["y"][0] == view.result.surface.rates2[0] > 0.5
    assert "A start on the edge" in view.current._caption.object


def test_the_sweep_and_its_script():
    view = RecoveryView(experiment="sweep", sweep_replicates=2)
    assert_drawn(view)
    assert hv.render(script_result(view))
    assert "32 taxa give" in words.lead(view.result)
    (points,) = (layer for layer in error_plot(view.result.fits, "taxa") if layer.label == "1,000 sites")
    wanted = view.result.fits.query("sites == 1000").groupby("taxa")["error"].median()
    assert points["y"].tolist() == pytest.approx(wanted.tolist())


def test_an_own_tree_and_its_script():
    view = RecoveryView(tree=random_tree(7, seed=2), replicates=3)
    assert_drawn(view)
    assert set(view.result.fits["taxa"]) == {7}
    assert hv.render(script_result(view))


@pytest.mark.parametrize("experiment", ["own", "thesis", "sweep"])
def test_the_first_row_alone_can_be_shown(experiment):
    view = RecoveryView(replicates=2)
    with param.discard_events(view):
        view.experiment = experiment
    plan = view.plan()
    first = recover(replace(plan.studies[0], replicates=1))[:1]
    view.current.show(
        view.snapshot(), Report(plan, first, None if experiment == "sweep" else view.result.surface)
    )
    assert "the first 1 of" in words.lead(view.result)
    assert "only the first 1 fits" in view.python()


def test_plots_keep_runaway_rates_in_sight():
    report = RecoveryView().result
    free = report.fits.query("method == 'free'")
    assert free["rate2"].max() > 20
    cloud, spread = cloud_plot(report.plan.studies[0], free), spread_plot(free, "rate2")
    for rates in cloud.Points.Estimate["rate2"], spread.Scatter.Estimate["x"]:
        assert (len(rates), rates.max()) == (100, 2.5)


@pytest.mark.browser
def test_a_study_streams_cancels_and_is_shared(page):
    visit(page, "/recovery")
    expect(page.get_by_text("EM typically ends at 0.20 or 0.50")).to_be_visible()
    assert len(bokeh_data(page, "cloud Estimate", "x")) == 200
    with data_change(page, "cloud Estimate"):
        page.get_by_role("button", name="Converged, γ₁ = 0").click()
    assert bokeh_data(page, "cloud Estimate", "x") == [0] * 100

    move_slider(page, "Seed")
    expect(page.get_by_text("Stale")).to_be_visible()
    with data_change(page, "cloud Estimate"):
        page.get_by_role("button", name="Run", exact=True).click()
    expect(page.get_by_text("in 90% of 100 replicates")).to_be_visible()
    expect(page.get_by_text("Stale")).to_be_hidden()
    assert "seed=2" in copied_link(page)

    visit(page, "/recovery?taxa=8&replicates=2000")
    expect(page.get_by_text("Incomplete")).to_be_visible()
    page.get_by_role("button", name="Cancel").click()
    expect(page.get_by_text("Cancelled")).to_be_visible()
    assert 0 < len(pd.read_csv(io.BytesIO(download(page, "fits.csv")))) < 8000


@pytest.mark.browser
def test_one_click_gives_the_thesis_tables(page):
    visit(page, "/recovery")
    page.get_by_role("button", name="Tables 5.1 and 5.2").click()
    expect(page.get_by_text("Of the 65 printed values")).to_be_visible()
    expect(page.get_by_role("cell", name="differs 500 411")).to_be_visible()
    cells = pd.read_csv(io.BytesIO(download(page, "thesis-tables.csv")))
    assert cells.query("column == 'times'")["published"].tolist() == [411, 421, 491, 492, 494]
