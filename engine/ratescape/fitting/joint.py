"""Branch lengths, Q, rates and weights together, by L-BFGS on the exact likelihood.

The objective is a sum over partitions, which share the lengths. Each has its own Q and site model, and the
mean of its rates is its relative rate. One pass up and one down give a partition's whole gradient.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial, reduce
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from ratescape.fitting.model_strings import ModelSpec
from ratescape.models.coordinates import differences, stencil
from ratescape.models.substitution_spec import QCoordinates
from ratescape.optimisers.free_rates import AT_MAXIMUM
from ratescape.optimisers.lbfgs import Iterate, maximise
from ratescape.runtime.arrays import Floats
from ratescape.runtime.progress import Step
from ratescape.site_models.estimate import Estimate
from ratescape.site_models.quantity import Quantity

# A fitted branch never reaches 0 exactly, where a conflict across it would make a site impossible.
MIN_LENGTH = 1e-12
# The root of a length may double in a step, and grow by this much more. Longer steps end up saturated.
_MAX_ROOT_STEP = 0.3


class Partition(NamedTuple):
    """A model for some of the columns, and where its climb starts. All start on the same lengths."""

    spec: ModelSpec
    start: Estimate


class Spring(NamedTuple):
    """A penalty that pulls a quantity of the first partition towards `target`, on its measure's scale."""

    quantity: Quantity
    target: float
    stiffness: float


def climb(
    partitions: Sequence[Partition],
    *,
    fit_lengths: bool,
    tolerance: float,
    stage: str = "",
    spring: Spring | None = None,
) -> Iterator[Step[list[Estimate]]]:
    """To the nearest maximum over all that the models leave free, one step for each iteration."""
    objective = _Objective(partitions, fit_lengths, spring)
    for iterate in maximise(
        objective, objective.start, objective.curvature, objective.max_step, tolerance=tolerance
    ):
        yield Step(stage, None, iterate.value, partial(objective.estimates, iterate))


class _Term:
    """One partition's log-likelihood. Its coordinates are those of Q, then those of the site model."""

    def __init__(self, partition: Partition, fit_lengths: bool) -> None:
        spec, start = partition
        self._curves = curves = start.curves
        changes = 1 + start.sites * min(start.changes_per_site, len(curves.lengths) / 2)
        self._q = QCoordinates(spec.substitution, curves.model, start.sites, changes)
        self._rates = spec.rates.coordinates(start, fit_lengths=fit_lengths)
        self._split = len(self._q.start)
        self.start = np.concatenate([self._q.start, self._rates.start])
        self.curvature = np.concatenate([self._q.curvature, self._rates.curvature])
        rates, weights = start.distribution.arrays()
        # A Poisson count has constant information in the root of its mean, until the branch saturates.
        per_site = weights * rates @ (1 / (1 + 3 * np.outer(rates, curves.lengths)) ** 2)
        self.curvature_of_roots = 1e-3 * (start.distribution.mean or 1.0) + 4 * start.sites * per_site

    def __call__(self, x: Floats, lengths: Floats) -> tuple[float, Floats, Floats]:
        """The log-likelihood, and its derivatives by `x` and by `lengths`."""
        model, through_q = self._q.at(x[: self._split])
        times, weights, through_rates = self._rates.components(x[self._split :], lengths)
        gradient = self._curves.likelihood.gradient(model.spectrum, times, weights)
        if gradient is None:
            return -np.inf, x, lengths
        by_rates, by_lengths = through_rates(gradient)
        by_q = through_q(gradient.by_q, gradient.by_root_freqs)
        return gradient.log_likelihood, np.concatenate([by_q, by_rates]), by_lengths

    def pull(self, spring: Spring, x: Floats, lengths: Floats) -> tuple[float, Floats, Floats]:
        """Minus the spring's penalty, and the derivatives of that by `x` and by `lengths`."""
        measures = spring.quantity.measure(self._rates.decode(stencil(x[self._split :])))
        length = lengths.sum() if spring.quantity.times_length else 1.0
        force = spring.stiffness * (spring.target - measures[0] - np.log(length))
        by_x = np.append(np.zeros(self._split), force * differences(measures))
        by_lengths = np.full(len(lengths), force / length * spring.quantity.times_length)
        return -(force**2) / spring.stiffness / 2, by_x, by_lengths

    def estimate(self, x: Floats, lengths: Floats, log_likelihood: float) -> Estimate:
        curves = self._curves.at(self._q.at(x[: self._split])[0], lengths)
        return self._rates.estimate(x[self._split :], curves, log_likelihood)


class _Objective:
    """The coordinates are those of each partition in turn, then the square roots of the fitted lengths."""

    def __init__(self, partitions: Sequence[Partition], fit_lengths: bool, spring: Spring | None) -> None:
        self._spring = spring
        self._terms = [_Term(partition, fit_lengths) for partition in partitions]
        ends = [0, *accumulate(len(term.start) for term in self._terms)]
        self._slices, self._roots = [slice(*span) for span in pairwise(ends)], slice(ends[-1], None)
        self._fit_lengths, self._first_lengths = fit_lengths, partitions[0].start.curves.lengths
        self._normalise = fit_lengths and all(
            spec.rates.has_free_scale(fit_lengths=True) for spec, _ in partitions
        )
        self._parts_of: dict[float, tuple[float, ...]] = {}

        roots = np.sqrt(np.maximum(self._first_lengths - MIN_LENGTH, 0)) if fit_lengths else np.empty(0)
        of_roots = np.sum([term.curvature_of_roots for term in self._terms], axis=0)[: len(roots)]
        self.start = np.concatenate([*(term.start for term in self._terms), roots])
        self.curvature = np.concatenate([*(term.curvature for term in self._terms), of_roots])
        self.max_step = np.concatenate([np.ones(ends[-1]), _MAX_ROOT_STEP + roots])

    def __call__(self, x: Floats) -> tuple[float, Floats]:
        lengths, roots = self._lengths(x), x[self._roots]
        terms = [term(x[own], lengths) for term, own in zip(self._terms, self._slices, strict=True)]
        parts, by_models, by_lengths = zip(*terms, strict=True)
        total, by_length = sum(parts), reduce(np.add, by_lengths)
        if self._spring:
            pull, by_model, by_length_too = self._terms[0].pull(self._spring, x[self._slices[0]], lengths)
            total, by_length, by_models = (
                total + pull,
                by_length + by_length_too,
                (by_models[0] + by_model, *by_models[1:]),
            )
        self._parts_of[total] = parts
        return total, np.concatenate([*by_models, 2 * roots * by_length[: len(roots)]])

    def estimates(self, iterate: Iterate) -> list[Estimate]:
        x, lengths = iterate.x, self._lengths(iterate.x)
        estimates = [
            term.estimate(x[own], lengths, part)
            for term, own, part in zip(self._terms, self._slices, self._parts_of[iterate.value], strict=True)
        ]
        if iterate.converged:
            reason = AT_MAXIMUM if len(x) else "nothing is left to fit"
            estimates = [replace(each, converged=True, reason=reason) for each in estimates]
        if not self._normalise:
            return estimates
        mean = np.average(
            [each.distribution.mean for each in estimates], weights=[each.sites for each in estimates]
        )
        return [each.rescaled(float(mean)) for each in estimates]

    def _lengths(self, x: Floats) -> Floats:
        return x[self._roots] ** 2 + MIN_LENGTH if self._fit_lengths else self._first_lengths
