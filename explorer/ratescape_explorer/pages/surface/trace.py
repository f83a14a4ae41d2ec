"""EM's log-likelihood against the truth's, on fixed scales that show a long crawl and a small gap."""

import numpy as np
from bokeh.models import ColumnDataSource, Span
from bokeh.plotting import figure

from ratescape.fitting.em import MAX_ITERATIONS
from ratescape_explorer.pages.surface.scene import Scene
from ratescape_explorer.plots.style import ESTIMATE, START, TRUTH, tame_theme
from ratescape_explorer.plots.surface import set_points

_ITERATION_TICKS = {0: "0", 10: "10", 100: "100", 1000: "1000", 10_000: "10⁴", 100_000: "10⁵"}
_GAP_TICKS = {-10_000: "−10⁴", -1000: "−1000", -100: "−100", -10: "−10", 0: "0", 10: "+10"}


class TraceFigure:
    def __init__(self) -> None:
        self.figure = figure(
            height=230,
            sizing_mode="stretch_width",
            x_range=(-0.5, np.log1p(MAX_ITERATIONS) + 0.5),
            y_range=(np.arcsinh(-5e4), np.arcsinh(30)),
            x_axis_label="Iteration",
            y_axis_label="Log units above truth",
            tools="",
            toolbar_location=None,
        )
        for axis, scale, ticks in (
            (self.figure.xaxis, np.log1p, _ITERATION_TICKS),
            (self.figure.yaxis, np.arcsinh, _GAP_TICKS),
        ):
            labels = {float(scale(value)) or 0: label for value, label in ticks.items()}
            axis.ticker, axis.major_label_overrides = list(labels), labels
        tame_theme(self.figure)
        self.figure.add_layout(Span(location=0, line_color=TRUTH.colour, line_dash="dashed", line_width=1.5))
        self._line, self._start, self._end = (
            ColumnDataSource({"x": [], "y": []}, syncable=False) for _ in range(3)
        )
        self.figure.line("x", "y", source=self._line, **ESTIMATE.line)
        self.figure.scatter("x", "y", source=self._start, **START.points)
        self.figure.scatter("x", "y", source=self._end, **ESTIMATE.points)

    def show(self, scene: Scene) -> None:
        x = np.log1p([state.iteration for state in scene.path])
        gaps = [state.log_likelihood - scene.truth_log_likelihood for state in scene.path]
        y = np.clip(np.arcsinh(gaps), self.figure.y_range.start, self.figure.y_range.end)
        set_points(self._start, x[:1], y[:1])
        set_points(self._line, x, y)
        set_points(self._end, x[1:][-1:], y[1:][-1:])
