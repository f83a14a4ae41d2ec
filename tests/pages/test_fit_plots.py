"""The pictures and sentences of a fit, against values worked out another way."""

import holoviews as hv
import numpy as np
import pytest
from scipy import stats

import ratescape
from ratescape.analysis.diagnostics import alternative, diagnostics_steps
from ratescape.data.sources import Upload
from ratescape.data.tree_files import parse_newick
from ratescape.likelihood.curves import log_likelihood
from ratescape.models.rates import RateDistribution
from ratescape.runtime.progress import finish
from ratescape.simulation import random_tree, simulate_alignment
from ratescape_explorer.plots import fit as plots
from ratescape_explorer.plots.fit import sites as site_plots, surface
from ratescape_explorer.plots.fit.tree import positions
from ratescape_explorer.words import fit as words


@pytest.fixture(scope="module")
def scan():
    return ratescape.scan(*ratescape.example("primates"), "HKY+F", 4)


def layer(picture, kind, label=None):
    return next(part for part in picture if type(part) is kind and label in (None, part.label))


def test_the_rival_is_the_best_gamma_on_the_same_tree_and_q(scan):
    fit = scan["R2"]
    gamma = alternative(fit)
    q = f"HKY{{{fit.parameters['kappa']}}}+F+GC"
    direct = ratescape.fit(fit.inputs.alignment, fit.fitted_tree, q, "fixed")
    assert gamma.log_likelihood == pytest.approx(direct.log_likelihood, abs=0.01)
    rates, shares = layer(plots.distribution_plot(fit), hv.Curve, "Best gamma").array()[1:].T  # after rate 0
    expected = stats.gamma.cdf(rates, direct.alpha, scale=direct.distribution.mean / direct.alpha)
    np.testing.assert_allclose(shares, expected, atol=3e-3)


def test_classes_that_coincide_are_one_row_and_one_point_with_their_own_intervals():
    found = finish(diagnostics_steps(ratescape.fit(*ratescape.example("primates"), "GTR+F+R6")))
    picture = plots.classes_plot(found.fit, found.uncertainty)
    rates, weights, _ = layer(picture, hv.Scatter, "Class").array().T
    bars = layer(picture, hv.Segments, "95% intervals").array()
    assert len(rates) == 3
    assert weights.sum() == pytest.approx(1)
    assert (bars[:3, 0] < rates).all() and (rates < bars[:3, 2]).all()
    assert (bars[3:, 1] < weights).all() and (weights < bars[3:, 3]).all()
    assert "<td>5–6</td>" in words.estimates_table(found)


def test_the_gradient_is_zero_at_the_classes_and_positive_where_one_is_missing(scan):
    fit = scan["R2"]
    rates, heights = layer(plots.gradient_plot(fit), hv.Curve, "R2").array().T
    assert np.abs(heights[np.isin(rates, fit.rates)]) == pytest.approx([0, 0], abs=0.1)
    best, step = rates[heights.argmax()], 1e-7
    nudged = RateDistribution([*fit.rates, best], [*(np.array(fit.weights) * (1 - step)), step])
    slope = (log_likelihood(fit.curves, nudged) - fit.log_likelihood) / step
    assert np.sinh(heights.max()) == pytest.approx(slope, rel=1e-2)


def test_a_site_curve_is_that_column_s_exact_likelihood(scan):
    fit, site = scan.best, 674
    rates, depths = layer(plots.site_curve_plot(scan, site), hv.Curve).array().T
    exact = fit.curves.log_curves(rates)[:, fit.curves.patterns.of_site[site - 1]]
    np.testing.assert_allclose(depths, exact - exact.max(), atol=0.01)


def test_the_curve_of_a_fast_site_reaches_beyond_its_maximum():
    fit = ratescape.fit(*ratescape.example("16s-200"), "GTR+F+G4")
    sites = fit.sites().query("ml_rate_status == 'estimated'").set_index("site")
    for site in 770, *sites.nlargest(3, "ml_rate").index:
        rates, depths = layer(plots.site_curve_plot(fit, site), hv.Curve).array().T
        assert rates[depths.argmax()] == pytest.approx(sites["ml_rate"][site], rel=0.05)
        assert rates[-1] > 2 * sites["ml_rate"][site]


def test_histograms_count_every_column(scan):
    sites = scan.best.sites()
    counts = [part["columns"].sum() for part in plots.site_rates_histogram(scan, sites=sites)]
    assert counts == [(sites["ml_rate_status"] == kind).sum() for kind in ("estimated", "zero", "unbounded")]
    missing = layer(plots.missing_data_plot(scan), hv.Histogram)["columns"]
    assert (missing.sum(), missing[0]) == (898, (sites["observed_bases"] == 12).sum())


def test_a_long_alignment_is_sampled_until_zoomed():
    tree = random_tree(12, seed=1)
    alignment = simulate_alignment("JC", tree, RateDistribution([0.3, 2.0]), 187_026, seed=1)
    fit = ratescape.fit(alignment, tree, "JC+R2{0.5,0.3,0.5,2}", "fixed")
    sites = fit.sites()
    assert len(layer(plots.sites_plot(fit, sites=sites), hv.Scatter)) == site_plots.MOST_DOTS
    zoomed = layer(plots.sites_plot(fit, (100_001, 103_000), sites=sites), hv.Scatter)
    assert list(zoomed["site"]) == list(range(100_001, 103_001))


def test_the_surface_of_any_two_classes_is_exact_and_peaks_at_the_fit(scan):
    fit = scan["R3"]
    drawn = surface.ClassSurfaces(fit.curves, fit.distribution, (2, 1)).through(
        fit.distribution, profile=False
    )
    assert drawn.summit[:2] == pytest.approx((fit.rates[2], fit.rates[1]), rel=0.02)
    moved = RateDistribution([fit.rates[0], drawn.rates2[31], drawn.rates1[157]], fit.weights)
    assert drawn.log_likelihood[31, 157] == pytest.approx(log_likelihood(fit.curves, moved), abs=0.01)
    with pytest.raises(ratescape.InputError, match="1 to 3"):
        plots.class_surface_plot(fit, (1, 4))


def test_tree_positions():
    tree = parse_newick("((a:1,(b:2,c:3):4):5,d:6,e:7);")
    x, y = positions(tree)
    assert dict(zip(tree.names, zip(x, y, strict=True), strict=False)) == {
        "d": (6, 0),
        "e": (7, 1),
        "a": (6, 2),
        "b": (11, 3),
        "c": (12, 4),
    }
    rows = positions(random_tree(20_000, seed=0, shape="caterpillar"))[1]
    assert sorted(rows[:20_000]) == list(range(20_000))


def test_plots_compose(scan):
    layout = plots.criteria_plot(scan) + plots.ladder_plot(scan) + plots.class_surface_plot(scan)
    assert len(hv.render(layout + plots.tree_plot(scan) * hv.VLine(0.5)).children) == 4
    with pytest.raises(ratescape.InputError, match="scan"):
        plots.criteria_plot(scan["R2"])


def test_only_the_bundled_data_get_their_credit(scan):
    assert "Hayasaka" in words.credit(scan.best)
    namesake = Upload("primates.nex", b">a\nACGT\n>b\nACGA\n")
    assert words.credit(ratescape.fit(namesake, None, "JC")) == ""
