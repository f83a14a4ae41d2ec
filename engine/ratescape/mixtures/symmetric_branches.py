"""Maximum likelihood branches on one small tree under CFN and JC, for many data sets at once.

Both models treat all states alike, so patterns that differ by renaming the states are merged into one kind.
"""

from functools import cache
from itertools import combinations, product

import numpy as np

from ratescape.mixtures.edges import equal_freqs, f81_edges
from ratescape.mixtures.symmetric_branch_kernels import descend
from ratescape.mixtures.topologies import leaf_order, pattern_probabilities
from ratescape.runtime.arrays import Floats

# Tuning values. No derivation is recorded for them: take them as found by trial.
_RANDOM_STARTS = 6  # for each component after the first
_SATURATED = 1e-3  # a theta below this is on the plateau of saturation


@cache
def pattern_kinds(states: int, taxa: int) -> Floats:
    """(patterns, kinds), of zeros and ones. Kinds number 8 and 15 on four taxa, and 16 and 51 on five."""
    shapes = [[pattern.index(state) for state in pattern] for pattern in product(range(states), repeat=taxa)]
    _, kinds = np.unique(shapes, axis=0, return_inverse=True)
    return np.eye(kinds.max() + 1)[kinds.ravel()]


@cache
def corner_table(states: int, topology: str) -> Floats:
    """(2 ** branches, kinds): the distributions with every branch either saturated or of length zero."""
    taxa, freqs = len(leaf_order(topology)), equal_freqs(states)
    branches = 2 * taxa - 3
    thetas = np.arange(2**branches)[:, None] >> np.arange(branches) & 1
    joint = pattern_probabilities(topology, f81_edges(thetas, freqs), np.tile(freqs, (len(thetas), 1)))
    return joint.reshape(len(thetas), -1) @ pattern_kinds(states, taxa)


def fit_symmetric(
    shares: Floats,
    topology: str,
    *,
    components: int = 1,
    tolerance: float = 1e-28,
    search_plateau: bool = True,
) -> tuple[Floats, Floats]:
    """Fit each of the (data sets, S, ..., S) pattern distributions.

    Returns the least divergence of each over kinds of pattern, which differs from minus the log-likelihood
    by the same amount on every topology, and the (data sets, components, thetas and weight) that reach it.
    """
    count, states, taxa = len(shares), shares.shape[1], shares.ndim - 1
    targets = shares.reshape(count, -1) @ pattern_kinds(states, taxa)
    corners = corner_table(states, topology)

    def best_of(targets: Floats, points: Floats) -> tuple[Floats, Floats]:
        divergences = descend(corners, targets, points, tolerance)
        best = np.arange(len(targets)), divergences.argmin(axis=1)
        return divergences[best], points[best]

    divergences, points = best_of(targets, start_thetas(shares, components))
    if components > 1 or not search_plateau:
        return divergences, points
    # The saturation plateau hides faint optima of sampled data, so a fit that ends there tries every corner.
    for row in np.flatnonzero(points.min(axis=(1, 2)) < _SATURATED):
        starts = np.array([(*thetas, 1.0) for thetas in product((0.05, 0.95), repeat=2 * taxa - 3)])
        (divergence,), (point,) = best_of(targets[[row]], starts[None, :, None])
        if divergence < divergences[row]:
            divergences[row], points[row] = divergence, point
    return divergences, points


def start_thetas(shares: Floats, components: int) -> Floats:
    """(data sets, starts, components, thetas and weight), scaled to the data so as to avoid saturation."""
    points = _typical_theta(shares)[:, None, None, None] ** _start_exponents(shares.ndim - 1, components)
    points[..., -1] = 1 / components
    return points


def _typical_theta(shares: Floats) -> Floats:
    """The pendant theta of a star tree whose leaves agree as often as in the data."""
    states, taxa = shares.shape[1], shares.ndim - 1
    leaves = np.indices(shares.shape[1:]).reshape(taxa, -1)
    agreement = shares.reshape(len(shares), -1) @ np.mean([a == b for a, b in combinations(leaves, 2)], 0)
    return np.sqrt(((states * agreement - 1) / (states - 1)).clip(1e-4, 0.98))


@cache
def _start_exponents(taxa: int, components: int) -> Floats:
    """(starts, components, branches + 1): starting lengths, as multiples of the typical pendant length.

    Optima often break the symmetry of the data, so each pair of leaves takes a turn at being the short one.
    """
    rows = np.full((1 + taxa * (taxa - 1) // 2, 2 * taxa - 2), 0.3)
    rows[0, :taxa] = 1
    for row, pair in zip(rows[1:], combinations(range(taxa), 2), strict=True):
        row[:taxa] = 1.8
        row[list(pair)] = 0.3
    if components == 1:
        return rows[:, None]
    shape = (len(rows) - 1 + _RANDOM_STARTS * (components - 1), components, 2 * taxa - 2)
    exponents = np.exp(np.random.default_rng(0).uniform(-3, 1.5, shape))
    exponents[: len(rows) - 1, 0], exponents[: len(rows) - 1, 1] = rows[0], rows[1:]
    return exponents
