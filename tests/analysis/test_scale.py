"""The tree's length owes nothing to what the data cannot measure."""

from dataclasses import replace

import numpy as np
import pytest

import ratescape
from input_cases import INPUTS
from oracle import check_fit, data
from peer import iqtree_score
from ratescape import RateDistribution
from ratescape.data.alignment import MISSING
from ratescape.simulation import random_tree, simulate_sites

TREE = random_tree(12, seed=3, mean_length=0.1)


def gene(seed, sites=300):
    return simulate_sites("K80{3}", TREE, np.random.default_rng(seed).gamma(0.4, 2.5, sites), seed=seed)


@pytest.fixture(scope="module")
def fits():
    return [ratescape.fit(gene(seed), TREE, "K80+R4") for seed in range(30)]


@pytest.fixture(scope="module")
def stretched(fits):
    return max(fits, key=lambda fit: fit.distribution.mean)


def test_a_few_fast_sites_do_not_stretch_the_tree(fits, stretched):
    assert all(0.5 < fit.tree_length / TREE.lengths.sum() < 2 for fit in fits)
    assert stretched.distribution.mean > 5 and 0 < stretched.saturated_share < 0.2
    assert stretched.mean_rate == pytest.approx(1) and any("saturated" in flag for flag in stretched.flags)
    check_fit(stretched)


def test_a_refit_and_a_saved_copy_keep_the_length(stretched, tmp_path):
    again = ratescape.fit(stretched.inputs.alignment, stretched.tree, "K80+R4")
    assert again.tree_length == pytest.approx(stretched.tree_length, rel=0.02)
    ratescape.save(stretched, tmp_path / "fit.json")
    assert ratescape.load(tmp_path / "fit.json").to_dict() == stretched.to_dict()


def test_site_rates_owe_nothing_to_how_fast_a_saturated_class_is(stretched):
    estimate, (rates, weights) = stretched.estimate, stretched.estimate.distribution.arrays()
    faster = RateDistribution(np.where(estimate.saturated, 10 * rates, rates), weights)
    other = replace(stretched, estimate=replace(estimate, distribution=faster).scored())
    ours, theirs = (fit.sites()["posterior_mean_rate"].to_numpy() for fit in (stretched, other))
    assert theirs == pytest.approx(ours, rel=0.1) and ours.max() < rates.max()


def test_the_export_of_a_saturated_fit_is_exact(stretched, iqtree, tmp_path):
    (path := tmp_path / "data.fasta").write_text(stretched.iqtree_alignment())
    score = iqtree_score(iqtree, tmp_path, path, stretched.iqtree, "-blmax", "1e9")
    assert score == pytest.approx(stretched.log_likelihood, abs=2e-3)


def test_a_saturated_branch_is_named_and_as_short_as_fits():
    alignment, tree = data("(a:1,b:1,c:1);", a="ACGT" * 50, b="ACGT" * 45 + "CAGT" * 5, c="TGAC" * 50)
    fit = ratescape.fit(alignment, tree, "JC")
    assert "the branch to 'c'" in fit.flags[0] and "undetermined length" in fit.sentence()
    longer = replace(fit.fitted_tree, lengths=fit.fitted_tree.lengths * [1, 1, 1000, 1])
    assert ratescape.fit(
        alignment, longer, "JC", "fixed"
    ).log_likelihood - fit.log_likelihood == pytest.approx(0.1, abs=0.01)


def test_a_slow_class_does_not_stretch_the_branch_to_a_misaligned_sequence():
    alignment = gene(2, sites=600)
    states = alignment.states.copy()
    states[0] = np.roll(states[0], 7)
    fit = ratescape.fit(replace(alignment, states=states), TREE, "K80+R4")
    assert fit.fitted_tree.lengths.max() < 110 and "undetermined length" in fit.sentence()
    assert any(repr(alignment.names[0]) in flag for flag in fit.flags)


def test_a_sequence_on_the_wrong_strand_is_named():
    fit = ratescape.fit(INPUTS / "strand.fasta", INPUTS / "clean.nwk", "JC+G4")
    assert fit.length_is_open and any("'Dunet'" in flag and "wrong strand" in flag for flag in fit.flags)


def test_rows_with_no_data_add_no_length_and_no_parameters():
    alignment = gene(1)
    states = alignment.states.copy()
    states[:4] = MISSING
    with_rows = ratescape.fit(replace(alignment, states=states), TREE, "K80+G4")
    rest = replace(alignment, names=alignment.names[4:], states=states[4:])
    without = ratescape.fit(rest, TREE, "K80+G4", shared_taxa=True)
    assert with_rows.tree_length == pytest.approx(without.tree_length, rel=1e-3)
    assert with_rows.n_parameters == without.n_parameters == 2 + 13


def test_the_default_estimates_the_frequencies():
    assert ratescape.fit(gene(1), TREE).model.startswith("GTR+FO")
