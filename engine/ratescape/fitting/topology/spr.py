"""Kernels that find each subtree's best SPR move (subtree pruning and regrafting).

The subtree is first tried in the middle of nearby branches, with no length changed. The best few places then
have their five surrounding branches fitted. A *gain* is the approximate rise in log-likelihood.

Throughout, `across` and `lengths` (slots,) are the tree, as in `links.py`. `partials` (slots, tiles, 4, 8)
holds for each slot the partial of its own side of its branch. See `approximate_likelihood.py` for `tiles`.
"""

from typing import NamedTuple

import numpy as np

from ratescape.fitting.topology.approximate_likelihood import Tiles, fit_branch, join, make_probe, probe_gain
from ratescape.runtime.arrays import Bytes, Floats, Ints, Singles
from ratescape.runtime.jit import inline_kernel, kernel
from ratescape.runtime.simd import WIDTH, load, store

# Tuning values. No derivation is recorded for them: take them as found by trial.
MAX_PLACES = 128  # the most places that one subtree visits
_HOPELESS = 25.0  # the walk goes no further from a place that loses this much log-likelihood
_PLACES_FITTED = 2  # how many of the best places get their lengths fitted, besides the interchanges
_QUARTET_TURNS = 6  # a turn fits the three branches at one of the quartet's two inner nodes


class Scratch(NamedTuple):
    """One thread's working arrays, which every kernel that takes them writes to.

    A *place* is a branch that the walk has reached. Places 0 and 1 are the two directions along the branch
    that closes up when the subtree is pruned.

    behind     (places, tiles, 4, 8)  the partial at the place's near end, without the subtree
    near, far  (tiles, 4, 8)          two partials for intermediate results
    weights    (tiles, 8)             from `make_probe`
    factors    (3, tiles, 8)          for `fit_branch`
    exits      (places,)              the slot at the place's near end
    previous   (places,)              the place from which the walk came
    lengths    (places,)              the length of the place's branch
    gains      (places,)              the gain from regrafting there, before any length is fitted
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
    """The next slot of the same inner node, in cyclic order."""
    return slot - 2 if slot % 3 == 2 else slot + 1


@inline_kernel
def _best(values: Floats, count: int) -> int:
    """The index of the largest of the first `count` gains in `values`, or -1 if all are hopeless."""
    best, floor = -1, -_HOPELESS
    for index in range(count):
        if values[index] > floor:
            best, floor = index, values[index]
    return best


@kernel
def fill_partials(
    tiles: Tiles, states: Bytes, across: Ints, lengths: Floats, slots: Ints, partials: Singles
) -> None:
    """Write `partials[slot]` for each of `slots`, which must come after the two that it is made from.

    `states` (taxa, patterns) has one bit for each base that a tip may have.
    """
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
    """Try the subtree across from `slot` in branch after branch, always going on from the best so far.

    Writes the places to `scratch`, and returns how many were reached.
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
    """Fit the five branches of a quartet, and return its gain.

    `ends` are four partials, paired as (0, 1 | 2, 3), and 0 is the subtree. `lengths` (5,) holds their
    branches and then the middle one, and is written to. Each starts from at least `shortest`. The fit gives
    up once two more turns like the last would leave the gain below `to_beat`.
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
    for turn in range(_QUARTET_TURNS):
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
    """Find the best move of the subtree across from each of `slots` (n,). `shortest` is for `fit_quartet`.

    `gains` (n,) comes in as the least gain of interest. Where a move beats that, the fields of its `Move` are
    written to `gains`, to `paths` (n, places), where -1 ends a path, and to `new_lengths` (n, 5).
    """
    exits, previous, trial = scratch.exits, scratch.previous, np.empty(5)
    for index, slot in enumerate(slots):
        found = walk(tiles, across, lengths, partials, slot, scratch)
        # Places 2 and 3 are nearest-neighbour interchanges. A good one can look hopeless until its lengths
        # are fitted, so they always are: from the lower slot of the inner branch only, to save repeats.
        interchanges = 2 if exits[0] < across[exits[0]] < 3 * (len(across) - 2) // 4 else 0
        for attempt in range(interchanges + _PLACES_FITTED):
            place = 2 + attempt if attempt < interchanges else _best(scratch.gains, found)
            if place < 0:
                break
            scratch.gains[place], target, last = -np.inf, exits[place], previous[place]
            entry = across[exits[last]]
            # Which of the quartet's ends 2 and 3 leads back to where the subtree was pruned.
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
