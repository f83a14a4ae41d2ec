"""The compiled parts of EM: the one M-step, and the whole loop for pairs.

The M-step maximises, class by class, W(rate) = sum of end counts x log P(rate x length) - penalty x rate^2.
One class's `counts` are (branches, 4, 4): its expected sites with each pair of bases at a branch's two ends.
"""

import math
from typing import NamedTuple

import numpy as np

from ratescape.models.substitution import fill_transition
from ratescape.runtime.arrays import Floats
from ratescape.runtime.jit import inline_kernel, kernel

_TINY = 1e-300
# The rest have no recorded derivation. They set how long an M-step takes, and hardly where it ends.
_MAX_NEWTON_STEPS = 100
# Relative sizes of a Newton step: one that cannot overshoot, and one that leaves an error of its square.
_SAFE_STEP = 1e-2
_LAST_STEP = 1e-6
# A rate changes by at most this factor in one step.
_STRIDE = 4.0


class Problem(NamedTuple):
    """What EM holds fixed. `eigenvalues` (3,) and `projectors` (3, 4, 4) are those of Q's `Spectrum`.

    `lengths` is (branches,). No rate is raised above `max_rate`. Every kernel writes to `matrix` (4, 4).
    """

    eigenvalues: Floats
    projectors: Floats
    lengths: Floats
    penalty: float
    max_rate: float
    matrix: Floats


@inline_kernel
def _derivatives(problem: Problem, counts: Floats, rate: float) -> tuple[float, float]:
    """rate x W' and rate^2 x W'', without the penalty. So scaled, they stay finite as the rate nears 0."""
    eigenvalues, projectors, lengths, _, _, matrix = problem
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
def _objective(problem: Problem, counts: Floats, rate: float) -> float:
    """W(rate)."""
    eigenvalues, projectors, lengths, penalty, _, matrix = problem
    total = -penalty * rate * rate
    for branch in range(len(lengths)):
        fill_transition(eigenvalues, projectors, rate * lengths[branch], matrix)
        for i in range(4):
            for j in range(4):
                total += counts[branch, i, j] * math.log(max(matrix[i, j], _TINY))
    return total


@inline_kernel
def _best_rate(problem: Problem, counts: Floats, rate: float) -> float:
    """Climb W from `rate`."""
    lengths, penalty = problem.lengths, problem.penalty
    changes = exposure = 0.0
    for branch in range(len(lengths)):
        for i in range(4):
            exposure += lengths[branch] * counts[branch, i, i]
            for j in range(i):
                changes += lengths[branch] * (counts[branch, i, j] + counts[branch, j, i])
    if rate == 0 or changes <= 0:  # W falls from 0 on, or else is flat
        return 0.0 if exposure > 0 or penalty > 0 else rate
    ceiling = max(problem.max_rate, rate)
    for _ in range(_MAX_NEWTON_STEPS):
        slope, curvature = _derivatives(problem, counts, rate)
        slope -= 2 * penalty * rate * rate
        curvature -= 2 * penalty * rate * rate
        # Newton's step in 1/rate, which is exact on short branches, where W = a log(rate) - b rate.
        newton = curvature < 0 and (_STRIDE - 1) * curvature < slope < (1 / _STRIDE - 1) * curvature
        factor = curvature / (curvature + slope) if newton else _STRIDE if slope > 0 else 1 / _STRIDE
        trial = min(rate * factor, ceiling)
        if not newton or abs(factor - 1) > _SAFE_STEP:
            # W need not be concave. The allowance for rounding lets a rate leave the plateau of saturation.
            floor = _objective(problem, counts, rate) * (1 + 1e-14)
            while not _objective(problem, counts, trial) >= floor:
                trial = (trial + rate) / 2
                if abs(trial - rate) <= _LAST_STEP * rate + _TINY:
                    return rate
        if abs(trial - rate) <= _LAST_STEP * rate:
            return trial
        rate = trial
    return rate


@inline_kernel
def maximise(
    problem: Problem, class_counts: Floats, end_counts: Floats, rates: Floats, weights: Floats
) -> float:
    """The M-step. Writes to `rates` and `weights`, both (classes,), and returns how far the rates moved.

    `class_counts` (classes,) and `end_counts` (classes, branches, 4, 4) are the E-step's expected sites.
    """
    sites = squared = 0.0
    for group in range(len(rates)):
        sites += class_counts[group]
    for group in range(len(rates)):
        if sites > 0:
            weights[group] = class_counts[group] / sites
        old = rates[group]
        rates[group] = _best_rate(problem, end_counts[group], old)
        squared += (rates[group] - old) ** 2
    return math.sqrt(squared)


@kernel
def iterate_pairs(
    problem: Problem, tables: Floats, tolerance: float, max_iterations: int, rates: Floats, weights: Floats
) -> tuple[int, bool]:
    """Run EM on `tables` (pairs, 4, 4), the sites with each two bases. Each pair is one branch.

    Starts from `rates` and `weights`, both (classes,), and writes to them. Returns the iterations, and
    whether it stopped because the rates moved by at most `tolerance`.
    """
    eigenvalues, projectors, lengths, _, _, matrix = problem
    classes, scale = len(rates), np.empty((4, 4))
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
        if maximise(problem, class_counts, end_counts, rates, weights) <= tolerance:
            return iteration + 1, True
    return max_iterations, False
