"""What the surface page computes. Nothing here touches the page."""

from dataclasses import dataclass

from ratescape.fitting.em import EMState, fit_em
from ratescape.fitting.mixture import fit_mixture, refine
from ratescape.likelihood.curves import log_likelihood
from ratescape.likelihood.pairs import PairCurves
from ratescape.likelihood.surfaces import Surface, SurfaceGrid
from ratescape.models.rates import RateDistribution

GRID_SIZE = 200
DRAG_GRID_SIZE = 100


@dataclass(frozen=True)
class Scene:
    """`held_weight` is None on a profile. `maximum` is the top of `surface`, and `peak` its height."""

    curves: PairCurves
    truth: RateDistribution
    truth_log_likelihood: float
    held_weight: float | None
    surface: Surface
    maximum: RateDistribution
    peak: float
    path: list[EMState]


def survey(
    curves: PairCurves,
    truth: RateDistribution,
    held_weight: float | None,
    top: float,
    size: int,
    path: list[EMState],
) -> Scene:
    grid = SurfaceGrid(curves, (0, top), size=size)
    surface = grid.profile() if held_weight is None else grid.slice(held_weight)
    if held_weight is None:
        fit = fit_mixture(curves, 2, max_rate=top)
    else:
        # A slice can have a peak on each side of the diagonal, closer in height than the grid can tell.
        rate1, rate2, _ = surface.summit
        starts = [
            RateDistribution(rates, (held_weight, 1 - held_weight))
            for rates in ((rate1, rate2), (0, top), (top, 0))
        ]
        fits = [refine(curves, start, fixed_weights=(0, 1), max_rate=top) for start in starts]
        fit = max(fits, key=lambda fit: (round(fit.log_likelihood, 6), -fit.distribution.rates[0]))
    at_truth = log_likelihood(curves, truth)
    truth_is_best = held_weight in (None, truth.weights[0]) and at_truth > fit.log_likelihood - 1e-7
    maximum, peak = (truth, at_truth) if truth_is_best else (fit.distribution, fit.log_likelihood)
    return Scene(curves, truth, at_truth, held_weight, surface, maximum, peak, path)


def em_path(
    curves: PairCurves, start: RateDistribution, iterations: int, *, penalty: float, tolerance: float
) -> list[EMState]:
    """EM's states up to `iterations`: each of the first few, then ever sparser, and always the last."""
    path = [fit_em(curves, start, max_iterations=0)]
    while (last := path[-1]).iteration < iterations and not last.converged:
        stride = min(max(1, last.iteration // 4), iterations - last.iteration)
        state = fit_em(curves, last.distribution, penalty=penalty, tolerance=tolerance, max_iterations=stride)
        if state.iteration == 0:  # the start makes the data impossible
            break
        path.append(
            EMState(
                state.distribution, state.log_likelihood, last.iteration + state.iteration, state.converged
            )
        )
    return path
