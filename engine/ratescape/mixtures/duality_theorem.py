"""The duality theorem as two linear programs: a model has a linear test or a twin, and never both.

Every branch matrix of a model is a blend of a few corner matrices, so every mixture on 12|34 is a blend of
the trees that have a corner on each branch. Exchanging leaves 1 and 3 turns these into the trees on 14|23.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import permutations, product
from typing import Any, Literal

import numpy as np

from ratescape.mixtures.distributions import Mixture
from ratescape.mixtures.edges import STATES, equal_freqs, f81_edges, k3_edges, k80_edges, tn93_edges
from ratescape.mixtures.topologies import T1, pattern_probabilities
from ratescape.mixtures.twins import Twin
from ratescape.models.dna import DNA_MODELS
from ratescape.models.substitution import checked_freqs
from ratescape.runtime.arrays import Floats
from ratescape.runtime.errors import InputError
from ratescape.runtime.tables import Tabular

MODELS = ("CFN", "JC", "K80", "K3", "F81", "HKY", "TN93")
WITH_FREQS = tuple(name for name in MODELS if name in DNA_MODELS and not DNA_MODELS[name].equal_freqs)
DEFAULT_FREQS = (0.4, 0.3, 0.2, 0.1)
# Rare bases make the linear programs ill-conditioned.
_LEAST_FREQ = 0.01
# The base frequencies among which components choose when they need not share them.
_DIFFERING_FREQS = np.unique(
    [*permutations([0.1, 0.1, 0.1, 0.7]), *permutations([0.1, 0.1, 0.4, 0.4])], axis=0
)
# A twin is built from these thetas, so that no branch of it is saturated or has length 0.
_INSIDE = (0.1, 0.9)
# How far rounding may leave a recomputed proof from exact: absolute for a twin, relative for a test.
_TWIN_ERROR, _TEST_ERROR = 1e-14, 1e-9


@dataclass(frozen=True, eq=False)
class Duality(Tabular):
    """The verdict with its proof: a `twin`, or a `test` with a score for each pattern.

    The test's mean is positive on every mixture on 12|34, and negative on 14|23. `residual` comes from
    recomputing the proof: the twin's largest difference, or how far the test's worst corner falls below 0.
    The linear programs have `corners` rows, of rank `rank`.
    """

    model: str
    freqs: tuple[float, ...]
    shared_freqs: bool
    verdict: Literal["twin", "test"]
    corners: int
    rank: int
    residual: float
    test: Floats | None = None
    twin: Twin | None = None

    @property
    def summary(self) -> str:
        name = self.model
        if name in WITH_FREQS:
            name += " with shared base frequencies" if self.shared_freqs else " with differing frequencies"
        if self.twin:
            return (
                f"{name} has twins: a mixture of {len(self.twin.first.weights)} trees on 12|34 matches one "
                f"on 14|23 to within {self.residual:.1e} on every pattern."
            )
        return f"{name} has a linear test: its mean is positive on 12|34 and negative on 14|23."

    def sentence(self) -> str:
        return f"{self.summary} The residual is what is left when the proof is recomputed."

    def columns(self) -> dict[str, list[Any]]:
        return {name: [getattr(self, name)] for name in ("verdict", "corners", "rank", "residual")}


def duality(model: str, *, freqs: Sequence[float] = DEFAULT_FREQS, shared_freqs: bool = True) -> Duality:
    """Decide whether mixtures under `model` determine the topology.

    Parameters
    ----------
    model : "CFN", "JC", "K80", "K3", "F81", "HKY" or "TN93"
        HKY is settled by TN93, which contains it, and by F81, which it contains.
    freqs : four floats
        The base frequencies under F81, HKY and TN93.
    shared_freqs : bool
        If False, each component of those models has its own frequencies.

    Returns
    -------
    Duality

    Examples
    --------
    >>> from ratescape import mixtures
    >>> mixtures.duality("CFN").verdict, mixtures.duality("JC").verdict
    ('twin', 'test')
    """
    if model not in MODELS:
        raise InputError(f"The model must be one of {', '.join(MODELS)}, not {model!r}.")
    freqs = checked_freqs(freqs)
    if min(freqs) < _LEAST_FREQ:
        raise InputError(f"Each base frequency must be at least {_LEAST_FREQ} here, not {min(freqs):g}.")
    shared_freqs = shared_freqs or model not in WITH_FREQS
    trees = corner_trees(model, freqs, shared_freqs, (0.0, 1.0))
    joint = pattern_probabilities(T1, *trees)
    rows = _independent_differences(joint)
    distinct = _distinct(rows)
    problem = (model, freqs, shared_freqs)
    corners, rank = rows.shape
    solution = _solve_test(distinct)
    if (solution is not None) == _has_twin(distinct):
        raise RuntimeError(f"The two linear programs for {model} contradict each other.")
    if solution is None:
        twin = _explicit_twin(model, *corner_trees(*problem, _INSIDE))
        if twin.largest_difference > _TWIN_ERROR:
            raise RuntimeError(f"The twin for {model} is off by {twin.largest_difference:.1e}.")
        return Duality(*problem, "twin", corners, rank, twin.largest_difference, twin=twin)
    # Many scores have these means. The shortest treats like patterns alike, and so uses all the data.
    differences = (joint - joint.swapaxes(1, 3)).reshape(corners, -1)
    shortest = np.linalg.lstsq(differences, rows @ solution, rcond=1e-11)[0].reshape(joint.shape[1:])
    test = np.asarray(shortest - shortest.swapaxes(0, 2), dtype=np.float64)
    test /= np.abs(test).max()
    means = np.tensordot(joint, test, 4)
    if not -means.min() < _TEST_ERROR * means.max():
        raise RuntimeError(f"The test for {model} has the wrong sign at a corner, by {-means.min():.1e}.")
    return Duality(*problem, "test", corners, rank, max(0.0, float(-means.min())), test=test)


def corner_trees(
    model: str, freqs: Sequence[float], shared_freqs: bool, box: tuple[float, float]
) -> tuple[Floats, Floats]:
    """(trees, 5, S, S) matrices and (trees, S) freqs of the trees with each theta at an end of `box`."""
    choices = [np.array(freqs)] if model in WITH_FREQS else [equal_freqs(STATES.get(model, 4))]
    if not shared_freqs:
        model, choices = "F81", list(_DIFFERING_FREQS)
    corners = np.array([corner_edges(model, pi, *box) for pi in choices])
    trees = corners[:, list(product(range(corners.shape[1]), repeat=5))]
    return trees.reshape(-1, *trees.shape[2:]), np.repeat(choices, trees.shape[1], axis=0)


def corner_edges(model: str, freqs: Floats, low: float, high: float) -> Floats:
    if model == "K80":
        # The fourth corner is no transition matrix. It encloses kappa < 1, which is enough to prove a test.
        return k80_edges([(low, low), (high, low), (high, high), (low, high)][: 3 if low else 4])
    if model == "K3":  # two saturated flips saturate the branch, as three do
        thetas = [[high] * 3, *np.where(np.eye(3), low, high), [low] * 3]
        return k3_edges((1 - np.array(thetas)) / 2)
    if model in ("HKY", "TN93"):
        return tn93_edges([(low, low, low), *product([high], (low, high), (low, high))], freqs)
    return f81_edges([low, high], freqs)


def _independent_differences(joint: Floats) -> Floats:
    """Each distribution minus its copy with leaves 1 and 3 exchanged, on independent, rescaled patterns."""
    from scipy.linalg import qr

    leaves = np.indices(joint.shape[1:]).reshape(4, -1)
    candidates = np.flatnonzero(leaves[0] < leaves[2])
    differences = (joint - joint.swapaxes(1, 3)).reshape(len(joint), -1)[:, candidates]
    triangle, order = qr(differences, mode="r", pivoting=True)
    sizes = np.abs(np.diag(triangle))
    kept = differences[:, order[: np.count_nonzero(sizes > 1e-11 * sizes[0])]]
    return kept / np.abs(kept).max(axis=0)


def _distinct(rows: Floats) -> Floats:
    """Most corners repeat another or are 0, and dropping them changes neither program's verdict."""
    rows = rows[np.abs(rows).max(axis=1) > 1e-12]
    return rows[np.unique(rows.round(12) + 0.0, axis=0, return_index=True)[1]]


def _solve_test(rows: Floats) -> Floats | None:
    """Maximise sum(Dy) subject to 0 <= Dy <= 1. The optimum is 0, or at least 1."""
    from scipy.optimize import linprog

    limits = np.repeat([0.0, 1.0], len(rows))
    result = linprog(-rows.sum(axis=0), np.vstack([-rows, rows]), limits, bounds=(None, None))
    return result.x if result.success and result.fun < -0.5 else None


def _has_twin(rows: Floats) -> bool:
    """Whether weights of 1 or more cancel every difference. Weights of 0 would admit the star tree."""
    from scipy.optimize import linprog

    return bool(
        linprog(np.ones(len(rows)), A_eq=rows.T, b_eq=np.zeros(rows.shape[1]), bounds=(1, None)).success
    )


def _explicit_twin(model: str, matrices: Floats, freqs: Floats) -> Twin:
    """A vertex of the feasible weights, which has few components, polished to rounding error."""
    from scipy.optimize import linprog

    rows = _independent_differences(pattern_probabilities(T1, matrices, freqs))
    system = np.vstack([rows.T, np.ones(len(rows))])
    right = np.eye(len(system))[-1]
    # Trees with long branches nearly cancel by themselves; preferring the others gives a more telling twin.
    result = linprog(-np.abs(rows).max(axis=1), A_eq=system, b_eq=right, method="highs-ds")
    used = np.flatnonzero(result.x > 1e-12)
    weights = np.linalg.lstsq(system[:, used], right)[0]
    if weights.min() <= 0:
        raise RuntimeError(f"The twin for {model} has a weight of {weights.min():.1e}.")
    order = np.argsort(-weights, kind="stable")
    return Twin.by_exchange(Mixture(model, T1, weights[order], matrices[used[order]], freqs[used[order]]))
