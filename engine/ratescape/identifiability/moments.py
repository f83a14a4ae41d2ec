"""Pair data see a rate distribution only through M(s) = sum of weight x exp(s x rate), at a few marks s."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ratescape.fitting.model_strings import substitution_model
from ratescape.likelihood.pairs import pattern_table
from ratescape.models.rates import RateDistribution
from ratescape.models.substitution import SubstitutionModel
from ratescape.runtime.arrays import Floats, Ints
from ratescape.runtime.errors import InputError

# Eigenvalues closer than this share of the largest differ by rounding alone.
_COINCIDENT = 1e-13
# Stands in for the probability of an impossible pattern, so that ratios stay finite.
LEAST_PROBABILITY = 1e-100


def moment_curve(distribution: RateDistribution, s: ArrayLike) -> Floats:
    """The moment generating function M(s) = sum_j weights[j] x exp(s x rates[j]).

    Parameters
    ----------
    distribution : RateDistribution
    s : float or array
        Pair data show M where s is an eigenvalue of Q times a distance.

    Returns
    -------
    array
        With the shape of `s`.

    Examples
    --------
    >>> from ratescape import RateDistribution, identifiability as idf
    >>> idf.moment_curve(RateDistribution([0, 1]), [0, -1]).round(3).tolist()
    [1.0, 0.684]
    """
    return np.exp(np.multiply.outer(s, distribution.rates)) @ np.array(distribution.weights)


@dataclass(frozen=True, eq=False)
class PairDesign:
    """A model and the distances of one or more pairs.

    `marks` (marks,) are the distinct non-zero values of eigenvalue x distance, nearest to 0 first.
    `mark_of` (pairs, 3) gives the mark of each eigenvalue at each distance, or -1 where the product is 0.
    The flattened pattern tables are a constant plus M(marks) @ `loadings`, which is (marks, 16 x pairs).
    """

    model: SubstitutionModel
    distances: Floats
    marks: Floats
    mark_of: Ints
    loadings: Floats

    def probabilities(self, distribution: RateDistribution) -> Floats:
        """(16 x pairs,), never 0."""
        return np.maximum(pattern_table(self.model, self.distances, distribution).ravel(), LEAST_PROBABILITY)

    def departures(self, rates: ArrayLike) -> Floats:
        """exp(mark x rate) - 1, with shape `rates.shape + (marks,)`."""
        return np.expm1(np.multiply.outer(rates, self.marks))

    def slopes(self, rates: ArrayLike) -> Floats:
        """The derivative of `departures` by the rate."""
        return self.marks * np.exp(np.multiply.outer(rates, self.marks))

    @property
    def saturating_rate(self) -> float:
        """Pairs cannot tell any higher rate from this one: exp(-40) is lost in rounding."""
        return -40 / self.marks[0] if len(self.marks) else 1.0

    @property
    def seemingly_infinite_rate(self) -> float:
        """Beyond this rate a site has forgotten its base to six decimals, exp(-14), in every pair."""
        return self.saturating_rate * 14 / 40


def pair_design(model: str | SubstitutionModel, distances: ArrayLike) -> PairDesign:
    model = substitution_model(model)
    lengths = np.array(distances, dtype=float, ndmin=1)
    if lengths.ndim != 1 or not len(lengths) or not np.all(np.isfinite(lengths) & (lengths >= 0)):
        raise InputError("Give one distance for each pair: finite numbers, 0 or more.")
    eigenvalues, projectors = model.spectrum.modes
    products = np.outer(lengths, eigenvalues)
    marks = [0.0]
    mark_of = np.empty(products.shape, dtype=int)
    loadings = np.zeros((products.size + 1, len(lengths), 4, 4))
    for pair, index in sorted(np.ndindex(products.shape), key=lambda place: -products[place]):
        if marks[-1] - products[pair, index] > -_COINCIDENT * products[pair, 0]:
            marks.append(float(products[pair, index]))
        mark_of[pair, index] = len(marks) - 2
        loadings[len(marks) - 1, pair] += model.pi[:, None] * projectors[index]
    seen = loadings[1 : len(marks)].reshape(-1, 16 * len(lengths))
    return PairDesign(model, lengths, np.array(marks[1:]), mark_of, seen)


def parameter_names(classes: int) -> list[str]:
    """rate1, rate2, ..., weight1, weight2, ...: every rate, then every weight."""
    return [f"{kind}{number}" for kind in ("rate", "weight") for number in range(1, classes + 1)]


def parameter_indices(names: Iterable[str], classes: int) -> list[int]:
    """Where each name stands in `parameter_names`."""
    known = parameter_names(classes)
    names = list(names)
    for name in names:
        if name not in known:
            raise InputError(f"Unknown parameter {name!r}. Choose from {', '.join(known)}.")
    return [known.index(name) for name in names]
