"""Figure 5 from real distributions: single trees projected to a plane, and the hulls that mixtures fill."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ratescape.mixtures.duality_theorem import Duality, corner_trees
from ratescape.mixtures.topologies import T1, T3, pattern_probabilities
from ratescape.runtime.arrays import Floats
from ratescape.runtime.tables import Tabular
from ratescape.simulation.sequences import Seed, seeded_generator

_BOX = (0.3, 0.95)
_TREES = 300


@dataclass(frozen=True, eq=False)
class Projection(Tabular):
    """For 12|34 and 14|23: (trees, 2) `points` of random single trees, and the vertices of their `hulls`.

    The hulls hold every mixture of trees whose thetas lie between 0.3 and 0.95. Both coordinates are linear
    in the distribution and change sign when leaves 1 and 3 are exchanged, so the twins lie at the origin.
    """

    result: Duality
    axes: tuple[str, str]
    points: dict[str, Floats]
    hulls: dict[str, Floats]

    def sentence(self) -> str:
        return f"{self.result.summary} Horizontal axis: {self.axes[0]}."

    def columns(self) -> dict[str, list[Any]]:
        return {
            "topology": list(self.hulls),
            "from": [hull[:, 0].min() for hull in self.hulls.values()],
            "to": [hull[:, 0].max() for hull in self.hulls.values()],
        }


def project(result: Duality, *, seed: Seed = 0) -> Projection:
    """Draw the mixtures on 12|34 and on 14|23 in a plane (Figure 5).

    Horizontally is the test, if there is one. Under CFN the plane loses nothing that separates the trees.

    Parameters
    ----------
    result : Duality
    seed : int or sequence of int
        For the random single trees.

    Returns
    -------
    Projection

    Examples
    --------
    >>> from ratescape import mixtures
    >>> mixtures.project(mixtures.duality("JC")).axes[0]
    'mean score of the linear test'
    """
    from scipy.spatial import ConvexHull

    matrices, freqs = corner_trees(result.model, result.freqs, result.shared_freqs, _BOX)
    a, b, c, d = np.indices((freqs.shape[1],) * 4)
    left, right = 1.0 * (a == b) - (b == c), 1.0 * (c == d) - (a == d)
    across = left - right if result.test is None else result.test
    axes = (
        "P(1=2) − P(2=3) − P(3=4) + P(1=4)" if result.test is None else "mean score of the linear test",
        "P(1=2) + P(3=4) − P(1=4) − P(2=3)",
    )

    def coordinates(matrices: Floats, freqs: Floats) -> Floats:
        joint = pattern_probabilities(T1, matrices, freqs)
        return np.tensordot(joint, np.stack([across, left + right], axis=-1), 4)

    corners = coordinates(matrices, freqs)
    hull = corners[ConvexHull(corners).vertices]
    single = coordinates(*_random_trees(matrices, freqs, seeded_generator(seed)))
    return Projection(result, axes, {T1: single, T3: -single}, {T1: hull, T3: -hull})


def _random_trees(matrices: Floats, freqs: Floats, generator: np.random.Generator) -> tuple[Floats, Floats]:
    """Each branch blends two corners that share their frequencies."""
    choices, counts = np.unique(freqs, axis=0, return_counts=True)
    picks = generator.integers(counts[0], size=(2, _TREES, 5))
    picks += counts[0] * generator.integers(len(choices), size=(_TREES, 1))
    first, second = matrices[picks, np.arange(5)]
    blend = generator.random((_TREES, 5, 1, 1))
    return blend * first + (1 - blend) * second, freqs[picks[0, :, 0]]
