"""The fitter for trees: find starts on a table, climb on the exact likelihood, and look again from the top.

A mixture has many local maxima. At fixed lengths and Q they are cheap to find, on a table of the site curves.
But the lengths move during a climb, so the table is made again afterwards, for maxima that could overtake.
"""

from collections.abc import Generator, Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np

from ratescape.data.patterns import Patterns
from ratescape.data.tree import Tree
from ratescape.fitting.initial import curves_as_given, curves_to_refit
from ratescape.fitting.joint import Partition, climb
from ratescape.fitting.lengths import supported_lengths
from ratescape.fitting.model_strings import ModelSpec
from ratescape.models.rates import RateDistribution
from ratescape.models.substitution_spec import SubstitutionSpec
from ratescape.runtime.errors import InputError
from ratescape.runtime.progress import Step, reporting
from ratescape.site_models import FreeRate, SiteModel, scanned_models
from ratescape.site_models.estimate import Estimate
from ratescape.site_models.survey import TABLE_TOLERANCE, Survey

# Climbs stop when they gain less than these, in log units.
TOLERANCE = 1e-3
_ROUGH_TOLERANCE = 0.5  # the first lengths and Q need only be good enough to tabulate
_TRIAL_TOLERANCE = 0.15  # most other starts only crawl along a ridge to the best, which shows by then
# Four free classes mimic any other model well enough to fit the first lengths and Q.
_ROUGH_MODEL = FreeRate(classes=4)
_MAX_OTHER_STARTS = 5
# A table is made again once the roots of the lengths have moved by this share.
_STALE_TABLE = 0.01
# With fewer, a handful of sites can remake the tree. On 180 windows of real alignments, a special case led to
# a higher maximum at up to 89 variable sites.
_FEW_VARIABLE_SITES = 200
_MOST_NESTED_CLASSES = 10

Steps = Generator[Step[Estimate], None, Estimate]
"""Each step holds the best estimate so far, and the generator returns the last."""


class Fitter:
    """Fits site models to one alignment and tree.

    All start from one rough fit of the lengths and Q, so a model gets the same answer alone as among others.
    """

    def __init__(
        self, patterns: Patterns, tree: Tree, substitution: SubstitutionSpec, *, fit_lengths: bool
    ) -> None:
        self._substitution, self._fit_lengths = substitution, fit_lengths
        self._curves_move = fit_lengths or substitution.is_fitted
        self._variable_only = patterns.variable_only
        self._few_sites = patterns.counts @ ~patterns.is_constant() < _FEW_VARIABLE_SITES
        prepare = curves_to_refit if fit_lengths else curves_as_given
        curves = prepare(patterns, tree, substitution.start(patterns.base_counts()))
        self._first = Survey(curves, _ROUGH_TOLERANCE / 5 if self._curves_move else TABLE_TOLERANCE)
        self._rough = None if self._curves_move else self._first
        self._fitted: dict[SiteModel, Estimate] = {}

    def fit(self, model: SiteModel) -> Iterator[Step[Estimate]]:
        """The last step's estimate is below no special case of the model that has been fitted."""
        best = yield from self._settled((yield from self._search(model)), model)
        for case in self._special_cases_to_try(model):
            with suppress(ArithmeticError, ValueError):  # a special case that fails is only a start less
                for _ in () if case in self._fitted else self.fit(case):
                    yield _holding(best, f"{model.name}, against {case.name}")
        if cases := [case for case in self._fitted if model.contains(case)]:
            case = max(cases, key=lambda each: self._fitted[each].log_likelihood)
            if (shortfall := self._fitted[case].log_likelihood - best.log_likelihood) > 0:
                start = model.from_special_case(self._fitted[case], case)
                best = self._on_scale(start, model)
                if shortfall > 10 * TOLERANCE:
                    climbed = yield from self._settled((yield from self._climb(start, model)), model)
                    best = max(best, climbed, key=lambda estimate: estimate.log_likelihood)
        self._fitted[model] = best
        yield _holding(best, model.name)

    def _settled(self, estimate: Estimate, model: SiteModel) -> Steps:
        """Of the estimates that fit as well, the one that claims no length which the data do not support."""
        estimate = self._on_scale(estimate, model)
        if self._fit_lengths:
            work = supported_lengths(estimate, ModelSpec(self._substitution, model))
            supported = yield from reporting(work, _holding(estimate, f"{model.name}, checking the lengths"))
            if supported is not estimate:
                return self._on_scale(supported, model)
        return estimate

    def _on_scale(self, estimate: Estimate, model: SiteModel) -> Estimate:
        """With its saturated classes marked, and left out of the mean rate."""
        return self._reported(replace(estimate, saturated_from=model.saturated_from(estimate)), model)

    def _special_cases_to_try(self, model: SiteModel) -> list[SiteModel]:
        if self._fit_lengths and self._few_sites:
            scanned = scanned_models(
                _MOST_NESTED_CLASSES, fit_lengths=True, invariant=not self._variable_only
            )
            return [*filter(model.contains, scanned), *model.special_cases_to_try()]
        return model.special_cases_to_try()

    def _search(self, model: SiteModel) -> Steps:
        """Climb from the best start, then from each other one that could overtake it."""
        if model.has_free_rates and self._rough is None:
            rough = yield from self._fit_roughly(model)
            self._rough = Survey(rough.visible(fit_lengths=self._fit_lengths).curves)
        survey = self._rough if model.has_free_rates and self._rough else self._first
        start = model.start(survey, fit_lengths=self._fit_lengths)
        best = yield from self._climb(start, model)
        visited, surveyed = [start.distribution, best.distribution], None
        for _ in range(_MAX_OTHER_STARTS):
            if self._curves_move and best is not surveyed and _needs_new_table(survey, best, model):
                survey, surveyed = Survey(best.curves), best
            if not (other := model.other_start(survey, best, visited, curves_move=self._curves_move)):
                break
            for step in self._climb(other, model, _TRIAL_TOLERANCE):  # noqa: B007
                yield _holding(best, f"{model.name}, from another start")
            end = step.answer()
            if end.log_likelihood > best.log_likelihood + TOLERANCE:
                best = end = yield from self._climb(end, model)
            visited += other.distribution, end.distribution
        return best

    def _fit_roughly(self, wanted: SiteModel) -> Steps:
        """Lengths and Q under the rough model. Stopping here still gives an estimate of the `wanted` one."""

        def as_wanted(rough: Estimate) -> Estimate:
            start = wanted.start(Survey(rough.curves), fit_lengths=self._fit_lengths)
            return self._reported(start.scored(), wanted)

        start = _ROUGH_MODEL.start(self._first, fit_lengths=self._fit_lengths)
        for step in self._climb(start, _ROUGH_MODEL, _ROUGH_TOLERANCE):
            value = step.log_likelihood if wanted == _ROUGH_MODEL else None
            yield Step("Branch lengths and Q", None, value, step.map(as_wanted).result)
        return step.answer()

    def _climb(self, start: Estimate, model: SiteModel, tolerance: float = TOLERANCE) -> Steps:
        if self._fit_lengths and start.distribution.mean == 0:  # no site varies: shrink the tree instead
            ones = np.arange(start.distribution.classes) >= model.invariant
            start = replace(start, distribution=RateDistribution(ones, start.distribution.weights))
        in_use, start = model.in_use(start.visible(fit_lengths=self._fit_lengths))
        partition = Partition(ModelSpec(self._substitution, in_use), in_use.loosened(start))
        for step in climb([partition], fit_lengths=self._fit_lengths, tolerance=tolerance, stage=model.name):
            if step.log_likelihood == -np.inf:
                raise InputError("The values held fixed in the model give some sites probability 0.")
            yield step.map(lambda estimates: self._reported(estimates[0], model))
        end = self._reported(step.answer()[0], model, at_top=True)
        if not end.converged:
            end = replace(end, reason="still rising at the limit on iterations")
        yield _holding(end, model.name)
        return end

    def _reported(self, estimate: Estimate, model: SiteModel, *, at_top: bool = False) -> Estimate:
        """With all of the model's classes and, if the lengths carry the scale, a mean rate of 1."""
        estimate = model.after_climbing(estimate, at_top=at_top)
        normalise = self._fit_lengths and model.has_free_scale(fit_lengths=True)
        return estimate.rescaled(estimate.mean_rate) if normalise else estimate


def _needs_new_table(survey: Survey, best: Estimate, model: SiteModel) -> bool:
    """Whether the curves may have moved enough from the survey's to show other maxima."""
    new, old = np.sqrt(best.curves.lengths), np.sqrt(survey.curves.lengths)
    return model.classes > _ROUGH_MODEL.classes or np.abs(new - old).sum() > _STALE_TABLE * new.sum()


def _holding(estimate: Estimate, stage: str) -> Step[Estimate]:
    return Step.holding(estimate, stage, log_likelihood=estimate.log_likelihood)
