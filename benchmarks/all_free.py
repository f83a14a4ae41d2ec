"""Four free rates with Q and every branch length."""

from argparse import Namespace
from collections.abc import Iterator

from contest import Row, contest, ours
from fixed_lengths import SMALL

from inputs import data_sets

MODEL = "GTR+F+R4"
TARGETS = {"16s-1028": 10, "turtle": 30, "multigene-125": 20, "16s-800": 10}
SIMULATED = ("caterpillar-300x2000", "random-30x50000")


def run(options: Namespace) -> Iterator[Row]:
    for data in data_sets([*SMALL, *TARGETS, *SIMULATED], options):
        target, warm_target = TARGETS.get(data.name), 3 if data.name in SMALL else None
        yield from contest(
            options, data, MODEL, "fit", target=target, warm_target=warm_target, memory=bool(target)
        )
    for data in data_sets(["16s-5181"], options):
        mine, result = ours("fit", data.alignment, "--tree", data.tree, "--model", MODEL)
        work = f"`{MODEL}`, lengths fit, {data.name}"
        yield {"work": work, "measured": str(mine), "target": "converged", "met": result["converged"]}
