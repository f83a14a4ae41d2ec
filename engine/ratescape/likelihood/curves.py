"""Site curves. On a fixed tree and Q, all that the data say about rates is in L_i(rate) and the counts."""

import math
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from ratescape.models.rates import RateDistribution
from ratescape.models.substitution import SubstitutionModel
from ratescape.runtime.arrays import Floats


class SiteCurves(Protocol):
    """One likelihood curve for each site pattern. Pairs, trees and tables all provide it."""

    @property
    def counts(self) -> Floats:
        """(patterns,): how many sites show each pattern. Infinite data have fractional counts."""

    @property
    def lengths(self) -> Floats:
        """(branches,): what a rate multiplies, and so the scale on which rates matter."""

    def log_curves(self, rates: ArrayLike) -> Floats:
        """(rates, patterns): log L_i(rate), which is -inf where a pattern is impossible."""

    def log_derivatives(self, rates: Floats) -> Floats:
        """(3, rates, patterns): log L_i and its first two derivatives by log rate (0 where it is -inf)."""


@dataclass(frozen=True)
class Expectation:
    """The E-step: expected numbers of sites, given the data.

    `class_counts` is (classes,). `end_counts` is (classes, branches, 4, 4): sites of each class with each
    pair of bases at the two ends of each branch.
    """

    log_likelihood: float
    class_counts: Floats
    end_counts: Floats


class BranchCurves(SiteCurves, Protocol):
    """Site curves that come from a model on branches, which is what the thesis's EM needs."""

    @property
    def model(self) -> SubstitutionModel: ...

    def expectation(self, distribution: RateDistribution) -> Expectation: ...


def rate_range(curves: SiteCurves) -> tuple[float, float]:
    """From a rate that expects 1e-5 changes on the whole tree, to one that expects 1000 on a mean branch."""
    total = float(curves.lengths.sum()) or 1.0
    return 1e-5 / total, 1e3 * len(curves.lengths) / total


def rate_grid(curves: SiteCurves, *, fine: bool = False) -> Floats:
    """Rates across `rate_range`, close enough to interpolate the curves, and wider in the flat tails.

    A `fine` grid is closer than any curve is wide. That width is at least 1 / sqrt(changes) in log rate,
    and it grows again as the branches saturate.
    """
    lowest, highest = rate_range(curves)
    total, branches = float(curves.lengths.sum()) or 1.0, len(curves.lengths)
    rates = [lowest]
    while rates[-1] < highest:
        changes = rates[-1] * total
        step = min(0.38 * max(changes**-0.15, 1, (changes / 10 / branches) ** 0.25), 1.3)
        if fine:
            step = min(0.65 * step, 0.6 * max(changes**-0.5, 2 * changes**0.5 / branches))
        rates.append(rates[-1] * math.exp(step))
    return np.array(rates)


def mix(log_curves: Floats, weights: ArrayLike) -> tuple[Floats, Floats]:
    """Each pattern's log-likelihood (patterns,) and class probabilities (classes, patterns)."""
    with np.errstate(divide="ignore"):
        terms = log_curves + np.log(weights)[:, None]
        peak = np.maximum(terms.max(axis=0), -1e300)
        terms = np.exp(terms - peak)
        total = terms.sum(axis=0)
        return np.log(total) + peak, terms / np.maximum(total, 1.0)


def log_likelihood(curves: SiteCurves, distribution: RateDistribution) -> float:
    per_pattern, _ = mix(curves.log_curves(distribution.rates), distribution.weights)
    seen = curves.counts > 0
    return float(np.sum(curves.counts[seen] * per_pattern[seen]))
