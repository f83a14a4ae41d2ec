"""Data on which other programs have been reported to crash, hang or underflow."""

import json
from dataclasses import replace

import numpy as np
import pytest

import ratescape
from oracle import check_fit, data, log_space_pruning
from ratescape import InputError, RateDistribution
from ratescape.analysis.exports import exports
from ratescape.data.sources import Upload
from ratescape.data.tree_files import parse_newick
from ratescape.simulation import random_tree, simulate_alignment

pytestmark = pytest.mark.filterwarnings("error")
TREE = random_tree(8, seed=6)
MIXTURE = RateDistribution([0.2, 1.8])
BASE = simulate_alignment("K80{3}", TREE, MIXTURE, 120, seed=6)
RANDOM = np.random.default_rng(6)


def with_states(states):
    return replace(BASE, states=np.asarray(states, dtype=np.uint8)), TREE


HARD = {
    "11 sites": with_states(BASE.states[:, :11]),
    "one site": with_states(BASE.states[:, :1]),
    "identical sequences": with_states(BASE.states[[0] * 8]),
    "only A": with_states(np.ones((8, 30))),
    "one change": with_states(
        np.where(np.arange(960).reshape(8, 120) == 3, 15 - BASE.states[0] & 6, BASE.states[0])
    ),
    "saturated": with_states(1 << RANDOM.integers(0, 4, (8, 120))),
    "no T": with_states(np.where(BASE.states == 8, 2, BASE.states)),
    "a row of N": with_states(np.vstack([BASE.states[:7], np.full(120, 15)])),
    "mostly N": with_states(np.where(RANDOM.random((8, 120)) < 0.85, 15, BASE.states)),
    "no overlap": with_states(np.where(np.arange(120) % 8 == np.arange(8)[:, None], BASE.states, 15)),
    "two sequences": data("(a:0.1,b:0.1);", a="ACGTACGTAAGG", b="ACGTACCTAAGA"),
    "three sequences": data("(a:0.1,b:0.1,c:0.3);", a="ACGTACGTAAGG", b="ACGTACCTAAGA", c="ATGTACCTAGGA"),
    "0, 1e-9 and 50": (BASE, replace(TREE, lengths=np.append([0, 1e-9, 50], TREE.lengths[3:]))),
    "all lengths 0": (with_states(BASE.states[[0] * 8])[0], replace(TREE, lengths=0 * TREE.lengths)),
}


def check_intervals(fit):
    """A profile is at least as high as a slice, so at a closed end the slice is at least 1.92 down."""
    alignment, rates, weights = fit.inputs.alignment, np.array(fit.rates), np.array(fit.weights)
    for row in fit.uncertainty().intervals:
        is_share = row.quantity in ("weight", "invariant")
        for end in (end for end in (row.low, row.high) if 0 < end < (1 if is_share else np.inf)):
            if row.quantity == "tree_length":
                moved = rates * end / row.estimate, weights
            elif row.quantity == "weight":
                own = rates == rates[row.index - 1]
                moved = (
                    rates,
                    weights * np.where(own, end / weights[own].sum(), (1 - end) / weights[~own].sum()),
                )
            elif row.quantity == "rate" and not fit.inputs.fit_lengths:
                moved = np.where((rates - row.estimate) * (rates - end) <= 0, end, rates), weights  # in order
            elif row.quantity != "rate":
                values = fit.rate_parameters | {row.quantity: end}
                gamma = ratescape.fit(
                    BASE, TREE, "JC+I{{{invariant}}}+G4{{{alpha}}}".format(**values), "fixed"
                )
                moved = np.array(gamma.rates) * fit.distribution.mean, gamma.weights
            else:
                continue
            value = log_space_pruning(alignment, fit.fitted_tree, fit.substitution_model, *moved).sum()
            assert value < fit.log_likelihood - 1.92 + 0.08, row


@pytest.mark.parametrize("lengths", ["fit", "fixed", "no tree"])
@pytest.mark.parametrize("name", HARD)
def test_a_scan_ends_with_finite_right_results(name, lengths):
    alignment, tree = HARD[name]
    tree, lengths = (None, "fit") if lengths == "no tree" else (tree, lengths)
    scan = ratescape.scan(alignment, tree, "GTR+F" if tree else "HKY+FO", 3, branch_lengths=lengths)
    assert not scan.skipped and scan.npmle.converged
    assert scan.npmle.log_likelihood >= max(fit.log_likelihood for fit in scan.fits) - 1e-9
    for fit in scan.fits:
        check_fit(fit)
    json.dumps(scan.to_dict(), allow_nan=False)
    for fit in scan["R3"], scan["I+G4"]:
        check_intervals(fit)
    files = {name: make() for name, make in exports(scan).items()}
    assert ratescape.load(Upload("fit.json", files["fit.json"].encode())).chosen == scan.chosen


def test_identical_sequences_score_their_base_frequencies_and_say_so():
    alignment, tree = HARD["identical sequences"]
    fit = ratescape.fit(alignment, tree, "JC+R3")
    assert fit.log_likelihood == pytest.approx(120 * np.log(0.25), abs=1e-3)
    assert fit.fitted_tree.n_tips == 8 and any("No column varies" in note for note in fit.notes)
    assert not fit.flags and "cannot be estimated" in fit.sentence()


def test_a_row_of_n_changes_nothing():
    case = data(
        "(a:0.1,b:0.1,(c:0.2,d:0.1):0.1);", a="ACGTACGTAAGG", b="ACGTACCTAAGA", c="ATGTACCTAGGA", d="N" * 12
    )
    fit = ratescape.fit(*case, "K80+R2")
    assert fit.log_likelihood == pytest.approx(
        ratescape.fit(*HARD["three sequences"], "K80+R2").log_likelihood, abs=0.01
    )
    assert any("'d'" in note for note in fit.notes)


def test_variable_sites_alone_get_a_notice():
    variable = BASE.states[:, np.bitwise_and.reduce(BASE.states) == 0]
    assert any("Variable sites" in note for note in ratescape.fit(*with_states(variable), "JC").notes)
    assert not ratescape.fit(BASE, TREE, "JC").notes


def test_fifty_classes_on_small_data():
    fit, few = ratescape.fit(BASE, TREE, "HKY+R50"), ratescape.fit(BASE, TREE, "HKY+R3")
    check_fit(fit)
    assert len(fit.rates) == 50 and fit.distinguishable_classes <= 2
    assert fit.converged and fit.log_likelihood >= few.log_likelihood - 0.01


@pytest.mark.parametrize("shape", ["polytomy", "caterpillar"])
def test_very_wide_and_very_deep_trees(shape):
    if shape == "polytomy":
        tree, lengths = parse_newick("(" + ",".join(f"t{tip}:0.1" for tip in range(2000)) + ");"), "fit"
    else:
        tree, lengths = random_tree(20_000, seed=7, shape="caterpillar"), "fixed"
    fit = ratescape.fit(simulate_alignment("JC", tree, MIXTURE, 12, seed=7), tree, "JC+R2", lengths)
    check_fit(fit)
    assert fit.converged and fit.rates[1] / fit.rates[0] == pytest.approx(9, rel=0.25)


def test_a_fit_that_would_not_fit_in_memory_is_refused(monkeypatch):
    monkeypatch.setenv("RATESCAPE_MAX_MEMORY_BYTES", "1e6")
    with pytest.raises(InputError, match=r"estimated memory.*RATESCAPE_MAX_MEMORY_BYTES"):
        ratescape.fit(*ratescape.example("16s-200"), "JC+R4")


def test_one_saturated_branch_fits_the_same_however_long_it_is():
    alignment, tree = ratescape.example("primates")
    trees = (replace(tree, lengths=np.append(length, tree.lengths[1:])) for length in (1e5, 1e9))
    first, second = (ratescape.fit(alignment, each, "K80{4}+R2", "fixed") for each in trees)
    assert first.log_likelihood == pytest.approx(second.log_likelihood, abs=0.01)
    assert second.rates[1] > 1 and not any("saturated" in flag or "upper" in flag for flag in second.flags)
