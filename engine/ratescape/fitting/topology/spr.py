"""Kernels that find, for each subtree, the best place to move it to (subtree pruning and regrafting)."""

from typing import NamedTuple

import numpy as np

from ratescape.fitting.topology.approximate_likelihood import Tiles, fit_branch, join, make_probe, probe_gain
from ratescape.runtime.arrays import Bytes, Floats, Ints, Singles
from ratescape.runtime.jit import inline_kernel, kernel
from ratescape.runtime.simd import WIDTH, load, store

MAX_PLACES = 128
# The walk turns back where the log-likelihood is this much lower than at home.
_HOPELESS = 25.0
_PLACES_FITTED = 2


class Scratch(NamedTuple):
    """One thread's room. A *place* is a branch that the walk has reached, from its `previous` place.

    The walk entered it by the slot `exits[place]`, and `behind[place]` is the partial of that slot without
    the subtree. Places 0 and 1 are the branch that the subtree leaves whole, in its two directions.
    """

    behind: Singles
    near: Singles
    far: Singles
    weights: Singles
    factors: Singles
    exits: Ints
    previous: Ints
    lengths: Floats
    gains: Floats


@inline_kernel
def _next(slot: int) -> int:
    return slot - 2 if slot % 3 == 2 else slot + 1


@inline_kernel
def _best(values: Floats, count: int) -> int:
    """The index of the largest of the first values, or -1 if all are hopeless."""
    best, floor = -1, -_HOPELESS
    for index in range(count):
        if values[index] > floor:
            best, floor = index, values[index]
    return best


@kernel
def fill_partials(
    tiles: Tiles, states: Bytes, across: Ints, lengths: Floats, slots: Ints, partials: Singles
) -> None:
    """`partials[slot]` sums up the tree on the slot's own side of its branch."""
    scales, first_tip = np.empty(tiles.counts.shape, np.float32), len(across) - len(states)
    for slot in slots:
        if slot < first_tip:
            one, other = across[_next(slot)], across[_next(_next(slot))]
            join(tiles, partials[one], lengths[one], partials[other], lengths[other], partials[slot], scales)
            continue
        row, partial = states[slot - first_tip], partials[slot]
        for tile in range(len(partial)):
            for column in range(WIDTH):
                state = row[np.uint64(tiles.patterns[tile, column])]
                for base in range(4):
                    partial[tile, base, column] = state >> base & 1


@kernel
def walk(tiles: Tiles, across: Ints, lengths: Floats, partials: Singles, slot: int, scratch: Scratch) -> int:
    """Try the subtree in the middle of branch after branch, always going on from the best so far.

    Returns the number of places reached.
    """
    behind, node, probe, weights, factors, exits, previous, spans, gains = scratch
    make_probe(tiles, partials[slot], partials[across[slot]], lengths[slot], probe, weights)
    first_tip, scales, waiting = 3 * (len(across) - 2) // 4, factors[0], np.empty(len(gains))
    sides = _next(slot), _next(_next(slot))
    for place in range(2):
        exits[place], spans[place] = sides[place], lengths[sides[0]] + lengths[sides[1]]
        gains[place], waiting[place] = -np.inf, np.inf
        source, copy = partials[across[sides[1 - place]]], behind[place]
        for row in range(4 * len(copy)):
            store(copy, row, load(source, row))
    found = len(sides)
    for _ in range(len(gains)):
        place = _best(waiting, found)
        if place < 0 or found == len(gains):
            break
        waiting[place], entry = -np.inf, across[exits[place]]
        ways = _next(entry), _next(_next(entry))
        for way in range(2 if entry < first_tip else 0):
            ahead, aside = across[ways[way]], across[ways[1 - way]]
            join(tiles, behind[place], spans[place], partials[aside], lengths[aside], behind[found], scales)
            join(tiles, behind[found], lengths[ahead] / 2, partials[ahead], lengths[ahead] / 2, node, scales)
            exits[found], previous[found], spans[found] = ways[way], place, lengths[ahead]
            gains[found] = waiting[found] = probe_gain(tiles, probe, node)
            found += 1
    return found


@kernel
def fit_quartet(
    tiles: Tiles,
    ends: tuple[Singles, ...],
    lengths: Floats,
    shortest: float,
    to_beat: float,
    scratch: Scratch,
) -> float:
    """The gain from ends (0, 1 | 2, 3), of which 0 is the subtree, once the five `lengths` are fitted.

    It starts from no less than `shortest`, and gives up when `to_beat` is out of reach.
    """
    near, far, factors = scratch.near, scratch.far, scratch.factors
    join(tiles, ends[2], lengths[2], ends[3], lengths[3], far, factors[1])
    join(tiles, ends[1], lengths[1], far, lengths[4], near, factors[2])
    size = len(near)
    for tile in range(size):
        scale = load(factors, size + tile) * load(factors, 2 * size + tile)
        store(factors, tile, load(scratch.weights, tile) / scale)
    for branch in range(5):
        lengths[branch] = max(lengths[branch], shortest)
    gain = -np.inf
    for turn in range(6):
        side = 2 * (turn % 2)
        join(tiles, ends[2 - side], lengths[2 - side], ends[3 - side], lengths[3 - side], far, factors[1])
        star, branches, before = (ends[side], ends[side + 1], far), (side, side + 1, 4), gain
        for end in range(3):
            one, other, branch = (end + 1) % 3, (end + 2) % 3, branches[end]
            join(
                tiles,
                star[one],
                lengths[branches[one]],
                star[other],
                lengths[branches[other]],
                near,
                factors[2],
            )
            lengths[branch], gain = fit_branch(tiles, near, star[end], factors, lengths[branch])
        if gain + 2 * (gain - before) < to_beat:
            break
    return gain


@kernel
def best_regrafts(
    tiles: Tiles,
    across: Ints,
    lengths: Floats,
    partials: Singles,
    shortest: float,
    scratch: Scratch,
    slots: Ints,
    gains: Floats,
    paths: Ints,
    new_lengths: Floats,
) -> None:
    """For each slot, the parts of its best `Move`, if that beats what `gains` holds. A path ends at -1."""
    exits, previous, trial = scratch.exits, scratch.previous, np.empty(5)
    for index, slot in enumerate(slots):
        found = walk(tiles, across, lengths, partials, slot, scratch)
        # Before its lengths are fitted an interchange can look hopeless, so each is fitted from one slot.
        interchanges = 2 if exits[0] < across[exits[0]] < 3 * (len(across) - 2) // 4 else 0
        for attempt in range(interchanges + _PLACES_FITTED):
            place = 2 + attempt if attempt < interchanges else _best(scratch.gains, found)
            if place < 0:
                break
            scratch.gains[place], target, last = -np.inf, exits[place], previous[place]
            entry = across[exits[last]]
            back = 2 if entry == _next(target) else 3
            aside = across[_next(entry) if back == 2 else _next(target)]
            pair = (
                (scratch.behind[last], partials[aside])
                if back == 2
                else (partials[aside], scratch.behind[last])
            )
            trial[0], trial[back], trial[5 - back] = lengths[slot], scratch.lengths[last], lengths[aside]
            trial[1] = trial[4] = lengths[target] / 2
            ends = partials[across[slot]], partials[across[target]], pair[0], pair[1]
            gain = fit_quartet(tiles, ends, trial, shortest, gains[index], scratch)
            if gain > gains[index]:
                gains[index], depth = gain, 0
                for branch in range(5):
                    new_lengths[index, branch] = trial[branch]
                while place >= 2:
                    paths[index, depth], place, depth = exits[place], previous[place], depth + 1
                paths[index, depth] = -1
