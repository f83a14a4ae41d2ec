"""Profile-likelihood intervals for the rates and weights of free classes."""

import math
from collections.abc import Iterator
from functools import partial

import numpy as np

from ratescape.likelihood.curves import SiteCurves, log_likelihood, rate_range
from ratescape.models.rates import RateDistribution
from ratescape.models.spelling import Values
from ratescape.optimisers.newton import Point
from ratescape.optimisers.profiles import Interval, positive_ends, share_ends
from ratescape.site_models.held import Held

TOLERANCE = 1e-4
# The penalty that holds a relative rate, against the information in one site.
_STIFFNESS = 30

Solution = tuple[float, RateDistribution]


def class_intervals(
    table: SiteCurves, estimate: RateDistribution, held: Held, *, relative: bool
) -> Iterator[tuple[int, Interval]]:
    """Each interval, with its class. With `relative`, a rate is measured against the uncertain mean rate."""
    fit = held.refine(table, estimate, TOLERANCE)
    peak, best = fit.log_likelihood, fit.distribution
    free_mass = 1 - float(np.sum(best.weights, where=~held.free_weights))
    for j in range(estimate.classes):
        if held.free_rates[j] and not (relative and best.classes == 1):
            profile = partial(_at_relative_rate if relative else _at_rate, table, held, j)
            centre = best.rates[j] / (best.mean or 1.0 if relative else 1.0)
            ends = positive_ends(profile, best, peak, centre, rate_range(table))
            yield j, Interval.around("rate", estimate.rates[j], ends)
        if held.free_weights[j] and held.free_weights.sum() > 1:
            profile = partial(_at_share, table, held, j, free_mass)
            low, high = share_ends(profile, best, peak, best.weights[j] / free_mass, table.counts.sum())
            yield j, Interval.around("weight", estimate.weights[j], (free_mass * low, free_mass * high))


def _keeps_place(j: int, before: RateDistribution, after: RateDistribution) -> bool:
    """Class j is the j-th slowest. A solution in which it has traded places with another does not count."""
    gaps_before, gaps_after = (np.subtract(each.rates, each.rates[j]) for each in (before, after))
    return not np.any(gaps_before * gaps_after < 0)


def _refined(table: SiteCurves, held: Held, j: int, start: RateDistribution) -> Solution:
    fit = held.refine(table, start, TOLERANCE)
    if _keeps_place(j, start, fit.distribution):
        return fit.log_likelihood, fit.distribution
    return log_likelihood(table, start), start


def _with(values: Values, j: int, value: float) -> Values:
    return *values[:j], value, *values[j + 1 :]


def _at_rate(table: SiteCurves, held: Held, j: int, rate: float, near: RateDistribution) -> Solution:
    rates, weights = near.arrays()
    passed = (rates - rates[j]) * (rates - rate) <= 0
    rates[passed & held.free_rates] = rate  # class j takes along those that it would overtake
    return _refined(
        table, held._replace(rates=_with(held.rates, j, rate)), j, RateDistribution(rates, weights)
    )


def _at_share(
    table: SiteCurves, held: Held, j: int, free_mass: float, share: float, near: RateDistribution
) -> Solution:
    """Class j has this share of the weight that the free classes hold between them."""
    rates, weights = near.arrays()
    held = held._replace(weights=_with(held.weights, j, free_mass * share))
    others = weights[held.free_weights] + 1e-12
    weights[held.free_weights], weights[j] = (
        others * free_mass * (1 - share) / others.sum(),
        free_mass * share,
    )
    return _refined(table, held, j, RateDistribution(rates, weights))


def _at_relative_rate(
    table: SiteCurves, held: Held, j: int, ratio: float, near: RateDistribution
) -> Solution:
    """Hold rate / mean at `ratio`, by a stiff quadratic penalty on its logarithm."""
    k = near.classes
    stiffness = _STIFFNESS * table.counts.sum() * max(1.0, near.mean * table.lengths.sum())

    def penalise(point: Point) -> Point:
        parts = point.rates * point.weights + 1e-300
        miss = math.log(max(point.rates[j], 1e-300) / parts.sum()) - math.log(ratio)
        of_mean = np.tile(parts / parts.sum(), 2)
        slope = np.eye(2 * k)[j] - of_mean
        bend = np.outer(of_mean, of_mean) - np.tile(np.diag(of_mean[:k]), (2, 2))
        return point._replace(
            log_likelihood=point.log_likelihood - stiffness * miss**2 / 2,
            gradient=point.gradient - stiffness * miss * slope,
            hessian=point.hessian - stiffness * (np.outer(slope, slope) + miss * bend),
        )

    rates, weights = near.arrays()
    rates[j] = max(rates[j], ratio * (near.mean or rate_range(table)[0]) / 100)  # a logarithm cannot leave 0
    fit = held.refine(table, RateDistribution(rates, weights), TOLERANCE, penalise=penalise)
    if not _keeps_place(j, near, fit.distribution):
        return -math.inf, fit.distribution
    return min(fit.log_likelihood, log_likelihood(table, fit.distribution)), fit.distribution
