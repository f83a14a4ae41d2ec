"""Plots that wait for the page to open, and what they send back."""

import holoviews as hv
import numpy as np
import pytest

from ratescape.likelihood.surfaces import Surface
from ratescape_explorer.plots.sketch import Layer, LivePlot, Sketch
from ratescape_explorer.plots.style import TRUTH, frame
from ratescape_explorer.plots.surface import mark, surface_plot


def line(top):
    return Sketch([Layer(hv.Curve, [0, 1], [0, top], label="Line")], ("x", "y"), None, (0, 9), frame(120))


def bowl(low):
    """On logarithmic axes, with a grid point at each doubling."""
    rates = low * 2.0 ** np.arange(5)
    return Surface(rates, rates, -np.add.outer(10 * rates, rates), 0.5, log=True)


def test_a_surface_is_redrawn_in_place_with_the_values_of_its_notebook_plot():
    plot = LivePlot("surface")
    plot.show(surface_plot.sketch(bowl(1), height=300).adding(mark(TRUTH)))
    figure = plot.pane.object
    (item,) = figure.legend.items
    assert not item.visible
    plot.show(
        surface_plot.sketch(bowl(3), labels=("a", "b"), height=300).adding(mark(TRUTH, 4, 5, label="c"))
    )
    assert plot.pane.object is figure
    assert (item.visible, item.label.value, figure.yaxis.axis_label, figure.x_range.end) == (
        True,
        "c",
        "b",
        48,
    )
    image = figure.renderers[0].data_source.data
    mesh, _ = surface_plot(bowl(3))
    np.testing.assert_allclose(image["image"][0], mesh.data["depth"], rtol=1e-6)
    assert (image["x"][0], image["x"][0] + image["dw"][0]) == pytest.approx((3 / 2**0.5, 48 * 2**0.5))


def test_a_sketch_of_another_form_gets_a_new_figure():
    plot = LivePlot("line")
    plot.show(line(1))
    plot.show(line(1).adding(mark(TRUTH, 0, 1)))
    assert len(plot.pane.object.renderers) == 2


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
