"""Site curves on a tree: the case in which a class's times are its rate x one set of branch lengths."""

from copy import copy

import numpy as np
from numpy.typing import ArrayLike

from ratescape.data.patterns import Patterns
from ratescape.data.tree import Tree
from ratescape.likelihood import passes
from ratescape.likelihood.ascertainment import ConditionalLikelihood
from ratescape.likelihood.curves import Expectation
from ratescape.likelihood.tree_likelihood import TreeLikelihood
from ratescape.models.rates import RateDistribution
from ratescape.models.substitution import SubstitutionModel
from ratescape.runtime.arrays import Floats

# In log rate. Second differences lose about 1e-16 / step**2 to rounding, and step**2 to the next term.
_STEP = 1e-3
# With fewer changes expected on the tree, a variable site has had just one, and its curve is level.
_FEWEST_CHANGES = 1e-6


class TreeCurves:
    """`lengths` holds the branches of the unrooted tree, in the order of `traversal`.

    On variable sites alone, the curves are conditional on variation. They then mix by the weights that
    classes have among the `observed` sites, which favour the fast ones.
    """

    def __init__(self, patterns: Patterns, tree: Tree, model: SubstitutionModel) -> None:
        kind = ConditionalLikelihood if patterns.variable_only else TreeLikelihood
        self.likelihood = kind(patterns, tree)
        self.patterns, self.counts, self.traversal = patterns, patterns.counts, self.likelihood.traversal
        self.model, self.lengths = model, self.traversal.gather(tree)

    def at(self, model: SubstitutionModel | None = None, lengths: Floats | None = None) -> "TreeCurves":
        """The same data and topology with another model or other lengths. Costs nothing."""
        moved = copy(self)
        moved.model = model or self.model
        moved.lengths = self.lengths if lengths is None else lengths
        return moved

    def log_curves(self, rates: ArrayLike) -> Floats:
        rates = np.maximum(np.asarray(rates, dtype=float).ravel(), self._slowest_visible)
        values = self.likelihood.log_likelihoods(self.model.spectrum, np.outer(rates, self.lengths))
        return values - np.log(self.visible(rates))[:, None] if self.patterns.variable_only else values

    def visible(self, rates: Floats) -> Floats:
        """The chance that a site of each rate is among the data."""
        if not isinstance(self.likelihood, ConditionalLikelihood):
            return np.ones_like(rates)
        faster = np.maximum(rates, self._slowest_visible)  # below that, the chance follows the rate
        shares = self.likelihood.variable_shares(self.model.spectrum, np.outer(faster, self.lengths))
        return shares.reshape(rates.shape) * rates / faster

    def observed(self, distribution: RateDistribution) -> RateDistribution:
        """The distribution of rates among the sites in the data."""
        if not self.patterns.variable_only:
            return distribution
        rates, weights = distribution.arrays()
        weights *= self.visible(rates)
        return RateDistribution(rates, weights / weights.sum())

    def among_all_sites(self, observed: RateDistribution, *, fewest_changes: float) -> RateDistribution:
        """The inverse of `observed`, where no class may expect fewer changes on the tree than this."""
        if not self.patterns.variable_only:
            return observed
        rates = np.maximum(observed.rates, fewest_changes / self.lengths.sum())
        weights = np.array(observed.weights) / self.visible(rates)
        return RateDistribution(rates, weights / weights.sum())

    @property
    def _slowest_visible(self) -> float:
        return _FEWEST_CHANGES / self.lengths.sum() if self.patterns.variable_only else 0.0

    def log_derivatives(self, rates: Floats) -> Floats:
        """By central differences, which cost less than a pass down and keep the patterns apart."""
        derivatives = self.log_curves(np.exp([[0.0], [_STEP], [-_STEP]]) * rates).reshape(3, len(rates), -1)
        passes.difference(derivatives, _STEP)
        return derivatives

    def expectation(self, distribution: RateDistribution) -> Expectation:
        rates, weights = distribution.arrays()
        return self.likelihood.expectation(self.model.spectrum, np.outer(rates, self.lengths), weights)
