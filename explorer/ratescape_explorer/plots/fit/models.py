"""Models side by side, and how far a fit is from the best of all."""

import holoviews as hv
import numpy as np

from ratescape.analysis.comparison import Scan
from ratescape.analysis.fit_curves import gradient_curve, reported_rates
from ratescape.analysis.result import Fit, Result, as_fit
from ratescape.fitting.npmle import Ceiling
from ratescape.runtime.arrays import Floats
from ratescape.runtime.errors import InputError
from ratescape_explorer.plots.fit.axes import RATE, RateAxis, framed, signed_log_ticks
from ratescape_explorer.plots.style import ESTIMATE, MUTED, OUTLINE, SERIES

_CRITERIA = (("BIC", "bic", "circle"), ("AIC", "aic", "square"), ("Held-out sites", "cv", "triangle"))
_HIGHEST_GRADIENT = 1e9
_FASTEST_FRAMED = 30  # in units of the mean rate; the ceiling's faster classes do not stretch the axis


def _as_scan(result: Result) -> Scan[Fit]:
    scan = result if isinstance(result, Scan) else result.scan
    if scan is None:
        raise InputError("This plot compares models, so it needs the result of ratescape.scan.")
    return scan


def criteria_plot(result: Result, *, height: int = 300) -> hv.Overlay:
    """How far each model is behind the best, by BIC, AIC and twice the held-out log-likelihood."""
    table = _as_scan(result).table().assign(cv=lambda table: -2 * table["cv_log_likelihood"])
    axes = (
        hv.Dimension("name", label="Model"),
        hv.Dimension("height", label="Behind the best (lower is better)"),
    )
    layers, furthest = [], 10.0
    for (label, column, marker), colour in zip(_CRITERIA, SERIES, strict=False):
        rows = table[np.isfinite(table[column])]
        if len(rows):
            behind = rows[column] - rows[column].min()
            furthest = max(furthest, behind.max())
            points = hv.Scatter(
                (rows["name"], np.arcsinh(behind), behind), axes[0], [axes[1], "behind"], label=label
            )
            tooltips = [("model", "@name"), (label, "+@behind{0,0.0}")]
            layers.append(
                points.opts(marker=marker, color=colour, size=9, alpha=0.8, hover_tooltips=tooltips)
            )
    limits = -0.5, np.arcsinh(furthest) + 0.5
    return framed(layers, height, ylim=limits, yticks=signed_log_ticks(0, furthest), xrotation=60, xlabel="")


def ladder_plot(result: Result, *, height: int = 300) -> hv.Overlay:
    """The classes of the free fit for each k. A circle's area is its weight. Saturated ones stand at ∞."""
    rows = [
        (float(reported_rates(fit, rate)), fit.spec.rates.classes, weight)
        for fit in _as_scan(result).ladder
        for rate, weight in zip(*fit.distribution.distinct().arrays(), strict=True)
    ]
    rates, asked, weights = np.reshape(rows, (-1, 3)).T
    axis, most = RateAxis.around(rates), int(asked.max(initial=1))
    dimensions = [RATE, hv.Dimension("k", label="Classes asked for, k")], ["weight", "value", "size"]
    points = hv.Points((axis.place(rates), asked, weights, rates, 3 + 24 * np.sqrt(weights)), *dimensions)
    tooltips = [("rate", "@value"), ("weight", "@weight")]
    points.opts(
        size="size", color=ESTIMATE.colour, fill_alpha=0.6, line_color=OUTLINE, hover_tooltips=tooltips
    )
    ticks = list(range(1, most + 1, 1 + most // 16))
    return framed([points], height, ylim=(0.2, most + 0.8), yticks=ticks, invert_yaxis=True, **axis.options())


def gradient_plot(result: Result, ceiling: Ceiling | None = None, *, height: int = 300) -> hv.Overlay:
    """D(r) for the fit and at its ceiling. A new class would help wherever it rises above 0.

    `ceiling` is `fit.ceiling()`, which is computed here if it is not given.
    """
    fit = as_fit(result)
    ceiling = ceiling or fit.ceiling()
    heavy = [rate for rate, weight in zip(ceiling.rates, ceiling.weights, strict=True) if weight > 1e-6]
    fastest = min(fit.estimate.saturated_from, _FASTEST_FRAMED * fit.mean_rate)
    axis = RateAxis.around([0.0, fit.mean_rate, *np.minimum(heavy, fastest)], margin=8)
    axes = RATE.clone(label="Rate r of a new class"), hv.Dimension("slope", label="Gradient D(r)")

    def curve(rates: Floats, slopes: Floats, label: str) -> hv.Curve:
        inside = (rates == 0) | ((axis.low <= rates) & (rates <= axis.high))
        return hv.Curve((axis.place(rates[inside]), np.arcsinh(slopes[inside])), *axes, label=label)

    before = curve(*gradient_curve(fit, ceiling), fit.name).opts(**ESTIMATE.line)
    after = curve(np.array(ceiling.grid), np.array(ceiling.gradient), "Ceiling")
    classes = hv.Scatter((axis.place(heavy), np.zeros(len(heavy))), *axes, label="Its classes")
    layers = [
        before,
        after.opts(color=SERIES[0], line_width=1.5),
        hv.HLine(0).opts(color=MUTED, line_width=1),
        classes.opts(color=SERIES[0], size=7),
    ]
    top = min(max(np.sinh(before["slope"].max()), 10.0), _HIGHEST_GRADIENT)
    bottom = min(np.sinh(before["slope"].min()), np.sinh(after["slope"].min()), -10.0)
    limits = np.arcsinh(bottom) - 0.3, np.arcsinh(top) + 0.5
    return framed(layers, height, ylim=limits, yticks=signed_log_ticks(bottom, top), **axis.options())
