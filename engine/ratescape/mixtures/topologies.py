"""Unrooted trees on four and five taxa, and the probability of each site pattern on them.

`12|34` has the cherries 12 and 34, and `12|5|34` has leaf 5 between them. Branches come in the order of
their leaves, then the internal ones from left to right.
"""

from itertools import permutations

import numpy as np

from ratescape.data.tree import Tree
from ratescape.runtime.arrays import Floats
from ratescape.runtime.errors import InputError

QUARTETS = T1, T2, T3 = ("12|34", "13|24", "14|23")
QUINTETS = tuple(
    f"{a}{b}|{middle}|{c}{d}" for middle, a, b, c, d in permutations("12345") if a < b and a < c < d
)


def leaf_order(topology: str) -> list[int]:
    """The leaves from left to right, counted from 0."""
    if topology not in QUARTETS + QUINTETS:
        raise InputError(
            f"Unknown topology {topology!r}. On four taxa choose from {', '.join(QUARTETS)}. On five, write "
            "it as 12|5|34: each cherry ascending, and the cherry with the lowest leaf first."
        )
    return [int(leaf) - 1 for leaf in topology.replace("|", "")]


def as_tree(topology: str) -> Tree:
    """With unit lengths. Each node has the number of the branch above it."""
    order = leaf_order(topology)
    inner = np.arange(len(order), 2 * len(order) - 2)
    parents = np.array([inner[0], *inner, inner[-1]])[np.argsort(order)]
    return Tree(tuple("12345"[: len(order)]), np.array([*parents, *inner[1:], -1]), np.ones(inner[-1] + 1))


def are_neighbours(first: str, second: str) -> bool:
    """Whether two five-taxon trees are one nearest-neighbour interchange apart: they share one cherry."""
    return len({first[:2], first[-2:]} & {second[:2], second[-2:]}) == 1


def pattern_probabilities(topology: str, matrices: Floats, freqs: Floats) -> Floats:
    """(trees, branches, S, S) reversible matrices and their (trees, S) frequencies to (trees, S, ..., S)."""
    order = leaf_order(topology)
    taxa, (trees, _, states, _) = len(order), matrices.shape

    def with_leaf(partial: Floats, leaf: int) -> Floats:
        """`partial` is (trees, patterns so far, state at the current node)."""
        return (partial[:, :, None] * matrices[:, None, leaf].swapaxes(2, 3)).reshape(trees, -1, states)

    partial = with_leaf(freqs[:, None], order[0])
    for internal, leaf in enumerate(order[1:-2], start=taxa):
        partial = with_leaf(partial, leaf) @ matrices[:, internal]
    joint = (with_leaf(partial, order[-2]) @ matrices[:, order[-1]]).reshape(trees, *[states] * taxa)
    return joint.transpose(0, *(np.argsort(order) + 1))
