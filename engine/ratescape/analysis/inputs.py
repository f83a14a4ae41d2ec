"""What a fit is given: the data, read and checked once, and the options."""

import hashlib
import json
from dataclasses import dataclass
from typing import Any

import numpy as np

from ratescape.analysis.options import Options
from ratescape.data.alignment import Alignment
from ratescape.data.alignment_files import read_alignment
from ratescape.data.matching import iqtree_names, listing, match
from ratescape.data.newick import to_newick
from ratescape.data.patterns import Patterns, compress
from ratescape.data.tree import Tree
from ratescape.data.tree_files import read_tree
from ratescape.likelihood.tree_likelihood import estimated_memory
from ratescape.runtime import limits
from ratescape.runtime.errors import InputError
from ratescape.runtime.lazy import slow_property


@dataclass(frozen=True, eq=False)
class Inputs:
    """`tree` is the tree as given, if any.

    `iqtree_names` is what IQ-TREE calls each row of the user's file. With `variable_only`, constant columns
    are taken to have been removed, and any that remain are left out.
    """

    alignment: Alignment
    tree: Tree | None
    options: Options
    iqtree_names: tuple[str, ...]
    variable_only: bool = False

    @property
    def fit_lengths(self) -> bool:
        return self.options.branch_lengths == "fit"

    @slow_property
    def patterns(self) -> Patterns:
        patterns = compress(self.alignment, min_bases=self.options.min_bases)
        if self.variable_only and patterns.is_constant().all():
            raise InputError(f"{self.alignment.source}: no column varies, so +ASC leaves nothing to fit.")
        if self.variable_only:
            return patterns.without_constant_sites()
        return (
            patterns.with_constant_sites(self.options.constant_sites)
            if self.options.constant_sites
            else patterns
        )

    def check_memory(self, classes: int) -> None:
        limits.MEMORY_BYTES.check(estimated_memory(self.patterns, classes), self.alignment.source)

    @slow_property
    def checksums(self) -> dict[str, str | None]:
        """SHA-256 of the content, so the same data have the same checksum in any format or order of rows."""
        digest = hashlib.sha256(json.dumps(sorted(self.alignment.names)).encode())
        for row in sorted(range(self.alignment.n_taxa), key=self.alignment.names.__getitem__):
            digest.update(self.alignment.states[row].tobytes())
        tree = None if self.tree is None else hashlib.sha256(to_newick(self.tree).encode()).hexdigest()
        return {"alignment": digest.hexdigest(), "tree": tree}

    @slow_property
    def notes(self) -> tuple[str, ...]:
        """What the user should know about these data."""
        patterns, notes = self.patterns, list(self.alignment.notes)
        if patterns.is_constant().all():
            notes.append("No column varies, so these data say nothing about rates or substitutions.")
        if added := sum(self.options.constant_sites or ()):
            notes.append(f"{added:,} constant sites are added to the alignment's own.")
        if self.variable_only:
            notes.append(
                "Variable sites say little about slow ones, and so about the tree's length. If you know how "
                "many constant columns were removed, give them instead."
            )
        if empty := [patterns.names[row] for row in np.flatnonzero(~patterns.rows_with_data)]:
            notes.append(f"No base is observed in {listing(empty)}, so they add no length and no parameters.")
        if absent := [base for base, count in zip("ACGT", patterns.base_counts(), strict=True) if not count]:
            notes.append(f"These bases never occur: {', '.join(absent)}.")
        if left_out := int((patterns.of_site < 0).sum()):
            least = self.options.min_bases
            why = "hold no base" if least == 1 else f"have fewer than {least} observed bases"
            why = f"are constant or {why}" if self.variable_only else why
            notes.append(f"{left_out:,} of {self.alignment.n_sites:,} columns {why} and are left out.")
        return tuple(notes)


def read_inputs(alignment: Any, tree: Any, options: Options) -> Inputs:
    if tree is None:
        options.check_without_tree()
    as_read = matched = read_alignment(alignment)
    given_tree = None
    if tree is not None:
        tree = read_tree(tree, index=options.tree_index)
        matched, given_tree = match(as_read, tree, shared_taxa=options.shared_taxa)
    if matched.n_taxa < 2:
        raise InputError(f"{matched.source}: a fit needs at least two sequences.")
    return Inputs(matched, given_tree, options, iqtree_names(as_read, matched.names))
