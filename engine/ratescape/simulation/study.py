"""The design of a recovery study: the truth, the data to simulate, and the methods to fit them with."""

from collections.abc import Iterable, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Literal

import numpy as np

from ratescape.data.patterns import compress
from ratescape.data.tree import Tree
from ratescape.fitting import em
from ratescape.fitting.model_strings import substitution_model
from ratescape.likelihood.curves import BranchCurves
from ratescape.likelihood.pairs import PairCurves
from ratescape.likelihood.trees import TreeCurves
from ratescape.models.rates import RateDistribution
from ratescape.models.substitution import SubstitutionModel
from ratescape.runtime import limits
from ratescape.runtime.errors import InputError, whole_number
from ratescape.simulation.sequences import random_tree, simulate_alignment, simulate_pairs

Method = Literal["em", "free", "pinned"]
METHODS: tuple[Method, ...] = ("em", "free", "pinned")
OUTCOMES = ("interior", "zero rate", "merged", "runaway")

# A class has run away when it is this many times faster than the fastest true one.
RUNAWAY_FACTOR = 20


@dataclass(frozen=True)
class Study:
    """Simulate `replicates` data sets from `truth`, and fit as many classes as it has to each.

    The data are one pair at each of `distances`, or else an alignment on `tree`; fits know the lengths.
    `methods` are plain EM from each of `starts` ("em"; by default from the truth), the maximum likelihood
    estimate ("free"), and the same with the slowest rate pinned at 0 ("pinned"). All see the same data.
    `infinite` replaces a sampled pair by its exact expected counts, once. `fitted_model` fits with another
    model than the one that made the data. `tolerance`, `max_iterations` and `penalty` belong to EM.
    """

    model: str | SubstitutionModel
    truth: RateDistribution
    _: KW_ONLY
    distances: Sequence[float] = ()
    tree: Tree | None = None
    sites: int = 10_000
    replicates: int = 100
    seed: int = 1
    methods: Sequence[Method] = METHODS
    starts: Sequence[RateDistribution] = ()
    tolerance: float = em.TOLERANCE
    max_iterations: int = em.MAX_ITERATIONS
    penalty: float = 0.0
    infinite: bool = False
    fitted_model: str | SubstitutionModel | None = None

    def __post_init__(self) -> None:
        checked = {
            "distances": tuple(np.array(self.distances, dtype=float).ravel().tolist()),
            "sites": whole_number(self.sites, "The number of sites"),
            "replicates": 1 if self.infinite else whole_number(self.replicates, "The number of replicates"),
            "seed": whole_number(self.seed, "The seed", least=0),
            "methods": (self.methods,)
            if isinstance(self.methods, str)
            else tuple(dict.fromkeys(self.methods)),
            "starts": tuple(dict.fromkeys(self.starts)),
        }
        vars(self).update(checked)
        limits.REPLICATES.check(self.replicates)
        em.check_options(penalty=self.penalty, tolerance=self.tolerance, max_iterations=self.max_iterations)
        for model in self.model, self.fitted_model or self.model:
            substitution_model(model)
        if bool(self.distances) == (self.tree is not None):
            raise InputError("A study needs either the distances of pairs or a tree.")
        if self.tree is None:
            PairCurves.expected(substitution_model(self.model), self.distances, self.truth, 1)
        elif self.infinite:
            raise InputError("Infinite data are for pairs only: a tree has too many site patterns.")
        else:
            limits.CELLS.check(self.taxa * self.sites, "Study")
        if not self.methods or not set(self.methods) <= set(METHODS):
            raise InputError(f"Choose one or more methods from {', '.join(METHODS)}.")
        if "pinned" in self.methods and self.truth.classes < 2:
            raise InputError("Pinning a rate at 0 needs at least two classes: leave out the method 'pinned'.")
        if any(start.classes != self.truth.classes for start in self.starts):
            raise InputError(
                f"Each start needs as many classes as the truth, which has {self.truth.classes}."
            )

    @property
    def taxa(self) -> int:
        return self.tree.n_tips if self.tree else 2

    @property
    def n_fits(self) -> int:
        per_replicate = sum(len(self.starts) or 1 if method == "em" else 1 for method in self.methods)
        return self.replicates * per_replicate

    def data(self, replicate: int) -> BranchCurves:
        """The data of one replicate (counted from 0), which depend only on the seed and on its number."""
        model, seed = substitution_model(self.model), (self.seed, replicate)
        fitted = substitution_model(self.fitted_model) if self.fitted_model else model
        if self.tree:
            alignment = simulate_alignment(model, self.tree, self.truth, self.sites, seed=seed)
            return TreeCurves(compress(alignment), self.tree, fitted)
        if self.infinite:
            pairs = PairCurves.expected(model, self.distances, self.truth, self.sites)
        else:
            pairs = simulate_pairs(model, self.distances, self.truth, self.sites, seed=seed)
        return PairCurves(fitted, pairs.lengths, pairs.tables)

    def with_taxa(self, taxa: int) -> "Study":
        """A pair's study moved to a random tree whose mean branch is half the pair's distance."""
        if taxa == self.taxa:
            return self
        if self.tree:
            raise InputError("Only a study of pairs can be moved to another number of taxa.")
        tree = random_tree(taxa, seed=self.seed)
        lengths = tree.lengths * (np.mean(self.distances) / 2 / tree.lengths[:-1].mean())
        return replace(self, distances=(), tree=replace(tree, lengths=lengths))

    def sweep(self, *, sites: Iterable[int] = (), taxa: Iterable[int] = ()) -> list["Study"]:
        """One study for each number of taxa and of sites."""
        lengths = list(sites) or [self.sites]
        shortest = replace(self, sites=min(lengths))
        moved = [shortest.with_taxa(count) for count in list(taxa) or [self.taxa]]
        return [replace(study, sites=length) for study in moved for length in lengths]


def start_label(start: RateDistribution) -> str:
    """Rates, then weights: `0.2, 0.8 / 0.3, 0.7`."""
    return " / ".join(", ".join(f"{value:.12g}" for value in part) for part in (start.rates, start.weights))
