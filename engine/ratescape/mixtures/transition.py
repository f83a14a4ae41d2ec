"""The phase transition of Figure 3: below a critical internal branch, likelihood picks the wrong tree."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ratescape.mixtures.distributions import check_mirror, largest_x, mirror_mixture
from ratescape.mixtures.edges import states_of
from ratescape.mixtures.small_x import small_x_limit
from ratescape.mixtures.symmetric_branches import fit_symmetric
from ratescape.mixtures.topologies import QUARTETS, T1, T3
from ratescape.runtime.arrays import Floats
from ratescape.runtime.errors import whole_number
from ratescape.runtime.tables import Tabular
from ratescape.runtime.threads import parallel_map

# Below this critical value the small-x limit is more accurate than rounding lets a root be.
_LIMIT_SUFFICES = 1e-9
# The root lies within this factor of the rescaled small-x limit everywhere but next to x = c.
_BRACKET = 1.15


@dataclass(frozen=True, eq=False)
class PhaseTransition(Tabular):
    """`differences` is (alphas, 3): L(T_i) - L(T1) per site. `limit` is the same from the small-x limit."""

    model: str
    c: float
    x: float
    critical_alpha: float
    alphas: Floats
    differences: Floats
    limit: Floats

    def sentence(self) -> str:
        return (
            f"Under {self.model} with c = {self.c:g} and x = {self.x:g}, likelihood picks the wrong tree "
            f"when alpha is below {self.critical_alpha:.6g}."
        )

    def columns(self) -> dict[str, list[Any]]:
        _, second, third = self.differences.T.tolist()
        return {"alpha": self.alphas.tolist(), "L(T2) - L(T1)": second, "L(T3) - L(T1)": third}


@dataclass(frozen=True, eq=False)
class InconsistentRegion(Tabular):
    """Likelihood picks the wrong tree below `critical_alphas`, given at each of `xs`. `limit` is beta x²."""

    model: str
    c: float
    xs: Floats
    critical_alphas: Floats
    limit: Floats
    _formats = ".6g"

    def sentence(self) -> str:
        return f"Under {self.model} with c = {self.c:g}, likelihood is inconsistent below these values."

    def columns(self) -> dict[str, list[Any]]:
        return {"x": [*self.xs], "critical alpha": [*self.critical_alphas], "small-x limit": [*self.limit]}


@lru_cache(maxsize=4096)
def critical_alpha(model: str, c: float, x: float) -> float:
    """The internal branch of the mirror mixture at which the true tree and 14|23 tie in likelihood.

    Parameters
    ----------
    model : "CFN" or "JC"
    c, x : float
        As for `mirror_mixture`.

    Returns
    -------
    float

    Examples
    --------
    >>> from ratescape import mixtures
    >>> round(mixtures.critical_alpha("JC", c=0.125, x=0.05), 5)
    0.06868
    """
    check_mirror(model, c, x)
    top = 1 / states_of(model)
    if model == "CFN":
        return min(x**2 / ((top - c) ** 2 + x**2), top)
    from scipy.optimize import brentq

    # CFN's formula, written in terms of the small-x limit, is close under JC too.
    limit = small_x_limit(model, c=c).critical_beta * x**2
    guess = min(limit / (1 + limit / (2 * top)), top)
    if guess < _LIMIT_SUFFICES:
        return guess
    ends = _extremes(model, c, x)

    @lru_cache
    def advantage(alpha: float) -> float:
        return float(_differences(ends, np.array([alpha / top]), (T1, T3))[0, 1])

    low, high = guess / _BRACKET, min(guess * _BRACKET, top)
    if advantage(low) <= 0:
        low, high = 0.0, low
    elif advantage(high) > 0:
        low, high = high, top
    if x >= top - c or advantage(high) >= 0:  # saturated leaves: the two trees tie only at the very top
        return top
    return float(brentq(advantage, low, high, xtol=1e-11 * guess))


def phase_transition(model: str, *, c: float, x: float, alphas: ArrayLike | None = None) -> PhaseTransition:
    """How far each wrong tree scores above the true one, as the internal branch grows (Figure 3).

    Parameters
    ----------
    model : "CFN" or "JC"
    c, x : float
        As for `mirror_mixture`.
    alphas : sequence of float, optional
        By default, from 0 up to twice the critical value.

    Returns
    -------
    PhaseTransition

    Examples
    --------
    >>> from ratescape import mixtures
    >>> curves = mixtures.phase_transition("JC", c=0.125, x=0.05, alphas=[0.03, 0.1])
    >>> (curves.table()["L(T3) - L(T1)"] > 0).tolist()
    [True, False]
    """
    critical, top = critical_alpha(model, c, x), 1 / states_of(model)
    if alphas is None:
        alphas = np.linspace(0, min(2 * critical, top) or top, 33)
    alphas = np.array(alphas, dtype=float).ravel()
    for alpha in alphas:
        check_mirror(model, c, x, alpha)
    differences = _differences(_extremes(model, c, x), alphas / top, QUARTETS)
    limit = small_x_limit(model, c=c).differences(x, alphas)
    return PhaseTransition(model, c, x, critical, alphas, differences, limit)


def inconsistent_region(model: str, *, c: float, points: int = 17) -> InconsistentRegion:
    """The critical alpha over the whole valid range of x.

    Parameters
    ----------
    model : "CFN" or "JC"
    c : float
        As for `mirror_mixture`.
    points : int
        How many values of x.

    Returns
    -------
    InconsistentRegion

    Examples
    --------
    >>> from ratescape import mixtures
    >>> mixtures.inconsistent_region("CFN", c=0.25, points=3).critical_alphas.tolist()
    [0.0, 0.2, 0.5]
    """
    beta = small_x_limit(model, c=c).critical_beta
    xs = np.linspace(0, largest_x(model, c), whole_number(points, "The number of points", least=2))
    return InconsistentRegion(model, c, xs, np.array([critical_alpha(model, c, x) for x in xs]), beta * xs**2)


def _extremes(model: str, c: float, x: float) -> Floats:
    """The distributions at the two ends of alpha's range. Those between are linear in alpha."""
    alphas = (0, 1 / states_of(model))
    return np.array([mirror_mixture(model, c=c, x=x, alpha=alpha).probabilities for alpha in alphas])


def _differences(extremes: Floats, fractions: Floats, topologies: Sequence[str]) -> Floats:
    shares = np.tensordot(np.column_stack([1 - fractions, fractions]), extremes, 1)
    fits = parallel_map(lambda topology: fit_symmetric(shares, topology, search_plateau=False), topologies)
    divergences = np.column_stack([divergence for divergence, _ in fits])
    return divergences[:, :1] - divergences
