"""Twins and look-alikes of a rate distribution, and what each model and small tree can determine."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import panel as pn

from ratescape_explorer.pages import IDENTIFIABILITY
from ratescape_explorer.pages.identifiability import words
from ratescape_explorer.pages.identifiability.lessons import LESSONS, SYMBOLS
from ratescape_explorer.pages.identifiability.scene import (
    Landscape,
    PairVerdicts,
    Scene,
    TreeVerdicts,
    judge_pairs,
    judge_trees,
    survey,
)
from ratescape_explorer.pages.identifiability.script import script
from ratescape_explorer.pages.identifiability.settings import TOP_RATE, TREES
from ratescape_explorer.pages.identifiability.settings import IdentifiabilitySettings as Settings
from ratescape_explorer.plots import identifiability as plots
from ratescape_explorer.plots.sketch import LivePlot
from ratescape_explorer.plots.style import TRUTH
from ratescape_explorer.plots.surface import mark, surface_plot
from ratescape_explorer.shell.controls import select, slider, switch, toggle
from ratescape_explorer.shell.layout import column, group, row, stack, workbench
from ratescape_explorer.shell.settings import ModelSettings, TruthSettings, snapshot
from ratescape_explorer.shell.share import Downloads
from ratescape_explorer.shell.text import html
from ratescape_explorer.shell.view import View

_PAIRS = (*ModelSettings.MODEL, *TruthSettings.TRUTH, "distance", "distance2")
_RIVAL = ("rival_rate", "rival_weight", "adjusts", "sites", "data", "seed")
_TREE = ("tree", "branch_lengths")
_STICKY = "@media (min-width: 800px) and (min-height: 680px) { :host { position: sticky; top: 0; } }"


class IdentifiabilityView(Settings, View):
    """A two-class truth and the rival that imitates it. For example: `IdentifiabilityView(model="HKY")`."""

    question = IDENTIFIABILITY.question
    symbols = SYMBOLS
    lessons = LESSONS
    linked = (*_PAIRS, *_RIVAL, *Settings.KNOWLEDGE, *_TREE)

    def build(self) -> Any:
        self._surface = LivePlot(
            "surface", on_click=lambda rate, _: self.param.update(rival_rate=round(rate, 2))
        )
        self._landscape: Landscape | None = None
        self._plots = {
            name: LivePlot(name, self.session.soon) for name in ("distributions", "moments", "gap", "sites")
        }
        self._lead, self._verdict = _text(styles={"min-height": "48px"}), _text(styles={"min-height": "48px"})
        self._patterns, self._surface_caption = _text(), html()
        self._verdicts, self._limits, self._ranks = _text(), _text(), _text()
        self._weight, self._seed = slider(self.param.rival_weight), slider(self.param.seed)
        self._truth_sliders = self.truth_controls()
        self.follow((*_PAIRS, *_RIVAL, "pin_zero"), self._survey, self._draw_scene)
        self.follow((*_PAIRS, *self.KNOWLEDGE), self._judge_pairs, self._draw_verdicts)
        self.follow((*ModelSettings.MODEL, *_TREE), self._judge_tree, self._draw_trees)

        data = [slider(self.param[name]) for name in ("distance", "distance2", "sites")]
        controls = [
            group("The rival", slider(self.param.rival_rate), self._weight, toggle(self.param.adjusts)),
            group("Known model", *self.model_controls()),
            group("Data", *data, toggle(self.param.data), self._seed),
            group("True rates", *self._truth_sliders),
        ]
        panes = {name: plot.pane for name, plot in self._plots.items()}
        knowledge = row(*(switch(self.param[name]) for name in self.KNOWLEDGE))
        bench = workbench(
            controls,
            self._lead,
            row(
                column(panes["distributions"], self._patterns, basis=440),
                column(self._surface.pane, self._surface_caption, basis=400),
            ),
            row(column(panes["moments"], basis=400), column(panes["gap"], basis=400)),
            html(f'<p class="caption">{words.MARKS_CAPTION}</p>'),
            _heading("What can a pair determine?"),
            self._verdict,
            row(
                column(knowledge, self._verdicts, basis=440),
                column(panes["sites"], html(f'<p class="caption">{words.SITES_CAPTION}</p>'), basis=400),
            ),
            _heading("What can a few more taxa determine?", f'<p class="lead">{words.TREES_LEAD}</p>'),
            row(
                column(stack(toggle(self.param.branch_lengths), margin=(6, 0)), self._limits, basis=440),
                column(select(self.param.tree), self._ranks, basis=400),
            ),
        )
        # The controls act on every section, so they follow the reader down the page.
        bench[0].stylesheets = [_STICKY]
        return bench

    def _survey(self, coarse: bool) -> Scene:
        return survey(snapshot(self, Settings), coarse=coarse)

    def _draw_scene(self, scene: Scene) -> None:
        self.scene = scene
        comparison, sites = scene.comparison, scene.settings.sites
        if scene.landscape is not self._landscape:
            self._sketch_landscape(scene.landscape)
        rival = mark(plots.RIVAL, *np.minimum(comparison.rival.rates, TOP_RATE))
        self._surface.show(self._background.adding(mark(TRUTH, *comparison.truth.rates), rival))
        self._plots["distributions"].show(plots.distributions_plot.sketch(comparison, top=TOP_RATE))
        self._plots["moments"].show(plots.moments_plot.sketch(comparison, scene.marks))
        self._plots["gap"].show(plots.gap_plot.sketch(comparison, scene.marks, sites))
        self._plots["sites"].show(plots.sites_plot.sketch(scene.landscape.ridge, sites, chosen=comparison))
        self._lead.object, self._patterns.object = words.lead(scene), words.patterns(scene)
        self._surface_caption.object = words.surface_caption(scene)
        self._weight.imposed = comparison.rival.weights[0] if scene.weight is None else None
        self._truth_sliders[0].imposed = 0 if scene.settings.pin_zero else None
        self._seed.visible = scene.settings.data == "sampled"

    def _sketch_landscape(self, landscape: Landscape) -> None:
        """The part of the surface plot that stays as it is while the rival moves."""
        self._landscape, labels = landscape, ("Rate γ₁*", "Rate γ₂*")
        self._background = surface_plot.sketch(
            landscape.surface, peak=landscape.truth_log_likelihood, labels=labels, height=290
        ).adding(*plots.ridge_layers(landscape.ridge, TOP_RATE))

    def _judge_pairs(self, coarse: bool) -> PairVerdicts | None:
        """Tables of numbers cannot be read in motion, so they wait for a pause in a drag."""
        return None if coarse else judge_pairs(snapshot(self, Settings))

    def _draw_verdicts(self, verdicts: PairVerdicts | None) -> None:
        if verdicts:
            self.verdicts = verdicts
            self._verdict.object = words.verdict(verdicts.settings.model, verdicts.on_truth)
            self._verdicts.object = words.verdict_table(verdicts.table)

    def _judge_tree(self, coarse: bool) -> TreeVerdicts | None:
        return None if coarse else judge_trees(snapshot(self, Settings))

    def _draw_trees(self, trees: TreeVerdicts | None) -> None:
        if trees:
            self.trees, settings = trees, trees.settings
            self._limits.object = words.limits_table(trees.limits)
            self._ranks.object = words.ranks_table(settings.model, TREES[settings.tree], trees.ranks)

    def python(self) -> str:
        return script(self.scene, self.verdicts, self.trees)

    def shown(self) -> Mapping[str, Any]:
        return {
            "rival.rates": self.scene.comparison.rival.rates,
            "comparison.rival_tables": self.scene.comparison.rival_tables,
            "comparison.sites": self.scene.comparison.sites,
            "lead": self.scene.lead,
            "rivals.sites": self.scene.landscape.ridge.sites,
            "str(verdict)": str(self.verdicts.on_truth),
            "on_tree.rank": self.trees.ranks[4].rank,
        }

    def downloads(self) -> Downloads:
        comparison, landscape = self.scene.comparison, self.scene.landscape
        patterns = pd.MultiIndex.from_product(
            [comparison.rival_distances, list("ACGT"), list("ACGT")], names=["distance", "base1", "base2"]
        )
        tables = {"truth": comparison.truth_tables.ravel(), "rival": comparison.rival_tables.ravel()}
        verdicts = [
            (model, classes, each.n_equations, each.n_unknowns, each.status, each.sites)
            for model, by_classes in self.verdicts.table.items()
            for classes, each in by_classes.items()
        ]
        ranks = [
            (k, each.n_parameters, each.rank, each.smallest_eigenvalue)
            for k, each in self.trees.ranks.items()
        ]
        return {
            "patterns.csv": lambda: pd.DataFrame(tables, patterns).reset_index(),
            "rivals.csv": lambda: pd.DataFrame(vars(landscape.ridge)),
            "surface.csv": landscape.surface.table,
            "verdicts.csv": lambda: pd.DataFrame(
                verdicts, columns=["model", "classes", "n_equations", "n_unknowns", "status", "sites"]
            ),
            "tree-ranks.csv": lambda: pd.DataFrame(
                ranks, columns=["classes", "n_parameters", "rank", "smallest_eigenvalue"]
            ),
        }


def _text(**options: Any) -> pn.pane.HTML:
    pane = html(**options)
    pane.stylesheets = [*pane.stylesheets, words.STYLE]
    return pane


def _heading(title: str, below: str = "") -> pn.pane.HTML:
    return html(f"<h2>{title}</h2>{below}", margin=(22, 0, 0, 0))
