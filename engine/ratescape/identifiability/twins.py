"""Twins: different settings that give exactly the same pair data."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ratescape.identifiability.comparisons import Comparison, compare
from ratescape.identifiability.look_alikes import look_alike
from ratescape.identifiability.moments import pair_design
from ratescape.identifiability.verdicts import check_pair
from ratescape.models.earth_movers import earth_movers_distance
from ratescape.models.rates import RateDistribution
from ratescape.models.substitution import SubstitutionModel
from ratescape.runtime.errors import InputError
from ratescape.runtime.tables import Tabular


@dataclass(frozen=True)
class TwinFamily(Tabular):
    """Every two-class twin whose slow class has this `weight`, when the data have the single `mark`.

    The slow rate runs from `low` to `one_rate`, where the two classes merge. Towards a positive `low` the
    fast rate grows without bound, so that end is open.
    """

    mark: float
    weight: float
    low: float
    one_rate: float
    _formats = ".6g"

    def at(self, slow_rate: float) -> RateDistribution:
        """The member with this slow rate."""
        # M = exp(mark x one_rate) is factored out, so that neither tiny nor huge distances lose digits.
        exponent = self.mark * (slow_rate - self.one_rate)
        in_range = self.low <= slow_rate <= self.one_rate
        taken = self.weight / (1 - self.weight) * math.expm1(exponent) if in_range else math.inf
        if taken >= 1:
            raise InputError(
                f"No twin has a slow rate of {slow_rate:g} at weight {self.weight:g}: "
                f"it must lie between {self.low:.6g} and {self.one_rate:.6g}."
            )
        fast_rate = self.one_rate + math.log1p(-taken) / self.mark
        return RateDistribution([slow_rate, fast_rate], [self.weight, 1 - self.weight])

    def sentence(self) -> str:
        return (
            f"With weight {self.weight:g} on the slow class, every slow rate between {self.low:.6g} and "
            f"{self.one_rate:.6g} has a twin. For example:"
        )

    def columns(self) -> dict[str, list[Any]]:
        slow_rates = np.linspace(self.low, self.one_rate, 6)[1:].tolist()
        return {"slow rate": slow_rates, "fast rate": [self.at(rate).rates[1] for rate in slow_rates]}


def f81_twins(
    model: str | SubstitutionModel, distance: float, truth: RateDistribution, *, weight: float = 0.5
) -> TwinFamily:
    """The twins in closed form for JC, F81, or any other model whose non-zero eigenvalues are all equal.

    Parameters
    ----------
    model : str or SubstitutionModel
        With every value given, such as "K80{5}".
    distance : float
    truth : RateDistribution
    weight : float
        Of the twins' slow class.

    Returns
    -------
    TwinFamily

    Examples
    --------
    >>> from ratescape import RateDistribution, identifiability as idf
    >>> family = idf.f81_twins("F81+F{0.4,0.3,0.1,0.2}", 1.0, RateDistribution([1, 2]))
    >>> round(family.at(0.9).rates[1], 4)
    2.7167
    """
    design = pair_design(model, distance)
    if len(design.marks) != 1:
        raise InputError(
            "The closed form needs exactly 1 equation, as JC and F81 give at one positive distance, "
            f"but there are {len(design.marks)}. Use find_twin."
        )
    if not 0 < weight < 1:
        raise InputError(f"The slow class's weight must be between 0 and 1, not {weight:g}.")
    mark = float(design.marks[0])
    rates, weights = truth.arrays()
    rates, weights = rates[weights > 0], weights[weights > 0]
    least = float(rates.min())
    departure = float(weights @ np.expm1(mark * (rates - least)))
    one_rate = least + math.log1p(max(departure, 1e-16 - 1)) / mark
    return TwinFamily(mark, weight, max(one_rate - math.log(weight) / mark, 0.0), one_rate)


def scale_twin(
    model: str | SubstitutionModel, distances: ArrayLike, truth: RateDistribution, *, factor: float = 2.0
) -> Comparison:
    """Rates times `factor`, distances divided by it: every model's twin when distances are unknown.

    Parameters
    ----------
    model, distances
        As for `check_pair`.
    truth : RateDistribution
    factor : float

    Returns
    -------
    Comparison

    Examples
    --------
    >>> from ratescape import RateDistribution, identifiability as idf
    >>> truth = RateDistribution([0, 1], [0.2, 0.8])
    >>> idf.scale_twin("K80{5}", [0.2], truth, factor=2).rival_distances
    (0.1,)
    """
    if not 0 < factor < math.inf or factor == 1:
        raise InputError(f"The factor must be above 0 and other than 1, not {factor:g}.")
    return compare(
        model, distances, truth, truth.scaled(factor), rival_distances=np.divide(distances, factor)
    )


def find_twin(
    model: str | SubstitutionModel,
    distances: ArrayLike,
    truth: RateDistribution,
    *,
    classes: int | None = None,
    fixed: Mapping[str, float] | None = None,
    kappa_known: bool = True,
) -> Comparison | None:
    """Search for a clearly different distribution that gives exactly the same pair data.

    Parameters
    ----------
    model, distances, truth, fixed, kappa_known
        As for `look_alike`.
    classes : int, optional
        The twin's. By default as many as the truth has.

    Returns
    -------
    Comparison or None
        None proves nothing. `check_pair` proves when there is no twin, and `look_alike` then applies.

    Examples
    --------
    >>> from ratescape import RateDistribution, identifiability as idf
    >>> truth = RateDistribution([0, 1], [0.2, 0.8])
    >>> round(idf.find_twin("K80{5}", [0.2], truth, fixed={"weight1": 0.5}).rival.rates[0], 4)
    0.3818
    """
    classes = truth.classes if classes is None else classes
    fixed = dict(fixed or {})
    verdict = check_pair(model, distances, truth.classes, kappa_known=kappa_known, truth=truth)
    if verdict.unique_among_all or (verdict.identifiable and classes <= truth.classes):
        return None
    for extra in _displacements(truth, classes, fixed):
        found = look_alike(
            model, distances, truth, classes=classes, fixed=fixed | extra, kappa_known=kappa_known
        )
        if found.twins and earth_movers_distance(truth, found.rival) > 1e-3 * (truth.mean or 1.0):
            return found
    return None


def _displacements(
    truth: RateDistribution, classes: int, fixed: Mapping[str, float]
) -> Iterator[dict[str, float]]:
    """Constraints that keep the search from returning the truth: one rate held elsewhere, far off first."""
    if fixed or classes < truth.classes:
        yield {}
    free = [index for index in range(classes) if f"rate{index + 1}" not in fixed]
    for share in 0.4, 0.1, 0.02:
        for index in free:
            rate = truth.rates[min(index, truth.classes - 1)]
            above = min((other for other in truth.rates if other > rate), default=2 * rate or 1.0)
            for moved in rate * (1 - share), rate + share * (above - rate):
                if moved != rate:
                    yield {f"rate{index + 1}": moved}
