"""The default fitter for trees: search on tables, climb on exact passes, and look again from the top."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from ratescape.data.patterns import Patterns
from ratescape.data.tree import Tree
from ratescape.fitting.classes import distinct, padded, simplified
from ratescape.fitting.coordinates import ALPHA_RANGE
from ratescape.fitting.estimate import Estimate
from ratescape.fitting.initial import curves_as_given, curves_to_refit, initial_model
from ratescape.fitting.joint import climb, has_free_scale
from ratescape.fitting.mixture import MixtureFit, refine
from ratescape.fitting.nesting import is_nested, rate_models
from ratescape.fitting.starts import TABLE_TOLERANCE, Starts, loosened
from ratescape.likelihood.curves import log_likelihood
from ratescape.models.rates import RateDistribution
from ratescape.models.strings import ModelSpec, RateSpec
from ratescape.runtime.errors import InputError
from ratescape.runtime.progress import Step, last_of

TOLERANCE = 1e-3
_ROUGH_TOLERANCE = 0.5
_ROUGH_CLASSES = 4
_RIVAL_TOLERANCE = 0.15
_MAX_RIVALS = 5
_SAME_HEIGHT = 0.05
# With fewer, a handful of sites can remake the tree. On windows of real alignments, a special case led to a
# higher maximum at up to 89 variable sites.
_FEW_VARIABLE_SITES = 200
_MOST_NESTED_CLASSES = 10


class Fitter:
    """Fits rate models to one alignment and tree. All of them start from one rough fit of the lengths and Q,
    so a model gets the same answer alone as among others.
    """

    def __init__(self, patterns: Patterns, tree: Tree, spec: ModelSpec, *, fit_lengths: bool) -> None:
        self._spec, self._fit_lengths = spec, fit_lengths
        prepare = curves_to_refit if fit_lengths else curves_as_given
        self._curves_move = fit_lengths or None in spec.parameters or spec.freqs == "estimated"
        curves = prepare(patterns, tree, initial_model(spec, patterns))
        self._first = Starts(curves, _ROUGH_TOLERANCE / 5 if self._curves_move else TABLE_TOLERANCE)
        self._rough = None if self._curves_move else self._first
        self._fitted: dict[RateSpec, Estimate] = {}

    def fit(self, rates: RateSpec) -> Iterator[Step[Estimate]]:
        """Each step's result is the best estimate so far. The last is below no special case yet fitted."""
        best = yield from last_of(self._fit_alone(rates))
        for simpler in self._special_cases_to_try(rates):
            for _ in () if simpler in self._fitted else self.fit(simpler):
                yield Step(
                    f"{rates.name}, against {simpler.name}", None, best.log_likelihood, partial(_same, best)
                )
        nested = [simpler for simpler in self._fitted if is_nested(simpler, rates)]
        simpler = max(nested, key=lambda each: self._fitted[each].log_likelihood, default=rates)
        if nested and (shortfall := self._fitted[simpler].log_likelihood - best.log_likelihood) > 0:
            best = yield from last_of(self._refit_from(self._fitted[simpler], simpler, rates, shortfall))
        self._fitted[rates] = best
        yield Step(rates.name, None, best.log_likelihood, partial(_same, best))

    def _special_cases_to_try(self, rates: RateSpec) -> list[RateSpec]:
        """Those whose own lengths could lead to a higher maximum than the table at ours can show."""
        patterns = self._first.curves.patterns
        few_sites = patterns.counts @ ~patterns.is_constant() < _FEW_VARIABLE_SITES
        scanned = rate_models(_MOST_NESTED_CLASSES, fit_lengths=True)
        if self._fit_lengths and few_sites and (rates.is_all_free or rates in scanned):
            return [simpler for simpler in scanned if is_nested(simpler, rates)]
        # +I and the shape trade off along a ridge, and the lengths can settle on its wrong end.
        plain = replace(rates, invariant=False)
        on_ridge = rates.kind in ("G", "GM") and rates.invariant and rates.invariant_weight is None
        return [plain] if on_ridge and _is_free(plain) else []

    def _fit_alone(self, rates: RateSpec) -> Iterator[Step[Estimate]]:
        nothing_to_search = not _is_free(rates)
        if self._rough is None and not nothing_to_search:
            yield from self._fit_roughly(rates)
        starts = self._first if nothing_to_search or self._rough is None else self._rough
        if rates.is_all_free:
            yield from self._search(starts, rates)
        else:
            yield from self._climb(self._start(starts, rates), rates)

    def _refit_from(
        self, nested: Estimate, nested_rates: RateSpec, rates: RateSpec, shortfall: float
    ) -> Iterator[Step[Estimate]]:
        """Fit `rates` from a special case of it that scored `shortfall` higher. It never ends below that."""
        distribution, alpha = nested.distribution, nested.alpha
        if rates.kind == "R":
            distribution = distinct(distribution, pinned=rates.invariant)
        else:
            share = distribution.weights[0] if nested_rates.invariant else 0.0
            variable = list(zip(distribution.rates, distribution.weights, strict=True))[
                nested_rates.invariant :
            ]
            if rates.kind and alpha is None:  # one rate is the limit of a gamma as its shape grows
                alpha, ((rate, weight),) = ALPHA_RANGE[1], variable
                variable = [(rate, weight / rates.classes)] * rates.classes
            distribution = RateDistribution(*zip(*[(0.0, share)] * rates.invariant, *variable, strict=True))
        start = replace(nested, distribution=distribution, alpha=alpha)
        best = self._written_out(start, rates)
        if shortfall > 10 * TOLERANCE:
            climbed = yield from last_of(self._climb(start, rates))
            best = max(best, climbed, key=lambda estimate: estimate.log_likelihood)
        yield Step(rates.name, None, best.log_likelihood, partial(_same, best))

    def _fit_roughly(self, rates: RateSpec) -> Iterator[Step[Estimate]]:
        def as_requested(step: Step[Estimate]) -> Estimate:
            assert step.result is not None
            start = self._start(Starts(step.result().curves), rates)
            return self._written_out(
                replace(start, log_likelihood=log_likelihood(start.curves, start.distribution)), rates
            )

        rough = RateSpec.free(_ROUGH_CLASSES)
        for step in self._climb(self._start(self._first, rough), rough, _ROUGH_TOLERANCE):
            # Its likelihood is that of another model unless this is the one asked for.
            value = step.log_likelihood if rates == rough else None
            yield Step("Branch lengths and Q", None, value, partial(as_requested, step))
        assert step.result is not None
        self._rough = Starts(step.result().curves)

    def _start(self, starts: Starts, rates: RateSpec) -> Estimate:
        if rates.kind != "R":
            return starts.gamma(rates, free_scale=has_free_scale(rates, fit_lengths=False))
        if rates.is_all_free:
            return starts.free(rates.classes, pinned=rates.invariant)[0]
        return starts.partly_given(rates, scale_tree=self._fit_lengths)

    def _search(self, starts: Starts, rates: RateSpec) -> Iterator[Step[Estimate]]:
        """Climb from each maximum on the table that could overtake the best, until it shows no new one."""
        start = self._start(starts, rates)
        best = yield from last_of(self._climb(start, rates))
        visited, tabulated = [start.distribution, best.distribution], None
        for _ in range(_MAX_RIVALS):
            if self._curves_move and best is not tabulated and _needs_new_table(starts, best, rates):
                starts, tabulated = Starts(best.curves), best
            rival = _untried(starts, rates, best, visited, curves_move=self._curves_move)
            if rival is None:
                break
            visited.append(rival.distribution)
            # Most rivals only crawl along a ridge towards the best, which a rough climb shows soon enough.
            for step in self._climb(rival, rates, _RIVAL_TOLERANCE):  # noqa: B007
                yield Step(
                    f"{rates.name}, from another start", None, best.log_likelihood, partial(_same, best)
                )
            assert step.result is not None
            end = step.result()
            if end.log_likelihood > best.log_likelihood + TOLERANCE:
                start = replace(end, distribution=distinct(end.distribution, pinned=rates.invariant))
                best = end = yield from last_of(self._climb(start, rates))
            visited.append(end.distribution)
        yield Step(rates.name, None, best.log_likelihood, partial(_same, best))

    def _climb(
        self, start: Estimate, rates: RateSpec, tolerance: float = TOLERANCE
    ) -> Iterator[Step[Estimate]]:
        """Classes that the start does not use stay out of the climb, and are put back in each result."""
        used = rates
        if rates.is_all_free:
            if self._fit_lengths and start.distribution.mean == 0:  # no site varies: shrink the tree instead
                start = replace(
                    start, distribution=RateDistribution([0.0, 1.0] if rates.invariant else [1.0])
                )
            if start.distribution.classes == rates.invariant:
                start = replace(start, distribution=padded(start.distribution, 2))
            used = RateSpec.free(start.distribution.classes - rates.invariant, invariant=rates.invariant)
        if used.kind == "R":
            start = loosened(start, used)
        spec = replace(self._spec, rates=used)
        for step in climb(start, spec, fit_lengths=self._fit_lengths, tolerance=tolerance, stage=rates.name):
            if step.log_likelihood == -np.inf:
                raise InputError("The values held fixed in the model give some sites probability 0.")
            yield step.map(partial(self._written_out, rates=rates))
        assert step.result is not None
        end = step.result()
        if rates.is_all_free:
            end = simplified(end, pinned=rates.invariant)
        if not end.converged:
            end = replace(end, reason="still rising at the limit on iterations")
        end = self._written_out(end, rates)
        yield Step(rates.name, None, end.log_likelihood, partial(_same, end))

    def _written_out(self, estimate: Estimate, rates: RateSpec) -> Estimate:
        if rates.is_all_free:
            distribution = padded(estimate.distribution, rates.classes + rates.invariant)
            estimate = replace(estimate, distribution=distribution, alpha=None)
        normalise = self._fit_lengths and has_free_scale(rates, fit_lengths=True)
        return estimate.normalised() if normalise else estimate


def _needs_new_table(starts: Starts, best: Estimate, rates: RateSpec) -> bool:
    """Whether the curves may have moved enough from the table's to show other maxima."""
    new, old = np.sqrt(best.curves.lengths), np.sqrt(starts.curves.lengths)
    return rates.classes > _ROUGH_CLASSES or np.abs(new - old).sum() > 0.01 * new.sum()


def _untried(
    starts: Starts, rates: RateSpec, best: Estimate, visited: list[RateDistribution], *, curves_move: bool
) -> Estimate | None:
    """The best maximum on the table that no earlier climb leads to, if it is near enough to matter."""

    def on_table(distribution: RateDistribution) -> MixtureFit:
        start, pinned = distinct(distribution, pinned=rates.invariant), [0] if rates.invariant else []
        return refine(starts.table, start, fixed_rates=pinned, tolerance=TABLE_TOLERANCE)

    nearest = on_table(best.distribution).distribution
    reached = log_likelihood(starts.curves, nearest)
    misplaced = log_likelihood(starts.curves, best.distribution) - reached
    if misplaced < -10 * TOLERANCE and nearest not in visited:  # the climb stalled, as it can near rate 0
        return Estimate(starts.curves, nearest, reached)
    # A rival can gain what the table misplaces, as it does the best, and what lengths fitted to it can add.
    floor = reached - 0.5 - 2 * abs(misplaced) - curves_move * (1 + 0.03 * len(starts.curves.lengths))
    heights = np.array([on_table(distribution).log_likelihood for distribution in visited])
    for rival in starts.free(rates.classes, pinned=rates.invariant):
        is_new = np.abs(heights - rival.log_likelihood).min() > _SAME_HEIGHT
        if is_new and log_likelihood(starts.curves, rival.distribution) > floor:
            return rival
    return None


def _is_free(rates: RateSpec) -> bool:
    if rates.kind == "R":
        return None in rates.rates
    return has_free_scale(rates, fit_lengths=False)


def _same(estimate: Estimate) -> Estimate:
    return estimate
