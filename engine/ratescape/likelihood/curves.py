"""Site curves. On a fixed tree and Q, all that the data say about rates is in L_i(rate) and the counts."""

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

    def log_curves(self, rates: ArrayLike) -> Floats:
        """(rates, patterns): log L_i(rate), which is -inf where a pattern is impossible."""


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

    @property
    def lengths(self) -> Floats:
        """(branches,)"""

    def expectation(self, distribution: RateDistribution) -> Expectation: ...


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
