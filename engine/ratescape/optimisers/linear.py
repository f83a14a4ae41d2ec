"""Small linear solvers. numba's own is slow to compile, and importing SciPy's would slow every command."""

import numpy as np

from ratescape.runtime.arrays import Floats
from ratescape.runtime.jit import kernel


@kernel
def solve_definite(system: Floats, step: Floats) -> bool:
    """Solve `system` (size, size + 1), whose last column is the right side, and write to `step` (size,).

    Eliminates in place, without pivoting. Returns False unless the matrix is positive definite.
    """
    size = len(step)
    for i in range(size):
        if not system[i, i] > 0:
            return False
        for j in range(i + 1, size):
            factor = system[j, i] / system[i, i]
            for k in range(i + 1, size + 1):
                system[j, k] -= factor * system[i, k]
    for i in range(size - 1, -1, -1):
        total = system[i, size]
        for j in range(i + 1, size):
            total -= system[i, j] * step[j]
        step[i] = total / system[i, i]
    return True


@kernel
def solve_non_negative(matrix: Floats, right: Floats) -> Floats:
    """The x (size,) of 0 or more that maximises right.x - x.matrix.x / 2, for a definite (size, size) matrix.

    After Lawson and Hanson: free the value with the steepest slope, solve, and drop any that turn negative.
    """
    size = len(right)
    x, goal, free, used = np.zeros(size), np.zeros(size), np.zeros(size, np.int64), 0
    refused = np.zeros(size, np.bool_)  # rounding gave it a slope that the solution does not bear out
    for _ in range(10 * size):
        steepest, most = -1, 0.0
        for i in range(size):
            slope = right[i]
            for k in range(used):
                slope -= matrix[i, free[k]] * x[free[k]]
            if slope > most and x[i] == 0 and not refused[i]:
                steepest, most = i, slope
        if steepest < 0:
            break
        free[used], used, share = steepest, used + 1, 0.0
        while share < 1:
            system = np.empty((used, used + 1))
            for k in range(used):
                system[k, used] = right[free[k]]
                for m in range(used):
                    system[k, m] = matrix[free[k], free[m]]
            if not solve_definite(system, goal[:used]):
                return x
            share, blocking = 1.0, -1
            for k in range(used):
                if goal[k] <= 0 and x[free[k]] <= share * (x[free[k]] - goal[k]):
                    share, blocking = x[free[k]] / (x[free[k]] - goal[k] + 1e-300), k
            for k in range(used):
                x[free[k]] += share * (goal[k] - x[free[k]])
            if blocking >= 0:
                refused[steepest] |= share == 0 and free[blocking] == steepest
                x[free[blocking]], used = 0.0, used - 1
                free[blocking] = free[used]
    return x
