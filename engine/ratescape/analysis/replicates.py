"""Alignments simulated from a fit, and sampled as the user's own was: the same size, gaps and selection."""

from dataclasses import replace

import numpy as np

from ratescape.data.alignment import MISSING, Alignment
from ratescape.data.patterns import Patterns, compress
from ratescape.data.tree import Tree
from ratescape.likelihood.trees import TreeCurves
from ratescape.models.evolution import ChangedSites, evolve
from ratescape.runtime.arrays import Bools, Bytes, Ints
from ratescape.runtime.errors import InputError
from ratescape.site_models.estimate import Estimate

BASE_STATES = 1 << np.arange(4, dtype=np.uint8)
# In the search for sites that still vary behind their gaps: the sites drawn at once, and how often.
_FEWEST_DRAWS, _MOST_ROUNDS = 256, 2000


class Replicates:
    """`observed` is the data in the form of a `draw`. In both, a partial ambiguity code counts as a gap."""

    def __init__(self, estimate: Estimate, tree: Tree) -> None:
        self._patterns = patterns = estimate.curves.patterns
        self._model, self._distribution = estimate.curves.model, estimate.distribution
        self._tree = replace(tree, lengths=np.nan_to_num(tree.lengths))
        tips = {name: tip for tip, name in enumerate(tree.names)}
        self._rows = [tips[name] for name in patterns.names]

        own = patterns.states.take(np.sort(patterns.of_site[patterns.of_site >= 0]), axis=1)
        self._added = patterns.n_sites - own.shape[1]
        states = np.where(np.isin(own, BASE_STATES), own, np.uint8(MISSING))
        states = states[:, (states != MISSING).any(axis=0)]
        varies = _varies(states)
        if not varies.any():
            raise InputError("No column holds two different bases, so there is nothing to test the model on.")
        self._gaps = np.where(states == MISSING, states, np.uint8(0))
        self._gaps_of_variable = self._gaps[:, varies]
        if patterns.variable_only or self._added:
            self._changed = ChangedSites(self._model, self._tree, self._distribution)
        if patterns.variable_only:
            self.observed = self._compressed(states[:, varies])
        elif self._added:
            added = (
                patterns.counts - np.bincount(patterns.of_site + 1, minlength=len(patterns.counts) + 1)[1:]
            )
            constant = (
                _constant_counts(states) + (patterns.states.min(axis=0) == BASE_STATES[:, None]) @ added
            )
            self.observed = self._compressed(states[:, varies]).with_constant_sites(constant.tolist())
            columns = replace(patterns, states=patterns.constant_columns(), counts=np.ones(4))
            rates, weights = self._distribution.arrays()
            self._of_constant = weights @ np.exp(
                TreeCurves(columns, self._tree, self._model).log_curves(rates)
            )
        else:
            self.observed = self._compressed(states)

    def draw(self, generator: np.random.Generator) -> Patterns:
        if self._patterns.variable_only:
            return self._compressed(self._variable_sites(self._gaps_of_variable, generator))
        sites = self._gaps.shape[1]
        rates = generator.choice(self._distribution.rates, sites, p=self._distribution.weights)
        roots = generator.choice(np.arange(4), sites, p=self._model.pi)
        states = evolve(self._model, self._tree, rates, roots, generator)[self._rows] | self._gaps
        return self._with_added_sites(states, generator) if self._added else self._compressed(states)

    def _with_added_sites(self, own: Bytes, generator: np.random.Generator) -> Patterns:
        """Constant sites that were only counted have no gaps on record, so the variable sites take them."""
        *added, variable = generator.multinomial(self._added, [*self._of_constant, 0.0])
        gaps = generator.permutation(self._gaps_of_variable, axis=1)
        gaps = gaps.take(np.arange(variable + _varies(own).sum()), axis=1, mode="wrap")
        empty = replace(self._patterns, states=gaps, counts=np.zeros(0))
        patterns = self._compressed(self._variable_sites(gaps, generator)) if gaps.size else empty
        return patterns.with_constant_sites((_constant_counts(own) + added).tolist())

    def _variable_sites(self, gaps: Bytes, generator: np.random.Generator) -> Bytes:
        """A site for each column of `gaps`, given that it varies among the rows which that leaves."""
        states, waiting = np.empty_like(gaps), np.arange(gaps.shape[1])
        for _ in range(_MOST_ROUNDS):
            columns = np.resize(waiting, max(len(waiting), _FEWEST_DRAWS))
            drawn = self._changed.draw(len(columns), generator)[self._rows] | gaps[:, columns]
            varying = np.flatnonzero(_varies(drawn))
            found, first = np.unique(columns[varying], return_index=True)
            states[:, found] = drawn[:, varying[first]]
            if not len(waiting := np.setdiff1d(waiting, found)):
                return states
        raise InputError(
            "This fit cannot have produced these data: a column varies among sequences that the tree "
            "hardly separates, and no simulated site did."
        )

    def _compressed(self, states: Bytes) -> Patterns:
        patterns = compress(Alignment(self._patterns.names, states))
        return replace(patterns, variable_only=self._patterns.variable_only)


def _varies(states: Bytes) -> Bools:
    return np.bitwise_and.reduce(states, axis=0) == 0


def _constant_counts(states: Bytes) -> Ints:
    """(4,): the columns that hold only A, C, G and T."""
    return (np.bitwise_and.reduce(states, axis=0) == BASE_STATES[:, None]).sum(axis=1)
