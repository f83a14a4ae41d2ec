"""Edits to the list of classes that leave the likelihood as it is."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ratescape.fitting.estimate import Estimate
from ratescape.fitting.mixture import halved
from ratescape.likelihood.curves import log_likelihood
from ratescape.models.rates import RateDistribution

_NEGLIGIBLE = 1e-5


def distinct(distribution: RateDistribution, *, pinned: bool = False) -> RateDistribution:
    """Ascending, with equal rates merged and empty classes dropped. A `pinned` class at 0 stays first."""
    merged = {0.0: 0.0} if pinned else {}
    for rate, weight in sorted(zip(distribution.rates, distribution.weights, strict=True)):
        if weight > 0:
            merged[rate] = merged.get(rate, 0.0) + weight
    return RateDistribution(merged.keys(), merged.values())


def padded(distribution: RateDistribution, classes: int) -> RateDistribution:
    """The same distribution, written with this many classes."""
    while distribution.classes < classes:
        distribution = halved(distribution)
    return distribution.ascending()


def simplified(estimate: Estimate, *, pinned: bool) -> Estimate:
    """An optimiser only nears rate 0, weight 0 or equal rates. Go all the way wherever that costs nothing."""
    floor = estimate.log_likelihood - _NEGLIGIBLE
    estimate = replace(estimate, distribution=distinct(estimate.distribution, pinned=pinned))
    while True:
        for simpler in _simpler(estimate):
            if (value := log_likelihood(estimate.curves, simpler)) >= floor:
                estimate = replace(
                    estimate, distribution=distinct(simpler, pinned=pinned), log_likelihood=value
                )
                break
        else:
            return estimate


def _simpler(estimate: Estimate) -> Iterator[RateDistribution]:
    rates, weights = estimate.distribution.arrays()
    changes, sites = rates * estimate.curves.lengths.sum(), weights * estimate.curves.counts.sum()
    index = np.arange(len(rates))
    for j in index:
        if 0 < sites[j] < 0.01:
            yield RateDistribution(rates, np.where(index == j, 0, weights) / (1 - weights[j]))
        if 0 < changes[j] < 0.01 and estimate.distribution.mean > 2 * rates[j] * weights[j]:
            yield RateDistribution(np.where(index == j, 0, rates), weights)
        if j and rates[j] < 1.3 * rates[j - 1]:
            pair = (index == j) | (index == j - 1)
            yield RateDistribution(
                np.where(pair, np.average(rates[pair], weights=weights[pair]), rates), weights
            )
