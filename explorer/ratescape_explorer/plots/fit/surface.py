"""The likelihood over the rates of any two classes of a fit."""

from collections.abc import Mapping
from dataclasses import replace

import holoviews as hv
import numpy as np

from ratescape.analysis.class_surfaces import ClassSurfaces, movable_classes
from ratescape.analysis.result import Result, as_fit
from ratescape.likelihood.curves import log_likelihood
from ratescape.likelihood.surfaces import Surface
from ratescape.models.rates import RateDistribution
from ratescape.runtime.arrays import Floats
from ratescape.runtime.errors import InputError
from ratescape_explorer.plots.fit.axes import RateAxis
from ratescape_explorer.plots.sketch import Sketch
from ratescape_explorer.plots.style import ESTIMATE, Role
from ratescape_explorer.plots.surface import mark, surface_plot

_SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")


def subscript(number: int) -> str:
    return str(number).translate(_SUBSCRIPTS)


def class_surface_sketch(
    surface: Surface,
    pair: tuple[int, int],
    marks: Mapping[Role, RateDistribution | None],
    peak: float,
    height: int | None = None,
) -> Sketch:
    """A surface over a `pair` of classes, counted from 0, with a mark where each distribution has them."""
    layers = []
    for role, distribution in marks.items():
        rates = np.array([[distribution.rates[index]] if distribution else [] for index in pair])
        drawn = surface.clipped(*rates)
        remark = "" if np.allclose(drawn, rates, rtol=1e-9, atol=0) else " (beyond the edge)"
        layers.append(mark(role, *drawn, label=role.label + remark))
    first, second = (f"Rate γ{subscript(index + 1)}" for index in pair)
    sketch = surface_plot.sketch(surface, peak=peak, labels=(first, second), height=height)
    return replace(sketch.adding(*layers), ticks=(_ticks(surface.rates1), _ticks(surface.rates2)))


def _ticks(rates: Floats) -> list[float]:
    return [rate for rate, _ in RateAxis(rates[0], rates[-1], zero=False).ticks()]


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
    peak = log_likelihood(fit.curves, distribution)
    return class_surface_sketch(surface, pair, {ESTIMATE: distribution}, peak).overlay()
