"""Profile-likelihood intervals: the values of a quantity at which the best fit is within 1.92 of the peak."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

HALF_CHI_SQUARED_95 = 1.920729410347062
State = TypeVar("State")
Profile = Callable[[float, State], tuple[float, State]]
"""The best log-likelihood with the quantity held at a value, from a nearby solution; and the new solution."""

# Strides are short, so that each solution follows from the last. They are in log or logit units.
_FIRST_STRIDE, _LONGEST_STRIDE, _SHORTEST_BRACKET = 0.03, 1.5, 1e-4
# In the root of the drop: about 0.01 in log-likelihood.
_CLOSE_ENOUGH = 0.004
_MAX_EVALUATIONS = 60
# A share that expects fewer sites than this cannot be told from 0.
_FEWEST_SITES = 1e-3


@dataclass(frozen=True)
class Interval:
    """A 95% interval. `index` is the class, from 1, or None for the model as a whole.

    Classes with the same rate count as one, under the first of their numbers.
    """

    quantity: str
    index: int | None
    estimate: float
    low: float
    high: float

    @classmethod
    def around(cls, quantity: str, estimate: float, ends: tuple[float, float]) -> "Interval":
        """The ends come from a table, whose peak can lie a little to one side of the exact estimate."""
        return cls(quantity, None, estimate, min(ends[0], estimate), max(ends[1], estimate))


def positive_ends(
    profile: Profile[State], best: State, peak: float, centre: float, limits: tuple[float, float]
) -> tuple[float, float]:
    """For a positive quantity. An end that is not met within `limits` is 0 or infinity."""
    least, most, start = map(math.log, (*limits, max(centre, limits[0])))
    low, high = _ends(lambda x, near: profile(math.exp(x), near), best, peak, start, least, most)
    return math.exp(low), math.exp(high)


def share_ends(
    profile: Profile[State], best: State, peak: float, centre: float, sites: float
) -> tuple[float, float]:
    """For a share of the sites."""

    def share(logit: float) -> float:
        return 0.5 + 0.5 * math.tanh(logit / 2)

    tiny = _FEWEST_SITES / sites
    start, least = math.log(max(centre, tiny) / max(1 - centre, tiny)), math.log(tiny)
    low, high = _ends(lambda x, near: profile(share(x), near), best, peak, start, least, -least)
    return share(low), share(high)


def _ends(
    profile: Profile[State], best: State, peak: float, centre: float, least: float, most: float
) -> tuple[float, float]:
    """Where the profile first falls 1.92 below the peak on each side; infinite if it never does.

    The search works on the depth, the square root of that drop, which is nearly linear on each side.
    """
    goal = math.sqrt(HALF_CHI_SQUARED_95)

    def depth_at(x: float, near: State) -> tuple[float, State]:
        value, solution = profile(x, near)
        return math.sqrt(min(max(peak - value, 0.0), 1e6)), solution

    def end(limit: float, side: int) -> float:
        inside, inside_depth, state = min(max(centre, least), most), 0.0, best
        outside, outside_depth, stride = math.nan, math.nan, _FIRST_STRIDE
        for _ in range(_MAX_EVALUATIONS):
            if math.isnan(outside):
                if inside == limit:
                    return side * math.inf
                x = min(max(inside + side * stride, least), most)
            else:  # interpolate, or bisect if the outer point fell off a cliff
                share = (goal - inside_depth) / (outside_depth - inside_depth) if outside_depth < 50 else 0.5
                x = inside + (outside - inside) * min(max(share, 0.05), 0.95)
            depth, solution = depth_at(x, state)
            if abs(depth - goal) < _CLOSE_ENOUGH or abs(outside - inside) < _SHORTEST_BRACKET:
                # The chain of solutions may have strayed onto a lower ridge than the estimate's own.
                depth, solution = depth_at(x, best)
                if depth > goal - 2 * _CLOSE_ENOUGH:
                    break
                outside = math.nan
            if depth < goal:
                ahead = abs(x - inside) * (goal - depth) / max(depth - inside_depth, 1e-9)
                stride = min(1.05 * ahead + 1e-3, 3 * stride, _LONGEST_STRIDE)
                inside, inside_depth, state = x, depth, solution
            else:
                outside, outside_depth = x, depth
        return x

    return end(least, -1), end(most, 1)
