"""Seeded simulation of pairs, alignments and trees."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from ratescape.data.alignment import Alignment
from ratescape.data.tree import Tree
from ratescape.data.tree_files import read_tree
from ratescape.fitting.model_strings import substitution_model
from ratescape.likelihood.pairs import PairCurves
from ratescape.models.evolution import evolve
from ratescape.models.rates import RateDistribution
from ratescape.models.substitution import SubstitutionModel
from ratescape.runtime import limits
from ratescape.runtime.arrays import Floats
from ratescape.runtime.errors import InputError, whole_number

Seed = int | Sequence[int]
"""A whole number, 0 or more, or several: `(seed, replicate)` gives each replicate a stream of its own."""

# Beyond this, a double no longer holds every count exactly.
_MAX_PAIR_SITES = 2**53


def simulate_pairs(
    model: str | SubstitutionModel, distances: ArrayLike, truth: RateDistribution, sites: int, *, seed: Seed
) -> PairCurves:
    """One pair of `sites` sites at each distance. Only the 16 counts are drawn, so any length is quick.

    Parameters
    ----------
    model : str or SubstitutionModel
        With every value given, such as "K80{5}".
    distances : float or sequence of float
        One for each pair, in substitutions per site at rate 1.
    truth : RateDistribution
    sites : int
    seed : int or sequence of int

    Returns
    -------
    PairCurves

    Examples
    --------
    >>> from ratescape import RateDistribution, simulation
    >>> simulation.simulate_pairs("JC", [0.2, 0.5], RateDistribution([0, 2]), 1000, seed=1).tables.shape
    (2, 4, 4)
    """
    sites = whole_number(sites, "The number of sites")
    if sites > _MAX_PAIR_SITES:
        raise InputError(f"A pair can have at most {_MAX_PAIR_SITES:,} sites, not {sites:,}.")
    exact = PairCurves.expected(substitution_model(model), distances, truth, 1.0)
    chances = exact.tables.reshape(-1, 16)
    counts = seeded_generator(seed).multinomial(sites, chances / chances.sum(axis=1, keepdims=True))
    return PairCurves(exact.model, exact.lengths, counts.reshape(-1, 4, 4))


def simulate_alignment(
    model: str | SubstitutionModel, tree: Any, truth: RateDistribution, sites: int, *, seed: Seed
) -> Alignment:
    """Evolve sites down a tree. Each draws its class once, and keeps that rate over the whole tree.

    Parameters
    ----------
    model : str or SubstitutionModel
        With every value given, such as "K80{5}".
    tree : path, Newick text, or Biopython or DendroPy tree
    truth : RateDistribution
    sites : int
    seed : int or sequence of int

    Returns
    -------
    Alignment

    Examples
    --------
    >>> from ratescape import RateDistribution, simulation
    >>> tree, truth = "(a:0.1,b:0.2,c:0.3);", RateDistribution([0.5, 1.5])
    >>> simulation.simulate_alignment("JC", tree, truth, 100, seed=1).states.shape
    (3, 100)
    """
    tree, sites = read_tree(tree), whole_number(sites, "The number of sites")
    _check_size(tree, sites)
    generator = seeded_generator(seed)
    return _evolve(model, tree, generator.choice(truth.rates, sites, p=truth.weights), generator)


def simulate_sites(model: str | SubstitutionModel, tree: Any, rates: ArrayLike, *, seed: Seed) -> Alignment:
    """One site for each of `rates`, in the order given.

    Parameters
    ----------
    model : str or SubstitutionModel
        With every value given, such as "K80{5}".
    tree : path, Newick text, or Biopython or DendroPy tree
    rates : sequence of float
    seed : int or sequence of int

    Returns
    -------
    Alignment

    Examples
    --------
    >>> from ratescape import simulation
    >>> simulation.simulate_sites("JC", "(a:0.1,b:0.2,c:0.3);", [0.1, 10], seed=1).states.shape
    (3, 2)
    """
    tree, rates = read_tree(tree), np.array(rates, dtype=float)
    if rates.ndim != 1 or not rates.size or not np.all(np.isfinite(rates) & (rates >= 0)):
        raise InputError("Give one rate for each site: a list of finite numbers, 0 or more.")
    _check_size(tree, len(rates))
    return _evolve(model, tree, rates, seeded_generator(seed))


def random_tree(
    taxa: int, *, seed: Seed, shape: Literal["random", "caterpillar"] = "random", mean_length: float = 0.1
) -> Tree:
    """An unrooted binary tree on t1, t2, ..., whose branch lengths are exponential with the given mean.

    Parameters
    ----------
    taxa : int
    seed : int or sequence of int
    shape : "random" or "caterpillar"
        "random" joins subtrees at random (the Yule shape); "caterpillar" is the deepest tree there is.
    mean_length : float

    Returns
    -------
    Tree

    Examples
    --------
    >>> from ratescape import simulation
    >>> simulation.random_tree(4, seed=1).names
    ('t1', 't2', 't3', 't4')
    """
    taxa = whole_number(taxa, "The number of taxa", least=2)
    if shape not in ("random", "caterpillar"):
        raise InputError(f"The shape must be 'random' or 'caterpillar', not {shape!r}.")
    if not 0 <= mean_length < np.inf:
        raise InputError(f"The mean branch length must be a finite number, 0 or more, not {mean_length:g}.")
    limits.MEMORY_BYTES.check(250 * taxa, "Random tree")
    generator = seeded_generator(seed)
    root = max(2 * taxa - 3, 2)
    parents = np.full(root + 1, -1)
    unjoined = list(range(taxa))[::-1]
    for node in range(taxa, root):
        for _ in range(2):
            pick = int(generator.integers(len(unjoined))) if shape == "random" else -1
            unjoined[pick], unjoined[-1] = unjoined[-1], unjoined[pick]
            parents[unjoined.pop()] = node
        unjoined.append(node)
    parents[unjoined] = root
    lengths = np.append(generator.exponential(mean_length, root), 0.0)
    return Tree(tuple(f"t{tip + 1}" for tip in range(taxa)), parents, lengths, source="random tree")


def seeded_generator(seed: Seed) -> np.random.Generator:
    try:
        return np.random.default_rng(seed)
    except (TypeError, ValueError):
        raise InputError(f"The seed must be a whole number, 0 or more, not {seed!r}.") from None


def _check_size(tree: Tree, sites: int) -> None:
    limits.CELLS.check(tree.n_tips * sites, "Simulation")
    limits.MEMORY_BYTES.check((tree.n_nodes + tree.n_tips + 32) * sites, "Simulation")


def _evolve(
    model: str | SubstitutionModel, tree: Tree, rates: Floats, generator: np.random.Generator
) -> Alignment:
    model = substitution_model(model)
    lengths = np.array(tree.lengths[:-1], dtype=float)
    if not np.all(np.isfinite(lengths) & (lengths >= 0)):
        raise InputError(f"{tree.source}: to simulate, every branch needs a finite length, 0 or more.")
    roots = np.empty(len(rates), dtype=np.int64)
    roots[np.argsort(rates, kind="stable")] = generator.choice(4, len(rates), p=model.pi)
    states = evolve(model, tree, rates, roots, generator)
    return Alignment(tree.names, states, source="simulated alignment")
