"""Felsenstein pruning: one pass up for the likelihood, and one pass down for all of its derivatives.

Patterns that agree below a node share one *entry* there (see `repeats.py`, which also defines `block`). An
entry's *partial* is the probability of the data below the node, given the node's base. Its *message* is the
same, given the parent's base. Each is one SIMD vector, with a lane for each base. To prevent underflow a
partial is *lifted*, or multiplied by LARGE, whenever all four values fall to SMALL.

matrices  (nodes, 4, 4)  the transposed transition matrix of the branch above each node
starts    (nodes,)       the row at which each node's entries begin: `block.kept` or `block.stacked`
messages  (entries, 4)   the true message is this times SMALL ** scales
scales    (entries,)     how many lifts the entry and all below it have had
"""

import numpy as np

from ratescape.likelihood.repeats import Block
from ratescape.runtime.arrays import Floats, Ints
from ratescape.runtime.jit import inline_kernel, kernel
from ratescape.runtime.simd import Double4, any_above, lane, load, splat, store

# Powers of 2 scale without rounding, and a product of a few values of this size still fits in a double.
SMALL = 2.0**-200
LARGE = 2.0**200
# The partial of a tip, for each set of bases that it may have.
TIP_PARTIALS = np.array([[states >> base & 1 for base in range(4)] for states in range(16)], dtype=float)


@inline_kernel
def combine(rows: tuple[Double4, Double4, Double4, Double4], weights: Double4) -> Double4:
    """A vector times a 4 x 4 matrix: the sum of its `rows`, each times one lane of `weights`."""
    total = rows[0] * splat(lane(weights, 0))
    total = rows[1] * splat(lane(weights, 1)) + total
    total = rows[2] * splat(lane(weights, 2)) + total
    return rows[3] * splat(lane(weights, 3)) + total


@inline_kernel
def rescaled(partial: Double4) -> tuple[Double4, int]:
    """The partial, lifted until some lane exceeds SMALL, and the number of lifts."""
    lifts = 0
    while not any_above(partial, SMALL) and any_above(partial, 0.0):
        partial = partial * splat(LARGE)
        lifts += 1
    return partial, lifts


@kernel
def _polytomy_partials(block: Block, node: int, starts: Ints, messages: Floats, scales: Ints) -> Floats:
    """The (entries, 4) partials of a `node` that has other than two children. Writes its `scales`.

    Each base keeps its own scale until the end. With thousands of children, a base could otherwise underflow
    on the first half of them, and yet be the likeliest once all are counted.
    """
    size = block.sizes[node]
    partials, lifts = np.ones((size, 4)), np.zeros((size, 4), np.int64)
    link = block.first_link[node]
    for index in range(block.first_child[node], block.first_child[node + 1]):
        for entry in range(size):
            source = starts[block.children[index]] + block.links[link + entry]
            for base in range(4):
                value = partials[entry, base] * messages[source, base]
                lifts[entry, base] += scales[source]
                while 0.0 < value <= SMALL:
                    value *= LARGE
                    lifts[entry, base] += 1
                partials[entry, base] = value
        link += size
    for entry in range(size):
        fewest = lifts[entry, 0] + (1 << 20)
        for base in range(4):
            if partials[entry, base] > 0.0:
                fewest = min(fewest, lifts[entry, base])
        for base in range(4):
            for _ in range(min(lifts[entry, base] - fewest, 6)):
                partials[entry, base] *= SMALL
        scales[starts[node] + entry] = fewest
    return partials


@kernel
def pass_up(block: Block, matrices: Floats, starts: Ints, messages: Floats, scales: Ints) -> None:
    """From the tips to the root, write `messages` and `scales` for every entry, at `starts[node] + entry`."""
    links = block.links
    for node in range(len(block.sizes)):
        size, link, start = block.sizes[node], block.first_link[node], starts[node]
        row = 4 * node
        matrix = (
            load(matrices, row),
            load(matrices, row + 1),
            load(matrices, row + 2),
            load(matrices, row + 3),
        )
        first = block.first_child[node]
        n_children = block.first_child[node + 1] - first
        if n_children == 2:
            left_start, right_start = starts[block.children[first]], starts[block.children[first + 1]]
            for entry in range(size):
                # Unsigned indices spare numba's test for negative ones.
                left = np.uint64(left_start + links[np.uint64(link + entry)])
                right = np.uint64(right_start + links[np.uint64(link + size + entry)])
                partial, lifts = rescaled(load(messages, left) * load(messages, right))
                store(messages, start + entry, combine(matrix, partial))
                scales[np.uint64(start + entry)] = scales[left] + scales[right] + lifts
        elif n_children == 0:
            for entry in range(size):
                store(messages, start + entry, combine(matrix, load(TIP_PARTIALS, links[link + entry])))
                scales[start + entry] = 0
        else:
            partials = _polytomy_partials(block, node, starts, messages, scales)
            for entry in range(size):
                store(messages, start + entry, combine(matrix, load(partials, entry)))


@kernel
def pass_down(
    block: Block,
    matrices: Floats,
    messages: Floats,
    scales: Ints,
    starts: Ints,
    outside: Floats,
    slopes: Floats,
) -> None:
    """From the root to the tips, apply the chain rule to `pass_up`, whose results must be at `block.kept`.

    Writes to `outside` (entries, 4), at `starts[node] + entry`, the derivative of the log-likelihood by that
    entry's message. The caller sets the root's. Writes to `slopes` (nodes, 4, 4) the derivative by each
    transition probability P[i, j] of the branch above the node. A polytomy's `scales` are written again.
    """
    links, kept = block.links, block.kept
    matrix = np.empty((4, 4))
    for node in range(len(block.sizes) - 1, -1, -1):
        size, link, start = block.sizes[node], block.first_link[node], starts[node]
        first, last = block.first_child[node], block.first_child[node + 1]
        for index in range(first, last):
            child = block.children[index]
            for entry in range(block.sizes[child]):
                store(outside, starts[child] + entry, splat(0.0))
        for i in range(4):
            for j in range(4):
                matrix[i, j] = matrices[node, j, i]
        rows = load(matrix, 0), load(matrix, 1), load(matrix, 2), load(matrix, 3)
        sums = splat(0.0), splat(0.0), splat(0.0), splat(0.0)
        if last - first == 2:
            left_child, right_child = block.children[first], block.children[first + 1]
            left_kept, right_kept = kept[left_child], kept[right_child]
            left_start, right_start = starts[left_child], starts[right_child]
            for entry in range(size):
                left, right = links[np.uint64(link + entry)], links[np.uint64(link + size + entry)]
                left_message, right_message = (
                    load(messages, left_kept + left),
                    load(messages, right_kept + right),
                )
                partial, lifts = rescaled(left_message * right_message)
                above = load(outside, start + entry)
                sums = _add_outer(sums, above, partial)
                down = combine(rows, above)
                for _ in range(lifts):
                    down = down * splat(LARGE)
                row = left_start + left
                store(outside, row, down * right_message + load(outside, row))
                row = right_start + right
                store(outside, row, down * left_message + load(outside, row))
        elif last == first:
            for entry in range(size):
                sums = _add_outer(sums, load(outside, start + entry), load(TIP_PARTIALS, links[link + entry]))
        else:
            partials = _polytomy_partials(block, node, kept, messages, scales)
            for entry in range(size):
                above, partial = load(outside, start + entry), load(partials, entry)
                sums = _add_outer(sums, above, partial)
                store(partials, entry, combine(rows, above) * partial)
            for index in range(first, last):
                child = block.children[index]
                for entry in range(size):
                    source = links[link + (index - first) * size + entry]
                    for base in range(4):
                        message = messages[kept[child] + source, base]
                        if message > 0.0:
                            outside[starts[child] + source, base] += partials[entry, base] / message
        for i in range(4):
            store(slopes, 4 * node + i, sums[i])


@inline_kernel
def _add_outer(sums: Double4, above: Double4, partial: Double4) -> Double4:
    """`sums`, the four rows of a matrix, plus the outer product of the vectors `above` and `partial`."""
    return (
        splat(lane(above, 0)) * partial + sums[0],
        splat(lane(above, 1)) * partial + sums[1],
        splat(lane(above, 2)) * partial + sums[2],
        splat(lane(above, 3)) * partial + sums[3],
    )
