"""The compiled parts of EM: the one M-step, and the whole loop for pairs.

The M-step maximises, class by class, W(rate) = sum of end counts x log P(rate x length) - penalty x rate^2.
`matrix` is 4 x 4 scratch space throughout.
"""

import math

import numpy as np

from ratescape.models.substitution import fill_transition
from ratescape.runtime.arrays import Floats
from ratescape.runtime.jit import inline_kernel, kernel

_TINY = 1e-300
_MAX_NEWTON_STEPS = 100
# Relative sizes of a Newton step: one that cannot overshoot, and one that leaves an error of its square.
_SAFE_STEP = 1e-2
_LAST_STEP = 1e-6


@inline_kernel
def _derivatives(
    eigenvalues: Floats, projectors: Floats, lengths: Floats, counts: Floats, rate: float, matrix: Floats
) -> tuple[float, float]:
    """rate x W' and rate^2 x W'', without the penalty. So scaled, they stay finite as the rate nears 0."""
    slope = curvature = 0.0
    for branch in range(len(lengths)):
        time = rate * lengths[branch]
        fill_transition(eigenvalues, projectors, time, matrix)
        s0, s1, s2 = eigenvalues[0] * time, eigenvalues[1] * time, eigenvalues[2] * time
        d0, d1, d2 = s0 * math.exp(s0), s1 * math.exp(s1), s2 * math.exp(s2)
        for i in range(4):
            for j in range(i + 1):  # by reversibility, log P[i, j] and log P[j, i] differ by a constant
                if matrix[i, j] > _TINY:
                    count = counts[branch, i, j] + (counts[branch, j, i] if j < i else 0.0)
                    a, b, c = d0 * projectors[0, i, j], d1 * projectors[1, i, j], d2 * projectors[2, i, j]
                    inverse = 1.0 / matrix[i, j]
                    first = (a + b + c) * inverse
                    slope += count * first
                    curvature += count * ((s0 * a + s1 * b + s2 * c) * inverse - first * first)
    return slope, curvature


@kernel
def _objective(
    eigenvalues: Floats,
    projectors: Floats,
    lengths: Floats,
    counts: Floats,
    penalty: float,
    rate: float,
    matrix: Floats,
) -> float:
    total = -penalty * rate * rate
    for branch in range(len(lengths)):
        fill_transition(eigenvalues, projectors, rate * lengths[branch], matrix)
        for i in range(4):
            for j in range(4):
                total += counts[branch, i, j] * math.log(max(matrix[i, j], _TINY))
    return total


@inline_kernel
def _best_rate(
    eigenvalues: Floats,
    projectors: Floats,
    lengths: Floats,
    counts: Floats,
    penalty: float,
    max_rate: float,
    rate: float,
    matrix: Floats,
) -> float:
    """Climb W from `rate`. `counts` is (branches, 4, 4)."""
    changes = exposure = 0.0
    for branch in range(len(lengths)):
        for i in range(4):
            exposure += lengths[branch] * counts[branch, i, i]
            for j in range(i):
                changes += lengths[branch] * (counts[branch, i, j] + counts[branch, j, i])
    if rate == 0 or changes <= 0:  # W falls from 0 on, or else is flat
        return 0.0 if exposure > 0 or penalty > 0 else rate
    ceiling = max(max_rate, rate)
    for _ in range(_MAX_NEWTON_STEPS):
        slope, curvature = _derivatives(eigenvalues, projectors, lengths, counts, rate, matrix)
        slope -= 2 * penalty * rate * rate
        curvature -= 2 * penalty * rate * rate
        # Newton's step in 1/rate, which is exact on short branches, where W = a log(rate) - b rate.
        newton = curvature < 0 and 3 * curvature < slope < -0.75 * curvature
        factor = curvature / (curvature + slope) if newton else 4.0 if slope > 0 else 0.25
        trial = min(rate * factor, ceiling)
        if not newton or abs(factor - 1) > _SAFE_STEP:
            # W need not be concave. The allowance for rounding lets a rate leave the plateau of saturation.
            floor = _objective(eigenvalues, projectors, lengths, counts, penalty, rate, matrix) * (1 + 1e-14)
            while not _objective(eigenvalues, projectors, lengths, counts, penalty, trial, matrix) >= floor:
                trial = (trial + rate) / 2
                if abs(trial - rate) <= _LAST_STEP * rate + _TINY:
                    return rate
        if abs(trial - rate) <= _LAST_STEP * rate:
            return trial
        rate = trial
    return rate


@inline_kernel
def maximise(
    eigenvalues: Floats,
    projectors: Floats,
    lengths: Floats,
    class_counts: Floats,
    end_counts: Floats,
    penalty: float,
    max_rate: float,
    rates: Floats,
    weights: Floats,
    matrix: Floats,
) -> float:
    """The M-step. Update `rates` and `weights` in place, and return how far the rates moved."""
    sites = squared = 0.0
    for group in range(len(rates)):
        sites += class_counts[group]
    for group in range(len(rates)):
        if sites > 0:
            weights[group] = class_counts[group] / sites
        old = rates[group]
        rates[group] = _best_rate(
            eigenvalues, projectors, lengths, end_counts[group], penalty, max_rate, old, matrix
        )
        squared += (rates[group] - old) ** 2
    return math.sqrt(squared)


@kernel
def iterate_pairs(
    eigenvalues: Floats,
    projectors: Floats,
    lengths: Floats,
    tables: Floats,
    penalty: float,
    max_rate: float,
    tolerance: float,
    max_iterations: int,
    rates: Floats,
    weights: Floats,
) -> tuple[int, bool]:
    """Run EM on `tables` (pairs, 4, 4) in place. Return the iterations, and whether the rule stopped it."""
    classes = len(rates)
    matrix, scale = np.empty((4, 4)), np.empty((4, 4))
    class_counts, end_counts = np.empty(classes), np.empty((classes, len(lengths), 4, 4))
    for iteration in range(max_iterations):
        for group in range(classes):
            class_counts[group] = 0.0
        for pair in range(len(lengths)):
            for i in range(4):
                for j in range(4):
                    scale[i, j] = 0.0
            for group in range(classes):
                fill_transition(eigenvalues, projectors, rates[group] * lengths[pair], matrix)
                for i in range(4):
                    for j in range(4):
                        end_counts[group, pair, i, j] = weights[group] * matrix[i, j]
                        scale[i, j] += weights[group] * matrix[i, j]
            for i in range(4):
                for j in range(4):
                    if scale[i, j] == 0 and tables[pair, i, j] > 0:
                        return iteration, False
                    scale[i, j] = tables[pair, i, j] / max(scale[i, j], 1e-280)
            for group in range(classes):
                total = 0.0
                for i in range(4):
                    for j in range(4):
                        end_counts[group, pair, i, j] *= scale[i, j]
                        total += end_counts[group, pair, i, j]
                class_counts[group] += total
        moved = maximise(
            eigenvalues,
            projectors,
            lengths,
            class_counts,
            end_counts,
            penalty,
            max_rate,
            rates,
            weights,
            matrix,
        )
        if moved <= tolerance:
            return iteration + 1, True
    return max_iterations, False
