"""A fit for IQ-TREE and RAxML-NG: its model with every value filled in, its tree, and its data."""

from dataclasses import replace

import numpy as np

from ratescape.analysis.inputs import Inputs
from ratescape.data.alignment import LETTERS, MISSING
from ratescape.data.matching import prune
from ratescape.data.tree import Tree
from ratescape.models.dna import DNA_MODELS
from ratescape.models.spelling import raxml_braces
from ratescape.models.substitution import EQUAL_FREQS, SubstitutionModel
from ratescape.models.substitution_spec import SubstitutionSpec
from ratescape.site_models import SiteModel
from ratescape.site_models.estimate import Estimate


def iqtree_model(estimate: Estimate, rates: SiteModel) -> str:
    model = _in_iqtrees_terms(estimate.curves.model)
    spelt = str(SubstitutionSpec.fixed_at(model)).removeprefix(model.name)
    return model.family.iqtree_name + spelt + rates.exported(estimate)[0]


def raxml_model(estimate: Estimate, rates: SiteModel) -> str:
    """Always as GTR, since RAxML-NG's simpler models order their values in their own ways."""
    model, (_, rate_part) = estimate.curves.model, rates.exported(estimate)
    return f"GTR{raxml_braces(model.exchangeabilities)}+FU{raxml_braces(model.freqs)}{rate_part}"


def portable_tree(tree: Tree, mean_rate: float, inputs: Inputs) -> Tree:
    """Both programs rescale rates to mean 1, so the tree carries the scale. They refuse unary nodes."""
    names = _portable_names(inputs)
    pruned = prune(replace(tree, labels=()), [name in names for name in tree.names])
    return replace(
        pruned, names=tuple(map(names.__getitem__, pruned.names)), lengths=pruned.lengths * mean_rate
    )


def portable_fasta(inputs: Inputs) -> str:
    """The data as fitted. Columns that were left out become gaps, so that sites keep their numbers."""
    names, letters = _portable_names(inputs), np.frombuffer(LETTERS.encode(), dtype=np.uint8)
    used = inputs.patterns.of_site >= 0
    return "".join(
        f">{names[name]}\n{letters[np.where(used, row, MISSING)].tobytes().decode()}\n"
        for name, row in zip(inputs.alignment.names, inputs.alignment.states, strict=True)
        if name in names
    )


def resolved(tree: Tree) -> Tree:
    """Polytomies become ladders with branches of length 0, since RAxML-NG takes binary trees only."""
    parents, lengths = [-1] * tree.n_tips, tree.lengths[: tree.n_tips].tolist()
    renumbered = list(range(tree.n_tips))
    for node, children in list(enumerate(tree.children()))[tree.n_tips :]:
        below = [renumbered[child] for child in children]
        while below:
            is_last = len(below) <= (3 if node == tree.n_nodes - 1 else 2)
            for _ in range(len(below) if is_last else 2):
                parents[below.pop()] = len(parents)
            below += [] if is_last else [len(parents)]
            parents.append(-1)
            lengths.append(tree.lengths[node] if is_last else 0.0)
        renumbered.append(len(parents) - 1)
    return Tree(tree.names, np.array(parents), np.array(lengths))


def _portable_names(inputs: Inputs) -> dict[str, str]:
    """Ours -> theirs. Both programs refuse rows with no data, which add nothing to the likelihood."""
    names = dict(zip(inputs.alignment.names, inputs.iqtree_names, strict=True))
    if len(names) - len(inputs.rows_without_data) >= 2:
        for name in inputs.rows_without_data:
            del names[name]
    return names


def _in_iqtrees_terms(model: SubstitutionModel) -> SubstitutionModel:
    """The same Q under its own name or, if IQ-TREE would take that for another Q, under the simplest other.

    IQ-TREE has no F84, and ignores the frequencies of a model that has equal ones by default.
    """
    values = model.exchangeabilities
    for family in (model.family, *DNA_MODELS.values()):
        if not family.iqtree_name or (family.equal_freqs and model.freqs != EQUAL_FREQS):
            continue
        parameters = values[[family.code.index(str(j + 1)) for j in range(len(family.parameters))]]
        if np.array_equal(family.exchangeabilities(parameters, model.pi), values):
            break
    return SubstitutionModel(family.name, tuple(parameters), model.freqs)
