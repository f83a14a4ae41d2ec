"""The thesis's problem: four free rates on fixed branch lengths."""

from argparse import Namespace
from collections.abc import Iterator

from contest import Row, contest

from inputs import data_sets

SMALL = ("primates", "zika", "16s-200")
LARGE = ("16s-1028", "turtle", "multigene-125", "16s-800")


def run(options: Namespace) -> Iterator[Row]:
    for data in data_sets([*SMALL, *LARGE], options):
        target, warm_target = (6, 20) if data.name in LARGE else (None, 3)
        yield from contest(options, data, "K80{1.5}+R4", "fixed", target=target, warm_target=warm_target)
