"""The real data sets that come with ratescape. `bundled/NOTICE.txt` has their licences."""

from dataclasses import dataclass
from pathlib import Path

from ratescape.data.alignment import Alignment
from ratescape.data.alignment_files import read_alignment
from ratescape.data.matching import match
from ratescape.data.sources import Upload
from ratescape.data.tree import Tree
from ratescape.data.tree_files import read_tree
from ratescape.runtime.errors import InputError

FOLDER = Path(__file__).with_name("bundled")
GOLD_SET = (
    "16S rRNA “gold” set of microbiomeutil, © 2009-2010 The Broad Institute, BSD-3-Clause; "
    "sequences from the Ribosomal Database Project"
)


@dataclass(frozen=True)
class Example:
    description: str
    credit: str
    file: str


EXAMPLES = {
    "primates": Example(
        "Mitochondrial DNA of 12 primates, 898 sites",
        "Hayasaka, Gojobori and Horai (1988), Mol. Biol. Evol. 5:626-644",
        "primates.nex",
    ),
    "16s-200": Example("16S rRNA of 200 prokaryotes, 7,682 columns", GOLD_SET, "16s-200.fasta.gz"),
    "16s-1028": Example("16S rRNA of 1,028 prokaryotes, 7,682 columns", GOLD_SET, "16s-1028.fasta.gz"),
}


def example_paths(name: str) -> tuple[Path, Path]:
    """The alignment file and the tree file of one of `EXAMPLES`."""
    if name not in EXAMPLES:
        raise InputError(f"There is no example {name!r}. Choose from {', '.join(EXAMPLES)}.")
    return FOLDER / EXAMPLES[name].file, FOLDER / f"{name}.nwk"


def example(name: str) -> tuple[Alignment, Tree]:
    """A data set that comes with ratescape.

    Parameters
    ----------
    name : "primates", "16s-200" or "16s-1028"

    Returns
    -------
    Alignment, Tree
        Already matched.

    Examples
    --------
    >>> import ratescape
    >>> alignment, tree = ratescape.example("primates")
    >>> alignment.n_taxa, alignment.n_sites
    (12, 898)
    """
    # As uploads, so that notes and results do not show where the package is installed.
    alignment, tree = (Upload(path.name, path.read_bytes()) for path in example_paths(name))
    return match(read_alignment(alignment), read_tree(tree))
