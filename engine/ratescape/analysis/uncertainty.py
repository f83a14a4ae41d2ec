"""How well the data determine a fitted rate distribution, and how well it predicts sites that it has
not seen.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import islice

import numpy as np

from ratescape.analysis.flags import SATURATED_COST, cost_of_saturation
from ratescape.analysis.profiles import FreeClasses, Interval, class_intervals, gamma_intervals
from ratescape.fitting.classes import distinct
from ratescape.fitting.coordinates import shares_beside_invariant
from ratescape.fitting.estimate import Estimate
from ratescape.fitting.gamma import gamma_start, refine_gamma
from ratescape.fitting.joint import has_free_scale
from ratescape.fitting.mixture import ladder
from ratescape.likelihood.curves import log_likelihood, mix
from ratescape.likelihood.table import CurveTable
from ratescape.models.rates import RateDistribution
from ratescape.models.strings import RateSpec
from ratescape.runtime import limits
from ratescape.runtime.arrays import Floats
from ratescape.runtime.errors import whole_number
from ratescape.runtime.html import summary_html
from ratescape.runtime.progress import Step

FOLDS = 5
_FEWEST_GROUPS = 600
# Half the 95% point of chi-squared on the 2 degrees of freedom that a class adds.
_WORTH_A_CLASS = 2.996


@dataclass(frozen=True)
class Uncertainty:
    """95% profile `intervals`, and a pointwise 95% bootstrap band for the share of sites at or below
    each rate.

    `held_fixed` says what both are conditional on.
    """

    intervals: tuple[Interval, ...]
    band_rates: tuple[float, ...] = field(repr=False)
    band_low: tuple[float, ...] = field(repr=False)
    band_high: tuple[float, ...] = field(repr=False)
    replicates: int
    held_fixed: str

    def columns(self) -> dict[str, list[object]]:
        """The intervals as a table, ready for `pandas.DataFrame`."""
        names = {
            "quantity": "quantity",
            "class": "index",
            "estimate": "estimate",
            "low": "low",
            "high": "high",
        }
        return {title: [getattr(row, name) for row in self.intervals] for title, name in names.items()}

    def _repr_html_(self) -> str:
        return summary_html(f"95% profile-likelihood intervals. {self.held_fixed}", self.columns(), digits=4)


class Refitter:
    """Refits the rate part of one estimate to resampled sites, on a table that is exact at that estimate."""

    def __init__(self, estimate: Estimate, spec: RateSpec, table: CurveTable, *, fit_lengths: bool) -> None:
        self._estimate, self._spec, self._fit_lengths = estimate, spec, fit_lengths
        self._free_scale = has_free_scale(spec, fit_lengths=fit_lengths)
        self._relative = fit_lengths and self._free_scale
        self._classes = None
        if spec.kind == "R":
            distribution, used = estimate.distribution, spec
            if spec.is_all_free:
                distribution = distinct(distribution, pinned=spec.invariant)
                used = RateSpec.free(distribution.classes - spec.invariant, invariant=spec.invariant)
            self._classes = FreeClasses.of(distribution, used)
        self._table = self._coarsest_faithful(table)

    def uncertainty_steps(self, replicates: int, seed: int) -> Iterator[Step[Uncertainty]]:
        limits.REPLICATES.check(replicates := whole_number(replicates, "The number of replicates"))
        intervals = []
        for interval in self._intervals():
            intervals.append(interval)
            yield Step("Profile intervals")
        generator = np.random.default_rng(seed)
        draws = []
        for replicate in range(replicates):
            drawn = self._refit(_resampled(self._table, generator))
            draws.append(drawn.scaled(1 / drawn.mean) if self._relative and drawn.mean > 0 else drawn)
            yield Step("Bootstrap over sites", (replicate + 1) / replicates)
        band = (tuple(part.tolist()) for part in _band(draws))
        held_fixed = (
            "They hold the topology, Q and the relative branch lengths at their "
            "fitted values. The tree's overall "
            "length is free, and rates are relative to their mean."
            if self._relative
            else "They hold the tree, its branch lengths and Q fixed."
        )
        if shares_beside_invariant(self._spec):
            held_fixed += " The share of invariable sites is held too."
        result = Uncertainty(tuple(intervals), next(band), next(band), next(band), replicates, held_fixed)
        yield Step("Bootstrap over sites", 1.0, None, lambda: result)

    def held_out(self, folds: Floats) -> Floats:
        """(folds,): the exact log-likelihood of each fold's sites, with rates fitted to the other folds."""
        curves, scores = self._estimate.curves, []
        for test in folds:
            train = np.bincount(self._table.groups, curves.counts - test, len(self._table.counts))
            rates, weights = self._refit(self._table.with_counts(train.astype(float))).arrays()
            per_pattern = mix(curves.log_curves(rates), weights)[0]
            scores.append(test[test > 0] @ per_pattern[test > 0])
        return np.array(scores)

    def distinguishable_classes(self) -> int:
        """The fewest classes that fit not significantly worse than the estimate."""
        classes = distinct(self._estimate.distribution).classes
        if self._classes is not None:
            reached = self._classes.refit(self._table)[0]
        else:
            reached = log_likelihood(self._table, self._estimate.distribution)
        for fewer, fits in enumerate(islice(ladder(self._table, tolerance=1e-3), classes - 1), 1):
            if fits[0].log_likelihood > reached - _WORTH_A_CLASS:
                return fewer
        return classes

    def _intervals(self) -> Iterator[Interval]:
        if self._classes is None:
            yield from gamma_intervals(self._table, self._estimate, self._spec, free_scale=self._free_scale)
            return
        ascending = sorted(self._estimate.distribution.rates)
        saturated = cost_of_saturation(self._estimate) < SATURATED_COST
        for j, interval in class_intervals(self._table, self._classes, relative=self._relative):
            rate = self._classes.distribution.rates[j]
            # A saturated class drags the mean up with it, so its rate against that mean only seems bounded.
            if saturated and interval.quantity == "rate" and rate == ascending[-1]:
                interval = replace(interval, high=np.inf)
            yield replace(interval, index=1 + ascending.index(rate))

    def _coarsest_faithful(self, table: CurveTable) -> CurveTable:
        """Grouping curves flattens the likelihood, so use as many groups as it takes to keep its shape.

        The test is whether the fits to two resamples cost as much on the groups as on the whole table.
        """
        fitted, generator = self._estimate.distribution, np.random.default_rng(0)
        anchor = mix(self._estimate.curves.log_curves(fitted.rates), fitted.weights)[0]

        def keeps_shape(coarse: CurveTable) -> bool:
            other = self._refit(_resampled(coarse, generator))
            costs = [log_likelihood(each, fitted) - log_likelihood(each, other) for each in (coarse, table)]
            return abs(costs[0] - costs[1]) < 0.03 + 0.04 * abs(costs[1])

        size = _FEWEST_GROUPS
        while 1.5 * size < len(table.counts):
            coarse = table.coarsened(anchor, size)
            if keeps_shape(coarse) and keeps_shape(coarse):
                return coarse
            size *= 4
        return table

    def _refit(self, table: CurveTable) -> RateDistribution:
        estimate = self._estimate
        if self._classes is not None:
            return self._classes.refit(table)[1]
        if self._spec.invariant and estimate.distribution.weights[0] < 1e-3:  # a share at 0 would stay there
            mean = estimate.distribution.mean
            estimate = gamma_start(estimate, self._spec, mean=mean, invariant=1e-3, alpha=estimate.alpha)
        return refine_gamma(table, estimate, self._spec, free_scale=self._free_scale).distribution


def _resampled(table: CurveTable, generator: np.random.Generator) -> CurveTable:
    sites = table.counts.sum()
    return table.with_counts(generator.multinomial(round(sites), table.counts / sites).astype(float))


def split_sites(counts: Floats, seed: int) -> Floats:
    """(FOLDS, patterns): the sites dealt at random into folds of equal size."""
    sites = np.random.default_rng(seed).permutation(np.repeat(np.arange(len(counts)), counts.astype(int)))
    return np.array(
        [np.bincount(sites[fold::FOLDS], minlength=len(counts)) for fold in range(FOLDS)], dtype=float
    )


def _band(draws: list[RateDistribution]) -> tuple[Floats, Floats, Floats]:
    """At rate 0, and across the rates that hold any real weight."""
    arrays = [draw.ascending().arrays() for draw in draws]
    used = np.concatenate([rates[(rates > 0) & (weights > 1e-4)] for rates, weights in arrays])
    used = used if len(used) else np.ones(1)
    grid = np.append(0.0, np.geomspace(np.quantile(used, 0.002) / 1.5, np.quantile(used, 0.998) * 1.5, 400))
    shares = [
        np.append(0, np.cumsum(weights))[np.searchsorted(rates, grid, "right")] for rates, weights in arrays
    ]
    low, high = np.clip(np.quantile(shares, [0.025, 0.975], axis=0), 0, 1)
    return grid, low, high
