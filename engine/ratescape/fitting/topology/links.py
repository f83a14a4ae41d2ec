"""An unrooted binary tree, stored so that an SPR move changes only a few numbers.

Every branch has two ends, and each end is called a *slot*: an inner node has three, and a tip has one. Inner
node k has the slots 3k, 3k + 1 and 3k + 2. The tips' slots come after those, in the order of the alignment's
rows. The tree is just a record of which slot is joined to which, so a move rejoins slots and renumbers none.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ratescape.data.tree import Tree
from ratescape.runtime.arrays import Floats, Ints


class Move(NamedTuple):
    """One SPR move: prune a subtree, and regraft it in the middle of another branch.

    The subtree hangs across the branch from `slot`. That slot's node travels with it, and becomes the new
    point of attachment. `path` is the route from the new place back to the old, as the slot by which the
    subtree left each node on its way, so `path[0]` is the near end of the branch that receives it::

        subtree                              first neighbour
               \\                            /
                moved node ------- path[0]'s node
               /                            \\
        far side                             second neighbour

    `lengths` are fitted for those five branches: the subtree's, the far side's, the two neighbours', and the
    middle one. `gain` is the approximate rise in log-likelihood.
    """

    gain: float
    slot: int
    path: list[int]
    lengths: list[float]

    @property
    def nodes(self) -> set[int]:
        """The inner nodes that the move touches or passes."""
        return {slot // 3 for slot in [self.slot, *self.path]}


def _other_slots(slot: int) -> tuple[int, int]:
    """The other two slots of the same inner node, in cyclic order."""
    node = slot - slot % 3
    return node + (slot + 1) % 3, node + (slot + 2) % 3


@dataclass(frozen=True, eq=False)
class Links:
    """The tree. Both arrays are (slots,), and n taxa have 4n - 6 slots.

    `across[slot]` is the slot at the other end of the branch, and `lengths[slot]` is that branch's length.
    """

    across: Ints
    lengths: Floats

    @classmethod
    def unjoined(cls, taxa: int) -> "Links":
        return cls(np.zeros(4 * taxa - 6, dtype=np.int64), np.zeros(4 * taxa - 6))

    @property
    def first_tip(self) -> int:
        """The first tip's slot, which is also the number of inner slots."""
        return 3 * (len(self.across) - 2) // 4

    def connect(self, one: Ints | int, other: Ints | int, length: Floats | float) -> None:
        """Join slots by a branch of this length, in place."""
        self.across[one], self.across[other] = other, one
        self.lengths[one] = self.lengths[other] = length

    def moved(self, moves: Sequence[Move]) -> "Links":
        """A new tree, with the moves made. No two of them may share a node."""
        new = Links(self.across.copy(), self.lengths.copy())
        across, lengths = new.across, new.lengths
        for move in moves:
            (one, other), target = _other_slots(move.slot), move.path[0]
            # Close the gap that the node leaves, and then insert it into the target branch.
            new.connect(across[one], across[other], lengths[one] + lengths[other])
            new.connect(other, across[target], 0.0)
            new.connect(one, target, 0.0)
            for slot, length in zip(
                [move.slot, other, *_other_slots(target), target], move.lengths, strict=True
            ):
                new.connect(slot, across[slot], length)
        return new

    def around(self, slots: Ints, branches: int) -> Ints:
        """The slots of the inner nodes within so many branches of the nodes of `slots`."""
        for _ in range(branches + 1):
            near = (3 * np.unique(slots[slots < self.first_tip] // 3)[:, None] + np.arange(3)).ravel()
            slots = np.append(near, self.across[near])
        return near

    def upward(self) -> Ints:
        """Rooting the tree at inner node 0: for every other node, its slot on the branch to its parent.

        The tips come first, in order. Inner nodes follow in post-order, children before their parents.
        """
        across, first_tip = self.across.tolist(), self.first_tip
        inner, waiting = [], across[:3]
        while waiting:
            if (slot := waiting.pop()) < first_tip:
                inner.append(slot)
                waiting += [across[onward] for onward in _other_slots(slot)]
        return np.array([*range(first_tip, len(across)), *reversed(inner)])

    def tree(self, names: tuple[str, ...]) -> Tree:
        """The same tree as a `Tree`, whose node i is the one that has the slot `upward()[i]`."""
        upward = self.upward()
        position = np.full(len(names) - 2, len(upward))
        position[upward[len(names) :] // 3] = np.arange(len(names), len(upward))
        parents = position[self.across[upward] // 3]
        return Tree(names, np.append(parents, -1), np.append(self.lengths[upward], 0.0))
