"""Maximum likelihood branches and Q on one small tree, under K3 or any model that a string can name.

With one Q for all branches, pattern probabilities are not linear in a parameter of each branch. So the
Newton's method of CFN and JC does not apply, and this uses L-BFGS-B from the same starts.
"""

from collections.abc import Callable

import numpy as np

from ratescape.fitting.model_strings import parse_model
from ratescape.mixtures.distributions import Mixture, base_freqs
from ratescape.mixtures.symmetric_branches import start_thetas
from ratescape.mixtures.topologies import pattern_probabilities
from ratescape.models.substitution import SubstitutionModel
from ratescape.runtime.arrays import Floats
from ratescape.runtime.errors import InputError
from ratescape.site_models import OneRate

# Round numbers, with no recorded derivation.
_LONGEST = 1 - 1e-4  # as length / (1 + length), so about 10,000 substitutions per site
_LOG_RANGE = (-9.0, 9.0)  # of the logarithm of a free value of Q
_NUDGE = 1e-5  # the step of a central difference in that logarithm


def fit_reversible(shares: Floats, topology: str, model: str) -> tuple[Floats, Mixture]:
    """The best (1, branches) lengths, and the fitted distribution.

    The search runs over length / (1 + length), which includes zero and leaves saturation a finite way off.
    """
    from scipy.optimize import minimize

    build, free = _model_builder(model, shares)
    branches, seen = 2 * shares.ndim - 3, shares > 0

    def objective(point: Floats) -> tuple[float, Floats]:
        squeezed, logs = point[:branches], point[branches:]
        lengths = squeezed / (1 - squeezed)
        nudges = _NUDGE * np.eye(free)
        models = [build(values) for values in (logs, *(logs + nudges), *(logs - nudges))]
        matrices = [each.transitions(lengths) for each in models]
        # A pattern's probability is linear in each matrix, so QP in place of P gives the derivative.
        for branch in range(branches):
            matrices.append(matrices[0].copy())
            matrices[-1][branch] = models[0].q @ matrices[0][branch] / (1 - squeezed[branch]) ** 2
        freqs = np.array([each.pi for each in models + models[:1] * branches])
        rows = pattern_probabilities(topology, np.array(matrices), freqs)[:, seen]
        fitted = rows[0].clip(1e-100)
        slopes = rows @ (shares[seen] / fitted)
        by_model = (slopes[1 : 1 + free] - slopes[1 + free : len(models)]) / (2 * _NUDGE)
        return shares[seen] @ np.log(shares[seen] / fitted), -np.append(slopes[len(models) :], by_model)

    bounds = [(0.0, _LONGEST)] * branches + [_LOG_RANGE] * free
    options = {"ftol": 1e-15, "gtol": 1e-10, "maxcor": 20}
    starts = -0.75 * np.log(start_thetas(shares[None], 1)[0, :, 0, :-1])
    results = [
        minimize(objective, np.append(start, np.zeros(free)), jac=True, bounds=bounds, options=options)
        for start in starts / (1 + starts)
    ]
    best = min(results, key=lambda result: result.fun).x
    lengths = best[None, :branches] / (1 - best[:branches])
    return lengths, Mixture.from_lengths(build(best[branches:]), topology, lengths)


def _model_builder(model: str, shares: Floats) -> tuple[Callable[[Floats], SubstitutionModel], int]:
    """A function from the logarithms of the free values to the model, and how many values it takes."""
    if model == "K3":
        return lambda logs: SubstitutionModel("GTR", tuple(np.exp([0, *logs, *logs[::-1]]))), 2
    whole = parse_model(model)
    if whole.rates != OneRate():
        raise InputError(f"Model {model!r}: this fit gives all sites one rate, so leave out the rate part.")
    spec, counted = whole.substitution, base_freqs(shares)

    def build(logs: Floats) -> SubstitutionModel:
        values = iter(np.exp(logs))
        parameters = tuple(next(values) if given is None else given for given in spec.parameters)
        if not isinstance(spec.freqs, str):
            return SubstitutionModel(spec.name, parameters, spec.freqs)
        freqs = counted * [*values, 1] if spec.freqs == "estimated" else counted
        return SubstitutionModel(spec.name, parameters, tuple(freqs / freqs.sum()))

    return build, spec.parameters.count(None) + 3 * (spec.freqs == "estimated")
