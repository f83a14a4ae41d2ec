"""Plain warnings about a fit: values that the data do not pin down."""

import numpy as np

from ratescape.data.tree import Tree
from ratescape.data.tree_files import name_node
from ratescape.fitting.lengths import WILD_LENGTHS, saturated_branches
from ratescape.fitting.model_strings import ModelSpec
from ratescape.site_models.estimate import Estimate

_BRANCHES_NAMED = 5
_OPEN_LENGTH = {
    "lower": "The data do not determine the tree's length: a far longer tree fits slightly better.",
    "upper": "The data do not determine the tree's length: too few sites changed twice, and any shorter "
    "tree fits as well.",
}


def flags(estimate: Estimate, spec: ModelSpec, tree: Tree, *, fit_lengths: bool) -> tuple[str, ...]:
    found = [] if estimate.converged else [f"Not converged: {estimate.reason}."]
    if estimate.curves.patterns.is_constant().all():
        return tuple(found)  # nothing is pinned down, and a note on the data says so
    found += spec.rates.flags(estimate, fit_lengths=fit_lengths) + spec.substitution.flags(
        estimate.curves.model
    )
    return tuple(found + (_length_flags(estimate, tree) if fit_lengths else []))


def _length_flags(estimate: Estimate, tree: Tree) -> list[str]:
    found = [_OPEN_LENGTH[estimate.length_limit]] if estimate.length_limit else []
    if saturated := saturated_branches(estimate):
        found.append(
            f"Saturated, and so of any greater length: {_named(saturated, estimate, tree)}. Check those "
            "sequences for the wrong strand or a misalignment."
        )
    wild = np.setdiff1d(
        np.flatnonzero(estimate.curves.lengths * estimate.mean_rate > WILD_LENGTHS[0]), saturated
    )
    if len(wild):
        found.append(
            f"Longer than {WILD_LENGTHS[0]:g} substitutions per site, and so measured by the slowest sites "
            f"alone: {_named(wild.tolist(), estimate, tree)}."
        )
    return found


def _named(branches: list[int], estimate: Estimate, tree: Tree) -> str:
    """The longest first, each by what lies below it."""
    longest = sorted(branches, key=lambda branch: -estimate.curves.lengths[branch])
    nodes = [
        int(np.argmax(estimate.curves.traversal.branch_of == branch)) for branch in longest[:_BRANCHES_NAMED]
    ]
    more = f", and {len(longest) - len(nodes):,} more" * (len(longest) > len(nodes))
    return (
        f"the branch{'es' * (len(longest) > 1)} to {'; '.join(name_node(tree, node) for node in nodes)}{more}"
    )
