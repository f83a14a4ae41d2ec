"""Values tried in place of the fitted ones. A trial is kept as a model string, so a link can hold it."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ratescape.fitting.model_strings import parse_model, substitution_model
from ratescape.models.rates import RateDistribution
from ratescape.models.substitution import SubstitutionModel
from ratescape.models.substitution_spec import SubstitutionSpec
from ratescape.runtime.errors import InputError
from ratescape.site_models import FreeRate


@dataclass(frozen=True)
class Trial:
    model: SubstitutionModel
    distribution: RateDistribution

    def __str__(self) -> str:
        return f"{SubstitutionSpec.fixed_at(self.model)}{FreeRate.fixed_at(self.distribution)}"

    def read(self, text: str) -> "Trial":
        """The trial that `text` spells, if it has the shape of this one, and otherwise this one."""
        with suppress(InputError, TypeError):
            spec = parse_model(text)
            values: Any = spec.rates.values
            model = substitution_model(str(spec.substitution))
            distribution = RateDistribution(values[1::2], values[::2])
            if model.name == self.model.name and distribution.classes == self.distribution.classes:
                return Trial(model, distribution)
        return self

    def values(self, kind: str) -> tuple[float, ...]:
        """`kind` is "parameters", "freqs", "rates" or "weights"."""
        return tuple(getattr(self.model if kind in ("parameters", "freqs") else self.distribution, kind))

    def moved(self, kind: str, index: int, value: float) -> "Trial":
        """With one value changed. Other frequencies or weights share what is left, in proportion."""
        values = np.array(self.values(kind))
        if kind in ("freqs", "weights"):
            values = np.maximum(values, 1e-12)
            values *= (1 - value) / np.delete(values, index).sum()
        values[index] = value
        if kind in ("parameters", "freqs"):
            return replace(self, model=replace(self.model, **{kind: tuple(values.tolist())}))  # type: ignore[arg-type]
        classes = {"rates": self.distribution.rates, "weights": self.distribution.weights, kind: values}
        return replace(self, distribution=RateDistribution(**classes))
