"""The EM algorithm of Zhao (2013, chapter 4) for rates and weights, on pairs and on trees.

It is here to be taught and compared: on a ridge it crawls, and its stopping rule decides the answer.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ratescape.fitting.em_kernels import iterate_pairs, maximise
from ratescape.likelihood.curves import BranchCurves, log_likelihood
from ratescape.likelihood.pairs import PairCurves
from ratescape.models.rates import RateDistribution
from ratescape.runtime.errors import InputError
from ratescape.runtime.html import summary_html
from ratescape.runtime.progress import Step, finish

TOLERANCE = 1e-5
MAX_ITERATIONS = 100_000
# Saturated sites would push a rate up for ever.
MAX_RATE = 1000.0


@dataclass(frozen=True)
class EMState:
    """Where EM stands after `iteration` rounds. `log_likelihood` is exact, and leaves out any penalty.

    `converged` says only that the stopping rule was met, which can happen far from the maximum.
    """

    distribution: RateDistribution
    log_likelihood: float
    iteration: int
    converged: bool

    def _repr_html_(self) -> str:
        status = "met its stopping rule" if self.converged else "has not met its stopping rule"
        return summary_html(
            f"EM {status} at iteration {self.iteration:,}, with log-likelihood {self.log_likelihood:.4f}.",
            {"rate": self.distribution.rates, "weight": self.distribution.weights},
        )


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
    check_options(penalty, tolerance, max_iterations, max_rate)
    rates, weights = start.arrays()
    lengths = np.array(curves.lengths, dtype=float)
    distribution, converged = start, False
    for iteration in range(int(max_iterations) + 1):
        expected = curves.expectation(distribution)
        yield _step(EMState(distribution, expected.log_likelihood, iteration, converged))
        if converged or not math.isfinite(expected.log_likelihood):
            return
        moved = maximise(
            *curves.model.spectrum.modes,
            lengths,
            np.ascontiguousarray(expected.class_counts),
            np.ascontiguousarray(expected.end_counts),
            float(penalty),
            float(max_rate),
            rates,
            weights,
            np.empty((4, 4)),
        )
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
    """The last state of `em_steps`. For pairs the whole loop runs compiled."""
    if not isinstance(curves, PairCurves):
        return finish(
            em_steps(
                curves,
                start,
                penalty=penalty,
                tolerance=tolerance,
                max_iterations=max_iterations,
                max_rate=max_rate,
            )
        )
    check_options(penalty, tolerance, max_iterations, max_rate)
    rates, weights = start.arrays()
    iteration, converged = iterate_pairs(
        *curves.model.spectrum.modes,
        curves.lengths,
        np.ascontiguousarray(curves.tables),
        float(penalty),
        float(max_rate),
        float(tolerance),
        int(max_iterations),
        rates,
        weights,
    )
    distribution = RateDistribution(rates, weights)
    return EMState(distribution, log_likelihood(curves, distribution), iteration, converged)


def check_options(penalty: float, tolerance: float, max_iterations: int, max_rate: float) -> None:
    options = {
        "penalty": penalty,
        "tolerance": tolerance,
        "max_iterations": max_iterations,
        "max_rate": max_rate,
    }
    for name, value in options.items():
        if not 0 <= value <= 1e18:
            raise InputError(f"EM: {name} must be a number from 0 to 1e18, not {value}.")


def _step(state: EMState) -> Step[EMState]:
    return Step(f"EM iteration {state.iteration}", None, state.log_likelihood, lambda: state)
