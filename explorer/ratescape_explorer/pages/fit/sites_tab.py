"""Rates along the alignment, and the likelihood curve of the site that was clicked."""

from typing import Any

import holoviews as hv
import numpy as np
import pandas as pd
import panel as pn
import param
from bokeh.events import RangesUpdate, Tap

from ratescape.analysis.diagnostics import Diagnostics
from ratescape.analysis.result import Fit
from ratescape.runtime.errors import InputError
from ratescape_explorer.pages.fit.tabs import Draw, Tab
from ratescape_explorer.plots import fit as plots
from ratescape_explorer.plots.fit.sites import MOST_DOTS, POSTERIOR_RATE, SITE, drawn_sites
from ratescape_explorer.plots.sketch import bokeh_figure
from ratescape_explorer.plots.style import ESTIMATE
from ratescape_explorer.shell.controls import Control
from ratescape_explorer.shell.layout import column, plot, row
from ratescape_explorer.shell.text import html
from ratescape_explorer.words import fit as words
from ratescape_explorer.words.markup import caption

_WIDTH_OVER_HEIGHT = 5


def telling_site(sites: pd.DataFrame) -> int:
    """A column to open on: among those with the most bases, the one whose own rate is the median."""
    estimated = sites[sites["ml_rate_status"] == "estimated"]
    rows = estimated if len(estimated) else sites[sites["ml_rate_status"] != "left out"]
    rows = rows[rows["observed_bases"] == rows["observed_bases"].max()].sort_values("ml_rate", kind="stable")
    return int(rows["site"].iloc[len(rows) // 2])


class SitesTab(Tab):
    def __init__(self, view: Any) -> None:
        super().__init__(view)
        self._table: tuple[Fit, pd.DataFrame] | None = None
        self._curve, self._sentence = plot(), html()
        self._field = Control("number", label="Go to column", value=1, start=1, width=230)
        self._field.param.watch(self._typed, "value")
        self._shown_site = 0
        self._figure: Any = None
        self._span: tuple[float, float] | None = None
        self._site: tuple[Fit, int] | None = None

    def _sites(self, fit: Fit) -> pd.DataFrame:
        if self._table is None or self._table[0] is not fit:
            self._table = fit, fit.sites()
        return self._table[1]

    def _chosen_site(self, fit: Fit) -> int:
        return int(self.view.site or telling_site(self._sites(fit)))

    def prepare(self, found: Diagnostics, coarse: bool) -> Draw:
        draw_parts, fit = super().prepare(found, coarse), found.fit
        site, sites = self._chosen_site(fit), self._sites(fit)
        if self._site == (fit, site):
            return draw_parts
        try:
            curve = plots.site_curve_plot(fit, site)
            sentence = words.site_sentence(sites.iloc[site - 1], fit.inputs.alignment.n_taxa)
        except InputError as refusal:
            curve, sentence = None, caption(str(refusal))
        marked = sites.iloc[site - 1 : site][[SITE.name, POSTERIOR_RATE.name]].dropna()

        figure, self._site = self._figure, (fit, site)

        def draw() -> None:
            self._shown_site = site
            self._field.param.update(value=site, end=len(sites))
            self._curve.object, self._sentence.object = curve, sentence
            figure.renderers[-1].data_source.data = marked.to_dict("list")
            draw_parts()

        return draw

    def parts(self, found: Diagnostics) -> list[Any]:
        fit, sites = found.fit, self._sites(found.fit)
        whole = plots.sites_plot(fit, sites=sites)
        mark = hv.Scatter([], SITE, POSTERIOR_RATE).opts(**ESTIMATE.points, default_tools=[])
        self._figure, self._span = bokeh_figure(whole.clone([*whole, mark])), None
        self._figure.on_event(Tap, lambda event: self.click(event.x, event.y))
        self._figure.on_event(RangesUpdate, self._zoom)
        advice = "Click a dot to see that site’s likelihood curve. Drag across the plot to zoom in."
        if fit.n_sites > MOST_DOTS:
            advice += f" The dots are a sample of {MOST_DOTS:,} sites until you do."
        guide = "The dashed line bounds the 95% interval. The model reads the curve at each class."
        return [
            html(caption(advice)),
            pn.pane.Bokeh(self._figure, sizing_mode="stretch_width", margin=0),
            row(
                column(self._curve),
                column(self._field, self._sentence, html(caption(guide)), margin=(24, 0)),
            ),
            row(
                column(
                    plot(plots.site_rates_histogram(fit, sites=sites)),
                    html(caption(words.HISTOGRAM_CAPTION)),
                ),
                column(plot(plots.missing_data_plot(fit))),
                margin=(10, 0),
            ),
        ]

    def _zoom(self, event: RangesUpdate) -> None:
        assert self._table is not None
        (fit, sites), self._span = self._table, (event.x0, event.x1)
        layers = plots.sites_plot(fit, self._span, sites=sites)
        for renderer, layer in zip(self._figure.renderers, layers, strict=False):
            renderer.data_source.data = dict(layer.columns())

    def _typed(self, event: param.parameterized.Event) -> None:
        if event.new != self._shown_site:
            self.view.site = int(event.new)

    def click(self, x: float, y: float) -> None:
        """Choose the dot that is nearest on the screen."""
        assert self._table is not None
        sites, span = self._table[1], self._span
        dots = drawn_sites(sites, span)[1]
        if len(dots):
            across = (dots["site"] - x) / (span[1] - span[0] if span else len(sites))
            up = (dots[POSTERIOR_RATE.name] - y) / (sites[POSTERIOR_RATE.name].max() or 1.0)
            self.view.site = int(dots["site"][np.hypot(_WIDTH_OVER_HEIGHT * across, up).idxmin()])

    def python(self, found: Diagnostics) -> str:
        site, of_site = self._chosen_site(found.fit), found.fit.curves.patterns.of_site
        used = site <= len(of_site) and of_site[site - 1] >= 0
        curve = f"\n    + plots.site_curve_plot(fit, {site})" if used else ""
        return (
            f"sites = fit.sites()\n(\n    plots.sites_plot(fit, sites=sites){curve}\n"
            "    + plots.site_rates_histogram(fit, sites=sites)\n"
            "    + plots.missing_data_plot(fit)\n).cols(2)"
        )

    def shown(self, found: Diagnostics) -> dict[str, Any]:
        return {
            f"sites[{POSTERIOR_RATE.name!r}].tolist()": self._sites(found.fit)[POSTERIOR_RATE.name].tolist()
        }
