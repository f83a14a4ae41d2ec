"""The edges of the FreeRate model: rate 0, weight 0, classes that coincide, and a rate without limit.

Maxima often lie there. An optimiser only comes near them, and cannot leave once it is exactly on one.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

import numpy as np

from ratescape.likelihood.curves import rate_range
from ratescape.models.rates import RateDistribution
from ratescape.site_models.estimate import Estimate
from ratescape.site_models.held import Held

# How far a start is moved off the edges, in expected changes on the tree and in expected sites.
_START_CHANGES, _START_SITES = 1e-3, 0.05
# A class this near an edge is tried on it, and stays there if that costs under `_NEGLIGIBLE` log units.
_NEAR_CHANGES, _NEAR_SITES, _NEAR_RATIO, _NEGLIGIBLE = 0.01, 0.01, 1.3, 1e-5
# What a flag calls nearly empty, coinciding and saturated.
_FEW_SITES, _SAME_RATIO, _SATURATED_COST = 2.0, 1.1, 0.05


def off_bounds(start: Estimate, held: Held) -> Estimate:
    """Free rates and weights moved just off 0, where a gradient would never move them."""
    rates, weights = start.distribution.arrays()
    np.maximum(rates, _START_CHANGES / (start.curves.lengths.sum() or 1.0), out=rates, where=held.free_rates)
    if (free := held.free_weights).sum() > 1:
        weights[free] += _START_SITES / start.sites * (weights[free].mean() - weights[free])
    return replace(start, distribution=RateDistribution(rates, weights))


def onto_bounds(estimate: Estimate, *, pinned: bool) -> Estimate:
    """Go all the way to an edge wherever that costs nothing."""
    floor = estimate.log_likelihood - _NEGLIGIBLE
    while True:
        estimate = replace(estimate, distribution=estimate.distribution.distinct(pinned=pinned))
        trials = (replace(estimate, distribution=edge).scored() for edge in _nearby_edges(estimate))
        if not (simpler := next((trial for trial in trials if trial.log_likelihood >= floor), None)):
            return estimate
        estimate = simpler


def _nearby_edges(estimate: Estimate) -> Iterator[RateDistribution]:
    rates, weights = estimate.distribution.arrays()
    changes, sites = rates * estimate.curves.lengths.sum(), weights * estimate.sites
    index = np.arange(len(rates))
    for j in index:
        if 0 < sites[j] < _NEAR_SITES:
            yield RateDistribution(rates, np.where(index == j, 0, weights) / (1 - weights[j]))
        if 0 < changes[j] < _NEAR_CHANGES and estimate.distribution.mean > 2 * rates[j] * weights[j]:
            yield RateDistribution(np.where(index == j, 0, rates), weights)
        if j and rates[j] < _NEAR_RATIO * rates[j - 1]:
            pair = (index == j) | (index == j - 1)
            yield RateDistribution(
                np.where(pair, np.average(rates[pair], weights=weights[pair]), rates), weights
            )


def is_saturated(estimate: Estimate) -> bool:
    """Whether any larger rate for the fastest class would fit as well."""
    return _cost_of_saturation(estimate) < _SATURATED_COST


def _cost_of_saturation(estimate: Estimate) -> float:
    rates, weights = estimate.distribution.distinct().arrays()
    rates[-1] = max(10 * rates[-1], rate_range(estimate.curves)[1])
    saturated = replace(estimate, distribution=RateDistribution(rates, weights)).scored()
    return estimate.log_likelihood - saturated.log_likelihood


def class_flags(estimate: Estimate, *, pinned: bool, fit_lengths: bool) -> list[str]:
    """Classes are numbered from 1, in ascending order of rate."""
    rates, weights = estimate.distribution.ascending().arrays()
    groups = [[1]]
    for number, (slower, faster) in enumerate(pairwise(rates), 2):
        groups += [] if faster <= _SAME_RATIO * slower else [[]]
        groups[-1].append(number)
    found = [
        f"Classes {_numbers(group)} coincide: only the sum of their weights means anything."
        for group in groups
        if len(group) > 1
    ]
    sites = [sum(weights[number - 1] for number in group) * estimate.sites for group in groups]
    if empty := [group[0] for group, count in zip(groups, sites, strict=True) if count < _FEW_SITES]:
        subject = f"Class {empty[0]} is" if len(empty) == 1 else f"Classes {_numbers(empty)} are"
        found.append(f"{subject} nearly empty: fewer than {_FEW_SITES:g} sites are expected there.")
    if rates[0] == 0 and not pinned:
        found.append("Class 1 sits on the bound of rate 0: these sites look invariable.")
    cost = _cost_of_saturation(estimate)
    if cost < -_SATURATED_COST:
        found.append(f"Class {len(rates)} sits on the upper bound for rates: a larger rate would fit better.")
    elif rates[-1] > 0 and cost < _SATURATED_COST:
        effect = ", and with it the scale of the tree," if fit_lengths else ""
        found.append(f"Class {len(rates)} is saturated: its rate{effect} could be any larger number.")
    return found


def _numbers(numbers: list[int]) -> str:
    return f"{', '.join(map(str, numbers[:-1]))} and {numbers[-1]}"
