"""The rival closest to a truth under a constraint, and profile likelihoods made of such rivals."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ratescape.identifiability.comparisons import Comparison, compare, log_ratios
from ratescape.identifiability.information import spread_rates
from ratescape.identifiability.moments import PairDesign, pair_design, parameter_indices
from ratescape.identifiability.verdicts import checked_truth
from ratescape.models.rates import RateDistribution
from ratescape.models.substitution import SubstitutionModel
from ratescape.runtime.arrays import Floats
from ratescape.runtime.errors import InputError
from ratescape.runtime.tables import Tabular


def look_alike(
    model: str | SubstitutionModel,
    distances: ArrayLike,
    truth: RateDistribution,
    *,
    classes: int | None = None,
    fixed: Mapping[str, float] | None = None,
    kappa_known: bool = True,
) -> Comparison:
    """The rival with the least divergence from the truth that the search finds: a twin, if there is one.

    Parameters
    ----------
    model, distances
        As for `check_pair`.
    truth : RateDistribution
    classes : int, optional
        The rival's. By default as many as the truth has, or one fewer when nothing is fixed.
    fixed : mapping, optional
        Values at which to hold some of the rival's parameters, such as {"rate1": 0, "weight1": 0.5}.
    kappa_known : bool
        If False, the exchange parameters, such as kappa, are unknown too.

    Returns
    -------
    Comparison

    Examples
    --------
    >>> from ratescape import RateDistribution, identifiability as idf
    >>> truth = RateDistribution([0, 1], [0.2, 0.8])
    >>> hky = "HKY{5}+F{0.4,0.3,0.2,0.1}"
    >>> [round(rate, 3) for rate in idf.look_alike(hky, [0.2], truth, fixed={"weight1": 0.5}).rival.rates]
    [0.378, 1.224]
    """
    if classes is None:
        classes = truth.classes if fixed else max(truth.classes - 1, 1)
    checked_truth(classes, None)
    search = _Search(pair_design(model, distances), truth, classes, fixed or {}, kappa_known)
    found = []
    for start in _starts(truth, classes):
        found.append(search.descend(start))
        if found[-1].sites == math.inf:
            return found[-1]
    return min(found, key=lambda comparison: comparison.divergence)


@dataclass(frozen=True, eq=False)
class Profile(Tabular):
    """For each value of one parameter, the best rival with all the others maximised out."""

    parameter: str
    values: Floats
    rivals: tuple[Comparison, ...]

    def log_likelihood(self, sites: float) -> Floats:
        """The expected profile log-likelihood below the truth's, for pairs of this length."""
        return -sites * np.array([rival.divergence for rival in self.rivals])

    def sentence(self) -> str:
        return f"The profile of {self.parameter}, with the other rates and weights maximised out."

    def columns(self) -> dict[str, list[Any]]:
        return {
            self.parameter: self.values.tolist(),
            "log-likelihood for each site": self.log_likelihood(1).tolist(),
            "sites to reject": [rival.sites for rival in self.rivals],
        }


def profile(
    model: str | SubstitutionModel,
    distances: ArrayLike,
    truth: RateDistribution,
    parameter: str,
    values: ArrayLike,
    *,
    fixed: Mapping[str, float] | None = None,
    kappa_known: bool = True,
) -> Profile:
    """The profile likelihood of a parameter such as "weight1", on infinite data from the truth.

    Parameters
    ----------
    model, distances, truth, fixed, kappa_known
        As for `look_alike`.
    parameter : str
    values : sequence of float
        Where to hold `parameter`, in turn.

    Returns
    -------
    Profile

    Examples
    --------
    >>> from ratescape import RateDistribution, identifiability as idf
    >>> truth = RateDistribution([0, 1], [0.2, 0.8])
    >>> hky = "HKY{5}+F{0.4,0.3,0.2,0.1}"
    >>> idf.profile(hky, [0.2], truth, "weight1", [0.5, 0.9]).log_likelihood(10**9).round(1).tolist()
    [-3.5, -30.4]
    """
    grid = np.array(values, dtype=float, ndmin=1)
    rivals = tuple(
        look_alike(
            model, distances, truth, fixed={**(fixed or {}), parameter: value}, kappa_known=kappa_known
        )
        for value in grid.tolist()
    )
    return Profile(parameter, grid, rivals)


def _starts(truth: RateDistribution, classes: int) -> Iterator[RateDistribution]:
    if classes == truth.classes:
        yield truth
    spread = spread_rates(classes).scaled(truth.mean or 1.0)
    yield spread
    if classes > 1:
        yield RateDistribution(reversed(spread.rates))


class _Search:
    """Least squares on signed deviances, whose squares sum to twice the divergence.

    A likelihood optimiser cannot see a divergence below 1e-16 beside a log-likelihood near 1; residuals
    resolve 1e-30. The point is the rates, the weights before normalising, and the exchange parameters.
    """

    def __init__(
        self,
        design: PairDesign,
        truth: RateDistribution,
        classes: int,
        fixed: Mapping[str, float],
        kappa_known: bool,
    ) -> None:
        self.design, self.truth, self.classes = design, truth, classes
        self.probabilities = design.probabilities(truth)
        self.held = parameter_indices(fixed, classes)
        self.base = np.concatenate([np.zeros(2 * classes), design.model.parameters])
        self.base[self.held] = list(fixed.values())
        self.free = np.ones(len(self.base), dtype=bool)
        self.free[self.held] = False
        self.free[2 * classes :] = not kappa_known
        self.shared = np.flatnonzero(self.free[classes : 2 * classes]) + classes
        self.spare = 1 - self.base[classes : 2 * classes].sum()
        if not all(0 <= value < math.inf for value in fixed.values()):
            raise InputError("Fixed rates and weights must be finite numbers, 0 or more.")
        if self.spare < -1e-12 or (self.spare > 1e-12 and not len(self.shared)):
            raise InputError(f"The fixed weights sum to {1 - self.spare:g}, but all weights must sum to 1.")

    def descend(self, start: RateDistribution) -> Comparison:
        from scipy.optimize import least_squares

        point = np.concatenate([start.rates, np.add(start.weights, 1e-3), self.design.model.parameters])
        point = point[self.free]
        if len(point):
            tolerances = {"xtol": 1e-15, "ftol": 1e-12, "gtol": None, "max_nfev": 150}
            with np.errstate(all="ignore"):  # the trust region divides by 0 once the residuals vanish
                point = least_squares(self.residuals, point, self.jacobian, (0, np.inf), **tolerances).x
                point = self._polished(point)
        design, rates, weights = self._unpack(point)
        rival = RateDistribution(rates, weights)
        return compare(self.design.model, design.distances, self.truth, rival, rival_model=design.model)

    def residuals(self, point: Floats) -> Floats:
        """The last one fixes the scale of the weights, which normalising leaves loose."""
        differences = self._differences(point)
        shares = log_ratios(self.probabilities, differences)[1]
        total = self._full(point)[self.shared].sum() if len(self.shared) else 1.0
        return np.append(np.sign(differences) * np.sqrt(2 * shares), total - 1)

    def jacobian(self, point: Floats) -> Floats:
        design, rates, weights = self._unpack(point)
        full, classes = self._full(point), self.classes
        rows = np.zeros((len(full), len(self.probabilities) + 1))
        rows[:classes, :-1] = weights[:, None] * design.slopes(rates) @ design.loadings
        if len(self.shared):
            tables = design.departures(rates[self.shared - classes]) @ design.loadings
            total = full[self.shared].sum()
            rows[self.shared, :-1] = (tables - full[self.shared] @ tables / total) * self.spare / total
            rows[self.shared, -1] = 1
        for index in np.flatnonzero(self.free[2 * classes :]) + 2 * classes:
            step = 1e-5 * (full[index] + 1e-3)
            once, twice = (full + times * step * np.eye(len(full))[index] for times in (1, 2))
            here, near, far = (self._differences(moved[self.free]) for moved in (full, once, twice))
            rows[index, :-1] = (4 * near - 3 * here - far) / (2 * step)
        differences, deviances = self._differences(point), self.residuals(point)[:-1]
        rival = np.maximum(self.probabilities + differences, 1e-16 * self.probabilities)
        rows[:, :-1] *= np.divide(differences, rival * deviances, out=rival**-0.5, where=deviances != 0)
        return rows[self.free].T

    def _polished(self, point: Floats) -> Floats:
        """Undamped Gauss-Newton steps cut across the bend of a narrow valley, where a trust region crawls."""
        best, least = point, math.inf
        for _ in range(25):
            residuals = self.residuals(point)
            if (cost := float(residuals @ residuals)) < least:
                best, least = point, cost
            jacobian = self.jacobian(point)
            step = np.linalg.lstsq(jacobian, residuals, rcond=1e-13)[0]
            blocked = (point < 1e-9) & (step > point)
            if blocked.any():
                step = np.linalg.lstsq(jacobian * ~blocked, residuals, rcond=1e-13)[0] + blocked * 1e-9
            if not 1e-14 < np.abs(step).max() < 1e6:
                break
            point = np.maximum(point - step, 0.0)
            if len(self.shared) and not self._full(point)[self.shared].any():
                break
        return best

    def _full(self, point: Floats) -> Floats:
        full = self.base.copy()
        full[self.free] = point
        return full

    def _unpack(self, point: Floats) -> tuple[PairDesign, Floats, Floats]:
        full, design = self._full(point), self.design
        full[self.shared] = max(self.spare, 0.0) * full[self.shared] / full[self.shared].sum()
        rates, weights, parameters = np.split(full, [self.classes, 2 * self.classes])
        if tuple(parameters) != design.model.parameters:
            model = SubstitutionModel(design.model.name, tuple(parameters), design.model.freqs)
            design = pair_design(model, design.distances)
        return design, rates, weights

    def _differences(self, point: Floats) -> Floats:
        design, rates, weights = self._unpack(point)
        true_rates, true_weights = self.truth.arrays()
        wanted = true_weights @ self.design.departures(true_rates) @ self.design.loadings
        return weights @ design.departures(rates) @ design.loadings - wanted
