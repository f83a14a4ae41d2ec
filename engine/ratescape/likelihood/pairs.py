"""Pairs of sequences: 16 site curves in closed form for each distance."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ratescape.likelihood.curves import Expectation, log_likelihood, mix
from ratescape.models.rates import RateDistribution
from ratescape.models.substitution import SubstitutionModel, fill_transition
from ratescape.runtime.arrays import Floats
from ratescape.runtime.errors import InputError
from ratescape.runtime.jit import kernel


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
        vars(self).update(model=model, lengths=lengths, tables=counts)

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

    def log_derivatives(self, rates: Floats) -> Floats:
        derivatives = np.zeros((3, len(rates), self.tables.size))
        _fill_derivatives(
            *self.model.spectrum.modes, self.model.q, self.model.pi, self.lengths, rates, derivatives
        )
        return derivatives

    def expectation(self, distribution: RateDistribution) -> Expectation:
        _, posterior = mix(self.log_curves(distribution.rates), distribution.weights)
        counts = posterior * self.counts
        end_counts = counts.reshape(distribution.classes, *self.tables.shape)
        return Expectation(log_likelihood(self, distribution), counts.sum(axis=1), end_counts)


@kernel
def _fill_derivatives(
    eigenvalues: Floats,
    projectors: Floats,
    q: Floats,
    pi: Floats,
    lengths: Floats,
    rates: Floats,
    out: Floats,
) -> None:
    """Write log L_i and its two derivatives by log rate to `out` (3, rates, 16 x pairs), which starts at 0.

    `eigenvalues` (3,) and `projectors` (3, 4, 4) are the spectrum of `q` (4, 4), whose frequencies are `pi`
    (4,). `lengths` is (pairs,) and `rates` is (rates,). The derivatives of P by time are QP and QQP.
    """
    matrix = np.empty((4, 4))
    for rate in range(len(rates)):
        for pair in range(len(lengths)):
            time = rates[rate] * lengths[pair]
            fill_transition(eigenvalues, projectors, time, matrix)
            for cell in range(16):
                i, j, pattern = cell // 4, cell % 4, 16 * pair + cell
                out[0, rate, pattern] = math.log(pi[i] * matrix[i, j])
                if matrix[i, j] > 0.0:
                    first = second = 0.0
                    for m in range(4):
                        first += q[i, m] * matrix[m, j]
                        for n in range(4):
                            second += q[i, m] * q[m, n] * matrix[n, j]
                    slope = time * first / matrix[i, j]
                    out[1, rate, pattern] = slope
                    out[2, rate, pattern] = slope - slope * slope + time * time * second / matrix[i, j]
