"""Profile likelihoods: the best fit with one quantity held, over Q, the lengths, the rates and the weights.

The quantity is pulled by a spring, not clamped. Wherever it comes to rest, the fit is the best for that
value, and the spring's tension is the profile's slope. Two or three climbs then find a fall of 1.92.
"""

import math
from collections.abc import Generator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ratescape.fitting.joint import Partition, Spring, climb
from ratescape.fitting.model_strings import ModelSpec
from ratescape.likelihood.ascertainment import LEAST_VARIABLE_SHARE
from ratescape.likelihood.curves import HALF_CHI_SQUARED_95
from ratescape.site_models.estimate import Estimate
from ratescape.site_models.quantity import Quantity, SiteValues

# In log units: each climb's tolerance, and how near the goal a point must be for its slope to do the rest.
_TOLERANCE, _NEAR = 0.005, 0.25
# The spring is this much stiffer than a parabola through its aim. Stiffer ones slow the climb.
_STIFFNESS = 8
# A spring that holds a flat profile to within a few percent.
_STIFF = 100.0
# Each point is at most this many times further out than the last, and one such stride is at most this long.
_GROWTH, _LONGEST_STRIDE = 4.0, 1.5
_MAX_CLIMBS = 24
# A tree this many times longer or shorter than the fit's counts as an open end.
_OPEN_LENGTH = 1000


@dataclass(frozen=True)
class Interval:
    """A 95% interval. `index` is the class, from 1, or None for the model as a whole.

    Classes with the same rate count as one, under the first of their numbers. An end that the data leave open
    is the bound of the quantity itself: 0, 1 or infinity.
    """

    quantity: str
    index: int | None
    estimate: float
    low: float
    high: float


class Point(NamedTuple):
    """On a profile: `distance` from the fit in the quantity's measure, the `drop` there, and its `slope`."""

    distance: float
    drop: float
    slope: float
    estimate: Estimate


def tree_length(estimate: Estimate, spec: ModelSpec) -> Quantity:
    """In substitutions per site that is not saturated or, if a given rate sets the scale, in those units."""
    in_use = spec.rates.in_use(estimate)[1]
    saturated, free_scale = int(in_use.saturated.sum()), spec.rates.has_free_scale(fit_lengths=True)

    def log_mean_rate(values: SiteValues) -> np.ndarray:
        return np.log(np.maximum(values.mean_rates(saturated), 1e-300)) * free_scale

    length = math.fsum(estimate.curves.lengths)
    limits = np.log([length / _OPEN_LENGTH, max(length, 1) * _OPEN_LENGTH])
    if estimate.curves.patterns.variable_only:  # rounding would pass for a fall in the profile
        limits[0] = max(limits[0], math.log(_OPEN_LENGTH * LEAST_VARIABLE_SHARE))
    return Quantity(
        "tree_length", None, length, log_mean_rate, math.exp, tuple(limits), (0.0, math.inf), True
    )


class Profile:
    """Of one quantity, round the `best` fit. Its generators pause after every step of a climb."""

    def __init__(self, quantity: Quantity, spec: ModelSpec, best: Estimate, *, fit_lengths: bool) -> None:
        self._quantity, self._fit_lengths, self._peak = quantity, fit_lengths, best.log_likelihood
        rates, self._best = spec.rates.in_use(best)
        self._spec = spec.with_rates(rates)
        self.centre = self._measure(self._best)

    def interval(self) -> Generator[None, None, Interval]:
        ends, guess = [], 3 / math.sqrt(self._best.sites)  # about right for a well determined quantity
        for side, open_end in zip((-1, 1), self._quantity.open_ends, strict=True):
            point = yield from self.end(side, HALF_CHI_SQUARED_95, guess)
            ends.append(
                open_end if point is None else self._quantity.value(self.centre + side * point.distance)
            )
            guess = guess if point is None else min(point.distance, _LONGEST_STRIDE)
        return Interval(self._quantity.name, self._quantity.number, self._quantity.estimate, *sorted(ends))

    def end(self, side: int, goal: float, guess: float) -> Generator[None, None, Point | None]:
        """Where the profile has fallen by `goal` below (-1) or above (1) the fit. None if it never does."""
        reach = side * (self._quantity.limits[side > 0] - self.centre)
        inside, outside, aim = Point(0.0, 0.0, 0.0, self._best), None, guess
        for _ in range(_MAX_CLIMBS):
            if inside.distance >= reach:
                return None
            point = yield from self._climb_near(inside, side, min(aim, 1.01 * reach), goal)
            bridged = _bridged(point, goal)
            if (
                abs(point.drop - goal) < _NEAR * min(goal, 1)
                and abs(bridged - point.distance) < 0.15 * point.distance
            ):
                return point._replace(distance=bridged) if bridged < reach else None
            if point.drop > goal:
                outside = point if outside is None or point.distance < outside.distance else outside
            elif point.distance > inside.distance:
                inside = point
            if outside is None or outside.distance <= inside.distance:  # it lay on a lower ridge
                outside, aim = None, min(bridged, _GROWTH * aim, inside.distance + _LONGEST_STRIDE)
            elif (gap := outside.distance - inside.distance) < 0.002 * outside.distance:
                break
            else:
                within = inside.distance + 0.05 * gap < bridged < outside.distance - 0.05 * gap
                aim = bridged if within else inside.distance + gap / 2
        return outside and inside._replace(distance=outside.distance)

    def _climb_near(self, start: Point, side: int, aim: float, goal: float) -> Generator[None, None, Point]:
        """The point reached by a spring that would rest at `aim` if the profile fell by `goal` there."""
        stride = max(aim - start.distance, 0.1 * aim)
        expected_slope, stiffness = 2 * goal / aim, _STIFFNESS * 2 * goal / (aim * stride)
        target = aim + expected_slope / stiffness
        estimate = yield from self._climb(
            Spring(self._quantity, self.centre + side * target, stiffness), start.estimate
        )
        distance = side * (self._measure(estimate) - self.centre)
        return Point(
            distance,
            max(self._peak - estimate.log_likelihood, 0.0),
            stiffness * (target - distance),
            estimate,
        )

    def held_at(self, measure: float, start: Estimate) -> Generator[None, None, Estimate]:
        """The best fit from `start` with the quantity close to this measure."""
        return self._climb(Spring(self._quantity, measure, _STIFF), self._spec.rates.in_use(start)[1])

    def _climb(self, spring: Spring, start: Estimate) -> Generator[None, None, Estimate]:
        partition = Partition(self._spec, self._spec.rates.loosened(start))
        for step in climb([partition], fit_lengths=self._fit_lengths, tolerance=_TOLERANCE, spring=spring):  # noqa: B007
            yield
        return step.answer()[0]

    def _measure(self, estimate: Estimate) -> float:
        rates, weights = estimate.distribution.arrays()
        values = SiteValues(
            rates[None], weights[None], None if estimate.shape is None else np.array([estimate.shape])
        )
        log_length = math.log(estimate.curves.lengths.sum()) if self._quantity.times_length else 0.0
        return float(self._quantity.measure(values)[0]) + log_length


def _bridged(point: Point, goal: float) -> float:
    """Where the drop reaches `goal`, if its square root is linear, as on a parabola."""
    if point.slope <= 0 or point.drop < 0.02 * goal:
        return math.inf
    depth = math.sqrt(point.drop)
    return point.distance + (math.sqrt(goal) - depth) * 2 * depth / point.slope
