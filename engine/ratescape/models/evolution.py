"""Evolving sites down a tree."""

import numpy as np

from ratescape.data.tree import Tree
from ratescape.models.rates import RateDistribution
from ratescape.models.substitution import SubstitutionModel, fill_transition
from ratescape.runtime.arrays import Bytes, Floats, Ints
from ratescape.runtime.jit import kernel

_LONGEST_TIME = 1e300


def evolve(
    model: SubstitutionModel,
    tree: Tree,
    rates: Floats,
    roots: Ints,
    generator: np.random.Generator,
    first_changes: Ints | None = None,
) -> Bytes:
    """(tips, sites): the states, as in an alignment, of sites that have these rates and bases at the root.

    Branches are visited from the last to the first. With `first_changes`, each site keeps its base until
    that branch, and changes on it.
    """
    if first_changes is None:
        first_changes = np.full(len(rates), tree.n_nodes)
    # In order of rate, each class needs only one transition matrix on each branch.
    order = np.argsort(rates, kind="stable")
    bases = np.empty((tree.n_nodes, len(rates)), dtype=np.uint8)
    bases[-1] = roots[order]
    branches = tree.parents.astype(np.int64), np.array(tree.lengths[:-1], dtype=float)
    _descend(*model.spectrum.modes, *branches, rates[order], first_changes[order], generator, bases)
    states = np.take(bases[: tree.n_tips], np.argsort(order), axis=1)
    return np.left_shift(1, states, out=states)


class ChangedSites:
    """Sites on which some branch's ends differ, drawn directly: on a short tree, hardly any others vary."""

    def __init__(self, model: SubstitutionModel, tree: Tree, distribution: RateDistribution) -> None:
        self._model, self._tree = model, tree
        self._rates, weights = distribution.arrays()
        eigenvalues, projectors = model.spectrum.modes
        times = np.minimum(np.outer(self._rates, tree.lengths[:-1]), _LONGEST_TIME)
        # These are (classes, branches, bases at the root).
        changes = np.clip(-np.expm1(times[..., None] * eigenvalues) @ np.einsum("kii->ki", projectors), 0, 1)
        reached = np.ones_like(changes)
        reached[:, :-1] = np.cumprod(1 - changes[:, :0:-1], axis=1)[:, ::-1]
        chances = weights[:, None, None] * model.pi * reached * changes
        self._shape, self._cumulative = chances.shape, np.cumsum(chances)

    def draw(self, sites: int, generator: np.random.Generator) -> Bytes:
        """(tips, sites)"""
        picks = np.searchsorted(self._cumulative, (1 - generator.random(sites)) * self._cumulative[-1])
        classes, branches, roots = np.unravel_index(picks, self._shape)
        return evolve(self._model, self._tree, self._rates[classes], roots, generator, branches)


@kernel
def _descend(
    eigenvalues: Floats,
    projectors: Floats,
    parents: Ints,
    lengths: Floats,
    rates: Floats,
    first_changes: Ints,
    generator: np.random.Generator,
    bases: Bytes,
) -> None:
    """Write `bases` (nodes, sites), as 0 to 3, from its last row, the root, down to the tips.

    `eigenvalues` (3,) and `projectors` (3, 4, 4) are those of Q's `Spectrum`. `parents` (nodes,) and
    `lengths` (nodes - 1,) are the tree, with children before parents. `rates` and `first_changes` are
    (sites,), and `generator` is advanced.
    """
    chances = np.empty((4, 4))
    for node in range(len(lengths) - 1, -1, -1):
        parent, rate = parents[node], -1.0
        for site in range(len(rates)):
            above = bases[parent, site]
            if node > first_changes[site]:
                bases[node, site] = above
                continue
            if rates[site] != rate:
                rate = rates[site]
                fill_transition(eigenvalues, projectors, min(rate * lengths[node], _LONGEST_TIME), chances)
            a, c, g, t = chances[above, 0], chances[above, 1], chances[above, 2], chances[above, 3]
            draw = generator.random()
            if node == first_changes[site]:
                a, c, g, t = a * (above != 0), c * (above != 1), g * (above != 2), t * (above != 3)
                draw *= a + c + g + t
            bases[node, site] = int(draw >= a) + int(draw >= a + c) + int(draw >= a + c + g)
