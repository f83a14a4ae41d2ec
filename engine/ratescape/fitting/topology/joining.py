"""The starting tree: neighbour joining, with every pair of mutual nearest neighbours joined at once."""

from collections.abc import Generator

import numpy as np

from ratescape.data.patterns import Patterns
from ratescape.fitting.topology.links import Links
from ratescape.runtime.arrays import Floats
from ratescape.runtime.progress import Step

# The bases as corners of a tetrahedron: a product is 3 for equal bases and -1 for others. Ambiguity is 0.
_CORNERS = np.zeros((16, 3), dtype=np.float32)
_CORNERS[[1, 2, 4, 8]] = [[1, 1, 1], [1, -1, -1], [-1, 1, -1], [-1, -1, 1]]
_OBSERVED = np.abs(_CORNERS[:, 0])
_PRODUCTS_IN_A_STEP = 1e9
_SATURATED = 0.95
BYTES_PER_PAIR = 32


def distances(patterns: Patterns, random: np.random.Generator) -> Generator[Step, None, Floats]:
    """(taxa, taxa) Jukes-Cantor distances. A pair with few sites in common is drawn to the average."""
    taxa, n_patterns = patterns.states.shape
    # Sums of whole numbers are exact, so the order in which BLAS adds them does not matter.
    kind = np.float32 if patterns.n_sites < 2**22 else np.float64
    agreement, overlap = np.zeros((2, taxa, taxa), dtype=kind)
    width = int(np.clip(_PRODUCTS_IN_A_STEP / taxa**2, 16, 4096))
    for start in range(0, n_patterns, width):
        states, counts = patterns.states[:, start : start + width], patterns.counts[start : start + width]
        corners, observed = _CORNERS.take(states, axis=0).reshape(taxa, -1), _OBSERVED.take(states)
        agreement += (corners * counts.astype(kind).repeat(3)) @ corners.T
        overlap += (observed * counts.astype(kind)) @ observed.T
        yield Step("Measuring distances", start / n_patterns)
    average = float((agreement.sum(dtype=float) + 1) / (overlap.sum(dtype=float) + 1))
    likeness = (agreement + average) / (3 * overlap + 3)
    yield Step("Measuring distances", 1.0)
    matrix = -0.75 * np.log(np.maximum(likeness, 1 - _SATURATED))
    # Where distances tie, everyone picks the same neighbour and only one pair is joined at a time.
    noise = random.random((taxa, taxa), dtype=np.float32)
    matrix += (noise + noise.T) * (0.01 / patterns.n_sites)
    np.fill_diagonal(matrix, 0)
    return matrix


def join_neighbours(matrix: Floats, shortest: float) -> Generator[Step, None, Links]:
    """Needs three taxa or more, and overwrites `matrix`. No branch is shorter than `shortest`."""
    taxa = len(matrix)
    links = Links.unjoined(taxa)
    loose = links.first_tip + np.arange(taxa)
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
