"""One row for each column of the alignment."""

from typing import TYPE_CHECKING

import numpy as np

from ratescape.data.alignment import Alignment
from ratescape.data.patterns import observed_bases
from ratescape.fitting.estimate import Estimate
from ratescape.likelihood.curves import mix
from ratescape.likelihood.table import CurveTable
from ratescape.runtime.arrays import Floats, Ints

if TYPE_CHECKING:
    import pandas as pd

HALF_CHI_SQUARED_95 = 1.920729410347062
_FLAT = 1e-3


def site_table(
    alignment: Alignment, estimate: Estimate, table: CurveTable, *, with_classes: bool
) -> "pd.DataFrame":
    import pandas as pd

    of_site = estimate.curves.patterns.of_site
    rates, weights = estimate.distribution.arrays()
    per_pattern, posterior = mix(estimate.curves.log_curves(rates), weights)
    best, low, high, status = _site_maxima(table)

    def spread(values: np.ndarray, left_out: object = np.nan) -> np.ndarray:
        return np.append(values, [left_out])[of_site]

    columns = {
        "site": np.arange(1, alignment.n_sites + 1),
        "observed_bases": observed_bases(alignment),
        "log_likelihood": spread(per_pattern, 0.0),
        "posterior_mean_rate": spread(rates @ posterior),
        "ml_rate": spread(best),
        "ml_rate_low": spread(low),
        "ml_rate_high": spread(high),
        "ml_rate_status": spread(status, "left out"),
    }
    if with_classes:
        columns |= {f"p_class_{j + 1}": spread(row) for j, row in enumerate(posterior)}
    return pd.DataFrame(columns)


def iqtree_rate_text(estimate: Estimate, *, invariant: bool) -> str:
    """IQ-TREE's `.rate` table. As there, rates have mean 1, and a column with no data gets the prior."""
    rates, weights = estimate.distribution.arrays()
    posterior = np.column_stack([mix(estimate.curves.log_curves(rates), weights)[1], weights])
    rates /= estimate.distribution.mean or 1.0
    rows = [
        f"{mean:.5f}\t{j + (not invariant)}\t{rates[j]:.5f}"
        for mean, j in zip((rates @ posterior).tolist(), posterior.argmax(axis=0).tolist(), strict=True)
    ]
    lines = (
        f"{site}\t{rows[pattern]}"
        for site, pattern in enumerate(estimate.curves.patterns.of_site.tolist(), 1)
    )
    return "\n".join(["Site\tRate\tCat\tC_Rate", *lines]) + "\n"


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
