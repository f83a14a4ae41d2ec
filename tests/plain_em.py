"""The EM for a pair, written the obvious way with SciPy: an oracle, and the benchmark's baseline."""

import numpy as np
from scipy.linalg import expm
from scipy.optimize import minimize


def plain_em(q, distance, table, rates, weights, *, penalty=0.0, tolerance=1e-5, max_iterations=100_000):
    """Return the rates, the weights and the number of iterations."""
    rates, weights = np.array(rates, dtype=float), np.array(weights, dtype=float)

    def cost(rate, counts):
        p = np.maximum(expm(rate[0] * distance * q), 1e-300)
        value = penalty * rate[0] ** 2 - np.sum(counts * np.log(p))
        slope = 2 * penalty * rate[0] - np.sum(counts * distance * (q @ p) / p)
        return value, np.array([slope])

    def best_rate(rate, counts):
        if rate == 0:
            return 0.0
        options = {"ftol": 1e-15, "gtol": 1e-6}
        return minimize(cost, [rate], (counts,), jac=True, bounds=[(1e-9, None)], options=options).x[0]

    iterations, moved = 0, np.inf
    while moved > tolerance and iterations < max_iterations:
        joint = np.array([f * expm(rate * distance * q) for rate, f in zip(rates, weights, strict=True)])
        counts = table * joint / joint.sum(axis=0)
        weights = counts.sum(axis=(1, 2)) / table.sum()
        updated = np.array([best_rate(*pair) for pair in zip(rates, counts, strict=True)])
        rates, moved, iterations = updated, np.linalg.norm(updated - rates), iterations + 1
    return rates, weights, iterations
