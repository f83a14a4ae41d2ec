"""Felsenstein pruning over a whole alignment, and the derivatives of the likelihood by everything.

It knows no model. A class of sites is a row of times, one for each branch, and Q is a spectrum.
"""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import accumulate, pairwise
from typing import NamedTuple, TypeVar

import numpy as np

from ratescape.data.patterns import Patterns
from ratescape.data.tree import Tree
from ratescape.likelihood import passes
from ratescape.likelihood.curves import Expectation
from ratescape.likelihood.repeats import Block, find_repeats
from ratescape.likelihood.traversal import plan_traversal
from ratescape.models.substitution import Spectrum
from ratescape.runtime.arrays import Floats, Ints
from ratescape.runtime.errors import InputError
from ratescape.runtime.threads import parallel_map, threads_within_memory

# Longer blocks repeat more, but the entries of a few nodes should fit in the second-level cache.
BLOCK_PATTERNS = 8192
# Finding repeats reserves 3 bytes for each node x pattern cell of a block.
BLOCK_CELLS = 64_000_000
# A pass down takes 36 bytes on each thread for each entry of a block.
BLOCK_ENTRIES = 4_000_000
# A task is worth handing to another thread from about this many entries.
TASK_ENTRIES = 30_000
# Bounds the memory of a pass down with the hundreds of classes of a quadrature.
CLASSES_AT_ONCE = 32
Output = TypeVar("Output")


class Gradient(NamedTuple):
    """Derivatives of the log-likelihood.

    `by_time` is (classes, branches). `class_counts` is by the log of each weight.
    `by_q` (4, 4) takes the entries of Q one at a time, and `by_root_freqs` holds Q fixed.
    """

    log_likelihood: float
    class_counts: Floats
    by_time: Floats
    by_q: Floats
    by_root_freqs: Floats


def estimated_memory(patterns: Patterns, classes: int) -> int:
    """Bytes for a fit and its files on one thread, if nothing repeats."""
    n_nodes, n_patterns = 2 * len(patterns.names), len(patterns.counts)
    table_rows = 80 + 6 * len(patterns.names) ** 0.5
    per_pattern = 3 * n_nodes + 20 * table_rows + 32 * classes
    per_site = 3 * len(patterns.names) + 64  # while columns are sorted into patterns
    shared = n_patterns * per_pattern + len(patterns.of_site) * per_site + 32 * n_nodes * classes
    return int(shared + _workspace_memory(patterns))


def _workspace_memory(patterns: Patterns) -> int:
    n_nodes = 2 * len(patterns.names)
    return 18 * min(n_nodes * len(patterns.counts), 2 * BLOCK_ENTRIES) + 512 * n_nodes


class _Workspace:
    """One thread's buffers. They are reused, because fresh pages cost more than the pass itself."""

    def __init__(self, entries: int, stacked_entries: int) -> None:
        self.messages = _aligned(entries)
        self.scales = np.empty(entries, dtype=np.int32)
        self.outside = _aligned(stacked_entries)


def _spans(start: int, stop: int, parts: int) -> list[tuple[int, int]]:
    return list(pairwise(start + (stop - start) * part // parts for part in range(parts + 1)))


def _aligned(rows: int) -> Floats:
    buffer = np.empty(4 * rows + 8)
    skip = -buffer.ctypes.data % 64 // 8
    return buffer[skip : skip + 4 * rows].reshape(rows, 4)


class TreeLikelihood:
    """An alignment's patterns on a topology with the same names. Safe to share between threads.

    `times` is always (classes, branches), with the branches of the unrooted tree in the order of `traversal`.
    """

    def __init__(self, patterns: Patterns, tree: Tree) -> None:
        if tuple(sorted(tree.names)) != patterns.names or tree.n_tips < 2:
            raise InputError(
                f"{tree.source}: the tree needs the alignment's names, and at least two of them."
            )
        self.patterns = patterns
        self.counts = patterns.counts
        self.traversal = plan_traversal(tree, patterns)
        self._real_nodes = np.flatnonzero(self.traversal.branches >= 0)

        size = min(BLOCK_PATTERNS, max(BLOCK_CELLS // len(self.traversal.rows), 64))
        spans = _spans(0, len(self.counts), -(-len(self.counts) // size))
        self._blocks = [block for blocks in parallel_map(self._blocks_for, spans) for block in blocks]
        self._offsets = [0, *accumulate(int(block.sizes[-1]) for block in self._blocks)]
        assert self._offsets[-1] == len(self.counts), "patterns must be distinct"
        self._entries = [int(block.sizes.sum()) for block in self._blocks]
        self._stacked_entries = max(int((block.stacked + block.sizes).max()) for block in self._blocks)
        self._workspaces: list[_Workspace] = []

    def _blocks_for(self, span: tuple[int, int]) -> list[Block]:
        """One block, or several on a tree with so few repeats that one would take too much memory."""
        block = find_repeats(self.traversal, self.patterns.states[:, slice(*span)])
        parts = min(-(-int(block.sizes.sum()) // BLOCK_ENTRIES), span[1] - span[0])
        if parts == 1:
            return [block]
        return [
            find_repeats(self.traversal, self.patterns.states[:, slice(*part)])
            for part in _spans(*span, parts)
        ]

    def log_likelihoods(self, spectrum: Spectrum, times: Floats) -> Floats:
        """(classes, patterns): the log-likelihood of each pattern in each class."""
        return self._root_values(spectrum, self._by_node(times), logarithm=True)[0]

    def gradient(self, spectrum: Spectrum, times: Floats, weights: Floats) -> Gradient | None:
        """One pass up and one down. None if some site is impossible."""
        eigenvalues, projectors, transposed, freqs = spectrum

        def chain(times: Floats, _: Floats, slopes: Floats) -> tuple[Floats, ...]:
            by_time, by_modes = np.empty_like(times), np.zeros((len(times), 4, 4, 4, 4))
            passes.chain_to_times_and_q(eigenvalues, projectors, times, slopes, by_time, by_modes)
            return by_time, by_modes, slopes[:, -1].diagonal(axis1=1, axis2=2).copy()

        log_likelihood, sums = self._differentiate(spectrum, self._by_node(times), weights, chain)
        if not sums:
            return None
        by_time, by_modes, root_counts = sums
        modes = np.concatenate([transposed, freqs[None, :, None].repeat(4, axis=2)])
        return Gradient(
            log_likelihood,
            root_counts.sum(axis=1),
            by_time.take(self._real_nodes, axis=1),
            (modes[:, None] @ by_modes.sum(axis=0) @ modes).sum(axis=(0, 1)),
            root_counts.sum(axis=0) / freqs,
        )

    def expectation(self, spectrum: Spectrum, times: Floats, weights: Floats) -> Expectation:
        times = self._by_node(times)
        log_likelihood, sums = self._differentiate(
            spectrum, times, weights, lambda _, matrices, slopes: (slopes * matrices.swapaxes(2, 3),)
        )
        counts = sums[0] if sums else np.zeros((*times.shape, 4, 4))
        return Expectation(
            log_likelihood, counts[:, -1].sum(axis=(1, 2)), counts.take(self._real_nodes, axis=1)
        )

    def _by_node(self, times: Floats) -> Floats:
        """(classes, nodes): the time on the branch above each node, which is 0 where there is none."""
        by_node = np.zeros((len(times), len(self.traversal.branches)))
        by_node[:, self._real_nodes] = times
        return by_node

    def _root_values(self, spectrum: Spectrum, times: Floats, *, logarithm: bool) -> tuple[Floats, Ints]:
        """Either the log-likelihoods, or the scaled likelihoods and how often each was rescaled."""
        model = spectrum.eigenvalues, spectrum.transposed_projectors, spectrum.freqs
        values = np.empty((len(times), len(self.counts)))
        lifts = np.empty(values.shape, dtype=np.int32)

        def work(index: int, rates: slice, space: _Workspace) -> None:
            start, stop = self._offsets[index : index + 2]
            buffers = space.messages, space.scales
            passes.root_values(
                self._blocks[index], *model, times[rates], *buffers, start, values[rates], lifts[rates]
            )
            if logarithm:
                with np.errstate(divide="ignore"):
                    part = values[rates, start:stop]
                    np.log(part, out=part)
                    part += passes.LOG_SMALL * lifts[rates, start:stop]

        self._run(work, 0, len(times))
        return values, lifts

    def _differentiate(
        self,
        spectrum: Spectrum,
        times: Floats,
        weights: Floats,
        reduce: Callable[[Floats, Floats, Floats], tuple[Floats, ...]],
    ) -> tuple[float, list[Floats]]:
        """The log-likelihood and, if finite, `reduce(times, matrices, slopes)` summed over blocks."""
        values, lifts = self._root_values(spectrum, times, logarithm=False)
        seeds = np.empty_like(values)
        log_likelihood = passes.mix_classes(values, lifts, weights, self.counts, seeds)
        if not math.isfinite(log_likelihood):
            return log_likelihood, []
        model = spectrum.eigenvalues, spectrum.transposed_projectors, spectrum.freqs

        def work(index: int, classes: slice, space: _Workspace) -> tuple[Floats, ...]:
            matrices, slopes = np.empty((2, *times[classes].shape, 4, 4))
            data = times[classes], seeds[classes], self._offsets[index]
            buffers = space.messages, space.scales, space.outside
            passes.matrix_slopes(self._blocks[index], *model, *data, *buffers, matrices, slopes)
            return reduce(times[classes], matrices, slopes)

        sums: list[Floats] = []
        for first in range(0, len(times), CLASSES_AT_ONCE):
            for classes, parts in self._run(work, first, min(first + CLASSES_AT_ONCE, len(times))):
                sums = sums or [np.zeros((len(times), *part.shape[1:])) for part in parts]
                for total, part in zip(sums, parts, strict=True):
                    total[classes] += part
        return log_likelihood, sums

    def _run(
        self, work: Callable[[int, slice, _Workspace], Output], first_rate: int, end_rate: int
    ) -> list[tuple[slice, Output]]:
        """`work` on each block and some rates. Tasks and their order owe nothing to the number of threads."""
        tasks = []
        for index, entries in enumerate(self._entries):
            size = -(-TASK_ENTRIES // entries)
            tasks += [
                (index, slice(rate, min(rate + size, end_rate))) for rate in range(first_rate, end_rate, size)
            ]

        def run(task: tuple[int, slice]) -> tuple[slice, Output]:
            with self._workspace() as space:
                return task[1], work(*task, space)

        if len(tasks) == 1:  # a pass this small takes less time than planning threads
            return parallel_map(run, tasks)
        needed = estimated_memory(self.patterns, end_rate)
        return parallel_map(
            run, tasks, threads=threads_within_memory(needed, _workspace_memory(self.patterns))
        )

    @contextmanager
    def _workspace(self) -> Iterator[_Workspace]:
        try:
            space = self._workspaces.pop()
        except IndexError:
            space = _Workspace(max(*self._entries, self._stacked_entries), self._stacked_entries)
        yield space
        self._workspaces.append(space)
