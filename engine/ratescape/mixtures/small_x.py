"""The mirror mixture as x tends to 0, from the Hessian and Jacobian at the star tree (Lemmas 6 and 8)."""

from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ratescape.mixtures.distributions import MIRROR_SIGNS, check_mirror
from ratescape.mixtures.edges import states_of
from ratescape.mixtures.symmetric_branch_kernels import fill_derivatives
from ratescape.mixtures.symmetric_branches import corner_table
from ratescape.mixtures.topologies import QUARTETS
from ratescape.runtime.arrays import Floats
from ratescape.runtime.tables import Tabular


@dataclass(frozen=True, eq=False)
class SmallXLimit(Tabular):
    """With alpha = beta x², the internal branch fitted on T_i tends to x² max(l_i, 0).

    l_i = `slopes[i]` beta + `intercepts[i]`. `curvature` is minus the second derivative of the
    log-likelihood along that branch when the pendant branches follow it.
    """

    slopes: Floats
    intercepts: Floats
    curvature: float
    _formats = ".6g"

    @property
    def critical_beta(self) -> float:
        """The limit of critical_alpha / x², where l_1 = l_3."""
        return float((self.intercepts[2] - self.intercepts[0]) / (self.slopes[0] - self.slopes[2]))

    def differences(self, x: float, alphas: ArrayLike) -> Floats:
        """(alphas, 3): L(T_i) - L(T1) to leading order."""
        internal = (np.outer(np.asarray(alphas), self.slopes) + x**2 * self.intercepts).clip(0)
        return self.curvature / 2 * (internal**2 - internal[:, :1] ** 2)

    def sentence(self) -> str:
        return f"As x tends to 0, likelihood picks the wrong tree when alpha < {self.critical_beta:.6g} x²."

    def columns(self) -> dict[str, list[Any]]:
        return {
            "topology": [*QUARTETS],
            "slope of l in beta": [*self.slopes],
            "intercept": [*self.intercepts],
        }


def small_x_limit(model: str, *, c: float) -> SmallXLimit:
    """The phase transition as x tends to 0.

    The mixture leaves the star tree at order x², so x² is the small parameter of the lemmas.

    Parameters
    ----------
    model : "CFN" or "JC"
    c : float
        As for `mirror_mixture`.

    Returns
    -------
    SmallXLimit

    Examples
    --------
    >>> from ratescape import mixtures
    >>> round(mixtures.small_x_limit("JC", c=0.125).critical_beta, 4)
    31.4386
    """
    check_mirror(model, c)
    states = states_of(model)
    tables = np.array([corner_table(states, topology) for topology in QUARTETS])
    derivatives = np.empty_like(tables)
    for corners, out in zip(tables, derivatives, strict=True):
        fill_derivatives(corners, np.array([1 - states * c] * 4 + [1.0]), out)
    star, slopes = derivatives[0, 0], -states * derivatives[:, 1 << np.arange(5)]
    by_mixing = states**2 * sum(
        MIRROR_SIGNS[i] * MIRROR_SIGNS[j] * derivatives[0, 1 << i | 1 << j]
        for i, j in combinations(range(4), 2)
    )
    # The Hessian is the same on every topology, by symmetry.
    last_row = np.linalg.inv(slopes[0] / star @ slopes[0].T)[-1]
    jacobians = slopes / star @ np.column_stack([slopes[0, -1], by_mixing])
    by_beta, constant = (last_row @ jacobians).T
    return SmallXLimit(by_beta, constant, float(1 / last_row[-1]))
