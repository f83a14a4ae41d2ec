"""Columns compressed to distinct patterns, in an order that owes nothing to the order of rows or columns."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ratescape.data.alignment import MISSING, Alignment
from ratescape.runtime.arrays import Bools, Bytes, Floats, Ints
from ratescape.runtime.errors import InputError
from ratescape.runtime.lazy import slow_property


@dataclass(frozen=True, eq=False)
class Patterns:
    """`states` is (taxa, patterns), with `names` sorted. `counts` is (patterns,).

    `of_site` is (sites,): the pattern of each original column, or -1 for a column that is left out.
    With `variable_only`, constant columns could not have been among the data, and likelihoods allow for that.
    """

    names: tuple[str, ...]
    states: Bytes
    counts: Floats
    of_site: Ints
    variable_only: bool = False

    @property
    def n_sites(self) -> int:
        """The columns in use, which is the n of AICc and BIC."""
        return int(self.counts.sum())

    @slow_property
    def rows_with_data(self) -> Bools:
        """(taxa,)"""
        return self.states.min(axis=1) < MISSING

    @property
    def rows_in_use(self) -> Bools:
        """Those with data, unless they are too few to make a tree."""
        return self.rows_with_data | (self.rows_with_data.sum() < 2)

    def base_counts(self) -> Floats:
        """How often A, C, G and T occur unambiguously."""
        return np.array(
            [(self.states == 1 << base).sum(axis=0, dtype=np.int32) @ self.counts for base in range(4)]
        )

    def is_constant(self) -> Bools:
        """(patterns,): whether one base could explain every row."""
        return np.bitwise_and.reduce(self.states, axis=0) > 0

    def constant_columns(self) -> Bytes:
        """(taxa, 4): all A, all C, all G and all T, but for the rows that have no data."""
        return np.where(self.rows_in_use[:, None], 1 << np.arange(4), MISSING).astype(np.uint8)

    def with_constant_sites(self, counts: Sequence[int]) -> "Patterns":
        """With this many more columns of A, C, G and T, which have no place in the alignment."""
        states, totals = self.states, self.counts.copy()
        for column, count in zip(self.constant_columns().T, counts, strict=True):
            if (same := (states == column[:, None]).all(axis=0)).any():
                totals[same] += count
            elif count:
                states, totals = np.column_stack([states, column]), np.append(totals, count)
        return replace(self, states=states, counts=totals)

    def without_constant_sites(self) -> "Patterns":
        kept = np.flatnonzero(~self.is_constant())
        renumbered = np.full(len(self.counts) + 1, -1, dtype=np.int32)
        renumbered[kept] = np.arange(len(kept))
        states = self.states.take(kept, axis=1)
        return Patterns(self.names, states, self.counts[kept], renumbered[self.of_site], variable_only=True)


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
