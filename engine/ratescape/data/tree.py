"""A tree as flat arrays, so that nothing needs recursion."""

from dataclasses import dataclass

from ratescape.runtime.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class Tree:
    """Tips are nodes 0 to n-1, in the order of `names`. Children come before parents; the root is last.

    `parents[node]` is -1 at the root. `lengths[node]` is the branch above the node: NaN if not given, and
    0 at the root. A node may have any number of children. `labels` is empty, or has one entry (such as a
    support value, or "") for each inner node.
    """

    names: tuple[str, ...]
    parents: Ints
    lengths: Floats
    labels: tuple[str, ...] = ()
    source: str = "tree"

    @property
    def n_tips(self) -> int:
        return len(self.names)

    @property
    def n_nodes(self) -> int:
        return len(self.parents)

    def children(self) -> list[list[int]]:
        children: list[list[int]] = [[] for _ in range(self.n_nodes)]
        for node, parent in enumerate(self.parents[:-1].tolist()):
            children[parent].append(node)
        return children
