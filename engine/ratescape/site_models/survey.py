"""A cheap look at one setting of the lengths and Q, on which site models find their starting points."""

from collections.abc import Iterator

from ratescape.likelihood.table import CurveTable
from ratescape.likelihood.trees import TreeCurves
from ratescape.models.rates import RateDistribution
from ratescape.optimisers.free_rates import MixtureFit, ladder
from ratescape.runtime.lazy import slow_property
from ratescape.site_models.estimate import Estimate

TABLE_TOLERANCE = 1e-3
# Among variable sites alone, a class at rate 0 would have all the weight. It starts with this many changes.
_FEWEST_VISIBLE_CHANGES = 0.01
# Few taxa give broad curves, and few sites tolerate more error, so both need fewer groups of curves. These
# are the smallest tables that kept the best known optima of the benchmark data.
_GROUPS_PER_TAXON, _PATTERNS_PER_GROUP, _FEWEST_GROUPS, _MOST_GROUPS = 8, 5, 80, 600


class Survey:
    """Its log-likelihoods are those of a coarse table: good for ranking, and never for reporting."""

    def __init__(self, curves: TreeCurves, tolerance: float = TABLE_TOLERANCE) -> None:
        self.curves, self._tolerance = curves, tolerance
        self._ladders: dict[bool, tuple[Iterator[list[MixtureFit]], list[list[MixtureFit]]]] = {}

    @slow_property
    def table(self) -> CurveTable:
        taxa, patterns = self.curves.patterns.states.shape
        groups = max(_GROUPS_PER_TAXON * taxa, patterns // _PATTERNS_PER_GROUP, _FEWEST_GROUPS)
        return CurveTable(self.curves).coarsened(size=min(groups, _MOST_GROUPS))

    def maxima(self, classes: int, *, pinned: bool = False) -> list[Estimate]:
        """The local maxima with at most this many free classes, best first. `pinned` adds one at rate 0."""
        if pinned not in self._ladders:
            self._ladders[pinned] = ladder(self.table, pin_zero=pinned, tolerance=self._tolerance), []
        rungs, climbed = self._ladders[pinned]
        while len(climbed) < classes:
            climbed.append(next(rungs))
        return [
            self.estimate(fit.distribution.distinct(pinned=pinned), fit.log_likelihood)
            for fit in climbed[classes - 1]
        ]

    def estimate(self, on_table: RateDistribution, log_likelihood: float) -> Estimate:
        distribution = self.curves.among_all_sites(on_table, fewest_changes=_FEWEST_VISIBLE_CHANGES)
        return Estimate(self.curves, distribution, log_likelihood)
