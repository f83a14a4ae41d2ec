"""Site curves on a tree, and the derivatives of the likelihood by everything."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import copy
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from ratescape.data.patterns import Patterns
from ratescape.data.tree import Tree
from ratescape.likelihood import passes
from ratescape.likelihood.curves import Expectation
from ratescape.likelihood.repeats import Block, find_repeats
from ratescape.likelihood.traversal import plan_traversal
from ratescape.models.rates import RateDistribution
from ratescape.models.substitution import SubstitutionModel
from ratescape.runtime.arrays import Floats, Ints
from ratescape.runtime.errors import InputError
from ratescape.runtime.threads import parallel_map, thread_count

# Longer blocks repeat more, but the entries of a few nodes should fit in the second-level cache.
BLOCK_PATTERNS = 8192
# On a tree with few repeats, this many node x pattern cells take 160 MB on each thread.
BLOCK_CELLS = 8_000_000
# A task is worth handing to another thread from about this many entries.
TASK_ENTRIES = 30_000


@dataclass(frozen=True)
class Gradient:
    """Derivatives of the log-likelihood.

    `by_time` is (classes, branches), by rate x length. `class_counts` is by the log of each weight.
    `by_q` (4, 4) takes the entries of Q one at a time, and `by_root_freqs` holds Q fixed.
    """

    log_likelihood: float
    class_counts: Floats
    by_time: Floats
    by_q: Floats
    by_root_freqs: Floats


def estimated_memory(patterns: Patterns, classes: int) -> int:
    """Bytes for a fit and its site table if nothing repeats: the links, the workspaces and the tables."""
    n_nodes, n_patterns = 2 * len(patterns.names), len(patterns.counts)
    workspace = 18 * min(n_nodes * n_patterns, BLOCK_CELLS) + 128 * n_nodes
    table_rows = 80 + 6 * len(patterns.names) ** 0.5
    per_pattern = 3 * n_nodes + 12 * table_rows + 32 * classes
    return int(thread_count() * workspace + n_patterns * per_pattern + 150 * n_nodes * classes)


class _Workspace:
    """One thread's buffers. They are reused, because fresh pages cost more than the pass itself."""

    def __init__(self, entries: int, stacked_entries: int) -> None:
        self.messages = _aligned(entries)
        self.scales = np.empty(entries, dtype=np.int32)
        self.outside = _aligned(stacked_entries)


def _aligned(rows: int) -> Floats:
    buffer = np.empty(4 * rows + 8)
    skip = -buffer.ctypes.data % 64 // 8
    return buffer[skip : skip + 4 * rows].reshape(rows, 4)


class TreeCurves:
    """The curves of an alignment's patterns on a tree with the same names. Safe to share between threads.

    `lengths` holds the branches of the unrooted tree, in the order of `traversal`.
    """

    def __init__(self, patterns: Patterns, tree: Tree, model: SubstitutionModel) -> None:
        if tuple(sorted(tree.names)) != patterns.names or tree.n_tips < 2:
            raise InputError(
                f"{tree.source}: the tree needs the alignment's names, and at least two of them."
            )
        self.patterns = patterns
        self.counts = patterns.counts
        self.model = model
        self.traversal = plan_traversal(tree, patterns.names)
        self.lengths = self.traversal.gather(tree)
        self._real_nodes = np.flatnonzero(self.traversal.branches >= 0)

        n_patterns, n_nodes = len(self.counts), len(self.traversal.rows)
        n_blocks = -(-n_patterns // min(BLOCK_PATTERNS, max(BLOCK_CELLS // n_nodes, 64)))
        self._offsets = [n_patterns * index // n_blocks for index in range(n_blocks + 1)]
        self._blocks = parallel_map(
            lambda span: find_repeats(self.traversal, patterns.states[:, span[0] : span[1]]),
            list(pairwise(self._offsets)),
        )
        self._entries = [int(block.sizes.sum()) for block in self._blocks]
        self._stacked_entries = max(int((block.stacked + block.sizes).max()) for block in self._blocks)
        self._workspaces: list[_Workspace] = []

    def at(self, model: SubstitutionModel | None = None, lengths: Floats | None = None) -> "TreeCurves":
        """The same data and topology with another model or other lengths. Costs nothing."""
        moved = copy(self)
        moved.model = model or self.model
        moved.lengths = self.lengths if lengths is None else lengths
        return moved

    @property
    def entries(self) -> int:
        """The work of one pass for one rate, in entries of a few nanoseconds each."""
        return sum(self._entries)

    def log_curves(self, rates: ArrayLike) -> Floats:
        values, _, _ = self._root_values(self._times(rates), logarithm=True)
        return values

    def log_derivatives(self, rates: Floats) -> Floats:
        """By central differences, which cost less than a pass down and keep the patterns apart."""
        step = 1e-3
        stencil = np.exp([[0.0], [step], [-step]]) * rates
        derivatives = self.log_curves(stencil).reshape(3, len(rates), -1)
        passes.difference(derivatives, step)
        return derivatives

    def gradient(self, rates: Floats, weights: Floats) -> Gradient | None:
        """One pass up and one down. None if some site is impossible."""
        times = self._times(rates)
        eigenvalues, projectors = self.model.spectrum
        shape = len(self._blocks), len(rates)
        by_time, by_modes = np.empty((*shape, times.shape[1])), np.zeros((*shape, 4, 4, 4, 4))
        by_root = np.empty((*shape, 4, 4))

        def chain(block: int, classes: slice, _: Floats, slopes: Floats) -> None:
            outputs = by_time[block, classes], by_modes[block, classes]
            passes.chain_to_times_and_q(eigenvalues, projectors, times[classes], slopes, *outputs)
            by_root[block, classes] = slopes[:, -1]

        log_likelihood = self._differentiate(times, weights, chain)
        if not np.isfinite(log_likelihood):
            return None
        root_counts = by_root.sum(axis=0).diagonal(axis1=1, axis2=2)
        modes = np.concatenate(
            [projectors.transpose(0, 2, 1), self.model.pi[None, :, None].repeat(4, axis=2)]
        )
        by_q = (modes[:, None] @ by_modes.sum(axis=(0, 1)) @ modes).sum(axis=(0, 1))
        return Gradient(
            log_likelihood,
            root_counts.sum(axis=1),
            by_time.sum(axis=0).take(self._real_nodes, axis=1),
            by_q,
            root_counts.sum(axis=0) / self.model.pi,
        )

    def expectation(self, distribution: RateDistribution) -> Expectation:
        rates, weights = distribution.arrays()
        times = self._times(rates)
        counts = np.zeros((len(self._blocks), *times.shape, 4, 4))

        def collect(block: int, classes: slice, matrices: Floats, slopes: Floats) -> None:
            counts[block, classes] = slopes * matrices.swapaxes(2, 3)

        log_likelihood = self._differentiate(times, weights, collect)
        total = counts.sum(axis=0)
        return Expectation(
            log_likelihood, total[:, -1].sum(axis=(1, 2)), total.take(self._real_nodes, axis=1)
        )

    def _times(self, rates: ArrayLike) -> Floats:
        """(rates, nodes): rate x the length of the branch above each node."""
        lengths = np.zeros(len(self.traversal.branches))
        lengths[self._real_nodes] = self.lengths
        return np.asarray(rates, dtype=float).reshape(-1, 1) * lengths

    def _root_values(self, times: Floats, *, logarithm: bool) -> tuple[Floats, Ints, Floats]:
        """Either the log curves, or what a pass down needs: scaled values, their lifts, and the matrices."""
        eigenvalues, projectors = self.model.spectrum
        model = eigenvalues, projectors.transpose(0, 2, 1).copy(), self.model.pi
        values = np.empty((len(times), len(self.counts)))
        lifts = np.empty(values.shape, dtype=np.int32)
        matrices = np.empty((0 if logarithm else len(times), times.shape[1], 4, 4))

        def work(index: int, block: Block, rates: slice, space: _Workspace) -> None:
            keeps_matrices = index == 0 and not logarithm
            own = matrices[rates] if keeps_matrices else np.empty((1, times.shape[1], 4, 4))
            start, stop = self._offsets[index : index + 2]
            passes.root_values(
                block,
                *model,
                times[rates],
                own,
                space.messages,
                space.scales,
                start,
                values[rates],
                lifts[rates],
            )
            if logarithm:
                with np.errstate(divide="ignore"):
                    part = values[rates, start:stop]
                    np.log(part, out=part)
                    part += passes.LOG_SMALL * lifts[rates, start:stop]

        self._run(work, len(times))
        return values, lifts, matrices

    def _differentiate(
        self, times: Floats, weights: Floats, use: Callable[[int, slice, Floats, Floats], None]
    ) -> float:
        """Return the log-likelihood, after calling `use(block, classes, matrices, slopes)` for each task."""
        values, lifts, matrices = self._root_values(times, logarithm=False)
        seeds = np.empty_like(values)
        log_likelihood = passes.mix_classes(values, lifts, weights, self.counts, seeds)

        def work(index: int, block: Block, classes: slice, space: _Workspace) -> None:
            own = matrices[classes]
            slopes = np.empty_like(own)
            buffers = space.messages, space.scales, space.outside
            passes.matrix_slopes(
                block, self.model.pi, own, seeds[classes], self._offsets[index], *buffers, slopes
            )
            use(index, classes, own, slopes)

        if np.isfinite(log_likelihood):
            self._run(work, len(times))
        return log_likelihood

    def _run(self, work: Callable[[int, Block, slice, _Workspace], None], n_rates: int) -> None:
        """Tasks write to separate places and are summed afterwards, so threads never change a result."""
        tasks = []
        for index, entries in enumerate(self._entries):
            n_tasks = min(n_rates, max(1, n_rates * entries // TASK_ENTRIES), 16)
            bounds = [n_rates * task // n_tasks for task in range(n_tasks + 1)] if n_rates else []
            tasks += [(index, slice(*span)) for span in pairwise(bounds)]

        def run(task: tuple[int, slice]) -> None:
            with self._workspace() as space:
                work(task[0], self._blocks[task[0]], task[1], space)

        parallel_map(run, tasks)

    @contextmanager
    def _workspace(self) -> Iterator[_Workspace]:
        try:
            space = self._workspaces.pop()
        except IndexError:
            space = _Workspace(max(*self._entries, self._stacked_entries), self._stacked_entries)
        yield space
        self._workspaces.append(space)
