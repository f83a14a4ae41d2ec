"""First values for the branch lengths, and the refusal of fixed lengths that cannot serve."""

from dataclasses import replace

import numpy as np

from ratescape.data.matching import listing
from ratescape.data.patterns import Patterns
from ratescape.data.tree import Tree
from ratescape.likelihood.trees import TreeCurves
from ratescape.models.rates import RateDistribution
from ratescape.models.substitution import SubstitutionModel
from ratescape.optimisers.free_rates import refine
from ratescape.runtime.errors import OPTION, InputError


def curves_to_refit(patterns: Patterns, tree: Tree, model: SubstitutionModel) -> TreeCurves:
    """Lengths in any unit, or none, become positive numbers of substitutions short of saturation."""
    positive = np.sort(tree.lengths[tree.lengths > 0])
    typical = float(positive[len(positive) * 3 // 4]) if len(positive) else 1.0
    lengths = np.clip(np.nan_to_num(tree.lengths, nan=typical) / typical, 1e-4, 1e3)
    curves = TreeCurves(patterns, replace(tree, lengths=lengths), model)
    variable = curves.counts @ ~patterns.is_constant() / patterns.n_sites
    guess = RateDistribution([(variable + 1e-6) / curves.lengths.mean() / 30])
    scale = refine(curves, guess, tolerance=1e-4 * patterns.n_sites).distribution.mean
    return curves.at(lengths=np.clip(curves.lengths * scale, 0.02 / patterns.n_sites, 1.5))


def curves_as_given(patterns: Patterns, tree: Tree, model: SubstitutionModel) -> TreeCurves:
    missing = np.flatnonzero(np.isnan(tree.lengths[:-1]))
    curves = TreeCurves(patterns, tree, model)
    if np.isnan(curves.lengths).any():
        tips = [tree.names[node] for node in missing if node < tree.n_tips]
        where = f"the branch to {listing(tips)}" if tips else f"{len(missing)} of the inner branches"
        raise InputError(
            f"{tree.source}: no length is given for {where}, so the lengths cannot be held fixed. Give every "
            f"length, or let them be fitted with {OPTION['branch_lengths']}."
        )
    if not curves.lengths.all():
        _refuse_conflicts_at_distance_zero(patterns, tree)
    return curves


def _refuse_conflicts_at_distance_zero(patterns: Patterns, tree: Tree) -> None:
    top = list(range(tree.n_nodes))
    for node in reversed(range(tree.n_nodes - 1)):
        if tree.lengths[node] == 0:
            top[node] = top[tree.parents[node]]
    row_of = {name: row for row, name in enumerate(patterns.names)}
    together: dict[int, list[int]] = {}
    for tip, name in enumerate(tree.names):
        together.setdefault(top[tip], []).append(row_of[name])
    for rows in together.values():
        if len(rows) < 2 or (shared := np.bitwise_and.reduce(patterns.states[rows], axis=0)).all():
            continue
        sites = np.flatnonzero((shared[patterns.of_site] == 0) & (patterns.of_site >= 0))
        column = patterns.states[rows, patterns.of_site[sites[0]]]
        names = [
            patterns.names[rows[index]]
            for index in np.unique(column, return_index=True)[1]
            if column[index] < 15
        ]
        raise InputError(
            f"{tree.source}: {listing(names)} are joined by branches of length zero but differ at site "
            f"{sites[0] + 1} ({len(sites)} such sites in all), so the likelihood is 0. Give those branches a "
            f"positive length, or let the lengths be fitted with {OPTION['branch_lengths']}."
        )
