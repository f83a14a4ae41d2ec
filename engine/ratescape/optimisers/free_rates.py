"""The default fitter for rates and weights on any site curves.

EM crawls where classes overlap, so this climbs by Newton's method, from starts that it grows one class at
a time. The fit with k classes is itself a start for k + 1, so more classes never score lower.
"""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice

import numpy as np

from ratescape.likelihood.curves import SiteCurves, mix, rate_grid, rate_range
from ratescape.models.rates import RateDistribution
from ratescape.optimisers.newton import MIN_DAMPING, Point, evaluate, propose
from ratescape.runtime import limits
from ratescape.runtime.arrays import Bools, Floats
from ratescape.runtime.errors import InputError

AT_MAXIMUM = "no step can raise the log-likelihood further"
_MAX_ITERATIONS = 500
_FLAT = "the log-likelihood is flat here, to within the tolerance"
_RISING = f"still rising after {_MAX_ITERATIONS} Newton steps"
_TRIAL_WEIGHTS = np.array([0.3, 0.1, 0.02, 3e-3, 3e-4, 1e-5])
_STARTS_OF_EACH_KIND = 4
Evaluate = Callable[[Floats, Floats], Point]


@dataclass(frozen=True)
class MixtureFit:
    """`reason` says why the fitter stopped. The log-likelihood is as exact as the curves that were given."""

    distribution: RateDistribution
    log_likelihood: float
    converged: bool
    reason: str


def fit_mixture(
    curves: SiteCurves, classes: int, *, pin_zero: bool = False, max_rate: float | None = None
) -> MixtureFit:
    """The best `classes` rates and weights, ascending. With `pin_zero`, the first is held at rate 0."""
    if classes < 1 + pin_zero:
        raise InputError(f"The number of classes must be at least {1 + pin_zero}, not {classes}.")
    limits.CLASSES.check(classes)
    return next(islice(ladder(curves, pin_zero=pin_zero, max_rate=max_rate), classes - 1 - pin_zero, None))[0]


def ladder(
    curves: SiteCurves, *, pin_zero: bool = False, max_rate: float | None = None, tolerance: float = 1e-8
) -> Iterator[list[MixtureFit]]:
    """For 1, 2, 3, ... classes beside the pinned one: the distinct local maxima found, best first."""
    max_rate = max_rate or rate_range(curves)[1]
    grid = rate_grid(curves)
    grid = np.concatenate([[0.0], grid[grid < 0.99 * max_rate], [max_rate]])
    seen = curves.counts > 0
    on_grid, counts = curves.log_curves(grid)[:, seen], curves.counts[seen]

    def climb(start: RateDistribution) -> MixtureFit:
        pinned = [0] if pin_zero else []
        fit = refine(curves, start, fixed_rates=pinned, max_rate=max_rate, tolerance=tolerance)
        return MixtureFit(fit.distribution.ascending(), fit.log_likelihood, fit.converged, fit.reason)

    one_rate = grid[np.argmax(on_grid @ counts)]
    best = climb(
        RateDistribution([0, one_rate * 1.25], [0.2, 0.8]) if pin_zero else RateDistribution([one_rate])
    )
    yield [best]
    growing = np.isfinite(best.log_likelihood)
    while True:
        rates, weights = best.distribution.arrays()
        fits = [replace(best, distribution=best.distribution.padded(len(rates) + 1))]
        if growing:
            per_pattern = mix(curves.log_curves(rates), weights)[0][seen]
            starts = _additions(rates, weights, grid, on_grid - per_pattern, counts) + _splits(
                curves, rates, weights
            )
            found = [
                fit for fit in map(climb, starts) if fit.log_likelihood > best.log_likelihood + tolerance
            ]
            growing, fits = bool(found), _distinct(found, tolerance) or fits
        best = fits[0]
        yield fits


def refine(
    curves: SiteCurves,
    start: RateDistribution,
    *,
    fixed_rates: Collection[int] = (),
    fixed_weights: Collection[int] = (),
    max_rate: float | None = None,
    tolerance: float = 1e-8,
) -> MixtureFit:
    """Climb from `start` to a local maximum, holding the listed classes' values. Classes keep their order."""
    at = partial(evaluate, curves)
    lowest, highest = rate_range(curves)
    max_rate = max_rate or highest
    rates, weights = start.arrays()
    k = len(rates)
    free = np.ones(2 * k, dtype=bool)
    free[[*fixed_rates, *(k + j for j in fixed_weights)]] = False
    np.minimum(rates, max_rate, out=rates, where=free[:k])
    if (mass := weights[free[k:]].sum()) > 0 and weights[free[k:]].min() == 0:
        weights[free[k:]] = (1 - 1e-12) * weights[free[k:]] + 1e-12 * mass / free[k:].sum()

    point = at(rates, weights)
    for attempt in range(3):
        # Log coordinates neither leave nor reach rate 0, so those moves are tried outright.
        moved = _try_rate(at, point, free[:k] & (point.rates == 0), 10 * lowest, margin=0.0)
        if attempt and moved is point:
            break
        if not np.isfinite(moved.log_likelihood):
            return MixtureFit(start, -np.inf, False, "the data are impossible at these rates")
        point, ending = _climb(at, moved, free, max_rate, tolerance)
    slowest = int(point.rates.argmin())
    if free[slowest] and 0 < point.rates[slowest] < 0.2 * point.rates @ point.weights:
        # A ridge too flat to follow may still rise all the way to rate 0.
        edge = at(np.where(np.arange(k) == slowest, 0.0, point.rates), point.weights)
        if edge.log_likelihood > point.log_likelihood - 5:
            edge, edge_ending = _climb(at, edge, free, max_rate, tolerance)
            if edge.log_likelihood >= point.log_likelihood:
                point, ending = edge, edge_ending
    nearly_zero = free[:k] & (point.rates > 0) & (point.rates < 1e3 * lowest)
    point = _try_rate(at, point, nearly_zero, 0.0, margin=-1e-14 * abs(point.log_likelihood))
    return MixtureFit(
        RateDistribution(point.rates, point.weights), point.log_likelihood, ending != _RISING, ending
    )


def _try_rate(at: Evaluate, point: Point, classes: Bools, rate: float, *, margin: float) -> Point:
    for j in np.flatnonzero(classes):
        rates = point.rates.copy()
        rates[j] = rate
        trial = at(rates, point.weights)
        if trial.log_likelihood > point.log_likelihood + margin:
            point = trial
    return point


def _climb(at: Evaluate, point: Point, free: Bools, max_rate: float, tolerance: float) -> tuple[Point, str]:
    tolerance = max(tolerance, 2e-15 * abs(point.log_likelihood))
    damping, idle_steps = 1e-4, 0
    for _ in range(_MAX_ITERATIONS):
        rates, weights, expected_gain, damping = propose(point, free, damping, max_rate)
        # Damping hides what a flat ridge still has to offer, so the undamped step has the last word.
        if expected_gain < tolerance:
            _, _, most_gain, least_damping = propose(point, free, MIN_DAMPING, max_rate)
            if most_gain < tolerance and least_damping < 1e-6:
                return point, AT_MAXIMUM
        trial = at(rates, weights)
        if -np.inf < trial.log_likelihood < point.log_likelihood + expected_gain / 2 and damping < 1e-3:
            # A long step leaves a curved ridge. A short one back onto it shows what the step was worth.
            trial = at(*propose(trial, free, max(1e3 * damping, 1e-6), max_rate)[:2])
        gain = trial.log_likelihood - point.log_likelihood
        if gain >= 0:
            point, damping = trial, max(damping / 10, MIN_DAMPING)
        else:
            damping *= 10
        idle_steps = idle_steps + 1 if expected_gain < tolerance and not gain > tolerance else 0
        if idle_steps > 6 or damping > 1e10:
            return point, _FLAT
    return point, _RISING


def _additions(
    rates: Floats, weights: Floats, grid: Floats, log_ratios: Floats, counts: Floats
) -> list[RateDistribution]:
    """A new class at each rate where adding one alone would gain most.

    `log_ratios` is log L_i(rate) / L_i.
    """
    ratios = np.exp(np.clip(log_ratios, -50, 50))
    direction = ratios @ counts - counts.sum()
    padded = np.concatenate([[-np.inf], direction, [-np.inf]])
    peaks = np.flatnonzero((direction > 0) & (direction > padded[:-2]) & (direction >= padded[2:]))
    gains = np.log1p(_TRIAL_WEIGHTS[:, None, None] * (ratios[peaks] - 1)) @ counts
    starts = []
    for index in np.argsort(-gains.max(axis=0))[:_STARTS_OF_EACH_KIND]:
        weight = _TRIAL_WEIGHTS[gains[:, index].argmax()]
        starts.append(RateDistribution([*rates, grid[peaks[index]]], [*weights * (1 - weight), weight]))
    # Beyond the fastest class D is nearly level, so its peak says little about where a class would end up.
    if len(peaks) and grid[peaks[-1]] > 20 * rates.max() > 0:
        starts.append(RateDistribution([*rates, 5 * rates.max()], [*weights * 0.995, 0.005]))
    return starts


def _splits(curves: SiteCurves, rates: Floats, weights: Floats) -> list[RateDistribution]:
    """Two classes in place of one, for the classes whose sites disagree most about their rate."""
    values, slopes, bends = curves.log_derivatives(rates)
    spread = (mix(values, weights)[1] * (slopes**2 + bends - slopes)) @ curves.counts
    starts = []
    for j in [j for j in np.argsort(-spread) if rates[j] > 0][:_STARTS_OF_EACH_KIND]:
        new_rates, new_weights = np.append(rates, rates[j] * 1.4), np.append(weights, weights[j] / 2)
        new_rates[j], new_weights[j] = rates[j] * 0.6, weights[j] / 2
        starts.append(RateDistribution(new_rates, new_weights))
    return starts


def _distinct(fits: list[MixtureFit], tolerance: float) -> list[MixtureFit]:
    kept: list[MixtureFit] = []
    for fit in sorted(fits, key=lambda fit: -fit.log_likelihood):
        if not kept or kept[-1].log_likelihood - fit.log_likelihood > min(100 * tolerance, 0.1):
            kept.append(fit)
    return kept
