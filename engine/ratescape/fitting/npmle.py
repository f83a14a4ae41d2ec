"""The ceiling: the maximum likelihood over all rate distributions, for one tree and Q.

The gradient function D(r) = sum_i L_i(r) / L_i - n is the slope of the log-likelihood towards a new class
at rate r. The log-likelihood is concave in the distribution, so no distribution gains more than max D.
The maximum is found by Wang's (2007) constrained Newton method: add the peaks of D, then solve for weights.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from ratescape.likelihood.curves import SiteCurves, mix, rate_grid
from ratescape.models.rates import RateDistribution
from ratescape.optimisers.weights import newton_step
from ratescape.runtime.arrays import Floats
from ratescape.runtime.progress import Step
from ratescape.runtime.tables import Tabular

MAX_GAP = 0.1
_TARGET_GAP = 0.01
_MAX_ITERATIONS = 100


@dataclass(frozen=True)
class Ceiling(Tabular):
    """The best rate distribution of any shape. None scores more than `gap` above its `log_likelihood`.

    `gap` is the largest D(r) found by exact passes, at rate 0 and across `checked_rates`. `gradient` is D at
    the rates in `grid`, and `start_gradient` is the same for the fit that this was measured from.
    """

    log_likelihood: float
    rates: tuple[float, ...]
    weights: tuple[float, ...]
    gap: float
    grid: tuple[float, ...] = field(repr=False)
    gradient: tuple[float, ...] = field(repr=False)
    start_gradient: tuple[float, ...] = field(repr=False)

    @property
    def converged(self) -> bool:
        return self.gap <= MAX_GAP

    @property
    def checked_rates(self) -> tuple[float, float]:
        return self.grid[1], self.grid[-1]

    def sentence(self) -> str:
        low, high = self.checked_rates
        return (
            "While these branch lengths and Q are held fixed, no rate distribution scores above "
            f"{self.log_likelihood + self.gap:.2f}; the best found has {len(self.rates)} "
            f"class{'es' * (len(self.rates) > 1)} and is within {self.gap:.2g} of that "
            f"(checked at rate 0 and from {low:.1e} to {high:.1e})."
        )

    def columns(self) -> dict[str, list[float]]:
        return {"rate": list(self.rates), "weight": list(self.weights)}


def ceiling_steps(curves: SiteCurves, start: RateDistribution) -> Iterator[Step[Ceiling]]:
    """Climb from `start`, which the result never falls below."""
    stage, counts = "Ceiling over all rate distributions", curves.counts
    rates, weights = start.arrays()
    grid = np.append(0.0, rate_grid(curves, fine=True))
    on_grid = np.empty((len(grid), len(counts)))
    at_start = mix(curves.log_curves(rates), weights)[0]
    start_gradient = np.empty(len(grid))
    for batch in np.array_split(np.arange(len(grid)), 16):
        on_grid[batch] = curves.log_curves(grid[batch])
        start_gradient[batch] = np.exp(np.minimum(on_grid[batch] - at_start, 600)) @ counts - counts.sum()
        yield Step(stage)
    # Each curve is kept relative to its peak, which the best distribution comes within a factor n of.
    anchor = on_grid.max(axis=0)
    on_grid -= anchor
    np.exp(np.maximum(on_grid, -80, out=on_grid), out=on_grid)

    def ratios(at: Floats) -> Floats:
        return np.exp(np.maximum(curves.log_curves(at) - anchor, -80))

    def survey(mixed: Floats) -> tuple[Floats, Floats, Floats, float]:
        """D on the grid, its peaks, their curves, and the largest exact D."""
        heights = on_grid @ (counts / mixed)
        peaks = _peaks(grid, heights)
        at_peaks = ratios(peaks)
        return (
            heights - counts.sum(),
            peaks,
            at_peaks,
            max(*heights, *at_peaks @ (counts / mixed)) - counts.sum(),
        )

    def result(rates: Floats, weights: Floats, mixed: Floats, gradient: Floats, gap: float) -> Step[Ceiling]:
        rates, same = np.unique(rates, return_inverse=True)
        arrays = rates, np.bincount(same, weights), grid, gradient, start_gradient
        (rates_, weights_, *on_the_grid) = (tuple(array.tolist()) for array in arrays)
        value = float(counts @ (anchor + np.log(mixed)))
        ceiling = Ceiling(value, rates_, weights_, max(float(gap), 0.0), *on_the_grid)
        return Step.holding(ceiling, stage, log_likelihood=value)

    support = ratios(rates)
    if start_gradient.max() > 100 * counts.sum():
        rates, weights, support = _spread_over_grid(rates, weights, support, grid, on_grid, counts)
    for _ in range(_MAX_ITERATIONS):
        mixed = weights @ support
        gradient, peaks, at_peaks, gap = survey(mixed)
        yield result(rates, weights, mixed, gradient, gap)
        if gap < _TARGET_GAP:
            break
        new = ~np.isin(peaks, rates)
        rates, support = np.append(rates, peaks[new]), np.vstack([support, at_peaks[new]])
        weights = newton_step(support, counts, np.append(weights, np.zeros(new.sum())))
        rates, support, weights = rates[weights > 0], support[weights > 0], weights[weights > 0]

    # The method closes in on each rate from both sides. One class in between is as good, and easier to read.
    merged_rates, merged_weights = _merge_neighbours(rates, weights, grid)
    if len(merged_rates) < len(rates):
        support = ratios(merged_rates)
        for _ in range(3):
            merged_weights = newton_step(support, counts, merged_weights)
        merged = merged_weights @ support
        gradient, _, _, gap = survey(merged)
        if gap < MAX_GAP / 2 and counts @ (np.log(merged) + anchor - at_start) >= 0:
            used = merged_weights > 0
            yield result(merged_rates[used], merged_weights[used], merged, gradient, gap)


def gradient_at_classes(curves: SiteCurves, distribution: RateDistribution) -> Floats:
    """D at the distribution's own rates, where it is 0 if the weights are at their maximum."""
    rates, weights = distribution.arrays()
    return mix(curves.log_curves(rates), weights)[1] @ curves.counts / weights - curves.counts.sum()


def _peaks(grid: Floats, heights: Floats) -> Floats:
    """The rates at which D + n has a local maximum, the two ends included."""
    from scipy.interpolate import make_interp_spline

    knots = np.log(grid[1:])
    dense = np.interp(np.linspace(0, len(knots) - 1, 200 * len(knots)), np.arange(len(knots)), knots)
    values = make_interp_spline(knots, np.log(heights[1:]), k=5)(dense)
    inner = 1 + np.flatnonzero((values[1:-1] > values[:-2]) & (values[1:-1] >= values[2:]))
    inner = inner[np.argsort(-values[inner])[:60]]
    return np.concatenate([[0.0], np.exp(dense[inner]), grid[-1:]])


def _spread_over_grid(
    rates: Floats, weights: Floats, support: Floats, grid: Floats, on_grid: Floats, counts: Floats
) -> tuple[Floats, Floats, Floats]:
    """Newton's method only doubles the likelihood of a badly served site at each step, so EM goes first."""
    support = np.vstack([support, on_grid])
    weights = np.append(weights * (1 - 1e-9), np.full(len(grid), 1e-9 / len(grid)))
    for _ in range(20):
        weights *= support @ (counts / (weights @ support)) / counts.sum()
    return np.append(rates, grid), weights, support


def _merge_neighbours(rates: Floats, weights: Floats, grid: Floats) -> tuple[Floats, Floats]:
    order = np.argsort(rates)
    rates, weights = rates[order], weights[order]
    places = np.interp(rates, grid, np.arange(len(grid)))
    group = np.cumsum(np.append(0, np.diff(places) > 0.5))
    totals = np.bincount(group, weights).astype(float)
    return np.bincount(group, weights * rates) / totals, totals
