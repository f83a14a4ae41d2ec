"""Twins and look-alikes of a rate distribution, and what each model and small tree can determine."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import panel as pn
import param

from ratescape.identifiability import PairVerdict, TreeVerdict
from ratescape.models.rates import RateDistribution
from ratescape.models.substitution import SubstitutionModel
from ratescape_explorer.pages import IDENTIFIABILITY
from ratescape_explorer.pages.identifiability import words
from ratescape_explorer.pages.identifiability.lessons import LESSONS, SYMBOLS
from ratescape_explorer.pages.identifiability.scene import (
    RIDGE_POINTS,
    TOP_RATE,
    TREES,
    Experiment,
    Landscape,
    Scene,
    pair_verdicts,
    survey,
    tree_limits,
    tree_verdicts,
)
from ratescape_explorer.plots import identifiability as plots
from ratescape_explorer.plots.sketch import LivePlot
from ratescape_explorer.plots.style import TRUTH, TWIN
from ratescape_explorer.plots.surface import SurfaceFigure
from ratescape_explorer.shell.controls import select, slider, switch, toggle
from ratescape_explorer.shell.layout import column, group, row, stack, workbench
from ratescape_explorer.shell.settings import ModelSettings, TruthSettings
from ratescape_explorer.shell.share import Downloads
from ratescape_explorer.shell.text import html
from ratescape_explorer.shell.view import View

_PAIRS = (*ModelSettings.MODEL, *TruthSettings.TRUTH, "distance", "distance2")
_RIVAL = ("rival_rate", "rival_weight", "adjusts", "sites", "data", "seed")
_KNOWLEDGE = ("pin_zero", "kappa_known", "distances_known")
_TREE = ("tree", "branch_lengths")
_TABLED_MODELS = ("JC", "F81", "K80", "F84", "HKY")
_STICKY = "@media (min-width: 800px) and (min-height: 680px) { :host { position: sticky; top: 0; } }"

Verdicts = dict[str, dict[int, PairVerdict]]


class IdentifiabilityView(ModelSettings, TruthSettings, View):
    """A two-class truth and the rival that imitates it. For example: `IdentifiabilityView(model="HKY")`."""

    model = param.Selector(default="F81", objects=ModelSettings.param.model.objects)
    rate1 = param.Number(default=0.4, bounds=(0, TOP_RATE))
    rate2 = param.Number(default=1.6, bounds=(0, TOP_RATE))
    weight1 = param.Number(default=0.5, bounds=(0, 1))
    rival_rate = param.Number(default=0.1, bounds=(0, TOP_RATE), step=0.01, label="Rate γ₁*")
    rival_weight = param.Number(default=0.5, bounds=(0.01, 0.99), step=0.01, label="Weight f*")
    adjusts = param.Selector(objects={"Adjusts γ₂*": "rate", "Adjusts γ₂* and f*": "both"})
    distance = param.Number(default=0.5, bounds=(0.01, 3), step=0.01, label="Distance t")
    distance2 = param.Number(default=0.0, bounds=(0, 3), step=0.01, label="Second t")
    sites = param.Selector(default=50_000, objects=[1000, 10_000, 50_000, 10**6, 10**7], label="Sites n")
    data = param.Selector(objects={"Infinite": "infinite", "Sampled": "sampled"})
    seed = param.Integer(default=1, bounds=(0, 2**32), softbounds=(0, 100), label="Seed")
    pin_zero = param.Boolean(default=False, label="γ₁ is pinned at 0")
    kappa_known = param.Boolean(default=True, label="κ is known")
    distances_known = param.Boolean(default=True, label="t is known")
    tree = param.Selector(default="4 taxa", objects=list(TREES), label="Tree")
    branch_lengths = param.Selector(
        objects={"Branch lengths known": "fixed", "Branch lengths unknown": "fit"}
    )

    question = IDENTIFIABILITY.question
    symbols = SYMBOLS
    lessons = LESSONS
    linked = (*_PAIRS, *_RIVAL, *_KNOWLEDGE, *_TREE)

    def build(self) -> Any:
        self._surface = SurfaceFigure(height=290, labels=("Rate γ₁*", "Rate γ₂*"))
        self._surface.on_click(lambda rate, _: self.param.update(rival_rate=round(rate, 2)))
        self._landscape: Landscape | None = None
        self._plots = {
            name: LivePlot(name, self.session.soon) for name in ("distributions", "moments", "gap", "sites")
        }
        self._lead, self._verdict = _text(styles={"min-height": "48px"}), _text(styles={"min-height": "48px"})
        self._patterns, self._surface_caption = _text(), html()
        self._verdicts, self._limits, self._ranks = _text(), _text(), _text()
        self._weight, self._seed = slider(self.param.rival_weight), slider(self.param.seed)
        self.follow((*_PAIRS, *_RIVAL), self._survey, self._draw_scene)
        self.follow((*_PAIRS, *_KNOWLEDGE), self._judge_pairs, self._draw_verdicts)
        self.follow((*ModelSettings.MODEL, *_TREE), self._judge_tree, self._draw_trees)

        data = [slider(self.param[name]) for name in ("distance", "distance2", "sites")]
        controls = [
            group("The rival", slider(self.param.rival_rate), self._weight, toggle(self.param.adjusts)),
            group("Known model", *self.model_controls()),
            group("Data", *data, toggle(self.param.data), self._seed),
            group("True rates", *self.truth_controls()),
        ]
        panes = {name: plot.pane for name, plot in self._plots.items()}
        surface = pn.pane.Bokeh(self._surface.figure, sizing_mode="stretch_width", margin=0)
        knowledge = row(*(switch(self.param[name]) for name in _KNOWLEDGE))
        bench = workbench(
            controls,
            self._lead,
            row(
                column(panes["distributions"], self._patterns, basis=440),
                column(surface, self._surface_caption, basis=400),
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

    def _distances(self) -> tuple[float, ...]:
        return (self.distance, self.distance2) if self.distance2 else (self.distance,)

    def _survey(self, coarse: bool) -> Scene:
        seed = self.seed if self.data == "sampled" else None
        experiment = Experiment(self.substitution_model(), self._distances(), self.truth(), self.sites, seed)
        return survey(experiment, self.rival_rate, self.rival_weight, self.adjusts, coarse=coarse)

    def _draw_scene(self, scene: Scene) -> None:
        self.scene = scene
        comparison, sites = scene.comparison, scene.experiment.sites
        if scene.landscape is not self._landscape:
            self._draw_landscape(scene.landscape)
        self._surface.mark(TRUTH, *comparison.truth.rates)
        self._surface.mark(plots.RIVAL, *np.minimum(comparison.rival.rates, TOP_RATE))
        self._plots["distributions"].show(plots.distributions_plot.sketch(comparison, top=TOP_RATE))
        self._plots["moments"].show(plots.moments_plot.sketch(comparison, scene.marks))
        self._plots["gap"].show(plots.gap_plot.sketch(comparison, scene.marks, sites))
        self._plots["sites"].show(plots.sites_plot.sketch(scene.landscape.ridge, sites, chosen=comparison))
        self._lead.object, self._patterns.object = words.lead(scene), words.patterns(scene)
        self._surface_caption.object = words.surface_caption(scene)
        self._weight.disabled, self._seed.visible = scene.weight is None, self.data == "sampled"

    def _draw_landscape(self, landscape: Landscape) -> None:
        self._landscape, ridge = landscape, landscape.ridge
        self._surface.show(landscape.surface, peak=landscape.truth_log_likelihood)
        exact = np.isinf(ridge.sites)
        for role, label, members in (TWIN, "Twins", exact), (plots.LOOK_ALIKE, "", ~exact):
            self._surface.path(role, *plots.ridge_path(ridge, members, TOP_RATE), label=label)

    def _verdict_truth(self) -> RateDistribution:
        return RateDistribution((0 if self.pin_zero else self.rate1, self.rate2), self.truth().weights)

    def _knowledge(self) -> dict[str, bool]:
        return {name: getattr(self, name) for name in _KNOWLEDGE}

    def _judge_pairs(self, coarse: bool) -> tuple[str, Verdicts] | None:
        """Tables of numbers cannot be read in motion, so they wait for a pause in a drag."""
        if coarse:
            return None
        chosen, distances, truth = self.model, self._distances(), self._verdict_truth()
        verdicts = {}
        for name in dict.fromkeys([*_TABLED_MODELS, chosen]):
            model = SubstitutionModel.from_kappa(name, self.kappa, self.freqs)
            verdicts[name] = pair_verdicts(model, distances, truth, **self._knowledge())
        return chosen, verdicts

    def _draw_verdicts(self, judged: tuple[str, Verdicts] | None) -> None:
        if judged:
            model, self.verdicts = judged
            self._verdict.object = words.verdict(model, self.verdicts[model][2])
            self._verdicts.object = words.verdict_table(self.verdicts)

    def _tree_model(self) -> str:
        """With one κ, this page's GTR is HKY, whose ranks can be found exactly."""
        return "HKY" if self.model == "GTR" else self.model

    def _judge_tree(self, coarse: bool) -> tuple[dict[str, dict[str, int]], dict[int, TreeVerdict]] | None:
        if coarse:
            return None
        model = SubstitutionModel.from_kappa(self._tree_model(), self.kappa, self.freqs)
        return tree_limits(self.branch_lengths), tree_verdicts(model, self.tree, self.branch_lengths)

    def _draw_trees(self, judged: tuple[dict[str, dict[str, int]], dict[int, TreeVerdict]] | None) -> None:
        if judged:
            limits, self.ranks = judged
            self._limits.object = words.limits_table(limits)
            self._ranks.object = words.ranks_table(self.model, TREES[self.tree], self.ranks)

    def python(self) -> str:
        knowledge = ", ".join(f"{name}={value}" for name, value in self._knowledge().items())
        pinned = f"RateDistribution([0, {self.rate2!r}], truth.weights)" if self.pin_zero else "truth"
        tree_model = (
            "model" if self.model == self._tree_model() else self.model_python().replace("GTR", "HKY")
        )
        return f"""\
import numpy as np

from ratescape.identifiability import check_pair, check_tree, compare, ridge
from ratescape.models.rates import RateDistribution
from ratescape.models.substitution import SubstitutionModel
from ratescape_explorer.plots.identifiability import gap_plot, moments_plot, sites_plot

model = {self.model_python()}
distances = {list(self._distances())}
truth = {self.truth_python()}

weight = {self.scene.weight!r}  # the rival's first weight; None lets it adjust
rival = ridge(model, distances, truth, [{self.rival_rate!r}], weight=weight).rival(0)
comparison = compare(model, distances, truth, rival)
rivals = ridge(model, distances, truth, np.linspace(0, {TOP_RATE}, {RIDGE_POINTS}), weight=weight)
verdict = check_pair(model, distances, 2, truth={pinned}, {knowledge})
on_tree = check_tree({tree_model}, {list(TREES[self.tree])}, 4, branch_lengths={self.branch_lengths!r})
print(comparison, verdict, f"Four classes on the tree. {{on_tree}}", sep="\\n")

marks, sites = verdict.marks, {self.sites}
(moments_plot(comparison, marks) + gap_plot(comparison, marks, sites) + sites_plot(rivals, sites)).cols(1)
"""

    def shown(self) -> Mapping[str, Any]:
        return {
            "rival.rates": self.scene.comparison.rival.rates,
            "comparison.rival_tables": self.scene.comparison.rival_tables,
            "comparison.sites": self.scene.comparison.sites,
            "rivals.sites": self.scene.landscape.ridge.sites,
            "str(verdict)": str(self.verdicts[self.model][2]),
            "on_tree.rank": self.ranks[4].rank,
        }

    def downloads(self) -> Downloads:
        comparison, landscape = self.scene.comparison, self.scene.landscape
        patterns = pd.MultiIndex.from_product(
            [comparison.rival_distances, list("ACGT"), list("ACGT")], names=["distance", "base1", "base2"]
        )
        tables = {"truth": comparison.truth_tables.ravel(), "rival": comparison.rival_tables.ravel()}
        verdicts = [
            (model, classes, each.n_equations, each.n_unknowns, each.status, each.sites)
            for model, by_classes in self.verdicts.items()
            for classes, each in by_classes.items()
        ]
        ranks = [
            (k, each.n_parameters, each.rank, each.smallest_eigenvalue) for k, each in self.ranks.items()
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
