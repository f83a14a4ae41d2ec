"""Reversible substitution models, and the one routine that turns them into transition matrices."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from ratescape.runtime.arrays import Floats
from ratescape.runtime.errors import InputError
from ratescape.runtime.jit import inline_kernel, kernel

EQUAL_FREQS = (0.25, 0.25, 0.25, 0.25)
# A base that never occurs gets this frequency: the eigenvectors divide by its square root.
MIN_FREQ = 1e-10
# Beyond this, rounding swamps the slow eigenvalues.
MAX_PARAMETER = 1e8
PARAMETER_NAMES: dict[str, tuple[str, ...]] = {
    "JC": (),
    "K80": ("kappa",),
    "F81": (),
    "F84": ("K",),
    "HKY": ("kappa",),
    "TN93": ("kappa_AG", "kappa_CT"),
    "GTR": ("AC", "AG", "AT", "CG", "CT"),
}
HAS_EQUAL_FREQS = frozenset({"JC", "K80"})
_PAIR_OF = np.array([[0, 0, 1, 2], [0, 0, 3, 4], [1, 3, 0, 5], [2, 4, 5, 0]])
_OFF_DIAGONAL = 1 - np.eye(4)


@dataclass(frozen=True)
class SubstitutionModel:
    """Q[i, j] = mu x exchangeability(i, j) x freqs[j], in the order A, C, G, T.

    mu makes one substitution per unit time at equilibrium. Transversions have exchangeability 1, and
    transitions have `kappa` (K80, HKY), 1 + K/piR and 1 + K/piY (F84), or `kappa_AG` and `kappa_CT` (TN93).
    GTR gives five exchangeabilities relative to GT. `parameters` follows `PARAMETER_NAMES[name]`.
    """

    name: str
    parameters: tuple[float, ...] = ()
    freqs: tuple[float, ...] = EQUAL_FREQS

    def __post_init__(self) -> None:
        if self.name not in PARAMETER_NAMES:
            raise InputError(f"Unknown model {self.name!r}. Choose from {', '.join(PARAMETER_NAMES)}.")
        names = PARAMETER_NAMES[self.name]
        if len(self.parameters) != len(names):
            raise InputError(f"{self.name} takes {len(names)} values, not {len(self.parameters)}.")
        object.__setattr__(self, "parameters", tuple(map(float, self.parameters)))
        object.__setattr__(self, "freqs", checked_freqs(self.freqs))
        for name, value in zip(names, self.parameters, strict=True):
            if not 0 <= value <= MAX_PARAMETER:
                raise InputError(f"{self.name}: {name} must be from 0 to {MAX_PARAMETER:g}, not {value:g}.")

    @classmethod
    def from_kappa(cls, name: str, kappa: float, freqs: Sequence[float]) -> "SubstitutionModel":
        """The named model, taking from `kappa` and `freqs` only what it has. Made for sliders."""
        parameters = (1, kappa, 1, 1, kappa) if name == "GTR" else (kappa,) * len(PARAMETER_NAMES[name])
        return cls(name, parameters, EQUAL_FREQS if name in HAS_EQUAL_FREQS else tuple(freqs))

    @cached_property
    def pi(self) -> Floats:
        """`freqs` as an array."""
        return np.array(self.freqs)

    @cached_property
    def exchangeabilities(self) -> Floats:
        """AC, AG, AT, CG, CT, GT."""
        return exchangeabilities(self.name, np.array(self.parameters), self.pi)

    @cached_property
    def q(self) -> Floats:
        return rate_matrix(self.exchangeabilities, self.pi)

    @cached_property
    def spectrum(self) -> tuple[Floats, Floats]:
        """The three eigenvalues other than the stationary 0, ascending, and their (3, 4, 4) projectors.

        exp(tQ) = I + sum_m expm1(t x eigenvalues[m]) x projectors[m].
        """
        root = np.sqrt(self.pi)
        symmetric = self.q * root[:, None] / root
        # Lifting the stationary eigenvalue keeps it last even when another one is 0.
        values, vectors = np.linalg.eigh(symmetric + np.outer(root, root))
        vectors = vectors[:, :3].T
        projectors = (vectors / root)[:, :, None] * (vectors * root)[:, None, :]
        return np.minimum(values[:3], 0.0), np.ascontiguousarray(projectors)

    def transitions(self, times: ArrayLike) -> Floats:
        """exp(tQ) for each time, with shape `times.shape + (4, 4)`."""
        times = np.asarray(times, dtype=float)
        matrices = np.empty((times.size, 4, 4))
        fill_transitions(*self.spectrum, times.flatten(), matrices)
        return matrices.reshape(*times.shape, 4, 4)


def checked_freqs(freqs: Sequence[float]) -> tuple[float, ...]:
    """Four frequencies that sum to 1, forgiving values rounded to two decimals."""
    if len(freqs) != 4 or not all(freq >= 0 for freq in freqs) or abs(sum(freqs) - 1) > 0.021:
        shown = ", ".join(f"{freq:g}" for freq in freqs)
        raise InputError(f"Base frequencies must be four numbers, 0 or more, that sum to 1, not {shown}.")
    if abs(sum(freqs) - 1) < 1e-14 and min(freqs) > MIN_FREQ / 2:
        return tuple(map(float, freqs))
    floored = [max(float(freq), MIN_FREQ) for freq in freqs]
    return tuple(freq / sum(floored) for freq in floored)


def exchangeabilities(name: str, parameters: Floats, pi: Floats) -> Floats:
    """AC, AG, AT, CG, CT, GT. Leading axes hold several models at once."""
    values = np.ones((*pi.shape[:-1], 6))
    if name == "GTR":
        values[..., :5] = parameters
    elif name == "F84":
        values[..., 1::3] += parameters / (pi[..., :2] + pi[..., 2:])
    elif PARAMETER_NAMES[name]:
        values[..., 1::3] = parameters
    return values


def rate_matrix(exchangeabilities: Floats, pi: Floats) -> Floats:
    """Q with one substitution per unit time. Leading axes hold several models at once."""
    q = exchangeabilities[..., _PAIR_OF] * _OFF_DIAGONAL * pi[..., None, :]
    leaving = q.sum(axis=-1)
    return (q - (1 - _OFF_DIAGONAL) * leaving[..., None]) / (pi * leaving).sum(axis=-1)[..., None, None]


@inline_kernel
def fill_transition(eigenvalues: Floats, projectors: Floats, time: float, matrix: Floats) -> None:
    """Write exp(time x Q). `expm1` keeps the change probabilities of tiny times exact."""
    first = math.expm1(eigenvalues[0] * time)
    second = math.expm1(eigenvalues[1] * time)
    third = math.expm1(eigenvalues[2] * time)
    for i in range(4):
        for j in range(4):
            change = first * projectors[0, i, j] + second * projectors[1, i, j] + third * projectors[2, i, j]
            matrix[i, j] = max(change + (1.0 if i == j else 0.0), 0.0)


@kernel
def fill_transitions(eigenvalues: Floats, projectors: Floats, times: Floats, matrices: Floats) -> None:
    for index in range(len(times)):
        fill_transition(eigenvalues, projectors, times[index], matrices[index])
