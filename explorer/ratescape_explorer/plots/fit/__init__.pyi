from .models import criteria_plot as criteria_plot, gradient_plot as gradient_plot, ladder_plot as ladder_plot
from .rates import classes_plot as classes_plot, distribution_plot as distribution_plot
from .sites import (
    missing_data_plot as missing_data_plot,
    site_curve_plot as site_curve_plot,
    site_rates_histogram as site_rates_histogram,
    sites_plot as sites_plot,
)
from .surface import class_surface_plot as class_surface_plot
from .tree import tree_plot as tree_plot
