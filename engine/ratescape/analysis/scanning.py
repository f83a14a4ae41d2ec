"""Fit every rate model to one alignment and tree, and score them against one another."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from ratescape.analysis.comparison import Scan
from ratescape.analysis.inputs import Inputs
from ratescape.analysis.result import Fit
from ratescape.analysis.uncertainty import FOLDS, Refitter, split_sites
from ratescape.data.tree import Tree
from ratescape.fitting.estimate import Estimate
from ratescape.fitting.fitter import Fitter
from ratescape.fitting.nesting import rate_models
from ratescape.likelihood.table import CurveTable
from ratescape.models.strings import ModelSpec, RateSpec
from ratescape.runtime.errors import InputError
from ratescape.runtime.progress import Step

_SHARE_FOR_FITS = 0.85


def stopped_scan(fits: list[Fit], max_classes: int, skipped: dict[str, str]) -> Scan:
    reached = {fit.name for fit in fits}
    models = rate_models(max_classes, fit_lengths=fits[0].inputs.fit_lengths)
    unreached = {model.name: "the scan was stopped" for model in models if model.name not in reached}
    return Scan(_in_table_order(fits), max_classes, skipped=unreached | skipped, finished=False)


def compare_models(inputs: Inputs, spec: ModelSpec, tree: Tree, max_classes: int) -> Iterator[Step[Scan]]:
    fitter = Fitter(inputs.patterns, tree, spec, fit_lengths=inputs.fit_lengths)
    models = rate_models(max_classes, fit_lengths=inputs.fit_lengths)
    fits: list[Fit] = []
    skipped: dict[str, str] = {}

    def so_far(done: list[Fit], rates: RateSpec, step: Step[Estimate]) -> Scan:
        assert step.result is not None
        fits = done or [Fit(inputs, replace(spec, rates=rates), tree, step.result(), stopped=True)]
        return stopped_scan(fits, max_classes, skipped)

    for index, rates in enumerate(models):
        try:
            for step in fitter.fit(rates):
                top = max([step.log_likelihood or -float("inf"), *(fit.log_likelihood for fit in fits)])
                value = top if fits or step.log_likelihood else None
                yield Step(
                    step.stage,
                    _SHARE_FOR_FITS * index / len(models),
                    value,
                    partial(so_far, fits, rates, step),
                )
            assert step.result is not None
            fits = [*fits, Fit(inputs, replace(spec, rates=rates), tree, step.result())]
        except (InputError, ArithmeticError, ValueError, MemoryError) as error:
            if not fits:
                raise
            skipped[rates.name] = str(error) or type(error).__name__
    yield from _score(Scan(_in_table_order(fits), max_classes, skipped=skipped, finished=False))


def _score(scan: Scan) -> Iterator[Step[Scan]]:
    """Add the ceiling, then the held-out scores."""
    top = max(scan.fits, key=lambda fit: fit.log_likelihood)
    for step in top.ceiling_steps():
        scan = replace(scan, npmle=step.result and step.result())
        yield Step(step.stage, _SHARE_FOR_FITS, top.log_likelihood, partial(replace, scan))
    inputs, table, tabulated = top.inputs, None, None
    if inputs.patterns.n_sites >= 2 * FOLDS:
        folds, held_out = split_sites(inputs.patterns.counts, inputs.settings.seed), {}
        for index, fit in enumerate(scan.fits):
            setting = fit.substitution_model, fit.curves.lengths.tobytes()
            if table is None or tabulated != setting:
                table, tabulated = CurveTable(fit.curves), setting
            refitter = Refitter(fit.estimate, fit.spec.rates, table, fit_lengths=inputs.fit_lengths)
            held_out[fit.name] = tuple(refitter.held_out(folds).tolist())
            done = _SHARE_FOR_FITS + (1 - _SHARE_FOR_FITS) * index / len(scan.fits)
            yield Step("Cross-validation over sites", done, top.log_likelihood, partial(replace, scan))
        scan = replace(scan, held_out=held_out)
    yield Step("Done", 1.0, top.log_likelihood, partial(replace, scan, finished=True))


def _in_table_order(fits: list[Fit]) -> list[Fit]:
    """R1, R2, ... first, then the baselines, then I+R2, I+R3, ..."""
    return sorted(fits, key=lambda fit: 1 if fit.spec.rates.kind != "R" else 2 * fit.spec.rates.invariant)
