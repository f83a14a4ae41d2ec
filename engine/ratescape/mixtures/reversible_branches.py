"""Maximum likelihood branches and Q on one small tree, under any model that a string can name.

With one Q for all branches, pattern probabilities are not linear in a parameter of each branch. So the
Newton's method of CFN and JC does not apply, and this climbs from the same starts as a fit to real data does.
"""

import numpy as np

from ratescape.data.patterns import Patterns
from ratescape.fitting.joint import Partition, climb
from ratescape.fitting.model_strings import parse_model
from ratescape.likelihood.trees import TreeCurves
from ratescape.mixtures.distributions import Mixture, base_freqs
from ratescape.mixtures.symmetric_branches import start_thetas
from ratescape.mixtures.topologies import as_tree
from ratescape.models.rates import RateDistribution
from ratescape.runtime.arrays import Floats
from ratescape.runtime.errors import InputError
from ratescape.runtime.progress import finish
from ratescape.site_models import OneRate
from ratescape.site_models.estimate import Estimate

# The shares count as this many sites, and a climb stops within this many log units: near double precision.
_SITES, _TOLERANCE = 1e6, 1e-9


def fit_reversible(shares: Floats, topology: str, model: str) -> tuple[Floats, Mixture]:
    """The best (1, branches) lengths, and the fitted distribution."""
    spec, tree = parse_model(model), as_tree(topology)
    if spec.rates != OneRate():
        raise InputError(f"Model {model!r}: this fit gives all sites one rate, so leave out the rate part.")
    seen = np.nonzero(shares)
    patterns = Patterns(tree.names, np.exp2(seen).astype(np.uint8), _SITES * shares[seen], np.empty(0, int))
    curves = TreeCurves(patterns, tree, spec.substitution.start(_SITES * base_freqs(shares)))
    branches, fits = curves.traversal.branch_of[:-1], []
    for lengths in -0.75 * np.log(start_thetas(shares[None], 1)[0, :, 0, :-1]):
        start = Estimate(curves.at(lengths=lengths[np.argsort(branches)]), RateDistribution([1.0]))
        fits += finish(climb([Partition(spec, start)], fit_lengths=True, tolerance=_TOLERANCE))
    best = max(fits, key=lambda fit: fit.log_likelihood).curves
    return best.lengths[None, branches], Mixture.from_lengths(best.model, topology, best.lengths[branches])
