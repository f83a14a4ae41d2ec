"""Twins and look-alikes of a rate distribution, and what each model and small tree can determine."""

from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
import panel as pn

from ratescape_explorer.pages import IDENTIFIABILITY
from ratescape_explorer.pages.identifiability import survey, words
from ratescape_explorer.pages.identifiability.lessons import LESSONS, SYMBOLS
from ratescape_explorer.pages.identifiability.settings import (
    TOP_RATE,
    TREES,
    IdentifiabilitySettings as Settings,
)
from ratescape_explorer.pages.identifiability.survey import Landscape, PairVerdicts, Rivalry, TreeVerdicts
from ratescape_explorer.plots import identifiability as plots
from ratescape_explorer.plots.sketch import LivePlot, Sketch
from ratescape_explorer.plots.style import TRUTH
from ratescape_explorer.plots.surface import mark, surface_plot
from ratescape_explorer.shell.controls import control, select
from ratescape_explorer.shell.layout import column, group, row, stack, workbench
from ratescape_explorer.shell.part import Downloads, Part
from ratescape_explorer.shell.text import html, note
from ratescape_explorer.shell.view import View

_PAIRS = (*Settings.MODEL, *Settings.TRUTH, "distance", "distance2")
_STICKY = "@media (min-width: 800px) and (min-height: 680px) { :host { position: sticky; top: 0; } }"


class RivalPart(Part[Settings, Rivalry]):
    follows = (*_PAIRS, "rival_rate", "rival_weight", "adjusts", "sites", "data", "seed", "pin_zero")

    def build(self) -> pn.Row:
        view = self.view
        self.sections = self.verdicts, self.trees = VerdictsPart(view), TreesPart(view)
        self._surface = LivePlot("surface", on_click=lambda x, _: view.param.update(rival_rate=round(x, 2)))
        self._plots = live = {
            name: LivePlot(name, view.session.soon) for name in ("distributions", "moments", "gap", "sites")
        }
        self._background = lru_cache(maxsize=1)(_landscape_sketch)
        self._patterns, self._surface_caption = _badged(html()), html()
        self._weight, self._truth_sliders = control(view.param.rival_weight), view.truth_controls()
        controls = [
            group("The rival", view.param.rival_rate, self._weight, view.param.adjusts),
            group("Known model", *view.model_controls()),
            group("Data", view.param.distance, view.param.distance2, *view.data_controls()),
            group("True rates", *self._truth_sliders),
        ]
        bench = workbench(
            controls,
            _badged(self.lead),
            row(
                column(live["distributions"], self._patterns, basis=440),
                column(self._surface, self._surface_caption, basis=400),
            ),
            row(column(live["moments"], basis=400), column(live["gap"], basis=400)),
            note(words.MARKS_CAPTION),
            _heading("What can a pair determine?"),
            _badged(self.verdicts.lead),
            row(self.verdicts.layout, column(live["sites"], note(words.SITES_CAPTION), basis=400)),
            _heading("What can a few more taxa determine?", f'<p class="lead">{words.TREES_LEAD}</p>'),
            self.trees.layout,
        )
        # The controls act on every section, so they follow the reader down the page.
        bench[0].stylesheets = [*bench[0].stylesheets, _STICKY]
        return bench

    def compute(self, settings: Settings, coarse: bool) -> Rivalry:
        return survey.survey(settings, coarse=coarse)

    def draw(self, settings: Settings, rivalry: Rivalry) -> None:
        comparison, landscape, sites = rivalry.comparison, rivalry.landscape, settings.sites
        rival = mark(plots.RIVAL, *np.minimum(comparison.rival.rates, TOP_RATE))
        self._surface.show(self._background(landscape).adding(mark(TRUTH, *comparison.truth.rates), rival))
        self._plots["distributions"].show(plots.distributions_plot.sketch(comparison, top=TOP_RATE))
        self._plots["moments"].show(plots.moments_plot.sketch(comparison, rivalry.marks))
        self._plots["gap"].show(plots.gap_plot.sketch(comparison, rivalry.marks, sites))
        self._plots["sites"].show(plots.sites_plot.sketch(landscape.ridge, sites, chosen=comparison))
        self.lead.object = words.lead(rivalry, pin_zero=settings.pin_zero)
        self._patterns.object = words.patterns(rivalry)
        self._surface_caption.object = words.surface_caption(rivalry)
        self._weight.imposed = comparison.rival.weights[0] if rivalry.weight is None else None
        self._truth_sliders[0].imposed = 0 if settings.pin_zero else None

    def python(self, settings: Settings, rivalry: Rivalry) -> str:
        return f"""\
import numpy as np

from ratescape.identifiability import check_pair, check_tree, compare, ridge
from ratescape.likelihood.curves import log_likelihood
from ratescape_explorer.plots.identifiability import gap_plot, moments_plot, sites_plot
{settings.pairs_python()}

freedom = dict(weight={settings.rival_weight!r}, hold_weight={rivalry.weight is not None})
rival = ridge(model, distances, truth, [{settings.rival_rate!r}], **freedom).rival(0)
comparison = compare(model, distances, truth, rival)
lead = log_likelihood(curves, truth) - log_likelihood(curves, rival)
print(comparison, "Rival:", rival)
print("Largest difference between pattern probabilities:", comparison.largest_difference)
print("The truth's lead in log-likelihood:", lead)

{self.verdicts.script()}
{self.trees.script()}

rivals = ridge(model, distances, truth, np.linspace(0, {TOP_RATE}, {survey.RIDGE_POINTS}), **freedom)
marks, sites = verdict.marks, {settings.sites}
(moments_plot(comparison, marks) + gap_plot(comparison, marks, sites) + sites_plot(rivals, sites)).cols(1)
"""

    def shown(self, settings: Settings, rivalry: Rivalry) -> dict[str, Any]:
        return {
            "rival.rates": rivalry.comparison.rival.rates,
            "comparison.rival_tables": rivalry.comparison.rival_tables,
            "comparison.sites": rivalry.comparison.sites,
            "lead": rivalry.lead,
            "rivals.sites": rivalry.landscape.ridge.sites,
        }

    def downloads(self, settings: Settings, rivalry: Rivalry) -> Downloads:
        comparison, landscape = rivalry.comparison, rivalry.landscape
        patterns = pd.MultiIndex.from_product(
            [comparison.rival_distances, list("ACGT"), list("ACGT")], names=["distance", "base1", "base2"]
        )
        tables = {"truth": comparison.truth_tables.ravel(), "rival": comparison.rival_tables.ravel()}
        return {
            "patterns.csv": lambda: pd.DataFrame(tables, patterns).reset_index(),
            "rivals.csv": lambda: vars(landscape.ridge),
            "surface.csv": landscape.surface.table,
        }


class VerdictsPart(Part[Settings, PairVerdicts]):
    """Tables of numbers cannot be read in motion, so this and the next wait for a pause in a drag."""

    follows = (*_PAIRS, *Settings.KNOWLEDGE)

    def build(self) -> pn.Column:
        self._table = _badged(html())
        return column(row(*(self.view.param[name] for name in Settings.KNOWLEDGE)), self._table, basis=440)

    def compute(self, settings: Settings, coarse: bool) -> PairVerdicts | None:
        return None if coarse else survey.judge_pairs(settings)

    def draw(self, settings: Settings, verdicts: PairVerdicts) -> None:
        self.lead.object = words.verdict(settings.model, verdicts.on_truth)
        self._table.object = words.verdict_table(verdicts.table)

    def python(self, settings: Settings, verdicts: PairVerdicts) -> str:
        knowledge = ", ".join(f"{name}={value}" for name, value in settings.knowledge().items())
        return f"verdict = check_pair(model, distances, 2, truth=truth, {knowledge})\nprint(verdict)"

    def shown(self, settings: Settings, verdicts: PairVerdicts) -> dict[str, Any]:
        return {"str(verdict)": str(verdicts.on_truth)}

    def downloads(self, settings: Settings, verdicts: PairVerdicts) -> Downloads:
        rows = [
            {
                "model": model,
                "classes": classes,
                **_fields(each, "n_equations", "n_unknowns", "status", "sites"),
            }
            for model, by_classes in verdicts.table.items()
            for classes, each in by_classes.items()
        ]
        return {"verdicts.csv": lambda: rows}


class TreesPart(Part[Settings, TreeVerdicts]):
    follows = (*Settings.MODEL, "tree", "branch_lengths")

    def build(self) -> pn.Row:
        self._limits, self._ranks = _badged(html()), _badged(html())
        return row(
            column(stack(self.view.param.branch_lengths, margin=(6, 0)), self._limits, basis=440),
            column(select(self.view.param.tree), self._ranks, basis=400),
        )

    def compute(self, settings: Settings, coarse: bool) -> TreeVerdicts | None:
        return None if coarse else survey.judge_trees(settings)

    def draw(self, settings: Settings, trees: TreeVerdicts) -> None:
        self._limits.object = words.limits_table(trees.limits)
        self._ranks.object = words.ranks_table(settings.model, TREES[settings.tree], trees.ranks)

    def python(self, settings: Settings, trees: TreeVerdicts) -> str:
        arguments = f"model, {list(TREES[settings.tree])}, 4, branch_lengths={settings.branch_lengths!r}"
        return f'on_tree = check_tree({arguments})\nprint("Four classes on the tree.", on_tree)'

    def shown(self, settings: Settings, trees: TreeVerdicts) -> dict[str, Any]:
        return {"on_tree.rank": trees.ranks[4].rank}

    def downloads(self, settings: Settings, trees: TreeVerdicts) -> Downloads:
        names = "n_parameters", "rank", "smallest_eigenvalue"
        rows = [{"classes": classes, **_fields(each, *names)} for classes, each in trees.ranks.items()]
        return {"tree-ranks.csv": lambda: rows}


class IdentifiabilityView(Settings, View):
    """A two-class truth and the rival that imitates it. For example: `IdentifiabilityView(model="HKY")`."""

    question, symbols, lessons = IDENTIFIABILITY.question, SYMBOLS, LESSONS
    settings_class, parts = Settings, (RivalPart,)


def _landscape_sketch(landscape: Landscape) -> Sketch:
    """The part of the surface plot that stays as it is while the rival moves."""
    return surface_plot.sketch(
        landscape.surface, peak=landscape.truth_log_likelihood, labels=("Rate γ₁*", "Rate γ₂*"), height=290
    ).adding(*plots.ridge_layers(landscape.ridge, TOP_RATE))


def _fields(verdict: object, *names: str) -> dict[str, object]:
    return {name: getattr(verdict, name) for name in names}


def _badged(pane: pn.pane.HTML) -> pn.pane.HTML:
    """With the styles of this page's badges and tables."""
    pane.stylesheets = [*pane.stylesheets, words.STYLE]
    return pane


def _heading(title: str, below: str = "") -> pn.pane.HTML:
    return html(f"<h2>{title}</h2>{below}", margin=(22, 0, 0, 0))
