"""Many small genes through the command line and through Python."""

import time
from collections.abc import Iterator

from contest import COMMAND, Row, process

import ratescape
from inputs import SCRATCH, simulated, write

GENES, MODEL = 100, "GTR+F+R4"


def run() -> Iterator[Row]:
    paths = [write(f"gene{seed}", *simulated(30, 900, seed=seed)).alignment for seed in range(GENES)]
    command = [COMMAND, "batch", *paths, "--tree-suffix", "nwk", "--model", MODEL, "--out", SCRATCH / "batch"]
    times = {"command": process(command)[0], "command, resumed": process(command)[0]}
    start = time.perf_counter()
    ratescape.batch(paths, SCRATCH / "batch-python", tree_suffix="nwk", model=MODEL)
    times["Python"] = time.perf_counter() - start
    measured = "; ".join(f"{way} {seconds:.1f} s" for way, seconds in times.items())
    yield {
        "work": f"batch of {GENES} genes, 30 x 900, `{MODEL}`",
        "measured": measured,
        "target": "",
        "met": None,
    }
