"""Scores of site patterns whose mean is positive on the true split and 0 on the others, for any mixture."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ratescape.data.alignment import Alignment
from ratescape.mixtures.distributions import Mixture, base_freqs, pattern_weights
from ratescape.mixtures.topologies import QUARTETS, leaf_order
from ratescape.models.substitution import EQUAL_FREQS, checked_freqs
from ratescape.runtime.arrays import Floats, Ints
from ratescape.runtime.errors import InputError
from ratescape.runtime.tables import Tabular

_SHARED_FREQS = "All sites and lineages share one set of base frequencies"
ASSUMPTIONS = {
    "JC": "The four bases are equally frequent, and all substitutions are equally likely.",
    "K80": "The four bases are equally frequent, and all transversions are equally likely. Kappa may vary.",
    "F81": f"{_SHARED_FREQS}, and a base is reached in proportion to its frequency.",
    "HKY": f"{_SHARED_FREQS}, and transversions reach a base in proportion to its frequency. Kappa may vary.",
    "TN93": f"{_SHARED_FREQS}, and transversions reach a base in proportion to its frequency. Both kappas "
    "may vary.",
}
_EVERY_TEST = "Sites are independent and share one topology; each may have its own branch lengths."
LEVEL = 0.05
_FEW_SITES = 20
_ROUNDING = 1e-14


@dataclass(frozen=True, eq=False)
class LinearTest(Tabular):
    """Arrays follow the splits 12|34, 13|24, 14|23 of `taxa`. `sites` is infinite for a mixture itself.

    `scoring_sites` counts the sites with a score other than 0, and `scoring_shares` is their share.
    """

    model: str
    taxa: tuple[str, ...]
    sites: float
    scores: Floats
    standard_errors: Floats
    scoring_sites: Floats
    scoring_shares: Floats

    @property
    def splits(self) -> list[str]:
        return ["{}, {} | {}, {}".format(*(self.taxa[i] for i in leaf_order(split))) for split in QUARTETS]

    @property
    def p_values(self) -> Floats:
        """One-sided, by the normal approximation: how often a wrong split would score this high."""
        return np.array(
            [
                math.erfc(score / error / math.sqrt(2)) / 2 if error else float(score <= _ROUNDING)
                for score, error in zip(self.scores, self.standard_errors, strict=True)
            ]
        )

    @property
    def supported(self) -> tuple[str, ...]:
        """The splits with a positive score at the 5% level, allowing for three tests."""
        return tuple(split for split, p in zip(QUARTETS, self.p_values, strict=True) if p < LEVEL / 3)

    @property
    def assumptions(self) -> str:
        return f"{_EVERY_TEST} {ASSUMPTIONS[self.model]}"

    @property
    def summary(self) -> str:
        """The result in plain sentences, with any warning."""
        names = [self.splits[QUARTETS.index(split)] for split in self.supported]
        negative = (self.p_values > 1 - LEVEL / 3) & (self.scores < -_ROUNDING)
        if len(names) == 1:
            text = f"The {self.model} test supports {names[0]}."
        elif names:
            text = f"The {self.model} test supports more than one split, so its assumptions look wrong."
        else:
            text = f"The {self.model} test cannot choose: no score is clearly above 0."
        if negative.any():
            text += " A score is clearly below 0, which the model does not allow."
        if self.scoring_sites[self.p_values.argmin()] < _FEW_SITES:
            text += f" Fewer than {_FEW_SITES} sites score on the best split, so the p-values are rough."
        return text

    def columns(self) -> dict[str, list[Any]]:
        scoring = (
            {"scoring sites": self.scoring_sites.astype(int).tolist()}
            if self.sites < math.inf
            else {"share of sites that score": self.scoring_shares.tolist()}
        )
        return {
            "split": self.splits,
            "mean score": (self.scores.round(14) + 0.0).tolist(),  # adding 0 turns -0 into 0
            "standard error": self.standard_errors.tolist(),
            "p-value": self.p_values.tolist(),
            **scoring,
        }

    def sentence(self) -> str:
        return f"{self.summary} It assumes: {self.assumptions}"


def pattern_scores(model: str, freqs: Sequence[float] = EQUAL_FREQS) -> Floats:
    """The score that the model's linear test gives each site pattern, for each split.

    Parameters
    ----------
    model : "JC", "K80", "F81", "HKY" or "TN93"
    freqs : four floats
        Only F81, HKY and TN93 use them.

    Returns
    -------
    array
        (3, 4, 4, 4, 4): the splits 12|34, 13|24 and 14|23, then the base at each leaf.

    Examples
    --------
    >>> from ratescape import mixtures
    >>> mixtures.pattern_scores("JC")[:, 0, 0, 1, 1].tolist()  # AACC
    [2.0, 0.0, 0.0]
    """
    if model not in ASSUMPTIONS:
        why = f"{model} has twins, so no linear test exists. " if model in ("CFN", "K3", "GTR") else ""
        raise InputError(f"{why}Choose a test from {', '.join(ASSUMPTIONS)}, not {model!r}.")
    if model == "JC":
        i, j, k, m = np.indices((4,) * 4)
        disjoint = (i != k) & (i != m) & (j != k) & (j != m)
        score = disjoint * np.array([1.0, -1.0, 2.0])[(i == j).astype(int) + (k == m)]
    else:
        a, c, g, t = EQUAL_FREQS if model == "K80" else checked_freqs(freqs)
        purine, pyrimidine = np.array([g, 0, -a, 0]) * 2 / (a + g), np.array([0, t, 0, -c]) * 2 / (c + t)
        half = np.einsum("i,j,k,m->ijkm", purine, purine, pyrimidine, pyrimidine)
        score = half + half.transpose(2, 3, 0, 1)
    return np.array([score.transpose(np.argsort(leaf_order(split))) for split in QUARTETS])


def linear_test(
    data: Alignment | Mixture | ArrayLike,
    model: str = "TN93",
    *,
    taxa: Sequence[str] | None = None,
    freqs: Sequence[float] | None = None,
) -> LinearTest:
    """Score the three splits of four taxa, by a test that holds for any mixture of branch lengths.

    Parameters
    ----------
    data : Alignment, Mixture, or (4, 4, 4, 4) counts
    model : "JC", "K80", "F81", "HKY" or "TN93"
    taxa : four names, optional
        Needed if the alignment has more.
    freqs : four floats, optional
        By default those of the data. Estimating them adds no variance to first order.

    Returns
    -------
    LinearTest

    Examples
    --------
    >>> from ratescape import mixtures
    >>> mixture = mixtures.mirror_mixture("JC", c=0.125, x=0.05, alpha=0.03)
    >>> mixtures.linear_test(mixture, "JC").supported
    ('12|34',)
    """
    if isinstance(data, Alignment):
        taxa = data.names if taxa is None else taxa
        data = quartet_counts(data, taxa)
    table, names = pattern_weights(data), tuple(taxa or "1234")
    if table.shape != (4,) * 4 or len(names) != 4:
        raise InputError("A linear test needs four taxa and four states. CFN has twins, so it has no test.")
    shares = table / table.sum()
    scores = pattern_scores(model, tuple(base_freqs(shares)) if freqs is None else freqs).reshape(3, -1)
    means, scoring = scores @ shares.ravel(), (scores != 0) @ shares.ravel()
    if isinstance(data, Mixture):
        return LinearTest(model, names, math.inf, means, np.zeros(3), np.full(3, math.inf), scoring)
    if table.sum() < 2:
        raise InputError(
            "A standard error needs counts of 2 sites or more. For probabilities, give a Mixture."
        )
    # The variance about 0, the mean under the null hypothesis: a few like sites then prove nothing.
    errors = np.sqrt(scores**2 @ shares.ravel() / table.sum())
    return LinearTest(model, names, float(table.sum()), means, errors, (scores != 0) @ table.ravel(), scoring)


def quartet_counts(alignment: Alignment, taxa: Sequence[str]) -> Ints:
    """(4, 4, 4, 4) counts over the sites at which all four sequences have an unambiguous base."""
    if alignment.n_taxa < 4:
        raise InputError(
            f"{alignment.source}: a linear test needs four sequences, but it has {alignment.n_taxa}."
        )
    if len(taxa) != 4 or len(set(taxa)) != 4:
        raise InputError(f"{alignment.source}: choose four different taxa, not {len(set(taxa))}.")
    for name in taxa:
        if name not in alignment.names:
            raise InputError(f"{alignment.source}: no sequence is named {name!r}.")
    states = alignment.states[[alignment.names.index(name) for name in taxa]]
    bases = np.bitwise_count(states[:, (np.bitwise_count(states) == 1).all(axis=0)] - 1)
    if bases.shape[1] < 2:
        raise InputError(f"{alignment.source}: under 2 sites have a base in each of {', '.join(taxa)}.")
    return np.bincount(np.ravel_multi_index(tuple(bases), (4,) * 4), minlength=256).reshape((4,) * 4)
