"""Site curves tabulated once and interpolated. For search and pictures, never for a reported number."""

import math
from copy import copy
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from ratescape.likelihood.curves import SiteCurves, fine_rate_grid, rate_grid
from ratescape.runtime.arrays import Floats, Ints
from ratescape.runtime.jit import kernel
from ratescape.runtime.threads import parallel_map

_FLOOR = -1e6
_FEW_PATTERNS = 500


class CurveTable:
    """Natural cubic splines of log L_i against log rate. Rate 0 is kept apart, in `at_zero`.

    `values` is (rates, patterns): the exact log curves at `rates`, in single precision.
    """

    def __init__(self, curves: SiteCurves, *, fine: bool = False) -> None:
        self.counts = curves.counts
        self.lengths = curves.lengths
        self.rates = rates = fine_rate_grid(curves) if fine else rate_grid(curves)
        self.groups: Ints = np.arange(len(self.counts))
        self._knots = np.log(rates)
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
        self._bends  # noqa: B018  (computed once, before it is shared)
        table = copy(self)
        table.counts = counts
        return table

    def coarsened(self, reference: Floats | None = None) -> "CurveTable":
        """Some hundreds of curves, each standing for those with nearly the same centre and width.

        A group averages L_i(rate) / L_i under a fit whose log L_i are `reference` (by default a rough
        one). The coarse likelihood then has the right value and slope at that fit, which matters where
        classes differ by a few units in a million. `groups` gives each pattern's curve in the new table.
        """
        if len(self.counts) <= _FEW_PATTERNS:
            return self
        centre, width = self._centres_and_widths()
        width_bin = np.round(np.log(width) / 0.2)
        centre_bin = np.round(centre / np.clip(0.5 * np.exp(0.2 * width_bin), 0.03, 0.1))
        keys = (centre_bin * 1000 + width_bin) * 2 + np.isfinite(self.at_zero)
        group = np.unique(keys, return_inverse=True)[1]
        counts = np.maximum(self.counts, 1e-30)
        shares = counts / np.bincount(group, counts)[group]
        anchor = self._rough_fit() if reference is None else reference

        table = copy(self)
        vars(table).pop("_bends", None)
        table.groups, table.counts = group, np.bincount(group, self.counts).astype(float)

        def merge(rows: np.ndarray) -> Floats:
            merged = np.empty((len(rows), len(table.counts)))
            _merge(rows, anchor, group, shares, merged)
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

    def _centres_and_widths(self) -> tuple[Floats, Floats]:
        """The mean and SD of log rate under each curve. Peaks narrower than the knots are flattened first."""
        values, columns = self.values, np.arange(len(self.counts))
        top = values.argmax(axis=0)
        peak = values[top, columns]
        neighbours = (
            values[np.maximum(top - 1, 0), columns] + values[np.minimum(top + 1, len(values) - 1), columns]
        )
        sharpness = np.maximum(2 * peak - neighbours, 1)
        mass, first, second = np.zeros((3, len(columns)), dtype=np.float32)
        for knot, spacing, row in zip(
            self._knots.tolist(), np.gradient(self._knots).tolist(), values, strict=True
        ):
            density = np.exp(np.maximum((row - peak) / sharpness, -30)) * spacing
            mass += density
            first += density * knot
            second += density * knot**2
        centre = first / mass
        return centre.astype(float), np.sqrt(np.maximum(second / mass - centre**2, 1e-4) / sharpness).astype(
            float
        )

    @cached_property
    def _bends(self) -> np.ndarray:
        """Second derivatives at the knots, from the spline's tridiagonal equations."""
        gaps = np.diff(self._knots)
        slopes = np.diff(self.values, axis=0)
        slopes /= gaps[:, None]
        system = np.diag(gaps[:-1] + gaps[1:]) / 3 + (np.diag(gaps[1:-1], 1) + np.diag(gaps[1:-1], -1)) / 6
        bends = np.zeros_like(self.values)
        bends[1:-1] = np.linalg.inv(system).astype(np.float32) @ np.diff(slopes, axis=0)
        return bends

    def _interpolate(self, rates: Floats, orders: int) -> Floats:
        out = np.empty((orders, len(rates), len(self.counts)))
        _splines(self._knots, self.values, self._bends, self.at_zero, rates, out)
        return out


@kernel
def _splines(
    knots: Floats, values: Floats, bends: Floats, at_zero: Floats, rates: Floats, out: Floats
) -> None:
    """Below the first knot a curve is a power of the rate, or nears its value at 0. Above the last it is flat."""
    for index in range(len(rates)):
        if rates[index] <= 0.0:
            for order in range(len(out)):
                for pattern in range(len(at_zero)):
                    out[order, index, pattern] = 0.0 if order else np.float32(at_zero[pattern])
            continue
        x = min(math.log(rates[index]), knots[-1])
        left = 0
        while left < len(knots) - 2 and x > knots[left + 1]:
            left += 1
        gap = knots[left + 1] - knots[left]
        b = (x - knots[left]) / gap
        inside = max(b, 0.0)
        for order in range(len(out)):
            # Weights of the left value, the rise to the right one, and the two second derivatives.
            if order == 0:
                terms = 1.0, b, ((1 - b) ** 3 - 1 + b) * gap**2 / 6, (inside**3 - b) * gap**2 / 6
            elif order == 1:
                terms = 0.0, 1 / gap, (1 - 3 * (1 - b) ** 2) * gap / 6, (3 * inside**2 - 1) * gap / 6
            else:
                terms = 0.0, 0.0, 1 - b, inside
            for pattern in range(len(at_zero)):
                value = np.float64(values[left, pattern])
                out[order, index, pattern] = (
                    terms[0] * value
                    + terms[1] * (values[left + 1, pattern] - value)
                    + terms[2] * bends[left, pattern]
                    + terms[3] * bends[left + 1, pattern]
                )
            if b < 0.0:
                nearness = math.exp(x - knots[0])
                for pattern in range(len(at_zero)):
                    if at_zero[pattern] > _FLOOR:
                        # Both in single precision, so that rounding does not pass for a slope.
                        at_origin = np.float32(at_zero[pattern])
                        fall = min(np.float64(values[0, pattern]) - at_origin, 0.0) * nearness
                        out[order, index, pattern] = fall + (0.0 if order else at_origin)


@kernel
def _merge(rows: Floats, anchor: Floats, groups: Ints, shares: Floats, merged: Floats) -> None:
    """Each group's mean anchor, plus the log of its mean of exp(row - anchor)."""
    size = merged.shape[1]
    offsets = np.zeros(size)
    for pattern in range(len(groups)):
        offsets[groups[pattern]] += shares[pattern] * anchor[pattern]
    for row in range(len(rows)):
        peaks, sums = np.zeros(size), np.zeros(size)
        for group in range(size):
            peaks[group] = -math.inf
        for pattern in range(len(groups)):
            peaks[groups[pattern]] = max(peaks[groups[pattern]], rows[row, pattern] - anchor[pattern])
        for pattern in range(len(groups)):
            group = groups[pattern]
            sums[group] += shares[pattern] * math.exp(rows[row, pattern] - anchor[pattern] - peaks[group])
        for group in range(size):
            merged[row, group] = offsets[group] + peaks[group] + math.log(sums[group])
