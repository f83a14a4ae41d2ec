"""A whole scan, with baselines, ceiling and cross-validation, against IQ-TREE's fits of k = 1 to 10."""

from argparse import Namespace
from collections.abc import Iterator

from contest import EQUAL, SETTINGS, Row, ours, peer

from inputs import data_sets

MODEL, TARGET = "K80{1.5}", 30


def run(options: Namespace) -> Iterator[Row]:
    for data in data_sets(["16s-1028"], options):
        files = data.alignment, "--tree", data.tree
        mine, result = ours("scan", *files, "--model", MODEL, "--branch-lengths", "fixed")
        scores = {fit["name"]: fit["log_likelihood"] for fit in result["fits"]}
        for setting, flags in SETTINGS.items():
            models = [MODEL, *(f"{MODEL}+R{k}" for k in range(2, 11))]
            theirs = [
                peer(options, data, "-te", data.tree, "-m", model, "-blscale", *flags) for model in models
            ]
            leads = [scores[f"R{k}"] - each.log_likelihood for k, each in enumerate(theirs, 1)]
            seconds = sum(each.seconds for each in theirs)
            yield {
                "work": f"scan, lengths fixed, {data.name}, against ten IQ-TREE fits ({setting})",
                "measured": f"{mine.seconds:.2f} s against {seconds:.0f} s: {seconds / mine.seconds:.1f}x; "
                f"log-likelihoods {min(leads):.2f} to {max(leads):.2f} higher",
                "target": f"{TARGET}x",
                "met": seconds >= TARGET * mine.seconds and min(leads) > -EQUAL,
            }
    for data in data_sets(["primates", "16s-200", "16s-1028", "turtle"], options):
        mine, result = ours("scan", data.alignment, "--tree", data.tree)
        gap = result["npmle"]["gap"]
        measured = f"{mine.seconds:.1f} s, {mine.megabytes:.0f} MB; chose {result['chosen']}; gap {gap:.3f}"
        yield {
            "work": f"scan, all free, {data.name}",
            "measured": measured,
            "target": "gap 0.1",
            "met": gap <= 0.1,
        }
