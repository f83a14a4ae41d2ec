"""The likelihood over the rates of any two classes of a fit."""

import holoviews as hv

from ratescape.analysis.comparison import Scan
from ratescape.analysis.findings import as_fit, rival
from ratescape.analysis.result import Fit
from ratescape.fitting.classes import distinct, padded
from ratescape.likelihood.curves import SiteCurves, log_likelihood
from ratescape.likelihood.surfaces import Span, SurfaceGrid
from ratescape.models.rates import RateDistribution
from ratescape.runtime.errors import InputError
from ratescape_explorer.plots.style import ESTIMATE
from ratescape_explorer.plots.surface import surface_plot

_REACH = 4
_NODES, _DRAG_NODES = 48, 18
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


def class_grid(curves: SiteCurves, rates: tuple[float, float], *, coarse: bool = False) -> SurfaceGrid:
    """Exact site curves on logarithmic axes around two rates."""
    spans = rate_span(curves, rates[0]), rate_span(curves, rates[1])
    return SurfaceGrid(
        curves, *spans, size=121 if coarse else 201, log=True, nodes=_DRAG_NODES if coarse else _NODES
    )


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
    first, second = (number - 1 for number in classes)
    rates = distribution.rates[first], distribution.rates[second]
    surface = class_grid(fit.curves, rates).through(distribution, (first, second), profile=profile)
    mark = max(rates[0], surface.rates1[0]), max(rates[1], surface.rates2[0])
    peak = log_likelihood(fit.curves, distribution)
    return surface_plot(surface, {ESTIMATE: mark}, peak=peak, labels=axis_labels(classes))
