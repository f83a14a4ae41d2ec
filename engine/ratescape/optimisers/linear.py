"""A small linear solver for kernels. numba's own calls LAPACK, which is slow to compile and to load."""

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
