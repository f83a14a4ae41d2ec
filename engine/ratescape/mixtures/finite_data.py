"""How often four methods find the true tree in finite samples from the mirror mixture."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import Any

import numpy as np

from ratescape.mixtures.distributions import mirror_mixture
from ratescape.mixtures.linear_tests import pattern_scores
from ratescape.mixtures.symmetric_branches import fit_symmetric
from ratescape.mixtures.topologies import QUARTETS, leaf_order
from ratescape.mixtures.transition import critical_alpha
from ratescape.runtime import limits
from ratescape.runtime.arrays import Floats
from ratescape.runtime.errors import InputError, whole_number
from ratescape.runtime.progress import Step, finishing
from ratescape.runtime.tables import Tabular
from ratescape.runtime.threads import parallel_map

METHODS = ("homogeneous likelihood", "parsimony", "two-component likelihood", "linear test")
_BATCH = 5
# Totals this close count as a tie, which shares the credit. Fits are a good deal more accurate.
_TIE = 1e-4


@dataclass(frozen=True, eq=False)
class TreeRecovery(Tabular):
    """`found` is (methods, sites, alphas): the share of `replicates` in which a method chose 12|34."""

    model: str
    c: float
    x: float
    critical_alpha: float
    methods: tuple[str, ...]
    sites: tuple[int, ...]
    alphas: tuple[float, ...]
    replicates: int
    seed: int
    found: Floats

    def columns(self) -> dict[str, list[Any]]:
        sites, alphas = zip(*product(self.sites, self.alphas), strict=True)
        shares = self.found.reshape(len(self.methods), -1).tolist()
        return {"sites": [*sites], "alpha": [*alphas], **dict(zip(self.methods, shares, strict=True))}

    def sentence(self) -> str:
        return (
            f"The share of {self.replicates} samples in which each method found the true tree (standard "
            f"error at most {0.5 / self.replicates**0.5:.2f}). "
            f"The critical alpha is {self.critical_alpha:.4g}."
        )


def tree_recovery_steps(
    model: str,
    *,
    c: float,
    x: float,
    alphas: Sequence[float],
    sites: Sequence[int],
    replicates: int = 100,
    seed: int = 0,
) -> Iterator[Step[TreeRecovery]]:
    """How often each method finds the true tree in samples from the mirror mixture.

    All methods see the same samples. CFN has no linear test, so it gets three methods.

    Parameters
    ----------
    model : "CFN" or "JC"
    c, x : float
        As for `mirror_mixture`.
    alphas : sequence of float
    sites : sequence of int
    replicates : int
        How many samples for each alpha and number of sites.
    seed : int

    Returns
    -------
    TreeRecovery
        `tree_recovery_steps` yields steps instead, whose results cover the whole grid with fewer replicates.

    Examples
    --------
    >>> from ratescape import mixtures
    >>> study = mixtures.tree_recovery("JC", c=0.125, x=0.05, alphas=[0.03], sites=[10**6], replicates=5)
    >>> study.found.ravel().tolist()  # in the order of study.methods
    [0.0, 0.0, 1.0, 1.0]
    """
    limits.REPLICATES.check(replicates := whole_number(replicates, "The number of replicates"))
    if not len(alphas) or not len(sites):
        raise InputError("Give at least one alpha and one number of sites.")
    mixtures = [mirror_mixture(model, c=c, x=x, alpha=alpha) for alpha in alphas]
    sizes = tuple(whole_number(size, "The number of sites") for size in sites)
    methods = METHODS if model == "JC" else METHODS[:-1]
    setting = (model, c, x, critical_alpha(model, c, x), methods, sizes, tuple(map(float, alphas)))
    credit, result = np.zeros((len(methods), len(sizes), len(alphas))), None
    cells = list(product(enumerate(sizes), enumerate(mixtures)))
    for first in range(0, replicates, _BATCH):
        batch = range(first, min(first + _BATCH, replicates))
        for done, ((row, size), (column, mixture)) in enumerate(cells, start=1):
            counts = np.array(
                [mixture.sample(size, seed=(seed, size, column, each)) for each in batch], float
            )
            credit[:, row, column] += _credit(counts, size)
            if done == len(cells):
                result = partial(TreeRecovery, *setting, batch.stop, seed, credit / batch.stop)
            fraction = (first + len(batch) * done / len(cells)) / replicates
            yield Step(
                f"Fitting samples {first + 1} to {batch.stop} of {replicates}", fraction, result=result
            )


tree_recovery = finishing(tree_recovery_steps, "tree_recovery")


def _credit(counts: Floats, sites: int) -> Floats:
    """For each method, the number of samples in which 12|34 scores best."""

    def likelihoods(topology: str) -> list[Floats]:
        fit = partial(fit_symmetric, counts / sites, topology, tolerance=1e-3 * _TIE / sites)
        single, double = fit()[0], fit(components=2)[0]
        return [-sites * single, -sites * np.minimum(single, double)]

    single, double = np.array(parallel_map(likelihoods, QUARTETS)).swapaxes(0, 1)
    leaves = np.indices(counts.shape[1:])
    informative = [(a == b) & (c == d) & (a != c) for a, b, c, d in (leaves[leaf_order(t)] for t in QUARTETS)]
    samples = np.moveaxis(counts, 0, -1)
    totals = [single, np.tensordot(informative, samples, 4), double]
    if counts.shape[1] == 4:
        totals.append(np.tensordot(pattern_scores("JC"), samples, 4))
    winners = np.array(totals) >= np.max(totals, axis=1, keepdims=True) - _TIE
    return (winners[:, 0] / winners.sum(axis=1)).sum(axis=1)
