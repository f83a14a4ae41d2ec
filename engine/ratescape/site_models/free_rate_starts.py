"""Starts for a FreeRate model: further maxima to try, and places for the values that are given."""

from itertools import islice, product

import numpy as np

from ratescape.models.rates import RateDistribution
from ratescape.optimisers.free_rates import MixtureFit, refine
from ratescape.site_models.estimate import Estimate
from ratescape.site_models.held import Held
from ratescape.site_models.survey import TABLE_TOLERANCE, Survey

# In log units. They were set on about 330 small simulated alignments, against many random starts.
_STALLED = 0.01  # the table's maximum beats a finished climb by this much only if that climb stalled
_SAME_HEIGHT = 0.05  # maxima closer in height are taken for one
_MARGIN = 0.5  # a maximum this far behind is always tried
_GAIN_FROM_Q, _GAIN_PER_BRANCH = 1.0, 0.03  # what refitting Q and the lengths can add to another maximum

_MAX_PLACINGS = 64
_FIRST_INVARIANT_SHARE = 0.2
# Between the extra rates that fill up a free fit with too few classes.
_SPACING = 1.7


def untried_maximum(
    survey: Survey,
    classes: int,
    best: Estimate,
    visited: list[RateDistribution],
    *,
    pinned: bool,
    curves_move: bool,
) -> Estimate | None:
    """The best maximum on the table that no earlier climb leads to, if it could overtake `best`.

    A maximum that is behind now can still win for two reasons. The table misplaces it, so that an exact climb
    gains: we allow twice what the same error costs `best`. And the lengths and Q are still those of `best`.
    """

    def on_table(distribution: RateDistribution) -> MixtureFit:
        start = survey.curves.observed(distribution).distinct(pinned=pinned)
        return refine(survey.table, start, fixed_rates=[0] * pinned, tolerance=TABLE_TOLERANCE)

    nearest = survey.estimate(on_table(best.distribution).distribution, -np.inf).scored()
    table_error = Estimate(survey.curves, best.distribution).scored().log_likelihood - nearest.log_likelihood
    if table_error < -_STALLED and nearest.distribution not in visited:  # as can happen near rate 0
        return nearest
    from_refitting = curves_move * (_GAIN_FROM_Q + _GAIN_PER_BRANCH * len(survey.curves.lengths))
    floor = nearest.log_likelihood - _MARGIN - 2 * abs(table_error) - from_refitting
    heights = np.array([on_table(distribution).log_likelihood for distribution in visited])
    for maximum in survey.maxima(classes, pinned=pinned):
        is_new = np.abs(heights - maximum.log_likelihood).min() > _SAME_HEIGHT
        if is_new and maximum.scored().log_likelihood > floor:
            return maximum
    return None


def partly_given_start(survey: Survey, held: Held, *, pinned: bool, fit_lengths: bool) -> Estimate:
    """Given values take the places of classes of the free fit. Each way of doing so is tried.

    With fitted lengths, a given rate can take any class's place, since the lengths make up the difference.
    """

    def on_scaled_tree(distribution: RateDistribution, scale: float) -> Estimate:
        return Estimate(survey.curves.at(lengths=survey.curves.lengths / scale), distribution)

    k = len(held.rates)
    if None not in held.rates:
        start = _placed(held, [0.0] * k, turn=0)
        return on_scaled_tree(start, (start.mean or 1.0) if fit_lengths else 1.0)
    free = survey.maxima(k - pinned, pinned=pinned)[0].distribution
    pool = sorted([*free.rates, *(free.mean * _SPACING**extra for extra in range(1, k))][:k])
    first_given = next(filter(None, held.rates), 0.0)
    scales = [first_given / rate for rate in pool if rate and first_given and fit_lengths] or [1.0]
    turns = range(held.rates.count(None) if any(held.weights[pinned:]) else 1)
    tried = []
    for scale, turn in islice(product(scales, turns), _MAX_PLACINGS):
        scaled = held._replace(rates=tuple(rate and rate / scale for rate in held.rates))
        if held.shares_beside_invariant:
            scaled = Held(scaled.rates, _first_weights(held))
        tried.append((scaled.refine(survey.table, _placed(scaled, pool, turn), TABLE_TOLERANCE), scale))
    best, scale = max(tried, key=lambda pair: pair[0].log_likelihood)
    rates = np.where(held.free_rates, scale * np.array(best.distribution.rates), np.array(held.rates, float))
    return on_scaled_tree(RateDistribution(rates, best.distribution.weights), scale)


def _placed(held: Held, pool: list[float], turn: int) -> RateDistribution:
    """Given rates displace the nearest of `pool`. The rest fill the free places, starting from `turn`."""
    pool = list(pool)
    for rate in held.rates:
        if rate is not None:
            pool.pop(int(np.abs(np.sqrt(pool) - rate**0.5).argmin()))
    pool = pool[turn:] + pool[:turn]
    return RateDistribution(
        [pool.pop(0) if rate is None else rate for rate in held.rates], _first_weights(held)
    )


def _first_weights(held: Held) -> tuple[float, ...]:
    """The given weights, with equal shares of the rest for the free ones."""
    if held.shares_beside_invariant:
        rest = 1 - _FIRST_INVARIANT_SHARE
        return _FIRST_INVARIANT_SHARE, *(rest * (weight or 0.0) for weight in held.weights[1:])
    each = (1 - sum(filter(None, held.weights))) / max(held.weights.count(None), 1)
    return tuple(each if weight is None else weight for weight in held.weights)
