"""Pair the sequences of an alignment with the tips of a tree."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

import numpy as np

from ratescape.data.alignment import Alignment
from ratescape.data.alignment_files import FastaAlignment
from ratescape.data.sources import shorten
from ratescape.data.tree import Tree
from ratescape.runtime.errors import OPTION, InputError

NAMES_LISTED = 8
Key = Callable[[str], str]


def match(alignment: Alignment, tree: Tree, *, shared_taxa: bool = False) -> tuple[Alignment, Tree]:
    """The alignment with its rows in the order, and under the names, of the tree's tips; and the tree.

    Taxa on one side only are refused, or with `shared_taxa` left out, with a note on the alignment.
    """
    rows = pair_names(alignment, tree.names)
    paired = set(rows.values())
    lone_tips = [name for name in tree.names if name not in rows]
    lone_rows = [name for row, name in enumerate(alignment.names) if row not in paired]
    notes = alignment.notes
    if lone_tips or lone_rows:
        sides = []
        if lone_tips:
            sides.append(f"In the tree but not in the alignment: {listing(lone_tips)}.")
        if lone_rows:
            sides.append(f"In the alignment but not in the tree: {listing(lone_rows)}.")
        if not shared_taxa or len(rows) < 2:
            way_out = (
                f"Correct the names, or keep the {len(rows)} shared taxa with {OPTION['shared_taxa']}."
                if len(rows) >= 2
                else "They share fewer than two taxa: check that the files belong together."
            )
            raise InputError(
                f"{alignment.source} and {tree.source} name different taxa. {' '.join(sides)} {way_out}"
            )
        notes += (f"Kept the {len(rows)} shared taxa and left out the rest. {' '.join(sides)}",)
        if lone_tips:
            tree = prune(tree, [name in rows for name in tree.names])
    states = alignment.states[[rows[name] for name in tree.names]]
    return Alignment(tree.names, states, alignment.source, notes), tree


def iqtree_names(alignment: Alignment, names: Sequence[str]) -> tuple[str, ...]:
    """What IQ-TREE calls the taxa `names` when it reads the file of `alignment` (as read, not as matched).

    It shortens FASTA headers, and writes `_` for each byte other than letters, digits and `_-./|`.
    If two sequences then share a name, it refuses the file; here all names are numbered instead.
    """
    kept = first_words(alignment.names) if isinstance(alignment, FastaAlignment) else alignment.names
    renamed = [re.sub(rb"[^\w./|-]", b"_", name.encode()).decode() for name in kept]
    if len(set(renamed)) < len(renamed):
        renamed = [f"{name}_{row}" for row, name in enumerate(renamed, 1)]
    rows = pair_names(alignment, names)
    return tuple(renamed[rows[name]] for name in names)


def first_words(headers: Sequence[str]) -> list[str]:
    """IQ-TREE takes one more word of every header, up to four, while two that have just grown are alike."""
    words = [re.split(r"[ \t]", header) for header in headers]
    for count in range(1, 5):
        grown = ["_".join(header[:count]) for header in words if len(header) >= count]
        if len(set(grown)) == len(grown):
            break
    return ["_".join(header[:count]) for header in words]


def pair_names(alignment: Alignment, tips: Sequence[str]) -> dict[str, int]:
    """The row of each tip that has one. A rule sees only what stricter ones left, and pairs one-to-one."""
    rules: list[tuple[Key, Key]] = [(str, str), (underscored, underscored)]
    if isinstance(alignment, FastaAlignment):
        rules += (first_word, str), (first_word, underscored)
    rows: dict[str, int] = {}
    for sequence_key, tip_key in rules:
        taken = set(rows.values())
        free = {name: row for row, name in enumerate(alignment.names) if row not in taken}
        by_key = unique_keys(free, sequence_key)
        for key, tip in unique_keys((tip for tip in tips if tip not in rows), tip_key).items():
            if key in by_key:
                rows[tip] = free[by_key[key]]
    return rows


def underscored(name: str) -> str:
    return name.replace(" ", "_")


def first_word(name: str) -> str:
    return re.split(r"[ \t]", name, maxsplit=1)[0]


def unique_keys(names: Iterable[str], key: Key) -> dict[str, str]:
    groups = defaultdict(list)
    for name in names:
        groups[key(name)].append(name)
    return {shared: group[0] for shared, group in groups.items() if len(group) == 1}


def listing(names: list[str]) -> str:
    more = f" and {len(names) - NAMES_LISTED:,} more" if len(names) > NAMES_LISTED else ""
    return ", ".join(repr(shorten(name)) for name in names[:NAMES_LISTED]) + more


def prune(tree: Tree, keep_tips: list[bool]) -> Tree:
    """The tree on two or more kept tips, with the same path lengths between them."""
    lengths = tree.lengths.copy()
    parents = np.full(tree.n_nodes, -1)
    # The highest kept node at or below each node.
    top = {tip: tip for tip, keep in enumerate(keep_tips) if keep}
    kept = list(top)
    for node, children in enumerate(tree.children()):
        below = [top[child] for child in children if child in top]
        if len(below) == 1:
            top[node] = below[0]
            lengths[below[0]] += lengths[node]
        elif below:
            top[node] = node
            parents[below] = len(kept)
            kept.append(node)
    lengths[kept[-1]] = 0.0
    n_tips = sum(keep_tips)
    return replace(
        tree,
        names=tuple(tree.names[tip] for tip in kept[:n_tips]),
        parents=parents[kept],
        lengths=lengths[kept],
        labels=tuple(tree.labels[node - tree.n_tips] for node in kept[n_tips:]) if tree.labels else (),
    )
