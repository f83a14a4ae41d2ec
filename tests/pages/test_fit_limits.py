"""The fit page shows what the data leave open: the band, open ends, saturated classes and variable sites."""

from dataclasses import replace
from urllib.parse import parse_qsl

import holoviews as hv
import numpy as np
import pytest

import ratescape
from fit_page import agrees_with_snippet, send
from input_cases import INPUTS
from ratescape.analysis.diagnostics import Diagnostics, alternative, diagnostics_steps
from ratescape.analysis.fit_curves import gradient_curve, observed_cumulative
from ratescape.analysis.result import Fit
from ratescape.models.rates import RateDistribution
from ratescape.runtime.progress import finish
from ratescape.simulation import random_tree, simulate_alignment
from ratescape_explorer.pages.fit import FitView
from ratescape_explorer.pages.fit.model_editor import ModelEditor
from ratescape_explorer.pages.fit.settings import opening
from ratescape_explorer.plots import fit as plots
from ratescape_explorer.words import fit as words

SNPS = INPUTS / "snps.fasta", INPUTS / "clean.nwk"


def layers(picture):
    return {part.label: part for part in picture}


@pytest.fixture(scope="module")
def variable_sites():
    tree = random_tree(20, seed=1)
    whole = simulate_alignment("JC", tree, RateDistribution([0.1, 2.0]), 800, seed=1)
    varies = (whole.states != whole.states[0]).any(axis=0)
    return replace(whole, states=np.ascontiguousarray(whole.states[:, varies])), tree


def test_the_band_comes_first_with_its_sentence_and_then_each_interval():
    fit = ratescape.fit(*ratescape.example("primates"), "HKY+F+I+G4")
    found = [step.answer() for step in diagnostics_steps(fit)]
    counts = [len(each.uncertainty.intervals) if each.uncertainty else None for each in found]
    assert list(dict.fromkeys(counts)) == [None, 0, 1, 2, 3]
    assert all(each.sentence == (fit.sentence() if each.uncertainty else "") for each in found)
    assert found[-1].uncertainty.finished


def test_the_headline_never_waits_for_the_band(monkeypatch):
    found = opening()
    monkeypatch.setattr(Fit, "sentence", lambda fit: pytest.fail("the page would stand still"))
    assert '">Under GTR+F+R3' in words.headline(Diagnostics(found.fit))
    assert "under a tenth of the mean rate" in words.headline(found)


def test_the_band_is_drawn_no_narrower_than_it_is_known():
    found = opening()
    known = found.uncertainty
    x, low, high = layers(plots.distribution_plot(found.fit, known))["95% band"].array().T
    for slower in np.searchsorted(known.band_rates, [0.09, 0.9]):
        between = np.mean(known.band_rates[slower : slower + 2])
        drawn = [np.interp(between, x, edge) for edge in (low, high)]
        assert drawn == [known.band_low[slower], known.band_high[slower + 1]]


def test_an_interval_redraws_the_table_and_leaves_the_band_alone():
    view = FitView()
    tab, whole = view.current, view.diagnostics
    band = tab._band.object
    view.diagnostics = replace(whole, uncertainty=replace(whole.uncertainty, intervals=(), finished=False))
    assert " to " not in tab._table.object and "Not all" in tab._about_table.object
    view.diagnostics = whole
    length = whole.uncertainty.intervals[0]
    assert f"{length.low:.3g} to {length.high:.3g}" in tab._table.object
    assert tab._band.object is band


def test_a_saturated_class_has_no_rate_and_stretches_no_axis():
    tree = random_tree(12, seed=2)
    alignment = simulate_alignment("JC", tree, RateDistribution([0.5, 1e4], [0.9, 0.1]), 400, seed=2)
    found = finish(diagnostics_steps(ratescape.fit(alignment, tree, "JC+R2")))
    fit, table = found.fit, words.estimates_table(found)
    assert fit.saturated_share > 0.05
    assert "<td>saturated</td>" in table and "to ∞ (open)" in table
    assert {"Saturated", "Open end"} <= layers(plots.classes_plot(fit, found.uncertainty)).keys()
    curve = layers(plots.distribution_plot(fit, against=[]))["R2"]
    assert curve["share"].max() == pytest.approx(1 - fit.saturated_share)
    assert curve["rate"].max() < 20
    sites = fit.sites()
    assert hv.render(plots.sites_plot(fit, sites=sites)).y_range.end < 2
    likeliest = sites.loc[sites["p_class_2"].idxmax()]
    assert f"saturated is {likeliest['p_class_2']:.1%}" in words.site_sentence(likeliest, fit)


def test_under_asc_the_curves_are_of_the_variable_sites(variable_sites):
    fit = ratescape.fit(*variable_sites, "JC+R2+ASC")
    slow_share = fit.sites()["p_class_1"].mean()
    assert slow_share < fit.weights[0] - 0.1
    steps = np.unique(layers(plots.distribution_plot(fit, against=[]))["R2"]["share"])
    assert steps == pytest.approx([0, slow_share, 1], abs=1e-3)
    rates, slopes = gradient_curve(fit, fit.ceiling())
    assert slopes[np.isin(rates, fit.rates)] == pytest.approx([0, 0], abs=0.2)

    gamma = alternative(fit)
    direct = ratescape.fit(fit.inputs.alignment, fit.fitted_tree, "JC+GC+ASC", "fixed")
    assert gamma.log_likelihood == pytest.approx(direct.log_likelihood, abs=0.05)
    nodes, weights = gamma.estimate.observed.arrays()
    grid = np.geomspace(1e-5, 1e3, 4000)
    assert grid[1:] @ np.diff(observed_cumulative(gamma, grid)) == pytest.approx(nodes @ weights, rel=0.01)


@pytest.mark.parametrize("settings", [{}, {"constant_sites": "100,80,80,100"}, {"ascertainment": "none"}])
def test_snps_on_every_tab_in_scripts_and_when_reopened(settings):
    view = FitView(*SNPS, model="HKY+F+G4", **settings)
    assert view.fit.spec.variable_only == (not settings)
    assert settings.items() <= dict(parse_qsl(view.query())).items()
    for view.tab in FitView.param.tab.objects:
        assert view.notice.text == view.follow_up.notice.text == "", view.tab
    view.tab = "surface"
    tab = view.current
    assert tab.result.log_likelihood == pytest.approx(view.fit.log_likelihood, abs=1e-6)
    tab._sliders["weights", 0].choose(0.5)
    agrees_with_snippet(view)

    other = FitView(tab="details", constant_sites="1,1,1,1")
    send(other, "saved", "fit.json", view.downloads()["fit.json"]().encode())
    assert (other.constant_sites, other.ascertainment) == (view.constant_sites, view.ascertainment)
    assert (other.model, other.stale.text) == (view.fit.model, "")


def test_constant_sites_are_refused_by_name_and_belong_to_one_alignment():
    view = FitView(*SNPS, model="JC", tab="details", constant_sites="9,9,9,9")
    view.constant_sites = "1,2,x"
    view.run()
    assert view.progress.notice.text.startswith("“Constant sites to add”: Give")
    view.constant_sites = "9,9,9,9"
    send(view, "alignment", "clean.fasta")
    assert view.constant_sites == "" and "cleared" in view.opener.notice.text


def test_menus_keep_asc_without_invariable_sites_and_scan_with_estimated_frequencies():
    view = FitView(tab="details")
    editor = ModelEditor(view)
    editor.invariant = True
    view.model = "GTR+F+R3+ASC"
    assert not editor._invariant.visible
    for change, model in [
        ({"matrix": "HKY"}, "HKY+F+R3+ASC"),
        ({"rates": "G"}, "HKY+F+G3+ASC"),
        ({"rates": "scan"}, "HKY+FO+ASC"),
        ({"matrix": "GTR"}, "GTR+FO+ASC"),
    ]:
        editor.param.update(change)
        assert view.model == model
    view.model = "GTR+F"
    assert view.scan
