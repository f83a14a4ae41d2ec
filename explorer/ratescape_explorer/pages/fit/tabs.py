"""The views of a result. Each is built when first opened, and redrawn only when what it shows has changed."""

from collections.abc import Callable
from functools import partial
from html import escape
from typing import Any

import param

from ratescape.analysis.diagnostics import Diagnostics
from ratescape_explorer.plots import fit as plots
from ratescape_explorer.shell.controls import Control, button
from ratescape_explorer.shell.layout import column, plot, row, stack
from ratescape_explorer.shell.text import html
from ratescape_explorer.words import fit as words
from ratescape_explorer.words.markup import caption

Draw = Callable[[], object]


class Tab:
    """`prepare` computes off the page, and returns what puts its work on the page."""

    def __init__(self, view: Any) -> None:
        self.view = view
        self.layout = stack(margin=(6, 0))
        self._prepared: object = None

    def prepare(self, found: Diagnostics, coarse: bool) -> Draw:
        subject = self.subject(found)
        if subject == self._prepared:
            return lambda: None
        parts, self._prepared = self.parts(found), subject
        return partial(self.layout.param.update, objects=parts)

    def subject(self, found: Diagnostics) -> object:
        """What the tab depends on."""
        return found.fit

    def parts(self, found: Diagnostics) -> list[Any]:
        raise NotImplementedError

    def python(self, found: Diagnostics) -> str:
        """The end of the snippet, in terms of `fit` and `plots`."""
        raise NotImplementedError

    def shown(self, found: Diagnostics) -> dict[str, Any]:
        return {}


class RatesTab(Tab):
    def __init__(self, view: Any) -> None:
        super().__init__(view)
        self._verdict = html(styles={"min-height": "21px"})

    def prepare(self, found: Diagnostics, coarse: bool) -> Draw:
        draw_parts, verdict = super().prepare(found, coarse), words.verdict(found)

        def draw() -> None:
            self._verdict.object = verdict
            draw_parts()

        return draw

    def subject(self, found: Diagnostics) -> object:
        return found.fit, found.alternative

    def parts(self, found: Diagnostics) -> list[Any]:
        fit, against = found.fit, [found.alternative] if found.alternative else []
        pictures = (
            plots.classes_plot(fit, found.uncertainty, height=290),
            plots.distribution_plot(fit, found.uncertainty, against=against, height=290),
        )
        return [
            self._verdict,
            row(*(column(plot(picture)) for picture in pictures)),
            row(
                column(html(words.estimates_table(found)), basis=440),
                column(html(words.uncertainty_caption(found))),
            ),
        ]

    def python(self, found: Diagnostics) -> str:
        uncertainty = "None" if found.refusal else "fit.uncertainty()"
        return (
            f"uncertainty = {uncertainty}\n"
            "plots.classes_plot(fit, uncertainty) + plots.distribution_plot(fit, uncertainty)"
        )

    def shown(self, found: Diagnostics) -> dict[str, Any]:
        return {"uncertainty.band_high": found.uncertainty.band_high} if found.uncertainty else {}


class ModelsTab(Tab):
    def subject(self, found: Diagnostics) -> object:
        return found.fit, found.ceiling

    def parts(self, found: Diagnostics) -> list[Any]:
        ceiling = [html(words.ceiling(found), margin=(6, 0, 0, 0))]
        if found.ceiling:
            ceiling += [
                plot(plots.gradient_plot(found.fit, found.ceiling, height=260)),
                html(caption(words.GRADIENT_CAPTION)),
            ]
        if (scan := found.fit.scan) is None:
            offer = "Only one model was fitted. A scan fits every k and the baselines, and chooses."
            compare = button("Compare all models", self.view.compare)
            return [
                row(html(f"<p>{offer}</p>", styles={"flex": "1 1 300px"}, align="center"), compare),
                *ceiling,
            ]
        names = [fit.name for fit in scan.fits]
        chooser = Control(
            "select", label="Model on show", choices=names, value=names.index(found.fit.name), width=230
        )

        def choose(event: param.parameterized.Event) -> None:
            self.view.chosen = names[event.new]

        chooser.param.watch(choose, "value")
        return [
            row(html(f"<p>{escape(scan.reason)}</p>", styles={"flex": "1 1 400px"}), chooser),
            row(
                column(plot(plots.criteria_plot(scan)), basis=400, grow=3),
                column(
                    plot(plots.ladder_plot(scan, height=260)),
                    html(caption(words.LADDER_CAPTION)),
                    grow=2,
                ),
            ),
            html(words.models_table(scan), margin=(8, 0)),
            html(words.ladder_table(scan), margin=(8, 0)),
            *ceiling,
        ]

    def python(self, found: Diagnostics) -> str:
        comparison = "plots.criteria_plot(scan) + plots.ladder_plot(scan) + " if found.fit.scan else ""
        return f"ceiling = fit.ceiling()\n{comparison}plots.gradient_plot(fit, ceiling)"

    def shown(self, found: Diagnostics) -> dict[str, Any]:
        return {"ceiling.log_likelihood": found.ceiling.log_likelihood} if found.ceiling else {}


class TreeTab(Tab):
    def parts(self, found: Diagnostics) -> list[Any]:
        return [html(words.tree_caption(found.fit)), plot(plots.tree_plot(found.fit))]

    def python(self, found: Diagnostics) -> str:
        return "plots.tree_plot(fit)"

    def shown(self, found: Diagnostics) -> dict[str, Any]:
        return {"fit.tree": found.fit.tree}


class DetailsTab(Tab):
    def parts(self, found: Diagnostics) -> list[Any]:
        return [html(words.details(found.fit) + words.credit(found.fit))]

    def python(self, found: Diagnostics) -> str:
        return 'fit.iqtree["model"], fit.raxml_model'

    def shown(self, found: Diagnostics) -> dict[str, Any]:
        return {"fit.raxml_model": found.fit.raxml_model}
