"""Site curves on a tree: the case in which a class's times are its rate x one set of branch lengths."""

from copy import copy

import numpy as np
from numpy.typing import ArrayLike

from ratescape.data.patterns import Patterns
from ratescape.data.tree import Tree
from ratescape.likelihood import passes
from ratescape.likelihood.curves import Expectation
from ratescape.likelihood.tree_likelihood import TreeLikelihood
from ratescape.models.rates import RateDistribution
from ratescape.models.substitution import SubstitutionModel
from ratescape.runtime.arrays import Floats

# In log rate. Second differences lose about 1e-16 / step**2 to rounding, and step**2 to the next term.
_STEP = 1e-3


class TreeCurves:
    """`lengths` holds the branches of the unrooted tree, in the order of `traversal`."""

    def __init__(self, patterns: Patterns, tree: Tree, model: SubstitutionModel) -> None:
        self.likelihood = TreeLikelihood(patterns, tree)
        self.patterns, self.counts, self.traversal = patterns, patterns.counts, self.likelihood.traversal
        self.model, self.lengths = model, self.traversal.gather(tree)

    def at(self, model: SubstitutionModel | None = None, lengths: Floats | None = None) -> "TreeCurves":
        """The same data and topology with another model or other lengths. Costs nothing."""
        moved = copy(self)
        moved.model = model or self.model
        moved.lengths = self.lengths if lengths is None else lengths
        return moved

    def log_curves(self, rates: ArrayLike) -> Floats:
        return self.likelihood.log_likelihoods(self.model.spectrum, np.outer(np.asarray(rates), self.lengths))

    def log_derivatives(self, rates: Floats) -> Floats:
        """By central differences, which cost less than a pass down and keep the patterns apart."""
        derivatives = self.log_curves(np.exp([[0.0], [_STEP], [-_STEP]]) * rates).reshape(3, len(rates), -1)
        passes.difference(derivatives, _STEP)
        return derivatives

    def expectation(self, distribution: RateDistribution) -> Expectation:
        rates, weights = distribution.arrays()
        return self.likelihood.expectation(self.model.spectrum, np.outer(rates, self.lengths), weights)
