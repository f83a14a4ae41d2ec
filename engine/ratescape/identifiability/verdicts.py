"""Whether pair data determine a rate distribution: count the equations, then the sites."""

import math
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from ratescape.identifiability.comparisons import MOST_SITES, spoken_count
from ratescape.identifiability.information import information_of, spread_rates
from ratescape.identifiability.moments import PairDesign, moment_curve, pair_design
from ratescape.models.rates import RateDistribution
from ratescape.models.substitution import SubstitutionModel
from ratescape.runtime import limits
from ratescape.runtime.arrays import Floats
from ratescape.runtime.errors import InputError
from ratescape.runtime.tables import Tabular

# About two bacterial genomes. No longer alignment would follow a single model.
FEASIBLE_SITES = 1e7
_PRECISION = 0.05


@dataclass(frozen=True)
class PairVerdict(Tabular):
    """Whether `truth` is the only distribution with `truth.classes` classes or fewer that gives its data.

    The equations are M(s) = `moments` for s in `marks`. `identifiable` is the same for every truth with
    distinct rates and positive weights. `sites` is the length of each pair that gives every weight (or a
    lone rate) a standard error of 0.05, and is infinite only when the truth is not identifiable.
    `unique_among_all` says that no distribution with any number of classes gives the truth's data.
    """

    identifiable: bool
    n_equations: int
    n_unknowns: int
    reason: str
    marks: tuple[float, ...]
    moments: tuple[float, ...]
    truth: RateDistribution
    sites: float
    unique_among_all: bool
    _formats = ".6g"

    @property
    def status(self) -> Literal["impossible", "hopeless", "feasible"]:
        if not self.identifiable:
            return "impossible"
        return "hopeless" if self.sites > FEASIBLE_SITES else "feasible"

    @property
    def equations(self) -> tuple[str, ...]:
        classes = range(1, self.truth.classes + 1)
        return tuple(
            " + ".join(f"weight{j} exp({mark:.6g} rate{j})" for j in classes) + f" = {moment:.10g}"
            for mark, moment in zip(self.marks, self.moments, strict=True)
        )

    def sentence(self) -> str:
        if not self.identifiable:
            return f"Not identifiable, however many sites you read. {self.reason}"
        lead = (
            "Identifiable in principle, hopeless in practice" if self.status == "hopeless" else "Identifiable"
        )
        target = "the rate" if self.truth.distinct().classes == 1 else "the weights"
        cost = f"Learning {target} to ±{_PRECISION} would take {spoken_count(self.sites)} sites."
        return f"{lead}. {self.reason} {cost}"

    __str__ = sentence

    def columns(self) -> dict[str, list[Any]]:
        return {"mark s": list(self.marks), "equation": list(self.equations)}


def check_pair(
    model: str | SubstitutionModel,
    distances: ArrayLike,
    classes: int,
    *,
    pin_zero: bool = False,
    kappa_known: bool = True,
    distances_known: bool = True,
    truth: RateDistribution | None = None,
) -> PairVerdict:
    """Can pairs at these distances determine `classes` rates and their weights?

    Parameters
    ----------
    model : str or SubstitutionModel
        With every value given, such as "K80{5}".
    distances : float or sequence of float
        One for each pair, in substitutions per site at rate 1.
    classes : int
    pin_zero : bool
        Hold the first rate at 0.
    kappa_known : bool
        If False, the exchange parameters, such as kappa, are unknown too.
    distances_known : bool
        If False, the data show only distance x rate.
    truth : RateDistribution, optional
        Where to count the sites needed. By default, at well-separated rates.

    Returns
    -------
    PairVerdict

    Examples
    --------
    >>> from ratescape import identifiability as idf
    >>> verdict = idf.check_pair("K80{5}", [0.2], classes=2)
    >>> verdict.status, verdict.n_equations, verdict.n_unknowns
    ('impossible', 2, 3)
    """
    truth = checked_truth(classes, truth, pin_zero=pin_zero)
    design = pair_design(model, distances)
    nuisance = _nuisance_directions(design, kappa_known, distances_known)
    # Where two eigenvalues share a mark, the data show that they do, which is one more equation.
    mark_of = design.mark_of.ravel()
    ties = [nuisance[i] - nuisance[j] for i, j in np.argwhere(mark_of[:, None] == mark_of) if mark_of[i] >= 0]
    n_equations = len(design.marks) + _rank(np.array(ties))
    n_extra = _rank(nuisance[mark_of >= 0])
    n_unknowns = 2 * classes - 1 - pin_zero + n_extra
    distinct = truth.distinct()
    against_any_rival = 2 * distinct.classes - (0 in distinct.rates)
    # Where the truth has fewer distinct rates than its rivals, the rule for any rival applies.
    degenerate = distinct.classes < classes
    needed = against_any_rival + n_extra if degenerate else n_unknowns
    identifiable = distances_known and n_equations >= needed

    reason = f"The data give {_counted(n_equations, 'equation')}"
    if degenerate:
        reason = (
            f"The truth has only {_counted(distinct.classes, 'distinct rate')}. {reason}, where ruling out "
            f"every other distribution takes {needed}"
        )
    else:
        reason += f" for {_counted(n_unknowns, 'unknown')}"
    if not distances_known:
        shape = "can" if n_equations >= needed - 1 else "cannot"
        reason += (
            ", and they see rates only as distance × rate: double the distances, halve the rates, and "
            f"nothing changes. Up to that scale, the distribution {shape} be determined."
        )
    elif degenerate:
        reason += "." if identifiable else ", so twins fit them exactly."
    elif not identifiable:
        reason += f", so a {n_unknowns - n_equations}-dimensional family of twins fits them exactly."
    else:
        nearby = " nearby" if n_extra and classes > 1 else ""
        reason += (
            f", so no other{nearby} distribution with {_counted(classes, 'class', 'es')} fits them exactly."
        )

    learnt = distinct if degenerate else truth
    certain = distances_known and n_equations - len(design.marks) == n_extra
    return PairVerdict(
        identifiable,
        n_equations,
        n_unknowns,
        reason,
        marks=tuple(design.marks.tolist()),
        moments=tuple(moment_curve(truth, design.marks).tolist()),
        truth=truth,
        sites=_sites_to_learn(design, learnt, pin_zero, kappa_known) if identifiable else math.inf,
        unique_among_all=certain and len(design.marks) >= against_any_rival,
    )


def checked_truth(
    classes: int, truth: RateDistribution | None, *, pin_zero: bool = False
) -> RateDistribution:
    if classes < 1 + pin_zero or classes % 1:
        least = "2 or more, counting the one pinned at 0" if pin_zero else "1 or more"
        raise InputError(f"The number of classes must be a whole number, {least}, not {classes}.")
    limits.CLASSES.check(classes)
    if truth is None:
        return spread_rates(int(classes), pin_zero=pin_zero)
    if truth.classes != classes:
        raise InputError(f"The truth has {truth.classes} classes, not {classes}.")
    if pin_zero and truth.rates[0]:
        raise InputError(f"The first rate is pinned at 0, but the truth's is {truth.rates[0]:g}.")
    return truth


def _sites_to_learn(design: PairDesign, truth: RateDistribution, pin_zero: bool, kappa_known: bool) -> float:
    fixed = ["rate1"] if pin_zero and truth.rates[0] == 0 and truth.classes > 1 else []
    information = information_of(design, truth, fixed, kappa_known)
    targets = [name for name in information.parameters if name.startswith("weight")] or ["rate1"]
    return min(max(information.sites_for(name, _PRECISION) for name in targets), MOST_SITES)


def _nuisance_directions(design: PairDesign, kappa_known: bool, distances_known: bool) -> Floats:
    """(3 x pairs, unknowns): how each unknown besides the rates and weights moves each log |mark|."""
    model, pairs = design.model, len(design.distances)
    eigenvalues, projectors = model.spectrum.modes
    moves = np.zeros((3, 0))
    if not kappa_known and len(model.parameters) > 1:
        # The data show the eigenvectors, which leaves three eigenvalues and one normalisation.
        shares = np.einsum("mii,i->m", projectors, model.pi) * eigenvalues
        moves = np.linalg.svd(shares[None, :])[2][1:].T
    elif not kappa_known and model.parameters:
        # Before normalisation Q is linear in kappa, so two values of it span every direction.
        other = SubstitutionModel(model.name, (2 * model.parameters[0] + 1,), model.freqs)
        moves = (np.einsum("mij,ji->m", projectors, other.q) / eigenvalues - 1)[:, None]
        moves /= np.abs(moves).max()
    by_distance = np.repeat(np.eye(pairs), 3, axis=0)[:, : 0 if distances_known else pairs]
    return np.hstack([np.tile(moves, (pairs, 1)), by_distance])


def _rank(matrix: Floats) -> int:
    return int(np.linalg.matrix_rank(matrix, tol=1e-9)) if matrix.size else 0


def _counted(count: int, noun: str, plural: str = "s") -> str:
    return f"{count} {noun}{'' if count == 1 else plural}"
