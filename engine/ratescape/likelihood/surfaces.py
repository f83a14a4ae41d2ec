"""The log-likelihood over a grid of two rates, from any site curves: a slice, or a profile over f."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ratescape.likelihood.curves import SiteCurves, mix
from ratescape.likelihood.surface_kernels import FLOOR, fill_rows
from ratescape.models.rates import RateDistribution
from ratescape.runtime import limits
from ratescape.runtime.arrays import Floats, Ints
from ratescape.runtime.errors import InputError
from ratescape.runtime.tables import Tabular
from ratescape.runtime.threads import parallel_map

Span = tuple[float, float]

# Tuning values. No derivation is recorded for them: take them as found by trial.
_AFFORDABLE_TERMS = 2e7  # nodes x nodes x patterns that keep up with a slider
_COST_OF_A_LOGARITHM = 4  # in terms; a pattern with up to three sites needs none
_FEWEST_NODES = 81
# Half the nodes may misjudge the rest by this much near the peak, plus a share of any further depth.
_NEAR_PEAK, _ERROR_NEAR_PEAK, _ERROR_SHARE = 20.0, 0.35, 0.2
_ROWS_PER_TASK = 12
_TERMS_WORTH_THREADS = 2e6


@dataclass(frozen=True, eq=False)
class Surface(Tabular):
    """`log_likelihood[j, i]` is at `rates1[i]` and `rates2[j]`, where the first class has `weight1[j, i]`.

    `weight1` is one number on a slice. The axes are evenly spaced, in the logarithm if `log`.
    """

    rates1: Floats
    rates2: Floats
    log_likelihood: Floats
    weight1: Floats | float
    log: bool = False

    @property
    def peak(self) -> float:
        return float(self.log_likelihood.max())

    @property
    def summit(self) -> tuple[float, float, float]:
        """The two rates and the first weight at the highest grid point."""
        row, column = np.unravel_index(self.log_likelihood.argmax(), self.log_likelihood.shape)
        weight = np.broadcast_to(self.weight1, self.log_likelihood.shape)[row, column]
        return float(self.rates1[column]), float(self.rates2[row]), float(weight)

    def clipped(self, rate1: ArrayLike, rate2: ArrayLike) -> tuple[Floats, Floats]:
        """Where points are drawn: those beyond an axis sit at its end."""
        return np.clip(rate1, *self.rates1[[0, -1]]), np.clip(rate2, *self.rates2[[0, -1]])

    def _repr_html_(self) -> str:
        return f"<p>{self.sentence()}</p>"  # the table has tens of thousands of rows

    def sentence(self) -> str:
        rate1, rate2, weight1 = self.summit
        return (
            f"A {len(self.rates1)} × {len(self.rates2)} surface, highest ({self.peak:.3f}) at "
            f"rates {rate1:.4g} and {rate2:.4g} with first weight {weight1:.3g}."
        )

    def columns(self) -> dict[str, list[Any]]:
        """One row for each grid point."""
        rate1, rate2, weight1 = np.broadcast_arrays(self.rates1, self.rates2[:, None], self.weight1)
        grids = {"rate1": rate1, "rate2": rate2, "weight1": weight1, "log_likelihood": self.log_likelihood}
        return {name: values.ravel().tolist() for name, values in grids.items()}


class SurfaceGrid:
    """Site curves evaluated once along two axes, from which any number of surfaces are cheap.

    Surfaces have `size` points a side. They are exact at `nodes` of those, and monotone cubics fill in the
    rest, so no point rises above the true maximum. Unless `nodes` is given, they are doubled until the
    surface is within 0.2 of exact wherever it is within 20 of its peak. For pairs, every point is a node.
    No site counts as more than 690 log units below its best on the grid, so values are always finite.
    """

    def __init__(
        self,
        curves: SiteCurves,
        span: Span,
        span2: Span | None = None,
        *,
        size: int = 200,
        log: bool = False,
        nodes: int | None = None,
    ) -> None:
        limits.GRID_SIZE.check(size)
        self._curves, self._size, self._log = curves, size, log
        self._spans = span, span2 or span
        for low, high in self._spans:
            if not 0 <= low < high < math.inf or (log and low == 0):
                least = "above 0" if log else "0 or more"
                raise InputError(f"An axis must rise through finite rates, {least}, not {low:g} to {high:g}.")
        self._seen = np.flatnonzero(curves.counts > 0)
        self._counts = np.asarray(curves.counts[self._seen], dtype=float)
        terms = np.where(np.isin(self._counts, (1, 2, 3)), 1, _COST_OF_A_LOGARITHM).sum()
        affordable = max(math.isqrt(int(_AFFORDABLE_TERMS / max(terms, 1))), _FEWEST_NODES)
        self._may_refine = nodes is None
        self._set_nodes(nodes or affordable)

    def _set_nodes(self, nodes: int) -> None:
        self.nodes = min(nodes, self._size)
        if self.nodes < 4:
            raise InputError(f"A surface needs at least 4 points on a side, not {self.nodes}.")
        self._places = np.linspace(0, self._size - 1, self.nodes).round().astype(int)
        rates1, rates2 = (rates[self._places] for rates in self._axes())
        first = self._log_curves(rates1)
        second = first.copy() if self._spans[0] == self._spans[1] else self._log_curves(rates2)
        self._best = np.maximum(np.maximum(first.max(axis=0), second.max(axis=0)), -1e6)
        for curves in first, second:  # in place, since a long alignment makes them large
            np.exp(np.subtract(curves, self._best, out=curves), out=curves)
        self._first, self._second = np.ascontiguousarray(first.T), second

    def _log_curves(self, rates: Floats) -> Floats:
        return self._curves.log_curves(rates).take(self._seen, axis=1)

    def slice(self, weight1: float) -> Surface:
        """Two classes, with the weight of the first held at `weight1`."""
        return self.through(RateDistribution((1, 1), (weight1, 1 - weight1)))

    def profile(self) -> Surface:
        """Two classes, with the weight maximised out at each point."""
        return self.through(RateDistribution((1, 1)), profile=True)

    def through(
        self, distribution: RateDistribution, classes: tuple[int, int] = (0, 1), *, profile: bool = False
    ) -> Surface:
        """Vary the rates of two `classes`, and hold the others. A profile shares the two's weight freely."""
        if classes[0] == classes[1] or not all(0 <= index < distribution.classes for index in classes):
            raise InputError(f"Choose two different classes of the {distribution.classes}.")
        values, weight1 = self._at_nodes(distribution, classes, profile)
        while self._may_refine and self.nodes < self._size and not _interpolates_well(values, self._places):
            self._set_nodes(2 * self.nodes - 1)
            values, weight1 = self._at_nodes(distribution, classes, profile)
        points = np.arange(self._size)
        return Surface(
            *self._axes(),
            _interpolated(values, self._places, points),
            _interpolated(weight1, self._places, points) if profile else distribution.weights[classes[0]],
            self._log,
        )

    def _at_nodes(
        self, distribution: RateDistribution, classes: tuple[int, int], profile: bool
    ) -> tuple[Floats, Floats]:
        """The exact log-likelihood, and the weight of the first of `classes`."""
        rates, weights = distribution.arrays()
        shared = float(weights[list(classes)].sum())
        held = np.setdiff1d(np.flatnonzero(weights), classes)
        rest = np.full(len(self._seen), -np.inf)
        if len(held):
            rest, _ = mix(self._log_curves(rates[held]), weights[held])
        best = np.maximum(self._best, rest)
        scale, rest = shared * np.exp(self._best - best), np.exp(rest - best) + FLOOR

        shares = np.full((self.nodes, self.nodes), weights[classes[0]] / shared if shared else 0.5)
        values = np.empty_like(shares)

        def fill(start: int) -> None:
            rows = np.s_[start : start + _ROWS_PER_TASK]
            second = self._second[rows]
            fill_rows(self._first, second, scale, rest, self._counts, profile, shares[rows], values[rows])

        starts = range(0, self.nodes, _ROWS_PER_TASK)
        if values.size * len(rest) > _TERMS_WORTH_THREADS:
            parallel_map(fill, starts)
        else:
            for start in starts:
                fill(start)
        return values + np.sum(self._counts * best), shared * shares

    def _axes(self) -> tuple[Floats, Floats]:
        spaced = np.geomspace if self._log else np.linspace
        return spaced(*self._spans[0], self._size), spaced(*self._spans[1], self._size)


def _interpolated(values: Floats, places: Ints, points: Ints) -> Floats:
    """From a square of `values` at `places` to one at `points`. A spline would overshoot beside a cliff."""
    if len(places) == len(points):
        return values
    from scipy.interpolate import PchipInterpolator

    along_rows = PchipInterpolator(places, values, axis=1)(points)
    return PchipInterpolator(places, along_rows, axis=0)(points)


def _interpolates_well(values: Floats, places: Ints) -> bool:
    """Whether every second node predicts the rest. Using all then cuts the error by half or more."""
    half = np.append(np.arange(0, len(places) - 1, 2), len(places) - 1)
    predicted = _interpolated(values[np.ix_(half, half)], places[half], places)
    extra_depth = np.maximum(values.max() - _NEAR_PEAK - np.maximum(values, predicted), 0)
    return bool((np.abs(predicted - values) <= _ERROR_NEAR_PEAK + _ERROR_SHARE * extra_depth).all())
