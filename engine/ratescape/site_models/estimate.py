from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from ratescape.likelihood.curves import log_likelihood
from ratescape.likelihood.trees import TreeCurves
from ratescape.models.rates import RateDistribution
from ratescape.runtime.arrays import Bools

# Expected changes for each site on the whole tree.
_FEWEST_CHANGES = 0.01


@dataclass(frozen=True)
class Estimate:
    """Values for every parameter of one partition: `curves` holds the branch lengths and Q.

    Under `+I` the class at rate 0 comes first. `shape` belongs to a parametric family, such as the gamma.
    `reason` says why the optimiser stopped. Rates of `saturated_from` or more cannot be told from infinity.
    With a `length_limit`, the data leave the tree's length open on one side, and this is the other.
    """

    curves: TreeCurves
    distribution: RateDistribution
    log_likelihood: float = -np.inf
    shape: float | None = None
    converged: bool = False
    reason: str = "stopped before the end"
    saturated_from: float = np.inf
    length_limit: Literal["lower", "upper"] | None = None

    @property
    def saturated(self) -> Bools:
        """(classes,)"""
        return np.array(self.distribution.rates) >= self.saturated_from

    @property
    def mean_rate(self) -> float:
        """Of the sites that are not saturated. It sets the scale: the mean of all has no upper limit."""
        rates, weights = self.distribution.arrays()
        return float(np.average(rates, weights=weights * ~self.saturated))

    @property
    def observed(self) -> RateDistribution:
        """The distribution that mixes `curves`. It differs only if the data are variable sites alone."""
        return self.curves.observed(self.distribution)

    @property
    def sites(self) -> float:
        return float(self.curves.counts.sum())

    @property
    def changes_per_site(self) -> float:
        """The expected number, counting at most one for each branch: more than that add no information."""
        rates, weights = self.distribution.arrays()
        return float(np.minimum(rates * self.curves.lengths.sum(), len(self.curves.lengths)) @ weights)

    def scored(self) -> "Estimate":
        """With its exact log-likelihood."""
        return replace(self, log_likelihood=log_likelihood(self.curves, self.observed))

    def visible(self, *, fit_lengths: bool) -> "Estimate":
        """Variable sites alone can shrink a tree until rounding hides the slope. A start must be larger."""
        changes = self.distribution.mean * self.curves.lengths.sum()
        if not (self.curves.patterns.variable_only and fit_lengths and 0 < changes < _FEWEST_CHANGES):
            return self
        return replace(self, curves=self.curves.at(lengths=self.curves.lengths * _FEWEST_CHANGES / changes))

    def rescaled(self, mean_rate: float) -> "Estimate":
        """The same likelihood, with `mean_rate` turned into 1: the lengths take over the scale."""
        if mean_rate == 0:
            return self
        curves = self.curves.at(lengths=self.curves.lengths * mean_rate)
        factor = 1 / mean_rate
        return replace(
            self,
            curves=curves,
            distribution=self.distribution.scaled(factor),
            saturated_from=self.saturated_from * factor,
        )
