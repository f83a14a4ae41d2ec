"""An unrooted binary tree that is cheap to rearrange.

Each end of a branch is a *slot*. Inner node k owns slots 3k, 3k + 1 and 3k + 2; the tips' slots follow, in
the order of the patterns' rows. Slots keep their numbers through every move.
"""

from dataclasses import dataclass

import numpy as np

from ratescape.data.tree import Tree
from ratescape.runtime.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class Links:
    """`across[slot]` is the other end of the slot's branch. Both ends hold its length."""

    across: Ints
    lengths: Floats

    @classmethod
    def unjoined(cls, taxa: int) -> "Links":
        return cls(np.zeros(4 * taxa - 6, dtype=np.int64), np.zeros(4 * taxa - 6))

    @property
    def first_tip(self) -> int:
        return 3 * (len(self.across) - 2) // 4

    def connect(self, one: Ints | int, other: Ints | int, length: Floats | float) -> None:
        self.across[one], self.across[other] = other, one
        self.lengths[one] = self.lengths[other] = length

    def upward(self) -> Ints:
        """For each node but inner node 0, its slot that leads there. Tips in order, then children first."""
        across, first_tip = self.across.tolist(), self.first_tip
        inner = [slot for slot in across[:3] if slot < first_tip]
        for slot in inner:
            node = slot - slot % 3
            inner += [end for end in across[node : node + 3] if end < first_tip and across[end] != slot]
        return np.array([*range(first_tip, len(across)), *reversed(inner)])

    def tree(self, names: tuple[str, ...]) -> Tree:
        """Node i lies below the branch of `upward()[i]`."""
        upward = self.upward()
        position = np.full(len(names) - 2, len(upward))
        position[upward[len(names) :] // 3] = np.arange(len(names), len(upward))
        parents = position[self.across[upward] // 3]
        return Tree(names, np.append(parents, -1), np.append(self.lengths[upward], 0.0))
