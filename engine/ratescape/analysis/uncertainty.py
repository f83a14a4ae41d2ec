"""How well the data determine a fitted rate distribution."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ratescape.analysis.refitting import Refitter
from ratescape.models.rates import RateDistribution
from ratescape.optimisers.profiles import Interval
from ratescape.runtime import limits
from ratescape.runtime.errors import whole_number
from ratescape.runtime.progress import Step
from ratescape.runtime.tables import Tabular

_BAND_POINTS = 400
_HELD = "They hold the tree, its branch lengths and Q fixed."
_HELD_BUT_FOR_SCALE = (
    "They hold the topology, Q and the relative branch lengths at their fitted values. The tree's overall "
    "length is free, and rates are relative to their mean."
)


@dataclass(frozen=True)
class Uncertainty(Tabular):
    """95% profile `intervals`, and a pointwise 95% bootstrap band for the cumulative distribution.

    `held_fixed` says what both are conditional on.
    """

    intervals: tuple[Interval, ...]
    band_rates: tuple[float, ...] = field(repr=False)
    band_low: tuple[float, ...] = field(repr=False)
    band_high: tuple[float, ...] = field(repr=False)
    replicates: int
    held_fixed: str

    def sentence(self) -> str:
        return f"95% profile-likelihood intervals. {self.held_fixed}"

    def columns(self) -> dict[str, list[Any]]:
        names = "quantity", "index", "estimate", "low", "high"
        return {
            name.replace("index", "class"): [getattr(row, name) for row in self.intervals] for name in names
        }


def uncertainty_steps(refitter: Refitter, replicates: int, seed: int) -> Iterator[Step[Uncertainty]]:
    limits.REPLICATES.check(replicates := whole_number(replicates, "The number of replicates"))
    model, intervals = refitter.model, []
    for interval in model.intervals(refitter.table, refitter.estimate, fit_lengths=refitter.fit_lengths):
        intervals.append(interval)
        yield Step("Profile intervals")
    relative = refitter.fit_lengths and model.has_free_scale(fit_lengths=True)
    generator, draws = np.random.default_rng(seed), []
    for replicate in range(replicates):
        drawn = refitter.bootstrap(generator)
        draws.append(drawn.scaled(1 / drawn.mean) if relative and drawn.mean > 0 else drawn)
        yield Step("Bootstrap over sites", (replicate + 1) / replicates)
    rates, low, high = _band(draws)
    held_fixed = f"{_HELD_BUT_FOR_SCALE if relative else _HELD} {model.held_in_intervals}".strip()
    result = Uncertainty(tuple(intervals), rates, low, high, replicates, held_fixed)
    yield Step.holding(result, "Bootstrap over sites", 1.0)


def _band(draws: list[RateDistribution]) -> list[tuple[float, ...]]:
    """Rates, and the lower and upper edges: at rate 0, and across the rates that hold any real weight."""
    arrays = [draw.arrays() for draw in draws]
    used = np.concatenate([rates[(rates > 0) & (weights > 1e-4)] for rates, weights in arrays])
    slowest, fastest = np.quantile(used, [0.002, 0.998]) if len(used) else (1.0, 1.0)
    grid = np.append(0.0, np.geomspace(slowest / 1.5, fastest * 1.5, _BAND_POINTS))
    edges = np.clip(np.quantile([draw.cumulative(grid) for draw in draws], [0.025, 0.975], axis=0), 0, 1)
    return [tuple(values.tolist()) for values in (grid, *edges)]
