"""How many classes three to five taxa support: the rank of the pattern probabilities' Jacobian, exactly.

A quartet's Fisher eigenvalues fall about 100,000-fold with each class, so no floating-point threshold
separates small from zero. But with rational eigenvalues and lengths, every entry of the Jacobian is a
polynomial in the weights, the rates and one exponential of each rate. These are algebraically independent,
so giving them random values modulo a prime shows the rank at almost all rates and weights. A full rank is
then a proof, and a lower one is wrong only if the random values hit a root.
"""

import math
from bisect import bisect_left
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, Literal

import numpy as np

from ratescape.fitting.model_strings import substitution_model
from ratescape.identifiability.verdicts import checked_truth
from ratescape.models.rates import RateDistribution
from ratescape.models.substitution import SubstitutionModel
from ratescape.runtime.errors import InputError
from ratescape.runtime.tables import Tabular

# (p - 1)/2 is prime too, so powers do not repeat early, and four products fit in 64 bits.
_PRIME = 2_147_483_579
# Positions among the exchangeabilities AC, AG, AT, CG, CT, GT.
_TRANSITIONS, _TRANSVERSIONS = [1, 4], [0, 2, 3, 5]
_ROUNDING = 1e-13
BranchLengths = Literal["fixed", "fit"]


@dataclass(frozen=True)
class TreeVerdict(Tabular):
    """The exact `rank` of the Fisher information, beside the one that double precision reports.

    `smallest_eigenvalue` is for one site at `truth`. It is 0 when the rank is not full, and None when it is
    positive but under about 1e-28, which double precision does not resolve.
    """

    rank: int
    n_parameters: int
    double_precision_rank: int
    smallest_eigenvalue: float | None
    truth: RateDistribution

    @property
    def identifiable(self) -> bool:
        """Locally: no nearby setting gives the same data."""
        return self.rank == self.n_parameters

    def sentence(self) -> str:
        lead = "Locally identifiable" if self.identifiable else "Not identifiable"
        return f"{lead}: the data fix {self.rank} of the {self.n_parameters} degrees of freedom."

    __str__ = sentence

    def columns(self) -> dict[str, list[Any]]:
        smallest = "under 1e-28" if self.smallest_eigenvalue is None else self.smallest_eigenvalue
        return {
            "exact rank": [self.rank],
            "rank in double precision": [self.double_precision_rank],
            "smallest Fisher eigenvalue": [smallest],
        }


def check_tree(
    model: str | SubstitutionModel,
    lengths: Sequence[float],
    classes: int,
    *,
    branch_lengths: BranchLengths = "fixed",
    truth: RateDistribution | None = None,
    seed: int = 0,
) -> TreeVerdict:
    """Can this tree determine `classes` rates and their weights?

    Parameters
    ----------
    model : str or SubstitutionModel
        With every value given, such as "K80{5}".
        Its four transversions must have one exchangeability, as in TN93.
    lengths : sequence of float
        The tips and then the inner branches of (1,2,3), ((1,2),3,4) or ((1,2),5,(3,4)).
    classes : int
    branch_lengths : "fixed" or "fit"
        With "fit" the lengths are unknown too, but for the first, which sets the scale.
    truth : RateDistribution, optional
        Where to compute the Fisher information. By default, at well-separated rates.
    seed : int
        For the random point at which the rank is found.

    Returns
    -------
    TreeVerdict

    Examples
    --------
    >>> from ratescape import identifiability as idf
    >>> print(idf.check_tree("JC", [0.1, 0.2, 0.35], classes=3))
    Not identifiable: the data fix 4 of the 5 degrees of freedom.
    """
    truth = checked_truth(classes, truth)
    model = _checked(model, lengths, branch_lengths)
    rank = _exact_rank(model, lengths, truth.classes, branch_lengths, seed)

    rates, weights = truth.arrays()
    times, taxa = np.array(lengths, dtype=float), (len(lengths) + 3) // 2
    tips = np.eye(4)[np.indices((4,) * taxa).reshape(taxa, -1)].transpose(0, 2, 1)
    matrices = model.transitions(np.outer(times, rates))
    probabilities, jacobian = _jacobian(matrices, model.q, model.pi, tips, times, rates, weights, lambda x: x)
    n_parameters = _n_parameters(lengths, truth.classes, branch_lengths)
    root = jacobian[:n_parameters] / np.sqrt(np.maximum(probabilities, 1e-300))
    singular = np.linalg.svd(root, compute_uv=False)
    resolved = float(singular[-1] ** 2) if singular[-1] > 1e-14 * singular[0] else None
    rounded_rank = int(np.linalg.matrix_rank(root @ root.T))
    return TreeVerdict(rank, n_parameters, rounded_rank, resolved if rank == n_parameters else 0.0, truth)


def supported_classes(
    model: str | SubstitutionModel,
    lengths: Sequence[float],
    *,
    branch_lengths: BranchLengths = "fixed",
    max_classes: int = 20,
    seed: int = 0,
) -> int:
    """The most classes, up to `max_classes`, that `check_tree` finds identifiable.

    Parameters
    ----------
    model, lengths, branch_lengths, seed
        As for `check_tree`.
    max_classes : int

    Returns
    -------
    int

    Examples
    --------
    >>> from ratescape import identifiability as idf
    >>> idf.supported_classes("JC", [0.11, 0.23, 0.37, 0.53, 0.17])
    6
    """
    checked_truth(max_classes, None)
    checked = _checked(model, lengths, branch_lengths)

    def too_many(classes: int) -> bool:
        rank = _exact_rank(checked, lengths, classes, branch_lengths, seed)
        return rank < _n_parameters(lengths, classes, branch_lengths)

    return bisect_left(range(1, max_classes + 1), True, key=too_many)


def _checked(
    model: str | SubstitutionModel, lengths: Sequence[float], branch_lengths: str
) -> SubstitutionModel:
    if len(lengths) not in (3, 5, 7) or not all(0 < length < math.inf for length in lengths):
        raise InputError(
            "Give 3, 5 or 7 positive branch lengths, for 3, 4 or 5 taxa: the tips, then the rest."
        )
    if branch_lengths not in ("fixed", "fit"):
        raise InputError(f"branch_lengths must be 'fixed' or 'fit', not {branch_lengths!r}.")
    model = substitution_model(model)
    transversions = model.exchangeabilities[_TRANSVERSIONS]
    if not np.ptp(transversions) < _ROUNDING * transversions.max():
        raise InputError(
            "Exact ranks need the eigenvalues of TN93, or of a model within it: all four transversions must "
            f"have one exchangeability. This {model.name} has {', '.join(f'{x:g}' for x in transversions)}."
        )
    return model


def _n_parameters(lengths: Sequence[float], classes: int, branch_lengths: str) -> int:
    return 2 * classes - 1 + (len(lengths) - 1 if branch_lengths == "fit" else 0)


def _exact_rank(
    model: SubstitutionModel, lengths: Sequence[float], classes: int, branch_lengths: str, seed: int
) -> int:
    n_parameters = _n_parameters(lengths, classes, branch_lengths)
    times = _decimals(lengths)
    pi, eigenvalues, projectors = _rational_spectrum(model)
    exponents = np.outer(times, eigenvalues)
    unit = math.lcm(*(exponent.denominator for exponent in exponents.flat))

    random = np.random.default_rng(seed)
    rates, weights, bases = random.integers(2, _PRIME - 1, (3, classes), dtype=np.uint64)
    # Random vectors at the tips give random sums of patterns, so a few suffice in place of all 4^taxa.
    tips = random.integers(_PRIME, size=((len(lengths) + 3) // 2, 4, n_parameters + 2), dtype=np.uint64)
    weights[-1] = (1 - int(weights[:-1].sum())) % _PRIME
    powers = [[[pow(int(base), int(x * unit), _PRIME) for x in row] for base in bases] for row in exponents]
    flat = _residues(projectors).reshape(4, 16)
    matrices = (np.array(powers, dtype=np.uint64) @ flat % _PRIME).reshape(len(times), classes, 4, 4)
    q = (_residues(eigenvalues) @ flat % _PRIME).reshape(4, 4)
    jacobian = _jacobian(
        matrices, q, _residues(pi), tips, _residues(times), rates, weights, lambda x: x % _PRIME
    )[1]
    return _rank_modulo_prime(jacobian[:n_parameters].astype(np.int64))


def _rational_spectrum(model: SubstitutionModel) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Frequencies, four eigenvalues and their projectors, as fractions. Scaling Q does not change a rank."""
    pi = _decimals(model.freqs)
    pi /= pi.sum()
    kappas = model.exchangeabilities[_TRANSITIONS] / model.exchangeabilities[_TRANSVERSIONS[0]]
    # Rounding the decay rates, and not the kappas, keeps equal those that are equal, as in F84.
    decays = _decimals(1 + (model.pi[:2] + model.pi[2:]) * (kappas - 1))
    eigenvalues, projectors = [Fraction(0), Fraction(-1)], [np.tile(pi, (4, 1))]
    redraw_within = np.zeros((4, 4), dtype=object)
    for members, decay in zip(np.array([[1, 0, 1, 0], [0, 1, 0, 1]]), decays, strict=True):
        share = pi @ members
        redraw = np.outer(members, members * pi / share)
        eigenvalues.append(-decay)
        projectors.append(np.diag(members) - redraw)
        redraw_within += redraw
    projectors.insert(1, redraw_within - projectors[0])
    return pi, np.array(eigenvalues), np.array(projectors)


def _decimals(values: Iterable[float]) -> np.ndarray:
    """The decimals that were meant, so that 0.1 + 0.2 equals 0.3."""
    return np.array([Fraction(f"{value:.12g}") for value in values], dtype=object)


def _residues(fractions: np.ndarray) -> np.ndarray:
    residues = [value.numerator * pow(value.denominator, -1, _PRIME) % _PRIME for value in fractions.flat]
    return np.array(residues, dtype=np.uint64).reshape(fractions.shape)


def _jacobian(
    matrices: np.ndarray,
    q: np.ndarray,
    pi: np.ndarray,
    tips: np.ndarray,
    lengths: np.ndarray,
    rates: np.ndarray,
    weights: np.ndarray,
    reduce: Callable[[np.ndarray], np.ndarray],
) -> tuple[np.ndarray, np.ndarray]:
    """Site likelihoods, and derivatives by the rates, weights (not the last) and lengths (not the first).

    `matrices` is (branches, classes, 4, 4) and `tips` is (taxa, 4, sites), both floats or both residues.
    """
    branches, taxa = len(lengths), len(tips)
    # Copy b of the tree has Q P in place of P on branch b, and the last copy is plain.
    copies = np.repeat(matrices[:, None], branches + 1, axis=1)
    copies[range(branches), range(branches)] = reduce(q @ matrices)
    arms = [reduce(copies[tip] @ tips[tip]) for tip in range(taxa)]
    for inner in range(taxa, branches):
        arms = [*arms[2:], reduce(copies[inner] @ reduce(arms[0] * arms[1]))]
    pruned = reduce(pi @ reduce(reduce(arms[0] * arms[1]) * arms[2]))
    plain, moved = pruned[-1], reduce(weights[:, None] * pruned[:-1])
    minus_one = reduce(np.array([-1])).astype(plain.dtype)
    by_rate = reduce(lengths[:, None, None] * moved).sum(axis=0)
    by_weight = plain[:-1] + minus_one * plain[-1]
    by_length = reduce(rates[:, None] * moved[1:]).sum(axis=1)
    return reduce(weights[:, None] * plain).sum(axis=0), reduce(np.vstack([by_rate, by_weight, by_length]))


def _rank_modulo_prime(rows: np.ndarray) -> int:
    rank = 0
    while len(rows):
        row, rows = rows[0], rows[1:]
        if row.any():
            column = row.argmax()
            rows = (rows * row[column] - rows[:, column, None] * row) % _PRIME
            rank += 1
    return rank
