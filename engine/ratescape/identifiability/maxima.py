"""The maximum of a two-class likelihood for pairs, and whether other points tie with it."""

from dataclasses import dataclass
from typing import Any

from ratescape.identifiability.moments import pair_design, parameter_names
from ratescape.likelihood.curves import log_likelihood
from ratescape.likelihood.pairs import PairCurves
from ratescape.models.rates import RateDistribution
from ratescape.optimisers.free_rates import fit_mixture, refine
from ratescape.runtime.tables import Tabular

# Log-likelihoods this close differ only by where the optimiser stopped.
LEVEL = 1e-6
# Rates closer than this share are one rate.
_SAME_RATE = 1e-3


@dataclass(frozen=True)
class PairMaximum(Tabular):
    """`points` is the maximum, or the two that tie. It is empty when a whole region of rates ties."""

    points: tuple[RateDistribution, ...]
    log_likelihood: float

    def sentence(self) -> str:
        where = ("over a whole region of rates", "at one point", "at two points")[len(self.points)]
        return f"The log-likelihood reaches its maximum, {self.log_likelihood:.4f}, {where}."

    def columns(self) -> dict[str, list[Any]]:
        values = [point.rates + point.weights for point in self.points]
        return {name: [row[index] for row in values] for index, name in enumerate(parameter_names(2))}


def pair_maximum(
    curves: PairCurves, *, weight: float | None = None, truth: RateDistribution | None = None
) -> PairMaximum:
    """The best two classes for these pairs, over all rates.

    Parameters
    ----------
    curves : PairCurves
        The data, as from `simulate_pairs`.
    weight : float, optional
        Hold the first weight here.
    truth : RateDistribution, optional
        Reported if it scores as well as the best: on a ridge that is flat to rounding, no optimiser finds it.

    Returns
    -------
    PairMaximum

    Examples
    --------
    >>> from ratescape import RateDistribution, identifiability as idf
    >>> from ratescape.simulation import simulate_pairs
    >>> pair = simulate_pairs("JC", [0.2], RateDistribution([0.5, 1.5]), 1000, seed=1)
    >>> idf.pair_maximum(pair).points  # under JC a whole region ties
    ()
    """
    fits = _on_slice(curves, weight) if weight is not None else [fit_mixture(curves, 2).distribution]
    if truth and weight in (None, truth.weights[0]):
        fits.insert(0, truth)
    scores = [log_likelihood(curves, fit) for fit in fits]
    peak = max(scores)
    best, *level = (fit for fit, score in zip(fits, scores, strict=True) if score > peak - LEVEL)

    design = pair_design(curves.model, curves.lengths)
    equations, unknowns = len(design.marks), 3 if weight is None else 2
    # The rule for pairs: twins exist unless there are two equations for each rate, or one for 0 and infinity.
    needed = sum(1 + (0 < rate < design.seemingly_infinite_rate) for rate in best.distinct().rates)
    if equations < min(unknowns, needed):
        return PairMaximum((), peak)
    # With only as many equations as unknowns, each side of a slice's diagonal can meet them.
    twins = [fit for fit in level if equations == unknowns == 2 and _distinct(best, fit)]
    return PairMaximum((best, *twins[:1]), peak)


def _on_slice(curves: PairCurves, weight: float) -> list[RateDistribution]:
    """Local maxima. On each side of the diagonal, the ridge can peak at either end or in between."""
    (rate,) = fit_mixture(curves, 1).distribution.rates
    endless = pair_design(curves.model, curves.lengths).seemingly_infinite_rate
    spreads = (rate, rate), (rate / 2, 2 * rate), (0, 2 * rate), (rate / 2, endless)
    starts = dict.fromkeys([*spreads, *((fast, slow) for slow, fast in spreads)])
    return [
        refine(curves, RateDistribution(rates, (weight, 1 - weight)), fixed_weights=(0, 1)).distribution
        for rates in starts
    ]


def _distinct(first: RateDistribution, second: RateDistribution) -> bool:
    """Not the same point, nor the same with its classes exchanged."""
    pairs = zip(sorted(first.rates), sorted(second.rates), strict=True)
    opposite = (first.rates[0] - first.rates[1]) * (second.rates[0] - second.rates[1]) < 0
    return opposite and any(abs(ours - theirs) > _SAME_RATE * max(ours, theirs) for ours, theirs in pairs)
