from dataclasses import dataclass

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
