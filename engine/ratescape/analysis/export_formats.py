"""A fit for IQ-TREE and RAxML-NG: its model with every value filled in, its tree, and its data."""

from dataclasses import replace

import numpy as np

from ratescape.analysis.inputs import Inputs
from ratescape.data.alignment import BASES, LETTERS, MISSING
from ratescape.data.matching import prune
from ratescape.data.tree import Tree
from ratescape.fitting.model_strings import ModelSpec
from ratescape.models.dna import DNA_MODELS
from ratescape.models.spelling import raxml_braces
from ratescape.models.substitution import EQUAL_FREQS, SubstitutionModel
from ratescape.models.substitution_spec import SubstitutionSpec
from ratescape.runtime.arrays import Bytes
from ratescape.site_models.estimate import Estimate


def iqtree_model(estimate: Estimate, spec: ModelSpec) -> str:
    model = _in_iqtrees_terms(estimate.curves.model)
    spelt = str(SubstitutionSpec.fixed_at(model)).removeprefix(model.name)
    return model.family.iqtree_name + spelt + spec.rates.exported(estimate)[0] + "+ASC" * spec.variable_only


def raxml_model(estimate: Estimate, spec: ModelSpec) -> str:
    """Always as GTR, since RAxML-NG's simpler models order their values in their own ways."""
    model, (_, rate_part) = estimate.curves.model, spec.rates.exported(estimate)
    return (
        f"GTR{raxml_braces(model.exchangeabilities)}+FU{raxml_braces(model.freqs)}{rate_part}"
        + "+ASC_LEWIS" * spec.variable_only
    )


def portable_tree(tree: Tree, mean_rate: float, inputs: Inputs) -> Tree:
    """Both programs rescale rates to mean 1, so the tree carries the scale. They refuse unary nodes."""
    names = _portable_names(inputs)
    pruned = prune(replace(tree, labels=()), [name in names for name in tree.names])
    return replace(
        pruned, names=tuple(map(names.__getitem__, pruned.names)), lengths=pruned.lengths * mean_rate
    )


def portable_fasta(inputs: Inputs) -> str:
    """The data as fitted. Columns that were left out become gaps, so that sites keep their numbers.

    Under +ASC they are removed, since to IQ-TREE a column of gaps is constant. Added ones come last.
    """
    names, letters = _portable_names(inputs), np.frombuffer(LETTERS.encode(), dtype=np.uint8)
    used, counts = inputs.patterns.of_site >= 0, inputs.options.constant_sites or (0, 0, 0, 0)
    added = "".join(base * count for base, count in zip(BASES, counts, strict=True))

    def sequence(row: Bytes) -> str:
        return letters[row[used] if inputs.variable_only else np.where(used, row, MISSING)].tobytes().decode()

    rows = zip(inputs.alignment.names, inputs.alignment.states, strict=True)
    return "".join(f">{names[name]}\n{sequence(row)}{added}\n" for name, row in rows if name in names)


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
    in_use = dict(zip(inputs.patterns.names, inputs.patterns.rows_in_use, strict=True))
    pairs = zip(inputs.alignment.names, inputs.iqtree_names, strict=True)
    return {ours: theirs for ours, theirs in pairs if in_use[ours]}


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
