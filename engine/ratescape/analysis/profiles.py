"""Profile-likelihood intervals for rates, weights and the gamma shape."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeVar

import numpy as np

from ratescape.analysis.sites import HALF_CHI_SQUARED_95
from ratescape.fitting.coordinates import ALPHA_RANGE, given_rates_and_weights
from ratescape.fitting.estimate import Estimate
from ratescape.fitting.gamma import gamma_start, refine_gamma
from ratescape.fitting.mixture import refine
from ratescape.fitting.newton import Point
from ratescape.likelihood.curves import SiteCurves, log_likelihood, rate_range
from ratescape.models.rates import RateDistribution
from ratescape.models.strings import RateSpec

State = TypeVar("State")
Profile = Callable[[float, State], tuple[float, State]]
"""The best log-likelihood with the quantity held at a value, from a nearby solution; and the new solution."""
_TOLERANCE = 1e-4


@dataclass(frozen=True)
class Interval:
    """A 95% interval. `index` is the class, from 1, or None for the model as a whole.

    Classes with the same rate count as one, under the first of their numbers.
    """

    quantity: str
    index: int | None
    estimate: float
    low: float
    high: float


@dataclass(frozen=True)
class FreeClasses:
    """A distribution with no repeated class, and the classes whose rate or weight is held."""

    distribution: RateDistribution
    fixed_rates: tuple[int, ...]
    fixed_weights: tuple[int, ...]

    @classmethod
    def of(cls, distribution: RateDistribution, spec: RateSpec) -> "FreeClasses":
        given = given_rates_and_weights(spec)
        rates, weights = (tuple(j for j, value in enumerate(values) if value is not None) for values in given)
        return cls(distribution, rates, tuple(j for j in weights if j < distribution.classes))

    def refit(self, table: SiteCurves) -> tuple[float, RateDistribution]:
        fit = refine(
            table,
            self.distribution,
            fixed_rates=self.fixed_rates,
            fixed_weights=self.fixed_weights,
            tolerance=_TOLERANCE,
        )
        return fit.log_likelihood, fit.distribution


def class_intervals(
    table: SiteCurves, classes: FreeClasses, *, relative: bool
) -> Iterator[tuple[int, Interval]]:
    """With `relative`, a rate is measured against the mean rate, whose own uncertainty then counts."""
    peak, best = classes.refit(table)
    lowest, highest = rate_range(table)
    spare = 1 - sum(best.weights[j] for j in classes.fixed_weights)
    tiny = 1e-3 / table.counts.sum()
    for j, (rate, weight) in enumerate(
        zip(classes.distribution.rates, classes.distribution.weights, strict=True)
    ):
        if j not in classes.fixed_rates and not (relative and best.classes == 1):
            profile = _in_place(
                partial(_relative_rate_profile if relative else _rate_profile, table, classes, j), j
            )
            centre = best.rates[j] / (best.mean or 1.0 if relative else 1.0)
            low, high = _bounds(
                profile, best, peak, math.log(max(centre, lowest)), math.log(lowest), math.log(highest)
            )
            yield j, Interval("rate", None, rate, min(math.exp(low), rate), max(math.exp(high), rate))
        if j not in classes.fixed_weights and best.classes - len(classes.fixed_weights) > 1:
            profile = _in_place(partial(_weight_profile, table, classes, j, spare), j)
            ends = _bounds(profile, best, peak, _logit(best.weights[j] / spare, tiny), *_logit_range(tiny))
            yield (
                j,
                Interval(
                    "weight",
                    None,
                    weight,
                    min(spare * _share(ends[0]), weight),
                    max(spare * _share(ends[1]), weight),
                ),
            )


def gamma_intervals(
    table: SiteCurves, estimate: Estimate, spec: RateSpec, *, free_scale: bool
) -> Iterator[Interval]:
    def refit(held: RateSpec, near: Estimate) -> tuple[float, Estimate]:
        share = min(max(near.distribution.weights[0], 1e-3), 0.999)
        start = gamma_start(near, held, mean=near.distribution.mean, invariant=share, alpha=near.alpha)
        fit = refine_gamma(table, start, held, free_scale=free_scale)
        return fit.log_likelihood, fit

    peak, best = refit(spec, estimate)
    if estimate.alpha and spec.alpha is None:
        low, high = _bounds(
            lambda x, near: refit(replace(spec, alpha=math.exp(x)), near),
            best, peak, math.log(best.alpha or estimate.alpha), *np.log(ALPHA_RANGE),
        )  # fmt: skip
        yield Interval(
            "alpha",
            None,
            estimate.alpha,
            min(math.exp(low), estimate.alpha),
            max(math.exp(high), estimate.alpha),
        )
    if spec.invariant and spec.invariant_weight is None:
        tiny, share = 1e-3 / table.counts.sum(), estimate.distribution.weights[0]
        low, high = _bounds(
            lambda x, near: refit(replace(spec, invariant_weight=_share(x)), near),
            best, peak, _logit(best.distribution.weights[0], tiny), *_logit_range(tiny),
        )  # fmt: skip
        yield Interval("invariant", None, share, min(_share(low), share), max(_share(high), share))


def _in_place(profile: Profile[RateDistribution], j: int) -> Profile[RateDistribution]:
    """Class j is the j-th slowest. A solution in which it has traded places with another does not count."""

    def checked(x: float, near: RateDistribution) -> tuple[float, RateDistribution]:
        value, found = profile(x, near)
        before, after = (np.subtract(each.rates, each.rates[j]) for each in (near, found))
        return (-math.inf if np.any(before * after < 0) else value), found

    return checked


def _rate_profile(
    table: SiteCurves, classes: FreeClasses, j: int, log_rate: float, near: RateDistribution
) -> tuple[float, RateDistribution]:
    rates, weights = near.arrays()
    rates[j] = math.exp(log_rate)
    return FreeClasses(
        RateDistribution(rates, weights), (*classes.fixed_rates, j), classes.fixed_weights
    ).refit(table)


def _weight_profile(
    table: SiteCurves, classes: FreeClasses, j: int, spare: float, logit: float, near: RateDistribution
) -> tuple[float, RateDistribution]:
    rates, weights = near.arrays()
    others = [other for other in range(near.classes) if other != j and other not in classes.fixed_weights]
    weights[others] += 1e-12
    weights[others] *= spare * _share(-logit) / weights[others].sum()
    weights[j] = spare * _share(logit)
    return FreeClasses(
        RateDistribution(rates, weights), classes.fixed_rates, (*classes.fixed_weights, j)
    ).refit(table)


def _relative_rate_profile(
    table: SiteCurves, classes: FreeClasses, j: int, target: float, near: RateDistribution
) -> tuple[float, RateDistribution]:
    """Hold log(rate / mean) at `target` by a stiff quadratic penalty."""
    stiffness, k = 30 * table.counts.sum() * max(1.0, near.mean * table.lengths.sum()), near.classes

    def penalise(point: Point) -> Point:
        parts = point.rates * point.weights + 1e-300
        miss = math.log(max(point.rates[j], 1e-300) / parts.sum()) - target
        of_mean = np.tile(parts / parts.sum(), 2)
        slope = np.eye(2 * k)[j] - of_mean
        bend = np.outer(of_mean, of_mean) - np.tile(np.diag(of_mean[:k]), (2, 2))
        return point._replace(
            log_likelihood=point.log_likelihood - stiffness * miss**2 / 2,
            gradient=point.gradient - stiffness * miss * slope,
            hessian=point.hessian - stiffness * (np.outer(slope, slope) + miss * bend),
        )

    rates, weights = near.arrays()
    rates[j] = max(rates[j], math.exp(target) * (near.mean or rate_range(table)[0]) * 1e-2)
    fit = refine(
        table,
        RateDistribution(rates, weights),
        fixed_rates=classes.fixed_rates,
        fixed_weights=classes.fixed_weights,
        tolerance=_TOLERANCE,
        penalise=penalise,
    )
    return min(fit.log_likelihood, log_likelihood(table, fit.distribution)), fit.distribution


def _bounds(
    profile: Profile[State], best: State, peak: float, centre: float, least: float, most: float
) -> tuple[float, float]:
    """Where the profile first falls 1.92 below the peak on each side; infinite if it never does."""
    goal = math.sqrt(HALF_CHI_SQUARED_95)

    def bound(limit: float, side: int) -> float:
        inside, inside_depth, state = min(max(centre, least), most), 0.0, best
        outside, outside_depth, stride = math.nan, math.nan, 0.03
        for _ in range(60):
            if math.isnan(outside):  # short strides, so that each solution follows from the last
                if inside == limit:
                    return side * math.inf
                x = min(max(inside + side * stride, least), most)
            else:  # the root of the drop is nearly linear
                share = (goal - inside_depth) / (outside_depth - inside_depth) if outside_depth < 50 else 0.5
                x = inside + (outside - inside) * min(max(share, 0.05), 0.95)
            value, solution = profile(x, state)
            depth = math.sqrt(min(max(peak - value, 0.0), 1e6))
            if abs(depth - goal) < 0.004 or abs(outside - inside) < 1e-4:
                break
            if depth < goal:
                ahead = abs(x - inside) * (goal - depth) / max(depth - inside_depth, 1e-9)
                inside, inside_depth, state, stride = (
                    x,
                    depth,
                    solution,
                    min(1.05 * ahead + 1e-3, 3 * stride, 1.5),
                )
            else:
                outside, outside_depth = x, depth
        return x

    return bound(least, -1), bound(most, 1)


def _share(logit: float) -> float:
    return 0.5 + 0.5 * math.tanh(logit / 2)


def _logit(share: float, tiny: float) -> float:
    return math.log(max(share, tiny) / max(1 - share, tiny))


def _logit_range(tiny: float) -> tuple[float, float]:
    return math.log(tiny), -math.log(tiny)
