"""The files of tests/inputs, and ways to look at what is read from them."""

import csv
from pathlib import Path

from ratescape.data.alignment import LETTERS
from ratescape.data.sources import Upload

INPUTS = Path(__file__).with_name("inputs")
with (INPUTS / "cases.tsv").open(encoding="utf-8") as table:
    CASES = list(csv.DictReader(table, delimiter="\t", quoting=csv.QUOTE_NONE))


def case_id(case):
    return f"{case['alignment']}+{case['tree']}"


def upload(text, name="sample"):
    return Upload(name, text.encode())


def rows_of(alignment):
    rows = zip(alignment.names, alignment.states, strict=True)
    return {name: "".join(LETTERS[state] for state in row) for name, row in rows}


def distances(tree):
    """The path length between each two tips, by name."""

    def path(node):
        return set() if node < 0 else {node} | path(int(tree.parents[node]))

    paths = {name: path(tip) for tip, name in enumerate(tree.names)}
    return {(a, b): sum(tree.lengths[node] for node in paths[a] ^ paths[b]) for a in paths for b in paths}
