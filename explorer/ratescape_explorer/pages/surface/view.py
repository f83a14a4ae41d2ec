"""The likelihood surface of a pair of sequences, and EM on it."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
import panel as pn
import param

from ratescape.fitting.em import MAX_ITERATIONS, TOLERANCE
from ratescape.likelihood.pairs import PairCurves
from ratescape.models.rates import RateDistribution
from ratescape.simulation import simulate_pairs
from ratescape_explorer.pages import SURFACE
from ratescape_explorer.pages.surface import words
from ratescape_explorer.pages.surface.lessons import LESSONS, SYMBOLS
from ratescape_explorer.pages.surface.relief import Relief
from ratescape_explorer.pages.surface.scene import DRAG_GRID_SIZE, GRID_SIZE, Scene, em_path, survey
from ratescape_explorer.pages.surface.trace import TraceFigure
from ratescape_explorer.plots.style import ESTIMATE, MAXIMUM, START, TRUTH
from ratescape_explorer.plots.surface import SurfaceFigure
from ratescape_explorer.shell.controls import button, slider, toggle
from ratescape_explorer.shell.layout import column, group, row, stack, workbench
from ratescape_explorer.shell.settings import ModelSettings, TruthSettings
from ratescape_explorer.shell.share import Downloads
from ratescape_explorer.shell.text import html
from ratescape_explorer.shell.view import View

_SITES = [digit * 10**power for power in range(2, 6) for digit in (1, 2, 5)] + [10**6]
_AXIS_TOPS = (2, 3, 5)


class SurfaceView(ModelSettings, TruthSettings, View):
    """Two sequences, two rate classes. For example: `SurfaceView(kappa=2, mode="profile")`."""

    distance = param.Number(default=0.2, bounds=(0.01, 3), step=0.01, label="Branch t")
    sites = param.Selector(default=50_000, objects=_SITES, label="Sites n")
    data = param.Selector(objects={"Sampled": "sampled", "Infinite": "infinite"})
    seed = param.Integer(default=1, bounds=(0, 2**32), softbounds=(0, 100), label="Seed")
    mode = param.Selector(
        objects={"Slice at true f": "true", "Slice at chosen f": "chosen", "Profile": "profile"}
    )
    chosen_weight = param.Number(default=0.5, bounds=(0.01, 0.99), step=0.01, label="Chosen f")
    start1 = param.Number(default=1.5, bounds=(0, 5), step=0.01, label="Start γ₁")
    start2 = param.Number(default=1.7, bounds=(0, 5), step=0.01, label="Start γ₂")
    iterations = param.Integer(default=0, bounds=(0, MAX_ITERATIONS), doc="How far EM may go.")
    penalty = param.Number(default=0.0, bounds=(0, 10), step=0.1, label="Penalty w")
    tolerance = param.Selector(default=TOLERANCE, objects=[1e-7, 1e-6, 1e-5, 1e-4, 1e-3], label="Stop at ε")
    beside = param.Selector(objects={"EM": "em", "Q and patterns": "tables", "3-D": "3d"})

    question = SURFACE.question
    symbols = SYMBOLS
    lessons = LESSONS
    linked = (
        *ModelSettings.MODEL,
        *TruthSettings.TRUTH,
        *("distance", "sites", "data", "seed", "mode", "chosen_weight"),
        *("start1", "start2", "iterations", "penalty", "tolerance", "beside"),
    )

    def build(self) -> Any:
        self._surface, self._trace = SurfaceFigure(height=460), TraceFigure()
        self._surface.on_click(self.run_from)
        self._lead = html(styles={"min-height": "24px"}, margin=(4, 0, 2, 0))
        self._report, self._tables = html(styles={"min-height": "44px"}, margin=(4, 0)), html(margin=(8, 0))
        self._relief = Relief(sizing_mode="stretch_width", margin=0)
        self._seed, self._chosen = slider(self.param.seed), slider(self.param.chosen_weight)
        caption = (
            "Height is the log-likelihood below the maximum, so the best fits lie along the flat floor of "
            "the valley. Drag or use the arrow keys to turn it."
        )
        self._sides = {
            "em": self._em_panel(),
            "tables": self._tables,
            "3d": stack(self._relief, html(f'<p class="caption">{caption}</p>')),
        }
        self.follow(self.linked, self._compute, self._draw)

        data = [slider(self.param.distance), slider(self.param.sites), toggle(self.param.data), self._seed]
        controls = [
            group("True rates", *self.truth_controls()),
            group("Data", *data),
            group("Known model", *self.model_controls()),
        ]
        fitted = {"height": "clamp(420px, min(100vh - 225px, 62vw), 720px)"}
        surface = pn.pane.Bokeh(self._surface.figure, sizing_mode="stretch_width", margin=0, styles=fitted)
        main = column(toggle(self.param.mode), self._chosen, surface, basis=430, grow=3)
        side = column(toggle(self.param.beside), *self._sides.values(), basis=320)
        return workbench(controls, self._lead, row(main, side))

    def _em_panel(self) -> pn.Column:
        buttons = row(
            button("Step", lambda: self.param.update(iterations=self._next_iteration())),
            button("Run", lambda: self.param.update(iterations=MAX_ITERATIONS), variant="contained"),
            button("Reset", lambda: self.param.update(iterations=0)),
            gap=8,
        )
        options = [slider(self.param[name]) for name in ("start1", "start2", "penalty", "tolerance")]
        return stack(
            self._report,
            buttons,
            pn.pane.Bokeh(self._trace.figure, sizing_mode="stretch_width", margin=0),
            *options,
        )

    def _next_iteration(self) -> int:
        return min(self.iterations + 1, MAX_ITERATIONS)

    def run_from(self, rate1: float, rate2: float) -> None:
        """Run EM from these rates, as a click does."""
        self.param.update(start1=round(rate1, 2), start2=round(rate2, 2), iterations=MAX_ITERATIONS)

    def _start(self) -> RateDistribution:
        weight = self.weight1 if self.mode == "true" else self.chosen_weight
        return RateDistribution((self.start1, self.start2), (weight, 1 - weight))

    def _top(self) -> int:
        highest = max(self.rate1, self.rate2, self.start1, self.start2)
        return next(top for top in _AXIS_TOPS if top >= highest)

    def _compute(self, coarse: bool) -> Scene:
        truth, start = self.truth(), self._start()
        experiment = self.substitution_model(), [self.distance], truth, self.sites
        sampled = self.data == "sampled"
        curves = simulate_pairs(*experiment, seed=self.seed) if sampled else PairCurves.expected(*experiment)
        path = em_path(curves, start, self.iterations, penalty=self.penalty, tolerance=self.tolerance)
        held_weight = None if self.mode == "profile" else start.weights[0]
        return survey(curves, truth, held_weight, self._top(), DRAG_GRID_SIZE if coarse else GRID_SIZE, path)

    def _draw(self, scene: Scene) -> None:
        self.scene = scene
        self._surface.show(scene.surface, peak=scene.peak)
        rates1, rates2 = zip(*(state.distribution.rates for state in scene.path), strict=True)
        moved = len(scene.path) > 1
        self._surface.path(ESTIMATE, *((rates1, rates2) if moved else ()), label="EM path")
        self._surface.mark(MAXIMUM, *scene.maximum.rates)
        self._surface.mark(TRUTH, *scene.truth.rates)
        self._surface.mark(START, rates1[0], rates2[0])
        self._surface.mark(ESTIMATE, *((rates1[-1], rates2[-1]) if moved else ()))
        self._lead.object = words.lead(scene)
        self._seed.visible, self._chosen.visible = self.data == "sampled", self.mode != "true"
        self._chosen.label = "EM’s first f" if self.mode == "profile" else "Chosen f"
        for name, side in self._sides.items():
            side.visible = name == self.beside
        if self.beside == "em":
            self._report.object = words.em_report(scene)
            self._trace.show(scene)
        elif self.beside == "tables":
            self._tables.object = words.tables(scene)
        else:
            self._relief.show_scene(scene)

    def python(self) -> str:
        experiment = f"model, [{self.distance!r}], truth, {self.sites}"
        sampled = self.data == "sampled"
        curves = (
            f"simulate_pairs({experiment}, seed={self.seed})"
            if sampled
            else f"PairCurves.expected({experiment})"
        )
        source = "simulation import simulate_pairs" if sampled else "likelihood.pairs import PairCurves"
        start = self._start()
        weight = start.weights[0]
        cut = "profile()" if self.mode == "profile" else f"slice({weight!r})"
        options = f"penalty={self.penalty!r}, tolerance={self.tolerance!r}, max_iterations={self.iterations}"
        return f"""\
import holoviews as hv

from ratescape.fitting.em import fit_em
from ratescape.likelihood.surfaces import SurfaceGrid
from ratescape.models.rates import RateDistribution
from ratescape.models.substitution import SubstitutionModel
from ratescape.{source}
from ratescape_explorer.plots.style import ESTIMATE, TRUTH
from ratescape_explorer.plots.surface import surface_plot

model = {self.model_python()}
truth = {self.truth_python()}
curves = {curves}
surface = SurfaceGrid(curves, (0, {self._top()})).{cut}

start = RateDistribution({list(start.rates)}, [{weight!r}, 1 - {weight!r}])
em = fit_em(curves, start, {options})

hv.extension("bokeh")
surface_plot(surface, {{TRUTH: truth.rates, ESTIMATE: em.distribution.rates}})
"""

    def shown(self) -> Mapping[str, Any]:
        last = self.scene.path[-1]
        return {
            "surface.log_likelihood": self.scene.surface.log_likelihood,
            "em.distribution.rates": last.distribution.rates,
            "em.iteration": last.iteration,
        }

    def downloads(self) -> Downloads:
        scene = self.scene
        patterns = {
            "base1": list("AAAACCCCGGGGTTTT"),
            "base2": list("ACGT" * 4),
            "sites": scene.curves.counts,
        }
        path = [
            (state.iteration, *state.distribution.rates, state.distribution.weights[0], state.log_likelihood)
            for state in scene.path
        ]
        columns = ["iteration", "rate1", "rate2", "weight1", "log_likelihood"]
        return {
            "surface.csv": scene.surface.table,
            "patterns.csv": lambda: pd.DataFrame(patterns),
            "em-path.csv": lambda: pd.DataFrame(path, columns=columns),
        }
