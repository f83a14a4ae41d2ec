"""The log-likelihood as an optimiser climbs."""

from collections.abc import Sequence
from typing import Any

import holoviews as hv
import numpy as np
from bokeh.models import NumeralTickFormatter

from ratescape.fitting.em import MAX_ITERATIONS, EMState
from ratescape_explorer.plots.sketch import Layer, Sketch, sketched
from ratescape_explorer.plots.style import ESTIMATE, START, TRUTH, frame

_ITERATION_TICKS = {0: "0", 10: "10", 100: "100", 1000: "1000", 10_000: "10⁴", 100_000: "10⁵"}
_GAP_TICKS = {-10_000: "−10⁴", -1000: "−1000", -100: "−100", -10: "−10", 0: "0", 10: "+10"}
_MOST_POINTS = 400


@sketched
def em_trace_plot(path: Sequence[EMState], truth_log_likelihood: float) -> Sketch:
    """EM's log-likelihood against the truth's, on fixed scales that show a long crawl and a small gap."""
    xlim, ylim = (-0.5, np.log1p(MAX_ITERATIONS) + 0.5), (np.arcsinh(-5e4), np.arcsinh(30))
    x = np.log1p([state.iteration for state in path])
    y = np.arcsinh([state.log_likelihood - truth_log_likelihood for state in path]).clip(*ylim)
    layers = [
        Layer(hv.Curve, xlim, [0, 0], color=TRUTH.colour, line_dash="dashed", line_width=1.5),
        Layer(hv.Curve, x, y, **ESTIMATE.line),
        Layer(hv.Scatter, x[:1], y[:1], **START.points),
        Layer(hv.Scatter, x[1:][-1:], y[1:][-1:], **ESTIMATE.points),
    ]
    xticks = [(float(np.log1p(value)), label) for value, label in _ITERATION_TICKS.items()]
    yticks = [(float(np.arcsinh(value)), label) for value, label in _GAP_TICKS.items()]
    options = frame(230, xticks=xticks, yticks=yticks)
    return Sketch(layers, ("Iteration", "Log units above truth"), xlim, ylim, options)


@sketched
def fit_trace_plot(log_likelihoods: Sequence[float]) -> Sketch:
    """A fit's log-likelihood at each step so far."""
    values = np.array(log_likelihoods)
    steps = np.arange(len(values))[:: -1 - len(values) // _MOST_POINTS]
    layers = [Layer(hv.Curve, steps + 1, values[steps], name="fit_trace", **ESTIMATE.line)]
    title = f"Log-likelihood at step {len(values):,}: {values[-1]:,.2f}"
    options = frame(150, labelled=[], yticks=3, hooks=[_group_thousands])
    xlim, ylim = _padded(steps + 1), _padded(values[steps])
    return Sketch(layers, ("Step", "Log-likelihood"), xlim, ylim, options, title=title)


def _padded(values: np.ndarray) -> tuple[float, float]:
    finite = values[np.isfinite(values)]
    low, high = (finite.min(), finite.max()) if len(finite) else (0, 0)
    margin = 0.05 * (high - low) or 1
    return low - margin, high + margin


def _group_thousands(plot: Any, _element: Any) -> None:
    plot.state.yaxis.formatter = NumeralTickFormatter(format="0,0.[0]")
