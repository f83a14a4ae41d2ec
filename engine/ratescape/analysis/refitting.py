"""Refitting the rates alone on a table of the site curves, for cross-validation and to count classes."""

from itertools import islice

import numpy as np

from ratescape.likelihood.curves import log_likelihood, mix
from ratescape.likelihood.table import CurveTable
from ratescape.optimisers.free_rates import ladder
from ratescape.runtime.arrays import Floats
from ratescape.site_models import SiteModel
from ratescape.site_models.estimate import Estimate
from ratescape.site_models.survey import TABLE_TOLERANCE

FOLDS = 5
_FEWEST_GROUPS = 600
# How far a grouped table may misjudge a cost: in log units, and as a share of that cost.
_GROUPING_ERROR, _RELATIVE_GROUPING_ERROR = 0.03, 0.04
# Half the 95% point of chi-squared on the 2 degrees of freedom that a class adds.
_WORTH_A_CLASS = 2.996


class Refitter:
    """Works on `table`, which has the value and the slope of the exact likelihood at the estimate."""

    def __init__(self, estimate: Estimate, model: SiteModel, table: CurveTable, *, fit_lengths: bool) -> None:
        self.estimate, self.model, self.fit_lengths = estimate, model, fit_lengths
        self.table = self._coarsest_faithful(table)

    def held_out(self, folds: Floats) -> Floats:
        """(folds,): the exact log-likelihood of each fold's sites, with rates fitted to the other folds."""
        curves, scores = self.estimate.curves, []
        for test in folds:
            train = np.bincount(self.table.groups, curves.counts - test, len(self.table.counts))
            rates, weights = self._refit(self.table.with_counts(train.astype(float))).observed.arrays()
            per_pattern = mix(curves.log_curves(rates), weights)[0]
            scores.append(test[test > 0] @ per_pattern[test > 0])
        return np.array(scores)

    def distinguishable_classes(self) -> int:
        """The fewest classes that fit not significantly worse than the estimate."""
        classes, reached = (
            self.estimate.distribution.distinct().classes,
            self._refit(self.table).log_likelihood,
        )
        for fewer, fits in enumerate(islice(ladder(self.table, tolerance=TABLE_TOLERANCE), classes - 1), 1):
            if fits[0].log_likelihood > reached - _WORTH_A_CLASS:
                return fewer
        return classes

    def _refit(self, table: CurveTable) -> Estimate:
        return self.model.refit(table, self.estimate, fit_lengths=self.fit_lengths)

    def _coarsest_faithful(self, table: CurveTable) -> CurveTable:
        """Grouping curves flattens the likelihood, so use as many groups as it takes to keep its shape.

        The test is whether the fits to two resamples cost as much on the groups as on the whole table.
        """
        fitted, generator = self.estimate.observed, np.random.default_rng(0)
        anchor = mix(self.estimate.curves.log_curves(fitted.rates), fitted.weights)[0]

        def keeps_shape(coarse: CurveTable) -> bool:
            other = self._refit(_resampled(coarse, generator)).observed
            grouped, whole = (
                log_likelihood(each, fitted) - log_likelihood(each, other) for each in (coarse, table)
            )
            return abs(grouped - whole) < _GROUPING_ERROR + _RELATIVE_GROUPING_ERROR * abs(whole)

        size = _FEWEST_GROUPS
        while 1.5 * size < len(table.counts):
            coarse = table.coarsened(anchor, size)
            if keeps_shape(coarse) and keeps_shape(coarse):
                return coarse
            size *= 4
        return table


def _resampled(table: CurveTable, generator: np.random.Generator) -> CurveTable:
    sites = table.counts.sum()
    return table.with_counts(generator.multinomial(round(sites), table.counts / sites).astype(float))


def split_sites(counts: Floats, seed: int) -> Floats:
    """(FOLDS, patterns): the sites dealt at random into folds of equal size."""
    sites = np.random.default_rng(seed).permutation(np.repeat(np.arange(len(counts)), counts.astype(int)))
    return np.array(
        [np.bincount(sites[fold::FOLDS], minlength=len(counts)) for fold in range(FOLDS)], dtype=float
    )
