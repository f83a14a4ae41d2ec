"""Could the model have produced these data? A parametric bootstrap of four statistics.

A fit has already matched some of what the statistics measure, such as the share of constant columns, so the
data lie closer to the middle of the simulations than a simulation does, and a plain comparison hardly ever
rejects. Refitting each simulation would mend that, slowly. To first order it is the same to take out of each
statistic its regression on the score: the slope of the log-likelihood in the fitted rates and scale.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ratescape.analysis.replicates import BASE_STATES, Replicates
from ratescape.data.patterns import Patterns
from ratescape.data.tree import Tree
from ratescape.likelihood.trees import TreeCurves
from ratescape.runtime import limits
from ratescape.runtime.arrays import Floats
from ratescape.runtime.errors import whole_number
from ratescape.runtime.progress import Step
from ratescape.runtime.tables import Tabular
from ratescape.runtime.threads import parallel_map, threads_within_memory
from ratescape.site_models import SiteModel
from ratescape.site_models.estimate import Estimate

SIMULATIONS = 100
ADEQUACY_FORMATS = {"observed": ".7g", "low": ".7g", "high": ".7g", "p_value": ".2g"}
_LEVEL = 0.05
_STAGE = "Simulating from the fit"
# Each statistic, and the words for data that have too little of it and too much.
_STATISTICS = {
    "constant columns": ("too few constant columns", "too many constant columns"),
    "bases in a column": ("too few distinct bases in a column", "too many distinct bases in a column"),
    "patterns": ("too few distinct patterns", "too many distinct patterns"),
    "composition": (
        "too little variation in base composition across taxa",
        "too much variation in base composition across taxa",
    ),
}
_REPLICATES_FOR_A_SLOPE = 5
# Directions of the score that are this much weaker than the strongest only repeat others, or are rounding.
_WEAKEST_DIRECTION = 1e-3
# A score that varies less than this is rounding.
_ROUNDING = 1e-6
_BYTES_FOR_A_CELL = 8


class Comparison(NamedTuple):
    """`low` to `high` holds 95% of the simulations. `p_value` is two-sided, for this statistic alone."""

    statistic: str
    observed: float
    low: float
    high: float
    p_value: float


@dataclass(frozen=True)
class Adequacy(Tabular):
    """`p_value` is for all the `statistics` together, and `misfits` says what in the data is at fault.

    Until `finished`, `replicates` counts the simulations so far.
    """

    statistics: tuple[Comparison, ...]
    p_value: float
    misfits: tuple[str, ...]
    replicates: int
    finished: bool = True

    _formats = ADEQUACY_FORMATS

    @property
    def rejected(self) -> bool:
        """At the 5% level."""
        return self.p_value <= _LEVEL

    def sentence(self) -> str:
        evidence = f"p = {self.p_value:.2g} over all {len(self.statistics)} statistics"
        if self.rejected:
            verdict = "The model is unlikely to have produced these data: they have "
            verdict += ", and ".join(self.misfits)
        elif 1 / (self.replicates + 1) > _LEVEL:
            verdict = "There are too few simulations to reject any model"
        else:
            verdict = "The model could have produced these data, as far as these statistics can tell"
        return (
            "Unfinished. " * (not self.finished)
            + f"{verdict} ({evidence}, in {self.replicates:,} simulations)."
        )

    def columns(self) -> dict[str, list[Any]]:
        return {name: [getattr(row, name) for row in self.statistics] for name in Comparison._fields}

    def to_dict(self) -> dict[str, Any]:
        """What `--adequacy` adds to the JSON. Each key is also an attribute."""
        keys = "p_value", "rejected", "misfits", "replicates", "finished"
        rows = [row._asdict() for row in self.statistics]
        return {key: getattr(self, key) for key in keys} | {"statistics": rows}


def adequacy_steps(
    estimate: Estimate, model: SiteModel, tree: Tree, *, fit_lengths: bool, replicates: int, seed: int
) -> Iterator[Step[Adequacy]]:
    limits.REPLICATES.check(replicates := whole_number(replicates, "The number of replicates"))
    patterns = estimate.curves.patterns
    bytes_each = _BYTES_FOR_A_CELL * tree.n_nodes * len(patterns.of_site)
    limits.MEMORY_BYTES.check(bytes_each, "Simulation")
    threads = threads_within_memory(bytes_each, bytes_each)
    yield Step(_STAGE, 0.0)
    source, score = Replicates(estimate, tree), _Score(estimate, model, tree, fit_lengths=fit_lengths)

    def measure(replicate: int) -> tuple[dict[str, float], Floats]:
        data = source.draw(np.random.default_rng((seed, replicate))) if replicate else source.observed
        return statistics(data), score(data)

    measured = [measure(0)]
    while len(measured) <= replicates:
        measured += parallel_map(measure, range(len(measured), replicates + 1)[:threads], threads=threads)
        done = len(measured) - 1
        so_far = partial(_compare, measured[:], source.observed.n_sites, finished=done == replicates)
        yield Step(_STAGE, done / replicates, None, so_far)


def statistics(patterns: Patterns) -> dict[str, float]:
    """`composition` is Pearson's chi-squared on the table of taxa by bases."""
    present = [patterns.states == state for state in BASE_STATES]
    bases = np.sum([cells.any(axis=0) for cells in present], axis=0)
    table = np.array([np.einsum("tp,p->t", cells, patterns.counts) for cells in present])
    expected = np.outer(table.sum(axis=1), table.sum(axis=0)) / table.sum()
    possible = expected > 0
    constant = {} if patterns.variable_only else {"constant columns": float(patterns.counts @ (bases == 1))}
    return constant | {
        "bases in a column": float(np.average(bases, weights=patterns.counts)),
        "patterns": float(len(patterns.counts)),
        "composition": float(np.sum((table - expected)[possible] ** 2 / expected[possible])),
    }


class _Score:
    """The slopes of other data's log-likelihood, in the site model's free values and the tree's scale."""

    def __init__(self, estimate: Estimate, model: SiteModel, tree: Tree, *, fit_lengths: bool) -> None:
        model, estimate = model.in_use(estimate)
        coordinates = model.coordinates(model.loosened(estimate), fit_lengths=fit_lengths)
        self._curves, self._tree, self._fit_lengths = estimate.curves, tree, fit_lengths
        self._times, self._weights, self._chain_rule = coordinates.components(
            coordinates.start, estimate.curves.lengths
        )
        self._size = len(coordinates.start) + fit_lengths

    def __call__(self, patterns: Patterns) -> Floats:
        if not self._size:
            return np.zeros(0)
        likelihood = TreeCurves(patterns, self._tree, self._curves.model).likelihood
        gradient = likelihood.gradient(self._curves.model.spectrum, self._times, self._weights)
        if gradient is None:
            return np.full(self._size, np.nan)
        by_value, by_length = self._chain_rule(gradient)
        return np.append(by_value, [by_length @ self._curves.lengths] * self._fit_lengths)


def _compare(measured: list[tuple[dict[str, float], Floats]], sites: int, *, finished: bool) -> Adequacy:
    """The data come first. The joint test ranks the largest of the standardised distances from the mean."""
    names = list(measured[0][0])
    values = np.array([list(row.values()) for row, _ in measured])
    values[1:] = _at_observed_score(
        values[1:], np.array([score - measured[0][1] for _, score in measured[1:]])
    )
    deviations = values - values.mean(axis=0)
    # The score can fix a count exactly. What is left of it, under half a column, is then no evidence.
    halves = {"constant columns": 0.5, "bases in a column": 0.5 / sites, "patterns": 0.5}
    least = np.array([halves.get(name, np.finfo(float).eps) for name in names])
    distances = np.abs(deviations) * (np.abs(deviations) > least) / np.maximum(values.std(axis=0), least)
    alone = (distances >= distances[0]).mean(axis=0)
    jointly = (distances.max(axis=1)[:, None] >= distances[0]).mean(axis=0)
    low, high = np.quantile(values[1:], [_LEVEL / 2, 1 - _LEVEL / 2], axis=0)
    numbers = np.column_stack([values[0], low, high, alone]).tolist()
    rows = tuple(Comparison(name, *row) for name, row in zip(names, numbers, strict=True))
    misfits = (_STATISTICS[names[i]][int(deviations[0, i] > 0)] for i in np.flatnonzero(jointly <= _LEVEL))
    return Adequacy(rows, float(jointly.min()), tuple(misfits), len(values) - 1, finished)


def _at_observed_score(values: Floats, scores: Floats) -> Floats:
    """`values` (replicates, statistics) as they would be if `scores`, less those of the data, were all 0."""
    scores = scores[:, np.isfinite(scores).all(axis=0)]
    scores = scores[:, scores.std(axis=0) > _ROUNDING]
    if not scores.size:
        return values
    centre, spread = scores.mean(axis=0), scores.std(axis=0)
    basis, strengths, directions = np.linalg.svd((scores - centre) / spread, full_matrices=False)
    kept = min(np.sum(strengths > _WEAKEST_DIRECTION * strengths[0]), len(values) // _REPLICATES_FOR_A_SLOPE)
    basis, of_data = basis[:, :kept], directions[:kept] @ (-centre / spread) / strengths[:kept]
    mean = values.mean(axis=0)
    slopes = basis.T @ (values - mean)
    # Residuals are smaller than errors of prediction, by the leverage of each replicate and of the data.
    widening = np.sqrt((1 + of_data @ of_data) / (1 - np.sum(basis**2, axis=1)))
    return mean + of_data @ slopes + (values - mean - basis @ slopes) * widening[:, None]
