"""Limited-memory BFGS that learns a diagonal preconditioner (Gilbert and Lemaréchal, 1989).

Curvatures of branches differ a thousandfold with gaps and saturation, which SciPy's L-BFGS-B cannot be
told or learn. This one is also a generator, so that a fit can be watched and cancelled.
"""

from collections import deque
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from ratescape.runtime.arrays import Floats
from ratescape.runtime.jit import kernel

# The share of the promised gain that a step must deliver: the customary value in Armijo's rule.
_SUFFICIENT = 1e-4
# Tuning values. No derivation is recorded for them: take them as found by trial.
_MEMORY = 40  # how many past steps shape the next
_LEAST_COSINE = 1e-8  # a step is remembered only if the gradient fell along it by this much
_LEAST_KEPT = 1e-3  # the share of a coordinate's curvature that an update must keep


class Iterate(NamedTuple):
    x: Floats
    value: float
    converged: bool


def maximise(
    objective: Callable[[Floats], tuple[float, Floats]],
    x: Floats,
    curvature: Floats,
    max_step: Floats,
    *,
    tolerance: float,
    max_iterations: int = 3000,
) -> Iterator[Iterate]:
    """Yield the start, then each accepted point. Values never fall.

    It has converged once the last few steps together gained less than `tolerance` and the gradient promises
    less than that, or when not even a short step along the gradient gains.
    """
    value, gradient = objective(x)
    yield Iterate(x, value, not len(x))
    if not len(x) or not np.isfinite(value):
        return
    steps, changes = np.empty((2, _MEMORY, len(x)))
    inverse_curvature, direction = 1 / curvature, np.empty(len(x))
    window = 3 if tolerance > 0.1 else 8  # a rough fit need not sit out a plateau
    recent = deque([value], maxlen=window + 1)
    stored = 0
    for _ in range(max_iterations):
        promised = _two_loops(steps, changes, stored, inverse_curvature, gradient, direction)
        settled = len(recent) > window and value - recent[0] < tolerance and promised < tolerance
        if settled or promised < 1e-5 * tolerance:
            yield Iterate(x, value, True)
            return
        size = 1 / max(1.0, float((np.abs(direction) / max_step).max()))
        while size * promised > 1e-15 * abs(value):
            trial = x + size * direction
            trial_value, trial_gradient = objective(trial)
            gain = trial_value - value
            if gain > _SUFFICIENT * size * promised:
                stored = _remember(
                    steps, changes, stored, inverse_curvature, trial - x, gradient - trial_gradient
                )
                x, value, gradient = trial, trial_value, trial_gradient
                recent.append(value)
                yield Iterate(x, value, False)
                break
            size *= max(0.1, 0.5 * size * promised / (size * promised - gain)) if np.isfinite(gain) else 0.1
        else:
            if not stored:
                yield Iterate(x, value, True)
                return
            stored, inverse_curvature = 0, 1 / curvature


@kernel
def _dot(left: Floats, right: Floats) -> float:
    """The dot product of two (n,) arrays."""
    total = 0.0
    for i in range(len(left)):
        total += left[i] * right[i]
    return total


@kernel
def _two_loops(
    steps: Floats, changes: Floats, stored: int, diagonal: Floats, gradient: Floats, out: Floats
) -> float:
    """Write to `out` (n,) the inverse curvature times `gradient` (n,). Returns the slope along it.

    `steps` and `changes` (memory, n) are rings of past steps and of the fall in the gradient over each, and
    `stored` counts all that were ever put there. `diagonal` (n,) is the preconditioner: 1 / curvature.
    """
    used = min(stored, len(steps))
    shares, norms = np.empty(used), np.empty(used)
    for i in range(len(out)):
        out[i] = gradient[i]
    for age in range(used):
        row = (stored - 1 - age) % len(steps)
        norms[age] = _dot(steps[row], changes[row])
        shares[age] = _dot(steps[row], out) / norms[age]
        for i in range(len(out)):
            out[i] -= shares[age] * changes[row, i]
    for i in range(len(out)):
        out[i] *= diagonal[i]
    for age in range(used - 1, -1, -1):
        row = (stored - 1 - age) % len(steps)
        share = shares[age] - _dot(changes[row], out) / norms[age]
        for i in range(len(out)):
            out[i] += share * steps[row, i]
    return _dot(gradient, out)


@kernel
def _remember(
    steps: Floats, changes: Floats, stored: int, diagonal: Floats, step: Floats, change: Floats
) -> int:
    """Add a `step` (n,) and its fall in the gradient, `change` (n,), to the history. Returns `stored`.

    Writes to `steps`, `changes` and `diagonal`, which are as in `_two_loops`.
    """
    overlap = _dot(step, change)
    change_norm = step_norm = 0.0
    for i in range(len(step)):
        change_norm += diagonal[i] * change[i] ** 2
        step_norm += step[i] ** 2 / diagonal[i]
    if not overlap > _LEAST_COSINE * np.sqrt(change_norm * step_norm):
        for i in range(len(step)):  # convex here, so be bolder
            diagonal[i] *= 2
        return stored
    scale = change_norm / overlap
    for i in range(len(step)):
        steps[stored % len(steps), i], changes[stored % len(steps), i] = step[i], change[i]
        kept = max(1 - step[i] ** 2 / diagonal[i] / step_norm, _LEAST_KEPT)
        diagonal[i] = 1 / (scale * kept / diagonal[i] + change[i] ** 2 / overlap)
    return stored + 1
