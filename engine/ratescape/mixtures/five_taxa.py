"""Two likelihood peaks among the 15 five-taxon trees, and a Metropolis chain that is slow to cross.

The example is our construction: the mirror mixture with a fifth leaf in the middle. The chain's target is
exp(sites x L), where L is expected and maximised over branches, which idealises a posterior distribution.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ratescape.mixtures.distributions import mirror_mixture
from ratescape.mixtures.topologies import QUINTETS, are_neighbours
from ratescape.mixtures.topology_fits import fit_topologies
from ratescape.runtime import limits
from ratescape.runtime.arrays import Floats, Ints
from ratescape.runtime.errors import InputError, whole_number
from ratescape.runtime.tables import Tabular
from ratescape.simulation.sequences import Seed, seeded_generator

DECOY_QUINTET = "14|5|23"
_ADJACENT = np.array([[are_neighbours(s, t) for t in QUINTETS] for s in QUINTETS])
_NEIGHBOURS = np.array([np.flatnonzero(row) for row in _ADJACENT])
_TIE = 1e-12


@dataclass(frozen=True, eq=False)
class Landscape(Tabular):
    """The log-likelihood per site of each of `trees`."""

    trees: tuple[str, ...]
    log_likelihoods: Floats
    _formats = ".10g"

    @property
    def peaks(self) -> tuple[str, ...]:
        """The trees that beat all four of their neighbours, best first."""
        values = self.log_likelihoods
        return tuple(self.trees[i] for i in np.argsort(-values) if self._drops()[i] > _TIE)

    @property
    def barrier(self) -> float:
        """The drop per site from the lowest peak to its best neighbour; 0 unless there are several peaks."""
        return float(self._drops()[self.trees.index(self.peaks[-1])]) if len(self.peaks) > 1 else 0.0

    def target(self, sites: float) -> Floats:
        """The share of its time that the chain spends on each tree in the long run."""
        weights = np.exp(_checked(sites) * (self.log_likelihoods - self.log_likelihoods.max()))
        return weights / weights.sum()

    def moves(self, sites: float) -> Floats:
        """(15, 15): the chance of proposing and accepting each move. The diagonal is left at 0."""
        gains = self.log_likelihoods - self.log_likelihoods[:, None]
        return _ADJACENT * np.exp(_checked(sites) * gains.clip(max=0)) / 4

    def chain(self, sites: float, steps: int, *, start: str = DECOY_QUINTET, seed: Seed = 0) -> Ints:
        """Indices into `trees`: the start, then the state after each step."""
        if start not in self.trees:
            raise InputError(f"The start must be one of {', '.join(self.trees)}, not {start!r}.")
        steps = whole_number(steps, "The number of steps", least=0)
        limits.MEMORY_BYTES.check(200 * steps, "Metropolis chain")
        accept, neighbours = (4 * self.moves(sites)).tolist(), _NEIGHBOURS.tolist()
        path = [self.trees.index(start)]
        for pick, draw in seeded_generator(seed).random((steps, 2)).tolist():
            proposal = neighbours[path[-1]][int(4 * pick)]
            path.append(proposal if draw < accept[path[-1]][proposal] else path[-1])
        return np.array(path)

    def spectral_gap(self, sites: float) -> float:
        """1 minus the chain's second eigenvalue. The chain needs about 1 / gap steps to forget its start.

        Computed as the reciprocal of a largest eigenvalue, so that it keeps its accuracy down to 1e-300.
        """
        others = np.arange(len(self.trees)) != self.log_likelihoods.argmax()
        moves = self.moves(sites)[others]
        with np.errstate(all="ignore"):
            visits = _expected_visits(moves[:, others], moves[:, ~others].ravel())
            centred = visits - np.outer(visits.sum(axis=1), self.target(sites)[others])
        return float(1 / np.linalg.eigvals(centred).real.max()) if np.isfinite(centred).all() else 0.0

    def _drops(self) -> Floats:
        return self.log_likelihoods - self.log_likelihoods[_NEIGHBOURS].max(axis=1)

    def sentence(self) -> str:
        return f"Peaks under nearest-neighbour interchange: {', '.join(self.peaks) or 'none'}."

    def columns(self) -> dict[str, list[Any]]:
        order = np.argsort(-self.log_likelihoods)
        values = self.log_likelihoods[order].tolist()
        return {"tree": [self.trees[i] for i in order], "log-likelihood per site": values}


def five_taxon_landscape(
    model: str = "JC", *, c: float = 0.125, x: float = 0.05, alpha: float = 0.04
) -> Landscape:
    """Fit one set of branches to the five-taxon mirror mixture, on each of the 15 trees.

    Parameters
    ----------
    model : "CFN" or "JC"
    c, x, alpha : float
        As for `mirror_mixture`.

    Returns
    -------
    Landscape

    Examples
    --------
    >>> from ratescape import mixtures
    >>> mixtures.five_taxon_landscape().peaks
    ('12|5|34', '14|5|23')
    """
    fits = fit_topologies(mirror_mixture(model, c=c, x=x, alpha=alpha, taxa=5), model)
    return Landscape(QUINTETS, np.array([fits.log_likelihoods[tree] for tree in QUINTETS]))


def _checked(sites: float) -> int:
    return whole_number(sites, "The number of sites", least=0)


def _expected_visits(moves: Floats, exits: Floats) -> Floats:
    """The inverse of I - P before the chain exits, by an elimination that never subtracts (GTH)."""
    size = len(exits)
    rows = np.column_stack([moves, exits, np.eye(size)])
    for state in range(size):
        rows[state, state] = 0
        rows[state] /= rows[state, : size + 1].sum()
        arrivals = rows[:, state].copy()
        rows[:, state] = 0
        rows += np.outer(arrivals, rows[state])
    return rows[:, size + 1 :]
