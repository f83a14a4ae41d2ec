"""A slow, seeded check that what a fit reports holds: its tree's length, its intervals and its band.

python benchmarks/calibration.py FILE.csv [REPLICATES]

Rows are added to the file as they come, so a run can be stopped, resumed and made longer.
"""

import os

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import sys
from concurrent.futures import ProcessPoolExecutor
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats

import ratescape
from ratescape.runtime.progress import finish
from ratescape.simulation import random_tree, simulate_sites

MODEL = "GTR{1,4,0.8,1.2,5}+F{0.3,0.2,0.25,0.25}"
MEAN_BRANCH = {5: 0.1, 12: 0.1, 50: 0.05, 200: 0.03}
SITES = 300, 3000
ALPHA, SIGMA = 0.5, 1.2
# Each has mean 1.
DISCRETE = ratescape.RateDistribution([0.12, 0.82, 2.52], [0.35, 0.4, 0.25])
TRUTHS = {
    "discrete": stats.rv_discrete(values=DISCRETE.arrays()),
    "gamma": stats.gamma(ALPHA, scale=1 / ALPHA),
    "lognormal": stats.lognorm(SIGMA, scale=np.exp(-(SIGMA**2) / 2)),
}
RIGHT_MODEL = {"discrete": "GTR+FO+R3", "gamma": "GTR+FO+GC"}
BAND_RATES = 0.03, 0.1, 0.3, 1.0, 3.0
CELL = ["taxa", "sites", "truth", "replicate"]


def replicate(cell: tuple[int, int, str, int]) -> pd.DataFrame:
    taxa, sites, name, number = cell
    tree, truth = random_tree(taxa, seed=number, mean_length=MEAN_BRANCH[taxa]), TRUTHS[name]
    generator = np.random.default_rng([taxa, sites, number])
    is_discrete = name == "discrete"
    rates = generator.choice(truth.xk, sites, p=truth.pk) if is_discrete else truth.rvs(sites, generator)
    alignment, length = simulate_sites(MODEL, tree, rates, seed=(taxa, sites, number)), tree.lengths.sum()

    free, chosen = ratescape.fit(alignment, tree, "GTR+FO+R4"), ratescape.fit(alignment, tree)
    rows = [
        (f"length within 2x, {label}", 0.5 < fit.tree_length / length < 2)
        for label, fit in (("R4", free), ("default", chosen))
    ]
    band = next(step for step in chosen.uncertainty_steps() if step.result).answer()
    for rate in BAND_RATES:
        at = np.abs(np.array(band.band_rates) - rate).argmin()
        low, high = band.band_low[at], band.band_high[at]
        rows += (f"band at {rate:g}", low <= truth.cdf(rate) <= high), ("band's width", high - low)
    if name in RIGHT_MODEL:
        fit = ratescape.fit(alignment, tree, RIGHT_MODEL[name])
        values = {
            "tree_length": [length],
            "alpha": [ALPHA],
            "rate": DISCRETE.rates,
            "weight": DISCRETE.weights,
        }
        for row in finish(fit.uncertainty_steps(so_far=band)).intervals:
            rows += [
                (
                    f"interval, {row.quantity}",
                    row.low <= values[row.quantity][(row.index or 1) - 1] <= row.high,
                )
            ]
    return pd.DataFrame([(*cell, measure, float(value)) for measure, value in rows])


def summary(rows: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    """Each mean with its Monte Carlo error, which counts the rows of one replicate as one."""
    means = rows.groupby([*CELL, "measure"])["value"].mean().groupby(["measure", *by])
    return (means.mean().map("{:.3f}".format) + means.sem().map(" ± {:.3f}".format)).unstack(by)


def main(path: Path, replicates: int) -> None:
    columns = [*CELL, "measure", "value"]
    path.touch()
    done = set(pd.read_csv(path, names=columns)[CELL].itertuples(index=False, name=None))
    cells = [
        (taxa, sites, truth, number)
        for number, taxa, sites, truth in product(range(replicates), MEAN_BRANCH, SITES, TRUTHS)
        if taxa < 200 or number % 2 == 0
    ]
    with ProcessPoolExecutor(initializer=ratescape.set_threads, initargs=(1,)) as pool:
        for rows in pool.map(replicate, [cell for cell in cells if cell not in done]):
            rows.to_csv(path, mode="a", header=False, index=False)
    rows = pd.read_csv(path, names=columns)
    for by in ["taxa"], ["truth"], ["taxa", "sites", "truth"]:
        print(summary(rows, by).T.to_string(), end="\n\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]) if len(sys.argv) > 2 else 200)
