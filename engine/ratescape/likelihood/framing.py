"""Axes on which the peak of a surface can be seen.

With a thousand taxa a rate is known to a few parts in a thousand, and on fixed axes the whole peak falls
within one pixel. So a small exact grid is computed, the axes move to its high ground, and that is repeated.
"""

from collections.abc import Callable

import numpy as np

from ratescape.likelihood.curves import SiteCurves, log_likelihood
from ratescape.likelihood.surfaces import Span, Surface, SurfaceGrid
from ratescape.models.rates import RateDistribution
from ratescape.runtime.arrays import Floats, Ints

Spans = tuple[Span, Span]
Node = tuple[int, int]  # row, column

_DEPTH = 100.0  # the axes span the ground that is within this of the peak
_DEEPEST_MARK = 1000.0  # taking in a point further down than this would shrink the peak too much
_NODES = 17
_GROWTH = 16  # in nodes, of a side that cuts through the high ground
_SETTLED = 3  # in nodes: a side that would move no further than this is good enough
_MOST_ROUNDS = 16


def frame_peak(
    curves: SiteCurves,
    distribution: RateDistribution,
    classes: tuple[int, int],
    widest: Callable[[int, float], Span],
    *,
    start: Spans | None = None,
    profile: bool = False,
    log: bool = False,
) -> Spans:
    """Axes for the rates of two `classes` that hold the peak and, if it is near, `distribution` itself.

    `widest(axis, rate)` bounds axis 0 or 1 when the peak is at `rate`. `start` is returned if it will do.
    """
    summit = mark = distribution.rates[classes[0]], distribution.rates[classes[1]]
    at_mark = log_likelihood(curves, distribution)
    spans = start or (widest(0, mark[0]), widest(1, mark[1]))
    for _ in range(_MOST_ROUNDS):
        grid = SurfaceGrid(curves, *spans, size=_NODES, log=log)
        surface = grid.through(distribution, classes, profile=profile)
        heights = _hill(surface.log_likelihood, _nearest(surface, summit))
        row, column = np.unravel_index(heights.argmax(), heights.shape)
        summit = surface.rates1[column], surface.rates2[row]
        wanted = np.isfinite(heights)
        wanted[_nearest(surface, mark)] |= at_mark > heights.max() - _DEEPEST_MARK
        rows, columns = np.nonzero(wanted)
        across, moved_across = _moved(surface.rates1, columns, widest(0, summit[0]), log)
        up, moved_up = _moved(surface.rates2, rows, widest(1, summit[1]), log)
        if max(moved_across, moved_up) <= _SETTLED:
            break
        spans = across, up
    return spans


def _nearest(surface: Surface, rates: tuple[float, float]) -> Node:
    return int(np.abs(surface.rates2 - rates[1]).argmin()), int(np.abs(surface.rates1 - rates[0]).argmin())


def _hill(heights: Floats, node: Node) -> Floats:
    """The high ground that is reached by climbing from `node`, with -inf elsewhere.

    Swapping the two classes makes a second peak across the diagonal, and one of them is enough.
    """
    from scipy import ndimage

    while True:
        around = np.full_like(heights, -np.inf)
        block = tuple(slice(max(index - 1, 0), index + 2) for index in node)
        around[block] = heights[block]
        if around.max() <= heights[node]:
            break
        node = divmod(int(around.argmax()), _NODES)
    hills, _ = ndimage.label(heights >= heights[node] - _DEPTH, structure=np.ones((3, 3)))
    return np.where(hills == hills[node], heights, -np.inf)


def _moved(rates: Floats, wanted: Ints, widest: Span, log: bool) -> tuple[Span, float]:
    """The span that holds the `wanted` nodes with one to spare, and by how many nodes an end has moved."""
    first, last = wanted.min(), wanted.max()
    ends = np.array([first - 1 if first > 0 else -_GROWTH, last + 1 if last < _NODES - 1 else last + _GROWTH])
    scaled, bounds = (np.log(rates), np.log(widest)) if log else (rates, widest)
    step = scaled[1] - scaled[0]
    span = np.clip(scaled[0] + step * ends, *bounds)
    distance = np.abs(span - scaled[[0, -1]]).max() / step
    low, high = np.exp(span) if log else span
    return (float(low), float(high)), float(distance)
