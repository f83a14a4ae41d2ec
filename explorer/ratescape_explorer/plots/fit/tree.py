"""The fitted tree, with as many names as there is room for."""

from functools import partial
from typing import Any

import holoviews as hv
import numpy as np
from bokeh.models import BasicTicker, CustomJSTickFormatter, WheelZoomTool, ZoomInTool, ZoomOutTool

from ratescape.analysis.result import Result, as_fit
from ratescape.data.sources import shorten
from ratescape.data.tree import Tree
from ratescape.runtime.arrays import Floats
from ratescape_explorer.plots.fit.axes import framed
from ratescape_explorer.plots.style import SERIES

_PIXELS_PER_NAME = 20


def positions(tree: Tree) -> tuple[Floats, Floats]:
    """Each node's distance from the root, and its row. Tips take whole rows, with smaller clades first."""
    children, sizes = tree.children(), [1] * tree.n_nodes
    for node in range(tree.n_tips, tree.n_nodes):
        sizes[node] = sum(sizes[child] for child in children[node])
        children[node].sort(key=sizes.__getitem__)
    x, y, lengths = [0.0] * tree.n_nodes, [0.0] * tree.n_nodes, tree.lengths.tolist()
    for node in reversed(range(tree.n_tips, tree.n_nodes)):
        row = y[node]
        for child in children[node]:
            x[child], y[child] = x[node] + lengths[child], row
            row += sizes[child]
    for node in range(tree.n_tips, tree.n_nodes):
        y[node] = (y[children[node][0]] + y[children[node][-1]]) / 2
    return np.array(x), np.array(y)


def tree_plot(result: Result, *, height: int | None = None) -> hv.Overlay:
    """Branch lengths as fitted. On a large tree, zooming in reveals every name, with or without a server."""
    tree = as_fit(result).fitted_tree
    height = height or min(max(26 * tree.n_tips + 70, 200), 560)
    x, y = positions(tree)
    parents, gaps = tree.parents[:-1], np.full(tree.n_nodes - 1, np.nan)
    elbows = [x[parents], x[parents], x[:-1], gaps], [y[parents], y[:-1], y[:-1], gaps]
    axes = hv.Dimension("distance", label="Branch length from the root"), hv.Dimension("row")
    crowded = tree.n_tips * _PIXELS_PER_NAME > height
    branches = hv.Curve(tuple(np.ravel(part, "F").astype(np.float32) for part in elbows), *axes)
    branches.opts(color=SERIES[0], line_width=1 if crowded else 2, default_tools=[])
    tips = slice(tree.n_tips)
    dots = hv.Scatter(
        (x[tips], y[tips], tree.names, tree.lengths[tips]), axes[0], [axes[1], "taxon", "length"]
    )
    tooltips = [("taxon", "@taxon"), ("branch", "@length")]
    dots.opts(color=SERIES[0], size=6, alpha=int(not crowded), hover_tooltips=tooltips, default_tools=[])
    names = [shorten(tree.names[tip], 40) for tip in np.argsort(y[tips])]
    reach = x.max() or 1.0
    return framed(
        [branches, dots],
        height,
        hooks=(partial(_name_rows, names, height // _PIXELS_PER_NAME, crowded),),
        xlim=(-0.01 * reach, 1.02 * reach),
        ylim=(-0.7, tree.n_tips - 0.3),
        invert_yaxis=True,
        yaxis="right",
        ylabel="",
        default_tools=[],
        toolbar="left" if crowded else None,
    )


def _name_rows(names: list[str], room: int, crowded: bool, plot: Any, _element: Any) -> None:
    """The names are the axis's labels, so the browser thins them at each zoom and draws them as text."""
    figure = plot.state
    figure.name = "tree"
    ticker = BasicTicker(min_interval=1, desired_num_ticks=room, num_minor_ticks=0, mantissas=[1, 2, 3, 5])
    figure.yaxis.ticker = figure.ygrid.ticker = ticker
    figure.yaxis.formatter = CustomJSTickFormatter(args={"names": names}, code="return names[tick] ?? ''")
    figure.yaxis.axis_line_alpha = figure.yaxis.major_tick_line_alpha = 0
    figure.xgrid.grid_line_color = None
    if crowded:
        figure.y_range.update(min_interval=12, max_interval=len(names) + 1)
        wheel = WheelZoomTool(dimensions="height", speed=1 / 300)
        steps = (tool(dimensions="height", factor=0.5) for tool in (ZoomInTool, ZoomOutTool))
        figure.add_tools("ypan", wheel, *steps, "reset")
        figure.toolbar.active_drag = "auto"
        figure.toolbar.active_scroll = wheel
