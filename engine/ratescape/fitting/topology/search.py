"""From patterns to a tree: neighbour joining, then rounds of moves that the exact likelihood confirms."""

from collections.abc import Generator, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import TypeVar

import numpy as np

from ratescape.data.patterns import Patterns
from ratescape.data.tree import Tree
from ratescape.fitting.joint import Partition, climb
from ratescape.fitting.model_strings import ModelSpec
from ratescape.fitting.topology.approximate_likelihood import SHORTEST
from ratescape.fitting.topology.links import Links, Move
from ratescape.fitting.topology.neighbour_joining import BYTES_PER_PAIR, distances, join_neighbours
from ratescape.fitting.topology.proposals import CLASSES, MIN_GAIN, Proposer
from ratescape.likelihood.trees import TreeCurves
from ratescape.models.rates import RateDistribution
from ratescape.models.substitution import SubstitutionModel
from ratescape.models.substitution_spec import SubstitutionSpec
from ratescape.runtime import limits
from ratescape.runtime.arrays import Ints
from ratescape.runtime.progress import Step
from ratescape.site_models import FreeRate
from ratescape.site_models.estimate import Estimate

Value = TypeVar("Value")
Work = Generator[None, None, Value]
"""Pauses often, and returns a value."""

# Tuning values. No derivation is recorded for them: take them as found by trial.
_FULL_FIT, _QUICK_FIT = 25, 4  # iterations of L-BFGS: on the starting tree, and after each round of moves
_FIT_TOLERANCE = 0.1  # in log-likelihood
_FIRST_RATES = 0.1, 2.5  # the slowest and fastest class at the start
_WORTH_A_SWEEP = 1.0  # all subtrees are tried again if the last sweep gained this much log-likelihood
_WORTH_A_ROUND = 0.001  # a sweep ends when a round gains less than this for each taxon
_SHAKES = 8  # attempts to leave a local maximum
# Only data under this many slots x tiles are shaken. A shake is kept or dropped whole, and on a large tree
# its gains in one part would be cancelled by losses in another.
_SMALL = 100_000
# The likelihood of a saturated branch is flat, and a later fit could not find its way back from far out.
_LONGEST = 10.0
_BYTES_PER_CELL = 16  # first for the distances, then for the exact likelihood


def search_tree(patterns: Patterns, substitution: SubstitutionSpec, *, seed: int = 0) -> Iterator[Step[Tree]]:
    """An unrooted binary tree, with lengths at mean rate 1.

    The search uses four free rates, so the log-likelihoods of its steps belong to that model.
    """
    taxa, random = len(patterns.names), np.random.default_rng(seed)
    proposer = Proposer(patterns)
    needed = max(BYTES_PER_PAIR * taxa**2, proposer.memory_bytes) + _BYTES_PER_CELL * patterns.states.size
    limits.MEMORY_BYTES.check(needed, f"Building a tree of {taxa:,} sequences")

    matrix = yield from distances(patterns, random)
    if taxa == 2:
        tree = Tree(patterns.names, np.array([2, 2, -1]), np.array([0.5, 0.5, 0.0]) * matrix[0, 1])
        yield Step.holding(tree, "Joining neighbours", 1.0)
        return
    links = yield from join_neighbours(matrix, 0.1 / patterns.n_sites)
    del matrix
    search = _Search(patterns, substitution, proposer, links)
    for _ in search.run(substitution.start(patterns.base_counts()), random):
        yield search.step()
    yield search.step()


@dataclass(frozen=True)
class _State:
    links: Links
    estimate: Estimate

    @property
    def score(self) -> float:
        return self.estimate.log_likelihood


class _Search:
    def __init__(
        self, patterns: Patterns, substitution: SubstitutionSpec, proposer: Proposer, links: Links
    ) -> None:
        self._patterns, self._proposer = patterns, proposer
        # Three sequences cannot tell a fast class from long branches.
        self._spec = ModelSpec(substitution, FreeRate(classes=CLASSES if len(patterns.names) > 3 else 1))
        self._everywhere = np.arange(links.first_tip)
        self._best_links, self._best_score = links, -np.inf

    def step(self) -> Step[Tree]:
        score = self._best_score if np.isfinite(self._best_score) else None
        return Step("Rearranging the tree", None, score, partial(self._best_links.tree, self._patterns.names))

    def run(self, model: SubstitutionModel, random: np.random.Generator) -> Work[None]:
        rates = RateDistribution(
            np.geomspace(*_FIRST_RATES, CLASSES) if self._spec.rates.classes > 1 else [1.0]
        )
        state = yield from self._fit(self._best_links, model, rates, _FULL_FIT)
        if len(self._patterns.names) == 3 or not np.isfinite(state.score):
            return
        before = -np.inf
        while state.score > before + _WORTH_A_SWEEP:
            before = state.score
            state = yield from self._improve(state, self._everywhere)
        for _ in range(_SHAKES if self._proposer.size < _SMALL else 0):
            shaken = yield from self._shake(state, random)
            if shaken.score > state.score - MIN_GAIN:
                state = shaken

    def _improve(self, state: _State, slots: Ints) -> Work[_State]:
        """Make rounds of moves until none gains. A round makes many at once, or fewer if together they lose.

        The first round tries the subtrees of `slots`. Later ones try only those that had a move or are near
        one.
        """
        while moves := (yield from self._proposer.propose(state.links, state.estimate, slots)):
            chosen = _compatible(moves)
            while (trial := (yield from self._apply(state, chosen))).score < state.score + MIN_GAIN / 2:
                if not (chosen := chosen[: len(chosen) // 2]):
                    return state
            slots = np.union1d(_disturbed(state, trial), [move.slot for move in moves])
            state, gain = trial, trial.score - state.score
            if gain < _WORTH_A_ROUND * len(self._patterns.names):
                break
        return state

    def _shake(self, state: _State, random: np.random.Generator) -> Work[_State]:
        """Leave a local maximum by the moves that randomly weighted patterns favour, and climb again."""
        emphasis = random.exponential(size=len(self._patterns.counts)) ** 2
        moves = yield from self._proposer.propose(state.links, state.estimate, self._everywhere, emphasis)
        if not moves:
            return state
        shaken = yield from self._apply(state, _compatible(moves))
        return (yield from self._improve(shaken, _disturbed(state, shaken)))

    def _apply(self, state: _State, moves: list[Move]) -> Work[_State]:
        estimate = state.estimate
        return self._fit(state.links.moved(moves), estimate.curves.model, estimate.distribution, _QUICK_FIT)

    def _fit(
        self, links: Links, model: SubstitutionModel, rates: RateDistribution, iterations: int
    ) -> Work[_State]:
        """Raise the exact likelihood over lengths, Q and rates, and keep the tree if it is the best yet."""
        links = Links(links.across, np.maximum(links.lengths, SHORTEST))
        tree = links.tree(self._patterns.names)
        start = Estimate(TreeCurves(self._patterns, tree, model), rates)
        yield
        steps = climb([Partition(self._spec, start)], fit_lengths=True, tolerance=_FIT_TOLERANCE)
        for step in islice(steps, iterations + 1):  # noqa: B007
            yield
        (estimate,), upward = step.answer(), links.upward()
        fitted = estimate.curves.traversal.scatter(estimate.curves.lengths, tree).lengths[:-1]
        links.connect(upward, links.across[upward], np.maximum(fitted, SHORTEST))
        if estimate.log_likelihood > self._best_score:
            self._best_links = Links(links.across, np.minimum(links.lengths, _LONGEST))
            self._best_score = estimate.log_likelihood
        return _State(links, estimate)


def _compatible(moves: list[Move]) -> list[Move]:
    """Each move that shares no node with one chosen before it."""
    chosen: list[Move] = []
    taken: set[int] = set()
    for move in moves:
        if taken.isdisjoint(move.nodes):
            chosen.append(move)
            taken |= move.nodes
    return chosen


def _disturbed(before: _State, after: _State) -> Ints:
    """The slots within two branches of a node that has new neighbours."""
    return after.links.around(np.flatnonzero(before.links.across != after.links.across), 2)
