import numpy as np
import pytest
from scipy.optimize import minimize

from mixture_oracles import EXPECTED
from ratescape.mixtures import Mixture, fit_topologies, mirror_mixture
from ratescape.mixtures.topologies import QUARTETS

CASES = [(model, row, fit) for model in ("CFN", "JC") for row in EXPECTED[model] for fit in row["fits"]]


@pytest.mark.parametrize(("model", "row", "expected"), CASES)
def test_maximised_likelihoods_and_branches(model, row, expected):
    fits = fit_topologies(mirror_mixture(model, c=row["C"], x=row["x"], alpha=expected["alpha"]), model)
    assert list(fits.log_likelihoods.values()) == pytest.approx(expected["L_T1_T2_T3"], abs=1e-9, rel=0)
    for topology, branches in zip(QUARTETS, expected["branches_T1_T2_T3"], strict=True):
        (found,) = fits.branches[topology]
        if row["x"] == 0.2:  # optima tie by leaf symmetry
            found, branches = sorted(found), sorted(branches)
        assert found == pytest.approx(branches, abs=1e-5)


def test_an_optimum_at_a_zero_branch_is_exactly_zero_and_ties_are_reported():
    fits = fit_topologies(mirror_mixture("JC", c=0.125, x=0.05, alpha=0.03), "JC")
    assert fits.branches["12|34"][0, 4] == 0
    assert fits.best == ("14|23",)
    assert fit_topologies(mirror_mixture("JC", c=0.1, x=0, alpha=0), "JC").best == QUARTETS


@pytest.mark.parametrize("seed", range(4))
def test_no_random_start_does_better_on_nearly_saturated_samples(seed):
    counts = mirror_mixture("CFN", c=0.45, x=0.03, alpha=0.2).sample(100, seed=seed)

    def loss(branches):
        fitted = Mixture.from_probabilities("CFN", "12|34", branches).probabilities
        return -(counts * np.log(fitted + 1e-300)).sum() / 100

    starts = np.random.default_rng(0).uniform(0, 0.5, (8, 5))
    best = min(minimize(loss, start, bounds=[(0, 0.5)] * 5).fun for start in starts)
    assert fit_topologies(counts, "CFN").log_likelihoods["12|34"] >= -best - 1e-9


def test_constant_sites_fit_with_zero_branches():
    counts = np.zeros((4,) * 4)
    counts[0, 0, 0, 0] = 5
    assert list(fit_topologies(counts, "JC").log_likelihoods.values()) == pytest.approx([np.log(0.25)] * 3)


def test_two_components_reach_the_truth_where_one_is_misled():
    mixture = mirror_mixture("JC", c=0.125, x=0.05, alpha=0.03)
    fits, shares = fit_topologies(mixture, "JC", components=2), mixture.probabilities
    assert fits.best == ("12|34",)
    assert fits.log_likelihoods["12|34"] == pytest.approx((shares * np.log(shares)).sum(), abs=1e-10)


@pytest.mark.parametrize(
    ("truth", "model"),
    [
        ("K80{3}", "K80"),
        ("GTR{1,4,2,2,4}+FQ", "K3"),
        ("F81+F{0.4,0.3,0.2,0.1}", "F81+FO"),
        ("HKY{5}+F{0.4,0.3,0.2,0.1}", "HKY{5}"),
        ("TN93{2,6}+F{0.1,0.2,0.3,0.4}", "TN93"),
    ],
)
def test_every_model_recovers_its_own_tree(truth, model):
    lengths = [0.1, 0.0, 1.5, 0.3, 0.08]
    fits = fit_topologies(Mixture.from_lengths(truth, "13|24", lengths), model)
    assert fits.best == ("13|24",)
    assert fits.branches["13|24"][0] == pytest.approx(lengths, abs=1e-5)


@pytest.mark.parametrize("row", EXPECTED["JC"][::2][:2])
def test_the_general_fitter_agrees_under_jc(row):
    expected = row["fits"][0]
    fits = fit_topologies(mirror_mixture("JC", c=row["C"], x=row["x"], alpha=expected["alpha"]), "K80{1}")
    assert list(fits.log_likelihoods.values()) == pytest.approx(expected["L_T1_T2_T3"], abs=1e-9, rel=0)
