from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

from ratescape.data.alignment import MISSING, Alignment
from ratescape.data.examples import example
from ratescape.data.patterns import compress
from ratescape.data.tree_files import parse_newick
from ratescape.fitting.joint import Partition, climb
from ratescape.fitting.model_strings import parse_model, substitution_model
from ratescape.fitting.topology import approximate_likelihood, search_tree
from ratescape.fitting.topology.neighbour_joining import distances, join_neighbours
from ratescape.fitting.topology.proposals import Proposer
from ratescape.likelihood.curves import log_likelihood
from ratescape.likelihood.trees import TreeCurves
from ratescape.models.rates import RateDistribution
from ratescape.runtime.errors import InputError
from ratescape.runtime.progress import finish
from ratescape.runtime.threads import set_threads
from ratescape.simulation import random_tree, simulate_alignment
from ratescape.site_models.estimate import Estimate

Q = "HKY{4}+F{0.35,0.15,0.2,0.3}"
MODEL = substitution_model(Q)
RATES = RateDistribution([0.2, 1.8])


def simulated(taxa, sites, *, seed=1, **shape):
    tree = random_tree(taxa, seed=seed, **shape)
    return simulate_alignment(MODEL, tree, RATES, sites, seed=seed), tree


def steps(patterns, text=Q):
    return search_tree(patterns, parse_model(text).substitution)


def returned(generator):
    try:
        while True:
            next(generator)
    except StopIteration as stop:
        return stop.value


def splits(tree):
    below = [frozenset([name]) for name in tree.names] + [frozenset()] * (tree.n_nodes - tree.n_tips)
    for node, parent in enumerate(tree.parents[:-1]):
        below[parent] |= below[node]
    return {below[-1] - side if min(tree.names) in side else side for side in below[tree.n_tips : -1]}


def refitted(patterns, tree, text=Q + "+G4{0.7}"):
    curves = TreeCurves(patterns, replace(tree, lengths=np.maximum(tree.lengths, 1e-3)), MODEL)
    start = Estimate(curves, RATES, 0.0)
    return finish(climb([Partition(parse_model(text), start)], fit_lengths=True, tolerance=1e-3))[
        0
    ].log_likelihood


def all_topologies(names):
    def insertions(node, name):
        yield node, name
        if isinstance(node, tuple):
            yield from ((left, node[1]) for left in insertions(node[0], name))
            yield from ((node[0], right) for right in insertions(node[1], name))

    def newick(node):
        return f"({newick(node[0])},{newick(node[1])}):0.1" if isinstance(node, tuple) else f"{node}:0.1"

    trees = [names[1]]
    for name in names[2:]:
        trees = [grown for tree in trees for grown in insertions(tree, name)]
    return [parse_newick(f"({names[0]}:0.1,{newick(left)},{newick(right)});") for left, right in trees]


@pytest.mark.parametrize("shape", ["random", "caterpillar"])
def test_recovers_a_simulated_tree(shape):
    truth = random_tree(40, seed=3, shape=shape)
    truth = replace(truth, lengths=np.clip(truth.lengths, 0.04, 0.3) * (truth.parents >= 0))
    tree = finish(steps(compress(simulate_alignment(MODEL, truth, RATES, 2000, seed=3))))
    assert splits(tree) == splits(truth)
    assert tree.lengths.sum() == pytest.approx(truth.lengths.sum(), rel=0.1)


def test_corrects_the_distance_tree_where_long_branches_attract():
    truth = parse_newick("((a:0.9,b:0.03):0.04,c:0.9,d:0.03);")
    patterns = compress(simulate_alignment(MODEL, truth, RATES, 20_000, seed=1))
    trees = [step.result() for step in steps(patterns) if step.result]
    assert splits(trees[0]) != splits(truth)
    assert splits(trees[-1]) == splits(truth)


@pytest.mark.parametrize(("taxa", "count", "seed"), [(5, 15, 1), (5, 15, 2), (5, 15, 3), (6, 105, 4)])
def test_finds_the_best_of_all_topologies(taxa, count, seed):
    patterns = compress(simulated(taxa, 300, seed=seed, mean_length=0.25)[0])
    scores = [refitted(patterns, tree) for tree in all_topologies(patterns.names)]
    assert len(scores) == count
    assert refitted(patterns, finish(steps(patterns))) == pytest.approx(max(scores), abs=0.01)


def test_beats_the_bundled_tree_of_real_data():
    alignment, bundled = example("16s-200")
    patterns = compress(alignment)
    found = finish(steps(patterns, "HKY+FO"))
    assert refitted(patterns, found, "HKY+FO+G4") > refitted(patterns, bundled, "HKY+FO+G4") + 100


def test_distances_are_those_of_jukes_and_cantor():
    alignment, _ = simulated(40, 3000)
    states = alignment.states.copy()
    states[::3, :700] = MISSING
    patterns = compress(replace(alignment, states=states))
    one, other = patterns.states[:, None], patterns.states[None]
    shared = ((one != MISSING) & (other != MISSING)) * patterns.counts
    differing = (shared * (one != other)).sum(axis=2) / shared.sum(axis=2)
    matrix = returned(distances(patterns, np.random.default_rng(0)))
    np.testing.assert_allclose(matrix, -0.75 * np.log1p(-4 / 3 * differing), atol=2e-3)


def test_each_proposed_gain_is_the_gain_in_the_exact_likelihood(monkeypatch):
    patterns = compress(simulated(14, 300)[0])
    monkeypatch.setattr(
        approximate_likelihood, "_LIKELY", 0.0
    )  # keep every class, so that nothing is approximated
    nonsense = np.random.default_rng(0).uniform(0.2, 0.3, (14, 14))
    links = returned(join_neighbours((nonsense + nonsense.T) * (1 - np.eye(14)), 0.03))
    rates = RateDistribution([0.7, 1.3])

    def curves(links):
        return TreeCurves(patterns, links.tree(patterns.names), MODEL)

    before = log_likelihood(curves(links), rates)
    estimate = Estimate(curves(links), rates, before)
    moves = returned(Proposer(patterns).propose(links, estimate, np.arange(links.first_tip)))
    assert {1, 2, 3} <= {len(move.path) for move in moves}
    exact = [log_likelihood(curves(links.moved([move])), rates) - before for move in moves]
    np.testing.assert_allclose([move.gain for move in moves], exact, atol=0.01)


def hard_data():
    def noise(taxa, sites):
        return 1 << np.random.default_rng(1).integers(0, 4, (taxa, sites))

    def masked(*regions):
        states = simulated(8, 100)[0].states.copy()
        for region in regions:
            states[region] = MISSING
        return states

    return {
        "two": masked()[:2],
        "two identical": noise(1, 50).repeat(2, axis=0),
        "two without overlap": masked(np.s_[0, :50], np.s_[1, 50:])[:2],
        "three": masked()[:3],
        "three saturated": noise(3, 200),
        "identical": noise(1, 50).repeat(20, axis=0),
        "saturated": noise(12, 200),
        "constant": np.ones((8, 50)),
        "rows of N": masked(np.s_[2:4]),
        "halves without overlap": masked(np.s_[:4, :50], np.s_[4:, 50:]),
        "no overlap at all": np.where(np.eye(6), 1, MISSING),
        "ambiguous": np.random.default_rng(1).integers(1, 16, (8, 60)),
        "eleven sites": simulated(30, 11)[0].states,
        "one site": noise(9, 1),
    }


def patterns_of(states):
    return compress(Alignment(tuple(f"s{row:02}" for row in range(len(states))), states.astype(np.uint8)))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("case", hard_data())
def test_hard_data_end_with_a_binary_tree(case):
    patterns = patterns_of(hard_data()[case])
    tree, taxa = finish(steps(patterns, "HKY+FO")), len(patterns.names)
    assert tree.names == patterns.names
    assert [len(children) for children in tree.children()[taxa:]] == [2] * (taxa - 3) + [min(taxa, 3)]
    assert np.all((tree.lengths[:-1] > 0) & (tree.lengths[:-1] <= 10))
    assert np.isfinite(log_likelihood(TreeCurves(patterns, tree, MODEL), RATES))


def test_identical_sequences_end_together():
    tree = finish(steps(patterns_of(simulated(8, 400)[0].states[[*range(8), 0, 5]])))
    assert tree.parents[0] == tree.parents[8]
    assert tree.parents[5] == tree.parents[9]
    assert tree.lengths[[0, 5, 8, 9]].max() < 1e-4


def test_threads_and_the_order_of_rows_and_columns_change_nothing():
    alignment, _ = simulated(60, 250)
    random = np.random.default_rng(0)
    rows, columns = random.permutation(60), random.permutation(250)
    shuffled = Alignment(tuple(alignment.names[row] for row in rows), alignment.states[rows][:, columns])
    try:
        set_threads(1)
        one = finish(steps(compress(alignment)))
        set_threads(3)
        other = finish(steps(compress(shuffled)))
    finally:
        set_threads(None)
    np.testing.assert_array_equal(one.parents, other.parents)
    np.testing.assert_array_equal(one.lengths, other.lengths)


def test_each_step_keeps_the_best_tree_so_far():
    patterns = compress(simulated(30, 200, mean_length=0.2)[0])
    early = [(step, step.result()) for step in steps(patterns) if step.log_likelihood]
    assert all(one.log_likelihood <= other.log_likelihood for (one, _), (other, _) in pairwise(early))
    assert splits(early[0][1]) != splits(early[-1][1])
    for step, tree in early:
        np.testing.assert_array_equal(step.result().lengths, tree.lengths)


def test_refuses_before_the_first_step_what_would_not_fit_in_memory(monkeypatch):
    monkeypatch.setenv("RATESCAPE_MAX_MEMORY_BYTES", "1000000")
    with pytest.raises(InputError, match=r"tree of 100 sequences.*RATESCAPE_MAX_MEMORY_BYTES"):
        next(steps(compress(simulated(100, 500)[0])))
