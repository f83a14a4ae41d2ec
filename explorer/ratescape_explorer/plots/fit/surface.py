"""The likelihood over the rates of any two classes of a fit."""

from dataclasses import replace

import holoviews as hv
import numpy as np

from ratescape.analysis.class_surfaces import ClassSurfaces, movable_classes
from ratescape.analysis.result import Result, as_fit
from ratescape.likelihood.curves import log_likelihood
from ratescape.likelihood.surfaces import Surface
from ratescape.models.rates import RateDistribution
from ratescape.runtime.errors import InputError
from ratescape_explorer.plots.style import ESTIMATE
from ratescape_explorer.plots.surface import surface_plot

_SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")


def subscript(number: int) -> str:
    return str(number).translate(_SUBSCRIPTS)


def axis_labels(classes: tuple[int, int]) -> tuple[str, str]:
    return f"Rate γ{subscript(classes[0])}", f"Rate γ{subscript(classes[1])}"


def place(surface: Surface, distribution: RateDistribution, pair: tuple[int, int]) -> tuple[list[float], str]:
    """Where two classes are drawn, and a remark for their label if that is the edge of the picture."""
    rates = [distribution.rates[index] for index in pair]
    drawn = [float(rate) for rate in surface.clipped(*rates)]
    return drawn, "" if np.allclose(drawn, rates, rtol=1e-9, atol=0) else " (beyond the edge)"


def class_surface_plot(
    result: Result, classes: tuple[int, int] = (1, 2), *, profile: bool = False
) -> hv.Overlay:
    """Two distinct `classes`, counted from 1, vary their rates while all else is held.

    With `profile`, the two share their weight in the best way at each point.
    """
    fit = as_fit(result)
    distribution = movable_classes(fit)
    if not all(1 <= number <= distribution.classes for number in classes):
        raise InputError(f"The classes are numbered 1 to {distribution.classes}, so {classes} is not a pair.")
    pair = classes[0] - 1, classes[1] - 1
    surface = ClassSurfaces(fit.curves, distribution, pair).through(distribution, profile=profile)
    mark, remark = place(surface, distribution, pair)
    peak = log_likelihood(fit.curves, distribution)
    role = replace(ESTIMATE, label=ESTIMATE.label + remark)
    return surface_plot(surface, {role: mark}, peak=peak, labels=axis_labels(classes))
