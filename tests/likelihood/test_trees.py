from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

import ratescape
from oracle import brute_force, data, log_space_pruning
from ratescape import RateDistribution
from ratescape.data.alignment import Alignment
from ratescape.data.patterns import compress
from ratescape.data.tree import Tree
from ratescape.data.tree_files import parse_newick
from ratescape.fitting.model_strings import substitution_model
from ratescape.likelihood import tree_likelihood
from ratescape.likelihood.curves import log_likelihood, mix
from ratescape.likelihood.pairs import PairCurves
from ratescape.likelihood.table import CurveTable
from ratescape.likelihood.trees import TreeCurves
from ratescape.simulation import random_tree, simulate_alignment

GTR = substitution_model("GTR{0.7,4,0.4,1.3,6}+F{0.4,0.3,0.2,0.1}")
HKY = substitution_model("HKY{5}+F{0.4,0.3,0.2,0.1}")
MIXTURE = RateDistribution([0, 0.3, 2.5], [0.2, 0.5, 0.3])


def per_site(alignment, tree, model=GTR, mixture=MIXTURE):
    curves = TreeCurves(compress(alignment), tree, model)
    return np.append(mix(curves.log_curves(mixture.rates), mixture.weights)[0], 0)[curves.patterns.of_site]


@st.composite
def small_cases(draw):
    """Any shape: polytomies, unary nodes, rooted or not, with zero lengths and every ambiguity code."""
    n_tips, n_inner = draw(st.integers(2, 6)), draw(st.integers(1, 4))
    n_inner = min(n_inner, n_tips)
    root = n_tips + n_inner - 1
    parents = [
        n_tips + tip if tip < n_inner - 1 else draw(st.integers(n_tips, root)) for tip in range(n_tips)
    ]
    parents += [draw(st.integers(node + 1, root)) for node in range(n_tips, root)]
    lengths = [draw(st.sampled_from([0, 1e-4, 0.05, 0.4, 50])) for _ in parents]
    names = tuple(draw(st.permutations("abcdef"))[:n_tips])
    states = np.random.default_rng(draw(st.integers(0, 99))).choice(
        [1, 1, 1, 2, 4, 8, 15, 5, 14], (n_tips, 40)
    )
    return Alignment(names, states.astype(np.uint8)), Tree(
        names, np.array([*parents, -1]), np.array([*lengths, 0.0])
    )


@settings(derandomize=True, deadline=None, max_examples=80)
@given(small_cases())
def test_likelihood_is_the_sum_over_all_inner_states(case):
    expected = brute_force(*case, GTR, MIXTURE.rates, MIXTURE.weights)
    assert per_site(*case) == pytest.approx(expected, abs=1e-9)


def test_classes_mix_at_the_root_and_not_at_every_node():
    case = data("((X1:0.1,X2:0.2):0.15,X4:0.3);", X1="G", X2="C", X4="A")
    found = np.exp(per_site(*case, HKY, RateDistribution([0.2, 1.8])))
    assert found == pytest.approx([0.0033448270862529196], rel=1e-10)


def test_pairs_are_trees_of_two_tips():
    tables = np.random.default_rng(0).integers(0, 9, (2, 4, 4))
    total = 0.0
    for distance, table in zip([0.2, 0.7], tables, strict=True):
        states = 1 << np.repeat(np.indices((4, 4)).reshape(2, 16), table.ravel(), axis=1)
        alignment, tree = (
            Alignment(("a", "b"), states.astype(np.uint8)),
            parse_newick(f"(a:0.1,b:{distance - 0.1});"),
        )
        total += brute_force(alignment, tree, GTR, MIXTURE.rates, MIXTURE.weights).sum()
    assert log_likelihood(PairCurves(GTR, [0.2, 0.7], tables), MIXTURE) == pytest.approx(total, abs=1e-9)


def test_a_caterpillar_of_20000_tips_does_not_underflow():
    tree = random_tree(20_000, seed=1, shape="caterpillar")
    alignment = simulate_alignment(GTR, tree, MIXTURE, 4, seed=1)
    expected = log_space_pruning(alignment, tree, GTR, MIXTURE.rates, MIXTURE.weights)
    assert expected.min() < -5000
    assert per_site(alignment, tree) == pytest.approx(expected, rel=1e-10)


@pytest.mark.parametrize("resolved", [False, True])
def test_a_base_can_lose_on_half_of_a_2000_way_polytomy_and_still_win(resolved):
    tips = [f"t{tip:04}:0.01" for tip in range(2000)]
    inside = "(" * 1998 + tips[0] + "," + "):0,".join(tips[1:]) if resolved else ",".join(tips)
    tree = parse_newick(f"({inside});")
    states = np.repeat([[1, 1, 4], [2, 1, 8]], [900, 1100], axis=0).astype(np.uint8)
    alignment = Alignment(tree.names, states)
    expected = log_space_pruning(alignment, tree, GTR, MIXTURE.rates, MIXTURE.weights)
    assert per_site(alignment, tree) == pytest.approx(expected, rel=1e-10)


@pytest.fixture(scope="module", params=["polytomy", "deep"])
def curves(request):
    """The deep tree needs rescaling."""
    if request.param == "deep":
        tree = random_tree(300, seed=2, mean_length=0.3)
    else:
        tree = parse_newick("((a:0.1,b:0.2,c:0.05,d:0.3,e:0.1):0.1,(f:0.2,g:0.1,h:0.4):0.2);")
    return TreeCurves(compress(simulate_alignment(GTR, tree, MIXTURE, 60, seed=2)), tree, GTR)


def gradient_of(curves):
    rates, weights = MIXTURE.arrays()
    return curves.likelihood.gradient(curves.model.spectrum, np.outer(rates, curves.lengths), weights)


def test_each_class_may_have_its_own_times():
    tree = parse_newick("(a:0.1,b:0.2,(c:0.3,d:0.05):0.1);")
    other = replace(tree, lengths=np.array([0.5, 0.01, 0.02, 0.7, 0.3, 0]))
    alignment = simulate_alignment(GTR, tree, MIXTURE, 40, seed=1)
    curves = TreeCurves(compress(alignment), tree, GTR)
    times = np.array([curves.traversal.gather(each) for each in (tree, other)])
    sites = [np.exp(brute_force(alignment, each, GTR, [1], [1])) for each in (tree, other)]
    found = curves.likelihood.gradient(GTR.spectrum, times, np.array([0.3, 0.7])).log_likelihood
    assert found == pytest.approx(np.log(0.3 * sites[0] + 0.7 * sites[1]).sum(), abs=1e-9)


def test_gradient_matches_finite_differences(curves):
    rates, gradient = np.array(MIXTURE.rates), gradient_of(curves)
    assert gradient.log_likelihood == pytest.approx(log_likelihood(curves, MIXTURE), abs=1e-8)

    def slope(curves_at):
        return (log_likelihood(curves_at(1e-6), MIXTURE) - log_likelihood(curves_at(-1e-6), MIXTURE)) / 2e-6

    way = np.random.default_rng(0).normal(size=len(curves.lengths)) * curves.lengths
    assert rates @ gradient.by_time @ way == pytest.approx(
        slope(lambda h: curves.at(lengths=curves.lengths + h * way)), rel=1e-5
    )

    def model(h):
        return replace(GTR, parameters=(0.7, 4 + 9 * h, 0.4 - h, 1.3, 6), freqs=(0.4 + h, 0.3, 0.2 - h, 0.1))

    change = np.sum(gradient.by_q * (model(1e-6).q - model(-1e-6).q)) / 2e-6 + gradient.by_root_freqs @ [
        1,
        0,
        -1,
        0,
    ]
    assert change == pytest.approx(slope(lambda h: curves.at(model(h))), rel=1e-5)


def test_expected_counts_add_up_to_the_sites_of_each_class(curves):
    expectation = curves.expectation(MIXTURE)
    sites = mix(curves.log_curves(MIXTURE.rates), MIXTURE.weights)[1] @ curves.counts
    assert expectation.class_counts == pytest.approx(sites)
    assert np.allclose(expectation.end_counts.sum(axis=(2, 3)), sites[:, None])


@pytest.mark.parametrize("limit", ["BLOCK_PATTERNS", "BLOCK_ENTRIES"])
def test_blocks_do_not_change_the_result(limit, monkeypatch):
    alignment, tree = ratescape.example("primates")
    whole = gradient_of(TreeCurves(compress(alignment), tree, GTR))
    monkeypatch.setattr(tree_likelihood, limit, 50)
    pieces = gradient_of(TreeCurves(compress(alignment), tree, GTR))
    assert pieces.log_likelihood == whole.log_likelihood
    assert np.allclose(pieces.by_time, whole.by_time) and np.allclose(pieces.by_q, whole.by_q)


def test_tables_follow_the_exact_curves():
    alignment, tree = ratescape.example("16s-200")
    exact = TreeCurves(compress(alignment), tree, HKY)
    table, rates = CurveTable(exact), np.array([0, 1e-6, 0.013, 0.4, 1.7, 30])
    assert np.allclose(table.log_curves(rates), exact.log_curves(rates), atol=0.3)
    fine = CurveTable(exact, fine=True)
    assert np.allclose(fine.log_derivatives(rates)[:2], exact.log_derivatives(rates)[:2], atol=0.2)
    coarse = fine.coarsened(mix(exact.log_curves(MIXTURE.rates), MIXTURE.weights)[0])
    assert len(coarse.counts) <= 600 and coarse.counts.sum() == exact.counts.sum()
    assert log_likelihood(coarse, MIXTURE) == pytest.approx(log_likelihood(exact, MIXTURE), abs=2)
