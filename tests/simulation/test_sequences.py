import numpy as np
import pytest
from scipy.linalg import expm
from scipy.stats import chisquare

from ratescape.data.tree import Tree
from ratescape.models.rates import RateDistribution
from ratescape.models.substitution import SubstitutionModel
from ratescape.runtime.errors import InputError
from ratescape.simulation import random_tree, simulate_alignment, simulate_pairs, simulate_sites

GTR = SubstitutionModel("GTR", (2, 5, 0.5, 1, 8), (0.4, 0.3, 0.2, 0.1))
TRUTH = RateDistribution((2, 0, 0.5), (0.3, 0.2, 0.5))
QUARTET = Tree(tuple("abcd"), np.array([4, 4, 5, 5, 5, -1]), np.array([0.1, 0.5, 0.3, 0.2, 0.4, 0]))


def mixed(table_at_rate):
    return sum(weight * table_at_rate(rate) for rate, weight in zip(*TRUTH.arrays(), strict=True))


def test_pairs_follow_the_model():
    curves = simulate_pairs(GTR, [0.1, 0.8], TRUTH, 1e6, seed=1)
    for distance, table in zip(curves.lengths, curves.tables, strict=True):
        chances = mixed(lambda rate, t=distance: GTR.pi[:, None] * expm(rate * t * GTR.q))
        assert chisquare(table.ravel(), 1e6 * chances.ravel()).pvalue > 0.001


def test_patterns_on_a_tree_follow_the_model():
    def table_at_rate(rate):
        matrices = [expm(rate * length * GTR.q) for length in QUARTET.lengths[:-1]]
        return np.einsum("r,xa,xb,rc,rd,rx->abcd", GTR.pi, *matrices)

    bases = np.log2(simulate_alignment(GTR, QUARTET, TRUTH, 500_000, seed=1).states).astype(int)
    seen = np.bincount(np.ravel_multi_index(bases, (4,) * 4), minlength=256)
    assert chisquare(seen, 500_000 * mixed(table_at_rate).ravel()).pvalue > 0.001


def test_given_rates_stay_with_their_sites():
    rates = np.random.default_rng(0).choice([0, 50], 200) * np.linspace(1, 2, 200)
    states = simulate_sites("JC", random_tree(30, seed=1), rates, seed=1).states
    assert np.array_equal((states == states[0]).all(axis=0), rates == 0)


def test_the_seed_decides_everything():
    def draw(seed):
        tree = random_tree(8, seed=seed)
        alignment = simulate_alignment(GTR, QUARTET, TRUTH, 50, seed=seed)
        return (
            tree.parents,
            tree.lengths,
            alignment.states,
            simulate_pairs(GTR, 0.2, TRUTH, 99, seed=seed).tables,
        )

    assert all(map(np.array_equal, draw((1, 2)), draw((1, 2))))
    assert not any(map(np.array_equal, draw((1, 2)), draw((1, 3))))


@pytest.mark.parametrize("shape", ["random", "caterpillar"])
@pytest.mark.parametrize("taxa", [2, 3, 4, 50])
def test_random_trees_are_unrooted_and_binary(shape, taxa):
    tree = random_tree(taxa, seed=3, shape=shape)
    assert [len(below) for below in tree.children()] == [0] * taxa + [2] * (taxa - 3) + [min(taxa, 3)]
    assert np.all(tree.parents[:-1] > np.arange(tree.n_nodes - 1))


def test_a_caterpillar_of_20000_tips_needs_no_recursion():
    tree = random_tree(20_000, seed=1, shape="caterpillar", mean_length=0.02)
    assert np.array_equal(tree.parents[20_000:-1], np.arange(20_001, tree.n_nodes))
    assert tree.lengths[:-1].mean() == pytest.approx(0.02, rel=0.03)
    assert set(np.unique(simulate_alignment(GTR, tree, TRUTH, 10, seed=1).states)) == {1, 2, 4, 8}


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: simulate_pairs(GTR, 0.2, TRUTH, 2.5, seed=1), "whole number"),
        (lambda: simulate_pairs(GTR, 0.2, TRUTH, 1e30, seed=1), "at most"),
        (lambda: simulate_pairs(GTR, -0.2, TRUTH, 10, seed=1), "Distances"),
        (lambda: simulate_pairs(GTR, 0.2, TRUTH, 10, seed=-1), "seed"),
        (lambda: simulate_pairs("HKY", 0.2, TRUTH, 10, seed=1), "give every value"),
        (lambda: simulate_alignment(GTR, QUARTET, TRUTH, 10**10, seed=1), "RATESCAPE_MAX_CELLS"),
        (lambda: simulate_sites(GTR, QUARTET, [1, -1], seed=1), "one rate for each site"),
        (
            lambda: simulate_sites(
                GTR, Tree(QUARTET.names, QUARTET.parents, np.full(6, np.nan)), [1], seed=1
            ),
            "length",
        ),
        (lambda: random_tree(1, seed=1), "2 or more"),
        (lambda: random_tree(5, seed=1, shape="bush"), "shape"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(InputError, match=message):
        call()
