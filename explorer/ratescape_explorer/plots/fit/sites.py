"""Rates site by site. Each function takes `sites=fit.sites()`, to save computing that table again."""

from typing import Any

import holoviews as hv
import numpy as np
import pandas as pd
from bokeh.models import BoxZoomTool

from ratescape.analysis.fit_curves import SiteCurve, class_rates, local_means, reported_rates
from ratescape.analysis.result import Fit, Result, as_fit
from ratescape.data.patterns import observed_bases
from ratescape.likelihood.curves import HALF_CHI_SQUARED_95
from ratescape_explorer.plots.fit.axes import RATE, RateAxis, framed
from ratescape_explorer.plots.style import DASHED, ESTIMATE, MAXIMUM, MUTED, SERIES

SITE = hv.Dimension("site", label="Column of the alignment")
POSTERIOR_RATE = hv.Dimension("posterior_mean_rate", label="Posterior mean rate")
MOST_DOTS = 5000

_PERCENT = hv.Dimension("percent", label="% of columns")
_DEEPEST = 20
_HEADROOM = 1.25  # above the fastest class that is not saturated
_BARS = {"line_color": None, "hover_tooltips": [("columns", "@columns{0,0}")]}


def highest_drawn(fit: Fit) -> float:
    """Only a saturated class can lift a site's mean rate above this, and it must not stretch the axis."""
    rates = reported_rates(fit, fit.rates)
    return _HEADROOM * float(rates[np.isfinite(rates)].max() or 1.0) if fit.saturated_share else np.inf


def drawn_sites(
    fit: Fit, sites: pd.DataFrame, span: tuple[float, float] | None = None
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The rows within `span` that hold data, and an even sample of them that is small enough to draw."""
    used = sites[[SITE.name, POSTERIOR_RATE.name, "observed_bases"]].dropna()
    used[POSTERIOR_RATE.name] = used[POSTERIOR_RATE.name].clip(upper=highest_drawn(fit))
    used = used if span is None else used[used["site"].between(*span)]
    # At random, because every third column would be one codon position.
    dots = used.sample(MOST_DOTS, random_state=0).sort_index() if len(used) > MOST_DOTS else used
    return used, dots


def sites_plot(
    result: Result,
    span: tuple[float, float] | None = None,
    *,
    sites: pd.DataFrame | None = None,
    height: int = 260,
) -> hv.Overlay:
    """Posterior mean rates along the alignment, or along the columns in `span`.

    Of more than 5000 sites the dots show a sample. The line always averages all of them. Sites that
    a saturated class lifts above all other classes lie on a dashed line at the top.
    """
    fit = as_fit(result)
    sites = fit.sites() if sites is None else sites
    used, dots = drawn_sites(fit, sites, span)
    tooltips = [("column", "@site"), ("rate", "@posterior_mean_rate"), ("bases", "@observed_bases")]
    points = hv.Scatter(dots, SITE, [POSTERIOR_RATE, "observed_bases"], label="Site")
    points.opts(color=SERIES[0], size=4, alpha=0.5, line_color=None, hover_tooltips=tooltips)
    line = hv.Curve(local_means(used), SITE, POSTERIOR_RATE, label="Local mean")
    line.opts(color=SERIES[1], line_width=2)
    layers = [points.opts(default_tools=[]), line.opts(default_tools=["xbox_zoom", "xpan", "reset"])]
    top = sites[POSTERIOR_RATE.name].max() or 1.0
    if fit.saturated_share:
        top = highest_drawn(fit)
        limit = hv.Curve(
            ([0, len(sites) + 1], [top, top]), SITE, POSTERIOR_RATE, label="This or faster: may be saturated"
        )
        layers.append(limit.opts(**DASHED, default_tools=[]))
    return framed(
        layers,
        height,
        xlim=span or (0, len(sites) + 1),
        ylim=(-0.04 * top, 1.06 * top),
        xformatter="%d",
        toolbar="right",
        default_tools=[],
        hooks=(_zoom_by_dragging,),
    )


def _zoom_by_dragging(plot: Any, _element: Any) -> None:
    plot.state.name = "sites"
    plot.state.toolbar.active_drag = plot.state.select_one(BoxZoomTool)


def site_curve_plot(result: Result, site: int, *, height: int = 260) -> hv.Overlay:
    """The log-likelihood of one column, counted from 1, against its rate.

    Sites share their axes, except that the rate axis grows to hold the whole top of a fast site's curve.
    """
    fit = as_fit(result)
    curve = SiteCurve(fit, site)
    axis = RateAxis.around(curve.span())
    rates = np.geomspace(axis.low, axis.high, 500)
    values, best = curve.below_maximum(rates)
    axes = RATE, hv.Dimension("depth", label="Log-likelihood − maximum")
    layers = [
        hv.Curve((rates, values), *axes, label=f"Column {site:,}").opts(color=SERIES[0], line_width=2.5),
        hv.HLine(-HALF_CHI_SQUARED_95).opts(color=MUTED, line_width=1, line_dash="dashed"),
    ]
    if len(at := axis.place(reported_rates(fit, class_rates(fit)))):
        classes = hv.Scatter((at, np.interp(np.log(at), np.log(rates), values)), *axes, label="Classes")
        layers.append(classes.opts(**ESTIMATE.points | {"size": 11}))
    if best:
        layers.append(hv.Scatter([(best, 0)], *axes).opts(**MAXIMUM.points))
    return framed(layers, height, ylim=(-_DEEPEST, 2), **axis.options())


def site_rates_histogram(
    result: Result, *, sites: pd.DataFrame | None = None, height: int = 260
) -> hv.Overlay:
    """Each site's own maximum-likelihood rate. Sites whose best rate is 0, or unbounded, have bars apart."""
    sites = as_fit(result).sites() if sites is None else sites
    rates = sites["ml_rate"].dropna().to_numpy()
    finite = rates[(rates > 0) & np.isfinite(rates)]
    bulk = np.quantile(finite, [0.001, 0.999]) if len(finite) else finite
    axis = RateAxis.around([0.0, *bulk, np.inf], margin=1.3)
    counts, edges = np.histogram(axis.place(finite), np.geomspace(axis.low, axis.high, 26))
    half = (edges[1] / edges[0]) ** 0.5
    rate = RATE.clone(label="Maximum-likelihood rate of a site")
    percent = _PERCENT.clone(label="% of sites with an estimate")

    def bars(edges: np.ndarray, counts: np.ndarray, colour: str) -> hv.Histogram:
        histogram = hv.Histogram(
            (edges, 100 * counts / max(len(rates), 1), counts), kdims=rate, vdims=[percent, "columns"]
        )
        return histogram.opts(color=colour, **_BARS)

    layers = [bars(edges, counts, SERIES[0])] + [
        bars(np.array([place / half, place * half]), np.array([(rates == value).sum()]), MUTED)
        for place, value in ((axis.origin, 0), (axis.infinity, np.inf))
    ]
    return framed(layers, height, ylim=(0, None), **axis.options())


def missing_data_plot(result: Result, *, height: int = 260) -> hv.Overlay:
    """How many columns lack a base in how many sequences."""
    alignment = as_fit(result).inputs.alignment
    width = -(-(alignment.n_taxa + 1) // 25)
    edges = np.arange(0, alignment.n_taxa + width + 1, width) - 0.5
    counts, _ = np.histogram(alignment.n_taxa - observed_bases(alignment), edges)
    missing = hv.Dimension("missing", label="Sequences with no base in the column")
    bars = hv.Histogram(
        (edges, 100 * counts / counts.sum(), counts), kdims=missing, vdims=[_PERCENT, "columns"]
    )
    return framed([bars.opts(color=SERIES[0], **_BARS)], height, ylim=(0, None))
