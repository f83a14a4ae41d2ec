"""Pictures of a `Fit` or a `Scan`, as HoloViews objects. Of a scan they show the model that it chose."""

from ratescape_explorer.plots.fit.models import criteria_plot, gradient_plot, ladder_plot
from ratescape_explorer.plots.fit.rates import classes_plot, distribution_plot
from ratescape_explorer.plots.fit.sites import (
    missing_data_plot,
    site_curve_plot,
    site_rates_histogram,
    sites_plot,
)
from ratescape_explorer.plots.fit.surface import class_surface_plot
from ratescape_explorer.plots.fit.tree import tree_plot

__all__ = [
    "class_surface_plot",
    "classes_plot",
    "criteria_plot",
    "distribution_plot",
    "gradient_plot",
    "ladder_plot",
    "missing_data_plot",
    "site_curve_plot",
    "site_rates_histogram",
    "sites_plot",
    "tree_plot",
]
