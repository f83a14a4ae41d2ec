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
from ratescape_explorer.pages.identifiability.settings import TOP_RATE, TREES, IdentifiabilitySettings
from ratescape_explorer.shell.settings import Pairs

RIDGE_POINTS = 161
PAIR_CLASSES = (1, 2, 3, 4)
TREE_CLASSES = (2, 3, 4, 5, 6, 7)
MOST_TREE_CLASSES = 20
_TABLED_MODELS = ("JC", "F81", "K80", "F84", "HKY")
_TREE_MODELS = {"JC, F81": "JC", "K80": "K80{5}", "HKY": "HKY{5}+F{0.4,0.3,0.2,0.1}"}


@dataclass(frozen=True, eq=False)
class Landscape:
    curves: PairCurves
    surface: Surface
    truth_log_likelihood: float
    ridge: Ridge


@dataclass(frozen=True, eq=False)
class Rivalry:
    """The truth has a `lead` over its rival in log-likelihood. `weight` is the rival's first, if held."""

    marks: Floats
    landscape: Landscape
    comparison: Comparison
    lead: float
    weight: float | None


@dataclass(frozen=True, eq=False)
class PairVerdicts:
    """The verdict on the truth, and a `table` by model and number of classes."""

    on_truth: PairVerdict
    table: dict[str, dict[int, PairVerdict]]


@dataclass(frozen=True, eq=False)
class TreeVerdicts:
    """The most classes by tree and model, and the chosen tree's `ranks` by number of classes."""

    limits: dict[str, dict[str, int]]
    ranks: dict[int, TreeVerdict]


def survey(settings: IdentifiabilitySettings, *, coarse: bool) -> Rivalry:
    pairs, weight, held = settings.pairs(), settings.rival_weight, settings.adjusts == "rate"
    setting = pairs.model, pairs.distances, pairs.truth
    rival = ridge(*setting, settings.rival_rate, weight=weight, hold_weight=held).rival(0)
    landscape = _landscape(pairs, weight, held, coarse)
    lead = landscape.truth_log_likelihood - log_likelihood(landscape.curves, rival)
    marks = pair_design(pairs.model, pairs.distances).marks
    return Rivalry(marks, landscape, compare(*setting, rival), lead, weight if held else None)


def judge_pairs(settings: IdentifiabilitySettings) -> PairVerdicts:
    distances, truth, knowledge = settings.distances(), settings.truth(), settings.knowledge()
    table = {}
    for name in dict.fromkeys([*_TABLED_MODELS, settings.model]):
        model = SubstitutionModel.from_kappa(name, settings.kappa, settings.freqs)
        table[name] = _pair_verdicts(model, distances, truth.distinct(), **knowledge)
    on_truth = check_pair(settings.substitution_model(), distances, 2, truth=truth, **knowledge)
    return PairVerdicts(on_truth, table)


def judge_trees(settings: IdentifiabilitySettings) -> TreeVerdicts:
    ranks = _tree_verdicts(settings.substitution_model(), settings.tree, settings.branch_lengths)
    return TreeVerdicts(_tree_limits(settings.branch_lengths), ranks)


@lru_cache(maxsize=64)
def _landscape(pairs: Pairs, weight: float, held: bool, coarse: bool) -> Landscape:
    setting, curves = (pairs.model, pairs.distances, pairs.truth), pairs.curves()
    grid = SurfaceGrid(curves, (0, TOP_RATE), size=80 if coarse else 200)
    first_rates = np.linspace(0, TOP_RATE, 41 if coarse else RIDGE_POINTS)
    return Landscape(
        curves,
        grid.slice(weight) if held else grid.profile(),
        log_likelihood(curves, pairs.truth),
        ridge(*setting, first_rates, weight=weight, hold_weight=held),
    )


@lru_cache(maxsize=64)
def _pair_verdicts(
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
def _tree_verdicts(
    model: SubstitutionModel, tree: str, branch_lengths: BranchLengths
) -> dict[int, TreeVerdict]:
    return {k: check_tree(model, TREES[tree], k, branch_lengths=branch_lengths) for k in TREE_CLASSES}


@cache
def _tree_limits(branch_lengths: BranchLengths) -> dict[str, dict[str, int]]:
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
