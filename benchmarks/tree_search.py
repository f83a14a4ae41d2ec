"""A tree and a fit from the alignment alone, against IQ-TREE's `--fast`."""

from argparse import Namespace
from collections.abc import Iterator

from contest import Row, ours, peer, same_freqs

from inputs import data_sets

MODEL, TARGET, SHORTFALL = "GTR+F+G4", 2, 10


def run(options: Namespace) -> Iterator[Row]:
    for data in data_sets(["16s-200", "16s-1028", "16s-800", "multigene-125"], options):
        mine, result = ours("fit", data.alignment, "--model", MODEL)
        theirs = peer(options, data, "-m", same_freqs(MODEL, result), "--fast")
        ratio = theirs.seconds / mine.seconds
        yield {
            "work": f"`{MODEL}`, no tree, {data.name}",
            "measured": f"{mine} against {theirs}: {ratio:.1f}x",
            "target": f"{TARGET}x, at most {SHORTFALL} lower",
            "met": ratio >= TARGET and mine.log_likelihood > theirs.log_likelihood - SHORTFALL,
        }
