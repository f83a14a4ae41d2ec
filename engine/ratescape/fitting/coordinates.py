"""Unconstrained coordinates for the free values of a model.

Each `decode` takes many coordinate vectors at once, (batch, coordinates), so that one call gives both the
values and their finite differences.
"""

from collections.abc import Sequence

import numpy as np

from ratescape.fitting.estimate import Estimate
from ratescape.likelihood.curves import rate_range
from ratescape.models.gamma import GammaQuadrature, discrete_gamma
from ratescape.models.strings import Given, ModelSpec, RateSpec
from ratescape.models.substitution import MIN_FREQ
from ratescape.runtime.arrays import Floats

MAX_EXCHANGEABILITY = 1e4
ALPHA_RANGE = (0.01, 1e6)
_DIFFERENCE = 1e-6


def stencil(size: int) -> Floats:
    """Offsets for a batch: none, then a small step up in each coordinate, then a small step down."""
    return _DIFFERENCE * np.vstack([np.zeros(size), np.eye(size), -np.eye(size)])


def differences(values: Floats) -> Floats:
    """The gradient of a quantity from its values on the stencil."""
    size = len(values) // 2
    return (values[1 : size + 1] - values[size + 1 :]) / (2 * _DIFFERENCE)


class Positives:
    """Values as knee x sinh(x)^2: logarithmic when large, while 0 is an ordinary point."""

    def __init__(self, values: Sequence[float], given: Sequence[Given], knee: float, limit: float) -> None:
        self._free = np.array([index for index, value in enumerate(given) if value is None], dtype=int)
        self._values, self._knee, self._limit = np.array(values, dtype=float), knee, limit
        self.start = np.arcsinh(np.sqrt(np.minimum(self._values[self._free], limit) / knee))

    def decode(self, x: Floats) -> Floats:
        values = np.empty((len(x), len(self._values)))
        values[:] = self._values
        values[:, self._free] = np.minimum(self._knee * np.sinh(x) ** 2, self._limit)
        return values


class Shares:
    """Free shares as x^2 / sum(x^2) of what the given ones leave, so that 0 is again an ordinary point."""

    def __init__(self, values: Sequence[float], given: Sequence[Given], floor: float = 1e-30) -> None:
        free = [index for index, value in enumerate(given) if value is None]
        self._free = np.array(free if len(free) > 1 else [], dtype=int)
        self._values, self._floor = np.array(values, dtype=float), floor
        self._mass = self._values[self._free].sum()
        self.start = np.sqrt(self._values[self._free])

    def decode(self, x: Floats) -> Floats:
        values = np.empty((len(x), len(self._values)))
        values[:] = self._values
        if len(self._free):
            squares = x * x + self._floor
            values[:, self._free] = squares * (self._mass / squares.sum(axis=1, keepdims=True))
        return values


class QCoordinates:
    def __init__(self, spec: ModelSpec, estimate: Estimate) -> None:
        model, sites = estimate.curves.model, estimate.curves.counts.sum()
        self._parameters = Positives(model.parameters, spec.parameters, 0.05, MAX_EXCHANGEABILITY)
        self._freqs = Shares(model.freqs, [None] * 4 if spec.freqs == "estimated" else model.freqs, MIN_FREQ)
        self.start = np.concatenate([self._parameters.start, self._freqs.start])
        changes = 1 + sites * min(_changes_per_site(estimate), 0.5 * len(estimate.curves.lengths))
        self._split = len(self._parameters.start)
        self.curvature = np.repeat(
            [changes / 3, 4 * (sites + changes)], [self._split, len(self._freqs.start)]
        )

    def decode(self, x: Floats) -> tuple[Floats, Floats]:
        """The model's parameters and frequencies."""
        return self._parameters.decode(x[:, : self._split]), self._freqs.decode(x[:, self._split :])


def given_rates_and_weights(spec: RateSpec) -> tuple[list[Given], list[Given]]:
    """For each class of a free-rate model, the pinned one first: its fixed rate and weight, or None."""
    rates, weights = list(spec.rates), list(spec.weights)
    rest = 1 - (spec.invariant_weight or 0.0)
    if None not in weights:
        total = sum(weight or 0.0 for weight in weights)
        weights = [rest * (weight or 0.0) / total for weight in weights]
    if spec.invariant:
        return [0.0, *rates], [spec.invariant_weight, *weights]
    return rates, weights


def shares_beside_invariant(spec: RateSpec) -> bool:
    """Whether every weight is given but +I is free, so that the weights share what +I leaves."""
    return spec.kind == "R" and spec.invariant and spec.invariant_weight is None and None not in spec.weights


class FreeRateCoordinates:
    def __init__(self, spec: RateSpec, estimate: Estimate) -> None:
        rates, weights = estimate.distribution.arrays()
        given_rates, given_weights = given_rates_and_weights(spec)
        lowest, highest = rate_range(estimate.curves)
        knee = min(3e4 * lowest, max(0.3 * float(np.median(rates)), 1e3 * lowest))
        self._rates = Positives(rates.tolist(), given_rates, knee, highest)
        self._split = len(self._rates.start)
        self._shares = np.array(given_weights[1:]) if shares_beside_invariant(spec) else None
        if self._shares is None:
            self._weights = Shares(weights.tolist(), given_weights)
        else:
            self._weights = Shares([weights[0], 1 - weights[0]], [None, None])
        self.start = np.concatenate([self._rates.start, self._weights.start])
        sites = estimate.curves.counts.sum()
        changes = np.minimum((rates + knee) * estimate.curves.lengths.sum(), 10)
        of_rates = (1 + 4 * sites * weights * changes)[[rate is None for rate in given_rates]]
        self.curvature = np.append(of_rates, np.full(len(self._weights.start), 4 * sites))

    def decode(self, x: Floats) -> tuple[Floats, Floats, Floats | None]:
        """Rates, weights, and no shape."""
        weights = self._weights.decode(x[:, self._split :])
        if self._shares is not None:
            weights = np.hstack([weights[:, :1], weights[:, 1:] * self._shares])
        return self._rates.decode(x[:, : self._split]), weights, None


class GammaCoordinates:
    """Gamma models, and one rate as their limit. The coordinates are the mean rate, the shape and +I."""

    def __init__(self, spec: RateSpec, estimate: Estimate, *, free_scale: bool) -> None:
        self._spec = spec
        curves, mean = estimate.curves, estimate.distribution.mean
        alpha = spec.alpha or estimate.alpha or 1.0
        self._alpha_range = ALPHA_RANGE if spec.alpha is None else (alpha, alpha)
        invariant = estimate.distribution.weights[0] if spec.invariant else 0.0
        if spec.kind == "GC":
            length = mean * curves.lengths.sum() / (1 - invariant)
            self._quadrature = GammaQuadrature(alpha, length, len(curves.patterns.names))
            self._alpha_range = max(self._alpha_range[0], alpha / 2), min(self._alpha_range[1], alpha * 2)
        lowest, highest = rate_range(curves)
        self._mean = Positives([mean], [None if free_scale else mean], 1e3 * lowest, highest)
        # 1 / alpha is the variance, which reaches 0 where there is no variation.
        self._variance = Positives(
            [1 / alpha], [spec.alpha if spec.kind else 1.0], 0.1, 1 / self._alpha_range[0]
        )
        given = spec.invariant_weight if spec.invariant else 0.0
        self._invariant = Shares([invariant, 1 - invariant], [given, given])
        parts = self._mean.start, self._variance.start, self._invariant.start
        self._splits = len(parts[0]), len(parts[0]) + len(parts[1])
        self.start = np.concatenate(parts)
        changes = min(_changes_per_site(estimate), 3)
        self.curvature = 1 + curves.counts.sum() * np.repeat(
            [2 * changes, changes / 2, 4], list(map(len, parts))
        )

    def decode(self, x: Floats) -> tuple[Floats, Floats, Floats | None]:
        """Rates, weights and the shape."""
        spec, (first, second) = self._spec, self._splits
        variance = self._variance.decode(x[:, first:second])[:, 0]
        alpha = 1 / np.maximum(variance, 1 / self._alpha_range[1])
        if spec.kind == "GC":
            rates, weights = self._quadrature.rates[None], self._quadrature.weights(alpha)
        elif spec.kind:
            rates = discrete_gamma(alpha, spec.classes, median=spec.kind == "GM")
            weights = np.full_like(rates, 1 / spec.classes)
        else:
            rates = weights = np.ones((len(x), 1))
        invariant, variable = self._invariant.decode(x[:, second:]).T[:, :, None]
        rates, weights = rates * self._mean.decode(x[:, :first]) / variable, weights * variable
        if spec.invariant:
            rates, weights = np.hstack([0 * invariant, rates]), np.hstack([invariant, weights])
        return rates, weights, alpha if spec.kind else None


def _changes_per_site(estimate: Estimate) -> float:
    rates, weights = estimate.distribution.arrays()
    return float(np.minimum(rates * estimate.curves.lengths.sum(), len(estimate.curves.lengths)) @ weights)
