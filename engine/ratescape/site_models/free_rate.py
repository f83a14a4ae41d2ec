"""FreeRate (Yang 1995): each class has a rate and a weight of its own."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np

from ratescape.likelihood.curves import SiteCurves, rate_range
from ratescape.models.coordinates import Positives, Shares
from ratescape.models.rates import RateDistribution
from ratescape.models.spelling import ROUNDING, Values, expect
from ratescape.runtime.arrays import Floats
from ratescape.runtime.errors import InputError
from ratescape.site_models.base import SiteCoordinates, SiteModel
from ratescape.site_models.estimate import Estimate
from ratescape.site_models.free_rate_bounds import class_flags, off_bounds, onto_bounds, saturated_from
from ratescape.site_models.free_rate_starts import partly_given_start, untried_maximum
from ratescape.site_models.held import Held
from ratescape.site_models.quantity import Quantity, SiteValues, positive, share
from ratescape.site_models.survey import Survey

_REFIT_TOLERANCE = 1e-4


@dataclass(frozen=True, kw_only=True)
class FreeRate(SiteModel):
    """`rates` and `weights` are the given values, with None for the free ones. By default all are free."""

    rates: Values = ()
    weights: Values = ()

    WORD, TITLE, FEWEST_CLASSES = "R", "Free classes", 1
    has_free_classes = True

    def __post_init__(self) -> None:
        vars(self).update(
            rates=self.rates or (None,) * self.classes, weights=self.weights or (None,) * self.classes
        )

    @classmethod
    def fixed_at(cls, distribution: RateDistribution) -> Self:
        return cls(classes=distribution.classes, rates=distribution.rates, weights=distribution.weights)

    @classmethod
    def parse(cls, classes: int | None, values: Values = (), **invariant: Any) -> Self:
        classes = classes or len(values) // 2 or 4
        values = expect(values, 2 * classes, f"{2 * classes} values, a weight and a rate for each class")
        model = cls(classes=classes, weights=values[::2], rates=values[1::2], **invariant)
        model._check_weights()
        return model

    def _check_weights(self) -> None:
        """Beside +I, a full set of weights may sum to 1 (shares of the variable sites) or to 1 - I."""
        total, invariant = sum(filter(None, self.weights)), self.invariant_weight or 0.0
        if None in self.weights:
            valid = total + invariant < 1
        elif self.invariant and self.invariant_weight is None:
            valid = 0 < total <= 1 + ROUNDING
        else:
            valid = total > 0 and min(abs(total - 1), abs(total + invariant - 1)) <= ROUNDING
        if not valid:
            raise InputError(
                f"the weights must sum to 1, but those given sum to {total + invariant:g}. "
                "Each class is a weight and then a rate: +R2{w1,r1,w2,r2}."
            )

    @property
    def values(self) -> Values:
        return tuple(value for pair in zip(self.weights, self.rates, strict=True) for value in pair)

    @property
    def _all_free(self) -> bool:
        return {self.invariant_weight, *self.values} == {None}

    @property
    def _held(self) -> Held:
        weights = self.weights
        if every_weight := None not in weights:
            factor = (1 - (self.invariant_weight or 0.0)) / sum(filter(None, weights))
            weights = tuple(factor * (weight or 0.0) for weight in weights)
        if not self.invariant:
            return Held(self.rates, weights)
        shares = every_weight and self.invariant_weight is None
        return Held((0.0, *self.rates), (self.invariant_weight, *weights), shares)

    def n_parameters(self, *, fit_lengths: bool) -> int:
        held = self._held
        weights = max(held.weights.count(None) - 1, 0) + held.shares_beside_invariant
        return held.rates.count(None) + weights - (fit_lengths and self.has_free_scale(fit_lengths=True))

    def has_free_scale(self, *, fit_lengths: bool) -> bool:
        """One positive rate that is given sets the scale."""
        return self.has_free_rates and not any(self.rates)

    @property
    def has_free_rates(self) -> bool:
        return None in self.rates

    def start(self, survey: Survey, *, fit_lengths: bool) -> Estimate:
        if self._all_free:
            return survey.maxima(self.classes, pinned=self.invariant)[0]
        return partly_given_start(survey, self._held, pinned=self.invariant, fit_lengths=fit_lengths)

    def other_start(
        self, survey: Survey, best: Estimate, visited: list[RateDistribution], *, curves_move: bool
    ) -> Estimate | None:
        if not self._all_free:
            return None
        return untried_maximum(
            survey, self.classes, best, visited, pinned=self.invariant, curves_move=curves_move
        )

    def loosened(self, start: Estimate) -> Estimate:
        return off_bounds(start, self._held)

    def in_use(self, estimate: Estimate) -> tuple["FreeRate", Estimate]:
        if not self._all_free:
            return self, estimate
        classes = estimate.distribution.distinct(pinned=self.invariant).padded(1 + self.invariant)
        model = FreeRate(classes=classes.classes - self.invariant, invariant=self.invariant)
        return model, replace(estimate, distribution=classes)

    def coordinates(self, start: Estimate, *, fit_lengths: bool) -> SiteCoordinates:
        return _Coordinates(self._held, start)

    def after_climbing(self, estimate: Estimate, *, at_top: bool) -> Estimate:
        if not self._all_free:
            return estimate
        estimate = onto_bounds(estimate, pinned=self.invariant) if at_top else estimate
        return replace(estimate, distribution=estimate.distribution.padded(self.classes + self.invariant))

    def saturated_from(self, estimate: Estimate) -> float:
        return saturated_from(estimate, given_rates=self.rates) if self.has_free_rates else np.inf

    def contains(self, other: SiteModel) -> bool:
        needed = other.classes + (other.invariant and not self.invariant)
        return self._all_free and other != self and not other.is_continuous and needed <= self.classes

    def from_special_case(self, estimate: Estimate, other: SiteModel) -> Estimate:
        return replace(self.in_use(estimate)[1], shape=None)

    def refit(self, table: SiteCurves, estimate: Estimate, *, fit_lengths: bool) -> Estimate:
        model, start = self.in_use(estimate)
        fit = model._held.refine(table, start.observed, _REFIT_TOLERANCE)
        distribution = estimate.curves.among_all_sites(fit.distribution, fewest_changes=1e-6)
        return Estimate(estimate.curves, distribution, fit.log_likelihood)

    def quantities(self, estimate: Estimate, *, fit_lengths: bool) -> list[Quantity]:
        """Those of the j-th slowest class, whichever that is. Classes that coincide count as one."""
        model, used = self.in_use(estimate)
        held, saturated = model._held, int(used.saturated.sum())
        relative = fit_lengths and self.has_free_scale(fit_lengths=True)
        lowest, highest = rate_range(estimate.curves)

        def rate(place: int, values: SiteValues) -> Floats:
            return values.ascending().rates[:, place] / (values.mean_rates(saturated) if relative else 1.0)

        def weight(place: int, values: SiteValues) -> Floats:
            return values.ascending().weights[:, place]

        found, numbers = [], sorted(estimate.distribution.rates)
        for place, j in enumerate(np.argsort(used.distribution.rates, kind="stable")):
            number = 1 + numbers.index(used.distribution.rates[j])
            if held.free_rates[j] and not (relative and len(held.rates) - saturated == 1 and place == 0):
                # Against the mean, the slowest class is at most 1, and the fastest that counts is at least 1.
                is_fastest = place >= len(held.rates) - saturated - 1
                bounds = float(relative and is_fastest), 1.0 if relative and place == 0 else np.inf
                scale = partial(rate, place), 1e3 * lowest, highest / 2
                found.append(positive("rate", number, used.distribution.rates[j], *scale, bounds))
            if held.shares_beside_invariant or (held.free_weights[j] and held.free_weights.sum() > 1):
                own = used.distribution.weights[j]
                found.append(share("weight", number, own, partial(weight, place), estimate.sites))
        return found

    def flags(self, estimate: Estimate, *, fit_lengths: bool) -> list[str]:
        return (
            class_flags(estimate, pinned=self.invariant, fit_lengths=fit_lengths)
            if self.has_free_rates
            else []
        )


class _Coordinates(SiteCoordinates):
    """The free rates, then the free weights."""

    def __init__(self, held: Held, start: Estimate) -> None:
        rates, weights = start.distribution.arrays()
        lowest, highest = rate_range(start.curves)
        # A rate that expects from 0.01 to 0.3 changes on the tree: slower ones are fitted on a plain scale.
        knee = min(3e4 * lowest, max(0.3 * float(np.median(rates)), 1e3 * lowest))
        self._rates = Positives(rates.tolist(), held.rates, knee, highest)
        self._split = len(self._rates.start)
        self._shares = np.array(held.weights[1:]) if held.shares_beside_invariant else None
        if self._shares is None:
            self._weights = Shares(weights.tolist(), held.weights)
        else:
            self._weights = Shares([weights[0], 1 - weights[0]], [None, None])
        self.start = np.concatenate([self._rates.start, self._weights.start])
        changes = np.minimum((rates + knee) * start.curves.lengths.sum(), 10)
        of_rates = (1 + 4 * start.sites * weights * changes)[held.free_rates]
        self.curvature = np.append(of_rates, np.full(len(self._weights.start), 4 * start.sites))

    def decode(self, x: Floats) -> SiteValues:
        weights = self._weights.decode(x[:, self._split :])
        if self._shares is not None:
            weights = np.hstack([weights[:, :1], weights[:, 1:] * self._shares])
        return SiteValues(self._rates.decode(x[:, : self._split]), weights)
