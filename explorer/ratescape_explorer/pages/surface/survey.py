"""What the surface page computes. Nothing here touches the page."""

from dataclasses import dataclass
from functools import lru_cache

from ratescape.fitting.em import EMState, fit_em
from ratescape.identifiability import PairMaximum, pair_maximum
from ratescape.likelihood.curves import log_likelihood
from ratescape.likelihood.pairs import PairCurves
from ratescape.likelihood.surfaces import Surface, SurfaceGrid
from ratescape.models.rates import RateDistribution
from ratescape_explorer.pages.surface.settings import SurfaceSettings
from ratescape_explorer.shell.settings import Pairs

_GRID_SIZE = 200
_DRAG_GRID_SIZE = 100
_AXIS_TOPS = (2, 3, 5, 10, 20)


@dataclass(frozen=True)
class PairSurface:
    """Both axes of `surface` end at `top`. `maximum` is over all rates, so it may lie beyond them."""

    curves: PairCurves
    truth: RateDistribution
    truth_log_likelihood: float
    top: int
    surface: Surface
    maximum: PairMaximum
    path: list[EMState]

    @property
    def peak(self) -> float:
        return self.maximum.log_likelihood

    def in_view(self, point: RateDistribution) -> bool:
        return max(point.rates) <= self.top


def survey(settings: SurfaceSettings, *, coarse: bool) -> PairSurface:
    pairs, weight = settings.pairs(), settings.held_weight()
    curves, truth = pairs.curves(), pairs.truth
    path = em_path(
        curves, settings.start(), settings.iterations, penalty=settings.penalty, tolerance=settings.tolerance
    )
    highest = max(*truth.rates, *(max(state.distribution.rates) for state in path))
    top = next((top for top in _AXIS_TOPS if top >= highest), _AXIS_TOPS[-1])
    grid = SurfaceGrid(curves, (0, top), size=_DRAG_GRID_SIZE if coarse else _GRID_SIZE)
    surface = grid.profile() if weight is None else grid.slice(weight)
    maximum = _maximum(pairs, weight)
    return PairSurface(curves, truth, log_likelihood(curves, truth), top, surface, maximum, path)


@lru_cache(maxsize=64)
def _maximum(pairs: Pairs, weight: float | None) -> PairMaximum:
    return pair_maximum(pairs.curves(), weight=weight, truth=pairs.truth)


def em_path(
    curves: PairCurves, start: RateDistribution, iterations: int, *, penalty: float, tolerance: float
) -> list[EMState]:
    """EM's states up to `iterations`: each of the first few, then ever sparser, and the last two."""
    path = [fit_em(curves, start, max_iterations=0)]
    while (last := path[-1]).iteration < iterations and not last.converged:
        stride = max(1, min(last.iteration // 4, iterations - 1 - last.iteration))
        state = fit_em(curves, last.distribution, penalty=penalty, tolerance=tolerance, max_iterations=stride)
        if state.iteration == 0:  # the start makes the data impossible
            break
        path.append(
            EMState(
                state.distribution, state.log_likelihood, last.iteration + state.iteration, state.converged
            )
        )
    return path
