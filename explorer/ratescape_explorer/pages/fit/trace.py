"""The log-likelihood of a fit under way."""

import numpy as np
import panel as pn
from bokeh.models import ColumnDataSource, NumeralTickFormatter
from bokeh.plotting import figure

from ratescape_explorer.plots.style import ESTIMATE

_MOST_POINTS = 400


class LiveTrace:
    def __init__(self) -> None:
        self._source = ColumnDataSource({"step": [], "value": []}, name="fit_trace", syncable=False)
        self._figure = figure(height=150, sizing_mode="stretch_width", tools="", toolbar_location=None)
        self._figure.line("step", "value", source=self._source, **ESTIMATE.line)
        self._figure.yaxis.formatter = NumeralTickFormatter(format="0,0.[0]")
        self._figure.yaxis.ticker.desired_num_ticks = 3
        self.layout = pn.pane.Bokeh(self._figure, sizing_mode="stretch_width", margin=0)

    def show(self, trace: list[float]) -> None:
        steps = np.arange(len(trace))[:: -1 - len(trace) // _MOST_POINTS]
        self._source.data = {"step": steps + 1, "value": np.array(trace)[steps]}
        self._figure.title.text = f"Log-likelihood at step {len(trace):,}: {trace[steps[0]]:,.2f}"
