"""The likelihood surface of a pair of sequences, and EM on it."""

from typing import Any

import pandas as pd
import panel as pn

from ratescape.fitting.em import MAX_ITERATIONS
from ratescape_explorer.pages import SURFACE
from ratescape_explorer.pages.surface import words
from ratescape_explorer.pages.surface.lessons import LESSONS, SYMBOLS
from ratescape_explorer.pages.surface.relief import Relief
from ratescape_explorer.pages.surface.settings import SurfaceSettings
from ratescape_explorer.pages.surface.survey import PairSurface, survey
from ratescape_explorer.plots.sketch import LivePlot, Sketch
from ratescape_explorer.plots.style import ESTIMATE, MAXIMUM, START, TRUTH
from ratescape_explorer.plots.surface import mark, path, surface_plot
from ratescape_explorer.plots.traces import em_trace_plot
from ratescape_explorer.shell.controls import button, control
from ratescape_explorer.shell.layout import column, group, row, stack, workbench
from ratescape_explorer.shell.part import Downloads, Part
from ratescape_explorer.shell.text import html, note
from ratescape_explorer.shell.view import View

_TALLEST_PLOT = 720
# The window, less the frame, a lesson with its answer, and a headline of two lines.
_PLOT_HEIGHT = f"clamp(380px, min(100vh - 290px, 62vw), {_TALLEST_PLOT}px)"
_RELIEF_CAPTION = (
    "Height is the log-likelihood below the maximum, so the best fits lie along the flat floor of the "
    "valley. Drag or use the arrow keys to turn it."
)


class SurfacePart(Part[SurfaceSettings, PairSurface]):
    lead_lines = 1

    def build(self) -> pn.Row:
        view = self.view
        self._surface = LivePlot("surface", on_click=view.run_from)
        self._trace = LivePlot("trace", view.session.soon)
        self._report, self._tables = html(styles={"min-height": "44px"}, margin=(4, 0)), html(margin=(8, 0))
        self._relief = Relief(sizing_mode="stretch_width", margin=0)
        self._chosen = control(view.param.chosen_weight)
        self._sides = {
            "em": self._em_panel(),
            "tables": self._tables,
            "3d": stack(self._relief, note(_RELIEF_CAPTION)),
        }
        controls = [
            group("Surface", view.param.mode, self._chosen),
            group("True rates", *view.truth_controls()),
            group("Data", view.param.distance, *view.data_controls()),
            group("Known model", *view.model_controls()),
        ]
        # A figure ignores a height in CSS, but shrinks to fit a column that has one.
        fitted = stack(self._surface, styles={"flex": "none", "height": _PLOT_HEIGHT})
        side = column(view.param.beside, *self._sides.values(), basis=320)
        return workbench(controls, self.lead, row(column(fitted, basis=430, grow=3), side))

    def _em_panel(self) -> pn.Column:
        view = self.view
        self._step = button("Step", lambda: view.iterate(view.iterations + 1))
        run = button("Run", lambda: view.iterate(MAX_ITERATIONS), variant="contained")
        buttons = row(self._step, run, button("Reset", lambda: view.iterate(0)), gap=8, margin=(4, 0, 0, 0))
        options = [view.param[name] for name in ("start1", "start2", "penalty", "tolerance")]
        # The buttons are above the report, which would move them as it grows.
        return stack(buttons, self._report, self._trace, *options)

    def compute(self, settings: SurfaceSettings, coarse: bool) -> PairSurface:
        return survey(settings, coarse=coarse)

    def draw(self, settings: SurfaceSettings, pair: PairSurface) -> None:
        self._surface.show(_surface_sketch(pair))
        last = pair.path[-1]
        self._step.disabled = last.converged or last.iteration == MAX_ITERATIONS
        self.say(*words.lead(pair, settings.held_weight()))
        self._chosen.visible = settings.mode != "true"
        self._chosen.label = "EM’s first f" if settings.mode == "profile" else "Chosen f"
        for name, side in self._sides.items():
            side.visible = name == settings.beside
        if settings.beside == "em":
            self._report.object = words.em_report(pair, settings.held_weight())
            self._trace.show(em_trace_plot.sketch(pair.path, pair.truth_log_likelihood))
        elif settings.beside == "tables":
            self._tables.object = words.tables(pair)
        else:
            self._relief.show_surface(pair)

    def python(self, settings: SurfaceSettings, pair: PairSurface) -> str:
        return settings.script(pair.top)

    def shown(self, settings: SurfaceSettings, pair: PairSurface) -> dict[str, Any]:
        return {
            "surface.log_likelihood": pair.surface.log_likelihood,
            "maximum.log_likelihood": pair.peak,
            "em.distribution.rates": pair.path[-1].distribution.rates,
            "em.iteration": pair.path[-1].iteration,
        }

    def downloads(self, settings: SurfaceSettings, pair: PairSurface) -> Downloads:
        patterns = {"base1": list("AAAACCCCGGGGTTTT"), "base2": list("ACGT" * 4), "sites": pair.curves.counts}
        states = [
            (state.iteration, *state.distribution.rates, state.distribution.weights[0], state.log_likelihood)
            for state in pair.path
        ]
        columns = ["iteration", "rate1", "rate2", "weight1", "log_likelihood"]
        return {
            "surface.csv": pair.surface.table,
            "patterns.csv": lambda: patterns,
            "em-path.csv": lambda: pd.DataFrame(states, columns=columns),
        }


class SurfaceView(SurfaceSettings, View):
    """Two sequences, two rate classes. For example: `SurfaceView(kappa=2, mode="profile")`."""

    question, symbols, lessons = SURFACE.question, SYMBOLS, LESSONS
    settings_class, parts = SurfaceSettings, (SurfacePart,)

    def iterate(self, iterations: int) -> None:
        self.iterations = min(iterations, MAX_ITERATIONS)

    def run_from(self, rate1: float, rate2: float) -> None:
        """Run EM from these rates, as a click does."""
        self.param.update(start1=round(rate1, 2), start2=round(rate2, 2), iterations=MAX_ITERATIONS)


def _surface_sketch(pair: PairSurface) -> Sketch:
    rates = [state.distribution.rates for state in pair.path]
    peaks = [point.rates for point in pair.maximum.points if pair.in_view(point)]
    moved = len(rates) > 1
    return surface_plot.sketch(pair.surface, peak=pair.peak, height=_TALLEST_PLOT).adding(
        path(ESTIMATE, *(zip(*rates, strict=True) if moved else ()), label="EM path"),
        mark(MAXIMUM, *zip(*peaks, strict=True)),
        mark(TRUTH, *pair.truth.rates),
        mark(START, *rates[0]),
        mark(ESTIMATE, *(rates[-1] if moved and pair.in_view(pair.path[-1].distribution) else ())),
    )
