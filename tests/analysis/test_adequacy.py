from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import chi2_contingency, chisquare

import ratescape
from ratescape import InputError, RateDistribution
from ratescape.analysis.replicates import Replicates
from ratescape.data.alignment import MISSING, Alignment
from ratescape.data.patterns import compress
from ratescape.data.tree_files import read_tree
from ratescape.likelihood.curves import mix
from ratescape.likelihood.trees import TreeCurves
from ratescape.simulation import random_tree, simulate_alignment

TREE, TRUTH = random_tree(10, seed=1), RateDistribution([0.1, 1.9])
Q = "HKY{4}+F{0.4,0.1,0.2,0.3}"
DATA = simulate_alignment(Q, TREE, TRUTH, 600, seed=1)
PURINE = 1 | 4


def with_gaps(state=MISSING, seed=1):
    states = simulate_alignment(Q, TREE, TRUTH, 600, seed=seed).states
    states = np.where(np.random.default_rng(0).random(states.shape) < 0.3, np.uint8(state), states)
    states[3] = MISSING
    return replace(DATA, states=states)


def test_the_observed_statistics_are_those_of_the_alignment():
    table = ratescape.fit(DATA, TREE, "HKY+R2").adequacy(20).table()
    assert list(table) == ["statistic", "observed", "low", "high", "p_value"]
    bases = np.array([len(set(column)) for column in DATA.states.T])
    composition = chi2_contingency([(DATA.states == 1 << base).sum(axis=1) for base in range(4)]).statistic
    expected = (bases == 1).sum(), bases.mean(), len(set(map(bytes, DATA.states.T))), composition
    assert table["observed"].tolist() == pytest.approx(expected)


@pytest.mark.parametrize(
    ("model", "options"),
    [
        ("+R2", {}),
        ("+R4", {}),
        ("+GC", {}),
        ("+R2+ASC", {}),
        ("+R2", {"min_bases": 7, "branch_lengths": "fixed"}),
    ],
)
def test_a_model_that_fits_is_seldom_rejected_despite_gaps_and_an_empty_row(model, options):
    fits = (ratescape.fit(with_gaps(seed=seed), TREE, f"HKY+FO{model}", **options) for seed in range(6))
    passed = [adequacy for fit in fits if not (adequacy := fit.adequacy(19)).rejected]
    assert len(passed) >= 4 and "could have produced" in passed[0].sentence()
    assert len(passed[0].statistics) == 4 - ("ASC" in model)


def test_saturated_sites_are_simulated_too():
    data = simulate_alignment(Q, TREE, RateDistribution([1, 1e6], [0.9, 0.1]), 600, seed=1)
    fit = ratescape.fit(data, TREE, "HKY+FO+R2")
    assert fit.saturated_share > 0.05 and not fit.adequacy(40).rejected


def test_one_rate_is_rejected():
    adequacy = ratescape.fit(DATA, TREE, "HKY+FO").adequacy(40)
    assert adequacy.rejected and "too many constant columns" in adequacy.sentence()


def test_a_taxon_of_another_composition_is_found():
    states = DATA.states.copy()
    states[0, :150] = 2
    adequacy = ratescape.fit(replace(DATA, states=states), TREE, "HKY+FO+R2").adequacy(40)
    assert "too much variation in base composition across taxa" in adequacy.misfits


def test_the_range_allows_for_what_the_fit_has_matched():
    constant = ratescape.fit(DATA, TREE, "HKY+FO+R2").adequacy().statistics[0]
    binomial_range = 4 * np.sqrt(constant.observed * (1 - constant.observed / DATA.n_sites))
    assert 0 < constant.high - constant.low < binomial_range / 2


def test_partial_ambiguity_counts_as_a_gap():
    one, other = (ratescape.fit(with_gaps(state), TREE, "JC") for state in (MISSING, PURINE))
    assert one.adequacy(1).columns()["observed"] == other.adequacy(1).columns()["observed"]


@pytest.mark.parametrize("scale", [1e-7, 1])
def test_variable_sites_are_drawn_as_the_likelihood_says(scale):
    tree = read_tree("((c:0.3,b:0.5):0.4,a:0.2,d:0.6);")
    tree = replace(tree, lengths=tree.lengths * scale)
    every = np.array(np.meshgrid(*[[1, 2, 4, 8]] * 3, [MISSING]), dtype=np.uint8).reshape(4, -1)
    alignment = Alignment(tuple("abcd"), np.tile(every, 300))
    estimate = ratescape.fit(alignment, tree, f"{Q}+G4{{0.7}}+ASC", "fixed").estimate
    drawn = Replicates(estimate, tree).draw(np.random.default_rng(1))
    assert drawn.n_sites == 60 * 300 and not drawn.is_constant().any() and (drawn.states[3] == MISSING).all()
    rates, weights = estimate.distribution.arrays()
    curves = TreeCurves(replace(drawn, variable_only=False), tree, estimate.curves.model)
    chances = np.exp(mix(curves.log_curves(rates), weights)[0])
    assert len(chances) == (60 if scale == 1 else 36)
    assert chisquare(drawn.counts, drawn.n_sites * chances / chances.sum()).pvalue > 0.01


def test_millions_of_constant_sites_are_counted_and_not_simulated():
    tree = replace(TREE, lengths=TREE.lengths / 1000)
    patterns = compress(whole := simulate_alignment(Q, tree, RateDistribution([1]), 100_000, seed=2))
    snps = replace(whole, states=whole.states[:, ~patterns.is_constant()[patterns.of_site]])
    fit = ratescape.fit(snps, tree, "HKY+FO", constant_sites=(4 * 10**7, 10**7, 2 * 10**7, 3 * 10**7))
    assert Replicates(fit.estimate, fit.fitted_tree).draw(np.random.default_rng(0)).n_sites == fit.n_sites
    adequacy = fit.adequacy(40)
    assert adequacy.statistics[0].observed == 10**8 and not adequacy.rejected


def test_the_seed_sets_the_result_and_the_threads_do_not():
    fit = ratescape.fit(DATA, TREE, "HKY+G4")
    steps = list(fit.adequacy_steps(10))
    assert steps[1].answer().sentence().startswith("Unfinished. There are too few simulations")
    ratescape.set_threads(1)
    try:
        assert fit.adequacy(10) == steps[-1].answer()
    finally:
        ratescape.set_threads(None)
    assert ratescape.fit(DATA, TREE, "HKY+G4", seed=99).adequacy(10) != steps[-1].answer()


def test_what_cannot_be_tested_is_refused():
    with pytest.raises(InputError, match="number of replicates"):
        ratescape.fit(DATA, TREE, "JC").adequacy(0)
    with pytest.raises(InputError, match="No column holds two different bases"):
        ratescape.fit(replace(DATA, states=np.ones_like(DATA.states)), TREE, "JC").adequacy()
