"""Fitted lengths that the data leave undetermined, and the values that are reported in their place."""

import math
from collections.abc import Generator
from dataclasses import replace

import numpy as np

from ratescape.fitting.model_strings import ModelSpec
from ratescape.fitting.profiles import Profile, tree_length
from ratescape.likelihood.curves import HALF_CHI_SQUARED_95
from ratescape.site_models.estimate import Estimate

# In substitutions per site. No shorter branch is taken for a saturated one, however few the sites.
_LONG = 1.0
# From IQ-TREE's bound on a branch to RAxML's. Under one rate, its ends are independent to six decimals.
WILD_LENGTHS = 10.0, 20.0, 50.0, 100.0
_INFINITE = 1e12
# What other lengths may cost, in log units, and still fit as well: for a branch, and for a shrinking tree.
_AS_WELL, _LEVEL = 0.1, 0.05
_BISECTIONS = 14
# If more sites than this would vary, enough of them have changed twice to set the scale.
_FEW_VARIABLE = 0.25

Work = Generator[None, None, Estimate]


def saturated_branches(estimate: Estimate) -> list[int]:
    """The branches that the data cannot tell from infinitely long ones."""
    long = np.flatnonzero(estimate.curves.lengths * estimate.mean_rate > _LONG).tolist()
    floor = estimate.log_likelihood - HALF_CHI_SQUARED_95
    return [branch for branch in long if _with_length(estimate, branch, _INFINITE).log_likelihood > floor]


def supported_lengths(estimate: Estimate, spec: ModelSpec) -> Work:
    """`estimate` itself, unless the likelihood is level all the way to an infinite length or to none."""
    estimate = yield from _least_saturated(estimate)
    if not (spec.rates.has_free_scale(fit_lengths=True) and estimate.mean_rate):
        return estimate
    if estimate.curves.lengths.max() > WILD_LENGTHS[-1]:
        return (yield from _tamed(estimate, spec))
    rates, weights = estimate.distribution.arrays()
    if weights @ estimate.curves.visible(rates) < _FEW_VARIABLE:
        return (yield from _greatest_for_variable_sites(estimate, spec))
    return estimate


def _least_saturated(estimate: Estimate) -> Work:
    """Each saturated branch gets the least length that fits as well."""
    branches = saturated_branches(estimate)
    for branch in branches:
        floor = estimate.log_likelihood - _AS_WELL / len(branches)
        low, high = _LONG / estimate.mean_rate / 10, estimate.curves.lengths[branch]
        if _with_length(estimate, branch, _INFINITE).log_likelihood < floor:
            continue  # it has a maximum, however weak
        for _ in range(_BISECTIONS):
            shorter = _with_length(estimate, branch, middle := math.sqrt(low * high))
            if shorter.log_likelihood > floor:
                estimate, high = shorter, middle
            else:
                low = middle
            yield
    return estimate


def _tamed(estimate: Estimate, spec: ModelSpec) -> Work:
    """On a handful of sites, a class near rate 0 and branches of millions can gain a log unit between them.

    The data do not reject an ordinary tree then, so that is reported, as a lower limit.
    """
    profile = Profile(tree_length(estimate, spec), spec, estimate, fit_lengths=True)
    for longest in WILD_LENGTHS:
        lengths = np.minimum(estimate.curves.lengths, longest)
        start = replace(estimate, curves=estimate.curves.at(lengths=lengths))
        tamed = yield from profile.held_at(math.log(lengths.sum()), start)
        if tamed.log_likelihood > estimate.log_likelihood - HALF_CHI_SQUARED_95:
            return replace(tamed, length_limit="lower")
    return estimate


def _greatest_for_variable_sites(estimate: Estimate, spec: ModelSpec) -> Work:
    """Sites that changed once say nothing of how many never changed, so the tree can shrink without end."""
    profile = Profile(tree_length(estimate, spec), spec, estimate, fit_lengths=True)
    if (yield from profile.end(-1, _AS_WELL, guess=1.0)) is None and (
        greatest := (yield from profile.end(1, _LEVEL, guess=1.0))
    ):
        return replace(greatest.estimate, length_limit="upper")
    return estimate


def _with_length(estimate: Estimate, branch: int, length: float) -> Estimate:
    lengths = estimate.curves.lengths.copy()
    lengths[branch] = length
    return replace(estimate, curves=estimate.curves.at(lengths=lengths)).scored()
