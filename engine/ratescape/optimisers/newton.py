"""Damped Newton steps for a mixture, in the coordinates (log rates, log weights)."""

import math
from typing import NamedTuple

import numpy as np

from ratescape.likelihood.curves import SiteCurves
from ratescape.optimisers.linear import solve_definite
from ratescape.runtime.arrays import Bools, Floats
from ratescape.runtime.jit import kernel

# A class this many log units below the best adds nothing to a sum in double precision.
_NEGLIGIBLE = 60.0
# Tuning values. No derivation is recorded for them: take them as found by trial.
MIN_DAMPING, _MAX_DAMPING = 1e-11, 1e12  # relative to the information
_DAMPING_GROWTH = 4
_MAX_STEP = 2.0  # in a log rate or a log weight


class Point(NamedTuple):
    """A mixture with its derivatives.

    `information` is roughly what they would be if classes were observed.
    """

    rates: Floats
    weights: Floats
    log_likelihood: float
    gradient: Floats
    hessian: Floats
    information: Floats


def evaluate(curves: SiteCurves, rates: Floats, weights: Floats) -> Point:
    size = 2 * len(rates)
    gradient, hessian, information = np.zeros(size), np.zeros((size, size)), np.zeros(size)
    total = _accumulate(curves.log_derivatives(rates), curves.counts, weights, gradient, hessian, information)
    return Point(rates, weights, total, gradient, hessian, information)


def propose(
    point: Point, free: Bools, damping: float, max_rate: float
) -> tuple[Floats, Floats, float, float]:
    """New rates and weights, the gain that the quadratic model expects, and the damping that it took.

    `free` is (2 x classes,): which rates, then which weights, may move.
    """
    rates, weights = point.rates.copy(), point.weights.copy()
    gain, damping = _step(
        point.gradient, point.hessian, point.information, free, damping, max_rate, rates, weights
    )
    return rates, weights, gain, damping


@kernel
def _accumulate(
    derivatives: Floats,
    counts: Floats,
    weights: Floats,
    gradient: Floats,
    hessian: Floats,
    information: Floats,
) -> float:
    """The log-likelihood of k classes with `weights` (k,), on patterns with `counts` (patterns,) of sites.

    `derivatives` (3, k, patterns) holds each class's log curve and its two derivatives by log rate. Writes to
    `gradient` (2k,), `hessian` (2k, 2k) and `information` (2k,), which start at 0. Rates come before weights.
    """
    k = len(weights)
    log_weights, score = np.empty(k), np.empty(2 * k)
    for j in range(k):
        log_weights[j] = math.log(weights[j])
    total = carry = 0.0
    for pattern in range(len(counts)):
        count = counts[pattern]
        if count <= 0.0:
            continue
        peak = -math.inf
        for j in range(k):
            peak = max(peak, derivatives[0, j, pattern] + log_weights[j])
        if peak == -math.inf:
            return peak
        mixed = 0.0
        for j in range(k):
            below = derivatives[0, j, pattern] + log_weights[j] - peak
            score[k + j] = math.exp(below) if below > -_NEGLIGIBLE else 0.0
            mixed += score[k + j]
        term = count * (math.log(mixed) + peak) - carry
        carry = (total + term - total) - term
        total += term
        for j in range(k):
            slope, bend = derivatives[1, j, pattern], derivatives[2, j, pattern]
            score[k + j] /= mixed
            score[j] = score[k + j] * slope
            sites = count * score[k + j]
            gradient[j] += sites * slope
            gradient[k + j] += sites
            hessian[j, j] += sites * (slope * slope + bend)
            information[j] += sites * (slope * slope + abs(bend))
        for a in range(2 * k):
            factor = count * score[a]
            if factor != 0.0:
                for b in range(a + 1):
                    hessian[a, b] -= factor * score[b]
    for j in range(k):
        hessian[k + j, j] += gradient[j]
        hessian[k + j, k + j] += gradient[k + j]
    for a in range(2 * k):
        for b in range(a):
            hessian[b, a] = hessian[a, b]
    return total


@kernel
def _step(
    gradient: Floats,
    hessian: Floats,
    information: Floats,
    free: Bools,
    damping: float,
    max_rate: float,
    rates: Floats,
    weights: Floats,
) -> tuple[float, float]:
    """Move `rates` and `weights`, both (k,), in place. Returns the expected gain, and the damping used.

    `gradient`, `hessian` and `information` are from `_accumulate`, and `free` (2k,) says what may move. Free
    weights are a softmax that keeps their sum, and no free rate passes `max_rate`. `damping` is raised until
    the damped Hessian is negative definite.
    """
    k = len(rates)
    size = 2 * k
    mass = sites = 0.0
    heaviest = -1
    for j in range(k):
        if free[k + j]:
            mass += weights[j]
            sites += gradient[k + j]
            heaviest = j if heaviest < 0 or weights[j] > weights[heaviest] else heaviest
    # Raising a logit by 1 lowers every free log weight by that class's share.
    share, pulled, slope, unit = np.zeros(size), np.zeros(size), np.zeros(size), np.zeros(size)
    pulled_twice = 0.0
    for j in range(k):
        if free[k + j] and mass > 0.0:
            share[k + j] = weights[j] / mass
            for a in range(size):
                pulled[a] += hessian[a, k + j]
                pulled_twice += hessian[a, k + j] if a >= k and free[a] else 0.0
    for a in range(size):
        slope[a] = gradient[a] - share[a] * sites
        scale = information[a] if a < k else max(gradient[a], share[a] * sites)
        blocked = rates[a] >= max_rate and slope[a] > 0.0 if a < k else a == k + heaviest
        unit[a] = 1 / math.sqrt(scale) if free[a] and scale > 1e-30 and not blocked else 0.0

    system, move = np.empty((size, size + 1)), np.zeros(size)
    while damping < _MAX_DAMPING:
        for a in range(size):  # the negative Hessian, scaled to unit information
            for b in range(a + 1):
                entry = hessian[a, b] - share[a] * pulled[b] - share[b] * pulled[a]
                entry += share[a] * share[b] * (pulled_twice + sites) - (sites * share[a] if a == b else 0.0)
                system[a, b] = system[b, a] = -entry * unit[a] * unit[b] + (damping if a == b else 0.0)
            system[a, size] = slope[a] * unit[a]
        if solve_definite(system, move):
            break
        damping *= _DAMPING_GROWTH
    gain = 0.0
    for a in range(size):
        gain += move[a] * slope[a] * unit[a] / 2
    if not math.isfinite(gain):
        return 0.0, damping

    moved_mass = 0.0
    for j in range(k):
        rates[j] *= math.exp(min(max(move[j] * unit[j], -_MAX_STEP), _MAX_STEP))
        rates[j] = min(rates[j], max_rate) if free[j] else rates[j]
        weights[j] *= math.exp(min(max(move[k + j] * unit[k + j], -_MAX_STEP), _MAX_STEP))
        moved_mass += weights[j] if free[k + j] else 0.0
    for j in range(k):
        if free[k + j] and mass > 0.0:
            weights[j] *= mass / moved_mass
    return gain, damping
