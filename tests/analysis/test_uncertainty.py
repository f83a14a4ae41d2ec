from dataclasses import replace

import numpy as np
import pytest
from scipy import optimize, stats

import ratescape
from input_cases import INPUTS
from oracle import data, log_space_pruning
from ratescape import RateDistribution
from ratescape.analysis.refitting import split_sites
from ratescape.likelihood.curves import log_likelihood, mix
from ratescape.likelihood.table import CurveTable
from ratescape.optimisers.free_rates import refine
from ratescape.runtime.progress import finish
from ratescape.simulation import random_tree, simulate_alignment, simulate_sites

TREE = random_tree(20, seed=5)
ALIGNMENT = simulate_alignment("K80{3}", TREE, RateDistribution([0.25, 2.75], [0.7, 0.3]), 3000, seed=5)
DROP = 1.9207


def highest(function, start):
    return -optimize.minimize(lambda x: -function(*x), start, method="Nelder-Mead").fun


def test_interval_ends_are_where_a_full_refit_has_dropped():
    primates = ratescape.example("primates")
    fit = ratescape.fit(*primates, "GTR+F+G4")
    _, shape = fit.uncertainty().intervals
    held = [f"GTR+F+G4{{{end}}}" for end in (shape.low, shape.high)]
    drops = [fit.log_likelihood - ratescape.fit(*primates, model).log_likelihood for model in held]
    assert drops == pytest.approx([DROP, DROP], abs=0.1)


def test_the_ends_for_free_classes_are_where_a_full_refit_has_dropped():
    fit = ratescape.fit(ALIGNMENT, TREE, "K80+R2", "fixed")
    rows = {(row.quantity, row.index): row for row in fit.uncertainty().intervals}
    for key, template in (("weight", 1), "{},?,?,?"), (("rate", 2), "?,?,?,{}"):
        for end in rows[key].low, rows[key].high:
            held = ratescape.fit(ALIGNMENT, TREE, f"K80+R2{{{template.format(end)}}}", "fixed")
            assert fit.log_likelihood - held.log_likelihood == pytest.approx(DROP, abs=0.1)


def test_the_ends_for_the_length_are_where_a_slow_refit_has_dropped():
    tree = random_tree(4, seed=1, mean_length=0.2)
    alignment = simulate_alignment("JC", tree, RateDistribution([0.3, 1.7]), 300, seed=1)
    fit = ratescape.fit(alignment, tree, "JC+R2{0.5,0.3,0.5,1.7}")
    (row,), fitted = fit.uncertainty().intervals, fit.fitted_tree
    for end in row.low, row.high:

        def cost(roots, end=end):
            lengths = np.append(end * roots**2 / (roots @ roots), 0)
            values = fit.substitution_model, fit.rates, fit.weights
            return -log_space_pruning(alignment, replace(fitted, lengths=lengths), *values).sum()

        lowest = optimize.minimize(cost, np.sqrt(fitted.lengths[:-1]) + 0.01).fun
        assert fit.log_likelihood + lowest == pytest.approx(DROP, abs=0.1)


def test_the_interval_for_the_gamma_shape():
    fit = ratescape.fit(*ratescape.example("primates"), "K80{4}+G4", "fixed")
    (row,) = fit.uncertainty().intervals
    for end in row.low, row.high:
        rates = np.array(ratescape.fit(*ratescape.example("primates"), f"JC+G4{{{end}}}", "fixed").rates)
        value = highest(
            lambda scale, rates=rates: log_likelihood(fit.curves, RateDistribution(scale * rates)), [1.0]
        )
        assert fit.log_likelihood - value == pytest.approx(DROP, abs=0.08)


def test_the_bands_edges_are_those_of_a_general_optimiser():
    fit = ratescape.fit(*ratescape.example("primates"), "K80{4}+R2", "fixed")
    uncertainty, counts = fit.uncertainty(), fit.curves.counts
    assert uncertainty == fit.uncertainty() and "fixed" in uncertainty.held_fixed
    at = int(np.searchsorted(uncertainty.band_rates, 0.3 * fit.mean_rate))
    rate = uncertainty.band_rates[at]
    below, above = np.append(0, np.geomspace(rate / 50, rate, 12)), np.geomspace(rate, 300 * rate, 40)
    curves, is_below = np.exp(fit.curves.log_curves([*below, *above])), np.arange(53) < 13

    def highest_with(share):
        """EM, within each side of the rate."""
        weights = np.ones(53)
        for _ in range(5000):
            weights *= curves @ (counts / (weights @ curves))
            sides = np.bincount(is_below, weights)
            weights *= (
                1 / sides.sum()
                if share is None
                else np.where(is_below, share, 1 - share) / sides[1 * is_below]
            )
        return counts @ np.log(weights @ curves)

    drops = [
        highest_with(None) - highest_with(edge[at]) for edge in (uncertainty.band_low, uncertainty.band_high)
    ]
    assert drops == pytest.approx([DROP, DROP], abs=0.15)


def test_the_band_holds_a_truth_that_is_outside_the_model():
    tree, truth, held = random_tree(60, seed=1, mean_length=0.05), stats.gamma(0.5, scale=2), []
    for seed in range(8):
        alignment = simulate_sites("JC", tree, truth.rvs(1000, seed), seed=seed)
        steps = ratescape.fit(alignment, tree, "JC+R3").uncertainty_steps()
        band = next(step for step in steps if step.result).answer()
        rates, low, high = np.array([band.band_rates, band.band_low, band.band_high])[:, 11:26]
        held += list((low <= truth.cdf(rates)) & (truth.cdf(rates) <= high))
        assert np.mean(high - low) < 0.4  # or it would hold the truth by saying nothing
    assert np.mean(held) > 0.95


def test_cancelled_intervals_resume_where_they_stopped():
    fit = ratescape.fit(ALIGNMENT, TREE, "K80{3}+R2")
    so_far = next(
        step.answer() for step in fit.uncertainty_steps() if step.result and step.answer().intervals
    )
    assert not so_far.finished and len(so_far.intervals) == 1
    assert finish(fit.uncertainty_steps(so_far=so_far)) == fit.uncertainty()


def test_intervals_carry_the_class_numbers_of_the_fit():
    fit = ratescape.fit(*ratescape.example("primates"), "GTR+F+R5")
    rows = [row for row in fit.uncertainty().intervals if row.quantity == "rate"]
    assert len(rows) == 3 and all(fit.rates[row.index - 1] == row.estimate for row in rows)
    assert any("coincide" in flag for flag in fit.flags)


def test_site_table_has_every_column_and_true_maxima():
    fit = ratescape.fit(INPUTS / "gap_columns.fasta", INPUTS / "clean.nwk", "HKY+R2")
    table = fit.sites()
    assert list(table["site"]) == list(range(1, 126)) and (table["ml_rate_status"] == "left out").sum() == 5
    assert table["log_likelihood"].sum() == pytest.approx(fit.log_likelihood, abs=1e-8)
    assert np.allclose((table["p_class_1"] + table["p_class_2"]).dropna(), 1)

    def curve(site, rate):
        return log_space_pruning(fit.inputs.alignment, fit.fitted_tree, fit.substitution_model, [rate], [1])[
            site - 1
        ]

    for row in table[table["ml_rate_status"] == "estimated"].head(8).itertuples():
        peak = curve(row.site, row.ml_rate)
        assert max(curve(row.site, row.ml_rate * 1.03), curve(row.site, row.ml_rate / 1.03)) < peak
        for end in filter(np.isfinite, [row.ml_rate_low, row.ml_rate_high]):
            assert peak - curve(row.site, end) == pytest.approx(DROP, abs=0.03)


def test_sites_at_a_bound_are_marked_and_sparse_columns_can_be_dropped():
    case = data("(a:0.1,b:0.1,c:0.1);", a="AAA-A", b="AC--A", c="AG---")
    table = ratescape.fit(*case, "JC", "fixed").sites()
    assert list(table["ml_rate_status"]) == ["zero", "unbounded", "no information", "left out", "zero"]
    assert list(table["ml_rate"][:2]) == [0, np.inf] and list(table["observed_bases"]) == [3, 3, 1, 0, 2]
    dense = ratescape.fit(*case, "JC", "fixed", min_bases=3)
    assert dense.n_sites == 2 and dense.log_likelihood == pytest.approx(table["log_likelihood"][:2].sum())


def test_sharp_curves_are_not_grouped_so_far_that_refits_wander():
    fit = ratescape.fit(*ratescape.example("16s-1028"), "K80{1.5}+R2", "fixed")
    folds = split_sites(fit.curves.counts, seed=0)
    exact = 0.0
    for test in folds:
        train = fit.curves.at()
        train.counts = fit.curves.counts - test
        refit = refine(train, fit.distribution, tolerance=1e-3).distribution
        exact += test @ mix(fit.curves.log_curves(refit.rates), refit.weights)[0]
    assert fit.refitter(CurveTable(fit.curves)).held_out(folds).sum() == pytest.approx(exact, abs=5)


def test_a_class_flagged_as_saturated_has_no_upper_limit():
    pair = ratescape.example("primates")[0], "(Lemur_catta,Tarsius_syrichta);"
    fit = ratescape.fit(*pair, "HKY+F+R2", shared_taxa=True)
    fastest = next(row for row in fit.uncertainty().intervals if row.index == 2)
    assert "could be any larger number" in fit.flags[0] and 1 <= fastest.low < fastest.high == float("inf")
