"""Reversible substitution models, and the one routine that turns them into transition matrices."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ratescape.models.dna import DNA_MODELS, DnaModel
from ratescape.models.spelling import ROUNDING
from ratescape.runtime.arrays import Floats
from ratescape.runtime.errors import InputError
from ratescape.runtime.jit import inline_kernel, kernel

EQUAL_FREQS = (0.25, 0.25, 0.25, 0.25)
# A base that never occurs gets this frequency: the eigenvectors divide by its square root.
MIN_FREQ = 1e-10
# Beyond this, rounding swamps the slow eigenvalues.
MAX_PARAMETER = 1e8
_PAIR_OF = np.array([[0, 0, 1, 2], [0, 0, 3, 4], [1, 3, 0, 5], [2, 4, 5, 0]])
_OFF_DIAGONAL = 1 - np.eye(4)


class Spectrum(NamedTuple):
    """All that a likelihood needs of Q: exp(tQ) = I + sum_m expm1(t x eigenvalues[m]) x projectors[m].

    `eigenvalues` (3,) ascend and leave out the stationary 0. `projectors` is (3, 4, 4), and `freqs` (4,).
    The passes over a tree read a matrix by columns, so they take `transposed_projectors`.
    """

    eigenvalues: Floats
    projectors: Floats
    transposed_projectors: Floats
    freqs: Floats

    @property
    def modes(self) -> tuple[Floats, Floats]:
        """What a kernel needs for a transition matrix."""
        return self.eigenvalues, self.projectors


@dataclass(frozen=True)
class SubstitutionModel:
    """Q[i, j] = mu x exchangeability(i, j) x freqs[j], in the order A, C, G, T.

    mu makes one substitution per unit time at equilibrium. `DNA_MODELS[name]` says what the
    `parameters` are, and which exchangeabilities they set.
    """

    name: str
    parameters: tuple[float, ...] = ()
    freqs: tuple[float, ...] = EQUAL_FREQS

    def __post_init__(self) -> None:
        if self.name not in DNA_MODELS:
            raise InputError(f"Unknown model {self.name!r}. Choose from {', '.join(DNA_MODELS)}.")
        names = self.family.parameters
        if len(self.parameters) != len(names):
            raise InputError(f"{self.name} takes {len(names)} values, not {len(self.parameters)}.")
        vars(self).update(parameters=tuple(map(float, self.parameters)), freqs=checked_freqs(self.freqs))
        for name, value in zip(names, self.parameters, strict=True):
            if not 0 <= value <= MAX_PARAMETER:
                raise InputError(f"{self.name}: {name} must be from 0 to {MAX_PARAMETER:g}, not {value:g}.")

    @classmethod
    def from_kappa(cls, name: str, kappa: float, freqs: Sequence[float]) -> "SubstitutionModel":
        """The named model, taking from `kappa` and `freqs` only what it has. Made for sliders."""
        family = DNA_MODELS[name]
        return cls(
            name, family.parameters_for_kappa(kappa), EQUAL_FREQS if family.equal_freqs else tuple(freqs)
        )

    @property
    def family(self) -> DnaModel:
        return DNA_MODELS[self.name]

    @property
    def named_parameters(self) -> dict[str, float]:
        return dict(zip(self.family.parameters, self.parameters, strict=True))

    @cached_property
    def pi(self) -> Floats:
        """`freqs` as an array."""
        return np.array(self.freqs)

    @cached_property
    def exchangeabilities(self) -> Floats:
        """AC, AG, AT, CG, CT, GT."""
        return self.family.exchangeabilities(np.array(self.parameters), self.pi)

    @cached_property
    def q(self) -> Floats:
        return rate_matrix(self.exchangeabilities, self.pi)

    @cached_property
    def spectrum(self) -> Spectrum:
        root = np.sqrt(self.pi)
        symmetric = self.q * root[:, None] / root
        # Lifting the stationary eigenvalue keeps it last even when another one is 0.
        values, vectors = np.linalg.eigh(symmetric + np.outer(root, root))
        vectors = vectors[:, :3].T
        projectors = (vectors / root)[:, :, None] * (vectors * root)[:, None, :]
        transposed = projectors.transpose(0, 2, 1).copy()
        return Spectrum(np.minimum(values[:3], 0.0), projectors.copy(), transposed, self.pi)

    def transitions(self, times: ArrayLike) -> Floats:
        """exp(tQ) for each time, with shape `times.shape + (4, 4)`."""
        times = np.asarray(times, dtype=float)
        matrices = np.empty((times.size, 4, 4))
        fill_transitions(*self.spectrum.modes, times.flatten(), matrices)
        return matrices.reshape(*times.shape, 4, 4)


def checked_freqs(freqs: Sequence[float]) -> tuple[float, ...]:
    """Four frequencies that sum to 1, forgiving values rounded to two decimals."""
    if len(freqs) != 4 or not all(freq >= 0 for freq in freqs) or abs(sum(freqs) - 1) > ROUNDING:
        shown = ", ".join(f"{freq:g}" for freq in freqs)
        raise InputError(f"Base frequencies must be four numbers, 0 or more, that sum to 1, not {shown}.")
    if abs(sum(freqs) - 1) < 1e-14 and min(freqs) > MIN_FREQ / 2:
        return tuple(map(float, freqs))
    floored = [max(float(freq), MIN_FREQ) for freq in freqs]
    return tuple(freq / sum(floored) for freq in floored)


def rate_matrix(exchangeabilities: Floats, pi: Floats) -> Floats:
    """Q with one substitution per unit time. Leading axes hold several models at once."""
    q = exchangeabilities[..., _PAIR_OF] * _OFF_DIAGONAL * pi[..., None, :]
    leaving = q.sum(axis=-1)
    return (q - (1 - _OFF_DIAGONAL) * leaving[..., None]) / (pi * leaving).sum(axis=-1)[..., None, None]


@inline_kernel
def fill_transition(eigenvalues: Floats, projectors: Floats, time: float, matrix: Floats) -> None:
    """Write exp(time x Q) to `matrix` (4, 4). `eigenvalues` and `projectors` are those of a `Spectrum`.

    `expm1` keeps the change probabilities of tiny times exact.
    """
    first = math.expm1(eigenvalues[0] * time)
    second = math.expm1(eigenvalues[1] * time)
    third = math.expm1(eigenvalues[2] * time)
    for i in range(4):
        for j in range(4):
            change = first * projectors[0, i, j] + second * projectors[1, i, j] + third * projectors[2, i, j]
            matrix[i, j] = max(change + (1.0 if i == j else 0.0), 0.0)


@kernel
def fill_transitions(eigenvalues: Floats, projectors: Floats, times: Floats, matrices: Floats) -> None:
    """Write exp(tQ) for each of `times` (n,) to `matrices` (n, 4, 4). The rest is from a `Spectrum`."""
    for index in range(len(times)):
        fill_transition(eigenvalues, projectors, times[index], matrices[index])
