"""A log-likelihood surface, drawn as its depth below the maximum on one fixed scale."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import contourpy
import holoviews as hv
import numpy as np
from bokeh.events import Tap
from bokeh.models import (
    ColorBar,
    ColumnDataSource,
    CustomJSTickFormatter,
    FixedTicker,
    HoverTool,
    Legend,
    LegendItem,
    LogColorMapper,
    Range1d,
    Title,
)
from bokeh.plotting import figure
from numpy.typing import ArrayLike

from ratescape.likelihood.surfaces import Surface
from ratescape.runtime.arrays import Floats, Ints
from ratescape_explorer.plots.style import DEPTHS, OUTLINE, Role, tame_theme

AXIS_LABELS = ("Rate γ₁", "Rate γ₂")
DEPTH_LABEL = "Log-likelihood below the maximum"
DEPTH_SCALE = (0.5, 5000.0)
CONTOUR_DEPTHS = (3, 10, 30, 100, 300, 1000, 3000)  # 3 bounds a 95% region for two parameters

_CONTOUR_STYLE = {"line_color": OUTLINE, "line_alpha": 0.35, "line_width": 1}
_NOTHING: Floats = np.empty(0)


def depths(surface: Surface, peak: float | None = None) -> Floats:
    """How far each point lies below `peak`, or below the surface's own maximum if that is higher."""
    return max(surface.peak, -np.inf if peak is None else peak) - surface.log_likelihood


def shades(depth: ArrayLike) -> Ints:
    """The position in `DEPTHS` of the colour for each depth."""
    low, high = DEPTH_SCALE
    return (np.log(np.clip(depth, low, high) / low) / np.log(high / low) * (len(DEPTHS) - 1)).astype(int)


def _contours(surface: Surface, depth: Floats) -> np.ndarray:
    """(points, 2): every contour in one line, with NaN between the pieces."""
    tracer = contourpy.contour_generator(surface.rates1, surface.rates2, depth, line_type="ChunkCombinedNan")
    levels: list[Any] = tracer.multi_lines(CONTOUR_DEPTHS)
    gap = np.full((1, 2), np.nan)
    pieces = [part for ((line,),) in levels if line is not None for part in (line, gap)]
    return np.concatenate(pieces or [gap], dtype=np.float32)


def surface_plot(
    surface: Surface,
    marks: Mapping[Role, Sequence[float]] | None = None,
    *,
    peak: float | None = None,
    labels: tuple[str, str] = AXIS_LABELS,
) -> hv.Overlay:
    """The surface with its contours. `marks` places points, such as `{TRUTH: (0.6, 1.0)}`."""
    depth = depths(surface, peak)
    axes = [hv.Dimension("rate1", label=labels[0]), hv.Dimension("rate2", label=labels[1])]
    element = hv.QuadMesh if surface.log else hv.Image
    picture = element((surface.rates1, surface.rates2, depth), axes, hv.Dimension("depth", label=DEPTH_LABEL))
    picture.opts(cmap=list(DEPTHS), cnorm="log", clim=DEPTH_SCALE, colorbar=True, clabel=DEPTH_LABEL)
    picture.opts(logx=surface.log, logy=surface.log, tools=["hover"], frame_width=380, frame_height=380)
    contours = hv.Path([_contours(surface, depth)], axes).opts(**_CONTOUR_STYLE)
    points = [
        hv.Points([tuple(at)], axes, label=role.label).opts(**role.points)
        for role, at in (marks or {}).items()
    ]
    return hv.Overlay([picture, contours, *points]).opts(legend_position="top")


class SurfaceFigure:
    """The same picture for views that follow a drag: made once, then only its data change.

    Put `figure` in a layout. Layers appear in the legend in the order of their first use, and all must be
    used once (with no points, if need be) before the figure is displayed.
    """

    def __init__(
        self, *, log: bool = False, labels: tuple[str, str] = AXIS_LABELS, height: int = 480
    ) -> None:
        axis_type = "log" if log else "linear"
        self.figure = figure(
            name="surface",
            height=height,
            sizing_mode="stretch_width",
            x_range=Range1d(1, 2),
            y_range=Range1d(1, 2),
            x_axis_type=axis_type,
            y_axis_type=axis_type,
            tools="",
            toolbar_location=None,
        )
        self.figure.grid.visible = False
        self.label_axes(*labels)
        self.figure.axis.formatter = CustomJSTickFormatter(code="return `${+tick.toPrecision(5)}`")
        self._layers: dict[tuple[str, str], tuple[ColumnDataSource, LegendItem]] = {}
        columns = ("depth", "weight", "x", "y", "dw", "dh")
        self._image = ColumnDataSource({name: [] for name in columns}, name="surface_image", syncable=False)
        self._contours = ColumnDataSource({"x": [], "y": []}, syncable=False)
        colours = LogColorMapper(palette=DEPTHS, low=DEPTH_SCALE[0], high=DEPTH_SCALE[1])
        image = self.figure.image("depth", "x", "y", "dw", "dh", source=self._image, color_mapper=colours)
        self.figure.line("x", "y", source=self._contours, **_CONTOUR_STYLE)
        tooltips = [
            ("rates", "$x{0.000}, $y{0.000}"),
            ("first weight", "@weight{0.000}"),
            ("below maximum", "@depth{0,0.00}"),
        ]
        self.figure.add_tools(HoverTool(renderers=[image], tooltips=tooltips))
        bar = ColorBar(
            color_mapper=colours,
            width=10,
            padding=6,
            ticker=FixedTicker(ticks=[1, *CONTOUR_DEPTHS]),
            formatter=CustomJSTickFormatter(code="return `${tick}`"),
        )
        self.figure.add_layout(bar, "right")
        # The bar's own title would be squeezed between it and the plot.
        title = Title(text=DEPTH_LABEL, align="center", standoff=0, text_font_style="normal")
        # Left unset, it would be sent to the browser again as black, over the dark theme's colour.
        title.text_color = OUTLINE
        self.figure.add_layout(title, "right")
        self._legend = Legend(orientation="horizontal", location="left", padding=0, margin=0)
        self.figure.add_layout(self._legend, "above")
        tame_theme(self.figure)

    def label_axes(self, first: str, second: str) -> None:
        self.figure.xaxis.axis_label, self.figure.yaxis.axis_label = first, second

    def show(self, surface: Surface, *, peak: float | None = None) -> None:
        """Draw `surface`. Give the overall maximum as `peak` if it may lie off this surface."""
        depth = depths(surface, peak)
        left, right = _edges(surface.rates1, surface.log)
        bottom, top = _edges(surface.rates2, surface.log)
        weight = surface.weight1
        self._image.data = {
            "depth": [np.maximum(depth, 1e-6).astype(np.float32)],
            "weight": [weight.astype(np.float32) if isinstance(weight, np.ndarray) else weight],
            "x": [left],
            "y": [bottom],
            "dw": [right - left],
            "dh": [top - bottom],
        }
        x, y = _contours(surface, depth).T.copy()
        self._contours.data = {"x": x, "y": y}
        for axis, rates in (self.figure.x_range, surface.rates1), (self.figure.y_range, surface.rates2):
            axis.update(start=float(rates[0]), end=float(rates[-1]))

    def mark(self, role: Role, x: ArrayLike = _NOTHING, y: ArrayLike = _NOTHING, *, label: str = "") -> None:
        """Place one point or a few. With no coordinates, remove them."""
        self._set("mark", label or role.label, x, y, self.figure.scatter, level="annotation", **role.points)

    def cloud(self, role: Role, x: ArrayLike = _NOTHING, y: ArrayLike = _NOTHING, *, label: str = "") -> None:
        """Place many small points."""
        style = {**role.points, "size": role.size / 2, "fill_alpha": 0.7, "line_alpha": 0.3}
        self._set("cloud", label or role.label, x, y, self.figure.scatter, **style)

    def path(self, role: Role, x: ArrayLike = _NOTHING, y: ArrayLike = _NOTHING, *, label: str = "") -> None:
        """Draw a path or curve, which NaN breaks."""
        self._set("path", label or role.label, x, y, self.figure.line, **role.line)

    def on_click(self, callback: Callable[[float, float], None]) -> None:
        """Call with the two rates under the pointer."""

        def clicked(event: Tap) -> None:
            across, up = self.figure.x_range, self.figure.y_range
            if across.start <= event.x <= across.end and up.start <= event.y <= up.end:
                callback(event.x, event.y)

        self.figure.on_event(Tap, clicked)

    def _set(self, kind: str, label: str, x: ArrayLike, y: ArrayLike, glyph: Any, **style: Any) -> None:
        if (kind, label) not in self._layers:
            source = ColumnDataSource({"x": [], "y": []}, name=f"{kind} {label}", syncable=False)
            item = LegendItem(label=label, renderers=[glyph("x", "y", source=source, **style)], visible=False)
            self._legend.items.append(item)
            self._layers[kind, label] = source, item
        source, item = self._layers[kind, label]
        set_points(source, x, y)
        item.visible = len(source.data["x"]) > 0


def set_points(source: ColumnDataSource, x: ArrayLike, y: ArrayLike) -> None:
    """Send points only if they have moved, and a few as a list: each array costs two more network frames."""
    data = {"x": np.array(x, dtype=float, ndmin=1), "y": np.array(y, dtype=float, ndmin=1)}
    if not all(np.array_equal(values, source.data[name]) for name, values in data.items()):
        source.data = {name: values.tolist() if len(values) < 10 else values for name, values in data.items()}


def _edges(rates: Floats, log: bool) -> tuple[float, float]:
    """The outer edges of the pixels that are centred on `rates`."""
    scaled = np.log(rates) if log else rates
    half = (scaled[1] - scaled[0]) / 2
    edges = np.array([scaled[0] - half, scaled[-1] + half])
    low, high = np.exp(edges) if log else edges
    return float(low), float(high)
