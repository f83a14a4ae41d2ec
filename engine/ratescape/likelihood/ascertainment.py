"""Lewis's (2001) correction for variable sites alone: each site's likelihood, given that it varies.

The log-likelihood loses n log V, where V is the chance that a site varies. Its gradient is that of an
alignment with the constant sites put back in their expected numbers, so it needs only four more patterns.
"""

import math
from copy import copy
from dataclasses import replace

import numpy as np

from ratescape.data.patterns import Patterns
from ratescape.data.tree import Tree
from ratescape.likelihood.tree_likelihood import Gradient, TreeLikelihood
from ratescape.models.substitution import Spectrum
from ratescape.runtime.arrays import Floats

# V is 1 minus the chance of a constant site, so rounding swamps a smaller one.
LEAST_VARIABLE_SHARE = 1e-8


class ConditionalLikelihood(TreeLikelihood):
    """`gradient` is conditional on variation. `log_likelihoods` is not: divide by `variable_shares`."""

    def __init__(self, patterns: Patterns, tree: Tree) -> None:
        super().__init__(patterns, tree)
        self._constant = TreeLikelihood(
            replace(patterns, states=patterns.constant_columns(), counts=np.ones(4)), tree
        )

    def variable_shares(self, spectrum: Spectrum, times: Floats) -> Floats:
        """(classes,): the chance that a site of each class varies."""
        return np.maximum(1 - np.exp(self._constant.log_likelihoods(spectrum, times)).sum(axis=1), 0.0)

    def gradient(self, spectrum: Spectrum, times: Floats, weights: Floats) -> Gradient | None:
        of_constant = weights @ np.exp(self._constant.log_likelihoods(spectrum, times))
        variable, sites = weights.sum() - of_constant.sum(), self.counts.sum()
        if variable < LEAST_VARIABLE_SHARE:
            return None
        unseen = copy(self._constant)
        unseen.counts = sites * of_constant / variable
        seen, put_back = super().gradient(spectrum, times, weights), unseen.gradient(spectrum, times, weights)
        if seen is None or put_back is None:
            return None
        derivatives = (one + other for one, other in zip(seen[1:], put_back[1:], strict=True))
        return Gradient(seen.log_likelihood - sites * math.log(variable), *derivatives)
