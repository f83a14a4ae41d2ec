"""Transition matrices that are linear in each of their parameters, as the duality theorem needs.

A parameter `theta` is the chance that a branch is crossed without the state being drawn afresh: 1 on a
branch of length zero, and 0 on a saturated one.
"""

import numpy as np
from numpy.typing import ArrayLike

from ratescape.runtime.arrays import Floats
from ratescape.runtime.errors import InputError

STATES = {"CFN": 2, "JC": 4}
# With A, C, G, T as 0 to 3, each of Kimura's three kinds of change is an exclusive or: AG/CT, AC/GT, AT/CG.
_FLIPS = np.array([np.eye(4)[np.arange(4) ^ mask] for mask in (2, 1, 3)])
_SAME_CLASS = np.eye(4) + _FLIPS[0]


def states_of(model: str) -> int:
    if model not in STATES:
        raise InputError(f"The model must be CFN or JC here, not {model!r}.")
    return STATES[model]


def equal_freqs(states: int) -> Floats:
    return np.full(states, 1 / states)


def f81_edges(theta: ArrayLike, freqs: Floats) -> Floats:
    """(...) to (..., S, S). With equal frequencies this is CFN or JC."""
    kept = np.asarray(theta, dtype=float)[..., None, None]
    return kept * np.eye(len(freqs)) + (1 - kept) * freqs


def tn93_edges(thetas: ArrayLike, freqs: Floats) -> Floats:
    """(..., 3) to (..., 4, 4): thetas for redrawing among all bases, purines, and pyrimidines."""
    thetas = np.asarray(thetas, dtype=float)
    within = _SAME_CLASS * freqs / (_SAME_CLASS @ freqs)[:, None]
    kept = thetas[..., [1, 2, 1, 2], None]
    return f81_edges(thetas[..., 0], freqs) @ (kept * np.eye(4) + (1 - kept) * within)


def k80_edges(eigenvalues: ArrayLike) -> Floats:
    """(..., 2) to (..., 4, 4): the eigenvalue that tells purines from pyrimidines, then the double one."""
    between, within = np.moveaxis(np.asarray(eigenvalues, dtype=float)[..., None, None], -3, 0)
    return 0.25 + between * (_SAME_CLASS / 2 - 0.25) + within * (np.eye(4) - _SAME_CLASS / 2)


def k3_edges(flips: ArrayLike) -> Floats:
    """(..., 3) to (..., 4, 4): the chances of three independent flips, AG/CT, AC/GT and AT/CG."""
    chance = np.asarray(flips, dtype=float)[..., None, None]
    first, second, third = np.moveaxis((1 - chance) * np.eye(4) + chance * _FLIPS, -3, 0)
    return first @ second @ third
