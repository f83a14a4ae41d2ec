"""The starting tree: neighbour joining, with every pair of mutual nearest neighbours joined at once."""

from collections.abc import Generator

import numpy as np

from ratescape.data.patterns import Patterns
from ratescape.fitting.topology.links import Links
from ratescape.runtime.arrays import Singles
from ratescape.runtime.progress import Step
from ratescape.runtime.threads import parallel_map, thread_count

# With the bases at the corners of a tetrahedron, a dot product is 3 for equal bases, -1 for different ones,
# and 0 if either is ambiguous. One matrix product then compares all pairs of sequences.
_CORNERS = np.zeros((16, 3), dtype=np.float32)
_CORNERS[[1, 2, 4, 8]] = [[1, 1, 1], [1, -1, -1], [-1, 1, -1], [-1, -1, 1]]
# Keeps a task to a fraction of a second, so that progress is reported.
_PRODUCTS_IN_A_TASK = 500_000_000
# Differences are capped at this share of saturation, a distance of 2.25. A round number.
_SATURATED = 0.95
BYTES_PER_PAIR = 16


def distances(patterns: Patterns, random: np.random.Generator) -> Generator[Step, None, Singles]:
    """(taxa, taxa) Jukes-Cantor distances. A pair with few sites in common is drawn to the average."""
    taxa = len(patterns.names)
    # Sums of whole numbers are exact, so the order in which BLAS adds them does not matter.
    counts = patterns.counts.astype(np.float32 if patterns.n_sites < 2**22 else np.float64)
    corners = _CORNERS.astype(counts.dtype).take(patterns.states, axis=0)
    observed = np.abs(corners[:, :, 0])
    # Summed over all pairs, a product is the square of a column's sum less the squares of its entries.
    seen, leaning = observed.sum(axis=0, dtype=float), corners.sum(axis=0, dtype=float)
    all_agreement = np.sum(((leaning**2).sum(axis=1) - 3 * seen) * counts)
    average = float((all_agreement + 2) / (np.sum(seen * (seen - 1) * counts) + 1))
    corners = corners.reshape(taxa, -1)

    def measure(start: int) -> Singles:
        rows, columns = slice(start, start + height), slice(start + height)
        agreement = (corners[rows] * counts.repeat(3)) @ corners[columns].T
        overlap = (observed[rows] * counts) @ observed[columns].T
        return -0.75 * np.log(np.maximum((agreement + average) / (3 * overlap + 3), 1 - _SATURATED))

    matrix = np.zeros((taxa, taxa), dtype=np.float32)
    height = max(_PRODUCTS_IN_A_TASK // patterns.states.size, 16)
    for first in range(0, taxa, height * thread_count()):
        starts = range(first, taxa, height)[: thread_count()]
        for start, block in zip(starts, parallel_map(measure, starts), strict=True):
            # Break ties. Identical sequences would all pick the same neighbour, and join one pair at a time.
            block += random.random(block.shape) * (0.01 / patterns.n_sites)
            block, stop = np.tril(block, start - 1), start + len(block)
            matrix[start:stop, :stop] += block
            matrix[:stop, start:stop] += block.T
        yield Step("Measuring distances", (stop / taxa) ** 2)
    return matrix


def join_neighbours(matrix: Singles, shortest: float) -> Generator[Step, None, Links]:
    """The tree for a (taxa, taxa) distance `matrix`, which is overwritten. Needs three taxa or more.

    No branch is shorter than `shortest`.
    """
    taxa = len(matrix)
    links = Links.unjoined(taxa)
    loose = links.first_tip + np.arange(taxa)  # for each row of the matrix, its slot that is not yet joined
    while (size := len(loose)) > 3:
        remoteness = matrix.sum(axis=1) / (size - 2)
        criterion = matrix - (remoteness + remoteness[:, None])
        np.fill_diagonal(criterion, np.inf)
        nearest, rows = criterion.argmin(axis=1), np.arange(size)
        left = np.flatnonzero((nearest[nearest] == rows) & (rows < nearest))
        left = left[np.argsort(criterion[left, nearest[left]], kind="stable")][: max(size // 8, 1)]
        right = nearest[left]
        apart, lean = matrix[left, right], remoteness[left] - remoteness[right]
        nodes = 3 * (size - 3 - np.arange(len(left)))
        links.connect(nodes + 1, loose[left], (apart + lean) / 2)
        links.connect(nodes + 2, loose[right], (apart - lean) / 2)
        loose[left] = nodes
        matrix[left] = (matrix[left] + matrix[right] - apart[:, None]) / 2
        matrix[:, left] = (matrix[:, left] + matrix[:, right] - apart) / 2
        matrix[:, left] = (matrix[:, left] + matrix[left].T) / 2
        matrix[left] = matrix[:, left].T  # exact symmetry guarantees a mutual pair
        matrix[left, left] = 0
        kept = np.delete(rows, right)
        matrix, loose = matrix.take(kept, axis=0).take(kept, axis=1), loose[kept]
        yield Step("Joining neighbours", 1 - size / taxa)
    links.connect(np.arange(3), loose, matrix.sum(axis=1) - matrix.sum() / 4)
    np.maximum(links.lengths, shortest, out=links.lengths)
    return links
