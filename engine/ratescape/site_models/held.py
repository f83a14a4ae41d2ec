"""Which rates and weights of a FreeRate model are given."""

from typing import NamedTuple

import numpy as np

from ratescape.likelihood.curves import SiteCurves
from ratescape.models.rates import RateDistribution
from ratescape.models.spelling import Values
from ratescape.optimisers.free_rates import MixtureFit, refine
from ratescape.runtime.arrays import Bools


class Held(NamedTuple):
    """For each class, with that of +I first: its given rate and weight, or None.

    With `shares_beside_invariant`, every weight is given but +I is free, so they share what +I leaves.
    """

    rates: Values
    weights: Values
    shares_beside_invariant: bool = False

    @property
    def free_rates(self) -> Bools:
        return np.array([rate is None for rate in self.rates])

    @property
    def free_weights(self) -> Bools:
        return np.array([weight is None for weight in self.weights])

    def refine(self, table: SiteCurves, start: RateDistribution, tolerance: float) -> MixtureFit:
        """The nearest maximum, with the held values as they are in `start`."""
        rates, weights = (np.flatnonzero(~free).tolist() for free in (self.free_rates, self.free_weights))
        return refine(table, start, fixed_rates=rates, fixed_weights=weights, tolerance=tolerance)
