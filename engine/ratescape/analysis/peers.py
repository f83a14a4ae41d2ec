"""A fit as other programs spell it, with every value filled in."""

from dataclasses import replace

import numpy as np

from ratescape.analysis.inputs import Inputs
from ratescape.data.alignment import LETTERS, MISSING
from ratescape.data.matching import prune
from ratescape.data.tree import Tree
from ratescape.fitting.classes import distinct
from ratescape.fitting.estimate import Estimate
from ratescape.models.strings import ModelSpec, RateSpec
from ratescape.models.substitution import EQUAL_FREQS, HAS_EQUAL_FREQS, SubstitutionModel


def iqtree_model(estimate: Estimate, rates: RateSpec) -> str:
    """IQ-TREE cannot hold lengths fixed under +I+R, so there the pinned class is a free class at rate 0."""
    model, part = _portable(estimate.curves.model), _portable_rates(estimate, rates)
    return str(ModelSpec(model.name, model.parameters, model.freqs, part)).replace("TN93", "TN")


def raxml_model(estimate: Estimate, rates: RateSpec) -> str:
    """Always as GTR, since RAxML-NG's simpler models order their values in their own ways."""
    model, part = estimate.curves.model, _portable_rates(estimate, rates)
    text = f"GTR{_slashed(model.exchangeabilities.tolist())}+FU{_slashed(model.freqs)}"
    if part.kind == "R" and part.rates[0] == 0:
        rest = 1 - (part.weights[0] or 0.0)
        part = replace(
            part,
            classes=part.classes - 1,
            invariant=True,
            invariant_weight=part.weights[0],
            rates=tuple((rate or 0.0) * rest for rate in part.rates[1:]),
            weights=tuple((weight or 0.0) / rest for weight in part.weights[1:]),
        )
    text += f"+IU{{{part.invariant_weight!r}}}" if part.invariant else ""
    if part.kind == "G":
        text += f"+G{part.classes}m{{{part.alpha!r}}}"
    elif part.kind == "R" and part.classes > 1:
        text += f"+R{part.classes}{_slashed(part.rates)}{_slashed(part.weights)}"
    return text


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


def _portable(model: SubstitutionModel) -> SubstitutionModel:
    if model.name == "F84":
        return SubstitutionModel("TN93", tuple(model.exchangeabilities[1::3]), model.freqs)
    if model.name in HAS_EQUAL_FREQS and model.freqs != EQUAL_FREQS:
        return replace(model, name="F81" if model.name == "JC" else "HKY")
    return model


def _portable_rates(estimate: Estimate, rates: RateSpec) -> RateSpec:
    distribution = distinct(estimate.distribution)
    if distribution.classes == 1:
        return RateSpec()
    invariant = estimate.distribution.weights[0] if rates.invariant else 0.0
    # Outside these shapes the programs round gamma rates in their own ways.
    if rates.kind == "G" and estimate.alpha is not None and 0.05 <= estimate.alpha <= 100:
        return RateSpec("G", rates.classes, invariant > 0, invariant or None, estimate.alpha)
    distribution = distribution.scaled(1 / distribution.mean)
    return RateSpec("R", distribution.classes, rates=distribution.rates, weights=distribution.weights)


def _slashed(values: "tuple[float | None, ...] | list[float]") -> str:
    return "{" + "/".join(map(repr, values)) + "}"
