"""A discrete distribution of rates across sites."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from ratescape.models.spelling import ROUNDING
from ratescape.runtime.arrays import Floats
from ratescape.runtime.errors import InputError


@dataclass(frozen=True, init=False)
class RateDistribution:
    """A site belongs to class j with probability `weights[j]`, and then evolves at `rates[j]`.

    Classes keep the order given. Weights default to equal, and may be rounded to two decimals.
    """

    rates: tuple[float, ...]
    weights: tuple[float, ...]

    def __init__(self, rates: Iterable[float], weights: Iterable[float] | None = None) -> None:
        rates = tuple(map(float, rates))
        weights = tuple(1 / len(rates) for _ in rates) if weights is None else tuple(map(float, weights))
        if not rates or len(rates) != len(weights):
            raise InputError(f"Give one weight for each rate, not {len(weights)} for {len(rates)}.")
        if not all(0 <= rate < math.inf for rate in rates):
            raise InputError(f"Rates must be finite numbers, 0 or more, not {_listed(rates)}.")
        total = sum(weights)
        if not all(weight >= 0 for weight in weights) or abs(total - 1) > ROUNDING:
            raise InputError(f"Weights must be 0 or more and sum to 1, not {_listed(weights)}.")
        if abs(total - 1) > 1e-14:
            weights = tuple(weight / total for weight in weights)
        vars(self).update(rates=rates, weights=weights)

    @property
    def classes(self) -> int:
        return len(self.rates)

    @property
    def mean(self) -> float:
        return math.fsum(rate * weight for rate, weight in zip(self.rates, self.weights, strict=True))

    def arrays(self) -> tuple[Floats, Floats]:
        """Rates and weights as new arrays, for kernels."""
        return np.array(self.rates), np.array(self.weights)

    def ascending(self) -> "RateDistribution":
        return RateDistribution(*zip(*sorted(zip(self.rates, self.weights, strict=True)), strict=True))

    def cumulative(self, rates: Floats) -> Floats:
        """The share of sites at or below each of `rates`."""
        own_rates, weights = self.ascending().arrays()
        return np.append(0, np.cumsum(weights))[np.searchsorted(own_rates, rates, "right")]

    def distinct(self, *, pinned: bool = False) -> "RateDistribution":
        """Ascending, with equal rates merged and empty classes dropped. A `pinned` class at 0 stays first."""
        merged = {0.0: 0.0} if pinned else {}
        for rate, weight in sorted(zip(self.rates, self.weights, strict=True)):
            if weight > 0:
                merged[rate] = merged.get(rate, 0.0) + weight
        return RateDistribution(merged.keys(), merged.values())

    def padded(self, classes: int) -> "RateDistribution":
        """The same distribution with at least this many classes, ascending: the heaviest is cut in half."""
        if self.classes >= classes:
            return self.ascending()
        rates, weights = self.arrays()
        heaviest = weights.argmax()
        weights[heaviest] /= 2
        halved = RateDistribution([*rates, rates[heaviest]], [*weights, weights[heaviest]])
        return halved.ascending().padded(classes)

    def scaled(self, factor: float) -> "RateDistribution":
        return RateDistribution((rate * factor for rate in self.rates), self.weights)


def _listed(values: Iterable[float]) -> str:
    return ", ".join(f"{value:g}" for value in values)
