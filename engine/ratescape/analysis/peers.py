"""A fit as other programs spell it, with every value filled in."""

from dataclasses import replace

from ratescape.data.matching import prune
from ratescape.data.newick import to_newick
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


def scaled_tree(tree: Tree, estimate: Estimate, names: dict[str, str]) -> str:
    """Both programs rescale rates to mean 1, so the tree carries the scale. They refuse unary nodes."""
    lengths = tree.lengths * estimate.distribution.mean
    renamed = replace(tree, names=tuple(names[name] for name in tree.names), lengths=lengths, labels=())
    return to_newick(prune(renamed, [True] * tree.n_tips))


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
