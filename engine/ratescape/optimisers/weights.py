"""The best weights for classes at fixed rates, by Wang's (2007) constrained Newton method.

The log-likelihood is concave in the weights. Each step maximises its quadratic model, with none below 0.
"""

import numpy as np

from ratescape.optimisers.linear import solve_non_negative
from ratescape.runtime.arrays import Bools, Floats

# The penalty on moving weight between two groups, against the information about it if classes were observed.
_STIFFNESS = 1e3
_RIDGE = 1e-13


def newton_step(curves: Floats, counts: Floats, weights: Floats, group: Bools | None = None) -> Floats:
    """Better weights for `curves` (classes, patterns), which are likelihoods, each pattern on any scale.

    The classes in `group` (classes,) keep their total weight.
    """
    mixed = weights @ curves
    scores, heights = curves * (np.sqrt(counts) / mixed), curves @ (counts / mixed)
    members = np.ones((1, len(weights))) if group is None else np.array([group, ~group], dtype=float)
    totals = np.maximum(members @ weights, 1e-300)
    # Taking off each group's mean height is the Lagrange term for its total.
    slope = heights - (members @ (weights * heights) / totals) @ members
    information = scores @ scores.T
    if group is not None:
        information += members.T * (_STIFFNESS * counts.sum() / np.maximum(totals, 1e-6)) @ members
    norms = np.maximum(np.sqrt(information.diagonal()), 1e-3)
    matrix = information / np.outer(norms, norms) + _RIDGE * np.eye(len(weights))
    goal = solve_non_negative(matrix, matrix @ (weights * norms) + slope / norms) / norms
    goal *= (totals / np.maximum(members @ goal, 1e-300)) @ members
    change = goal @ curves / mixed - 1
    for size in 0.5 ** np.arange(30):
        if size * change.min() > -0.9 and counts @ np.log1p(size * change) >= 0:
            return weights * (1 - size) + size * goal
    return weights
