"""A log-likelihood surface, drawn as its depth below the maximum on one fixed scale."""

from collections.abc import Mapping, Sequence
from typing import Any

import contourpy
import holoviews as hv
import numpy as np
from bokeh.models import ColorBar, Scatter, Title
from numpy.typing import ArrayLike

from ratescape.likelihood.surfaces import Surface
from ratescape.runtime.arrays import Floats, Ints
from ratescape_explorer.plots.sketch import Layer, Sketch, sketched
from ratescape_explorer.plots.style import DEPTHS, LEGEND_ABOVE, OUTLINE, Role, frame

AXIS_LABELS = ("Rate γ₁", "Rate γ₂")
DEPTH_LABEL = "Log-likelihood below the maximum"
_BAR_LABELS = "#75808c"  # legible on light and dark, since a page's colours do not reach them
DEPTH_SCALE = (0.5, 5000.0)
CONTOUR_DEPTHS = (3, 10, 30, 100, 300, 1000, 3000)  # 3 bounds a 95% region for two parameters

_LEAST_DEPTH = 1e-6  # a logarithmic colour scale has no place for 0
_SIDE = 380  # in pixels, of a surface that is given no height


def depths(surface: Surface, peak: float | None = None) -> Floats:
    """How far each point lies below `peak`, or below the surface's own maximum if that is higher."""
    return max(surface.peak, -np.inf if peak is None else peak) - surface.log_likelihood


def shades(depth: ArrayLike) -> Ints:
    """The position in `DEPTHS` of the colour for each depth."""
    low, high = DEPTH_SCALE
    return (np.log(np.clip(depth, low, high) / low) / np.log(high / low) * (len(DEPTHS) - 1)).astype(int)


@sketched
def surface_plot(
    surface: Surface,
    marks: Mapping[Role, Sequence[float]] | None = None,
    *,
    peak: float | None = None,
    labels: tuple[str, str] = AXIS_LABELS,
    height: int | None = None,
) -> Sketch:
    """The surface with its contours. `marks` places points, such as `{TRUTH: (0.6, 1.0)}`.

    Give the overall maximum as `peak` if it may lie off this surface. The plot is square, unless it is given
    a `height`: it then fills the width that it has.
    """
    depth = depths(surface, peak)
    size = {} if height else {"frame_width": _SIDE, "frame_height": _SIDE}
    layers = [
        _Shading(surface, depth, logx=surface.log, logy=surface.log, **size),
        Layer(hv.Curve, *_contours(surface, depth), color=OUTLINE, alpha=0.35, line_width=1),
        *(mark(role, *at) for role, at in (marks or {}).items()),
    ]
    look = {**LEGEND_ABOVE, "xformatter": "%.5g", "yformatter": "%.5g"}
    options = frame(height, show_grid=False, hooks=[_arrange]) if height else {"hooks": [_arrange]}
    xlim, ylim = ((float(rates[0]), float(rates[-1])) for rates in (surface.rates1, surface.rates2))
    return Sketch(layers, labels, xlim, ylim, options | look, names=("rate1", "rate2"))


def mark(role: Role, x: ArrayLike = (), y: ArrayLike = (), *, label: str = "") -> Layer:
    """One point or a few. With none, the layer keeps its place in a live figure, but not in the legend."""
    return Layer(hv.Points, x, y, label=label or role.label, name=f"mark {role.label}", **role.points)


def cloud(role: Role, x: ArrayLike, y: ArrayLike) -> Layer:
    """Many small points."""
    style: dict[str, Any] = {**role.points, "size": role.size / 2, "fill_alpha": 0.7, "line_alpha": 0.3}
    return Layer(hv.Points, x, y, label=role.label, name=f"cloud {role.label}", **style)


def path(role: Role, x: ArrayLike = (), y: ArrayLike = (), *, label: str = "") -> Layer:
    """A line, which NaN breaks."""
    label = label or role.label
    return Layer(hv.Curve, x, y, label=label, name=f"path {label}", **role.line)


def surface_svg(surface: Surface) -> str:
    """A picture with no axes, which needs no scripts: the bands between the contours, each in its shade."""
    across, down = np.linspace(0, 1, len(surface.rates1)), np.linspace(1, 0, len(surface.rates2))
    tracer = contourpy.contour_generator(across, down, depths(surface), fill_type="OuterOffset")
    shapes = [f'<rect width="1" height="1" fill="{DEPTHS[-1]}"/>']
    for depth in (*reversed(CONTOUR_DEPTHS), 1):
        filled: Any = tracer.filled(-1, depth)
        rings = [
            ring for points, offsets in zip(*filled, strict=True) for ring in np.split(points, offsets[1:-1])
        ]
        outline = "".join("M" + " ".join(f"{x:.4f},{y:.4f}" for x, y in ring) for ring in rings)
        shapes.append(f'<path d="{outline}" fill="{DEPTHS[int(shades(depth / 2))]}"/>')
    return f'<svg viewBox="0 0 1 1" role="img" aria-label="A likelihood surface">{"".join(shapes)}</svg>'


class _Shading(Layer):
    """The depth at each grid point, in colour.

    HoloViews' images must be evenly spaced, so logarithmic axes take a mesh. That is too slow for a drag, and
    a live figure uses an image there too: Bokeh stretches it between its edges, on either kind of axis.
    """

    def __init__(self, surface: Surface, depth: Floats, **style: Any) -> None:
        columns = {"depth": np.maximum(depth, _LEAST_DEPTH), "weight": surface.weight1}
        style |= {"cmap": list(DEPTHS), "cnorm": "log", "clim": DEPTH_SCALE, "colorbar": True}
        style |= {"clabel": DEPTH_LABEL, "cticks": [1, *CONTOUR_DEPTHS], "cformatter": "%d"}
        super().__init__(
            hv.Image, surface.rates1, surface.rates2, name="surface_image", columns=columns, **style
        )
        self._log = surface.log

    def drawn(self, axes: list[hv.Dimension], live: bool) -> Any:
        x, y, depth, weight = self.data.values()
        if live:
            x, y = (np.linspace(rates[0], rates[-1], len(rates)) for rates in (x, y))
        element, column = (hv.QuadMesh, "depth") if self._log and not live else (hv.Image, "image")
        tooltips = [
            ("rates", "$x{0.000}, $y{0.000}"),
            ("first weight", "@weight{0.000}"),
            ("below maximum", f"@{column}{{0,0.00}}"),
        ]
        values = [hv.Dimension("depth", label=DEPTH_LABEL), "weight"]
        picture = element((x, y, depth, np.broadcast_to(weight, depth.shape)), axes, values)
        return picture.opts(hover_tooltips=tooltips, **self.style)

    def source(self) -> dict[str, Any]:
        x, y, depth, weight = self.data.values()
        (left, right), (bottom, top) = self._edges(x), self._edges(y)
        return {
            "image": [depth.astype(np.float32)],
            "weight": [weight.astype(np.float32)] if weight.ndim == 2 else weight.tolist(),
            "x": [left],
            "y": [bottom],
            "dw": [right - left],
            "dh": [top - bottom],
        }

    def _edges(self, rates: Floats) -> list[float]:
        """The outer edges of the pixels that are centred on `rates`."""
        scaled = np.log(rates) if self._log else rates
        edges = scaled[[0, -1]] + np.array([-0.5, 0.5]) * (scaled[1] - scaled[0])
        return (np.exp(edges) if self._log else edges).tolist()


def _contours(surface: Surface, depth: Floats) -> np.ndarray:
    """(2, points): every contour in one line, with NaN between the pieces."""
    tracer = contourpy.contour_generator(surface.rates1, surface.rates2, depth, line_type="ChunkCombinedNan")
    levels: list[Any] = tracer.multi_lines(CONTOUR_DEPTHS)
    gap = np.full((1, 2), np.nan)
    pieces = [part for ((line,),) in levels if line is not None for part in (line, gap)]
    return np.concatenate(pieces or [gap], dtype=np.float32).T.copy()


def _arrange(plot: Any, _element: Any) -> None:
    """Show a point on the edge whole, and set the colour bar's title beyond the bar, where it has room."""
    figure = plot.state
    figure.axis.minor_tick_line_color = None
    for renderer in figure.renderers:
        if isinstance(getattr(renderer, "glyph", None), Scatter):
            renderer.level = "annotation"
    for bar in [model for model in figure.right if isinstance(model, ColorBar) and model.title]:
        title = Title(
            text=bar.title, align="center", standoff=0, text_font_style="normal", text_font_size="12px"
        )
        figure.add_layout(title, "right")
        bar.update(title=None, width=10, padding=6, location="center", bar_line_color=None)
        bar.major_label_text_color = _BAR_LABELS
