"""One replicate of a recovery study: fit its data by each method, and describe each fit as a row."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from ratescape.fitting.em import fit_em
from ratescape.likelihood.curves import BranchCurves, log_likelihood
from ratescape.likelihood.table import CurveTable
from ratescape.models.earth_movers import earth_movers_distance
from ratescape.models.rates import RateDistribution
from ratescape.optimisers.free_rates import MixtureFit, fit_mixture, refine
from ratescape.simulation.study import RUNAWAY_FACTOR, Method, Study, start_label

Row = dict[str, object]

# Conventions for naming an outcome. A weight, or a rate relative to the fastest, this small counts as 0.
_NEGLIGIBLE = 1e-6
# Rates closer than this share have merged.
_SAME_RATE = 1e-3


def fit_replicate(study: Study, replicate: int) -> Iterator[Row]:
    """One row for each fit."""
    curves = study.data(replicate)
    at_truth = log_likelihood(curves, study.truth)

    def row(method: Method, start: str, estimate: RateDistribution, value: float, **status: object) -> Row:
        # On a line, pairing classes in order of rate is the closest matching with the truth's.
        estimate = estimate.ascending()
        return {
            "taxa": study.taxa,
            "sites": study.sites,
            "replicate": replicate,
            "method": method,
            "start": start,
            **_parameters(estimate),
            # How far a runaway rate went says more about the fitter than about the data.
            "error": earth_movers_distance(estimate, study.truth, cap=_runaway_rate(study.truth)),
            "log_likelihood": value,
            "gain": value - at_truth,
            **status,
            "outcome": _outcome(estimate, study.truth),
            **{f"true_{name}": number for name, number in _parameters(study.truth.ascending()).items()},
        }

    for method in study.methods:
        if method == "em":
            for start in study.starts or [study.truth]:
                state = fit_em(
                    curves,
                    start,
                    penalty=study.penalty,
                    tolerance=study.tolerance,
                    max_iterations=study.max_iterations,
                )
                status = {"iterations": state.iteration, "converged": state.converged}
                yield row(method, start_label(start), state.distribution, state.log_likelihood, **status)
        else:
            fit = _maximum(study, curves, pin_zero=method == "pinned")
            yield row(
                method, "", fit.distribution, fit.log_likelihood, iterations=np.nan, converged=fit.converged
            )


def _runaway_rate(truth: RateDistribution) -> float:
    return RUNAWAY_FACTOR * (max(truth.rates) or 1)


def _maximum(study: Study, curves: BranchCurves, *, pin_zero: bool) -> MixtureFit:
    if study.tree is None:
        return fit_mixture(curves, study.truth.classes, pin_zero=pin_zero)
    rough = fit_mixture(CurveTable(curves).coarsened(), study.truth.classes, pin_zero=pin_zero)
    return refine(curves, rough.distribution, fixed_rates=[0] if pin_zero else [])


def _parameters(distribution: RateDistribution) -> dict[str, float]:
    return {
        **{f"rate{index}": rate for index, rate in enumerate(distribution.rates, 1)},
        **{f"weight{index}": weight for index, weight in enumerate(distribution.weights, 1)},
        "mean_rate": distribution.mean,
    }


def _outcome(estimate: RateDistribution, truth: RateDistribution) -> str:
    """Where an estimate, in ascending order, lies: inside the parameter space, or on which of its edges."""
    rates = [
        rate for rate, weight in zip(estimate.rates, estimate.weights, strict=True) if weight > _NEGLIGIBLE
    ]
    if rates[-1] > _runaway_rate(truth):
        return "runaway"
    if len(rates) < estimate.classes or any(low >= high * (1 - _SAME_RATE) for low, high in pairwise(rates)):
        return "merged"
    return "zero rate" if rates[0] <= _NEGLIGIBLE * rates[-1] else "interior"
