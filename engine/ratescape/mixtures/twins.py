"""Mixtures on different topologies that give the same distribution of site patterns."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np

from ratescape.mixtures.distributions import Mixture
from ratescape.mixtures.topologies import T1, T3
from ratescape.runtime.arrays import Floats
from ratescape.runtime.errors import InputError
from ratescape.runtime.tables import Tabular

K3_FLIPS = ((0.3, 0.08), (0.15, 0.05), (0.05, 0.03))


@dataclass(frozen=True, eq=False)
class Twin(Tabular):
    """`first` is on 12|34 and `second` on 14|23. No amount of data tells them apart."""

    first: Mixture
    second: Mixture

    @classmethod
    def by_exchange(cls, first: Mixture) -> "Twin":
        """Pair a mixture on 12|34 with the one in which leaves 1 and 3 trade places, with their branches."""
        return cls(first, replace(first, topology=T3, matrices=first.matrices[:, [2, 1, 0, 3, 4]]))

    @property
    def largest_difference(self) -> float:
        """Between the two probabilities of any pattern, each computed on its own tree."""
        return float(np.abs(self.first.probabilities - self.second.probabilities).max())

    def sentence(self) -> str:
        return (
            f"These two mixtures differ by at most {self.largest_difference:.1e} on any site pattern. "
            "The table gives the chance that the ends of each branch differ."
        )

    def columns(self) -> dict[str, list[Any]]:
        first, second = self.first.columns(), self.second.columns()
        topologies = [mixture.topology for mixture in (self.first, self.second) for _ in mixture.weights]
        return {"topology": topologies, **{title: first[title] + second[title] for title in first}}


def cfn_twin(a: float, b: float, *, weight: float = 0.5) -> Twin:
    """Two CFN mixtures on different trees that give the same data (Theorem 5).

    With equal weights this is the mirror mixture at its critical alpha, with a = 1/2 - (c + x).

    Parameters
    ----------
    a, b : float
        Between 0 and 1/2. The pendant branches are 1/2 - a and 1/2 - b.
    weight : float
        Of the first component, at most 1/2.

    Returns
    -------
    Twin

    Examples
    --------
    >>> from ratescape import mixtures
    >>> mixtures.cfn_twin(0.1, 0.4, weight=0.3).largest_difference < 1e-14
    True
    """
    return Twin.by_exchange(
        Mixture.from_probabilities("CFN", T1, _theorem_5(a, b, weight), [weight, 1 - weight])
    )


def k3_twin(flips: Sequence[tuple[float, float]] = K3_FLIPS) -> Twin:
    """Twins under K3, of eight equal components: each of its three flips is a CFN twin.

    Parameters
    ----------
    flips : three pairs (c, x)
        For AG/CT, AC/GT and AT/CG, each as for `mirror_mixture` under CFN.

    Returns
    -------
    Twin

    Examples
    --------
    >>> from ratescape import mixtures
    >>> mixtures.k3_twin().largest_difference < 1e-14
    True
    """
    if len(flips) != 3 or not all(0 < x < min(c, 0.5 - c) for c, x in flips):
        raise InputError(f"Give three pairs (c, x), each with 0 < x < min(c, 1/2 - c), not {flips}.")
    components = product(*(_theorem_5(0.5 - c - x, 0.5 - c + x, 0.5) for c, x in flips))
    return Twin.by_exchange(Mixture.from_probabilities("K3", T1, np.array(list(components)).swapaxes(1, 2)))


def largest_twin_ratio(weight: float) -> float:
    """Theorem 5 holds when min(a, b) / max(a, b) is below this."""
    if not 0 < weight <= 0.5:
        raise InputError(f"The weight must be above 0 and at most 1/2, not {weight:g}.")
    return 2 * weight / (1 + math.sqrt(1 - 4 * weight**2))


def _theorem_5(a: float, b: float, weight: float) -> Floats:
    if not (0 < a < 0.5 and 0 < b < 0.5):
        raise InputError(f"a and b must lie strictly between 0 and 1/2, not {a:g} and {b:g}.")
    ratio = min(a, b) / max(a, b)
    if ratio >= largest_twin_ratio(weight):
        raise InputError(
            f"With weight {weight:g}, the smaller of a and b must be under {largest_twin_ratio(weight):.4g} "
            f"times the larger, not {ratio:.4g} times: an internal branch would not be positive."
        )
    eta = ratio / (2 * (1 + ratio**2))
    return 0.5 - np.array([[a, b, b, a, eta / weight], [b, a, a, b, eta / (1 - weight)]])
