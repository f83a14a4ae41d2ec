"""The likelihood over the rates of any two classes of a fit, on axes that show its peak."""

from functools import lru_cache

from ratescape.analysis.diagnostics import alternative
from ratescape.analysis.result import Fit
from ratescape.likelihood.curves import SiteCurves
from ratescape.likelihood.framing import Spans, frame_peak
from ratescape.likelihood.surfaces import Span, Surface, SurfaceGrid
from ratescape.likelihood.trees import TreeCurves
from ratescape.models.rates import RateDistribution
from ratescape.models.substitution import SubstitutionModel

_REACH = 4
_FEWEST_CHANGES = 0.1  # in the whole alignment: a slower class scores within this of rate 0
_SIZE, _DRAG_NODES = 161, 21


def movable_classes(fit: Fit) -> RateDistribution:
    """At least two classes. A continuous model gives way to free classes, and one rate is cut in two.

    Their weights are those that mix `fit.curves`: under +ASC, shares of the variable sites.
    """
    free = alternative(fit) if fit.spec.rates.is_continuous else fit
    return free.estimate.observed.distinct().padded(2)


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
