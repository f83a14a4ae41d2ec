"""Fit every rate model to one alignment and tree, and score them against one another."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from ratescape.analysis.comparison import Scan
from ratescape.analysis.inputs import Inputs
from ratescape.analysis.refitting import FOLDS, split_sites
from ratescape.analysis.result import Fit
from ratescape.data.tree import Tree
from ratescape.fitting.fitter import Fitter
from ratescape.fitting.model_strings import ModelSpec
from ratescape.likelihood.table import CurveTable
from ratescape.runtime.progress import Step
from ratescape.site_models import SiteModel, scanned_models

# Of the progress bar. The ceiling and cross-validation take the rest.
_SHARE_FOR_FITS = 0.85


def compare_models(
    inputs: Inputs, spec: ModelSpec, tree: Tree, max_classes: int
) -> Iterator[Step[Scan[Fit]]]:
    fitter = Fitter(inputs.patterns, tree, spec.substitution, fit_lengths=inputs.fit_lengths)
    models = _models(inputs, max_classes)
    fits: list[Fit] = []
    skipped: dict[str, str] = {}

    def so_far(done: list[Fit], step: Step[Fit]) -> Scan[Fit]:
        return stopped_scan(done or [step.answer()], max_classes, skipped)

    for index, model in enumerate(models):
        unfinished = partial(Fit, inputs, spec.with_rates(model), tree, stopped=True)
        try:
            for step in (step.map(unfinished) for step in fitter.fit(model)):
                values = [step.log_likelihood, *(fit.log_likelihood for fit in fits)]
                top, done = max(filter(None, values), default=None), _SHARE_FOR_FITS * index / len(models)
                yield Step(step.stage, done, top, partial(so_far, fits, step))
            fits = [*fits, replace(step.answer(), stopped=False)]
        except (ArithmeticError, ValueError, MemoryError) as error:
            if not fits:
                raise
            skipped[model.name] = str(error) or type(error).__name__
    yield from _score(stopped_scan(fits, max_classes, skipped))


def stopped_scan(fits: list[Fit], max_classes: int, skipped: dict[str, str]) -> Scan[Fit]:
    """With R1, R2, ... first, then the baselines, then I+R2, I+R3, ..."""
    reached = {fit.name for fit in fits}
    models = _models(fits[0].inputs, max_classes)
    unreached = {model.name: "the scan was stopped" for model in models if model.name not in reached}
    in_order = sorted(fits, key=lambda fit: 2 * fit.spec.rates.invariant if fit.n_free_classes else 1)
    return Scan(in_order, max_classes, skipped=unreached | skipped, finished=False)


def _models(inputs: Inputs, max_classes: int) -> list[SiteModel]:
    return scanned_models(max_classes, fit_lengths=inputs.fit_lengths, invariant=not inputs.variable_only)


def _score(scan: Scan[Fit]) -> Iterator[Step[Scan[Fit]]]:
    """Add the ceiling, then the held-out scores."""
    top = max(scan.fits, key=lambda fit: fit.log_likelihood)
    for step in top.ceiling_steps():
        scan = replace(scan, npmle=step.result and step.result())
        yield Step.holding(scan, step.stage, _SHARE_FOR_FITS, top.log_likelihood)
    inputs, table, tabulated, held_out = top.inputs, None, None, {}
    if inputs.patterns.n_sites >= 2 * FOLDS:
        folds = split_sites(inputs.patterns.counts, inputs.options.seed)
        for index, fit in enumerate(scan.fits):
            setting = fit.substitution_model, fit.curves.lengths.tobytes()
            if table is None or tabulated != setting:
                table, tabulated = CurveTable(fit.curves), setting
            held_out[fit.name] = tuple(fit.refitter(table).held_out(folds).tolist())
            done = _SHARE_FOR_FITS + (1 - _SHARE_FOR_FITS) * index / len(scan.fits)
            yield Step.holding(scan, "Cross-validation over sites", done, top.log_likelihood)
    yield Step.holding(replace(scan, held_out=held_out, finished=True), "Done", 1.0, top.log_likelihood)
