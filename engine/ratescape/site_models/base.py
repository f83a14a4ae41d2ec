"""What the fitter, the analyses and the pages may ask of a model of rates across sites."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass
from typing import Any, ClassVar, Self

import numpy as np

from ratescape.likelihood.curves import SiteCurves
from ratescape.likelihood.tree_likelihood import Gradient
from ratescape.likelihood.trees import TreeCurves
from ratescape.models.coordinates import differences, stencil
from ratescape.models.rates import RateDistribution
from ratescape.models.spelling import Given, Values, braces, raxml_braces
from ratescape.runtime.arrays import Floats
from ratescape.site_models.estimate import Estimate
from ratescape.site_models.quantity import Quantity, SiteValues
from ratescape.site_models.survey import Survey

ChainRule = Callable[[Gradient], tuple[Floats, Floats]]


class SiteCoordinates(ABC):
    """A site model's free values as unconstrained numbers. `curvature` guesses the information in each."""

    start: Floats
    curvature: Floats

    @abstractmethod
    def decode(self, x: Floats) -> SiteValues:
        """The values at `x` (batch, coordinates)."""

    def components(self, x: Floats, lengths: Floats) -> tuple[Floats, Floats, ChainRule]:
        """Times (classes, branches), weights, and the chain rule to the derivatives by `x` and `lengths`."""
        rates, weights, _ = self.decode(stencil(x))

        def chain_rule(gradient: Gradient) -> tuple[Floats, Floats]:
            by_weight = gradient.class_counts / np.maximum(weights[0], 1e-300)
            change = rates @ (gradient.by_time @ lengths) + weights @ by_weight
            return differences(change), rates[0] @ gradient.by_time

        return rates[0, :, None] * lengths, weights[0], chain_rule

    def estimate(self, x: Floats, curves: TreeCurves, log_likelihood: float) -> Estimate:
        rates, weights, shapes = self.decode(x[None])
        shape = None if shapes is None else float(shapes[0])
        return Estimate(curves, RateDistribution(rates[0], weights[0]), log_likelihood, shape)


@dataclass(frozen=True, kw_only=True)
class SiteModel(ABC):
    """The rate part of a model string: a family, and which of its values are held fixed.

    `invariant` adds a class at rate 0 (+I), which `classes` does not count. An `Estimate` has the values.
    """

    classes: int = 1
    invariant: bool = False
    invariant_weight: Given = None

    WORD: ClassVar[str]  # G, in +G4
    TITLE: ClassVar[str]  # in menus
    FEWEST_CLASSES: ClassVar[int | None] = None  # None if the word takes no number
    is_continuous: ClassVar[bool] = False  # the classes of an estimate are then only a quadrature's nodes
    has_free_classes: ClassVar[bool] = False  # or else a few parameters tie them together

    # Spelling

    @classmethod
    @abstractmethod
    def parse(cls, classes: int | None, values: Values = (), **invariant: Any) -> Self:
        """From the number after `WORD`, if any, and the values in braces."""

    @property
    @abstractmethod
    def values(self) -> Values:
        """What stands in the braces."""

    @property
    def name(self) -> str:
        """As in a table of models: `R4`, `I+G4`, `one rate`."""
        return "+".join(filter(None, ["I" * self.invariant, self._word])) or "one rate"

    def __str__(self) -> str:
        invariant = "+I" + braces([self.invariant_weight]) if self.invariant else ""
        return invariant + (f"+{self._word}{braces(self.values)}" if self._word else "")

    @property
    def _word(self) -> str:
        return f"{self.WORD}{self.classes if self.FEWEST_CLASSES else ''}"

    def exported(self, estimate: Estimate) -> tuple[str, str]:
        """The fitted values as IQ-TREE and RAxML-NG spell them. Any distribution can go as free classes."""
        classes = estimate.distribution.distinct()
        if classes.classes == 1:
            return "", ""
        rates, weights = classes.scaled(1 / classes.mean).arrays()
        # IQ-TREE cannot hold lengths fixed under +I+R, but takes a rate of 0. RAxML-NG takes only +I.
        iqtree, raxml = f"+R{len(rates)}{braces(np.column_stack([weights, rates]).flat)}", ""
        if rates[0] == 0:
            raxml, variable = "+IU" + raxml_braces(weights[:1]), 1 - weights[0]
            rates, weights = rates[1:] * variable, weights[1:] / variable
        return iqtree, raxml + f"+R{len(rates)}{raxml_braces(rates)}{raxml_braces(weights)}" * (
            len(rates) > 1
        )

    def record(self, estimate: Estimate) -> dict[str, Any]:
        """The fitted values, for a saved file."""
        saturated = {"saturated_from": estimate.saturated_from} if estimate.saturated.any() else {}
        return asdict(estimate.distribution) | saturated

    def restore(self, record: Mapping[str, Any], curves: TreeCurves) -> Estimate:
        distribution = RateDistribution(record["rates"], record["weights"])
        if not self.is_continuous and distribution.classes != self.classes + self.invariant:
            raise ValueError(f"its rates do not belong to the model {self.name}.")
        estimate = Estimate(curves, distribution, saturated_from=float(record.get("saturated_from", np.inf)))
        if not np.any(distribution.weights, where=~estimate.saturated):
            raise ValueError("all its classes are saturated.")
        return estimate

    # Size and scale

    @abstractmethod
    def n_parameters(self, *, fit_lengths: bool) -> int:
        """Beside those of Q and the lengths."""

    @abstractmethod
    def has_free_scale(self, *, fit_lengths: bool) -> bool:
        """Whether one factor on all rates is estimated. Fitted lengths then absorb it."""

    @property
    @abstractmethod
    def has_free_rates(self) -> bool:
        """Whether any rate is left to find once the lengths are known."""

    def most_classes(self, taxa: int) -> int:
        """About how many the likelihood will mix, for an estimate of memory."""
        return self.classes + 1

    # Fitting

    @abstractmethod
    def start(self, survey: Survey, *, fit_lengths: bool) -> Estimate:
        """The best place to climb from."""

    def other_start(
        self, survey: Survey, best: Estimate, visited: list[RateDistribution], *, curves_move: bool
    ) -> Estimate | None:
        """A start that could lead higher than `best`, and that leads to none of the `visited`."""
        return None

    def in_use(self, estimate: Estimate) -> tuple["SiteModel", Estimate]:
        """The model and the estimate, less any classes that the estimate repeats or leaves empty."""
        return self, estimate

    def loosened(self, start: Estimate) -> Estimate:
        """Moved off any bound where a gradient method would stall."""
        return start

    @abstractmethod
    def coordinates(self, start: Estimate, *, fit_lengths: bool) -> SiteCoordinates: ...

    def after_climbing(self, estimate: Estimate, *, at_top: bool) -> Estimate:
        """An estimate of this model again, from one of the model that `in_use` gave."""
        return estimate

    def saturated_from(self, estimate: Estimate) -> float:
        """The slowest of the rates that the data cannot tell from infinity, if there is one."""
        return np.inf

    @abstractmethod
    def contains(self, other: "SiteModel") -> bool:
        """Whether `other` is a special case of this model."""

    @abstractmethod
    def from_special_case(self, estimate: Estimate, other: "SiteModel") -> Estimate:
        """An estimate of `other`, in the terms of this model."""

    def special_cases_to_try(self) -> list["SiteModel"]:
        """Those whose own fits can lead higher than a climb from `start`, however many sites there are."""
        return []

    # Reading a fit

    @abstractmethod
    def refit(self, table: SiteCurves, estimate: Estimate, *, fit_lengths: bool) -> Estimate:
        """The nearest maximum on a table of the estimate's curves, with its log-likelihood there."""

    @abstractmethod
    def quantities(self, estimate: Estimate, *, fit_lengths: bool) -> list[Quantity]:
        """The free values that get an interval."""

    @abstractmethod
    def flags(self, estimate: Estimate, *, fit_lengths: bool) -> list[str]:
        """Sentences on values that the data do not pin down."""

    def describe(self, estimate: Estimate) -> str:
        """What the fit is, as a noun phrase, given that it has more than one rate."""
        return f"{estimate.distribution.distinct().classes} classes"

    def parameters(self, estimate: Estimate) -> dict[str, float]:
        """The values that set the classes, by the `quantity` of their intervals."""
        return {}

    def title_of(self, quantity: str) -> str:
        """What a table calls one of the `parameters`."""
        return quantity

    def cumulative(self, estimate: Estimate, rates: Floats) -> Floats:
        """The share of sites at or below each rate."""
        return estimate.distribution.cumulative(rates)
