"""A slow, seeded check on a 200-taxon tree: is the true k chosen, and do 95% intervals cover 95% of the time?

python benchmarks/interval_coverage.py [REPLICATES]
"""

import sys

import numpy as np
import pandas as pd

import ratescape
from ratescape.simulation import random_tree, simulate_alignment

MODEL, SITES, SCANS = "HKY{4}+F{0.3,0.2,0.3,0.2}", 1500, 25
TRUTH = ratescape.RateDistribution([0.1, 0.8, 2.75], [0.35, 0.4, 0.25])
TRUTH = TRUTH.scaled(1 / TRUTH.mean)
BETWEEN_CLASSES = (0.3, 1.5)
TREE = random_tree(200, seed=1, mean_length=0.03)


def replicate(seed: int, lengths: str) -> list[dict[str, object]]:
    alignment = simulate_alignment(MODEL, TREE, TRUTH, SITES, seed=seed)
    fit = ratescape.fit(alignment, TREE, "HKY+F+R3", lengths, seed=seed)
    uncertainty = fit.uncertainty()
    rows = []
    for row in uncertainty.intervals:
        truth = (TRUTH.rates if row.quantity == "rate" else TRUTH.weights)[row.index - 1]
        rows.append((f"{row.quantity} {row.index}", truth, row.estimate, row.low <= truth <= row.high))
    for rate, truth, estimate in zip(
        BETWEEN_CLASSES, np.cumsum(TRUTH.weights), np.cumsum(fit.weights), strict=False
    ):
        place = np.searchsorted(uncertainty.band_rates, rate)
        covered = uncertainty.band_low[place] <= truth <= uncertainty.band_high[place]
        rows.append((f"band at {rate}", truth, estimate, covered))
    if seed < SCANS:
        chosen = ratescape.scan(alignment, TREE, "HKY+F", 6, branch_lengths=lengths).chosen
        rows.append(("R3 is chosen", np.nan, np.nan, chosen == "R3"))
    return [
        dict(zip(("quantity", "truth", "estimate", "share"), row, strict=True), lengths=lengths)
        for row in rows
    ]


if __name__ == "__main__":
    seeds = range(int(sys.argv[1]) if len(sys.argv) > 1 else 200)
    table = pd.DataFrame(
        [row for lengths in ("fixed", "fit") for seed in seeds for row in replicate(seed, lengths)]
    )
    print(table.groupby(["lengths", "quantity"], sort=False).mean().round(3))
