"""Pairs of sequences: 16 site curves in closed form for each distance."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ratescape.likelihood.curves import Expectation, log_likelihood, mix
from ratescape.models.rates import RateDistribution
from ratescape.models.substitution import SubstitutionModel
from ratescape.runtime.arrays import Floats
from ratescape.runtime.errors import InputError


def pattern_table(model: SubstitutionModel, distances: ArrayLike, distribution: RateDistribution) -> Floats:
    """The probability of each pair of bases, with shape `distances.shape + (4, 4)`."""
    return np.tensordot(distribution.weights, _class_tables(model, distances, distribution.rates), axes=1)


def _class_tables(model: SubstitutionModel, distances: ArrayLike, rates: ArrayLike) -> Floats:
    return model.pi[:, None] * model.transitions(np.multiply.outer(rates, distances))


@dataclass(frozen=True, eq=False, init=False)
class PairCurves:
    """One or more pairs, each at its own distance. `tables` is (pairs, 4, 4): sites with each two bases."""

    model: SubstitutionModel
    lengths: Floats
    tables: Floats

    def __init__(self, model: SubstitutionModel, distances: ArrayLike, tables: ArrayLike) -> None:
        lengths = np.array(distances, dtype=float, ndmin=1)
        counts = np.array(tables, dtype=float, ndmin=3)
        if counts.shape != (len(lengths), 4, 4):
            raise InputError(f"Give a 4 x 4 table for each of {len(lengths)} distances, not {counts.shape}.")
        for name, values in ("Distances", lengths), ("Counts", counts):
            if not np.all(np.isfinite(values) & (values >= 0)):
                raise InputError(f"{name} must be finite numbers, 0 or more.")
        object.__setattr__(self, "model", model)
        object.__setattr__(self, "lengths", lengths)
        object.__setattr__(self, "tables", counts)

    @classmethod
    def expected(
        cls, model: SubstitutionModel, distances: ArrayLike, truth: RateDistribution, sites: float
    ) -> "PairCurves":
        """Infinite data: the exact pattern probabilities, weighted as `sites` sites for each pair."""
        return cls(model, distances, sites * pattern_table(model, distances, truth))

    @property
    def counts(self) -> Floats:
        return self.tables.ravel()

    def log_curves(self, rates: ArrayLike) -> Floats:
        with np.errstate(divide="ignore"):
            return np.log(_class_tables(self.model, self.lengths, rates)).reshape(-1, self.tables.size)

    def expectation(self, distribution: RateDistribution) -> Expectation:
        _, posterior = mix(self.log_curves(distribution.rates), distribution.weights)
        counts = posterior * self.counts
        end_counts = counts.reshape(distribution.classes, *self.tables.shape)
        return Expectation(log_likelihood(self, distribution), counts.sum(axis=1), end_counts)
