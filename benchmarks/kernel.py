"""The pruning kernel on one core and on two, and how a pass grows with the data."""

import time
import tracemalloc
from argparse import Namespace
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from contest import Row

import ratescape
from inputs import data_sets, simulated
from ratescape.data.alignment_files import read_alignment
from ratescape.data.patterns import compress
from ratescape.data.tree_files import read_tree
from ratescape.fitting.model_strings import substitution_model
from ratescape.likelihood.trees import TreeCurves

MODEL = substitution_model("GTR{1,3,0.8,1.2,4}+F{0.3,0.2,0.3,0.2}")
RATES, WEIGHTS = np.array([0.05, 0.4, 1.2, 3.0]), np.full(4, 0.25)


def fastest(work: Callable[[], object], threads: int) -> float:
    ratescape.set_threads(threads)
    times = []
    for _ in range(15):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def run(options: Namespace) -> Iterator[Row]:
    for data in data_sets(
        ["16s-1028", "multigene-125", "random-1028x2500", "caterpillar-1028x2500"], options
    ):
        curves = TreeCurves(compress(read_alignment(data.alignment)), read_tree(data.tree), MODEL)
        rates = np.geomspace(0.01, 10, 16)
        one, two = (fastest(lambda c=curves, r=rates: c.log_curves(r), threads) for threads in (1, 2))
        nanoseconds = 1e9 * one / (len(rates) * len(curves.lengths) * len(curves.counts))
        yield {
            "work": f"pruning, {data.name}",
            "measured": f"{nanoseconds:.2f} ns per branch x pattern x rate; {one / two:.2f}x on two cores",
            "target": "about 1 ns; 1.8x",
            "met": nanoseconds < 1.1 and one / two >= 1.8,
        }
    base = cost(1028, 2500)
    for label, size in ("taxa", (10280, 2500)), ("sites", (1028, 25000)):
        seconds, memory, cells = np.divide(cost(*size), base)
        yield {
            "work": f"gradient pass at ten times the {label} of 1028 x 2500 (simulated)",
            "measured": f"{seconds:.1f}x the time, {memory:.1f}x the memory",
            "target": f"at most {cells:.1f}x, the growth in taxa x distinct columns",
            "met": max(seconds, memory) <= cells,
        }


def cost(taxa: int, sites: int) -> tuple[float, float, int]:
    """Seconds for a pass, peak bytes from the alignment on, and taxa x patterns."""
    alignment, tree = simulated(taxa, sites)
    ratescape.set_threads(2)
    tracemalloc.start()
    curves = TreeCurves(compress(alignment), tree, MODEL)
    gradient = partial(curves.likelihood.gradient, MODEL.spectrum, np.outer(RATES, curves.lengths), WEIGHTS)
    gradient()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return fastest(gradient, 2), peak, curves.patterns.states.size
