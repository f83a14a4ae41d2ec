"""Recognising an alignment from which the constant columns were removed, as in one of SNPs.

A masked base or a dropped taxon leaves a few columns constant, and a deep alignment can have none. So the
sign is not that there are none, but that there are far fewer than a fit to these same data predicts.
"""

from dataclasses import replace

import numpy as np

from ratescape.analysis.inputs import Inputs
from ratescape.data.alignment import MISSING
from ratescape.data.patterns import Patterns
from ratescape.data.tree import Tree
from ratescape.fitting.fitter import Fitter
from ratescape.fitting.model_strings import ModelSpec
from ratescape.runtime.errors import InputError
from ratescape.runtime.progress import finish
from ratescape.site_models import Gamma
from ratescape.site_models.estimate import Estimate

# Whole alignments with more constant columns than this are common, and SNP alignments are not.
_FEW_CONSTANT = 0.15
_FAR_FEWER = 3
# In log units. About 1 in 100 short, deep alignments passes it. The correction changes those little.
_EVIDENCE = 3.0


def has_few_constant_sites(inputs: Inputs) -> bool:
    """Whether the question is worth a fit. It is asked of the data before any correction."""
    patterns = replace(inputs, variable_only=False).patterns if inputs.variable_only else inputs.patterns
    found = _constant_sites(patterns)
    if found >= _FEW_CONSTANT * patterns.n_sites or inputs.options.constant_sites:
        return False
    # A fit predicts constant columns from those that changed only once or twice, which hold two bases.
    bases = sum((patterns.states == 1 << base).any(axis=0) for base in range(4))
    return bool(_FAR_FEWER * found < patterns.counts @ (bases == 2))


def lacks_constant_sites(inputs: Inputs, spec: ModelSpec, tree: Tree) -> bool:
    """Whether variable sites, with a few stray constant ones, explain the data better than a whole alignment.

    Gaps are left out of the prediction. They would only make more columns constant.
    """

    def fitted(patterns: Patterns) -> Estimate:
        return finish(Fitter(patterns, tree, spec.substitution, fit_lengths=True).fit(Gamma(classes=4)))

    patterns = inputs.patterns
    whole, variable = fitted(patterns), fitted(patterns.without_constant_sites())
    conditional = replace(whole, curves=variable.curves.at(whole.curves.model, whole.curves.lengths)).scored()
    found = _constant_sites(patterns)

    def predicted(estimate: Estimate) -> float:
        rates, weights = estimate.distribution.arrays()
        return patterns.n_sites * float(1 - weights @ estimate.curves.visible(rates))

    def evidence(estimate: Estimate) -> float:
        """What these values lose as a whole alignment's: on the variable sites, and on the others' count."""
        expected = max(predicted(estimate), 1e-9)
        shortage = expected - found + found * np.log((found or 1.0) / expected)
        return variable.log_likelihood - estimate.log_likelihood + shortage

    least = min(evidence(conditional), evidence(variable))  # either fit may have found the better maximum
    return bool(_FAR_FEWER * found < predicted(conditional) and least > _EVIDENCE)


def corrected(spec: ModelSpec) -> ModelSpec:
    """With +ASC, and without +I, which then has no meaning."""
    rates = spec.rates.parse(spec.rates.classes, spec.rates.values) if spec.rates.invariant else spec.rates
    return ModelSpec(spec.substitution, rates, variable_only=True)


def for_variable_sites(inputs: Inputs, spec: ModelSpec) -> tuple[Inputs, ModelSpec]:
    if inputs.options.constant_sites:
        raise InputError("Give the constant sites or correct for their absence with +ASC, but not both.")
    return replace(inputs, variable_only=True), corrected(spec)


def _constant_sites(patterns: Patterns) -> float:
    """A column with one base is constant whatever the sampling, so it does not count."""
    several = (patterns.states != MISSING).sum(axis=0, dtype=np.int32) > 1
    return float(patterns.counts @ (patterns.is_constant() & several))
