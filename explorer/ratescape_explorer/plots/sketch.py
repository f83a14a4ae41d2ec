"""A plot defined once, as plain data: HoloViews draws it, and a slider then only replaces its numbers.

Updating through a DynamicMap costs about 20 ms a plot, which is too slow for a drag.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import update_wrapper
from typing import Any, Generic, ParamSpec

import holoviews as hv
import numpy as np
import panel as pn
from numpy.typing import ArrayLike

Arguments = ParamSpec("Arguments")


class Layer:
    """An element such as `hv.Curve`. Further `columns` are named after the style option that reads them."""

    def __init__(
        self,
        element: Any,
        x: ArrayLike,
        y: ArrayLike,
        *,
        label: str = "",
        columns: dict[str, Any] | None = None,
        **style: Any,
    ) -> None:
        self.element, self.label, self.style = element, label, style
        self.data = {name: np.asarray(values) for name, values in {"x": x, "y": y, **(columns or {})}.items()}


@dataclass(frozen=True)
class Sketch:
    layers: list[Layer]
    labels: tuple[str, str]
    xlim: tuple[float, float] | None
    ylim: tuple[float, float]
    options: dict[str, Any]

    def overlay(self) -> hv.Overlay:
        axes = [hv.Dimension(name, label=label) for name, label in zip("xy", self.labels, strict=True)]
        elements = []
        for layer in self.layers:
            dimensions, keys = [*axes, *list(layer.data)[2:]], 2 if layer.element is hv.Labels else 1
            element = layer.element(layer.data, dimensions[:keys], dimensions[keys:], label=layer.label)
            elements.append(element.opts(**layer.style))
        limits = {"ylim": self.ylim, **({"xlim": self.xlim} if self.xlim else {})}
        return hv.Overlay(elements).opts(**self.options, **limits)

    def redraw(self, figure: Any) -> None:
        """Put these numbers in a figure that `hv.render` made from a sketch with the same layers."""
        for renderer, layer in zip(figure.renderers, self.layers, strict=True):
            shown = renderer.data_source.data
            if not all(_same(values, shown[name]) for name, values in layer.data.items()):
                renderer.data_source.data = dict(layer.data)
        for axis, limits in (figure.x_range, self.xlim), (figure.y_range, self.ylim):
            if limits:
                axis.update(start=float(limits[0]), end=float(limits[1]))


class sketched(Generic[Arguments]):
    """Makes a function that returns a `Sketch` return its HoloViews overlay. The original is `.sketch`."""

    def __init__(self, sketch: Callable[Arguments, Sketch]) -> None:
        self.sketch = sketch
        update_wrapper(self, sketch)

    def __call__(self, *args: Arguments.args, **kwargs: Arguments.kwargs) -> hv.Overlay:
        return self.sketch(*args, **kwargs).overlay()


class LivePlot:
    """A pane whose plot is updated in place for as long as its `kind`, and so its layers, stay the same.

    Given a session's `soon`, the first drawing waits until the page is on show, so that it opens sooner.
    """

    def __init__(self, name: str, soon: Callable[[Callable[[], None]], None] = lambda draw: draw()) -> None:
        self.pane = pn.pane.Bokeh(sizing_mode="stretch_width", margin=0)
        self._name, self._soon = name, soon
        self._kind: str | None = None

    def show(self, sketch: Sketch, kind: str = "") -> None:
        self._newest = sketch, kind
        if self._kind is None:
            self.pane.min_height = sketch.options.get("height")
            self._soon(self._draw)
        else:
            self._draw()

    def _draw(self) -> None:
        sketch, kind = self._newest
        if kind == self._kind:
            sketch.redraw(self.pane.object)
            return
        figure = hv.render(sketch.overlay())
        for index, renderer in enumerate(figure.renderers):
            renderer.data_source.update(name=f"{self._name} {index}", syncable=False)
        self._kind = kind
        self.pane.param.update(object=figure, min_height=None)


def _same(new: np.ndarray, old: ArrayLike) -> bool:
    return np.array_equal(new, old, equal_nan=new.dtype.kind == "f")
