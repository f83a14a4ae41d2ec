"""Pair the sequences of an alignment with the tips of a tree."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

import numpy as np

from ratescape.data.alignment import Alignment
from ratescape.data.sources import shorten
from ratescape.data.tree import Tree
from ratescape.runtime.errors import InputError

NAMES_LISTED = 8


def match(alignment: Alignment, tree: Tree, *, shared_taxa: bool = False) -> tuple[Alignment, Tree]:
    """The alignment with its rows in the order, and under the names, of the tree's tips; and the tree.

    Taxa on one side only are refused, or with `shared_taxa` left out, with a note on the alignment.
    """
    rows = pair_names(alignment.names, tree.names)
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
                f"Correct the names, or keep the {len(rows)} shared taxa with --shared-taxa (in Python, "
                "shared_taxa=True)."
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


def pair_names(sequences: Sequence[str], tips: Sequence[str]) -> dict[str, int]:
    """The row of each tip that has one. Each rule sees only what the stricter ones left, and must be one-to-one."""
    rules = (str, str), (underscored, underscored), (first_word, str), (first_word, underscored)
    rows: dict[str, int] = {}
    for sequence_key, tip_key in rules:
        taken = set(rows.values())
        free = {name: row for row, name in enumerate(sequences) if row not in taken}
        by_key = unique_keys(free, sequence_key)
        for key, tip in unique_keys((tip for tip in tips if tip not in rows), tip_key).items():
            if key in by_key:
                rows[tip] = free[by_key[key]]
    return rows


def underscored(name: str) -> str:
    return name.replace(" ", "_")


def first_word(name: str) -> str:
    return "".join(name.split(maxsplit=1)[:1])


def unique_keys(names: Iterable[str], key: Callable[[str], str]) -> dict[str, str]:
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
