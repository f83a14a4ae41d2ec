"""Starting points for an exact climb, found cheaply on a table of the site curves."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice, product

import numpy as np

from ratescape.fitting.classes import distinct
from ratescape.fitting.coordinates import given_rates_and_weights, shares_beside_invariant
from ratescape.fitting.estimate import Estimate
from ratescape.fitting.gamma import gamma_start, refine_gamma
from ratescape.fitting.mixture import MixtureFit, ladder, refine
from ratescape.likelihood.table import CurveTable
from ratescape.likelihood.trees import TreeCurves
from ratescape.models.rates import RateDistribution
from ratescape.models.strings import Given, RateSpec
from ratescape.runtime.lazy import slow_property

TABLE_TOLERANCE = 1e-3
_MAX_PLACINGS = 64


class Starts:
    """Starts at one setting of the lengths and Q. Their log-likelihoods are the table's, good for ranking."""

    def __init__(self, curves: TreeCurves, tolerance: float = TABLE_TOLERANCE) -> None:
        self.curves, self._tolerance = curves, tolerance
        self._ladders: dict[bool, tuple[Iterator[list[MixtureFit]], list[list[MixtureFit]]]] = {}

    @slow_property
    def table(self) -> CurveTable:
        """Few taxa give broad curves, and few sites tolerate more error, so both need fewer groups."""
        taxa, patterns = self.curves.patterns.states.shape
        return CurveTable(self.curves).coarsened(size=min(max(8 * taxa, patterns // 5, 80), 600))

    def free(self, classes: int, *, pinned: bool) -> list[Estimate]:
        """The local maxima with at most this many free classes, best first."""
        if pinned not in self._ladders:
            self._ladders[pinned] = ladder(self.table, pin_zero=pinned, tolerance=self._tolerance), []
        rungs, climbed = self._ladders[pinned]
        while len(climbed) < classes:
            climbed.append(next(rungs))
        return [
            Estimate(self.curves, distinct(fit.distribution, pinned=pinned), fit.log_likelihood)
            for fit in climbed[classes - 1]
        ]

    def partly_given(self, spec: RateSpec, *, scale_tree: bool) -> Estimate:
        """Given values take the places of classes of the free fit. Each way of doing so is tried.

        With `scale_tree`, a given rate can take any class's place, since the lengths make up the difference.
        """
        given_rates, _ = given_rates_and_weights(spec)
        if None not in given_rates:
            start = self._placed(spec, given_rates, [0.0] * len(given_rates), 0).distribution
            return self._scaled(start, (start.mean or 1.0) if scale_tree else 1.0)
        found = self.free(spec.classes, pinned=spec.invariant)[0].distribution
        k, first = len(given_rates), next(filter(None, given_rates), 0.0)
        pool = sorted([*found.rates, *(found.mean * 1.7**extra for extra in range(1, k))][:k])
        scales = [first / rate for rate in pool if rate and first and scale_tree] or [1.0]
        turns = range(given_rates.count(None) if any(spec.weights) else 1)
        tried = [
            (self._placed(spec, [rate and rate / scale for rate in given_rates], pool, turn), scale)
            for scale, turn in islice(product(scales, turns), _MAX_PLACINGS)
        ]
        best, scale = max(tried, key=lambda pair: pair[0].log_likelihood)
        rates = [
            scale * found if given is None else given
            for found, given in zip(best.distribution.rates, given_rates, strict=True)
        ]
        return self._scaled(RateDistribution(rates, best.distribution.weights), scale)

    def _scaled(self, distribution: RateDistribution, scale: float) -> Estimate:
        return Estimate(self.curves.at(lengths=self.curves.lengths / scale), distribution, -np.inf)

    def _placed(self, spec: RateSpec, given_rates: list[Given], pool: list[float], turn: int) -> Estimate:
        """Given rates displace the nearest of `pool`. The rest fill the free places, starting from `turn`."""
        pool, (_, given_weights) = list(pool), given_rates_and_weights(spec)
        for rate in given_rates:
            if rate is not None:
                pool.pop(int(np.abs(np.sqrt(pool) - rate**0.5).argmin()))
        pool = pool[turn:] + pool[:turn]
        rates = [pool.pop(0) if rate is None else rate for rate in given_rates]
        if shares_beside_invariant(spec):
            given_weights = [0.2, *(0.8 * (weight or 0.0) for weight in given_weights[1:])]
        each = (1 - sum(filter(None, given_weights))) / max(given_weights.count(None), 1)
        start = RateDistribution(rates, [each if weight is None else weight for weight in given_weights])
        if None not in given_rates:
            return Estimate(self.curves, start, -np.inf)
        rates_held, weights_held = (
            [j for j, value in enumerate(given) if value is not None]
            for given in (given_rates, given_weights)
        )
        fit = refine(
            self.table, start, fixed_rates=rates_held, fixed_weights=weights_held, tolerance=TABLE_TOLERANCE
        )
        return Estimate(self.curves, fit.distribution, fit.log_likelihood)

    def gamma(self, spec: RateSpec, *, free_scale: bool) -> Estimate:
        """+I and the shape compete for the slow sites, so both ends of that ridge are tried."""
        near = Estimate(self.curves, RateDistribution([1.0]), -np.inf)
        if not free_scale or not (spec.kind or spec.invariant):
            return gamma_start(near, spec, mean=1.0, invariant=0.0, alpha=spec.alpha)
        constant = self.curves.counts @ self.curves.patterns.is_constant() / self.curves.counts.sum()
        mean = self.free(1, pinned=False)[0].distribution.mean or 1e-3 / (self.curves.lengths.sum() or 1.0)
        fits = []
        for share, alpha in [(0.1, 0.5), (0.1, 0.04), (0.9, 2.0)][
            : 3 if spec.invariant else 1 if spec.kind == "GC" else 2
        ]:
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
