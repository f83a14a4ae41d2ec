"""Curves that describe a fit: one site's likelihood, the gradient D(r), and the local mean of site rates."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from ratescape.analysis.result import Fit
from ratescape.fitting.npmle import Ceiling, gradient_at_classes
from ratescape.likelihood.curves import HALF_CHI_SQUARED_95
from ratescape.runtime.arrays import Floats
from ratescape.runtime.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

_LEVEL = 1e-3  # log-likelihoods this close count as equal
# A site's curve is of interest between these multiples of a typical rate.
_SLOWEST, _FASTEST = 0.1, 12
_WINDOWS, _FEWEST_IN_A_WINDOW = 120, 9
_GAP = 8  # windows this many times further apart than usual have a stretch with no data between them
_SLICES = np.geomspace(1e-7, 1e4, 500)  # of a continuous distribution, in units of its mean


def class_rates(fit: Fit) -> Floats:
    """The distinct rates of a fit's classes. A continuous distribution has none."""
    if fit.spec.rates.is_continuous:
        return np.empty(0)
    return fit.distribution.distinct(pinned=fit.spec.rates.invariant).arrays()[0]


def reported_rates(fit: Fit, rates: ArrayLike) -> Floats:
    """With infinity for each saturated rate, whose value is only one of many that fit."""
    return np.where(np.asarray(rates) >= fit.estimate.saturated_from, np.inf, rates)


def observed_cumulative(fit: Fit, rates: Floats) -> Floats:
    """`fit.cumulative` among the sites in the data, as the band is: under +ASC, the variable ones."""
    if not fit.spec.rates.is_continuous:
        return fit.estimate.observed.cumulative(rates)
    if not fit.spec.variable_only:
        return fit.cumulative(rates)
    edges = fit.mean_rate * _SLICES
    seen = np.diff(fit.cumulative(edges)) * fit.curves.visible(np.sqrt(edges[1:] * edges[:-1]))
    return np.interp(rates, edges, np.append(0, np.cumsum(seen)) / seen.sum())


class SiteCurve:
    """The log-likelihood of one column, counted from 1, as a function of its rate."""

    def __init__(self, fit: Fit, site: int) -> None:
        of_site, table = fit.curves.patterns.of_site, fit.fine_table
        if not 1 <= site <= len(of_site):
            raise InputError(f"There is no column {site}: the alignment has columns 1 to {len(of_site):,}.")
        if (pattern := of_site[site - 1]) < 0:
            why = "is constant or " * fit.spec.variable_only + "has too few observed bases"
            raise InputError(f"Column {site:,} {why}, so the fit leaves it out.")
        self._fit, self._rates = fit, table.rates
        self._heights, self._at_zero = table.values[:, pattern], table.at_zero[pattern]

    def span(self) -> tuple[float, float]:
        """The same rates for every site of a fit, extended to hold the whole top of a fast site's curve."""
        heights, one_change = self._heights, 1 / (self._fit.curves.lengths.sum() or 1.0)
        saturated = abs(heights - heights[-1]) <= _LEVEL
        near_top = (heights > heights.max() - 2 * HALF_CHI_SQUARED_95) & ~saturated
        usual = _FASTEST * max(self._fit.mean_rate, one_change)
        return _SLOWEST * one_change, self._rates[near_top].max(initial=usual)

    def below_maximum(self, rates: Floats) -> tuple[Floats, float | None]:
        """The curve minus its maximum at ascending `rates`, and the best of them unless an end is as good."""
        from scipy.interpolate import Akima1DInterpolator

        knots = np.log(self._rates)
        values = Akima1DInterpolator(knots, self._heights)(np.clip(np.log(rates), *knots[[0, -1]]))
        peaked = values.max() > max(values[0], values[-1]) + _LEVEL
        maximum = max(values.max(), self._heights.max(), self._at_zero)
        return values - maximum, float(rates[values.argmax()]) if peaked else None


def gradient_curve(fit: Fit, ceiling: Ceiling) -> tuple[Floats, Floats]:
    """Ascending rates r, and the fit's D(r): on the ceiling's grid, and at the fit's own classes.

    On a large tree D dips sharply at each class, and the grid alone would step over the dips.
    """
    rates, slopes = np.array(ceiling.grid), np.array(ceiling.start_gradient)
    if len(class_rates(fit)):
        classes = fit.estimate.observed.distinct()
        rates = np.append(rates, classes.rates)
        slopes = np.append(slopes, gradient_at_classes(fit.curves, classes))
    order = np.argsort(rates)
    return rates[order], slopes[order]


def local_means(sites: "pd.DataFrame") -> "pd.DataFrame":
    """Rows of a site table, averaged in windows. A row of NaN marks each long stretch with no data."""
    import pandas as pd

    means = sites.groupby(np.arange(len(sites)) // max(len(sites) // _WINDOWS, _FEWEST_IN_A_WINDOW)).mean()
    jumps = means["site"].diff()
    breaks = means[jumps > _GAP * jumps.median()].rename(index=lambda row: row - 0.5) * np.nan
    return pd.concat([means, breaks]).sort_index()
