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
from ratescape.likelihood.curves import HALF_CHI_SQUARED_95, log_likelihood
from ratescape.models.rates import RateDistribution
from ratescape.runtime.errors import InputError
from ratescape.runtime.progress import finish
from ratescape.site_models import OneRate
from ratescape.site_models.estimate import Estimate

# Whole alignments with more constant columns than this are common, and SNP alignments are not.
_FEW_CONSTANT = 0.15
_FAR_FEWER = 3


def has_few_constant_sites(inputs: Inputs) -> bool:
    """Whether the question is worth a fit. It is asked of the data before any correction."""
    patterns = replace(inputs, variable_only=False).patterns if inputs.variable_only else inputs.patterns
    few = _constant_sites(patterns) < _FEW_CONSTANT * patterns.n_sites
    return few and not (inputs.options.constant_sites or patterns.is_constant().all())


def lacks_constant_sites(inputs: Inputs, spec: ModelSpec, tree: Tree) -> bool:
    """Whether variable sites, with a few stray constant ones, explain the data better than a whole alignment.

    Both fits have one rate. Variation in rate would only predict more constant columns, and so would gaps.
    """

    def fitted(patterns: Patterns) -> Estimate:
        return finish(Fitter(patterns, tree, spec.substitution, fit_lengths=True).fit(OneRate()))

    patterns = inputs.patterns
    whole, variable = fitted(patterns), fitted(patterns.without_constant_sites())
    on_variable = variable.curves.at(whole.curves.model, whole.curves.lengths)
    predicted, found = patterns.n_sites * (1 - on_variable.visible(np.ones(1))[0]), _constant_sites(patterns)
    # How far the whole fit falls short of the best: on the variable sites, and on the number of the others.
    conditional = log_likelihood(on_variable, RateDistribution([1.0]))
    shortage = predicted - found + found * np.log((found or 1.0) / (predicted or 1.0))
    return bool(
        _FAR_FEWER * found < predicted
        and variable.log_likelihood - conditional + shortage > HALF_CHI_SQUARED_95
    )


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
