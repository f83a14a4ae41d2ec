"""What a recovery study is, and the work of one replicate."""

from collections.abc import Generator, Iterable, Iterator, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from itertools import pairwise
from typing import Literal

import numpy as np

from ratescape.data.patterns import compress
from ratescape.data.tree import Tree
from ratescape.fitting import em
from ratescape.fitting.model_strings import substitution_model
from ratescape.likelihood.curves import BranchCurves, log_likelihood
from ratescape.likelihood.pairs import PairCurves
from ratescape.likelihood.table import CurveTable
from ratescape.likelihood.trees import TreeCurves
from ratescape.models.rates import RateDistribution
from ratescape.models.substitution import SubstitutionModel
from ratescape.optimisers.free_rates import MixtureFit, fit_mixture, refine
from ratescape.runtime import limits
from ratescape.runtime.errors import InputError, whole_number
from ratescape.simulation.sequences import random_tree, simulate_alignment, simulate_pairs

Method = Literal["em", "free", "pinned"]
METHODS: tuple[Method, ...] = ("em", "free", "pinned")
OUTCOMES = ("interior", "zero rate", "merged", "runaway")
Row = dict[str, object]

# A class has run away when it is this many times faster than the fastest true one.
RUNAWAY_FACTOR = 20
_NEGLIGIBLE = 1e-6
_SAME_RATE = 1e-3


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
        for name, value in checked.items():
            object.__setattr__(self, name, value)
        limits.REPLICATES.check(self.replicates)
        em.check_options(self.penalty, self.tolerance, self.max_iterations, em.MAX_RATE)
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


def fit_replicate(study: Study, replicate: int) -> Iterator[Row | None]:
    """One row for each fit. None marks a pause in long work, at which a caller may stop."""
    curves = study.data(replicate)
    at_truth = log_likelihood(curves, study.truth)

    def row(method: Method, start: str, estimate: RateDistribution, value: float, **status: object) -> Row:
        # On a line, pairing classes in order of rate is the closest matching with the truth's.
        estimate = estimate.ascending()
        return {
            "taxa": study.taxa,
            "sites": study.sites,
            "replicate": replicate,
            "method": method,
            "start": start,
            **_parameters(estimate),
            "error": _error(estimate, study.truth),
            "log_likelihood": value,
            "gain": value - at_truth,
            **status,
            "outcome": _outcome(estimate, study.truth),
            **{f"true_{name}": number for name, number in _parameters(study.truth.ascending()).items()},
        }

    for method in study.methods:
        if method == "em":
            for start in study.starts or [study.truth]:
                state = yield from _run_em(study, curves, start)
                status = {"iterations": state.iteration, "converged": state.converged}
                yield row(method, start_label(start), state.distribution, state.log_likelihood, **status)
        else:
            fit = _maximum(study, curves, pin_zero=method == "pinned")
            yield row(
                method, "", fit.distribution, fit.log_likelihood, iterations=np.nan, converged=fit.converged
            )


def _runaway_rate(truth: RateDistribution) -> float:
    return RUNAWAY_FACTOR * (max(truth.rates) or 1)


def _error(estimate: RateDistribution, truth: RateDistribution) -> float:
    """The earth mover's distance: the least mean change of rate that turns one into the other.

    How far a runaway rate went says more about the fitter than the data, so it counts as only just gone.
    """
    rates = [min(rate, _runaway_rate(truth)) for rate in estimate.rates + truth.rates]
    surpluses = zip(rates, [*estimate.weights, *(-weight for weight in truth.weights)], strict=True)
    distance = carried = previous = 0.0
    for rate, surplus in sorted(surpluses):
        distance += abs(carried) * (rate - previous)
        carried, previous = carried + surplus, rate
    return distance


def _run_em(study: Study, curves: BranchCurves, start: RateDistribution) -> Generator[None, None, em.EMState]:
    penalty, tolerance, most = study.penalty, study.tolerance, study.max_iterations
    if study.tree is None:
        return em.fit_em(curves, start, penalty=penalty, tolerance=tolerance, max_iterations=most)
    for step in em.em_steps(curves, start, penalty=penalty, tolerance=tolerance, max_iterations=most):
        latest = step.result
        yield None
    assert latest is not None
    return latest()


def _maximum(study: Study, curves: BranchCurves, *, pin_zero: bool) -> MixtureFit:
    if study.tree is None:
        return fit_mixture(curves, study.truth.classes, pin_zero=pin_zero)
    rough = fit_mixture(CurveTable(curves).coarsened(), study.truth.classes, pin_zero=pin_zero)
    return refine(curves, rough.distribution, fixed_rates=[0] if pin_zero else [])


def _parameters(distribution: RateDistribution) -> dict[str, float]:
    return {
        **{f"rate{index}": rate for index, rate in enumerate(distribution.rates, 1)},
        **{f"weight{index}": weight for index, weight in enumerate(distribution.weights, 1)},
        "mean_rate": distribution.mean,
    }


def _outcome(estimate: RateDistribution, truth: RateDistribution) -> str:
    """Where an estimate, in ascending order, lies: inside the parameter space, or on which of its edges."""
    rates = [
        rate for rate, weight in zip(estimate.rates, estimate.weights, strict=True) if weight > _NEGLIGIBLE
    ]
    if rates[-1] > _runaway_rate(truth):
        return "runaway"
    if len(rates) < estimate.classes or any(low >= high * (1 - _SAME_RATE) for low, high in pairwise(rates)):
        return "merged"
    return "zero rate" if rates[0] <= _NEGLIGIBLE * rates[-1] else "interior"
