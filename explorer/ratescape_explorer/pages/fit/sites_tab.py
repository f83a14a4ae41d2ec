"""Rates along the alignment, and the likelihood curve of the site that was clicked."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import holoviews as hv
import numpy as np
import pandas as pd
import panel as pn
from bokeh.events import RangesUpdate, Tap

from ratescape.analysis.result import Fit
from ratescape.runtime.errors import InputError
from ratescape_explorer.pages.fit.settings import FitSettings
from ratescape_explorer.pages.fit.tabs import Panes, Tab
from ratescape_explorer.plots import fit as plots
from ratescape_explorer.plots.fit.sites import MOST_DOTS, POSTERIOR_RATE, SITE, drawn_sites, highest_drawn
from ratescape_explorer.plots.sketch import bokeh_figure
from ratescape_explorer.plots.style import ESTIMATE
from ratescape_explorer.shell.controls import Control
from ratescape_explorer.shell.layout import column, plot, row, stack
from ratescape_explorer.shell.text import html, note
from ratescape_explorer.words import fit as words
from ratescape_explorer.words.markup import caption

_WIDTH_OVER_HEIGHT = 5


def telling_site(sites: pd.DataFrame) -> int:
    """A column to open on: among those with the most bases, the one whose own rate is the median."""
    estimated = sites[sites["ml_rate_status"] == "estimated"]
    rows = estimated if len(estimated) else sites[sites["ml_rate_status"] != "left out"]
    rows = rows[rows["observed_bases"] == rows["observed_bases"].max()].sort_values("ml_rate", kind="stable")
    return int(rows["site"].iloc[len(rows) // 2])


@dataclass(frozen=True, eq=False)
class Overview:
    """All that is the same whichever site is chosen. `figure` is Bokeh's, so that it can be clicked."""

    fit: Fit
    sites: pd.DataFrame
    figure: Any
    panes: Panes


@dataclass(frozen=True, eq=False)
class Site:
    """`curve` is None for a column that has none, and then `sentence` says why."""

    overview: Overview
    number: int
    curve: Any
    sentence: str


class SitesTab(Tab[Site]):
    key, title = "sites", "Sites"

    def build(self) -> pn.Column:
        self._curve, self._sentence = plot(), html()
        self._field = Control("number", self._go_to, label="Go to column", value=1, start=1, width=230)
        self._overview, self._site = lru_cache(maxsize=1)(self._lay_out), lru_cache(maxsize=1)(_site)
        self._span: tuple[float, float] | None = None
        self._drawn: Site | None = None
        return stack(margin=(6, 0))

    def compute(self, settings: FitSettings, coarse: bool) -> Site:
        return self._site(self._overview(settings.fit), settings.site)

    def _lay_out(self, fit: Fit) -> Overview:
        sites = fit.sites()
        whole = plots.sites_plot(fit, sites=sites)
        mark = hv.Scatter([], SITE, POSTERIOR_RATE).opts(**ESTIMATE.points, default_tools=[])
        figure = bokeh_figure(whole.clone([*whole, mark]))
        figure.on_event(Tap, lambda event: self.click(event.x, event.y))
        figure.on_event(RangesUpdate, self._zoom)
        advice = "Click a dot to see that site’s likelihood curve. Drag across the plot to zoom in."
        if sites[POSTERIOR_RATE.name].count() > MOST_DOTS:
            advice += f" The dots are a sample of {MOST_DOTS:,} sites until you do."
        guide = "The dashed line bounds the 95% interval. The model reads the curve at each class."
        histogram = plot(plots.site_rates_histogram(fit, sites=sites)), note(words.HISTOGRAM_CAPTION)
        panes = [
            note(advice),
            pn.pane.Bokeh(figure, sizing_mode="stretch_width", margin=0),
            row(column(self._curve), column(self._field, self._sentence, note(guide), margin=(24, 0))),
            row(column(*histogram), column(plot(plots.missing_data_plot(fit))), margin=(10, 0)),
        ]
        return Overview(fit, sites, figure, panes)

    def draw(self, settings: FitSettings, site: Site) -> None:
        if site is self._drawn:
            return
        self._drawn, overview = site, site.overview
        self._field.param.update(value=site.number, end=len(overview.sites))
        self._curve.object, self._sentence.object = site.curve, site.sentence
        marked = drawn_sites(overview.fit, overview.sites.iloc[site.number - 1 : site.number])[0]
        overview.figure.renderers[-1].data_source.data = marked[[SITE.name, POSTERIOR_RATE.name]].to_dict(
            "list"
        )
        if self.layout.objects != overview.panes:
            self.layout.objects, self._span = overview.panes, None

    def _zoom(self, event: RangesUpdate) -> None:
        assert self.result
        overview, self._span = self.result.overview, (event.x0, event.x1)
        layers = plots.sites_plot(overview.fit, self._span, sites=overview.sites)
        for renderer, layer in zip(overview.figure.renderers, layers, strict=False):
            renderer.data_source.data = dict(layer.columns())

    def _go_to(self, number: int) -> None:
        self.view.site = int(number)

    def click(self, x: float, y: float) -> None:
        """Choose the dot that is nearest on the screen."""
        assert self.result
        fit, sites, span = self.result.overview.fit, self.result.overview.sites, self._span
        dots = drawn_sites(fit, sites, span)[1]
        if len(dots):
            across = (dots["site"] - x) / (span[1] - span[0] if span else len(sites))
            top = min(sites[POSTERIOR_RATE.name].max() or 1.0, highest_drawn(fit))
            up = (dots[POSTERIOR_RATE.name] - y) / top
            self._go_to(dots["site"][np.hypot(_WIDTH_OVER_HEIGHT * across, up).idxmin()])

    def python(self, settings: FitSettings, site: Site) -> str:
        curve = "" if site.curve is None else f"\n    + plots.site_curve_plot(fit, {site.number})"
        return (
            f"sites = fit.sites()\n(\n    plots.sites_plot(fit, sites=sites){curve}\n"
            "    + plots.site_rates_histogram(fit, sites=sites)\n"
            "    + plots.missing_data_plot(fit)\n).cols(2)"
        )

    def shown(self, settings: FitSettings, site: Site) -> dict[str, Any]:
        return {f"sites[{POSTERIOR_RATE.name!r}].tolist()": site.overview.sites[POSTERIOR_RATE.name].tolist()}


def _site(overview: Overview, number: int) -> Site:
    fit, number = overview.fit, number or telling_site(overview.sites)
    try:
        curve = plots.site_curve_plot(fit, number)
    except InputError as refusal:
        return Site(overview, number, None, caption(str(refusal)))
    sentence = words.site_sentence(overview.sites.iloc[number - 1], fit)
    return Site(overview, number, curve, sentence)
