"""The yardstick for /surface: the same surface behind a slider, as a plain HoloViews DynamicMap overlay."""

import holoviews as hv
import panel as pn

from ratescape.likelihood.surfaces import SurfaceGrid
from ratescape.models.rates import RateDistribution
from ratescape.models.substitution import SubstitutionModel
from ratescape.simulation import simulate_pairs
from ratescape_explorer.plots.style import MAXIMUM, TRUTH
from ratescape_explorer.plots.surface import surface_plot
from ratescape_explorer.shell.controls import control
from ratescape_explorer.shell.settings import TruthSettings


def overlay(rate2):
    model = SubstitutionModel("HKY", (5,), (0.4, 0.3, 0.2, 0.1))
    truth = RateDistribution((0.6, rate2), (0.2, 0.8))
    surface = SurfaceGrid(simulate_pairs(model, [0.2], truth, 50_000, seed=1), (0, 2)).slice(0.2)
    return surface_plot(surface, {TRUTH: truth.rates, MAXIMUM: surface.summit[:2]})


rate2 = TruthSettings().param.rate2
pn.Column(control(rate2), hv.DynamicMap(pn.bind(overlay, rate2)), css_classes=["ready"]).servable()
