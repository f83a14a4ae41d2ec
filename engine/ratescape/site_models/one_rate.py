"""No rate part, or +I alone: every site that can change does so at the same rate."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ratescape.models.spelling import Given, Values
from ratescape.runtime.arrays import Floats
from ratescape.site_models.parametric import Parametric


@dataclass(frozen=True, kw_only=True)
class OneRate(Parametric):
    """A family whose shape makes no difference, and so is held at 1 and has no name."""

    shape: Given = 1.0

    WORD = SHAPE = ""
    TITLE = "One rate"
    SHAPE_RANGE = 1.0, 1.0

    @classmethod
    def parse(cls, classes: int | None, values: Values = (), **invariant: Any) -> Self:
        return cls(**invariant)

    def spread(self, shape: float) -> float:
        return 0.0

    def shape_at(self, spread: Floats) -> Floats:
        return np.ones_like(spread)

    def mean_one_classes(self, shapes: Floats) -> tuple[Floats, Floats]:
        return np.ones((len(shapes), 1)), np.ones((len(shapes), 1))
