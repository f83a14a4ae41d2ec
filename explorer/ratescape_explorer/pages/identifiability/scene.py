"""What the identifiability page computes. The parts that a drag leaves unchanged are remembered."""

from dataclasses import dataclass
from functools import cache, lru_cache

import numpy as np

from ratescape.identifiability import (
    Comparison,
    PairVerdict,
    Ridge,
    TreeVerdict,
    check_pair,
    check_tree,
    compare,
    ridge,
    supported_classes,
)
from ratescape.identifiability.moments import pair_design
from ratescape.identifiability.trees import BranchLengths
from ratescape.likelihood.curves import log_likelihood
from ratescape.likelihood.pairs import PairCurves
from ratescape.likelihood.surfaces import Surface, SurfaceGrid
from ratescape.models.rates import RateDistribution
from ratescape.models.substitution import SubstitutionModel
from ratescape.runtime.arrays import Floats
from ratescape.simulation import simulate_pairs

TOP_RATE = 4
RIDGE_POINTS = 161
PAIR_CLASSES = (1, 2, 3, 4)
TREE_CLASSES = (2, 3, 4, 5, 6, 7)
MOST_TREE_CLASSES = 20
TREES = {
    "3 taxa, equal branches": (0.2,) * 3,
    "3 taxa": (0.1, 0.2, 0.35),
    "4 taxa, equal branches": (0.2,) * 5,
    "4 taxa": (0.11, 0.23, 0.37, 0.53, 0.17),
    "5 taxa": (0.113, 0.231, 0.379, 0.533, 0.291, 0.172, 0.067),
}
_TREE_MODELS = {"JC, F81": "JC", "K80": "K80{5}", "HKY": "HKY{5}+F{0.4,0.3,0.2,0.1}"}


@dataclass(frozen=True)
class Experiment:
    """Pairs from a known truth. `seed` is None for infinite data."""

    model: SubstitutionModel
    distances: tuple[float, ...]
    truth: RateDistribution
    sites: int
    seed: int | None


@dataclass(frozen=True, eq=False)
class Landscape:
    curves: PairCurves
    surface: Surface
    truth_log_likelihood: float
    ridge: Ridge


@dataclass(frozen=True, eq=False)
class Scene:
    """`weight` is the rival's first weight if that is held, and `lead` the truth's lead in log-likelihood."""

    experiment: Experiment
    marks: Floats
    weight: float | None
    landscape: Landscape
    comparison: Comparison
    lead: float


def survey(experiment: Experiment, first_rate: float, weight: float, adjusts: str, *, coarse: bool) -> Scene:
    setting = experiment.model, experiment.distances, experiment.truth
    marks = pair_design(experiment.model, experiment.distances).marks
    # One equation cannot choose a weight as well as a rate.
    held = weight if adjusts == "rate" or len(marks) == 1 else None
    comparison = compare(*setting, ridge(*setting, first_rate, weight=held).rival(0))
    landscape = _landscape(experiment, held, coarse)
    lead = landscape.truth_log_likelihood - log_likelihood(landscape.curves, comparison.rival)
    return Scene(experiment, marks, held, landscape, comparison, lead)


@lru_cache(maxsize=64)
def _landscape(experiment: Experiment, weight: float | None, coarse: bool) -> Landscape:
    setting = experiment.model, experiment.distances, experiment.truth
    if experiment.seed is None:
        curves = PairCurves.expected(*setting, experiment.sites)
    else:
        curves = simulate_pairs(*setting, experiment.sites, seed=experiment.seed)
    grid = SurfaceGrid(curves, (0, TOP_RATE), size=80 if coarse else 200)
    first_rates = np.linspace(0, TOP_RATE, 41 if coarse else RIDGE_POINTS)
    return Landscape(
        curves,
        grid.profile() if weight is None else grid.slice(weight),
        log_likelihood(curves, experiment.truth),
        ridge(*setting, first_rates, weight=weight),
    )


@lru_cache(maxsize=64)
def pair_verdicts(
    model: SubstitutionModel, distances: tuple[float, ...], truth: RateDistribution, **options: bool
) -> dict[int, PairVerdict]:
    """By number of classes: at `truth` for its own number, and at well-separated rates for the others."""
    return {
        classes: check_pair(
            model, distances, classes, truth=truth if classes == truth.classes else None, **options
        )
        for classes in PAIR_CLASSES[options["pin_zero"] :]
    }


@lru_cache(maxsize=64)
def tree_verdicts(
    model: SubstitutionModel, tree: str, branch_lengths: BranchLengths
) -> dict[int, TreeVerdict]:
    return {k: check_tree(model, TREES[tree], k, branch_lengths=branch_lengths) for k in TREE_CLASSES}


@cache
def tree_limits(branch_lengths: BranchLengths) -> dict[str, dict[str, int]]:
    """The most classes that each tree supports, under each of three models."""
    return {
        tree: {
            name: supported_classes(
                model, lengths, branch_lengths=branch_lengths, max_classes=MOST_TREE_CLASSES
            )
            for name, model in _TREE_MODELS.items()
        }
        for tree, lengths in TREES.items()
    }
