"""An alignment as a matrix of state sets."""

from dataclasses import dataclass

from ratescape.runtime.arrays import Bytes

BASES = "ACGT"
MISSING = 15
# The IUPAC letter of each state set. Bits 0 to 3 stand for A, C, G and T.
LETTERS = "?ACMGRSVTWYHKDB-"


@dataclass(frozen=True, eq=False)
class Alignment:
    """`states` is (taxa, sites). Each entry is the set of possible bases, 1 to 15; gaps are `MISSING`.

    `source` names the file in messages, and `notes` tells the user what the reader noticed.
    """

    names: tuple[str, ...]
    states: Bytes
    source: str = "alignment"
    notes: tuple[str, ...] = ()

    @property
    def n_taxa(self) -> int:
        return self.states.shape[0]

    @property
    def n_sites(self) -> int:
        return self.states.shape[1]
