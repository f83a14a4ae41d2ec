"""The result of a scan: rate models side by side, and the choice among them."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Generic, Protocol, Self, TypeVar

import numpy as np

from ratescape.fitting.model_strings import ModelSpec
from ratescape.fitting.npmle import Ceiling
from ratescape.runtime.tables import Tabular

if TYPE_CHECKING:
    import pandas as pd

_T_95 = 2.776  # Student's t, for five folds
# Scores closer than this count as equal, since a fit is only that exact.
_TIE = 0.01
# Two trees disagree if one is this many times as long as the other.
_OTHER_LENGTH = 1.1
_CRITERIA = "name", "n_parameters", "log_likelihood", "aic", "aicc", "bic", "tree_length"
SCAN_FORMATS = dict.fromkeys(("log_likelihood", "aic", "aicc", "bic", "cv_log_likelihood", "cv_error"), ".2f")


class Scored(Protocol):
    """What a comparison needs of a fit: `_CRITERIA`, and these."""

    @property
    def name(self) -> str: ...
    @property
    def log_likelihood(self) -> float: ...
    @property
    def aic(self) -> float: ...
    @property
    def bic(self) -> float: ...
    @property
    def spec(self) -> ModelSpec: ...
    @property
    def alpha(self) -> float | None: ...
    @property
    def tree_length(self) -> float: ...
    @property
    def n_free_classes(self) -> int: ...
    @property
    def converged(self) -> bool: ...
    @property
    def stopped(self) -> bool: ...
    def within(self, scan: "Scan[Self]") -> Self: ...
    def to_dict(self) -> dict[str, Any]: ...


Fit = TypeVar("Fit", bound=Scored)


@dataclass(frozen=True, eq=False, repr=False)
class Scan(Tabular, Generic[Fit]):
    """`scan["R4"]` is one of `fits`. `npmle` is the ceiling on the tree and Q of the highest-scoring fit.

    `held_out` gives each model's log-likelihood on each fold of sites left out of the fit of its rates.
    `skipped` gives the cause for each model that has no fit. A scan that is not `finished` holds what it had
    reached.
    """

    fits: list[Fit]
    max_classes: int = 1
    npmle: Ceiling | None = None
    held_out: dict[str, tuple[float, ...]] = field(default_factory=dict)
    skipped: dict[str, str] = field(default_factory=dict)
    finished: bool = True

    _formats = SCAN_FORMATS

    def __getitem__(self, name: str) -> Fit:
        fits = {fit.name.lower(): fit for fit in self.fits}
        if str(name).lower() not in fits:
            raise KeyError(
                f"{name!r} is not in this scan, which has {', '.join(fit.name for fit in self.fits)}."
            )
        return fits[name.lower()]

    def __contains__(self, name: object) -> bool:
        return any(fit.name.lower() == str(name).lower() for fit in self.fits)

    def __iter__(self) -> Iterator[Fit]:
        return iter(self.fits)

    @property
    def chosen(self) -> str:
        """The name of the model with the lowest BIC. A near tie goes to the earlier model."""
        return _lowest_bic(self.fits).name

    @property
    def searchable(self) -> str | None:
        """The name of the best model that IQ-TREE and RAxML-NG can search with: theirs all have classes."""
        fits = [fit for fit in self.fits if not fit.spec.rates.is_continuous]
        return _lowest_bic(fits).name if fits else None

    @property
    def best(self) -> Fit:
        """The chosen model's fit."""
        return self[self.chosen].within(self)

    @property
    def reason(self) -> str:
        """Why that model is chosen, and whether the other criteria agree."""
        best = self[self.chosen]
        if not self.finished:
            done = sum(not fit.stopped for fit in self.fits)
            return (
                f"The scan was stopped with {done} of its {len(self.fits) + len(self.skipped)} models "
                f"fitted, so none is chosen. {best.name} has the lowest BIC so far."
            )
        if len(self.fits) == 1:
            return f"Only {best.name} was fitted, so there was nothing to choose from."
        text = f"{best.name} is chosen because it has the lowest BIC"
        second = min((fit for fit in self.fits if fit is not best), key=lambda fit: fit.bic)
        text += f", by {max(second.bic - best.bic, 0):.1f} over {second.name}"
        by_aic = min(self.fits, key=lambda fit: fit.aic)
        text += ". AIC agrees." if best.aic < by_aic.aic + _TIE else f". AIC prefers {by_aic.name}."
        if best.name in self.held_out:
            top, (behind, error) = self._best_predictor(), self._behind(best.name)
            if top == best.name:
                text += " It also predicts held-out sites best."
            else:
                verdict = "within" if behind <= _T_95 * error else "beyond"
                text += (
                    f" On held-out sites {top} gains {behind:.1f} ± {error:.1f}, which is {verdict} noise."
                )
        if self.searchable and self.searchable != best.name:
            text += (
                f" IQ-TREE and RAxML-NG cannot search with {best.name}: the best model that they can use is "
                f"{self.searchable}, whose BIC is {self[self.searchable].bic - best.bic:.1f} higher."
            )
        text += self._lengths_in_words() + self._ceiling_in_words()
        if self.skipped:
            text += f" {len(self.skipped)} of the models have no fit."
        if best.n_free_classes == self.max_classes:
            text += " No larger model was tried: more classes may fit better still."
        return text

    def _lengths_in_words(self) -> str:
        """Nothing, unless a gamma model and the best free rates disagree."""
        if not (free_rates := [fit for fit in self.fits if fit.n_free_classes]):
            return ""
        free = _lowest_bic(free_rates)
        shortest, longest = free.tree_length / _OTHER_LENGTH, free.tree_length * _OTHER_LENGTH
        gammas = ", ".join(
            f"{fit.tree_length:.3g} under {fit.name}"
            for fit in self.fits
            if fit.alpha is not None and not shortest <= fit.tree_length <= longest
        )
        return gammas and (
            f" The gamma and free rates disagree about the tree's length: {gammas}, "
            f"but {free.tree_length:.3g} under {free.name}."
        )

    def _ceiling_in_words(self) -> str:
        """Rounded up, so that no model in the table seems to pass it."""
        if not self.npmle:
            return ""
        top = max(self.fits, key=lambda fit: fit.log_likelihood)
        ceiling = max(self.npmle.log_likelihood + self.npmle.gap, top.log_likelihood)
        spare = math.ceil(10 * (ceiling - self[self.chosen].log_likelihood)) / 10
        return (
            f" The ceiling over all rate distributions is {spare:.1f} higher than {self.chosen}'s "
            f"log-likelihood, on the tree and Q of {top.name}."
        )

    def sentence(self) -> str:
        return self.reason

    @property
    def ladder(self) -> list[Fit]:
        """R1, R2, and so on, as far as they were fitted."""
        return [self[name] for k in range(self.max_classes) if (name := f"R{k + 1}") in self]

    def _best_predictor(self) -> str:
        return max(self.held_out, key=lambda name: round(sum(self.held_out[name]), 2))

    def _behind(self, name: str) -> tuple[float, float]:
        """How far a model's held-out total is below the best, and the standard error of that."""
        behind = np.subtract(self.held_out[self._best_predictor()], self.held_out[name])
        if not np.isfinite(behind).all():
            return math.inf, 0.0
        return float(behind.sum()), float(behind.std(ddof=1) * math.sqrt(len(behind)))

    def columns(self) -> dict[str, list[Any]]:
        columns = {key: [getattr(fit, key) for fit in self.fits] for key in _CRITERIA}
        scored = [name if name in self.held_out else None for name in columns["name"]]
        columns["cv_log_likelihood"] = [name and sum(self.held_out[name]) for name in scored]
        columns["cv_error"] = [name and self._behind(name)[1] for name in scored]
        columns["converged"] = [fit.converged for fit in self.fits]
        return columns

    def table(self) -> "pd.DataFrame":
        """One row for each model.

        `cv_error` is the standard error of its distance from the best predictor.
        """
        return super().table().astype(dict.fromkeys(("aicc", "cv_log_likelihood", "cv_error"), float))

    def to_dict(self) -> dict[str, Any]:
        """What `ratescape scan --json` prints."""
        columns = self.columns()
        fits = [
            fit.to_dict() | {key: _finite(columns[key][row]) for key in ("cv_log_likelihood", "cv_error")}
            for row, fit in enumerate(self.fits)
        ]
        keys = "log_likelihood", "rates", "weights", "gap", "converged", "checked_rates"
        npmle = self.npmle and {key: getattr(self.npmle, key) for key in keys}
        return {
            "chosen": self.chosen,
            "searchable": self.searchable,
            "reason": self.reason,
            "finished": self.finished,
            "fits": fits,
            "npmle": npmle,
            "skipped": self.skipped,
        }

    def __repr__(self) -> str:
        return f"Scan({len(self.fits)} models, chosen={self.chosen!r})"


def _lowest_bic(fits: list[Fit]) -> Fit:
    lowest = min(fit.bic for fit in fits)
    return next(fit for fit in fits if fit.bic < lowest + _TIE)


def _finite(value: float | None) -> float | None:
    """JSON has no infinity."""
    return value if value is not None and math.isfinite(value) else None
