"""A plot defined once, as plain data: HoloViews draws it, and a slider then only replaces its numbers.

Updating through a DynamicMap costs about 20 ms a plot, which is too slow for a drag.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import update_wrapper
from typing import Any, Generic, ParamSpec

import holoviews as hv
import numpy as np
import panel as pn
from bokeh.core.properties import value
from bokeh.document import Document
from bokeh.events import Tap
from numpy.typing import ArrayLike

Arguments = ParamSpec("Arguments")

_FEW_POINTS = 10  # fewer than this are sent as a list, since each array costs two more network frames


class Layer:
    """An element such as `hv.Curve`. Further `columns` are named after the style option that reads them.

    `label` is for the legend, and `name` is how the layer's data can be found in a live figure.
    """

    def __init__(
        self,
        element: Any,
        x: ArrayLike,
        y: ArrayLike,
        *,
        label: str = "",
        name: str = "",
        columns: dict[str, Any] | None = None,
        **style: Any,
    ) -> None:
        self.element, self.label, self.name, self.style = element, label, name, style
        self.data = {
            key: np.atleast_1d(values) for key, values in {"x": x, "y": y, **(columns or {})}.items()
        }

    def drawn(self, axes: list[hv.Dimension], live: bool) -> Any:
        """The HoloViews element. If it is `live`, `source` will replace its data."""
        dimensions, keys = [*axes, *list(self.data)[2:]], 1 + (self.element in (hv.Labels, hv.Points))
        element = self.element(
            tuple(self.data.values()), dimensions[:keys], dimensions[keys:], label=self.label
        )
        return element.opts(**self.style)

    def source(self) -> dict[str, Any]:
        """The data, as the Bokeh glyph reads them."""
        return {
            key: values.tolist() if len(values) < _FEW_POINTS else values for key, values in self.data.items()
        }

    def same_data(self, other: "Layer") -> bool:
        return self is other or all(
            np.array_equal(values, other.data[key], equal_nan=values.dtype.kind == "f")
            for key, values in self.data.items()
        )


@dataclass(frozen=True)
class Sketch:
    """Everything but the layers' styles and `options` can change without a new figure.

    `ticks` are for axes whose ticks move, and `names` are those of the two dimensions in HoloViews.
    """

    layers: list[Layer]
    labels: tuple[str, str]
    xlim: tuple[float, float] | None
    ylim: tuple[float, float]
    options: dict[str, Any]
    title: str = ""
    ticks: tuple[list[float], list[float]] | None = None
    names: tuple[str, str] = ("x", "y")

    def adding(self, *layers: Layer) -> "Sketch":
        return replace(self, layers=[*self.layers, *layers])

    def overlay(self, *, live: bool = False) -> hv.Overlay:
        names = ("x", "y") if live else self.names
        axes = [hv.Dimension(name, label=label) for name, label in zip(names, self.labels, strict=True)]
        given: dict[str, Any] = {"xlim": self.xlim, "ylim": self.ylim, "title": self.title}
        given |= dict(zip(("xticks", "yticks"), self.ticks or (), strict=False))
        overlay = hv.Overlay([layer.drawn(axes, live) for layer in self.layers])
        return overlay.opts(**self.options, **{option: each for option, each in given.items() if each})

    def form(self) -> object:
        """Two sketches of one form can share a figure."""
        return self.options, [(layer.element, bool(layer.label), layer.style) for layer in self.layers]


class sketched(Generic[Arguments]):
    """Makes a function that returns a `Sketch` return its HoloViews overlay. The original is `.sketch`."""

    def __init__(self, sketch: Callable[Arguments, Sketch]) -> None:
        self.sketch = sketch
        update_wrapper(self, sketch)

    def __call__(self, *args: Arguments.args, **kwargs: Arguments.kwargs) -> hv.Overlay:
        return self.sketch(*args, **kwargs).overlay()


class LivePlot:
    """A pane whose figure is updated in place for as long as its sketches keep their form.

    Given a session's `soon`, the first drawing waits until the page is on show, so that it opens sooner.
    `on_click` is called with the coordinates under the pointer.
    """

    def __init__(
        self,
        name: str,
        soon: Callable[[Callable[[], None]], None] = lambda draw: draw(),
        *,
        on_click: Callable[[float, float], object] | None = None,
    ) -> None:
        self.pane = pn.pane.Bokeh(sizing_mode="stretch_width", margin=0)
        self._name, self._soon, self._on_click = name, soon, on_click
        self._shown: Sketch | None = None

    def __panel__(self) -> pn.pane.Bokeh:
        return self.pane

    def show(self, sketch: Sketch) -> None:
        self._newest = sketch
        if self._shown is None:
            self.pane.min_height = sketch.options.get("height")
            self._soon(self._draw)
        else:
            self._draw()

    def _draw(self) -> None:
        sketch = self._newest
        if self._shown and sketch.form() == self._shown.form():
            _fill(self.pane.object, sketch, self._shown)
        else:
            self.pane.param.update(object=self._new_figure(sketch), min_height=None)
        self._shown = sketch

    def _new_figure(self, sketch: Sketch) -> Any:
        figure = bokeh_figure(sketch.overlay(live=True))
        figure.name = self._name
        for index, (renderer, layer) in enumerate(zip(figure.renderers, sketch.layers, strict=True)):
            renderer.data_source.update(name=layer.name or f"{self._name} {index}", syncable=False)
            # HoloViews gives each layer a glyph for each of these states, and the browser updates them all.
            renderer.update(selection_glyph=None, nonselection_glyph=None, muted_glyph=None)
        if self._on_click:
            figure.on_event(Tap, self._clicked)
        _fill(figure, sketch, None)
        return figure

    def _clicked(self, event: Tap) -> None:
        across, up = self.pane.object.x_range, self.pane.object.y_range
        if self._on_click and across.start <= event.x <= across.end and up.start <= event.y <= up.end:
            self._on_click(event.x, event.y)


def bokeh_figure(plot: Any) -> Any:
    """As `hv.render`, but without giving the visitor's document HoloViews' theme and its black titles."""
    renderer = hv.renderer("bokeh").instance(mode="server")  # in other modes, `doc` is ignored
    return renderer.get_plot(plot, doc=Document()).state


def _fill(figure: Any, sketch: Sketch, shown: Sketch | None) -> None:
    """Put `sketch` in a Bokeh figure of the same form, sending only what differs from the one `shown`."""
    items = {item.renderers[0]: item for legend in figure.legend for item in legend.items}
    for index, (renderer, layer) in enumerate(zip(figure.renderers, sketch.layers, strict=True)):
        if not (shown and layer.same_data(shown.layers[index])):
            renderer.data_source.data, renderer.visible = layer.source(), len(layer.data["x"]) > 0
        if item := items.get(renderer):
            item.update(label=value(layer.label), visible=renderer.visible)
    for span, limits in (figure.x_range, sketch.xlim), (figure.y_range, sketch.ylim):
        if limits:
            span.update(start=float(limits[0]), end=float(limits[1]))
    if shown and sketch.labels != shown.labels:
        for axis, label in zip((figure.xaxis, figure.yaxis), sketch.labels, strict=True):
            axis.axis_label = axis.axis_label and label  # an axis without a label stays so
    if sketch.ticks:
        figure.xaxis.ticker.ticks, figure.yaxis.ticker.ticks = sketch.ticks
    if sketch.title:
        figure.title.text = sketch.title
