import numpy as np
import pytest

from mixture_oracles import random_models, summed_probabilities
from ratescape import mixtures
from ratescape.data.tree_files import parse_newick
from ratescape.mixtures import Mixture, mirror_mixture
from ratescape.mixtures.linear_tests import quartet_counts
from ratescape.mixtures.topologies import QUARTETS, QUINTETS
from ratescape.models.rates import RateDistribution
from ratescape.runtime.errors import InputError
from ratescape.simulation import simulate_alignment


@pytest.mark.parametrize("name", ["CFN", "JC", "K3", "K80", "F81", "HKY", "TN93"])
def test_probabilities_match_a_sum_over_inner_states(name):
    generator = np.random.default_rng(1)
    for topology in QUARTETS + QUINTETS:
        shape, weights = (3, 5 if topology in QUARTETS else 7), generator.dirichlet([1] * 3)
        if name in ("CFN", "JC", "K3"):
            values = generator.uniform(0, 0.25, (*shape, 3) if name == "K3" else shape)
            mixture = Mixture.from_probabilities(name, topology, values, weights)
        else:
            models = random_models(name, generator, 3)
            mixture = Mixture.from_lengths(models, topology, generator.exponential(0.4, shape), weights)
        np.testing.assert_allclose(mixture.probabilities, summed_probabilities(mixture), atol=1e-15)
        assert mixture.probabilities.sum() == pytest.approx(1, abs=1e-13)


def test_branch_probabilities_and_lengths_describe_the_same_trees():
    values = np.array([0.01, 0.2, 0.1, 0.05, 0.03])
    np.testing.assert_allclose(
        Mixture.from_probabilities("JC", "13|24", values).probabilities,
        Mixture.from_lengths("JC", "13|24", -0.75 * np.log(1 - 4 * values)).probabilities,
        atol=1e-15,
    )
    lengths = np.array([0.1, 0.5, 0.3, 0.2, 0.05])
    flips = -np.expm1(-2 * np.outer(lengths, [4, 1, 2]) / 7) / 2
    np.testing.assert_allclose(
        Mixture.from_probabilities("K3", "14|23", flips).probabilities,
        Mixture.from_lengths("GTR{1,4,2,2,4}+FQ", "14|23", lengths).probabilities,
        atol=1e-15,
    )


def test_the_sequence_simulator_and_the_sampler_follow_the_distribution():
    model, lengths, sites = "HKY{4}+F{0.4,0.3,0.2,0.1}", np.array([0.2, 0.6, 0.3, 0.5, 0.25]), 200_000
    tree = parse_newick("((a:0.2,c:0.3):0.25,b:0.6,d:0.5);")
    alignment = simulate_alignment(model, tree, RateDistribution([0.5, 2], [0.3, 0.7]), sites, seed=1)
    mixture = Mixture.from_lengths(model, "13|24", [0.5 * lengths, 2 * lengths], [0.3, 0.7])
    expected = sites * mixture.probabilities
    for counts in quartet_counts(alignment, list("abcd")), mixture.sample(sites, seed=1):
        assert ((counts - expected) ** 2 / expected).sum() < 255 + 4 * 510**0.5


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: mirror_mixture("HKY", c=0.1, x=0, alpha=0), "CFN or JC"),
        (lambda: mirror_mixture("JC", c=0.25, x=0, alpha=0), "c must lie"),
        (lambda: mirror_mixture("JC", c=0.2, x=0.06, alpha=0), "between 0 and 0.05"),
        (lambda: mirror_mixture("CFN", c=0.2, x=0.1, alpha=0.6), "alpha must lie"),
        (lambda: mirror_mixture("CFN", c=0.2, x=0.1, alpha=0.1, taxa=6), "4 or 5"),
        (lambda: mixtures.critical_alpha("JC", c=0.125, x=float("nan")), "x must lie"),
        (lambda: mixtures.critical_alpha("CFN", c=0.1, x=-0.01), "x must lie"),
        (lambda: mixtures.phase_transition("JC", c=0.1, x=0.01, alphas=[0.3]), "alpha must lie"),
        (lambda: Mixture.from_probabilities("JC", "12|43", [0.1] * 5), "Unknown topology"),
        (lambda: Mixture.from_probabilities("JC", "12|34", [0.1] * 4), "5 branch values"),
        (lambda: Mixture.from_probabilities("JC", "12|34", [[0.1] * 5, [0.1]]), "all numbers"),
        (lambda: Mixture.from_probabilities("JC", "12|34", [0.3] * 5), "between 0 and 0.25"),
        (lambda: Mixture.from_probabilities("JC", "12|34", [[0.1] * 5] * 2, [0.5, 0.6]), "sum to 1"),
        (lambda: Mixture.from_lengths("JC", "12|34", [-1] * 5), "between 0 and"),
        (lambda: Mixture.from_lengths(["JC"] * 2, "12|34", [1] * 5), "one for each"),
        (lambda: mixtures.fit_topologies(np.ones((2,) * 4), "JC"), "2 states"),
        (lambda: mixtures.fit_topologies(np.ones((4,) * 3), "JC"), "4 or 5 leaves"),
        (lambda: mixtures.fit_topologies(np.zeros((4,) * 4), "JC"), "not all 0"),
        (lambda: mixtures.fit_topologies(np.ones((4,) * 4), "HKY", components=2), "1 under other"),
        (lambda: mixtures.fit_topologies(np.ones((4,) * 4), "HKY+G4"), "rate part"),
        (lambda: mixtures.cfn_twin(0.5, 0.1), "strictly between"),
        (lambda: mixtures.cfn_twin(0.2, 0.2), "internal branch"),
        (lambda: mixtures.cfn_twin(0.15, 0.4, weight=0.3), "under 0.3333"),
        (lambda: mixtures.cfn_twin(0.1, 0.4, weight=0.7), "at most 1/2"),
        (lambda: mixtures.k3_twin([(0.1, 0.2)] * 3), "three pairs"),
        (lambda: mixtures.duality("WAG"), "must be one of"),
        (lambda: mixtures.duality("F81", freqs=[0.5, 0.5, 0, 0]), "at least 0.01"),
        (lambda: mixtures.linear_test(np.ones((4,) * 4), "K3"), "has twins"),
        (lambda: mixtures.tree_recovery("JC", c=0.1, x=0.05, alphas=[0.1], sites=[0.5]), "whole number"),
        (lambda: mixtures.tree_recovery("JC", c=0.1, x=0.05, alphas=[], sites=[5]), "at least one"),
    ],
)
def test_invalid_parameters_get_a_clear_error(call, message):
    with pytest.raises(InputError, match=message):
        call()
