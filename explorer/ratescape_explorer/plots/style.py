"""One look for every plot. The colours stay distinct under the common kinds of colour blindness."""

from dataclasses import dataclass
from typing import Any

import holoviews as hv
from bokeh.palettes import interp_palette

if "bokeh" not in hv.Store.renderers:
    import holoviews.plotting.bokeh  # registers the options, and unlike hv.extension displays nothing

    hv.Store.set_current_backend("bokeh")

OUTLINE = "#1b2430"
MUTED = "#8a94a0"  # reference lines, legible on light and dark
SERIES = ("#2f7fc1", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#8a94a0")
# From the maximum of a surface down to its depths.
DEPTHS = interp_palette(("#fdfbe6", "#cfe9d5", "#86c5cb", "#4b94bd", "#33609b", "#243768", "#161d38"), 256)


@dataclass(frozen=True)
class Role:
    """What a point stands for. It keeps this colour and shape on every page."""

    label: str
    colour: str
    marker: str
    size: int

    @property
    def points(self) -> dict[str, Any]:
        """Options for `hv.Points` and `hv.Scatter`."""
        return {"marker": self.marker, "size": self.size, "fill_color": self.colour, "line_color": OUTLINE}

    @property
    def line(self) -> dict[str, Any]:
        """Options for `hv.Curve` and `hv.Path`."""
        return {"color": self.colour, "line_width": 2.5}


TRUTH = Role("Truth", "#e69f00", "star", 19)
START = Role("Start", "#b8c0c9", "circle", 11)
ESTIMATE = Role("Estimate", "#d81b60", "diamond", 16)
TWIN = Role("Twin", "#009e73", "triangle", 14)
MAXIMUM = Role("Maximum", "#ffffff", "plus", 13)

GUIDE: dict[str, Any] = {"color": MUTED, "line_width": 1.5}
DASHED: dict[str, Any] = {**GUIDE, "line_dash": "dashed"}
BARE: dict[str, Any] = {"show_grid": False, "show_frame": False, "xaxis": None, "yaxis": None}
_LEGEND_PLACE = {"location": "left", "padding": 1, "margin": 1, "click_policy": "none"}
LEGEND_ABOVE: dict[str, Any] = {"legend_position": "top", "legend_opts": _LEGEND_PLACE}

_LEGEND_LOOK = {"glyph_width": 24, "glyph_height": 24, "label_standoff": 3, "spacing": 12}
# A legend is HTML, and is made before it can read the colours that a page sets for its plots.
_LEGEND_STYLE = """
:host { background-color: var(--page-paper, white) !important; }
.bk-label { color: var(--page-ink, #444444) !important; }
@media (max-width: 600px) { .bk-grid { display: flex !important; flex-wrap: wrap; max-width: 72vw; } }
"""


def _finish(plot: Any, _element: Any) -> None:
    figure = plot.state
    # WebGL, HoloViews' default, leaves all but the first of several new plots empty in Chromium.
    figure.output_backend = "canvas"
    figure.syncable = False  # or the browser would report every change of size
    figure.toolbar.logo = None
    for legend in figure.legend:
        legend.update(**_LEGEND_LOOK, label_text_font_size="12px", border_line_alpha=0)
        legend.stylesheets = [_LEGEND_STYLE]
    for grid in figure.grid:  # one without lines would still be worked out at every repaint
        grid.visible = grid.grid_line_color is not None
    for axis in figure.axis:
        axis.update(axis_label_standoff=3, axis_label_text_font_style="normal")


def frame(height: int = 300, **options: Any) -> dict[str, Any]:
    """Options for a whole plot that fills the width it is given: `plot.opts(**frame(240))`."""
    sizing = {"height": height, "responsive": True, "shared_axes": False}
    hooks = [*options.pop("hooks", ()), _finish]
    return {**sizing, "show_grid": True, "toolbar": None, "active_tools": [], "hooks": hooks, **options}
