"""The likelihood surface of a pair of sequences, and EM on it."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
import panel as pn
import param

from ratescape.fitting.em import MAX_ITERATIONS
from ratescape_explorer.pages import SURFACE
from ratescape_explorer.pages.surface import words
from ratescape_explorer.pages.surface.lessons import LESSONS, SYMBOLS
from ratescape_explorer.pages.surface.relief import Relief
from ratescape_explorer.pages.surface.scene import Scene, survey
from ratescape_explorer.pages.surface.settings import SurfaceSettings
from ratescape_explorer.plots.sketch import LivePlot, Sketch
from ratescape_explorer.plots.style import ESTIMATE, MAXIMUM, START, TRUTH
from ratescape_explorer.plots.surface import mark, path, surface_plot
from ratescape_explorer.plots.traces import em_trace_plot
from ratescape_explorer.shell.controls import button, slider, toggle
from ratescape_explorer.shell.layout import column, group, row, stack, workbench
from ratescape_explorer.shell.settings import ModelSettings, TruthSettings, snapshot
from ratescape_explorer.shell.share import Downloads
from ratescape_explorer.shell.text import html
from ratescape_explorer.shell.view import View

_TALLEST_PLOT = 720
# The window, less the frame, a lesson with its answer, and a headline of two lines.
_PLOT_HEIGHT = f"clamp(380px, min(100vh - 290px, 62vw), {_TALLEST_PLOT}px)"


class SurfaceView(SurfaceSettings, View):
    """Two sequences, two rate classes. For example: `SurfaceView(kappa=2, mode="profile")`."""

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
        self._surface = LivePlot("surface", on_click=self.run_from)
        self._trace = LivePlot("trace", self.session.soon)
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
            group("Surface", toggle(self.param.mode), self._chosen),
            group("True rates", *self.truth_controls()),
            group("Data", *data),
            group("Known model", *self.model_controls()),
        ]
        # A figure ignores a height in CSS, but shrinks to fit a column that has one.
        fitted = stack(self._surface.pane, styles={"flex": "none", "height": _PLOT_HEIGHT})
        main = column(fitted, basis=430, grow=3)
        side = column(toggle(self.param.beside), *self._sides.values(), basis=320)
        return workbench(controls, self._lead, row(main, side))

    def _em_panel(self) -> pn.Column:
        self._step = button("Step", lambda: self.param.update(iterations=self._next_iteration()))
        buttons = row(
            self._step,
            button("Run", lambda: self.param.update(iterations=MAX_ITERATIONS), variant="contained"),
            button("Reset", lambda: self.param.update(iterations=0)),
            gap=8,
            margin=(4, 0, 0, 0),
        )
        options = [slider(self.param[name]) for name in ("start1", "start2", "penalty", "tolerance")]
        return stack(
            buttons,  # above the report, which would move them as it grows
            self._report,
            self._trace.pane,
            *options,
        )

    def _next_iteration(self) -> int:
        return min(self.iterations + 1, MAX_ITERATIONS)

    def run_from(self, rate1: float, rate2: float) -> None:
        """Run EM from these rates, as a click does."""
        self.param.update(start1=round(rate1, 2), start2=round(rate2, 2), iterations=MAX_ITERATIONS)

    def _compute(self, coarse: bool) -> Scene:
        return survey(snapshot(self, SurfaceSettings), coarse=coarse)

    def _draw(self, scene: Scene) -> None:
        self.scene, settings = scene, scene.settings
        self._surface.show(_surface_sketch(scene))
        last = scene.path[-1]
        self._step.disabled = last.converged or last.iteration == MAX_ITERATIONS
        self._lead.object = words.lead(scene)
        self._seed.visible, self._chosen.visible = settings.data == "sampled", settings.mode != "true"
        self._chosen.label = "EM’s first f" if settings.mode == "profile" else "Chosen f"
        for name, side in self._sides.items():
            side.visible = name == self.beside
        if self.beside == "em":
            self._report.object = words.em_report(scene)
            self._trace.show(em_trace_plot.sketch(scene.path, scene.truth_log_likelihood))
        elif self.beside == "tables":
            self._tables.object = words.tables(scene)
        else:
            self._relief.show_scene(scene)

    def python(self) -> str:
        return self.scene.settings.script(self.scene.top)

    def shown(self) -> Mapping[str, Any]:
        last = self.scene.path[-1]
        return {
            "surface.log_likelihood": self.scene.surface.log_likelihood,
            "maximum.log_likelihood": self.scene.peak,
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
        states = [
            (state.iteration, *state.distribution.rates, state.distribution.weights[0], state.log_likelihood)
            for state in scene.path
        ]
        columns = ["iteration", "rate1", "rate2", "weight1", "log_likelihood"]
        return {
            "surface.csv": scene.surface.table,
            "patterns.csv": lambda: pd.DataFrame(patterns),
            "em-path.csv": lambda: pd.DataFrame(states, columns=columns),
        }


def _surface_sketch(scene: Scene) -> Sketch:
    rates = [state.distribution.rates for state in scene.path]
    peaks = [point.rates for point in scene.maximum.points if scene.in_view(point)]
    moved = len(rates) > 1
    return surface_plot.sketch(scene.surface, peak=scene.peak, height=_TALLEST_PLOT).adding(
        path(ESTIMATE, *(zip(*rates, strict=True) if moved else ()), label="EM path"),
        mark(MAXIMUM, *zip(*peaks, strict=True)),
        mark(TRUTH, *scene.truth.rates),
        mark(START, *rates[0]),
        mark(ESTIMATE, *(rates[-1] if moved and scene.in_view(scene.path[-1].distribution) else ())),
    )
