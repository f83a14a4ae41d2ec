"""Site repeats: patterns that agree within a subtree share one *entry* at its node, and are computed once.

Most subtrees are small and show few distinct patterns, so on real data a tenth of the work remains.
"""

from typing import NamedTuple

import numpy as np

from ratescape.likelihood.traversal import Traversal
from ratescape.runtime.arrays import Bytes, Ints
from ratescape.runtime.jit import kernel


class Block(NamedTuple):
    """A run of patterns laid over a traversal. The root has one entry for each pattern, in order.

    Entry e of a node draws on entry `links[first_link[node] + c * sizes[node] + e]` of its c-th child;
    at a tip, that link is the entry's state set. A node's entries start at `kept[node]` in a buffer that
    keeps every node, and at `stacked[node]` in one that reuses the room of finished nodes.
    """

    first_child: Ints
    children: Ints
    sizes: Ints
    first_link: Ints
    links: Ints
    kept: Ints
    stacked: Ints


def find_repeats(traversal: Traversal, states: Bytes) -> Block:
    """`states` is (taxa, patterns), with at most 65,535 patterns."""
    n_nodes, (n_taxa, n_patterns) = len(traversal.rows), states.shape
    sizes, first_link, stacked = np.zeros((3, n_nodes), dtype=np.int64)
    links = np.empty(n_nodes * n_patterns + 16 * n_taxa, dtype=np.uint16)
    # Only the pages that get used are ever touched.
    open_entries = np.empty((n_taxa + 1, n_patterns), dtype=np.uint16)
    slots = np.full(max(256, 1 << (8 * n_patterns).bit_length()), -1, dtype=np.int64)
    shape = traversal.first_child, traversal.children
    n_links = _link(
        *shape, traversal.rows, np.array(states, order="C"), open_entries, slots, sizes, first_link, links
    )
    _stack(*shape, sizes, stacked)
    return Block(*shape, sizes, first_link, links[:n_links].copy(), np.cumsum(sizes) - sizes, stacked)


@kernel
def _link(
    first_child: Ints,
    children: Ints,
    rows: Ints,
    states: Bytes,
    open_entries: Ints,
    slots: Ints,
    sizes: Ints,
    first_link: Ints,
    links: Ints,
) -> int:
    """Find each node's entries, and return the number of links.

    `first_child`, `children` and `rows` are a `Traversal`'s, and `states` is (taxa, patterns). Writes a
    `Block`'s `sizes` (nodes,), `first_link` (nodes,) and `links`. Two working arrays are written to as well:
    `open_entries` (taxa + 1, patterns) is a stack of each pattern's entry at the nodes that still wait for
    their parent, and `slots` is a hash table, whose length is a power of 2 and which starts full of -1.
    """
    n_patterns = states.shape[1]
    entries, examples = np.empty(n_patterns, np.uint16), np.empty(n_patterns, np.uint16)
    n_links = height = stamp = 0
    for node in range(len(rows)):
        n_inputs = max(first_child[node + 1] - first_child[node], 1)
        if rows[node] >= 0:
            for pattern in range(n_patterns):
                open_entries[height, pattern] = states[rows[node], pattern]
        else:
            height -= n_inputs
        for pattern in range(n_patterns):
            entries[pattern] = open_entries[height, pattern]
        size = 0
        for position in range(min(1, n_inputs - 1), n_inputs):
            # Number the distinct pairs of (entry so far, next child's entry). A slot packs 15 bits of stamp,
            # 32 of that pair and 16 of its number. A new stamp empties the table without clearing it.
            stamp += 1
            if stamp == 1 << 15:
                slots[:] = -1
                stamp = 1
            size = 0
            for pattern in range(n_patterns):
                key = np.int64(entries[pattern]) << 16 | np.int64(open_entries[height + position, pattern])
                slot = (key * 0x9E3779B1 >> 18) & (len(slots) - 1)
                while slots[slot] >> 16 != stamp << 32 | key:
                    if slots[slot] >> 48 != stamp:
                        slots[slot] = stamp << 48 | key << 16 | size
                        examples[size] = pattern
                        size += 1
                    else:
                        slot = (slot + 1) & (len(slots) - 1)
                entries[pattern] = slots[slot] & 0xFFFF
        sizes[node], first_link[node] = size, n_links
        for position in range(n_inputs):
            for entry in range(size):
                links[n_links + entry] = open_entries[height + position, examples[entry]]
            n_links += size
        for pattern in range(n_patterns):
            open_entries[height, pattern] = entries[pattern]
        height += 1
    return n_links


@kernel
def _stack(first_child: Ints, children: Ints, sizes: Ints, stacked: Ints) -> None:
    """Write a `Block`'s `stacked` (nodes,), from its `first_child`, `children` and `sizes`.

    Nodes at odd and even depths go on two stacks, so that a node never overwrites its children.
    """
    side = np.zeros(len(sizes), np.int64)
    for node in range(len(sizes) - 1, -1, -1):
        for index in range(first_child[node], first_child[node + 1]):
            side[children[index]] = 1 - side[node]
    heights = np.zeros(2, np.int64)
    even_room = 0
    for node in range(len(sizes)):
        stacked[node] = heights[side[node]]
        heights[side[node]] += sizes[node]
        even_room = max(even_room, heights[0])
        for index in range(first_child[node], first_child[node + 1]):
            heights[1 - side[node]] -= sizes[children[index]]
    for node in range(len(sizes)):
        stacked[node] += side[node] * even_room
