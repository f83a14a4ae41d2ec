"""How often `Fit.adequacy` rejects true models and false ones, at the 5% level.

python benchmarks/adequacy.py [ALIGNMENTS]
"""

import sys
from dataclasses import replace

import numpy as np

import ratescape
from ratescape.data.alignment import MISSING
from ratescape.runtime.tables import from_rows, text_table
from ratescape.simulation import random_tree, simulate_sites

TAXA, SITES, SHAPE, GAPS = 12, 500, 0.5, 0.1
TRUTHS = {
    "gamma": lambda generator: generator.gamma(SHAPE, 1 / SHAPE, SITES),
    "2 classes": lambda generator: generator.choice([0.2, 1.8], SITES),
}
# The last two are false.
CASES = ("gamma", "+GC"), ("2 classes", "+R2"), ("2 classes", "+R2+ASC"), ("gamma", "+I"), ("gamma", "")
TESTS = "together", "constant columns", "bases in a column", "patterns", "composition"


def p_values(truth: str, rates: str, seed: int) -> list[float]:
    generator, tree = np.random.default_rng(seed), random_tree(TAXA, seed=(seed, 1))
    whole = simulate_sites("HKY{4}+F{0.3,0.2,0.2,0.3}", tree, TRUTHS[truth](generator), seed=(seed, 2))
    states = np.where(generator.random(whole.states.shape) < GAPS, np.uint8(MISSING), whole.states)
    adequacy = ratescape.fit(replace(whole, states=states), tree, f"HKY+FO{rates}", seed=seed).adequacy()
    found = {"together": adequacy.p_value} | {row.statistic: row.p_value for row in adequacy.statistics}
    return [found.get(test, np.nan) for test in TESTS]


def main(alignments: int = 100) -> None:
    rows = []
    for truth, rates in CASES:
        found = np.array([p_values(truth, rates, seed) for seed in range(alignments)])
        rows.append([truth, f"HKY+FO{rates}", *np.where(np.isnan(found), np.nan, found <= 0.05).mean(axis=0)])
    print(text_table(from_rows(["truth", "model", *TESTS], rows), ".3f"))
    print(f"A share of 0.05 has a standard error of {np.sqrt(0.05 * 0.95 / alignments):.3f}.")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
