"""An unrooted binary tree that is cheap to rearrange.

Each end of a branch is a *slot*. Inner node k owns slots 3k, 3k + 1 and 3k + 2; the tips' slots follow, in
the order of the patterns' rows. Slots keep their numbers through every move.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ratescape.data.tree import Tree
from ratescape.runtime.arrays import Floats, Ints


class Move(NamedTuple):
    """Take the node of `slot`, with the subtree across from that slot, to the branch at `path[0]`.

    `path` holds the slot by which the way there leaves each node, last first. `lengths` is for the subtree,
    the far end of that branch, the two slots that follow `path[0]`, and `path[0]` itself.
    """

    gain: float
    slot: int
    path: list[int]
    lengths: list[float]

    @property
    def nodes(self) -> set[int]:
        return {slot // 3 for slot in [self.slot, *self.path]}


def _following(slot: int) -> tuple[int, int]:
    node = slot - slot % 3
    return node + (slot + 1) % 3, node + (slot + 2) % 3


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

    def moved(self, moves: Sequence[Move]) -> "Links":
        """A new tree. No two of the moves may share a node."""
        new = Links(self.across.copy(), self.lengths.copy())
        across, lengths = new.across, new.lengths
        for move in moves:
            (one, other), target = _following(move.slot), move.path[0]
            new.connect(across[one], across[other], lengths[one] + lengths[other])
            new.connect(other, across[target], 0.0)
            new.connect(one, target, 0.0)
            for slot, length in zip(
                [move.slot, other, *_following(target), target], move.lengths, strict=True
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
        """For each node but inner node 0, its slot that leads there. Tips in order, then children first."""
        across, first_tip = self.across.tolist(), self.first_tip
        inner, waiting = [], across[:3]
        while waiting:
            if (slot := waiting.pop()) < first_tip:
                inner.append(slot)
                waiting += [across[onward] for onward in _following(slot)]
        return np.array([*range(first_tip, len(across)), *reversed(inner)])

    def tree(self, names: tuple[str, ...]) -> Tree:
        """Node i lies below the branch of `upward()[i]`."""
        upward = self.upward()
        position = np.full(len(names) - 2, len(upward))
        position[upward[len(names) :] // 3] = np.arange(len(names), len(upward))
        parents = position[self.across[upward] // 3]
        return Tree(names, np.append(parents, -1), np.append(self.lengths[upward], 0.0))
