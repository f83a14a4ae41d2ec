"""The whole of the thesis's Table 5.1, and one of its fits beside the same EM written plainly with SciPy."""

import runpy
import time
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ratescape.fitting.em import fit_em
from ratescape.runtime.threads import set_threads, thread_count
from ratescape.simulation import THESIS, compare_with_thesis, recover

TABLE_SECONDS, SPEED_UP = 4.0, 100
REPEATS = 50


def table_seconds() -> float:
    recover(replace(THESIS, replicates=1))
    threads = thread_count()
    set_threads(2)
    start = time.perf_counter()
    compare_with_thesis(recover(THESIS))
    seconds = time.perf_counter() - start
    set_threads(threads)
    return seconds


def seconds_per_fit() -> tuple[float, float]:
    """Ours and SciPy's, on one core, for the first replicate from the fourth start."""
    plain_em = runpy.run_path(str(Path(__file__).parents[1] / "tests/plain_em.py"))["plain_em"]
    curves, first = THESIS.data(0), THESIS.starts[3]
    fit_em(curves, first)
    start = time.process_time()
    for _ in range(REPEATS):
        ours = fit_em(curves, first)
    middle = time.process_time()
    rates, _, _ = plain_em(curves.model.q, curves.lengths[0], curves.counts.reshape(4, 4), *first.arrays())
    end = time.process_time()
    np.testing.assert_allclose(rates, ours.distribution.rates, atol=1e-3)
    return (middle - start) / REPEATS, end - middle


def run() -> list[dict[str, Any]]:
    table, (ours, plain) = table_seconds(), seconds_per_fit()
    return [
        {
            "work": "Table 5.1: 5 starts x 500 replicates x 50,000 sites, two threads",
            "measured": f"{table:.2f} s",
            "target": f"under {TABLE_SECONDS:g} s",
            "met": table < TABLE_SECONDS,
        },
        {
            "work": "One EM fit of a pair, against SciPy's expm and minimize",
            "measured": f"{plain / ours:,.0f}x ({1000 * ours:.2f} ms against {1000 * plain:,.0f} ms)",
            "target": f"{SPEED_UP}x",
            "met": plain / ours >= SPEED_UP,
        },
    ]


if __name__ == "__main__":
    for result in run():
        print(*result.values(), sep=" | ")
