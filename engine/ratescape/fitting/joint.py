"""Branch lengths, Q, rates and weights together. One E-step gives the gradient for all of them."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from ratescape.fitting.coordinates import (
    FreeRateCoordinates,
    GammaCoordinates,
    QCoordinates,
    differences,
    stencil,
)
from ratescape.fitting.estimate import Estimate
from ratescape.fitting.lbfgs import Iterate, maximise
from ratescape.fitting.mixture import AT_MAXIMUM
from ratescape.likelihood.trees import TreeCurves
from ratescape.models.rates import RateDistribution
from ratescape.models.strings import ModelSpec, RateSpec
from ratescape.models.substitution import SubstitutionModel, exchangeabilities, rate_matrix
from ratescape.runtime.arrays import Floats
from ratescape.runtime.progress import Step

# A fitted branch never reaches 0 exactly, where a conflict across it would make a site impossible.
MIN_LENGTH = 1e-12


def has_free_scale(spec: RateSpec, *, fit_lengths: bool) -> bool:
    """Whether one factor on all rates is estimated.

    With fitted lengths it is then set so that the mean is 1.
    """
    if spec.kind == "R":
        return None in spec.rates and not any(spec.rates)
    free_shape = (spec.kind != "" and spec.alpha is None) or (
        spec.invariant and spec.invariant_weight is None
    )
    return fit_lengths or free_shape


def climb(
    start: Estimate, spec: ModelSpec, *, fit_lengths: bool, tolerance: float, stage: str = ""
) -> Iterator[Step[Estimate]]:
    """From `start` to the nearest maximum over all that `spec` leaves free, one step for each iteration."""
    problem = _Problem(start, spec, fit_lengths)
    for iterate in maximise(
        problem.objective, problem.start, problem.curvature, problem.max_step, tolerance=tolerance
    ):
        yield Step(stage, None, iterate.value, partial(problem.estimate, iterate))


class _Problem:
    """The coordinates are those of Q, those of the rates, and the square roots of the lengths."""

    def __init__(self, start: Estimate, spec: ModelSpec, fit_lengths: bool) -> None:
        self._curves, self._fit_lengths = start.curves, fit_lengths
        free_scale = has_free_scale(spec.rates, fit_lengths=fit_lengths)
        self._normalise = fit_lengths and free_scale
        self._q = QCoordinates(spec, start)
        self._rates = (
            FreeRateCoordinates(spec.rates, start)
            if spec.rates.kind == "R"
            else GammaCoordinates(spec.rates, start, free_scale=free_scale)
        )
        self._n_q = len(self._q.start)
        self._n_model = n = self._n_q + len(self._rates.start)
        self._stencil = stencil(n)

        roots = np.sqrt(np.maximum(self._curves.lengths - MIN_LENGTH, 0)) if fit_lengths else np.empty(0)
        rates, weights = start.distribution.arrays()
        # A Poisson count has constant information in the root of its mean, until the branch saturates.
        per_site = weights * rates @ (1 / (1 + 3 * np.outer(rates, roots**2)) ** 2)
        self.start = np.concatenate([self._q.start, self._rates.start, roots])
        of_lengths = 1e-3 * (start.distribution.mean or 1.0) + 4 * self._curves.counts.sum() * per_site
        self.curvature = np.concatenate([self._q.curvature, self._rates.curvature, of_lengths])
        self.max_step = np.concatenate([np.full(n, 1.0), 0.3 + roots])

    def objective(self, x: Floats) -> tuple[float, Floats]:
        n, n_q = self._n_model, self._n_q
        near = x[:n] + self._stencil
        rates, weights, _ = self._rates.decode(near[:, n_q:])
        parameters, freqs = self._q.decode(near[:, :n_q])
        curves = self._at(x, parameters[0], freqs[0])
        gradient = curves.gradient(rates[0], weights[0])
        if gradient is None:
            return -np.inf, x
        change = rates @ (gradient.by_time @ curves.lengths)
        change += weights @ (gradient.class_counts / np.maximum(weights[0], 1e-300))
        if n_q:
            q = rate_matrix(exchangeabilities(curves.model.name, parameters, freqs), freqs)
            change += q.reshape(-1, 16) @ gradient.by_q.ravel() + freqs @ gradient.by_root_freqs
        slope = np.empty_like(x)
        slope[:n] = differences(change)
        if self._fit_lengths:
            slope[n:] = 2 * x[n:] * (rates[0] @ gradient.by_time)
        return gradient.log_likelihood, slope

    def estimate(self, iterate: Iterate) -> Estimate:
        x = iterate.x
        rates, weights, alpha = self._rates.decode(x[None, self._n_q : self._n_model])
        parameters, freqs = self._q.decode(x[None, : self._n_q])
        curves, distribution = self._at(x, parameters[0], freqs[0]), RateDistribution(rates[0], weights[0])
        shape = None if alpha is None else float(alpha[0])
        estimate = Estimate(curves, distribution, iterate.value, shape)
        if iterate.converged:
            estimate = replace(
                estimate, converged=True, reason=AT_MAXIMUM if len(x) else "nothing is left to fit"
            )
        return estimate.normalised() if self._normalise else estimate

    def _at(self, x: Floats, parameters: Floats, freqs: Floats) -> TreeCurves:
        name = self._curves.model.name
        model = (
            SubstitutionModel(name, tuple(parameters.tolist()), tuple(freqs.tolist())) if self._n_q else None
        )
        return self._curves.at(model, x[self._n_model :] ** 2 + MIN_LENGTH if self._fit_lengths else None)
