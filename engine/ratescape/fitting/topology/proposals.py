"""Proposes SPR moves, by running the kernels of `spr.py` within the limits on memory and threads."""

import math
from collections.abc import Generator
from functools import partial

import numpy as np

from ratescape.data.alignment import MISSING
from ratescape.data.patterns import Patterns
from ratescape.fitting.topology.approximate_likelihood import Tiles, lay_tiles
from ratescape.fitting.topology.links import Links, Move
from ratescape.fitting.topology.spr import MAX_PLACES, Scratch, best_regrafts, fill_partials
from ratescape.runtime.arrays import Floats, Ints, Singles
from ratescape.runtime.simd import WIDTH
from ratescape.runtime.threads import parallel_map, threads_within_memory
from ratescape.site_models.estimate import Estimate

_TILE_BYTES = 4 * WIDTH * 4  # bases x patterns x bytes in a single
# Tuning values. No derivation is recorded for them: take them as found by trial.
CLASSES = 4  # of the FreeRate model under which the search runs
MIN_GAIN = 0.02  # in log-likelihood, for a move to be proposed
_CHEAP_TILES = 200  # this many cost so little that no class need be dropped to save memory
_TILES_PER_GROUP, _EXTRA_TILES_TIMES_TAXA = 1.1, 40  # a group gets 1.1 + 40 / taxa tiles on average
# Work is counted in slots x tiles. Filling one takes about 30 ns and searching one 1 µs, so a step between
# two reports of progress lasts 0.01 s to 0.1 s, and a task is long enough to hand to another thread.
_FILLED_IN_A_STEP = 300_000
_SEARCHED_IN_A_TASK = 5_000
_SEARCHED_IN_A_STEP = 100_000


class Proposer:
    """Proposes moves for one alignment. Its buffers are reused, since fresh memory is slow to touch."""

    def __init__(self, patterns: Patterns) -> None:
        self._states = np.array(patterns.states, order="C")
        # A pattern with only one observed base has the same likelihood on every tree, so it is left out.
        self._counts = patterns.counts * ((self._states != MISSING).sum(axis=0, dtype=np.int32) > 1)
        self._shortest = 0.5 / patterns.n_sites
        taxa, groups = len(patterns.names), math.ceil(np.count_nonzero(self._counts) / WIDTH)
        self._slots, self._places = 4 * taxa - 6, min(MAX_PLACES, 2 * taxa)
        # The more taxa, the surer each pattern's class, and the less is lost by leaving out the others.
        allowed = int(groups * (_TILES_PER_GROUP + _EXTRA_TILES_TIMES_TAXA / taxa))
        self._max_tiles = min(CLASSES * groups, max(allowed, _CHEAP_TILES))
        self._bytes_per_thread = (self._places + 3) * self._max_tiles * _TILE_BYTES
        self._buffer: Singles | None = None
        self._idle: list[Singles] = []

    @property
    def size(self) -> int:
        """Slots x tiles, at most."""
        return self._slots * self._max_tiles

    @property
    def memory_bytes(self) -> int:
        """On one thread."""
        return self._slots * self._max_tiles * _TILE_BYTES + self._bytes_per_thread

    def propose(
        self, links: Links, estimate: Estimate, slots: Ints, emphasis: Floats | float = 1.0
    ) -> Generator[None, None, list[Move]]:
        """The best move of each of `slots` that has a good one, best first. Pauses often.

        `emphasis` multiplies the count of each pattern.
        """
        if not self._max_tiles:
            return []
        tiles = lay_tiles(estimate, self._counts * emphasis, self._max_tiles)
        n_tiles = len(tiles.classes)
        if self._buffer is None:
            self._buffer = self._allocate(self._slots)
        partials = _shaped(self._buffer, self._slots, n_tiles)
        upward = links.upward()
        order = np.append(upward, links.across[upward[::-1]])
        for part in _split(order, _FILLED_IN_A_STEP // n_tiles):
            fill_partials(tiles, self._states, links.across, links.lengths, part, partials)
            yield

        moves: list[Move] = []
        # Neighbouring slots read the same partials, which are then still in the cache.
        in_order = np.append(upward[len(self._states) :] // 3, 0)[:, None] * 3 + np.arange(3)
        tasks = _split(in_order[np.isin(in_order, slots)], _SEARCHED_IN_A_TASK // n_tiles)
        threads = threads_within_memory(self.memory_bytes, self._bytes_per_thread)
        at_once = max(_SEARCHED_IN_A_STEP // max(_SEARCHED_IN_A_TASK, n_tiles), threads)
        for start in range(0, len(tasks), at_once):
            batch = tasks[start : start + at_once]
            for found in parallel_map(partial(self._search, tiles, links, partials), batch, threads=threads):
                moves += found
            yield
        return sorted(moves, reverse=True)

    def _search(self, tiles: Tiles, links: Links, partials: Singles, slots: Ints) -> list[Move]:
        places = self._places
        try:
            buffer = self._idle.pop()
        except IndexError:
            buffer = self._allocate(places + 3)
        room = _shaped(buffer, places + 3, len(tiles.classes))
        factors = room[-1].reshape(4, -1, WIDTH)
        indices, numbers = np.empty((2, places), dtype=np.int64), np.empty((2, places))
        scratch = Scratch(room[:places], room[-3], room[-2], factors[3], factors[:3], *indices, *numbers)
        gains, lengths = np.full(len(slots), MIN_GAIN), np.empty((len(slots), 5))
        paths = np.empty((len(slots), places), dtype=np.int64)
        best_regrafts(
            tiles,
            links.across,
            links.lengths,
            partials,
            self._shortest,
            scratch,
            slots,
            gains,
            paths,
            lengths,
        )
        self._idle.append(buffer)
        return [
            Move(float(gain), int(slot), path[: (path < 0).argmax()].tolist(), new_lengths.tolist())
            for gain, slot, path, new_lengths in zip(gains, slots, paths, lengths, strict=True)
            if gain > MIN_GAIN
        ]

    def _allocate(self, partials: int) -> Singles:
        """Room for this many partials, starting on a cache line of 64 bytes."""
        buffer = np.empty(partials * self._max_tiles * 4 * WIDTH + 16, dtype=np.float32)
        return buffer[-buffer.ctypes.data % 64 // 4 :]


def _shaped(buffer: Singles, partials: int, tiles: int) -> Singles:
    return buffer[: partials * tiles * 4 * WIDTH].reshape(partials, tiles, 4, WIDTH)


def _split(slots: Ints, size: int) -> list[Ints]:
    return np.array_split(slots, math.ceil(len(slots) / max(size, 1)))
