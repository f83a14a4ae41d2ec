"""Site curves. On a fixed tree and Q, all that the data say about rates is in L_i(rate) and the counts."""

import math
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from ratescape.models.rates import RateDistribution
from ratescape.models.substitution import SubstitutionModel
from ratescape.runtime.arrays import Floats

# A value is rejected at the 5% level if it lowers the log-likelihood by more than this.
HALF_CHI_SQUARED_95 = 1.920729410347062
_ALMOST_ZERO = 1e-7  # programs write a branch of length 0 as 5e-9 or so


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
    """From a rate that expects 1e-5 changes on the whole tree, to one that expects 1000 on a mean branch.

    Where a few huge branches make the mean, the top expects 30 changes on the median branch instead.
    """
    lengths = curves.lengths
    total = float(lengths.sum()) or 1.0
    highest = 1e3 * len(lengths) / total
    if len(lengths) > 1 and len(real := np.sort(lengths[lengths > _ALMOST_ZERO])):
        highest = max(highest, 30 / float(real[(len(real) - 1) // 2]))
        if real[0] < 10:  # however many branches a fit has saturated, its own rates are about 1
            highest = max(highest, 10.0)
    return 1e-5 / total, highest


def rate_grid(curves: SiteCurves, *, fine: bool = False) -> Floats:
    """Rates across `rate_range`, close enough to interpolate the curves, and wider in the flat tails.

    A `fine` grid is closer than any curve is wide. That width in log rate is at least 1 / sqrt(changes),
    counting the changes on branches that are not yet saturated.
    """
    lowest, highest = np.log(rate_range(curves))
    mesh = np.linspace(lowest, highest, 100)
    sample = np.sort(curves.lengths)[:: -(len(curves.lengths) // 100 + 1)]
    times = np.maximum(np.outer(np.exp(mesh), sample), 1e-30)
    changes = np.minimum(times, 0.5 / times).mean(axis=1) * len(curves.lengths)
    density = np.clip(changes**0.15, 0.3, 1) / 0.38
    if fine:
        density = np.maximum(density / 0.65, np.sqrt(changes) / 0.6)
    places = np.append(0, np.cumsum((density[1:] + density[:-1]) / 2 * np.diff(mesh)))
    return np.exp(np.interp(np.linspace(0, places[-1], math.ceil(places[-1]) + 1), places, mesh))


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
