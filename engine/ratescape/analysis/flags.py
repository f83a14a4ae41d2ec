"""Plain warnings about a fit: values that the data do not pin down."""

from itertools import pairwise

from ratescape.fitting.classes import distinct
from ratescape.fitting.coordinates import ALPHA_RANGE, MAX_EXCHANGEABILITY
from ratescape.fitting.estimate import Estimate
from ratescape.likelihood.curves import log_likelihood, rate_range
from ratescape.models.rates import RateDistribution
from ratescape.models.strings import ModelSpec
from ratescape.models.substitution import PARAMETER_NAMES

_FEW_SITES = 2.0
_CLOSE = 1.1
_NO_VARIATION = 1000.0
_SATURATED_LENGTH = 10.0
SATURATED_COST = 0.05


def flags(estimate: Estimate, spec: ModelSpec, *, fit_lengths: bool) -> tuple[str, ...]:
    found = [] if estimate.converged else [f"Not converged: {estimate.reason}."]
    if estimate.curves.patterns.is_constant().all():
        return tuple(found)  # nothing is pinned down, and a note on the data says so
    if spec.rates.kind == "R" and None in spec.rates.rates:
        found += _class_flags(estimate, pinned=spec.rates.invariant, fit_lengths=fit_lengths)
    if estimate.alpha and spec.rates.alpha is None:
        if estimate.alpha > _NO_VARIATION:
            found.append(
                "The gamma shape is at or near its upper bound: the data show no variation of this kind."
            )
        elif estimate.alpha < 1.1 * ALPHA_RANGE[0]:
            found.append("The gamma shape is at its lower bound.")
    model = estimate.curves.model
    for name, given, value in zip(
        PARAMETER_NAMES[model.name], spec.parameters, model.parameters, strict=True
    ):
        if given is None and not 1e-4 < value < MAX_EXCHANGEABILITY / 10:
            found.append(f"{name} is at or near a bound ({value:.3g}): some kind of change is never seen.")
    if fit_lengths and (long := int((estimate.curves.lengths > _SATURATED_LENGTH).sum())):
        found.append(
            f"Branches longer than {_SATURATED_LENGTH:g} are saturated, so their "
            f"lengths mean little ({long} here)."
        )
    return tuple(found)


def _class_flags(estimate: Estimate, *, pinned: bool, fit_lengths: bool) -> list[str]:
    """Classes are numbered from 1, in ascending order of rate."""
    rates, weights = estimate.distribution.ascending().arrays()
    found = []
    groups = [[1]]
    for number, (slower, faster) in enumerate(pairwise(rates), 2):
        groups += [] if faster <= _CLOSE * slower else [[]]
        groups[-1].append(number)
    for group in groups:
        if len(group) > 1:
            found.append(f"Classes {_numbers(group)} coincide: only the sum of their weights means anything.")
    sites = [sum(weights[number - 1] for number in group) * estimate.curves.counts.sum() for group in groups]
    if empty := [group[0] for group, count in zip(groups, sites, strict=True) if count < _FEW_SITES]:
        subject = f"Class {empty[0]} is" if len(empty) == 1 else f"Classes {_numbers(empty)} are"
        found.append(f"{subject} nearly empty: fewer than {_FEW_SITES:g} sites are expected there.")
    if rates[0] == 0 and not pinned:
        found.append("Class 1 sits on the bound of rate 0: these sites look invariable.")
    cost = cost_of_saturation(estimate)
    if cost < -SATURATED_COST:
        found.append(f"Class {len(rates)} sits on the upper bound for rates: a larger rate would fit better.")
    elif rates[-1] > 0 and cost < SATURATED_COST:
        effect = ", and with it the scale of the tree," if fit_lengths else ""
        found.append(f"Class {len(rates)} is saturated: its rate{effect} could be any larger number.")
    return found


def cost_of_saturation(estimate: Estimate) -> float:
    """The log-likelihood that is lost if the sites of the fastest class change without end."""
    rates, weights = distinct(estimate.distribution).arrays()
    rates[-1] = max(10 * rates[-1], rate_range(estimate.curves)[1])
    return estimate.log_likelihood - log_likelihood(estimate.curves, RateDistribution(rates, weights))


def _numbers(numbers: list[int]) -> str:
    return f"{', '.join(map(str, numbers[:-1]))} and {numbers[-1]}"
