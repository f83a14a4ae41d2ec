"""The fitted distribution of rates."""

from collections.abc import Sequence
from typing import Any

import holoviews as hv
import numpy as np

from ratescape.analysis.diagnostics import alternative
from ratescape.analysis.result import Fit, Result, as_fit
from ratescape.analysis.uncertainty import Uncertainty
from ratescape.models.rates import RateDistribution
from ratescape.runtime.arrays import Floats
from ratescape_explorer.plots.fit.axes import RATE, RateAxis, framed
from ratescape_explorer.plots.style import ESTIMATE, SERIES

_SHARE = hv.Dimension("share", label="Share of sites at or below γ")
_WEIGHT = hv.Dimension("weight", label="Weight f (share of sites)")
_DENSITY = hv.Dimension("density", label="Share of sites per tenfold of rate")


def classes_of(fit: Fit) -> RateDistribution:
    """One class for each distinct rate, ascending."""
    return fit.distribution.distinct(pinned=fit.spec.rates.invariant)


def class_name(fit: Fit, rate: float) -> str:
    """The number of the class with this rate, from 1, or the numbers of all that share it, such as "1–2"."""
    numbers = [number for number, other in enumerate(fit.rates, 1) if other == rate]
    return "–".join(map(str, dict.fromkeys([numbers[0], numbers[-1]])))


def class_bounds(fit: Fit, uncertainty: Uncertainty | None, quantity: str) -> Floats:
    """(2, classes): the ends of each class's interval for "rate" or "weight". NaN where it has none."""
    intervals = uncertainty.intervals if uncertainty else ()
    ends = {
        fit.rates[row.index - 1]: (row.low, row.high)
        for row in intervals
        if row.index and row.quantity == quantity
    }
    return np.array([ends.get(rate, (np.nan, np.nan)) for rate in classes_of(fit).rates]).T


def distribution_plot(
    result: Result,
    uncertainty: Uncertainty | None = None,
    *,
    against: Sequence[Fit] | None = None,
    height: int = 300,
) -> hv.Overlay:
    """The cumulative distribution, with the band of `fit.uncertainty()` if that is given.

    It is drawn `against` other fits: by default, the best gamma on the same tree and Q.
    """
    fit = as_fit(result)
    axis, layers = _axis(fit), []
    if uncertainty:
        rates = np.append(uncertainty.band_rates, np.inf)
        low, high = (np.append(edge, edge[-1]) for edge in (uncertainty.band_low, uncertainty.band_high))
        steps = np.repeat(axis.place(rates), 2)[1:], np.repeat(low, 2)[:-1], np.repeat(high, 2)[:-1]
        band = hv.Area(steps, RATE, [_SHARE, "high"], label="95% band")
        layers.append(band.opts(color=ESTIMATE.colour, fill_alpha=0.2, line_alpha=0))
    for index, other in enumerate([alternative(fit)] if against is None else against):
        label = "Best gamma" if other.name == "GC" else other.name
        style = {"color": SERIES[index % len(SERIES)], "line_width": 2, "line_dash": "dashed"}
        layers.append(hv.Curve(_cumulative(other, axis), RATE, _SHARE, label=label).opts(**style))
    layers.append(hv.Curve(_cumulative(fit, axis), RATE, _SHARE, label=fit.name).opts(**ESTIMATE.line))
    return framed(layers, height, ylim=(-0.02, 1.02), **axis.options())


def classes_plot(result: Result, uncertainty: Uncertainty | None = None, *, height: int = 300) -> hv.Overlay:
    """Each class at its rate and weight, with the intervals of `fit.uncertainty()`. For +GC, a density."""
    fit = as_fit(result)
    axis = _axis(fit)
    if _is_continuous(fit):
        edges = np.geomspace(axis.low, axis.high, 300)
        density = np.diff(fit.cumulative(edges)) / np.diff(np.log10(edges))
        area = hv.Area((np.sqrt(edges[1:] * edges[:-1]), density), RATE, _DENSITY, label="Density")
        area.opts(color=ESTIMATE.colour, fill_alpha=0.2, line_color=ESTIMATE.colour, line_width=2)
        return framed([area], height, ylim=(0, 1.1 * density.max()), **axis.options())
    rates, weights = classes_of(fit).arrays()
    x, ends = axis.place(rates), [RATE, _WEIGHT, "rate_end", "weight_end"]
    stems = hv.Segments((x, 0 * weights, x, weights), ends)
    layers: list[Any] = [stems.opts(color=ESTIMATE.colour, line_width=7, alpha=0.2)]
    (left, right), (bottom, top) = (class_bounds(fit, uncertainty, name) for name in ("rate", "weight"))
    bars = np.hstack([[axis.place(left), weights, axis.place(right), weights], [x, bottom, x, top]]).T
    bars = bars[np.isfinite(bars).all(axis=1)]
    if len(bars):
        layers.append(
            hv.Segments(bars, ends, label="95% intervals").opts(color=ESTIMATE.colour, line_width=1.5)
        )
    points = hv.Scatter((x, weights, rates), RATE, [_WEIGHT, "value"], label="Class")
    layers.append(points.opts(**ESTIMATE.points, hover_tooltips=[("rate", "@value"), ("weight", "@weight")]))
    return framed(layers, height, ylim=(0, 1.12 * np.nanmax([weights, top])), **axis.options())


def _is_continuous(fit: Fit) -> bool:
    return fit.spec.rates.is_continuous and fit.distribution.mean > 0


def _axis(fit: Fit) -> RateAxis:
    if not _is_continuous(fit):
        return RateAxis.around(classes_of(fit).rates, margin=4)
    rates = np.append(0, fit.distribution.mean * np.geomspace(1e-9, 1e4, 2000))
    shares = fit.cumulative(rates)
    slow, fast = np.interp(shares[0] + (1 - shares[0]) * np.array([0.03, 0.995]), shares, rates)
    return RateAxis.around([max(slow, fast / 1e5), fast, *[0.0] * fit.spec.rates.invariant], margin=2)


def _cumulative(fit: Fit, axis: RateAxis) -> tuple[Floats, Floats]:
    if _is_continuous(fit):
        rates = np.append([0.0] * axis.zero, np.geomspace(axis.low, axis.high, 200))
        return axis.place(rates), fit.cumulative(rates)
    rates, weights = fit.distribution.arrays()
    x = np.concatenate([axis.limits[:1], np.repeat(axis.place(rates), 2), axis.limits[1:]])
    return x, np.repeat(np.append(0, np.cumsum(weights)), 2)
