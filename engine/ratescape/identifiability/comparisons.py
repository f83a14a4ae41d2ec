"""How far apart two settings are, and how many sites it takes to tell them apart."""

import math
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ratescape.identifiability.moments import LEAST_PROBABILITY, pair_design
from ratescape.likelihood.pairs import pattern_table
from ratescape.models.rates import RateDistribution
from ratescape.models.substitution import SubstitutionModel
from ratescape.runtime.arrays import Floats
from ratescape.runtime.errors import InputError
from ratescape.runtime.tables import Tabular

# Pattern probabilities this close are equal but for rounding.
ROUNDING = 1e-14
# Counts of sites stop here: larger ones rest on differences that double precision does not resolve.
MOST_SITES = 1e26
# Choosing the setting with the higher likelihood errs 5% of the time, whichever is true, once the
# expected lead in log-likelihood is 1.645 standard deviations.
_SQUARED_LEAD = NormalDist().inv_cdf(0.95) ** 2


@dataclass(frozen=True, eq=False)
class Comparison(Tabular):
    """A truth and a rival. `truth_tables` and `rival_tables` are (pairs, 4, 4) pattern probabilities.

    `divergence` is Kullback-Leibler: the log-likelihood that the rival loses for each site, summed over
    pairs. `sites` is the length of each pair at which a likelihood-ratio test at the 5% level has 95% power,
    by the normal approximation. It is infinite only when no data could decide: for `twins`, and when the
    rival is the truth itself.
    """

    truth: RateDistribution
    rival: RateDistribution
    rival_model: SubstitutionModel
    rival_distances: tuple[float, ...]
    truth_tables: Floats
    rival_tables: Floats
    divergence: float
    sites: float
    twins: bool
    _formats = ".6g"

    @property
    def largest_difference(self) -> float:
        """Between any two corresponding pattern probabilities."""
        return float(np.abs(self.rival_tables - self.truth_tables).max())

    def __str__(self) -> str:
        if self.twins:
            return "Impossible to tell apart: these twins give the same data, however many sites you read."
        if self.sites == math.inf:
            return "The rival is the truth itself."
        return f"Possible to tell apart: it would take {spoken_count(self.sites)} sites."

    def sentence(self) -> str:
        return f"{self} Their pattern probabilities differ by at most {self.largest_difference:.2g}."

    def columns(self) -> dict[str, list[Any]]:
        return {
            "distribution": ["truth"] * self.truth.classes + ["rival"] * self.rival.classes,
            "rate": [*self.truth.rates, *self.rival.rates],
            "weight": [*self.truth.weights, *self.rival.weights],
        }


def compare(
    model: str | SubstitutionModel,
    distances: ArrayLike,
    truth: RateDistribution,
    rival: RateDistribution,
    *,
    rival_model: str | SubstitutionModel | None = None,
    rival_distances: ArrayLike | None = None,
) -> Comparison:
    """How far apart the pair data of two rate distributions are, and how many sites would tell them apart.

    Parameters
    ----------
    model, distances
        As for `check_pair`.
    truth, rival : RateDistribution
    rival_model, rival_distances : optional
        The rival's own, where they differ from the truth's.

    Returns
    -------
    Comparison

    Examples
    --------
    >>> from ratescape import RateDistribution, identifiability as idf
    >>> truth = RateDistribution([0, 1], [0.2, 0.8])
    >>> print(idf.compare("K80{5}", [0.2], truth, RateDistribution([1])))
    Possible to tell apart: it would take about 1,200 sites.
    """
    design = other = pair_design(model, distances)
    if rival_model is not None or rival_distances is not None:
        other = pair_design(rival_model or model, distances if rival_distances is None else rival_distances)
    if len(other.distances) != len(design.distances):
        raise InputError("Give the rival one distance for each of the truth's.")
    tables = pattern_table(design.model, design.distances, truth)
    rival_tables = pattern_table(other.model, other.distances, rival)
    divergence, sites = divergence_and_sites(tables.ravel(), (rival_tables - tables).ravel())

    ours, theirs = (np.multiply.outer(each.distances, each.model.q) for each in (design, other))
    same_design = np.allclose(ours, theirs, rtol=1e-9, atol=0)
    crossings = sign_changes(truth, rival)
    # Tiny differences alone prove nothing: to agree at m marks, the masses must change sign over m times.
    may_agree = not same_design or crossings == 0 or crossings > len(design.marks)
    agree = may_agree and bool(np.abs(rival_tables - tables).max() <= ROUNDING)
    return Comparison(
        truth,
        rival,
        other.model,
        tuple(other.distances.tolist()),
        tables,
        rival_tables,
        divergence=0.0 if agree else float(divergence),
        sites=math.inf if agree else float(sites),
        twins=agree and (crossings > 0 or not same_design),
    )


def log_ratios(probabilities: Floats, differences: Floats) -> tuple[Floats, Floats]:
    """For each pattern: log(rival / truth), and its share of the divergence, which is never negative.

    The usual sum of p log(p/q) has terms of both signs, whose rounding swamps a small divergence. Adding
    q - p, which sums to 0, leaves p (x - log1p(x)) with x = (q - p)/p, and a series serves for small x.
    """
    x = np.maximum(differences / probabilities, 1e-16 - 1)
    logs = np.log1p(x)
    small = np.clip(x, -1e-3, 1e-3)
    series = small * small * (1 / 2 - small * (1 / 3 - small * (1 / 4 - small / 5)))
    return logs, probabilities * np.where(x == small, series, x - logs)


def divergence_and_sites(probabilities: Floats, differences: Floats) -> tuple[Floats, Floats]:
    """The divergence and the sites needed. `differences` is (..., 16 x pairs): rival minus truth."""
    probabilities = np.maximum(probabilities, LEAST_PROBABILITY)
    logs, shares = log_ratios(probabilities, differences)
    by_pair = shares.reshape(*shares.shape[:-1], -1, 16).sum(axis=-1)
    divergence = by_pair.sum(axis=-1)
    variance = logs**2 @ probabilities - (by_pair**2).sum(axis=-1)
    resolved = divergence > 1 / MOST_SITES
    sites = _SQUARED_LEAD * variance / np.where(resolved, divergence, 1.0) ** 2
    return divergence, np.where(resolved, np.clip(sites, 1.0, MOST_SITES), MOST_SITES)


def spoken_count(count: float) -> str:
    """To two figures, as in a sentence: "about 6.2 billion"."""
    if count >= MOST_SITES:
        return "over 10²⁶"
    if count < 10:
        return "under 10"
    count = float(f"{count:.2g}")
    if count >= 1e15:
        power = str(round(math.log10(count))).translate(str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹"))
        return f"about 10{power}"
    for size, word in (1e12, "trillion"), (1e9, "billion"), (1e6, "million"):
        if count >= size:
            return f"about {count / size:g} {word}"
    return f"about {count:,.0f}"


def sign_changes(truth: RateDistribution, rival: RateDistribution) -> int:
    """How often truth's weight minus rival's changes sign along the rates: 0 for the same distribution."""
    rates = np.array(truth.rates + rival.rates)
    order = np.argsort(rates)
    masses = np.concatenate([truth.weights, np.negative(rival.weights)])[order]
    starts = np.flatnonzero(np.diff(rates[order], prepend=-np.inf) > 1e-9 * rates[order] + 1e-12)
    net = np.add.reduceat(masses, starts)
    return int(np.count_nonzero(np.diff(np.sign(net[np.abs(net) > 1e-9]))))
