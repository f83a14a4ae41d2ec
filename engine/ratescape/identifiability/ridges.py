"""The ridge of a two-class likelihood: the best rival at each first rate, all found at once for sliders."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ratescape.identifiability.comparisons import ROUNDING, divergence_and_sites, log_ratios, sign_changes
from ratescape.identifiability.moments import PairDesign, moment_curve, pair_design
from ratescape.models.rates import RateDistribution
from ratescape.models.substitution import SubstitutionModel
from ratescape.runtime.arrays import Bools, Floats
from ratescape.runtime.errors import InputError
from ratescape.runtime.tables import Tabular

# At the heaviest first class that allows a twin, the second rate is 0 or infinite.
_SHORT_OF_THE_LIMIT = 0.9


@dataclass(frozen=True, eq=False)
class Ridge(Tabular):
    """One two-class rival for each first rate. `sites` and `twins` are as in `Comparison`."""

    first_rates: Floats
    second_rates: Floats
    first_weights: Floats
    sites: Floats
    twins: Bools

    def rival(self, index: int) -> RateDistribution:
        weight = self.first_weights[index]
        return RateDistribution([self.first_rates[index], self.second_rates[index]], [weight, 1 - weight])

    def sentence(self) -> str:
        return "The best two-class rival at each first rate, and the sites needed to reject it."

    def columns(self) -> dict[str, list[Any]]:
        values = np.array([self.first_rates, self.second_rates, self.first_weights, self.sites])
        return dict(zip(("rate1", "rate2", "weight1", "sites"), values.tolist(), strict=True))


def ridge(
    model: str | SubstitutionModel,
    distances: ArrayLike,
    truth: RateDistribution,
    first_rates: ArrayLike,
    *,
    weight: float | None = None,
    hold_weight: bool = True,
) -> Ridge:
    """The best two-class rival at each of `first_rates`.

    Parameters
    ----------
    model, distances
        As for `check_pair`.
    truth : RateDistribution
    first_rates : sequence of float
    weight : float, optional
        The first weight. With none, the best is chosen for each rival.
    hold_weight : bool
        If False, the weight adjusts too. One equation cannot choose both it and the second rate, so the
        rival then keeps `weight` wherever that allows a twin, and otherwise takes a lower one that does.

    Returns
    -------
    Ridge

    Examples
    --------
    >>> from ratescape import RateDistribution, identifiability as idf
    >>> truth = RateDistribution([0, 1], [0.2, 0.8])
    >>> idf.ridge("JC", [0.2], truth, [0.3, 0.6], weight=0.5).twins.tolist()
    [True, True]
    """
    design = pair_design(model, distances)
    firsts = np.array(first_rates, dtype=float, ndmin=1)
    if not firsts.size or not np.all(np.isfinite(firsts) & (firsts >= 0)) or not 0 <= (weight or 0) <= 1:
        raise InputError("Give first rates that are finite numbers, 0 or more, and a weight from 0 to 1.")
    probabilities = design.probabilities(truth)
    wanted = np.array(truth.weights) @ design.departures(truth.rates)
    first = ((design.departures(firsts) - wanted) @ design.loadings)[:, None, :]
    held: float | Floats | None = weight if hold_weight else None
    if weight is not None and not hold_weight and len(design.marks) == 1:
        held = _weights_of_twins(design, truth, firsts, weight)[:, None]

    def tried(seconds: Floats) -> tuple[Floats, Floats]:
        """The first weights (rivals, candidates), and the differences (rivals, candidates, patterns)."""
        second = (design.departures(seconds) - wanted) @ design.loadings
        weights = (
            _best_weights(first, second, probabilities) if held is None else np.full(seconds.shape, held)
        )
        return weights, second + weights[..., None] * (first - second)

    # Scan all second rates, on a scale that is even near 0 and logarithmic beyond the mean; then zoom in.
    scale, rows = truth.mean or 1.0, np.arange(len(firsts))
    top = np.log1p(design.saturating_rate / scale)
    grid = np.tile(np.linspace(0, top, 49), (len(firsts), 1))
    spacing = top / 48
    while spacing > 2e-17:
        seconds = scale * np.expm1(grid)
        weights, differences = tried(seconds)
        best = log_ratios(probabilities, differences)[1].sum(axis=-1).argmin(axis=1)
        spacing /= 4
        grid = np.clip(grid[rows, best, None] + spacing * np.array([0, -1, 1, -2, 2, -3, 3]), 0, top)

    differences = differences[rows, best]
    sites = divergence_and_sites(probabilities, differences)[1]
    found = Ridge(firsts, seconds[rows, best], weights[rows, best], sites, np.zeros(len(firsts), dtype=bool))
    for index in np.flatnonzero(np.abs(differences).max(axis=1) <= ROUNDING).tolist():
        crossings = sign_changes(truth, found.rival(index))
        found.twins[index] = crossings > len(design.marks)
        if found.twins[index] or not crossings:
            found.sites[index] = np.inf
    return found


def _weights_of_twins(design: PairDesign, truth: RateDistribution, firsts: Floats, weight: float) -> Floats:
    """With a single mark: `weight` where it allows a twin, and elsewhere nearly the most that does."""
    (mark,) = design.marks
    moment, own = moment_curve(truth, mark), np.exp(mark * firsts)
    # The second class can supply any share of M from 0 (at an infinite rate) to its whole weight (at rate 0).
    with np.errstate(divide="ignore", invalid="ignore"):
        most = np.fmin(moment / own, (1 - moment) / (1 - own))
    return np.where(weight < most, weight, _SHORT_OF_THE_LIMIT * most)


def _best_weights(first: Floats, second: Floats, probabilities: Floats) -> Floats:
    """The divergence is convex in the weight: weighted least squares, then once more at the rival's scale."""
    change = first - second
    rival = probabilities
    for _ in range(2):
        scaled = change / rival
        spread = np.maximum(np.einsum("...p,...p", scaled, change), 1e-300)
        weights = np.clip(-np.einsum("...p,...p", scaled, second), 0, spread) / spread
        rival = np.maximum(probabilities + second + weights[..., None] * change, 0.1 * probabilities)
    return weights
