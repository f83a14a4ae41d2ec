"""Families in which one shape parameter sets every class, with or without invariable sites.

A family says how its classes follow from its shape. Fitting, intervals, saving and the page are here.
"""

import math
from abc import abstractmethod
from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np

from ratescape.likelihood.curves import SiteCurves, mix, rate_range
from ratescape.likelihood.trees import TreeCurves
from ratescape.models.coordinates import Positives, Shares, differences, stencil
from ratescape.models.rates import RateDistribution
from ratescape.models.spelling import Given, Values, expect
from ratescape.optimisers.lbfgs import maximise
from ratescape.runtime.arrays import Floats
from ratescape.runtime.errors import InputError
from ratescape.site_models.base import SiteCoordinates, SiteModel
from ratescape.site_models.estimate import Estimate
from ratescape.site_models.quantity import Quantity, SiteValues, positive, share
from ratescape.site_models.survey import Survey

Classes = Callable[[Floats], tuple[Floats, Floats]]

# Where searches start: the share of the constant columns that are invariable, and the spread. Moderate and
# extreme spreads can be separate maxima, and +I competes with the spread for the slow sites.
_STARTS = (0.1, 2.0), (0.1, 25.0), (0.9, 0.5)
# One rate underestimates the mean, since it misses repeated changes at fast sites.
_MEAN_OVER_ONE_RATE = 1.3
# Below this the spread is fitted on a plain scale, so that it can reach 0, and above on a log scale.
_SPREAD_KNEE = 0.1
# How far a start is moved off the bounds.
_LEAST_SITES, _LEAST_SPREAD = 0.01, 1e-5
_NO_VARIATION = 1e-3
_TABLE_TOLERANCE = 1e-4
_MAX_QUADRATURES = 12


@dataclass(frozen=True, kw_only=True)
class Parametric(SiteModel):
    """Subclass this, set the class variables, and write `spread`, `shape_at` and `mean_one_classes`."""

    shape: Given = None

    NOUN: ClassVar[str]  # gamma, in "a gamma distribution"
    SHAPE: ClassVar[str]  # the parameter's name in results, such as alpha
    SYMBOL: ClassVar[str]  # and on pages, such as α
    SHAPE_RANGE: ClassVar[tuple[float, float]]  # of a fitted shape; a given one may be ten times smaller

    @abstractmethod
    def spread(self, shape: float) -> float:
        """A variance, of the rates or their logarithms: 0 where all sites share one rate."""

    @abstractmethod
    def shape_at(self, spread: Floats) -> Floats:
        """The inverse of `spread`."""

    def mean_one_classes(self, shapes: Floats) -> tuple[Floats, Floats]:
        """Rates of mean 1 and their weights, each (batch, classes), for `shapes` (batch,)."""
        raise NotImplementedError("A family writes this or, if it is continuous, `classes_near`.")

    def classes_near(
        self, shape: float, tree_length: float, taxa: int
    ) -> tuple[Classes, tuple[float, float]]:
        """`mean_one_classes` and the shapes that it serves. A continuous family gives a quadrature here."""
        return self.mean_one_classes, self.SHAPE_RANGE

    @classmethod
    def parse(cls, classes: int | None, values: Values = (), **invariant: Any) -> Self:
        (shape,) = expect(values, 1, f"one value, the shape {cls.SHAPE}")
        least, most = cls.SHAPE_RANGE[0] / 10, cls.SHAPE_RANGE[1]
        if shape is not None and not least <= shape <= most:
            raise InputError(f"the shape {cls.SHAPE} must be between {least:g} and {most:g}.")
        return cls(classes=classes or (4 if cls.FEWEST_CLASSES else 1), shape=shape, **invariant)

    @property
    def values(self) -> Values:
        return (self.shape,)

    def record(self, estimate: Estimate) -> dict[str, Any]:
        return super().record(estimate) | self._named_shape(estimate)

    def restore(self, record: Mapping[str, Any], curves: TreeCurves) -> Estimate:
        shape = float(record[self.SHAPE]) if self.SHAPE else None
        if shape is not None and not 0 < shape < math.inf:
            raise ValueError(f"its shape {shape} is not a positive number.")
        return replace(super().restore(record, curves), shape=shape)

    @property
    def _free_invariant(self) -> bool:
        return self.invariant and self.invariant_weight is None

    def n_parameters(self, *, fit_lengths: bool) -> int:
        return (self.shape is None) + self._free_invariant + (self.has_free_rates and not fit_lengths)

    def has_free_scale(self, *, fit_lengths: bool) -> bool:
        """With every value given and the lengths fixed, the mean rate is 1, as in IQ-TREE."""
        return fit_lengths or self.has_free_rates

    @property
    def has_free_rates(self) -> bool:
        return self.shape is None or self._free_invariant

    def start(self, survey: Survey, *, fit_lengths: bool) -> Estimate:
        curves = survey.curves
        if not self.has_free_rates:
            return self._at(curves, mean=1.0, invariant=0.0, shape=self.shape)
        constant = curves.counts @ curves.patterns.is_constant() / curves.counts.sum()
        one_rate = survey.maxima(1)[0].distribution.mean or 1e-3 / (curves.lengths.sum() or 1.0)
        fits = []
        for of_constant, spread in _STARTS[: 3 if self.invariant else 1 if self.is_continuous else 2]:
            start = self._at(
                curves,
                mean=_MEAN_OVER_ONE_RATE * one_rate,
                invariant=of_constant * constant + 1e-3,
                shape=float(np.clip(self.shape_at(np.array(spread)), *self.SHAPE_RANGE)),
            )
            fits.append(self._climb(survey.table, start, free_scale=True))
        return max(fits, key=lambda fit: fit.log_likelihood)

    def loosened(self, start: Estimate) -> Estimate:
        """A share or a spread that starts at 0 would stay there."""
        weight = np.clip(
            start.distribution.weights[0], _LEAST_SITES / start.sites, 1 - _LEAST_SITES / start.sites
        )
        spread = np.array(max(self.spread(start.shape or 1.0), _LEAST_SPREAD))
        moved = self._at(
            start.curves, mean=start.distribution.mean, invariant=weight, shape=float(self.shape_at(spread))
        )
        return replace(start, distribution=moved.distribution, shape=moved.shape)

    def coordinates(self, start: Estimate, *, fit_lengths: bool) -> SiteCoordinates:
        return _Coordinates(self, start, free_scale=self.has_free_scale(fit_lengths=fit_lengths))

    def contains(self, other: SiteModel) -> bool:
        if other == self or self.invariant_weight is not None or other.invariant > self.invariant:
            return False
        if other.classes == 1 and not other.is_continuous:  # one rate is the limit as the spread vanishes
            return self.shape is None or (self.invariant and not self.SHAPE)
        return other == replace(self, invariant=False)

    def from_special_case(self, estimate: Estimate, other: SiteModel) -> Estimate:
        rates, weights, shape = estimate.distribution.rates, estimate.distribution.weights, estimate.shape
        if self.invariant and not other.invariant:
            rates, weights = (0.0, *rates), (0.0, *weights)
        if self.SHAPE and shape is None:
            shape = min(self.SHAPE_RANGE, key=self.spread)
            rates = rates[:-1] + rates[-1:] * self.classes
            weights = weights[:-1] + (weights[-1] / self.classes,) * self.classes
        return replace(estimate, distribution=RateDistribution(rates, weights), shape=shape)

    def special_cases_to_try(self) -> list[SiteModel]:
        """+I and the shape trade off along a ridge, and the lengths can settle on its wrong end."""
        on_ridge = self._free_invariant and self.shape is None and not self.is_continuous
        return [replace(self, invariant=False)] if on_ridge else []

    def refit(self, table: SiteCurves, estimate: Estimate, *, fit_lengths: bool) -> Estimate:
        return self._climb(
            table, self.loosened(estimate), free_scale=self.has_free_scale(fit_lengths=fit_lengths)
        )

    def quantities(self, estimate: Estimate, *, fit_lengths: bool) -> list[Quantity]:
        found = []
        if self.shape is None and estimate.shape:
            narrowest, widest = sorted(self.SHAPE_RANGE, key=self.spread)
            spread = positive(
                self.SHAPE, None, estimate.shape, self._spreads, _SPREAD_KNEE, 0.9 * self.spread(widest)
            )
            ends = (np.inf, 0.0) if narrowest > widest else (0.0, np.inf)
            found.append(
                spread._replace(
                    value=lambda x: float(self.shape_at(np.array(spread.value(x)))), open_ends=ends
                )
            )
        if self._free_invariant:
            weight = estimate.distribution.weights[0]
            found.append(
                share("invariant", None, weight, lambda values: values.weights[:, 0], estimate.sites)
            )
        return found

    def _spreads(self, values: SiteValues) -> Floats:
        assert values.shapes is not None
        return np.array([self.spread(shape) for shape in values.shapes])

    def flags(self, estimate: Estimate, *, fit_lengths: bool) -> list[str]:
        if self.shape is not None or estimate.shape is None:
            return []
        spread, widest = self.spread(estimate.shape), max(self.SHAPE_RANGE, key=self.spread)
        wide_end, narrow_end = ("lower", "upper") if widest == self.SHAPE_RANGE[0] else ("upper", "lower")
        if spread < _NO_VARIATION:
            reason = "the data show no variation of this kind"
            return [f"The {self.NOUN} shape is at or near its {narrow_end} bound: {reason}."]
        return [f"The {self.NOUN} shape is at its {wide_end} bound."] * (1.1 * spread > self.spread(widest))

    def describe(self, estimate: Estimate) -> str:
        if estimate.shape is None:
            return super().describe(estimate)
        text = f"a {self.NOUN} distribution of shape {estimate.shape:.3g}"
        return text + f", beside {estimate.distribution.weights[0]:.0%} of invariable sites" * self.invariant

    def parameters(self, estimate: Estimate) -> dict[str, float]:
        invariant = {"invariant": estimate.distribution.weights[0]} if self.invariant else {}
        return self._named_shape(estimate) | invariant

    def title_of(self, quantity: str) -> str:
        return (
            "Invariable share" if quantity == "invariant" else f"{self.NOUN.capitalize()} shape {self.SYMBOL}"
        )

    def _named_shape(self, estimate: Estimate) -> dict[str, float]:
        return {} if estimate.shape is None else {self.SHAPE: estimate.shape}

    def _at(self, curves: TreeCurves, *, mean: float, invariant: float, shape: float | None) -> Estimate:
        """The classes for these values, except where the model gives its own."""
        weight = (invariant if self._free_invariant else self.invariant_weight) or 0.0
        outline = Estimate(
            curves, RateDistribution([0, mean / (1 - weight)], [weight, 1 - weight]), shape=shape
        )
        coordinates = _Coordinates(self, outline, free_scale=False)
        return coordinates.estimate(coordinates.start, curves, -np.inf)

    def _climb(self, table: SiteCurves, start: Estimate, *, free_scale: bool) -> Estimate:
        """The nearest maximum on `table`."""
        for _ in range(_MAX_QUADRATURES):
            coordinates = _Coordinates(self, start, free_scale=free_scale)
            objective, x = partial(coordinates.objective, table), coordinates.start
            steps = maximise(objective, x, coordinates.curvature, np.ones(len(x)), tolerance=_TABLE_TOLERANCE)
            (best,) = deque(steps, 1)
            before, start = start.shape or 1.0, coordinates.estimate(best.x, start.curves, best.value)
            # A quadrature serves a narrow range of shapes, so it is rebuilt until the shape stays inside.
            if not self.is_continuous or 0.7 < (start.shape or 1.0) / before < 1.4:
                break
        return start


class _Coordinates(SiteCoordinates):
    """The mean rate, the spread and the share of invariable sites, as far as each is free."""

    def __init__(self, model: Parametric, start: Estimate, *, free_scale: bool) -> None:
        self._model, self._curves = model, start.curves
        curves, mean, shape = start.curves, start.distribution.mean, model.shape or start.shape or 1.0
        invariant = start.distribution.weights[0] if model.invariant else 0.0
        length = mean * curves.lengths.sum() / (1 - invariant)
        self._classes, shapes = model.classes_near(shape, length, len(curves.patterns.names))
        self._least_spread, most_spread = sorted(map(model.spread, (shape, shape) if model.shape else shapes))
        lowest, highest = rate_range(curves)
        given_share = model.invariant_weight if model.invariant else 0.0
        self._mean = Positives([mean], [None if free_scale else mean], 1e3 * lowest, highest)
        self._spread = Positives([model.spread(shape)], [model.shape], _SPREAD_KNEE, most_spread)
        self._invariant = Shares([invariant, 1 - invariant], [given_share, given_share])
        parts = self._mean.start, self._spread.start, self._invariant.start
        self._splits = len(parts[0]), len(parts[0]) + len(parts[1])
        self.start = np.concatenate(parts)
        changes = min(start.changes_per_site, 3)
        self.curvature = 1 + start.sites * np.repeat([2 * changes, changes / 2, 4], list(map(len, parts)))

    def decode(self, x: Floats) -> SiteValues:
        spread = self._spread.decode(x[:, slice(*self._splits)])[:, 0]
        shapes = self._model.shape_at(np.maximum(spread, self._least_spread))
        rates, weights = self._classes(shapes)
        invariant, variable = self._invariant.decode(x[:, self._splits[1] :]).T[:, :, None]
        rates, weights = rates * self._mean.decode(x[:, : self._splits[0]]) / variable, weights * variable
        if self._model.invariant:
            rates, weights = np.hstack([0 * invariant, rates]), np.hstack([invariant, weights])
        return SiteValues(rates, weights, shapes if self._model.SHAPE else None)

    def objective(self, table: SiteCurves, x: Floats) -> tuple[float, Floats]:
        """The log-likelihood on site curves, and its gradient."""
        rates, weights, _ = self.decode(stencil(x))
        weights = weights * self._curves.visible(rates)
        weights /= weights.sum(axis=1, keepdims=True)
        values, slopes, _ = table.log_derivatives(rates[0])
        per_pattern, posterior = mix(values, weights[0])
        change = rates @ ((posterior * slopes) @ table.counts / np.maximum(rates[0], 1e-300))
        change += weights @ (posterior @ table.counts / np.maximum(weights[0], 1e-300))
        return float(np.maximum(per_pattern, -1e200) @ table.counts), differences(change)
