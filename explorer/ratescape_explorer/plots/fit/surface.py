"""The likelihood over the rates of any two classes of a fit."""

from dataclasses import replace

import holoviews as hv
import numpy as np

from ratescape.analysis.comparison import Scan, as_fit
from ratescape.analysis.findings import rival
from ratescape.analysis.result import Fit
from ratescape.fitting.classes import distinct, padded
from ratescape.likelihood.curves import SiteCurves, log_likelihood, mix
from ratescape.likelihood.surfaces import Span, Surface, SurfaceGrid
from ratescape.likelihood.table import CurveTable
from ratescape.models.rates import RateDistribution
from ratescape.runtime.errors import InputError
from ratescape_explorer.plots.style import ESTIMATE
from ratescape_explorer.plots.surface import surface_plot

_REACH = 4
_MOST_CURVES = 8000
_NODES, _DRAG_NODES = 40, 20
_SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")


def subscript(number: int) -> str:
    return str(number).translate(_SUBSCRIPTS)


def axis_labels(classes: tuple[int, int]) -> tuple[str, str]:
    return f"Rate γ{subscript(classes[0])}", f"Rate γ{subscript(classes[1])}"


def movable_classes(fit: Fit) -> RateDistribution:
    """At least two classes. A continuous gamma gives way to free classes, and a single rate is cut in two."""
    return padded(distinct((rival(fit) if fit.spec.rates.kind == "GC" else fit).distribution), 2)


def rate_span(curves: SiteCurves, rate: float) -> Span:
    """A factor of 4 each way. For a slow class, it reaches up to one change on the whole tree."""
    high = max(_REACH * rate, 1 / (float(curves.lengths.sum()) or 1.0))
    return max(rate / _REACH, high / 1000), high


class ClassSurfaces:
    """Surfaces on logarithmic axes around the rates of a `pair` of classes, counted from 0.

    Site curves are exact, unless there are so many that groups of like ones must stand in for them.
    """

    def __init__(
        self, curves: SiteCurves, around: RateDistribution, pair: tuple[int, int], *, coarse: bool = False
    ) -> None:
        self.coarse, self._pair, self._level = coarse, pair, 0.0
        spans = [rate_span(curves, around.rates[index]) for index in pair]
        if len(curves.counts) > _MOST_CURVES:
            per_pattern = mix(curves.log_curves(around.rates), around.weights)[0]
            exact, curves = curves, CurveTable(curves).coarsened(per_pattern, _MOST_CURVES // 8)
            self._level = float(exact.counts @ per_pattern) - log_likelihood(curves, around)
        size, nodes = (121, _DRAG_NODES) if coarse else (201, _NODES)
        self._grid = SurfaceGrid(curves, spans[0], spans[1], size=size, log=True, nodes=nodes)

    def through(self, distribution: RateDistribution, *, profile: bool) -> Surface:
        surface = self._grid.through(distribution, self._pair, profile=profile)
        return replace(surface, log_likelihood=surface.log_likelihood + self._level)


def place(surface: Surface, distribution: RateDistribution, pair: tuple[int, int]) -> list[float]:
    """Where two classes are drawn. A rate beyond an axis, such as 0, sits at its end."""
    axes = zip(pair, (surface.rates1, surface.rates2), strict=True)
    return [float(np.clip(distribution.rates[index], axis[0], axis[-1])) for index, axis in axes]


def class_surface_plot(
    result: Fit | Scan, classes: tuple[int, int] = (1, 2), *, profile: bool = False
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
    mark = place(surface, distribution, pair)
    peak = log_likelihood(fit.curves, distribution)
    return surface_plot(surface, {ESTIMATE: mark}, peak=peak, labels=axis_labels(classes))
