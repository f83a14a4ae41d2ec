"""Site curves tabulated once and interpolated. For search and pictures, never for a reported number."""

import math
from copy import copy

import numpy as np
from numpy.typing import ArrayLike

from ratescape.likelihood.curves import SiteCurves, rate_grid
from ratescape.likelihood.grouping import group_curves, merge_curves
from ratescape.runtime.arrays import Floats, Ints, Singles
from ratescape.runtime.jit import kernel
from ratescape.runtime.threads import parallel_map

_FLOOR = -1e6
# From the first three Taylor coefficients at 0 and at 1 to the quintic that has them.
_HERMITE = np.linalg.inv(
    [
        [math.comb(power, order) * end ** max(power - order, 0) for power in range(6)]
        for end in (0, 1)
        for order in range(3)
    ]
)


class CurveTable:
    """Quintic Hermite splines of log L_i against log rate. Rate 0 is kept apart, in `at_zero`.

    `values` is (rates, patterns): the exact log curves at `rates`, in single precision.
    """

    def __init__(self, curves: SiteCurves, *, fine: bool = False) -> None:
        self.counts = curves.counts
        self.lengths = curves.lengths
        self.rates = rates = rate_grid(curves, fine=fine)
        self.groups: Ints = np.arange(len(self.counts))
        self._knots = np.log(rates)
        self._pieces = _pieces(self._knots)
        self.at_zero = curves.log_curves([0.0])[0]
        self.values = np.empty((len(rates), len(self.counts)), dtype=np.float32)
        batch = max(2, 500_000 // len(self.counts))
        for start in range(0, len(rates), batch):
            rows = slice(start, start + batch)
            np.maximum(curves.log_curves(rates[rows]), _FLOOR, out=self.values[rows], casting="same_kind")

    def log_curves(self, rates: ArrayLike) -> Floats:
        return self._interpolate(np.array(rates, dtype=float, ndmin=1), 1)[0]

    def log_derivatives(self, rates: Floats) -> Floats:
        return self._interpolate(rates, 3)

    def with_counts(self, counts: Floats) -> "CurveTable":
        """The same curves for resampled sites."""
        table = copy(self)
        table.counts = counts
        return table

    def coarsened(self, reference: Floats | None = None, size: int = 600) -> "CurveTable":
        """At most `size` curves, each standing for a group of similar ones.

        A group averages L_i(rate) / L_i under a fit whose log L_i are `reference` (by default a rough
        one). The coarse likelihood then has the right value and slope at that fit, which matters where
        classes differ by a few units in a million. `groups` gives each pattern's curve in the new table.
        """
        if len(self.counts) <= size:
            return self
        anchor = self._rough_fit() if reference is None else reference
        group = group_curves(self.values, anchor, self.counts, np.isinf(self.at_zero), size)
        counts = np.maximum(self.counts, 1e-30)
        shares = counts / np.bincount(group, counts)[group]

        table = copy(self)
        table.groups, table.counts = group, np.bincount(group, self.counts).astype(float)

        def merge(rows: Singles) -> Floats:
            merged = np.empty((len(rows), len(table.counts)))
            merge_curves(rows, anchor, group, shares, merged)
            return merged

        at_zero = merge(np.maximum(self.at_zero, _FLOOR).astype(np.float32)[None])[0]
        table.at_zero = np.where(at_zero > _FLOOR / 2, at_zero, -np.inf)
        table.values = np.vstack(parallel_map(merge, np.array_split(self.values, 4))).astype(np.float32)
        return table

    def _rough_fit(self) -> Floats:
        """Each pattern's log-likelihood under weights on the knots, from some EM steps."""
        peak = self.values.max(axis=0)
        heights = self.values - peak
        np.exp(np.maximum(heights, -40, out=heights), out=heights)
        shares = (self.counts / self.counts.sum()).astype(np.float32)
        weights = np.full(len(heights), 1 / len(heights), dtype=np.float32)
        for _ in range(12):
            weights = np.maximum(weights * (heights @ (shares / (weights @ heights))) ** 1.5, 1e-12)
            weights /= weights.sum()
        return (np.log(weights @ heights) + peak).astype(float)

    def _interpolate(self, rates: Floats, orders: int) -> Floats:
        out = np.zeros((orders, len(rates), len(self.counts)))
        _splines(self._knots, self._pieces, self.values, self.at_zero, rates, out)
        return out


def _pieces(knots: Floats) -> Floats:
    """(intervals, 6, knots): the coefficient of each power of the place in an interval, as weights on
    the values.

    Slopes and second derivatives at a knot come from the polynomial through its seven nearest knots. A cubic
    spline would be off by 1e-4 a site, which on a long alignment is enough to make false maxima.
    """
    n = len(knots)
    near = np.clip(np.arange(n) - 3, 0, n - 7)[:, None] + np.arange(7)
    taylor = np.linalg.inv((knots[near] - knots[:, None])[:, :, None] ** np.arange(7))
    terms = np.zeros((n, 3, n))
    np.put_along_axis(terms, near[:, None, :].repeat(3, axis=1), taylor[:, :3], axis=2)
    scales = np.diff(knots)[:, None, None] ** np.arange(3)[:, None]
    return _HERMITE @ np.concatenate([terms[:-1] * scales, terms[1:] * scales], axis=1)


@kernel
def _splines(
    knots: Floats, pieces: Floats, values: Singles, at_zero: Floats, rates: Floats, out: Floats
) -> None:
    """Write to `out` (orders, rates, patterns), which starts at 0, the log curves at `rates` (rates,).

    With three orders, their two derivatives by log rate follow. `knots` (knots,) are log rates, `pieces` is
    from `_pieces`, and `values` (knots, patterns) and `at_zero` (patterns,) are exact log curves.

    Above the last knot a curve is flat. Below the first it nears its value at 0, or is a power of the rate.
    """
    value = slope = bend = 0.0
    for index in range(len(rates)):
        x = min(math.log(rates[index]), knots[-1])
        if x < knots[0]:
            nearness = math.exp(x - knots[0])
            for pattern in range(len(at_zero)):
                first = np.float64(values[0, pattern])
                if at_zero[pattern] > _FLOOR:
                    # Both in single precision, so that rounding does not pass for a slope.
                    origin = np.float64(np.float32(at_zero[pattern]))
                    slope = bend = min(first - origin, 0.0) * nearness
                    value = origin + slope
                else:
                    slope, bend = max((values[1, pattern] - first) / (knots[1] - knots[0]), 0.5), 0.0
                    value = first + slope * (x - knots[0])
                for order in range(len(out)):
                    out[order, index, pattern] = (value, slope if nearness > 0.0 else 0.0, bend)[order]
            continue
        left = 0
        while x > knots[left + 1]:
            left += 1
        gap = knots[left + 1] - knots[left]
        place = (x - knots[left]) / gap
        for knot in range(max(left - 6, 0), min(left + 7, len(knots))):
            value = slope = bend = 0.0
            for power in range(5, -1, -1):
                bend = bend * place + 2 * slope
                slope = slope * place + value
                value = value * place + pieces[left, power, knot]
            for order in range(len(out)):
                weight = (value, slope / gap, bend / gap**2)[order]
                if weight != 0.0:
                    for pattern in range(len(at_zero)):
                        out[order, index, pattern] += weight * values[knot, pattern]
