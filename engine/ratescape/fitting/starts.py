"""Starting points for an exact climb, found cheaply on a table of the site curves."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ratescape.fitting.classes import distinct
from ratescape.fitting.coordinates import given_rates_and_weights, shares_beside_invariant
from ratescape.fitting.estimate import Estimate
from ratescape.fitting.gamma import gamma_start, refine_gamma
from ratescape.fitting.mixture import MixtureFit, ladder, refine
from ratescape.likelihood.table import CurveTable
from ratescape.likelihood.trees import TreeCurves
from ratescape.models.rates import RateDistribution
from ratescape.models.strings import RateSpec
from ratescape.runtime.lazy import slow_property

TABLE_TOLERANCE = 1e-3


class Starts:
    """Starts at one setting of the lengths and Q. Their log-likelihoods are the table's, good for ranking."""

    def __init__(self, curves: TreeCurves) -> None:
        self.curves = curves
        self._ladders: dict[bool, tuple[Iterator[list[MixtureFit]], list[list[MixtureFit]]]] = {}

    @slow_property
    def table(self) -> CurveTable:
        return CurveTable(self.curves).coarsened()

    def free(self, classes: int, *, pinned: bool) -> list[Estimate]:
        """The local maxima with at most this many free classes, best first."""
        if pinned not in self._ladders:
            self._ladders[pinned] = ladder(self.table, pin_zero=pinned, tolerance=TABLE_TOLERANCE), []
        rungs, climbed = self._ladders[pinned]
        while len(climbed) < classes:
            climbed.append(next(rungs))
        return [
            Estimate(self.curves, distinct(fit.distribution, pinned=pinned), fit.log_likelihood)
            for fit in climbed[classes - 1]
        ]

    def partly_given(self, spec: RateSpec) -> Estimate:
        """Given values take the places of the nearest classes of the free fit."""
        given_rates, given_weights = given_rates_and_weights(spec)
        k = len(given_rates)
        if None not in given_rates:
            pool = [0.0] * k
        else:
            found = self.free(spec.classes, pinned=spec.invariant)[0].distribution
            pool = sorted([*found.rates, *(found.mean * 1.7**extra for extra in range(1, k))][:k])
        for rate in given_rates:
            if rate is not None:
                pool.pop(int(np.abs(np.sqrt(pool) - rate**0.5).argmin()))
        rates = [pool.pop(0) if rate is None else rate for rate in given_rates]
        if shares_beside_invariant(spec):
            weights = [0.2, *(0.8 * (weight or 0.0) for weight in given_weights[1:])]
            return Estimate(self.curves, RateDistribution(rates, weights), -np.inf)
        each = (1 - sum(filter(None, given_weights))) / max(given_weights.count(None), 1)
        start = RateDistribution(rates, [each if weight is None else weight for weight in given_weights])
        if None in given_rates:
            start = refine(
                self.table,
                start,
                fixed_rates=[j for j in range(k) if given_rates[j] is not None],
                fixed_weights=[j for j in range(k) if given_weights[j] is not None],
                tolerance=TABLE_TOLERANCE,
            ).distribution
        return Estimate(self.curves, start, -np.inf)

    def gamma(self, spec: RateSpec, *, free_scale: bool) -> Estimate:
        """+I and the shape compete for the slow sites, so both ends of that ridge are tried."""
        near = Estimate(self.curves, RateDistribution([1.0]), -np.inf)
        if not free_scale or not (spec.kind or spec.invariant):
            return gamma_start(near, spec, mean=1.0, invariant=0.0, alpha=spec.alpha)
        constant = self.curves.counts @ self.curves.patterns.is_constant() / self.curves.counts.sum()
        mean = self.free(1, pinned=False)[0].distribution.mean or 1e-3 / (self.curves.lengths.sum() or 1.0)
        fits = []
        for share, alpha in [(0.1, 0.5), (0.9, 2.0)][: 1 + spec.invariant]:
            start = gamma_start(near, spec, mean=1.3 * mean, invariant=share * constant + 1e-3, alpha=alpha)
            fits.append(refine_gamma(self.table, start, spec, free_scale=True))
        return max(fits, key=lambda fit: fit.log_likelihood)


def loosened(start: Estimate, spec: RateSpec) -> Estimate:
    """Free rates and weights moved just off 0, where a gradient would never move them."""
    given_rates, given_weights = given_rates_and_weights(spec)
    rates, weights = start.distribution.arrays()
    free_rates, free_weights = (
        np.array([value is None for value in given]) for given in (given_rates, given_weights)
    )
    np.maximum(rates, 1e-3 / (start.curves.lengths.sum() or 1.0), out=rates, where=free_rates)
    if free_weights.sum() > 1:
        share = 0.05 / start.curves.counts.sum()
        weights[free_weights] += share * (weights[free_weights].mean() - weights[free_weights])
    return replace(start, distribution=RateDistribution(rates, weights))
