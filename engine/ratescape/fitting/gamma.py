"""Gamma models, with or without +I, fitted on a table of site curves."""

from collections import deque
from dataclasses import replace
from functools import partial

import numpy as np

from ratescape.fitting.coordinates import GammaCoordinates, differences, stencil
from ratescape.fitting.estimate import Estimate
from ratescape.fitting.lbfgs import maximise
from ratescape.likelihood.curves import SiteCurves, mix
from ratescape.models.rates import RateDistribution
from ratescape.models.strings import RateSpec
from ratescape.runtime.arrays import Floats


def gamma_start(
    near: Estimate, spec: RateSpec, *, mean: float, invariant: float, alpha: float | None
) -> Estimate:
    """The gamma model with these values where `spec` leaves them free, on the curves of `near`."""
    share = (invariant if spec.invariant_weight is None else spec.invariant_weight) if spec.invariant else 0.0
    outline = RateDistribution([0, mean / (1 - share)], [share, 1 - share])
    start = Estimate(near.curves, outline, -np.inf, alpha)
    coordinates = GammaCoordinates(spec, start, free_scale=False)
    return _decoded(start, coordinates, coordinates.start, -np.inf)


def refine_gamma(table: SiteCurves, start: Estimate, spec: RateSpec, *, free_scale: bool) -> Estimate:
    """The nearest maximum on `table`. The log-likelihood that comes back is the table's."""
    for _ in range(12):
        coordinates = GammaCoordinates(spec, start, free_scale=free_scale)
        objective = partial(_objective, table, coordinates)
        limits = np.ones(len(coordinates.start))
        (best,) = deque(
            maximise(objective, coordinates.start, coordinates.curvature, limits, tolerance=1e-4), 1
        )
        before, start = start.alpha or 1.0, _decoded(start, coordinates, best.x, best.value)
        # A quadrature serves a narrow range of shapes, so it is rebuilt until the shape stays well inside.
        if spec.kind != "GC" or 0.7 < (start.alpha or 1.0) / before < 1.4:
            break
    return start


def _objective(table: SiteCurves, coordinates: GammaCoordinates, x: Floats) -> tuple[float, Floats]:
    rates, weights, _ = coordinates.decode(x + stencil(len(x)))
    values, slopes, _ = table.log_derivatives(rates[0])
    per_pattern, posterior = mix(values, weights[0])
    change = rates @ ((posterior * slopes) @ table.counts / np.maximum(rates[0], 1e-300))
    change += weights @ (posterior @ table.counts / np.maximum(weights[0], 1e-300))
    return float(np.maximum(per_pattern, -1e200) @ table.counts), differences(change)


def _decoded(start: Estimate, coordinates: GammaCoordinates, x: Floats, value: float) -> Estimate:
    rates, weights, alpha = coordinates.decode(x[None])
    return replace(
        start,
        distribution=RateDistribution(rates[0], weights[0]),
        log_likelihood=value,
        alpha=None if alpha is None else float(alpha[0]),
    )
