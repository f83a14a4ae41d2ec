"""How well the data determine a fit: a band for the distribution of rates, and intervals for its values."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ratescape.fitting.band import Band
from ratescape.fitting.model_strings import ModelSpec
from ratescape.fitting.profiles import Interval, Profile, tree_length
from ratescape.likelihood.table import CurveTable
from ratescape.runtime import limits
from ratescape.runtime.errors import whole_number
from ratescape.runtime.progress import Step, reporting
from ratescape.runtime.tables import Tabular
from ratescape.runtime.threads import parallel_map
from ratescape.site_models.estimate import Estimate

REPLICATES = 200
# In units of the mean rate.
_BAND_RATES = (
    0.0,
    *(round(digit * 10.0**power, 4) for power in range(-3, 2) for digit in (1, 1.5, 2, 3, 4, 5, 7)),
    100.0,
)
_RATES_IN_A_STEP = 6


@dataclass(frozen=True)
class Uncertainty(Tabular):
    """95% profile `intervals`, and a pointwise 95% band for the share of sites at or below each rate.

    The band holds every distribution that the data cannot reject, of any shape. `held_fixed` says what the
    intervals are conditional on. Until `finished`, they are those found so far.
    """

    band_rates: tuple[float, ...] = field(repr=False)
    band_low: tuple[float, ...] = field(repr=False)
    band_high: tuple[float, ...] = field(repr=False)
    held_fixed: str
    intervals: tuple[Interval, ...] = ()
    finished: bool = False

    def sentence(self) -> str:
        return "Unfinished. " * (not self.finished) + f"95% profile-likelihood intervals. {self.held_fixed}"

    def columns(self) -> dict[str, list[Any]]:
        names = "quantity", "index", "estimate", "low", "high"
        return {
            name.replace("index", "class"): [getattr(row, name) for row in self.intervals] for name in names
        }


class FittedBand:
    """The band in the units of a fit. Where the mean rate is 1 by convention, its own error widens it."""

    def __init__(
        self, estimate: Estimate, table: CurveTable, *, relative: bool, replicates: int, seed: int
    ) -> None:
        limits.REPLICATES.check(replicates := whole_number(replicates, "The number of replicates"))
        self._band, self.mean_rate = Band(table), estimate.mean_rate or 1.0
        generator = np.random.default_rng(seed)
        self._means = (
            self._band.plausible_means(self.mean_rate, replicates, generator)
            if relative
            else (self.mean_rate,) * 2
        )

    def at(self, multiple: float) -> tuple[float, float]:
        """The least and greatest share of sites at or below this multiple of the mean rate."""
        return self._band.edge(multiple * self._means[0], -1), self._band.edge(multiple * self._means[1], 1)


def band_steps(band: FittedBand, held_fixed: str) -> Iterator[Step[Uncertainty]]:
    edges: list[tuple[float, float]] = []
    while len(edges) < len(_BAND_RATES):
        yield Step("The band", len(edges) / len(_BAND_RATES))
        edges += parallel_map(band.at, _BAND_RATES[len(edges) :][:_RATES_IN_A_STEP])
    low, high = np.transpose(edges)
    # Each edge is found to a tolerance of its own, and a share cannot fall as the rate rises.
    low, high = np.minimum.accumulate(low[::-1])[::-1], np.maximum.accumulate(high)
    rates = tuple(multiple * band.mean_rate for multiple in _BAND_RATES)
    yield Step.holding(
        Uncertainty(rates, tuple(low.tolist()), tuple(high.tolist()), held_fixed), "The band", 1.0
    )


def interval_steps(
    so_far: Uncertainty, estimate: Estimate, spec: ModelSpec, *, fit_lengths: bool
) -> Iterator[Step[Uncertainty]]:
    """Add the intervals that `so_far` lacks."""
    quantities = [tree_length(estimate, spec)] if fit_lengths else []
    quantities += spec.rates.quantities(estimate, fit_lengths=fit_lengths)
    if estimate.curves.patterns.is_constant().all():
        quantities = []
    for done, quantity in list(enumerate(quantities))[len(so_far.intervals) :]:
        search = Profile(quantity, spec, estimate, fit_lengths=fit_lengths).interval()
        interval = yield from reporting(
            search, Step.holding(so_far, "Profile intervals", done / len(quantities))
        )
        so_far = replace(so_far, intervals=(*so_far.intervals, interval))
    yield Step.holding(replace(so_far, finished=True), "Profile intervals", 1.0)


def held_fixed(*, fit_lengths: bool) -> str:
    if fit_lengths:
        return "They hold the topology and the number of distinct classes fixed, and refit all else."
    return "They hold the tree, its lengths and the number of distinct classes fixed, and refit all else."
