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


def rate_grid(curves: SiteCurves) -> Floats:
    """Rates across `rate_range`: enough for a spline: close where curves bend sharply, wider in the tails."""
    low, high = np.log(rate_range(curves))
    knees = low, low + np.log(1e4), high - np.log(50), high
    parts = [
        np.linspace(start, stop, int(np.ceil((stop - start) / spacing)), endpoint=False)
        for start, stop, spacing in zip(knees, knees[1:], (1.0, 0.35, 0.7), strict=False)
    ]
    return np.exp(np.concatenate([*parts, [high]]))


def fine_rate_grid(curves: SiteCurves) -> Floats:
    """Rates across `rate_range`, closer together than any curve is wide.

    A curve's width in log rate is at least 1 / sqrt(changes), and it widens again as branches saturate.
    """
    lowest, highest = rate_range(curves)
    total, most_changes = float(curves.lengths.sum()) or 1.0, len(curves.lengths) / 2
    rates = [lowest]
    while rates[-1] < highest:
        changes = rates[-1] * total
        width = max(changes**-0.5, changes**0.5 / most_changes)
        rates.append(rates[-1] * math.exp(min(0.6 * width, 0.25 if changes > 0.01 else 0.5)))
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
