"""Integrating a site's likelihood over a continuous gamma distribution of rates with mean 1."""

import math

import numpy as np

from ratescape.runtime.arrays import Floats


class GammaQuadrature:
    """A trapezoid rule for shapes within a factor of 2 of `alpha`, on a tree of this length and size.

    A site's curve has about the same width everywhere in sqrt(rate), and on a large tree that width is
    far below the spacing of a Gauss rule. So nodes are even in sqrt(rate), and in log rate in both tails.
    The first node is rate 0, and takes the weight of all rates too slow to tell from it.
    """

    def __init__(self, alpha: float, tree_length: float, taxa: int) -> None:
        if alpha > 50:  # so narrow a law has no rate slow enough to unsaturate a huge branch
            tree_length = min(tree_length, 20 * taxa)
        step, sharpness = 0.5, tree_length + 2 * alpha + 1
        # A site with n changes pulls the posterior to about (n + alpha) / (tree_length + alpha).
        slowest = alpha / (2 * tree_length + alpha) * max(1 - 12 / math.sqrt(alpha), 0)
        fastest = 1 + (25 + 12 * math.sqrt(alpha)) / alpha
        fastest = max(fastest, (2 * taxa + alpha) / (tree_length + alpha + 1))
        scale = max(4.0, 2 * math.sqrt(alpha))
        saturation = math.sqrt(3 * taxa + 2 * alpha) + 3 * scale
        s = np.arange(-18.0, saturation + scale * math.log(2 + math.sqrt(fastest * sharpness)), step)
        # softplus(s), stretched more and more beyond saturation
        warped = s + scale * (np.exp((s - saturation) / scale) - math.exp(-saturation / scale))
        roots = np.logaddexp(0, warped)
        slopes = (1 + np.exp((s - saturation) / scale)) / (1 + np.exp(-warped))
        used = (slowest * sharpness < roots**2) & (roots**2 < fastest * sharpness)
        self._nodes, self._log_spacing = roots[used] ** 2 / sharpness, (2 * step * slopes / roots)[used]
        self._n_slow = int((s[used] < -6).sum())
        self.rates = np.append(0.0, self._nodes[self._n_slow :])

    def weights(self, alpha: Floats) -> Floats:
        """`alpha.shape + (nodes,)`"""
        shape = np.asarray(alpha, dtype=float)[..., None]
        log_density = shape * (np.log(self._nodes) - self._nodes + 1)
        weights = self._log_spacing * np.exp(np.maximum(log_density, -400))
        # The nodes that would follow below the first form a geometric series.
        weights[..., : min(self._n_slow, 1)] /= -np.expm1(-shape * self._log_spacing[0])
        at_zero = weights[..., : self._n_slow].sum(axis=-1, keepdims=True) + 1e-200
        weights = np.concatenate([at_zero, weights[..., self._n_slow :]], axis=-1)
        return weights / weights.sum(axis=-1, keepdims=True)
