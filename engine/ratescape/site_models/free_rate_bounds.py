"""The edges of the FreeRate model: rate 0, weight 0, classes that coincide, and a rate without limit.

Maxima often lie there. An optimiser only comes near them, and cannot leave once it is exactly on one.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

import numpy as np

from ratescape.likelihood.curves import HALF_CHI_SQUARED_95, log_likelihood, mix, rate_range
from ratescape.models.rates import RateDistribution
from ratescape.models.spelling import Values
from ratescape.site_models.estimate import Estimate
from ratescape.site_models.held import Held

# How far a start is moved off the edges, in expected changes on the tree and in expected sites.
_START_CHANGES, _START_SITES = 1e-3, 0.05
# A class this near an edge is tried on it, and stays there if that costs under `_NEGLIGIBLE` log units.
_NEAR_CHANGES, _NEAR_SITES, _NEAR_RATIO, _NEGLIGIBLE = 0.01, 0.01, 1.3, 1e-5
# What a flag calls nearly empty, and coinciding.
_FEW_SITES, _SAME_RATIO = 2.0, 1.1
# Classes under this weight are saturated unless the data reject it. Setting heavier ones aside on such weak
# grounds would shrink the tree, so they must lose under `_FLAT` log units at an infinite rate.
_LIGHT, _FLAT, _MOST_VARIABLE_SITES = 0.2, 0.05, 0.5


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
    changes, sites = (
        rates * estimate.curves.lengths.sum(),
        np.array(estimate.observed.weights) * estimate.sites,
    )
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


def saturated_from(estimate: Estimate, given_rates: Values) -> float:
    """The slowest rate of the fastest classes that together could as well be infinitely fast.

    A few such sites cost almost no likelihood at any rate, so they would give the mean rate no upper limit.
    The other classes must be left with enough of the variation to set a scale.
    """
    rates, observed = np.array(estimate.distribution.rates), np.array(estimate.observed.weights)
    variable = estimate.curves.counts * ~estimate.curves.patterns.is_constant()
    if not variable.any():
        return np.inf
    of_variable = mix(estimate.curves.log_curves(rates), observed)[1] @ variable / variable.sum()
    found = np.inf
    for rate in np.unique(rates)[:0:-1].tolist():
        faster = rates >= rate
        if rate in given_rates or of_variable[faster].sum() > _MOST_VARIABLE_SITES:
            break
        is_light = observed[faster].sum() < _LIGHT
        if _cost_of_saturation(estimate, rate) > (HALF_CHI_SQUARED_95 if is_light else _FLAT):
            break
        found = rate
    return found


def _cost_of_saturation(estimate: Estimate, slowest: float) -> float:
    """The log-likelihood that is lost if the rates from `slowest` up become infinite."""
    rates, weights = estimate.observed.arrays()
    rates[rates >= slowest] = max(10 * rates.max(), rate_range(estimate.curves)[1])
    return estimate.log_likelihood - log_likelihood(estimate.curves, RateDistribution(rates, weights))


def class_flags(estimate: Estimate, *, pinned: bool, fit_lengths: bool) -> list[str]:
    """Classes are numbered from 1, in ascending order of rate."""
    rates, weights = estimate.distribution.ascending().arrays()
    observed, groups = estimate.observed.ascending().weights, [[1]]
    for number, (slower, faster) in enumerate(pairwise(rates), 2):
        groups += [] if faster <= _SAME_RATIO * slower else [[]]
        groups[-1].append(number)
    found = [
        f"Classes {_numbers(group)} coincide: only the sum of their weights means anything."
        for group in groups
        if len(group) > 1
    ]
    sites = [sum(observed[number - 1] for number in group) * estimate.sites for group in groups]
    if empty := [group[0] for group, count in zip(groups, sites, strict=True) if count < _FEW_SITES]:
        subject = f"Class {empty[0]} is" if len(empty) == 1 else f"Classes {_numbers(empty)} are"
        found.append(f"{subject} nearly empty: fewer than {_FEW_SITES:g} sites are expected there.")
    if rates[0] == 0 and not pinned:
        found.append("Class 1 sits on the bound of rate 0: these sites look invariable.")
    if (first := int((rates < estimate.saturated_from).sum())) < len(rates):
        numbers = list(range(first + 1, len(rates) + 1))
        subject = f"Class {first + 1} is" if len(numbers) == 1 else f"Classes {_numbers(numbers)} are"
        found.append(
            f"{subject} saturated: the rate of {100 * weights[first:].sum():.2g}% of sites could be any "
            "larger number, so they are left out of the mean rate"
            + " and the tree's length" * fit_lengths
            + "."
        )
    elif rates[-1] > 0 and _cost_of_saturation(estimate, rates[-1]) < _FLAT:
        effect = "the tree's length" if fit_lengths else "its rate"
        found.append(
            f"Class {len(rates)} is saturated and cannot be set aside: {effect} could be any larger."
        )
    return found


def _numbers(numbers: list[int]) -> str:
    return f"{', '.join(map(str, numbers[:-1]))} and {numbers[-1]}"
