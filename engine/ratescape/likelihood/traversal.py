"""The order in which the kernel visits a tree.

The likelihood of a reversible model does not depend on the root, so the tree is rerooted at its centre and
its children are put in a standard order. Any way of writing a tree then gives the same arithmetic, and the
subtrees are as small as they can be, which is when their patterns repeat most.
"""

from dataclasses import dataclass, replace

import numpy as np

from ratescape.data.patterns import Patterns
from ratescape.data.tree import Tree
from ratescape.runtime.arrays import Floats, Ints

Neighbours = list[dict[int, list[int]]]
"""For each node of the unrooted tree: neighbour -> the branches of the user's tree that lead there."""


@dataclass(frozen=True, eq=False)
class Traversal:
    """Nodes in post-order. The children of a node are `children[first_child[node] : first_child[node + 1]]`.

    `rows[node]` is a tip's row in the patterns, or -1. `branches[node]` numbers the branch above the node;
    it is -1 at the root and where a branch of length 0 splits three children into two pairs.
    `branch_of` maps each node of the user's tree to the branch that it is part of, or to -1.
    """

    first_child: Ints
    children: Ints
    rows: Ints
    branches: Ints
    branch_of: Ints

    @property
    def n_branches(self) -> int:
        return int(self.branches.max()) + 1

    def gather(self, tree: Tree) -> Floats:
        """(branches,): lengths, summed over the parts of each branch."""
        part = self.branch_of >= 0
        return np.bincount(self.branch_of[part], tree.lengths[part], self.n_branches).astype(float)

    def scatter(self, lengths: Floats, tree: Tree) -> Tree:
        """The user's tree with new lengths. A root keeps its relative place, and what is no branch gets 0."""
        part = self.branch_of >= 0
        branch = self.branch_of[part]
        old_total = self.gather(tree)[branch]
        share = 1 / np.bincount(branch)[branch]
        np.divide(tree.lengths[part], old_total, out=share, where=old_total > 0)
        new_lengths = np.zeros(tree.n_nodes)
        new_lengths[part] = lengths[branch] * share
        return replace(tree, lengths=new_lengths)


def plan_traversal(tree: Tree, patterns: Patterns) -> Traversal:
    """Inner branches of length 0 are contracted, so that a polytomy is one node however it was written.

    Tips with no data are left out, with the branches that lead only to them: those change no likelihood.
    """
    row_of = {name: row for row, name in enumerate(patterns.names)}
    tip_rows = [row_of[name] for name in tree.names]
    tips = np.flatnonzero(patterns.rows_in_use[tip_rows]).tolist()
    neighbours = _unrooted(tree, tips)
    root = _centre(neighbours, tips, min(tips, key=tip_rows.__getitem__))
    order, parent = _breadth_first(neighbours, root)
    below = _sorted_children(order, parent, tip_rows)
    if root < tree.n_tips:  # two taxa have no inner node
        below.append([*below[root], root])
        below[root] = []
        root = len(below) - 1

    first_child = [0]
    rows: list[int] = []
    branches: list[int] = []
    children: list[int] = []
    branch_of = np.full(tree.n_nodes, -1)
    position: dict[int, int] = {}
    n_branches = 0
    for node in _post_order(below, root):
        position[node] = len(rows)
        children += [position[child] for child in below[node]]
        first_child.append(len(children))
        rows.append(tip_rows[node] if node < tree.n_tips else -1)
        branches.append(n_branches if parent.get(node, -1) >= 0 else -1)
        if branches[-1] >= 0:
            for part in neighbours[node][parent[node]]:
                branch_of[part] = n_branches
            n_branches += 1
    return Traversal(np.array(first_child), np.array(children), np.array(rows), np.array(branches), branch_of)


def _unrooted(tree: Tree, tips: list[int]) -> Neighbours:
    parents, lengths = tree.parents.tolist(), tree.lengths.tolist()
    neighbours: Neighbours = [{} for _ in parents]
    merged_into = list(range(tree.n_nodes))
    has_data = set(tips)
    for node in range(tree.n_nodes - 1):
        if node in has_data:
            has_data.add(parents[node])
    for node in sorted(has_data, reverse=True)[1:]:
        above = merged_into[parents[node]]
        if node >= tree.n_tips and lengths[node] == 0:
            merged_into[node] = above
        else:
            neighbours[node][above] = neighbours[above][node] = [node]
    # From the root down, so that a chain of outer parentheses falls away link by link.
    for node in reversed(range(tree.n_tips, tree.n_nodes)):
        if len(neighbours[node]) > 2:
            continue
        ends, neighbours[node] = neighbours[node], {}
        for end in ends:
            del neighbours[end][node]
        if len(ends) == 2:
            one, other = ends
            neighbours[one][other] = neighbours[other][one] = ends[one] + ends[other]
    return neighbours


def _breadth_first(neighbours: Neighbours, root: int) -> tuple[list[int], dict[int, int]]:
    order, parent = [root], {root: -1}
    for node in order:
        for neighbour in neighbours[node]:
            if neighbour not in parent:
                parent[neighbour] = node
                order.append(neighbour)
    return order, parent


def _centre(neighbours: Neighbours, tips: list[int], first: int) -> int:
    """Seen from the first taxon, the farthest node that still has over half of the tips below it."""
    order, parent = _breadth_first(neighbours, first)
    tips_below = np.bincount(tips, minlength=len(neighbours)).tolist()
    for node in reversed(order[1:]):
        if 2 * tips_below[node] > len(tips):
            return node
        tips_below[parent[node]] += tips_below[node]
    return order[0]


def _sorted_children(order: list[int], parent: dict[int, int], tip_rows: list[int]) -> list[list[int]]:
    """Largest subtree first, which keeps the kernel's stack shallow. Three children become two pairs."""
    below: list[list[int]] = [[] for _ in range(max(*order, len(tip_rows)) + 1)]
    rank = {tip: (-1, row) for tip, row in enumerate(tip_rows)}
    for node in reversed(order):
        if node >= len(tip_rows):
            children = sorted(below[node], key=rank.__getitem__)
            rank[node] = (
                sum(rank[child][0] for child in children),
                min(rank[child][1] for child in children),
            )
            if len(children) == 3:
                below.append(children[1:])
                children = [children[0], len(below) - 1]
            below[node] = children
        if parent[node] >= 0:
            below[parent[node]].append(node)
    return below


def _post_order(below: list[list[int]], root: int) -> list[int]:
    order, waiting = [], [root]
    while waiting:
        order.append(waiting.pop())
        waiting += below[order[-1]]
    return order[::-1]
