"""Columns compressed to distinct patterns, in an order that owes nothing to the order of rows or columns."""

from dataclasses import dataclass

import numpy as np

from ratescape.data.alignment import MISSING, Alignment
from ratescape.runtime.arrays import Bools, Bytes, Floats, Ints
from ratescape.runtime.errors import InputError


@dataclass(frozen=True, eq=False)
class Patterns:
    """`states` is (taxa, patterns), with `names` sorted. `counts` is (patterns,).

    `of_site` is (sites,): the pattern of each original column, or -1 for a column that is left out.
    """

    names: tuple[str, ...]
    states: Bytes
    counts: Floats
    of_site: Ints

    @property
    def n_sites(self) -> int:
        """The columns in use, which is the n of AICc and BIC."""
        return int(self.counts.sum())

    def base_counts(self) -> Floats:
        """How often A, C, G and T occur unambiguously."""
        return np.array(
            [(self.states == 1 << base).sum(axis=0, dtype=np.int32) @ self.counts for base in range(4)]
        )

    def is_constant(self) -> Bools:
        """(patterns,): whether one base could explain every row."""
        return np.bitwise_and.reduce(self.states, axis=0) > 0


def observed_bases(alignment: Alignment) -> Ints:
    """(sites,): how many sequences have a base, or a partial ambiguity code, in each column."""
    return (alignment.states != MISSING).sum(axis=0, dtype=np.int32)


def compress(alignment: Alignment, *, min_bases: int = 1) -> Patterns:
    """The distinct columns among those with at least `min_bases` observed bases."""
    kept = np.flatnonzero(observed_bases(alignment) >= max(min_bases, 1))
    if not len(kept):
        wanted = "any base" if min_bases <= 1 else f"at least {min_bases} observed bases"
        raise InputError(f"{alignment.source}: no column holds {wanted}.")
    rows = sorted(range(alignment.n_taxa), key=alignment.names.__getitem__)
    states = alignment.states.take(kept, axis=1)[rows]
    _, first, inverse, counts = np.unique(
        _sort_keys(states), return_index=True, return_inverse=True, return_counts=True
    )
    of_site = np.full(alignment.n_sites, -1, dtype=np.int32)
    of_site[kept] = inverse
    names = tuple(alignment.names[row] for row in rows)
    return Patterns(names, states.take(first, axis=1), counts.astype(float), of_site)


def _sort_keys(states: Bytes) -> np.ndarray:
    """One comparable value for each column: an integer where it fits, which sorts much faster than bytes."""
    taxa, sites = states.shape
    packed = np.zeros((sites, max(8, (taxa + 1) // 2)), dtype=np.uint8)
    packed[:, : (taxa + 1) // 2] = (states[0::2] << 4).T
    packed[:, : taxa // 2] |= states[1::2].T
    if taxa <= 16:
        return packed.view(">u8").ravel().astype(np.uint64)
    return packed.view(f"V{packed.shape[1]}").ravel()
