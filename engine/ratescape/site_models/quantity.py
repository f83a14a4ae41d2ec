"""A number that a fit reports, as a function of the site model's values, so that it can be profiled."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ratescape.runtime.arrays import Floats


class SiteValues(NamedTuple):
    """A batch of a site model's settings. `rates` and `weights` are (batch, classes), `shapes` (batch,)."""

    rates: Floats
    weights: Floats
    shapes: Floats | None = None

    def ascending(self) -> "SiteValues":
        """In the order of the first setting."""
        order = np.argsort(self.rates[0], kind="stable")
        return self._replace(rates=self.rates[:, order], weights=self.weights[:, order])

    def mean_rates(self, saturated_classes: int) -> Floats:
        """(batch,): over all but this many of the fastest classes."""
        rates, weights = (part[:, : part.shape[1] - saturated_classes] for part in self.ascending()[:2])
        return (rates * weights).sum(axis=1) / weights.sum(axis=1)


Measure = Callable[[SiteValues], Floats]
_NEAR_BOUND = 1.02


class Quantity(NamedTuple):
    """`measure` gives it on a scale where its profile is nearly a parabola, and `value` leads back.

    The data leave an end open if the profile is still high at that one of the `limits`. `open_ends` are the
    values to report then. With `times_length`, the logarithm of the tree's length is added to the measure.
    """

    name: str
    number: int | None
    estimate: float
    measure: Measure
    value: Callable[[float], float]
    limits: tuple[float, float]
    open_ends: tuple[float, float]
    times_length: bool = False


def share(name: str, number: int | None, estimate: float, of: Measure, sites: float) -> Quantity:
    """A share of the sites, on the arcsine scale. One that expects under 0.01 sites counts as none."""
    least = float(np.sqrt(0.01 / sites))

    def measure(values: SiteValues) -> Floats:
        return np.arcsin(np.sqrt(np.clip(of(values), 0, 1)))

    limits = least, np.pi / 2 - least
    return Quantity(name, number, estimate, measure, lambda x: float(np.sin(x) ** 2), limits, (0.0, 1.0))


def positive(
    name: str,
    number: int | None,
    estimate: float,
    of: Measure,
    knee: float,
    most: float,
    bounds: tuple[float, float] = (0.0, np.inf),
) -> Quantity:
    """The scale is logarithmic above the `knee`. A thousandth of that counts as 0, and `most` as infinite."""

    def scale(value: Floats) -> Floats:
        return np.arcsinh(np.sqrt(value / knee))

    def value(x: float) -> float:
        return knee * float(np.sinh(x)) ** 2

    limits = scale(np.array([max(knee / 1000, bounds[0] * _NEAR_BOUND), min(most, bounds[1] / _NEAR_BOUND)]))
    return Quantity(name, number, estimate, lambda values: scale(of(values)), value, tuple(limits), bounds)
