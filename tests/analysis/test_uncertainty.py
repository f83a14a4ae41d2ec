import numpy as np
import pytest
from scipy import optimize

import ratescape
from input_cases import INPUTS
from oracle import data, log_space_pruning
from ratescape import RateDistribution
from ratescape.analysis.refitting import split_sites
from ratescape.likelihood.curves import log_likelihood, mix
from ratescape.likelihood.table import CurveTable
from ratescape.optimisers.free_rates import refine
from ratescape.simulation import random_tree, simulate_alignment

TREE = random_tree(20, seed=5)
ALIGNMENT = simulate_alignment("K80{3}", TREE, RateDistribution([0.25, 2.75], [0.7, 0.3]), 3000, seed=5)
DROP = 1.9207


def highest(function, start):
    return -optimize.minimize(lambda x: -function(*x), start, method="Nelder-Mead").fun


@pytest.mark.parametrize("lengths", ["fit", "fixed"])
def test_interval_ends_are_where_the_exact_profile_has_dropped(lengths):
    fit = ratescape.fit(ALIGNMENT, TREE, "K80{3}+R2", lengths)
    rows = {(row.quantity, row.index): row for row in fit.uncertainty(replicates=1).intervals}
    (slow, fast), (weight, _) = fit.rates, fit.weights

    def at(slow, fast, weight):
        return log_likelihood(fit.curves, RateDistribution([slow, fast], [weight, 1 - weight]))

    def fast_rate(end, slow, weight):
        """With fitted lengths the interval is for the rate relative to the mean."""
        return end if lengths == "fixed" else end * weight * slow / (1 - end * (1 - weight))

    for end in rows["weight", 1].low, rows["weight", 1].high:
        drop = fit.log_likelihood - highest(lambda a, b, end=end: at(a, b, end), [slow, fast])
        assert drop == pytest.approx(DROP, abs=0.08)
    for end in rows["rate", 2].low, rows["rate", 2].high:
        near = weight if lengths == "fixed" else 1 - (1 - weight) * fast / end
        value = highest(lambda a, w, end=end: at(a, abs(fast_rate(end, a, w)), w), [slow, near])
        assert fit.log_likelihood - value == pytest.approx(DROP, abs=0.08)


def test_the_interval_for_the_gamma_shape():
    fit = ratescape.fit(*ratescape.example("primates"), "K80{4}+G4", "fixed")
    (row,) = fit.uncertainty(replicates=1).intervals
    for end in row.low, row.high:
        rates = np.array(ratescape.fit(*ratescape.example("primates"), f"JC+G4{{{end}}}", "fixed").rates)
        value = highest(
            lambda scale, rates=rates: log_likelihood(fit.curves, RateDistribution(scale * rates)), [1.0]
        )
        assert fit.log_likelihood - value == pytest.approx(DROP, abs=0.08)


def test_the_band_has_the_width_that_the_profile_gives_a_weight():
    fit = ratescape.fit(ALIGNMENT, TREE, "K80{3}+R2", "fixed")
    uncertainty = fit.uncertainty()
    between = np.searchsorted(uncertainty.band_rates, 1.0)
    (row,) = (row for row in uncertainty.intervals if (row.quantity, row.index) == ("weight", 1))
    assert (uncertainty.band_low[between], uncertainty.band_high[between]) == pytest.approx(
        (row.low, row.high), abs=0.006
    )
    assert uncertainty == fit.uncertainty() and "fixed" in uncertainty.held_fixed


def test_intervals_carry_the_class_numbers_of_the_fit():
    fit = ratescape.fit(*ratescape.example("primates"), "GTR+F+R5")
    rows = [row for row in fit.uncertainty(replicates=1).intervals if row.quantity == "rate"]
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
    fastest = next(row for row in fit.uncertainty(replicates=1).intervals if row.index == 2)
    assert "could be any larger number" in fit.flags[0] and 1 < fastest.low < fastest.high == float("inf")
