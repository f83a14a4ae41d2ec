"""Plots that wait for the page to open, and what they send back."""

import holoviews as hv
from bokeh.models import Axis, ColorBar, Grid, Legend, Plot, Toolbar

from ratescape_explorer.plots.sketch import Layer, LivePlot, Sketch
from ratescape_explorer.plots.style import frame
from ratescape_explorer.plots.surface import SurfaceFigure


def line(top):
    return Sketch([Layer(hv.Curve, [0, 1], [0, top], label="Line")], ("x", "y"), None, (0, 9), frame(120))


def test_a_postponed_plot_keeps_its_room_and_draws_the_newest_sketch():
    waiting = []
    plot = LivePlot("line", waiting.append)
    plot.show(line(1))
    plot.show(line(2))
    assert (plot.pane.object, plot.pane.min_height) == (None, 120)
    for draw in waiting:
        draw()
    source = plot.pane.object.renderers[0].data_source
    assert source.data["y"][-1] == 2
    plot.show(line(3))
    assert source.data["y"][-1] == 3


def test_restyling_in_the_browser_is_not_sent_to_the_server():
    restyled = Plot, Axis, Grid, Legend, ColorBar, Toolbar
    for figure in hv.render(line(1).overlay()), SurfaceFigure().figure:
        models = [model for model in figure.references() if isinstance(model, restyled)]
        assert len(models) > 5 and not any(model.syncable for model in models)
