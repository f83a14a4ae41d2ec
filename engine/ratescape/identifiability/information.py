"""Fisher information of pair data about the rates and weights."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ratescape.identifiability.moments import PairDesign, pair_design, parameter_indices, parameter_names
from ratescape.models.rates import RateDistribution
from ratescape.models.substitution import SubstitutionModel
from ratescape.runtime.arrays import Floats
from ratescape.runtime.errors import InputError
from ratescape.runtime.tables import Tabular


@dataclass(frozen=True, eq=False)
class Information(Tabular):
    """The information in one site of each pair, about the free `parameters`.

    `eigenvalues` ascend, and column i of `eigenvectors` belongs to eigenvalue i, so the first column points
    along the ridge. An eigenvalue is 0 where the data say nothing, or less than double precision resolves.
    """

    parameters: tuple[str, ...]
    matrix: Floats
    eigenvalues: Floats
    eigenvectors: Floats
    mean_rate_gradient: Floats

    def standard_errors(self, sites: float) -> dict[str, float]:
        """Of each parameter, and of `mean_rate`. An error far above 1 means only "undetermined"."""
        if not 0 < sites < math.inf:
            raise InputError(f"The number of sites must be above 0, not {sites:g}.")
        gradients = np.vstack([np.eye(len(self.parameters)), self.mean_rate_gradient])
        parts = gradients @ self.eigenvectors
        seen = self.eigenvalues > 0
        errors = np.sqrt((parts[:, seen] ** 2 / self.eigenvalues[seen]).sum(axis=1) / sites)
        errors[np.any(np.abs(parts[:, ~seen]) > 1e-9, axis=1)] = math.inf
        return dict(zip([*self.parameters, "mean_rate"], errors.tolist(), strict=True))

    def sites_for(self, parameter: str, standard_error: float) -> float:
        """The length of each pair that brings this parameter's standard error down to the one given."""
        errors = self.standard_errors(1)
        if parameter not in errors or not standard_error > 0:
            raise InputError(f"Give one of {', '.join(errors)}, and a standard error above 0.")
        return (errors[parameter] / standard_error) ** 2

    def sentence(self) -> str:
        return (
            "Fisher information for each site. Each row is a direction; the data say least about the first."
        )

    def columns(self) -> dict[str, list[Any]]:
        directions = zip(self.parameters, self.eigenvectors.tolist(), strict=True)
        return {"eigenvalue": self.eigenvalues.tolist(), **dict(directions)}


def fisher_information(
    model: str | SubstitutionModel,
    distances: ArrayLike,
    truth: RateDistribution,
    *,
    fixed: Iterable[str] = (),
    kappa_known: bool = True,
) -> Information:
    """The Fisher information about the rates and weights in one site of each pair, at `truth`.

    Parameters
    ----------
    model, distances
        As for `check_pair`.
    truth : RateDistribution
    fixed : iterable of str
        The parameters that are known, such as "rate1" or "weight2".
    kappa_known : bool
        If False, the exchange parameters, such as kappa, are unknown too.

    Returns
    -------
    Information
        The last free weight makes up the sum to 1, so it is no parameter. Exchange parameters come last.

    Examples
    --------
    >>> from ratescape import RateDistribution, identifiability as idf
    >>> truth = RateDistribution([0, 1], [0.2, 0.8])
    >>> hky = "HKY{5}+F{0.4,0.3,0.2,0.1}"
    >>> round(idf.fisher_information(hky, [0.2], truth).standard_errors(50_000)["mean_rate"], 3)
    0.055
    """
    return information_of(pair_design(model, distances), truth, fixed, kappa_known)


def information_of(
    design: PairDesign, truth: RateDistribution, fixed: Iterable[str], kappa_known: bool
) -> Information:
    """`fisher_information`, for a design that is already built."""
    rates, weights = truth.arrays()
    held = parameter_indices(fixed, truth.classes)
    free = [index for index in range(2 * truth.classes) if index not in held]
    # By each rate and weight: the derivatives of M at the marks, and in the last column of the mean rate.
    by_rate = weights[:, None] * np.column_stack([design.slopes(rates), np.ones(truth.classes)])
    derivatives = np.vstack([by_rate, np.column_stack([design.departures(rates), rates])])
    if free and free[-1] >= truth.classes:
        derivatives[truth.classes :] -= derivatives[free.pop()].copy()
    if not free:
        raise InputError("Every parameter is fixed, so there is nothing to learn.")

    names = [parameter_names(truth.classes)[index] for index in free]
    # Working on the square root of the information doubles the digits of its small eigenvalues.
    scale = np.sqrt(design.probabilities(truth))[:, None]
    by_marks = design.loadings.T / scale
    if kappa_known:
        root = np.linalg.qr(by_marks, mode="r") @ derivatives[free, :-1].T
    else:
        names += design.model.family.parameters
        root = np.hstack([by_marks @ derivatives[free, :-1].T, _by_exchange(design, truth).T / scale])
    _, singular, directions = np.linalg.svd(root)
    singular = np.where(singular > 1e-14 * singular.max(initial=0.0), singular, 0.0)
    eigenvalues = np.pad(singular**2, (0, len(names) - len(singular)))
    mean_rate = np.pad(derivatives[free, -1], (0, len(names) - len(free)))
    return Information(tuple(names), root.T @ root, eigenvalues[::-1], directions[::-1].T, mean_rate)


def _by_exchange(design: PairDesign, truth: RateDistribution) -> Floats:
    """(parameters, 16 x pairs): the derivatives of the pattern probabilities by kappa and its like."""
    from scipy.linalg import expm_frechet

    model, count = design.model, len(design.model.parameters)
    flows = np.outer(model.pi, model.pi)[np.triu_indices(4, 1)]
    derivatives = np.zeros((count, len(design.distances), 4, 4))
    for index, step in enumerate(np.eye(count)):
        moved = replace(model, parameters=tuple(model.parameters + step))
        # Exchangeabilities are linear in each parameter, so a whole step gives the exact direction in
        # which Q moves. The change of normalisation along that step gives its length.
        slope = (moved.q - model.q) * (flows @ moved.exchangeabilities) / (flows @ model.exchangeabilities)
        for pair, distance in enumerate(design.distances):
            for rate, weight in zip(truth.rates, truth.weights, strict=True):
                time = rate * distance
                derivatives[index, pair] += weight * expm_frechet(time * model.q, time * slope)[1]
    return (model.pi[:, None] * derivatives).reshape(count, 16 * len(design.distances))


def spread_rates(classes: int, *, pin_zero: bool = False) -> RateDistribution:
    """A well-separated truth, for when none is given: equal weights, mean 1, rates as 1 : 9 : 25 : ..."""
    squares = RateDistribution(0 if pin_zero and not j else (2 * j + 1) ** 2 for j in range(classes))
    return squares.scaled(1 / squares.mean)
