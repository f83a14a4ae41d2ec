from dataclasses import dataclass, replace

from ratescape.likelihood.trees import TreeCurves
from ratescape.models.rates import RateDistribution


@dataclass(frozen=True)
class Estimate:
    """Values for every parameter: `curves` holds the branch lengths and Q.

    Under `+I` the pinned class comes first. `alpha` is the shape of a gamma model. `reason` says why the
    optimiser stopped.
    """

    curves: TreeCurves
    distribution: RateDistribution
    log_likelihood: float
    alpha: float | None = None
    converged: bool = False
    reason: str = "stopped before the end"

    def normalised(self) -> "Estimate":
        """The same likelihood with a mean rate of 1: the lengths take over the scale."""
        mean = self.distribution.mean
        if mean == 0:
            return self
        curves = self.curves.at(lengths=self.curves.lengths * mean)
        return replace(self, curves=curves, distribution=self.distribution.scaled(1 / mean))
