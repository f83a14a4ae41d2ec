"""One row for each column of the alignment."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from ratescape.data.alignment import Alignment
from ratescape.data.patterns import observed_bases
from ratescape.likelihood.curves import HALF_CHI_SQUARED_95, log_likelihood, mix
from ratescape.likelihood.table import CurveTable
from ratescape.models.rates import RateDistribution
from ratescape.runtime.arrays import Floats, Ints
from ratescape.runtime.csv_text import csv_text
from ratescape.site_models.estimate import Estimate

if TYPE_CHECKING:
    import pandas as pd

_FLAT = 1e-3
_BISECTIONS = 12
_SITES_IN_A_CHUNK = 4096
# Eight comment lines, as in IQ-TREE's file, since scripts skip them by count.
_RATE_HEADING = """\
# The rate of each site, by empirical Bayes, from ratescape.
# The layout is that of IQ-TREE's .rate file, and the model's mean rate is scaled to 1.
# Tabs separate the columns, so in R: read.table("sites.rate", header = TRUE)
# The columns:
#   Site    the column of the alignment, from 1
#   Rate    its posterior mean rate
#   Cat     its most probable class, in ascending order of rate ({first})
#   C_Rate  the rate of that class
Site\tRate\tCat\tC_Rate
"""


def site_table(
    alignment: Alignment, estimate: Estimate, table: CurveTable, *, with_classes: bool
) -> "pd.DataFrame":
    rows, row_of_site = _distinct_rows(alignment, estimate, table, with_classes)
    sites = rows.take(row_of_site).reset_index(drop=True)
    sites.insert(0, "site", np.arange(1, alignment.n_sites + 1))
    return sites


def site_csv_chunks(
    alignment: Alignment, estimate: Estimate, table: CurveTable, *, with_classes: bool
) -> Iterator[str]:
    """`site_table` as CSV. Each distinct row is formatted once, and the whole text is never in memory."""
    rows, row_of_site = _distinct_rows(alignment, estimate, table, with_classes)
    header, *lines = csv_text(rows).splitlines(keepends=True)
    yield f"site,{header}"
    yield from _numbered(lines, row_of_site, ",")


def iqtree_rate_chunks(estimate: Estimate, *, invariant: bool) -> Iterator[str]:
    """IQ-TREE's `.rate` table. As there, rates have mean 1, and a column with no data gets the prior."""
    rates, weights = estimate.observed.ascending().arrays()
    posterior = np.column_stack([mix(estimate.curves.log_curves(rates), weights)[1], weights])
    rates = _least_rates(estimate) / (estimate.mean_rate or 1.0)
    # IQ-TREE numbers the invariable class 0 beside +G or +R, but 1 under +I alone.
    first = 0 if invariant and len(rates) > 2 else 1
    lines = [
        f"{mean:.5f}\t{first + j}\t{rates[j]:.5f}\n"
        for mean, j in zip((rates @ posterior).tolist(), posterior.argmax(axis=0).tolist(), strict=True)
    ]
    yield _RATE_HEADING.format(first=f"{first} is the {'invariable' if invariant else 'slowest'} class")
    yield from _numbered(lines, estimate.curves.patterns.of_site, "\t")


def _least_rates(estimate: Estimate) -> Floats:
    """Ascending, with saturated classes at the least rate that the data allow.

    Their fitted rate is arbitrary, and even a small chance of it would swamp an ordinary site's mean.
    """
    rates, weights = estimate.observed.ascending().arrays()
    if not estimate.saturated.any():
        return rates
    low, high = rates[rates < estimate.saturated_from].max(), rates.max()
    for _ in range(_BISECTIONS):
        middle = np.sqrt(low * high)
        value = log_likelihood(estimate.curves, RateDistribution(np.minimum(rates, middle), weights))
        low, high = (low, middle) if value > estimate.log_likelihood - HALF_CHI_SQUARED_95 else (middle, high)
    return np.minimum(rates, high)


def _numbered(lines: list[str], line_of_site: Ints, separator: str) -> Iterator[str]:
    """Each site's number and its line, many sites at a time."""
    for start in range(0, len(line_of_site), _SITES_IN_A_CHUNK):
        chosen = enumerate(line_of_site[start : start + _SITES_IN_A_CHUNK].tolist(), start + 1)
        yield "".join([f"{site}{separator}{lines[line]}" for site, line in chosen])


def _distinct_rows(
    alignment: Alignment, estimate: Estimate, table: CurveTable, with_classes: bool
) -> "tuple[pd.DataFrame, Ints]":
    """The site table's distinct rows, and the row of each site.

    There is one for each pattern, and then one for each number of bases in the columns that are left out.
    """
    import pandas as pd

    patterns, observed = estimate.curves.patterns, observed_bases(alignment)
    row_of_site = np.where(patterns.of_site < 0, len(patterns.counts) + observed, patterns.of_site)
    observed_in_row = np.zeros(max(row_of_site.max() + 1, len(patterns.counts)), dtype=observed.dtype)
    observed_in_row[row_of_site] = observed
    rates, weights = estimate.observed.ascending().arrays()
    per_pattern, posterior = mix(estimate.curves.log_curves(rates), weights)
    best, low, high, status = _site_maxima(table)

    def padded(values: np.ndarray, left_out: object = np.nan) -> np.ndarray:
        return np.append(values, np.full(len(observed_in_row) - len(values), left_out))

    columns = {
        "observed_bases": observed_in_row,
        "log_likelihood": padded(per_pattern, 0.0),
        "posterior_mean_rate": padded(_least_rates(estimate) @ posterior),
        "ml_rate": padded(best),
        "ml_rate_low": padded(low),
        "ml_rate_high": padded(high),
        "ml_rate_status": padded(status, "left out"),
    }
    if with_classes:
        columns |= {f"p_class_{j + 1}": padded(row) for j, row in enumerate(posterior)}
    return pd.DataFrame(columns), row_of_site


def _site_maxima(table: CurveTable) -> tuple[Floats, Floats, Floats, np.ndarray]:
    """Each curve's best rate, and the outermost rates within 1.92 of it, from a fine table."""
    values, knots, columns = table.values, np.log(table.rates), np.arange(len(table.counts))
    top = np.clip(values.argmax(axis=0), 1, len(knots) - 2)
    x, y = (
        knots[top + np.arange(-1, 2)[:, None]],
        values[top + np.arange(-1, 2)[:, None], columns].astype(float),
    )
    left, right = np.diff(y, axis=0) / np.diff(x, axis=0)
    bend = np.minimum((right - left) / (x[2] - x[0]), -1e-12)
    best = np.clip((x[0] + x[1]) / 2 - left / (2 * bend), x[0], x[2])
    peak = np.maximum(y[0] + (best - x[0]) * (left + bend * (best - x[1])), values.max(axis=0))
    peak = np.maximum(peak, table.at_zero)

    def crossing(inside: Ints, outside: Ints) -> Floats:
        """The root of the drop is nearly linear in log rate."""
        near, far = (np.sqrt(np.maximum(peak - values[row, columns], 0)) for row in (inside, outside))
        share = (np.sqrt(HALF_CHI_SQUARED_95) - near) / np.maximum(far - near, 1e-12)
        return np.exp(knots[inside] + np.clip(share, 0, 1) * (knots[outside] - knots[inside]))

    within = values >= (peak - HALF_CHI_SQUARED_95).astype(np.float32)
    first, last = within.argmax(axis=0), len(knots) - 1 - within[::-1].argmax(axis=0)
    low = np.where(first == 0, 0.0, crossing(first, np.maximum(first - 1, 0)))
    high = np.where(last == len(knots) - 1, np.inf, crossing(last, np.minimum(last + 1, len(knots) - 1)))
    zero, unbounded = table.at_zero >= peak - _FLAT, values[-1] >= peak - _FLAT
    cases = [zero & unbounded, zero, unbounded]
    status = np.select(cases, ["no information", "zero", "unbounded"], "estimated")
    return np.select(cases, [np.nan, 0.0, np.inf], np.exp(best)), low, high, status
