"""From patterns to a tree."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from ratescape.data.patterns import Patterns
from ratescape.data.tree import Tree
from ratescape.fitting.estimate import Estimate
from ratescape.fitting.joint import climb
from ratescape.fitting.topology.joining import distances, join_neighbours
from ratescape.likelihood.trees import TreeCurves
from ratescape.models.rates import RateDistribution
from ratescape.models.strings import ModelSpec, RateSpec
from ratescape.models.substitution import SubstitutionModel
from ratescape.runtime.progress import Step


def search_tree(patterns: Patterns, spec: ModelSpec, model: SubstitutionModel) -> Iterator[Step[Tree]]:
    """An unrooted binary tree, with lengths at mean rate 1."""
    matrix = yield from distances(patterns)
    shortest = 0.1 / patterns.n_sites
    if len(matrix) == 2:
        half = max(float(matrix[0, 1]), shortest) / 2
        tree = Tree(patterns.names, np.array([2, 2, -1]), np.array([half, half, 0.0]))
    else:
        tree = (yield from join_neighbours(matrix, shortest)).tree(patterns.names)
    start = Estimate(TreeCurves(patterns, tree, model), RateDistribution([0.1, 0.4, 1.0, 2.5]), 0.0)
    for step in climb(start, replace(spec, rates=RateSpec.free(4)), fit_lengths=True, tolerance=1.0):
        yield Step("Fitting lengths", None, step.log_likelihood, partial(_fitted, step, tree))


def _fitted(step: Step[Estimate], tree: Tree) -> Tree:
    assert step.result is not None
    curves = step.result().curves
    return curves.traversal.scatter(curves.lengths, tree)
