"""The likelihood over the rates of any two classes of a fit."""

from dataclasses import replace
from functools import lru_cache

import holoviews as hv
import numpy as np

from ratescape.analysis.comparison import Scan, as_fit
from ratescape.analysis.findings import rival
from ratescape.analysis.result import Fit
from ratescape.fitting.classes import distinct, padded
from ratescape.likelihood.curves import SiteCurves, log_likelihood
from ratescape.likelihood.framing import Spans, frame_peak
from ratescape.likelihood.surfaces import Span, Surface, SurfaceGrid
from ratescape.likelihood.trees import TreeCurves
from ratescape.models.rates import RateDistribution
from ratescape.models.substitution import SubstitutionModel
from ratescape.runtime.errors import InputError
from ratescape_explorer.plots.style import ESTIMATE
from ratescape_explorer.plots.surface import surface_plot

_REACH = 4
_FEWEST_CHANGES = 0.1  # in the whole alignment: a slower class scores within this of rate 0
_SIZE, _DRAG_NODES = 161, 21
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
    """Surfaces on logarithmic axes over the rates of a `pair` of classes, counted from 0.

    `curves` and `around` are those of the fit. Its axes are kept for as long as they show the peak.
    """

    def __init__(self, curves: TreeCurves, around: RateDistribution, pair: tuple[int, int]) -> None:
        self._curves, self._around, self._pair = curves, around, pair
        self._grid = lru_cache(maxsize=2)(self._new_grid)
        self._framed = lru_cache(maxsize=2)(self._frame)
        self._exact: tuple[object, Surface] | None = None
        self._spans: Spans | None = None

    def through(
        self,
        distribution: RateDistribution,
        model: SubstitutionModel | None = None,
        *,
        profile: bool,
        coarse: bool = False,
    ) -> Surface:
        """A `coarse` surface keeps up with a drag, and leaves the axes where they are."""
        model, rates = model or self._curves.model, list(distribution.rates)
        for index in self._pair:  # the surface does not depend on where these two stand
            rates[index] = self._around.rates[index]
        distribution = RateDistribution(rates, distribution.weights)
        subject = model, distribution, profile
        if self._exact and self._exact[0] == subject:
            return self._exact[1]
        if not coarse or self._spans is None:
            at_fit = self._framed(self._curves.model, self._around, profile, None)
            self._spans = self._frame(model, distribution, profile, at_fit)
        surface = self._grid(model, self._spans, coarse).through(distribution, self._pair, profile=profile)
        if not coarse:
            self._exact = subject, surface
        return surface

    def _new_grid(self, model: SubstitutionModel, spans: Spans, coarse: bool) -> SurfaceGrid:
        nodes = _DRAG_NODES if coarse else None
        return SurfaceGrid(self._curves.at(model=model), *spans, size=_SIZE, log=True, nodes=nodes)

    def _frame(
        self, model: SubstitutionModel, distribution: RateDistribution, profile: bool, start: Spans | None
    ) -> Spans:
        curves = self._curves.at(model=model)
        like_zero = _FEWEST_CHANGES / float(curves.counts.sum() * curves.lengths.sum() or 1.0)

        def widest(axis: int, summit: float) -> Span:
            slower, faster = sorted((summit, self._around.rates[self._pair[axis]]))
            low = min(rate_span(curves, slower)[0], max(slower / _REACH, like_zero))
            return low, rate_span(curves, faster)[1]

        return frame_peak(curves, distribution, self._pair, widest, start=start, profile=profile, log=True)


def place(surface: Surface, distribution: RateDistribution, pair: tuple[int, int]) -> tuple[list[float], str]:
    """Where two classes are drawn, and a remark for their label if that is the edge of the picture."""
    rates = [distribution.rates[index] for index in pair]
    drawn = [float(rate) for rate in surface.clipped(*rates)]
    return drawn, "" if np.allclose(drawn, rates, rtol=1e-9, atol=0) else " (beyond the edge)"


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
    mark, remark = place(surface, distribution, pair)
    peak = log_likelihood(fit.curves, distribution)
    role = replace(ESTIMATE, label=ESTIMATE.label + remark)
    return surface_plot(surface, {role: mark}, peak=peak, labels=axis_labels(classes))
