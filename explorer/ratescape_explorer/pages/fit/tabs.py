"""The views of a result. Each is built when first opened, and redrawn only when what it shows has changed."""

from functools import partial
from html import escape
from typing import Any, NamedTuple

import panel as pn

from ratescape.analysis.diagnostics import Diagnostics
from ratescape.analysis.exports import exports
from ratescape_explorer.pages.fit.settings import SLIDERS, FitSettings
from ratescape_explorer.plots import fit as plots
from ratescape_explorer.report import report_html
from ratescape_explorer.shell.controls import Control, button
from ratescape_explorer.shell.layout import column, plot, row, stack
from ratescape_explorer.shell.part import Downloads, Part, Result
from ratescape_explorer.shell.text import html, note
from ratescape_explorer.words import fit as words

Panes = list[pn.viewable.Viewable]


class Tab(Part[FitSettings, Result]):
    """Its `python` is the end of the page's script, in terms of `fit` and `plots`."""

    follows = ("diagnostics", "site", *SLIDERS, "mode")

    def refresh(self, *, wait: bool = False) -> None:
        if self.view.diagnostics:
            super().refresh(wait=wait)

    def show(self, settings: FitSettings, result: Result) -> None:
        """The headline changes together with the tab beneath it."""
        self.view.headline.object, self.view.results.visible = words.headline(settings.diagnostics), True
        super().show(settings, result)

    def downloads(self, settings: FitSettings, result: Result) -> Downloads:
        return {"report.html": partial(report_html, settings.diagnostics), **exports(settings.fit)}


class StillTab(Tab[Panes]):
    """Has nothing to drag, so its panes are made afresh, whenever its `subject` changes."""

    def build(self) -> pn.Column:
        self._made: tuple[object, Panes] = None, []
        return stack(margin=(6, 0))

    def subject(self, found: Diagnostics) -> object:
        return found.fit

    def panes(self, found: Diagnostics) -> Panes:
        raise NotImplementedError

    def compute(self, settings: FitSettings, coarse: bool) -> Panes:
        if (subject := self.subject(settings.diagnostics)) != self._made[0]:
            self._made = subject, self.panes(settings.diagnostics)
        return self._made[1]

    def draw(self, settings: FitSettings, panes: Panes) -> None:
        if self.layout.objects != panes:
            self.layout.objects = panes


class RatesPictures(NamedTuple):
    found: Diagnostics
    band: Any
    classes: Any


class RatesTab(Tab[RatesPictures]):
    """Its panes stay, so that the band keeps still while the intervals arrive beneath it."""

    key, title, lead_lines = "rates", "Rates", 1

    def build(self) -> pn.Column:
        self._band, self._classes = plot(), plot()
        self._about_band, self._table, self._about_table = html(), html(), html()
        estimates = row(column(self._table, basis=580), column(self._about_table, basis=260), margin=(8, 0))
        return stack(self._band, self._about_band, self.lead, estimates, self._classes, margin=(6, 0))

    def compute(self, settings: FitSettings, coarse: bool) -> RatesPictures:
        found, last = settings.diagnostics, self.result
        if last and _band_subject(last.found) == _band_subject(found):
            band = last.band
        else:
            against = [found.alternative] if found.alternative else []
            band = plots.distribution_plot(found.fit, found.uncertainty, against=against, height=300)
        if last and _classes_subject(last.found) == _classes_subject(found):
            return RatesPictures(found, band, last.classes)
        return RatesPictures(found, band, plots.classes_plot(found.fit, found.uncertainty, height=240))

    def draw(self, settings: FitSettings, pictures: RatesPictures) -> None:
        found = pictures.found
        for pane, picture in (self._band, pictures.band), (self._classes, pictures.classes):
            if pane.object is not picture:
                pane.object = picture
        self._about_band.object, self.lead.object = words.band_caption(found), words.verdict(found)
        self._table.object = words.estimates_table(found)
        self._about_table.object = words.uncertainty_caption(found)

    def python(self, settings: FitSettings, pictures: RatesPictures) -> str:
        uncertainty = "None" if settings.diagnostics.refusal else "fit.uncertainty()"
        return (
            f"uncertainty = {uncertainty}\n"
            "plots.distribution_plot(fit, uncertainty) + plots.classes_plot(fit, uncertainty)"
        )

    def shown(self, settings: FitSettings, pictures: RatesPictures) -> dict[str, Any]:
        uncertainty = settings.diagnostics.uncertainty
        return {"uncertainty.band_high": uncertainty.band_high} if uncertainty else {}


def _band_subject(found: Diagnostics) -> object:
    return found.fit, found.alternative, found.uncertainty is None


def _classes_subject(found: Diagnostics) -> object:
    intervals = found.uncertainty.intervals if found.uncertainty else ()
    return found.fit, [row for row in intervals if row.index]


class ModelsTab(StillTab):
    key, title = "models", "Models and ceiling"

    def subject(self, found: Diagnostics) -> object:
        return found.fit, found.ceiling

    def panes(self, found: Diagnostics) -> Panes:
        ceiling = [html(words.ceiling(found), margin=(6, 0, 0, 0))]
        if found.ceiling:
            gradient = plots.gradient_plot(found.fit, found.ceiling, height=260)
            ceiling += [plot(gradient), note(words.GRADIENT_CAPTION)]
        if (scan := found.fit.scan) is None:
            offer = "Only one model was fitted. A scan fits every k and the baselines, and chooses."
            compare = button("Compare all models", self.view.compare)
            return [
                row(html(f"<p>{offer}</p>", styles={"flex": "1 1 300px"}, align="center"), compare),
                *ceiling,
            ]
        names = [fit.name for fit in scan.fits]
        listed = {"label": "Model on show", "choices": names, "value": names.index(found.fit.name)}
        chooser = Control("select", lambda at: self.view.param.update(chosen=names[at]), width=230, **listed)
        return [
            row(html(f"<p>{escape(scan.reason)}</p>", styles={"flex": "1 1 400px"}), chooser),
            row(
                column(plot(plots.criteria_plot(scan)), basis=400, grow=3),
                column(plot(plots.ladder_plot(scan, height=260)), note(words.LADDER_CAPTION), grow=2),
            ),
            html(words.models_table(scan), margin=(8, 0)),
            html(words.ladder_table(scan), margin=(8, 0)),
            *ceiling,
        ]

    def python(self, settings: FitSettings, panes: Panes) -> str:
        comparison = "plots.criteria_plot(scan) + plots.ladder_plot(scan) + " if settings.fit.scan else ""
        return f"ceiling = fit.ceiling()\n{comparison}plots.gradient_plot(fit, ceiling)"

    def shown(self, settings: FitSettings, panes: Panes) -> dict[str, Any]:
        ceiling = settings.diagnostics.ceiling
        return {"ceiling.log_likelihood": ceiling.log_likelihood} if ceiling else {}


class TreeTab(StillTab):
    key, title = "tree", "Tree"

    def panes(self, found: Diagnostics) -> Panes:
        return [html(words.tree_caption(found.fit)), plot(plots.tree_plot(found.fit))]

    def python(self, settings: FitSettings, panes: Panes) -> str:
        return "plots.tree_plot(fit)"

    def shown(self, settings: FitSettings, panes: Panes) -> dict[str, Any]:
        return {"fit.tree": settings.fit.tree}


class DetailsTab(StillTab):
    key, title = "details", "Details"

    def panes(self, found: Diagnostics) -> Panes:
        return [html(words.details(found.fit) + words.credit(found.fit))]

    def python(self, settings: FitSettings, panes: Panes) -> str:
        return 'fit.iqtree["model"], fit.raxml_model'

    def shown(self, settings: FitSettings, panes: Panes) -> dict[str, Any]:
        return {"fit.raxml_model": settings.fit.raxml_model}
