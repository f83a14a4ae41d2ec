"""The objective is a sum over partitions that share their branch lengths."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import optimize

from oracle import log_space_pruning
from ratescape import RateDistribution
from ratescape.data.patterns import compress
from ratescape.data.tree_files import parse_newick
from ratescape.fitting.joint import Partition, climb
from ratescape.fitting.model_strings import parse_model
from ratescape.likelihood.trees import TreeCurves
from ratescape.models.substitution import SubstitutionModel
from ratescape.runtime.progress import finish
from ratescape.simulation import simulate_alignment
from ratescape.site_models.survey import Survey

TREE = parse_newick("(a:0.1,b:0.3,(c:0.2,d:0.1):0.1);")
GENES = (
    simulate_alignment("K80{6}", TREE, RateDistribution([0.3]), 500, seed=1),
    simulate_alignment("JC", TREE, RateDistribution([0.3, 4], [0.6, 0.4]), 300, seed=2),
)


def partition(alignment, model):
    spec, patterns = parse_model(model), compress(alignment)
    curves = TreeCurves(patterns, TREE, spec.substitution.start(patterns.base_counts()))
    return Partition(spec, spec.rates.start(Survey(curves), fit_lengths=True))


def test_two_partitions_reach_the_maximum_of_their_summed_likelihood():
    partitions = partition(GENES[0], "K80"), partition(GENES[1], "JC+R2")
    slow, fast = finish(climb(partitions, fit_lengths=True, tolerance=1e-4))
    tree = slow.curves.traversal.scatter(slow.curves.lengths, TREE)

    def scores(x):
        kappa, rate, *rates, weight = np.abs(x[:5])
        moved = replace(tree, lengths=np.append(np.abs(x[5:]), 0))
        return (
            log_space_pruning(GENES[0], moved, SubstitutionModel("K80", (kappa,)), [rate], [1]).sum(),
            log_space_pruning(GENES[1], moved, SubstitutionModel("JC"), rates, [weight, 1 - weight]).sum(),
        )

    values = *slow.curves.model.parameters, *slow.distribution.rates, *fast.distribution.rates
    found = np.array([*values, fast.distribution.weights[0], *tree.lengths[:-1]])
    assert scores(found) == pytest.approx((slow.log_likelihood, fast.log_likelihood), abs=1e-8)
    assert (
        -optimize.minimize(lambda x: -sum(scores(x)), found, options={"maxiter": 15}).fun
        < sum(scores(found)) + 1e-3
    )
    assert np.array_equal(slow.curves.lengths, fast.curves.lengths)
    assert (500 * slow.distribution.mean + 300 * fast.distribution.mean) / 800 == pytest.approx(1)
