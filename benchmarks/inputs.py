"""The data sets, each written as plain FASTA and Newick so that both programs read the same files."""

import atexit
import shutil
import sys
import tempfile
from argparse import Namespace
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np

import ratescape
from ratescape.data.alignment import LETTERS, Alignment
from ratescape.data.alignment_files import read_alignment
from ratescape.data.examples import EXAMPLES
from ratescape.data.matching import match
from ratescape.data.newick import to_newick
from ratescape.data.tree import Tree
from ratescape.data.tree_files import read_tree
from ratescape.simulation import random_tree, simulate_sites

# From Debian's microbiomeutil-data.
GOLD_16S = Path("/usr/share/microbiomeutil-data/RESOURCES/rRNA16S.gold.NAST_ALIGNED.fasta")
SCRATCH = Path(tempfile.mkdtemp(prefix="ratescape-benchmarks-"))
atexit.register(shutil.rmtree, SCRATCH)


@dataclass(frozen=True)
class DataSet:
    name: str
    alignment: Path
    tree: Path


def data_sets(names: Iterable[str], options: Namespace) -> Iterator[DataSet]:
    for name in names:
        if options.only and name not in options.only:
            continue
        if found := _data_set(name, options.data):
            yield found
        else:
            print(f"Skipped {name}: it needs --data, or Debian's microbiomeutil-data.", file=sys.stderr)


def simulated(taxa: int, sites: int, shape: str = "random", seed: int = 1) -> tuple[Alignment, Tree]:
    tree = random_tree(taxa, seed=seed, shape=shape, mean_length=0.03)
    rates = np.random.default_rng(seed).gamma(0.5, 2, sites)
    return simulate_sites("GTR{1,3,0.8,1.2,4}+F{0.3,0.2,0.3,0.2}", tree, rates, seed=seed), tree


def write(name: str, alignment: Alignment, tree: Tree) -> DataSet:
    files = DataSet(name, SCRATCH / f"{name}.fasta", SCRATCH / f"{name}.nwk")
    letters = np.frombuffer(LETTERS.encode(), dtype=np.uint8)[alignment.states]
    records = zip(alignment.names, letters, strict=True)
    files.alignment.write_text("".join(f">{name}\n{row.tobytes().decode()}\n" for name, row in records))
    files.tree.write_text(to_newick(tree))
    return files


@cache
def _data_set(name: str, folder: Path | None) -> DataSet | None:
    kind, _, size = name.partition("-")
    if name in EXAMPLES:
        return write(name, *ratescape.example(name))
    if kind in ("random", "caterpillar"):
        taxa, sites = map(int, size.split("x"))
        return write(name, *simulated(taxa, sites, kind))
    if kind == "16s":
        return write(name, *_sample_of_16s(int(size))) if GOLD_16S.exists() else None
    paths = [path for path in folder.glob(f"{name}.*") if path.suffix != ".nwk"] if folder else []
    if not folder or not paths:
        return None
    return write(name, *match(read_alignment(paths[0]), read_tree(folder / f"{name}.nwk")))


def _sample_of_16s(taxa: int) -> tuple[Alignment, Tree]:
    """A seeded sample, on the tree that ratescape builds, with lengths rounded as other programs write
    them.
    """
    gold = read_alignment(GOLD_16S)
    rows = np.sort(np.random.default_rng(taxa).choice(gold.n_taxa, taxa, replace=False))
    alignment = Alignment(tuple(f"s{row}" for row in rows), gold.states[rows])
    tree = ratescape.fit(alignment, model="GTR+F+G4").fitted_tree
    return alignment, replace(tree, lengths=np.append(np.maximum(tree.lengths[:-1], 1e-6).round(8), 0))
