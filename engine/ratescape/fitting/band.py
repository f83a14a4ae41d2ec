"""The band of all rate distributions that the data cannot reject, whatever their shape or number of classes.

On a fixed tree and Q the log-likelihood is concave in the distribution. So the share of sites below a rate
has a concave profile, and the band at that rate is where the profile is within 1.92 of its peak.
Distributions are weights on a grid of rates that is finer than any site curve is wide.
"""

import math

import numpy as np

from ratescape.likelihood.curves import HALF_CHI_SQUARED_95
from ratescape.likelihood.table import CurveTable
from ratescape.optimisers.weights import newton_step
from ratescape.runtime.arrays import Bools, Floats

# In log units: how far below its maximum a fit may stop, and how near the threshold an edge must be.
_GAP, _NEAR = 0.02, 0.05
_MAX_STEPS, _MAX_SHARES, _EM_STEPS = 60, 30, 20
_GROUPS = 2000
# The grid is twice as fine as the table, or has this many rates. On the table's own knots the profile falls
# up to 0.25 too far, since no class can lie between them.
_FEWEST_RATES = 190
_NEGLIGIBLE_SHARE = 1e-4
# A site is never less likely than this at any rate, against its best rate.
_FLOOR = -60.0
# In units of the fitted mean. The mean of rates cut off here is well determined, unlike that of all rates.
_CUT_OFF = 10
_NORMAL_95 = 1.96


class Band:
    """Safe to share between threads: every edge is found afresh from the nonparametric maximum."""

    def __init__(self, table: CurveTable) -> None:
        if len(table.counts) > 2 * _GROUPS:
            self._fit(table, table.rates)
            # Averaging curves round the maximum keeps it where it is, and can only widen the band.
            table = table.coarsened(np.log(self._weights @ self._curves) + self._best, _GROUPS)
        knots = np.arange(len(table.rates))
        places = np.linspace(0, knots[-1], max(2 * knots[-1] + 1, _FEWEST_RATES))
        self._fit(table, np.exp(np.interp(places, knots, np.log(table.rates))))

    def _fit(self, table: CurveTable, rates: Floats) -> None:
        """Find the nonparametric maximum on the grid."""
        self._table, self._counts = table, table.counts
        self._rates = np.append(0.0, rates)
        self._best = np.maximum(table.values.max(axis=0), table.at_zero)
        self._curves = self._scaled(np.vstack([table.at_zero, table.log_curves(rates)]))
        weights = np.full(len(self._rates), 1 / len(self._rates))
        for _ in range(_EM_STEPS):  # Newton's method is slow to serve a site that the start neglects
            weights *= self._curves @ (self._counts / (weights @ self._curves)) / self._counts.sum()
        self._weights, self._peak, _ = self._maximise(
            self._curves, weights, np.zeros(len(weights), dtype=bool)
        )

    def edge(self, rate: float, side: int) -> float:
        """The least (-1) or greatest (1) share of sites at or below `rate`."""
        if rate >= self._rates[-1]:
            return 1.0
        # A class at this very rate can count as above it or as below it, so there is one for each.
        place = np.searchsorted(self._rates, rate, "right")
        curves = np.insert(self._curves, [place, place], self._scaled(self._table.log_curves(rate)), axis=0)
        below = np.arange(len(curves)) <= place
        share = self._greatest_share(curves, np.insert(self._weights, [place, place], 0), below == (side > 0))
        return share if side > 0 else 1 - share

    def plausible_means(
        self, mean_rate: float, replicates: int, generator: np.random.Generator
    ) -> tuple[float, float]:
        """From a fit's `mean_rate` to the nonparametric one, and beyond both by a bootstrap's 95% error."""
        near = np.convolve(self._weights > 0, np.ones(3), "same") > 0
        curves, weights = self._curves[near], self._weights[near]
        cut, sites = np.minimum(self._rates[near], _CUT_OFF * mean_rate), self._counts.sum()
        samples = (generator.multinomial(round(sites), self._counts / sites) for _ in range(replicates))
        means = np.array([newton_step(curves, counts.astype(float), weights) @ cut for counts in samples])
        own = float(weights @ cut) or mean_rate
        error = math.exp(_NORMAL_95 * math.sqrt(np.mean((means / own - 1) ** 2)))
        return min(mean_rate, own) / error, max(mean_rate, own) * error

    def _scaled(self, log_curves: Floats) -> Floats:
        return np.exp(np.clip(log_curves - self._best, _FLOOR, -_FLOOR))

    def _greatest_share(self, curves: Floats, weights: Floats, group: Bools) -> float:
        """Newton's method on the root of the profile's drop, which is nearly linear, within a bracket."""
        first = inside = float(weights[group].sum())
        outside, sites = math.inf, self._counts.sum()
        # The first guess is the edge that there would be if classes were observed.
        share = first + (2 * math.sqrt(first * max(1 - first, 0) * sites) + 2) / sites
        for _ in range(_MAX_SHARES):
            if inside > 1 - 2 * _NEGLIGIBLE_SHARE / math.sqrt(sites):
                return 1.0
            share = min(share, 1 - (1 - inside) / 20)
            moved, value, slope = self._maximise(
                curves, self._with_share(curves, weights, group, share), group
            )
            drop = max(self._peak - value, 1e-9)
            if drop < HALF_CHI_SQUARED_95:
                inside, weights = share, moved
            else:
                outside = share
            stride = 2 * (math.sqrt(HALF_CHI_SQUARED_95 * drop) - drop) / max(-slope, 1e-9)
            if abs(drop - HALF_CHI_SQUARED_95) < _NEAR or outside - inside < _NEGLIGIBLE_SHARE:
                return min(max(share + stride, inside), outside, 1.0)
            share += stride if drop > 2 * _GAP else 3 * (share - first)
            if not inside < share < outside:
                share = (inside + min(outside, 1)) / 2
        return min(outside, 1.0)

    def _with_share(self, curves: Floats, weights: Floats, group: Bools, share: float) -> Floats:
        """Rescaled so that `group` has this share. If it has none, its most useful class takes it."""
        inner, outer = weights * group, weights * ~group
        if not inner.any():
            inner[np.where(group, curves @ (self._counts / (weights @ curves)), -1).argmax()] = 1
        return share * inner / inner.sum() + (1 - share) * outer / outer.sum()

    def _maximise(self, curves: Floats, weights: Floats, group: Bools) -> tuple[Floats, float, float]:
        """The best weights with the same share in `group`, their log-likelihood, and its slope in it."""
        weights = weights.copy()
        for _ in range(_MAX_STEPS):
            mixed = weights @ curves
            heights = curves @ (self._counts / mixed)
            totals = np.bincount(group, weights, 2)
            means = np.bincount(group, weights * heights, 2) / np.maximum(totals, 1e-300)
            excess = heights - means[group.astype(int)]
            if totals @ [excess.max(where=members, initial=0) for members in (~group, group)] < _GAP:
                break
            padded = np.pad(excess, 1, constant_values=-np.inf)
            on_top = (
                (excess >= padded[:-2]) & (excess >= padded[2:])
                | (group != np.roll(group, 1))
                | (group != np.roll(group, -1))
            )
            used = (weights > 0) | (on_top & (excess > 0))
            weights[used] = newton_step(
                curves[used], self._counts, weights[used], group[used] if group.any() else None
            )
        return weights, float(self._counts @ np.log(mixed)), float(means[1] - means[0])
