"""The greatest log-likelihood per site that each topology can reach on a distribution of site patterns."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ratescape.mixtures.distributions import Mixture, pattern_weights
from ratescape.mixtures.edges import STATES
from ratescape.mixtures.reversible_branches import fit_reversible
from ratescape.mixtures.symmetric_branches import fit_symmetric
from ratescape.mixtures.topologies import QUARTETS, QUINTETS
from ratescape.runtime.arrays import Floats
from ratescape.runtime.errors import InputError
from ratescape.runtime.tables import Tabular

MAX_COMPONENTS = 4
_TIE = 1e-12


@dataclass(frozen=True, eq=False)
class TopologyFits(Tabular):
    """Each field maps a topology to its result. `log_likelihoods` are per site.

    `branches` are (components, branches): probabilities under CFN and JC, and lengths under other models.
    """

    log_likelihoods: dict[str, float]
    branches: dict[str, Floats]
    fitted: dict[str, Mixture]
    _formats = ".10g"

    @property
    def best(self) -> tuple[str, ...]:
        """The topologies with the greatest likelihood: several when they tie."""
        top = max(self.log_likelihoods.values())
        return tuple(name for name, value in self.log_likelihoods.items() if value >= top - _TIE)

    def sentence(self) -> str:
        return f"Likelihood is greatest on {' and '.join(self.best)}."

    def columns(self) -> dict[str, list[Any]]:
        values = np.array(list(self.log_likelihoods.values()))
        return {
            "topology": list(self.log_likelihoods),
            "log-likelihood per site": values.tolist(),
            "below the best": (values.max() - values).round(14).tolist(),
            "branches": [str(rows.round(4).tolist())[1:-1] for rows in self.branches.values()],
        }


def fit_topologies(data: Mixture | ArrayLike, model: str, *, components: int = 1) -> TopologyFits:
    """Maximise the likelihood on each of the 3 or 15 topologies.

    Parameters
    ----------
    data : Mixture or array
        A mixture stands for infinite data. Pattern counts have one axis for each of 4 or 5 leaves.
    model : str
        "CFN", "JC", "K3", or a model string such as "HKY{5}+F", whose free values all branches share.
    components : int
        Under CFN and JC the fitted model may itself be a mixture, of up to 4.

    Returns
    -------
    TopologyFits

    Examples
    --------
    >>> from ratescape import mixtures
    >>> mixture = mixtures.mirror_mixture("JC", c=0.125, x=0.05, alpha=0.03)
    >>> mixtures.fit_topologies(mixture, "JC").best  # the true tree is 12|34
    ('14|23',)
    """
    table = pattern_weights(data)
    shares, states = table / table.sum(), len(table)
    if states != STATES.get(model, 4):
        raise InputError(f"These patterns have {states} states, which {model} does not.")
    if components not in range(1, MAX_COMPONENTS + 1) or (components > 1 and model not in STATES):
        raise InputError(
            f"Fit 1 to {MAX_COMPONENTS} components under CFN or JC, and 1 under other models, "
            f"not {components} under {model}."
        )
    branches, fitted = {}, {}
    for topology in QUARTETS if shares.ndim == 4 else QUINTETS:
        if model in STATES:
            (point,) = fit_symmetric(shares[None], topology, components=int(components))[1]
            branches[topology], weights = (1 - point[:, :-1]) / states, point[:, -1] / point[:, -1].sum()
            fitted[topology] = Mixture.from_probabilities(model, topology, branches[topology], weights)
        else:
            branches[topology], fitted[topology] = fit_reversible(shares, topology, model)
    seen = shares > 0
    scores = {name: float(shares[seen] @ np.log(fit.probabilities[seen])) for name, fit in fitted.items()}
    return TopologyFits(scores, branches, fitted)
