from dataclasses import dataclass, replace

import numpy as np

from ratescape.likelihood.curves import log_likelihood
from ratescape.likelihood.trees import TreeCurves
from ratescape.models.rates import RateDistribution


@dataclass(frozen=True)
class Estimate:
    """Values for every parameter of one partition: `curves` holds the branch lengths and Q.

    Under `+I` the class at rate 0 comes first. `shape` belongs to a parametric family, such as the gamma.
    `reason` says why the optimiser stopped.
    """

    curves: TreeCurves
    distribution: RateDistribution
    log_likelihood: float = -np.inf
    shape: float | None = None
    converged: bool = False
    reason: str = "stopped before the end"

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
        return replace(self, log_likelihood=log_likelihood(self.curves, self.distribution))

    def rescaled(self, mean_rate: float) -> "Estimate":
        """The same likelihood, with `mean_rate` turned into 1: the lengths take over the scale."""
        if mean_rate == 0:
            return self
        curves = self.curves.at(lengths=self.curves.lengths * mean_rate)
        return replace(self, curves=curves, distribution=self.distribution.scaled(1 / mean_rate))
