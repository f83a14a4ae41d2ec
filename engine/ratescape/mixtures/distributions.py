"""Mixtures of branch lengths on one topology, and the site patterns that they produce."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ratescape.data.alignment import BASES
from ratescape.fitting.model_strings import substitution_model
from ratescape.mixtures.edges import equal_freqs, f81_edges, k3_edges, states_of
from ratescape.mixtures.topologies import T1, leaf_order, pattern_probabilities
from ratescape.models.substitution import SubstitutionModel
from ratescape.runtime.arrays import Floats, Ints
from ratescape.runtime.errors import InputError, whole_number
from ratescape.runtime.tables import Tabular
from ratescape.simulation.sequences import Seed, seeded_generator

MIRROR_SIGNS = np.array([1.0, -1.0, -1.0, 1.0])
TRUE_QUINTET = "12|5|34"
_MAX_SITES = 10**15
_ROUNDING = 1e-12


@dataclass(frozen=True, eq=False)
class Mixture(Tabular):
    """A site follows component j with probability `weights[j]`. All components share `topology`.

    `matrices` is (components, branches, S, S) and `freqs` is (components, S). Branches are those of leaves
    1, 2, ..., then the internal ones. Build one with `from_probabilities` or `from_lengths`.
    """

    model: str
    topology: str
    weights: Floats
    matrices: Floats
    freqs: Floats

    @classmethod
    def from_probabilities(
        cls, model: str, topology: str, branches: ArrayLike, weights: ArrayLike | None = None
    ) -> "Mixture":
        """CFN, JC or K3, from a row of branch values for each component. Weights default to equal.

        A value is the probability of changing to one given other state: up to 1/2 in CFN and 1/4 in JC.
        In K3 it is three flip probabilities up to 1/2, for AG/CT, AC/GT and AT/CG.
        """
        if model not in ("CFN", "JC", "K3"):
            raise InputError(f"Branch probabilities describe CFN, JC or K3, not {model!r}. Use from_lengths.")
        states = 4 if model == "K3" else states_of(model)
        freqs = equal_freqs(states)
        if model == "K3":
            matrices = k3_edges(_checked_branches(branches, topology, 0.5, (3,)))
        else:
            matrices = f81_edges(1 - states * _checked_branches(branches, topology, 1 / states), freqs)
        count = len(matrices)
        return cls(model, topology, _checked_weights(weights, count), matrices, np.tile(freqs, (count, 1)))

    @classmethod
    def from_lengths(
        cls,
        model: str | SubstitutionModel | Sequence[str | SubstitutionModel],
        topology: str,
        lengths: ArrayLike,
        weights: ArrayLike | None = None,
    ) -> "Mixture":
        """From lengths in substitutions per site, under one model such as `K80{2}` or one per component."""
        lengths = _checked_branches(lengths, topology, 1e6)
        given = [model] * len(lengths) if isinstance(model, str | SubstitutionModel) else model
        if len(given) != len(lengths):
            raise InputError(f"Give one model, or one for each of {len(lengths)} components.")
        models = [substitution_model(each) for each in given]
        return cls(
            "/".join(dict.fromkeys(each.name for each in models)),
            topology,
            _checked_weights(weights, len(lengths)),
            np.array([each.transitions(row) for each, row in zip(models, lengths, strict=True)]),
            np.array([each.pi for each in models]),
        )

    @cached_property
    def probabilities(self) -> Floats:
        """The probability of each site pattern, with one axis for each leaf."""
        return np.tensordot(self.weights, pattern_probabilities(self.topology, self.matrices, self.freqs), 1)

    @property
    def patterns(self) -> list[str]:
        """The name of each entry of `probabilities.ravel()`."""
        letters = BASES if self.freqs.shape[1] == 4 else "01"
        return ["".join(pattern) for pattern in product(letters, repeat=self.probabilities.ndim)]

    @property
    def changes(self) -> Floats:
        """(components, branches): the probability that the two ends of a branch differ."""
        return 1 - np.einsum("cs,cbss->cb", self.freqs, self.matrices)

    def sample(self, sites: int, *, seed: Seed) -> Ints:
        """Pattern counts of independent sites, shaped like `probabilities`."""
        if whole_number(sites, "The number of sites") > _MAX_SITES:
            raise InputError(f"A sample can have at most {_MAX_SITES:,} sites, not {sites:,}.")
        shares = self.probabilities.ravel()
        counts = seeded_generator(seed).multinomial(int(sites), shares / shares.sum())
        return counts.reshape(self.probabilities.shape)

    def sentence(self) -> str:
        return f"A {self.model} mixture on {self.topology}: the chance that the ends of each branch differ."

    def columns(self) -> dict[str, list[Any]]:
        taxa = self.probabilities.ndim
        names = [f"leaf {leaf + 1}" for leaf in range(taxa)] + ["internal", "second internal"][: taxa - 3]
        return {"weight": self.weights.tolist(), **dict(zip(names, self.changes.T.tolist(), strict=True))}


def mirror_mixture(model: str, *, c: float, x: float, alpha: float, taxa: int = 4) -> Mixture:
    """Štefankovič and Vigoda's equal mixture of (c+x, c-x, c-x, c+x, alpha) and the same with -x, on 12|34.

    With five taxa the tree is 12|5|34, leaf 5 has the value c, and both internal branches have alpha.

    Parameters
    ----------
    model : "CFN" or "JC"
    c, x : float
        The pendant branches' mean, and how far each component departs from it. A branch's value is the
        probability of changing to one given other state: up to 1/2 in CFN and 1/4 in JC.
    alpha : float
        The internal branch's value.
    taxa : 4 or 5

    Returns
    -------
    Mixture

    Examples
    --------
    >>> from ratescape import mixtures
    >>> mixtures.mirror_mixture("JC", c=0.125, x=0.05, alpha=0.03).probabilities.shape
    (4, 4, 4, 4)
    """
    check_mirror(model, c, x, alpha)
    if taxa not in (4, 5):
        raise InputError(f"The mixture has 4 or 5 taxa, not {taxa}.")
    others = [alpha] if taxa == 4 else [c, alpha, alpha]
    branches = [[*(c + shift * MIRROR_SIGNS), *others] for shift in (x, -x)]
    return Mixture.from_probabilities(model, T1 if taxa == 4 else TRUE_QUINTET, branches)


def largest_x(model: str, c: float) -> float:
    """The largest x for which c - x and c + x are both branch probabilities."""
    return min(c, 1 / states_of(model) - c)


def check_mirror(model: str, c: float, x: float = 0.0, alpha: float = 0.0) -> None:
    top = 1 / states_of(model)
    if not 0 < c < top:
        raise InputError(f"Under {model}, c must lie strictly between 0 and {top:g}, not {c:g}.")
    if not 0 <= x <= largest_x(model, c) + _ROUNDING:
        raise InputError(
            f"Under {model} with c = {c:g}, x must lie between 0 and {largest_x(model, c):g}, so that "
            f"c - x and c + x stay between 0 and {top:g}, not {x:g}."
        )
    if not 0 <= alpha <= top:
        raise InputError(f"Under {model}, alpha must lie between 0 and {top:g}, not {alpha:g}.")


def pattern_weights(data: Mixture | ArrayLike) -> Floats:
    """A mixture's probabilities, or counts with one axis for each of 4 or 5 leaves, checked."""
    table = data.probabilities if isinstance(data, Mixture) else np.asarray(data, dtype=float)
    if table.shape not in [(states,) * taxa for states in (2, 4) for taxa in (4, 5)]:
        raise InputError(
            f"Give counts with an axis of 2 or 4 states for each of 4 or 5 leaves, not {table.shape}."
        )
    if not ((table >= 0).all() and 0 < table.sum() < np.inf):
        raise InputError("Pattern counts must be finite, 0 or more, and not all 0.")
    return table


def base_freqs(shares: Floats) -> Floats:
    """The frequency of each state over all leaves of a pattern distribution."""
    by_leaf = [np.moveaxis(shares, leaf, 0).reshape(len(shares), -1).sum(1) for leaf in range(shares.ndim)]
    return np.mean(by_leaf, axis=0)


def _checked_branches(values: ArrayLike, topology: str, top: float, each: tuple[int, ...] = ()) -> Floats:
    shape = (2 * len(leaf_order(topology)) - 3, *each)
    expected = f"On {topology}, give each component {' x '.join(map(str, shape))} branch values"
    try:
        branches = np.array(values, dtype=float, ndmin=len(shape) + 1)
    except (TypeError, ValueError):
        raise InputError(f"{expected}, all numbers.") from None
    if branches.shape[1:] != shape or not len(branches):
        raise InputError(f"{expected}, not an array of shape {branches.shape}.")
    outside = branches[~((branches >= -_ROUNDING) & (branches <= top + _ROUNDING))]
    if outside.size:
        raise InputError(f"Branch values must lie between 0 and {top:g}, not {outside[0]:g}.")
    return branches.clip(0, top)


def _checked_weights(weights: ArrayLike | None, count: int) -> Floats:
    shares = np.full(count, 1 / count) if weights is None else np.array(weights, dtype=float, ndmin=1)
    if shares.shape != (count,) or not (shares >= 0).all() or abs(shares.sum() - 1) > 1e-6:
        raise InputError(f"Give {count} weights, 0 or more, that sum to 1, not {shares.tolist()}.")
    return shares / shares.sum()
