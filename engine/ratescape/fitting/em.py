"""The EM algorithm of Zhao (2013, chapter 4) for rates and weights, on pairs and on trees.

It is here to be taught and compared: on a ridge it crawls, and its stopping rule decides the answer.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from ratescape.fitting.em_kernels import Problem, iterate_pairs, maximise
from ratescape.likelihood.curves import BranchCurves, log_likelihood
from ratescape.likelihood.pairs import PairCurves
from ratescape.models.rates import RateDistribution
from ratescape.runtime.errors import InputError
from ratescape.runtime.progress import Step, finish
from ratescape.runtime.tables import Tabular

TOLERANCE = 1e-5
MAX_ITERATIONS = 100_000
# Saturated sites would push a rate up for ever.
MAX_RATE = 1000.0


@dataclass(frozen=True)
class EMState(Tabular):
    """Where EM stands after `iteration` rounds. `log_likelihood` is exact, and leaves out any penalty.

    `converged` says only that the stopping rule was met, which can happen far from the maximum.
    """

    distribution: RateDistribution
    log_likelihood: float
    iteration: int
    converged: bool
    _formats = ".6g"

    def sentence(self) -> str:
        status = "met its stopping rule" if self.converged else "has not met its stopping rule"
        return f"EM {status} at iteration {self.iteration:,}, with log-likelihood {self.log_likelihood:.4f}."

    def columns(self) -> dict[str, list[Any]]:
        return {"rate": list(self.distribution.rates), "weight": list(self.distribution.weights)}


def em_steps(
    curves: BranchCurves,
    start: RateDistribution,
    *,
    penalty: float = 0.0,
    tolerance: float = TOLERANCE,
    max_iterations: int = MAX_ITERATIONS,
    max_rate: float = MAX_RATE,
) -> Iterator[Step[EMState]]:
    """The start (iteration 0), then one step for each iteration.

    EM climbs the log-likelihood minus `penalty` x the sum of squared rates, and stops when the rates move by
    at most `tolerance` (Euclidean). Classes keep their order. A rate or a weight that starts at 0 stays at 0.
    A start that makes the data impossible has log-likelihood -inf, and is the only step.
    """
    check_options(penalty=penalty, tolerance=tolerance, max_iterations=max_iterations, max_rate=max_rate)
    rates, weights = start.arrays()
    problem = _problem(curves, penalty, max_rate)
    distribution, converged = start, False
    for iteration in range(int(max_iterations) + 1):
        expected = curves.expectation(distribution)
        state = EMState(distribution, expected.log_likelihood, iteration, converged)
        yield Step.holding(state, f"EM iteration {iteration}", None, state.log_likelihood)
        if converged or not math.isfinite(expected.log_likelihood):
            return
        class_counts, end_counts = map(np.ascontiguousarray, (expected.class_counts, expected.end_counts))
        moved = maximise(problem, class_counts, end_counts, rates, weights)
        distribution, converged = RateDistribution(rates, weights), moved <= tolerance


def fit_em(
    curves: BranchCurves,
    start: RateDistribution,
    *,
    penalty: float = 0.0,
    tolerance: float = TOLERANCE,
    max_iterations: int = MAX_ITERATIONS,
    max_rate: float = MAX_RATE,
) -> EMState:
    """Run EM until it stops: the last state of `em_steps`. For pairs the whole loop runs compiled.

    Parameters
    ----------
    curves : PairCurves or TreeCurves
        The data, with the model and the lengths held fixed.
    start : RateDistribution
        A rate or a weight that starts at 0 stays at 0.
    penalty : float
        EM climbs the log-likelihood minus this times the sum of squared rates.
    tolerance : float
        EM stops when the rates move by at most this, in Euclidean distance.
    max_iterations : int
    max_rate : float

    Returns
    -------
    EMState

    Examples
    --------
    >>> from ratescape import RateDistribution, simulation
    >>> from ratescape.fitting.em import fit_em
    >>> pairs = simulation.simulate_pairs("K80{5}", [0.3, 1], RateDistribution([0.2, 2]), 10**9, seed=1)
    >>> [round(rate, 1) for rate in fit_em(pairs, RateDistribution([0.5, 1])).distribution.rates]
    [0.2, 2.0]
    """
    options: dict[str, Any] = {"penalty": penalty, "tolerance": tolerance, "max_iterations": max_iterations}
    if not isinstance(curves, PairCurves):
        return finish(em_steps(curves, start, max_rate=max_rate, **options))
    check_options(max_rate=max_rate, **options)
    rates, weights = start.arrays()
    problem, tables = _problem(curves, penalty, max_rate), np.ascontiguousarray(curves.tables)
    iteration, converged = iterate_pairs(
        problem, tables, float(tolerance), int(max_iterations), rates, weights
    )
    distribution = RateDistribution(rates, weights)
    return EMState(distribution, log_likelihood(curves, distribution), iteration, converged)


def check_options(**options: float) -> None:
    for name, value in options.items():
        if not 0 <= value <= 1e18:
            raise InputError(f"EM: {name} must be a number from 0 to 1e18, not {value}.")


def _problem(curves: BranchCurves, penalty: float, max_rate: float) -> Problem:
    lengths = np.array(curves.lengths, dtype=float)
    return Problem(*curves.model.spectrum.modes, lengths, float(penalty), float(max_rate), np.empty((4, 4)))
