"""The yardstick for /surface: the same surface behind a slider, as a plain HoloViews DynamicMap overlay."""

import holoviews as hv
import panel as pn

from ratescape.likelihood.surfaces import SurfaceGrid
from ratescape.models.rates import RateDistribution
from ratescape.models.substitution import SubstitutionModel
from ratescape.simulation import simulate_pairs
from ratescape_explorer.plots.style import MAXIMUM, TRUTH
from ratescape_explorer.plots.surface import surface_plot


def overlay(rate2):
    model = SubstitutionModel("HKY", (5,), (0.4, 0.3, 0.2, 0.1))
    truth = RateDistribution((0.6, rate2), (0.2, 0.8))
    surface = SurfaceGrid(simulate_pairs(model, [0.2], truth, 50_000, seed=1), (0, 2)).slice(0.2)
    return surface_plot(surface, {TRUTH: truth.rates, MAXIMUM: surface.summit[:2]})


slider = pn.widgets.FloatSlider(name="Rate γ₂", start=0, end=5, step=0.01, value=1)
pn.Column(slider, hv.DynamicMap(pn.bind(overlay, slider)), css_classes=["ready"]).servable()
