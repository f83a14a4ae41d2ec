"""Charts of lines and points, described once and drawn either by HoloViews or as a live Bokeh figure."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import holoviews as hv
import numpy as np
from bokeh.models import ColumnDataSource, FixedTicker, Legend, LegendItem, Range1d
from bokeh.plotting import figure
from numpy.typing import ArrayLike

from ratescape_explorer.plots.style import frame


@dataclass(frozen=True)
class Axis:
    label: str
    low: float
    high: float
    ticks: Mapping[int, str] | None = None


@dataclass(frozen=True)
class Layer:
    """Points if `style` has a marker, and otherwise a line that NaN breaks. A label enters the legend."""

    x: ArrayLike
    y: ArrayLike
    style: Mapping[str, Any]
    label: str = ""


@dataclass(frozen=True)
class Chart:
    """`layers` is keyed by name, from the back to the front."""

    x: Axis
    y: Axis
    layers: Mapping[str, Layer]

    def overlay(self, height: int = 300) -> hv.Overlay:
        elements = [
            (hv.Scatter if "marker" in layer.style else hv.Curve)(
                (np.ravel(layer.x), np.ravel(layer.y)), self.x.label, self.y.label, label=layer.label
            ).opts(**layer.style)
            for layer in self.layers.values()
        ]
        limits = {"xlim": (self.x.low, self.x.high), "ylim": (self.y.low, self.y.high)}
        ticks = {"yticks": list(self.y.ticks.items())} if self.y.ticks else {}
        return hv.Overlay(elements).opts(**frame(height, legend_position="top", **limits, **ticks))


class LiveChart:
    """For views that follow a drag. Every chart shown must have the same layers as the first."""

    def __init__(self, name: str, height: int) -> None:
        self.figure = figure(
            name=name,
            height=height,
            sizing_mode="stretch_width",
            x_range=Range1d(),
            y_range=Range1d(),
            tools="",
            toolbar_location=None,
        )
        self._sources: dict[str, ColumnDataSource] = {}

    def show(self, chart: Chart) -> None:
        if not self._sources:
            self._build(chart)
        self.figure.x_range.update(start=chart.x.low, end=chart.x.high)
        self.figure.y_range.update(start=chart.y.low, end=chart.y.high)
        for name, layer in chart.layers.items():
            source = self._sources[name]
            data = {"x": np.ravel(layer.x).astype(float), "y": np.ravel(layer.y).astype(float)}
            if not all(np.array_equal(data[key], source.data[key], equal_nan=True) for key in data):
                source.data = data

    def _build(self, chart: Chart) -> None:
        for drawn, axis in (self.figure.xaxis, chart.x), (self.figure.yaxis, chart.y):
            drawn.axis_label = axis.label
            if axis.ticks:
                drawn.ticker, drawn.major_label_overrides = (
                    FixedTicker(ticks=list(axis.ticks)),
                    dict(axis.ticks),
                )
        items = []
        for name, layer in chart.layers.items():
            source = ColumnDataSource({"x": [], "y": []}, name=f"{self.figure.name} {name}", syncable=False)
            glyph = self.figure.scatter if "marker" in layer.style else self.figure.line
            renderer = glyph("x", "y", source=source, **layer.style)
            self._sources[name] = source
            if layer.label:
                items.append(LegendItem(label=layer.label, renderers=[renderer]))
        if items:
            legend = Legend(items=items, orientation="horizontal", location="left", padding=2, margin=2)
            self.figure.add_layout(legend, "above")


def upright_lines(x: ArrayLike, low: ArrayLike, high: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """The x and y of one broken line that rises from `low` to `high` at each `x`."""
    return np.repeat(x, 3), np.column_stack(np.broadcast_arrays(low, high, np.nan, x)[:3]).ravel()
