"""Newton's method for the branches and weights of a CFN or JC mixture on one small tree.

A pattern's probability is linear in each branch's theta (see `edges.py`), so its values at thetas of 0 and 1
give it everywhere. Weights are not tied to sum to 1: the divergence sum(P - target - target log(P / target))
is least where they do, and keeps its relative accuracy when the fit is nearly exact.

corners  (2 ** branches, patterns)  row `mask` has theta 1 on the branches in that bit mask, and 0 elsewhere
target   (patterns,)                the distribution to be fitted
point    (size,)                    for each component in turn, its thetas and then its weight
tables   (components, 2 ** branches, patterns)  each component's result from `fill_derivatives`
fitted   (patterns,)                the mixture's distribution, P
model    (size + 2, size)           rows: the Hessian, minus the gradient, and a scale for the damping
"""

import math

import numpy as np

from ratescape.optimisers.linear import solve_definite
from ratescape.runtime.arrays import Floats
from ratescape.runtime.jit import kernel

# Tuning values. No derivation is recorded for them: take them as found by trial.
_MAX_STEPS = 400
_FIRST_DAMPING, _AFTER_SUCCESS, _AFTER_FAILURE = 1e-2, 0.2, 4  # the last two multiply the damping
# A step keeps this share of each theta. At theta = 0 the other gradients vanish, and a climb would stall.
_KEPT = 0.2


@kernel
def fill_derivatives(corners: Floats, thetas: Floats, out: Floats) -> None:
    """Write to `out[mask]` the derivative of the probabilities by the thetas in `mask`, at `thetas`.

    `thetas` is (branches,), and `out` has the shape of `corners`. `out[0]` holds the probabilities
    themselves.
    """
    masks, patterns = corners.shape
    for mask in range(masks):
        for pattern in range(patterns):
            out[mask, pattern] = corners[mask, pattern]
    for branch in range(len(thetas)):
        bit, theta = 1 << branch, thetas[branch]
        for mask in range(masks):
            if not mask & bit:
                for pattern in range(patterns):
                    low, high = out[mask, pattern], out[mask | bit, pattern]
                    out[mask, pattern] = low * (1 - theta) + high * theta
                    out[mask | bit, pattern] = high - low


@kernel
def _divergence(corners: Floats, target: Floats, point: Floats, tables: Floats, fitted: Floats) -> float:
    """The divergence at `point`. Writes `tables` and `fitted`."""
    width = len(point) // len(tables)
    for part in range(len(tables)):
        fill_derivatives(corners, point[part * width : (part + 1) * width - 1], tables[part])
    total = 0.0
    for pattern in range(len(target)):
        value = 0.0
        for part in range(len(tables)):
            value += point[(part + 1) * width - 1] * tables[part, 0, pattern]
        fitted[pattern] = value
        total += value - target[pattern]
        if target[pattern] > 0:
            total -= target[pattern] * math.log1p((value - target[pattern]) / target[pattern])
    return total


@kernel
def _expand(
    target: Floats, point: Floats, tables: Floats, fitted: Floats, slopes: Floats, model: Floats
) -> None:
    """Write `model`, the quadratic expansion at `point`. `slopes` (size, patterns) is written as scratch."""
    size, width = len(point), len(point) // len(tables)
    for i in range(size):
        part, branch = i // width, i % width
        mask, weight = (0, 1.0) if branch == width - 1 else (1 << branch, point[(part + 1) * width - 1])
        gradient, scale = 0.0, 1e-30
        for pattern in range(len(target)):
            slope = weight * tables[part, mask, pattern]
            ratio = target[pattern] / fitted[pattern] if target[pattern] > 0 else 0.0
            slopes[i, pattern] = slope * math.sqrt(ratio / fitted[pattern]) if ratio else 0.0
            gradient += slope * (ratio - 1)
            scale += slopes[i, pattern] * slopes[i, pattern] + slope * slope
        model[size, i], model[size + 1, i] = gradient, scale
        for j in range(i + 1):
            total = 0.0
            for pattern in range(len(target)):
                total += slopes[i, pattern] * slopes[j, pattern]
            if part * width <= j < i:
                for pattern in range(len(target)):
                    ratio = target[pattern] / fitted[pattern] if target[pattern] > 0 else 0.0
                    total -= weight * tables[part, mask | 1 << j % width, pattern] * (ratio - 1)
            model[i, j] = model[j, i] = total
        if gradient < 0:  # the curvature in log theta, without which a saturating branch stalls the others
            model[i, i] -= gradient / point[i]
            model[size + 1, i] -= gradient / point[i]


@kernel
def _bounded_step(point: Floats, model: Floats, damping: float, system: Floats, step: Floats) -> bool:
    """Write a damped Newton step to `step` (size,), with `system` as scratch. False if `damping` is too low.

    Whatever would leave its range is held at the edge, and the rest is solved again.
    """
    size = len(point)
    held = 0
    for i in range(size):
        step[i] = 0.0
        if point[i] >= 1 and model[size, i] > 0:
            held |= 1 << i
    while True:
        for i in range(size):
            for j in range(size):
                system[i, j] = 0.0 if held >> i & 1 else model[i, j]
            system[i, i] += 1.0 if held >> i & 1 else damping * model[size + 1, i]
            system[i, size] = step[i] if held >> i & 1 else model[size, i]
        if not solve_definite(system, step):
            return False
        before = held
        for i in range(size):
            lowest, highest = (_KEPT - 1) * point[i], 1 - point[i]
            if not lowest <= step[i] <= highest:
                step[i] = highest if step[i] > highest else lowest
                held |= 1 << i
        if held == before:
            return True


def descend(corners: Floats, targets: Floats, points: Floats, tolerance: float) -> Floats:
    """Move the (targets, starts, components, branches + 1) points, in place. Returns their divergences."""
    count, starts, parts, width = points.shape
    size, patterns = parts * width, targets.shape[1]
    divergences = np.empty((count, starts))
    # Allocated here because allocating in a kernel slows its compilation.
    shapes = (
        (parts, *corners.shape),
        (size, patterns),
        (size + 2, size),
        (size, size + 1),
        patterns,
        size,
        size,
    )
    scratch = tuple(map(np.empty, shapes))
    _descend(corners, targets, points.reshape(-1, size), tolerance, divergences.ravel(), scratch)
    return divergences


@kernel
def _descend(
    corners: Floats,
    targets: Floats,
    points: Floats,
    tolerance: float,
    divergences: Floats,
    scratch: tuple[Floats, ...],
) -> None:
    """Move each of `points` (targets x starts, size) downhill, in place, to within `tolerance`.

    `targets` is (targets, patterns). Writes to `divergences` (targets x starts,), and to `descend`'s
    `scratch`.
    """
    tables, slopes, model, system, fitted, step, trial = scratch
    size, starts = len(step), len(points) // len(targets)
    for index in range(len(points)):
        target, point = targets[index // starts], points[index]
        best, damping, moved = _divergence(corners, target, point, tables, fitted), _FIRST_DAMPING, True
        for _ in range(_MAX_STEPS):
            if moved:
                _expand(target, point, tables, fitted, slopes, model)
            moved = False
            if _bounded_step(point, model, damping, system, step):
                for i in range(size):
                    trial[i] = point[i] + step[i]
                value = _divergence(corners, target, trial, tables, fitted)
                settled = abs(value - best) <= tolerance + 1e-15 * math.sqrt(abs(best))
                if value < best:
                    best, moved = value, True
                    for i in range(size):
                        point[i] = trial[i]
                if settled:
                    break
            damping = damping * _AFTER_SUCCESS if moved else damping * _AFTER_FAILURE + 1e-9
        divergences[index] = best
