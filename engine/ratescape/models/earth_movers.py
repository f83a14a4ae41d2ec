"""The earth mover's distance between two rate distributions."""

import math

from ratescape.models.rates import RateDistribution


def earth_movers_distance(first: RateDistribution, second: RateDistribution, cap: float = math.inf) -> float:
    """The least mean change of rate that turns one into the other. Rates above `cap` count as `cap`.

    SciPy's `wasserstein_distance` agrees, but importing it takes longer than a small recovery study.
    """
    rates = [min(rate, cap) for rate in first.rates + second.rates]
    surpluses = [*first.weights, *(-weight for weight in second.weights)]
    distance = carried = previous = 0.0
    for rate, surplus in sorted(zip(rates, surpluses, strict=True)):
        distance += abs(carried) * (rate - previous)
        carried, previous = carried + surplus, rate
    return distance
