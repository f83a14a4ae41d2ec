"""The fitted distribution of rates."""

from collections.abc import Sequence
from typing import Any

import holoviews as hv
import numpy as np
from numpy.typing import ArrayLike

from ratescape.analysis.diagnostics import alternative
from ratescape.analysis.fit_curves import observed_cumulative, reported_rates
from ratescape.analysis.result import Fit, Result, as_fit
from ratescape.analysis.uncertainty import Uncertainty
from ratescape.models.rates import RateDistribution
from ratescape.runtime.arrays import Bools, Floats
from ratescape_explorer.plots.fit.axes import RATE, RateAxis, framed
from ratescape_explorer.plots.style import ESTIMATE, MUTED, SERIES

_SHARE = hv.Dimension("share", label="Share of sites at or below γ")
_WEIGHT = hv.Dimension("weight", label="Weight f (share of sites)")
_DENSITY = hv.Dimension("density", label="Share of sites per tenfold of rate")
# In units of the mean rate: what the band's axis always holds, and how far anything may stretch one.
_ALWAYS_SHOWN, _FURTHEST = (0.05, 5.0), (1e-3, 100.0)
_SATURATED = {"fill_color": MUTED, "hover_tooltips": [("rate", "saturated"), ("weight", "@weight")]}
_LEVEL_BAND = 0.01  # beyond its axis, the band's outer edges change by less than this


def classes_of(fit: Fit) -> RateDistribution:
    """One class for each distinct rate, ascending."""
    return fit.distribution.distinct(pinned=fit.spec.rates.invariant)


def class_name(fit: Fit, rate: float) -> str:
    """The number of the class with this rate, from 1, or the numbers of all that share it, such as "1–2"."""
    numbers = [number for number, other in enumerate(fit.rates, 1) if other == rate]
    return "–".join(map(str, dict.fromkeys([numbers[0], numbers[-1]])))


def is_open(ends: ArrayLike) -> Bools:
    """The end of an interval that the data leave open is the bound of the quantity itself."""
    return np.isin(ends, (0.0, 1.0, np.inf))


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

    It is drawn `against` other fits: by default, the best gamma on the same tree and Q. A curve ends below 1
    by its saturated share. Under +ASC, all shares are of the variable sites.
    """
    fit = as_fit(result)
    rates = _main_rates(fit)
    share = _SHARE.clone(label="Share of variable sites ≤ γ") if fit.spec.variable_only else _SHARE
    rates = np.maximum(rates[np.isfinite(rates) & (rates > 0)], _FURTHEST[0] * fit.mean_rate)
    axis = RateAxis.around([*rates, *_band_span(fit, uncertainty)], margin=2)
    layers = []
    if uncertainty:
        band = hv.Area(_band_steps(uncertainty, axis), RATE, [share, "high"], label="95% band")
        layers.append(band.opts(color=ESTIMATE.colour, fill_alpha=0.2, line_alpha=0))
    for index, other in enumerate([alternative(fit)] if against is None else against):
        label = "Best gamma" if other.name == "GC" else other.name
        style = {"color": SERIES[index % len(SERIES)], "line_width": 2, "line_dash": "dashed"}
        layers.append(hv.Curve(_cumulative(other, axis), RATE, share, label=label).opts(**style))
    layers.append(hv.Curve(_cumulative(fit, axis), RATE, share, label=fit.name).opts(**ESTIMATE.line))
    return framed(layers, height, ylim=(-0.02, 1.02), **axis.options())


def _band_span(fit: Fit, uncertainty: Uncertainty | None) -> list[float]:
    """Rates that an axis must hold, to show where the band rises."""
    span = [0.0, *(np.array(_ALWAYS_SHOWN) * (fit.mean_rate or 1.0))]
    if uncertainty:
        rates, low, high = np.array([uncertainty.band_rates, uncertainty.band_low, uncertainty.band_high])
        span += [rates[high > high[0] + _LEVEL_BAND].min(initial=span[1])]
        span += [rates[low < low[-1] - _LEVEL_BAND].max(initial=span[2])]
    return span


def _band_steps(uncertainty: Uncertainty, axis: RateAxis) -> tuple[Floats, Floats, Floats]:
    """Between two of its rates, a share is at least the lower edge before, and at most the upper after."""
    rates, low, high = np.array([uncertainty.band_rates, uncertainty.band_low, uncertainty.band_high])
    kept = (rates == 0) | (rates > axis.low)
    places = axis.place(np.append(rates[kept], np.inf))
    return np.repeat(places, 2)[1:-1], np.repeat(low[kept], 2), np.repeat(np.append(high[kept][1:], 1), 2)


def classes_plot(result: Result, uncertainty: Uncertainty | None = None, *, height: int = 300) -> hv.Overlay:
    """Each class at its rate and weight, with the intervals of `fit.uncertainty()`. For +GC, a density.

    A saturated class stands at ∞, and a ring marks each end that the data leave open.
    """
    fit = as_fit(result)
    if _is_continuous(fit):
        axis = RateAxis.around(_main_rates(fit), margin=2)
        edges = np.geomspace(axis.low, axis.high, 300)
        density = np.diff(fit.cumulative(edges)) / np.diff(np.log10(edges))
        area = hv.Area((np.sqrt(edges[1:] * edges[:-1]), density), RATE, _DENSITY, label="Density")
        area.opts(color=ESTIMATE.colour, fill_alpha=0.2, line_color=ESTIMATE.colour, line_width=2)
        return framed([area], height, ylim=(0, 1.1 * density.max()), **axis.options())
    rates, weights = _main_rates(fit), np.array(classes_of(fit).weights)
    reach, (bottom, top) = (class_bounds(fit, uncertainty, name) for name in ("rate", "weight"))
    near = np.where(is_open(reach), reach, np.clip(reach, *np.array(_FURTHEST) * fit.mean_rate))
    axis = RateAxis.around([*rates, *near.ravel()], margin=2)
    x, (left, right), ends = axis.place(rates), axis.place(reach), [RATE, _WEIGHT, "rate_end", "weight_end"]
    stems = hv.Segments((x, 0 * weights, x, weights), ends)
    layers: list[Any] = [stems.opts(color=ESTIMATE.colour, line_width=7, alpha=0.2)]
    bars = np.hstack([[left, weights, right, weights], [x, bottom, x, top]]).T
    bars = bars[np.isfinite(bars).all(axis=1)]
    if len(bars):
        layers.append(
            hv.Segments(bars, ends, label="95% intervals").opts(color=ESTIMATE.colour, line_width=1.5)
        )
    tips = np.hstack([[left, weights], [right, weights], [x, bottom], [x, top]]).T
    if len(tips := tips[is_open([*reach.ravel(), *bottom, *top])]):
        rings = hv.Scatter(tips, RATE, _WEIGHT, label="Open end")
        layers.append(rings.opts(size=9, fill_alpha=0, line_color=ESTIMATE.colour, line_width=1.5))
    tooltips = [("rate", "@value"), ("weight", "@weight")]
    for label, chosen, look in ("Class", np.isfinite(rates), {}), ("Saturated", np.isinf(rates), _SATURATED):
        if chosen.any():
            points = hv.Scatter(
                (x[chosen], weights[chosen], rates[chosen]), RATE, [_WEIGHT, "value"], label=label
            )
            layers.append(points.opts(**ESTIMATE.points | {"hover_tooltips": tooltips} | look))
    tallest = np.nanmax([weights, top])
    return framed(layers, height, ylim=(-0.03 * tallest, 1.12 * tallest), **axis.options())


def _is_continuous(fit: Fit) -> bool:
    return fit.spec.rates.is_continuous and fit.mean_rate > 0


def _main_rates(fit: Fit) -> Floats:
    """Those of the classes, or those between which nearly all of a continuous distribution lies."""
    if not _is_continuous(fit):
        return reported_rates(fit, classes_of(fit).rates)
    rates = np.append(0, fit.mean_rate * np.geomspace(1e-9, 1e4, 2000))
    shares = fit.cumulative(rates)
    slow, fast = np.interp(shares[0] + (1 - shares[0]) * np.array([0.03, 0.995]), shares, rates)
    return np.array([max(slow, fast / 1e5), fast, *[0.0] * fit.spec.rates.invariant])


def _cumulative(fit: Fit, axis: RateAxis) -> tuple[Floats, Floats]:
    if _is_continuous(fit):
        rates = np.append(0.0, np.geomspace(axis.low, axis.high, 200))
        return axis.place(rates), observed_cumulative(fit, rates)
    rates = np.array(fit.rates)
    rates = rates[reported_rates(fit, rates) <= axis.high]
    x = np.concatenate([axis.limits[:1], np.repeat(axis.place(rates), 2), axis.limits[1:]])
    return x, np.repeat(np.append(0, observed_cumulative(fit, rates)), 2)
