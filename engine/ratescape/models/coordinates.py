"""Unconstrained coordinates for the free values of a model.

Each `decode` takes many coordinate vectors at once, (batch, coordinates), so that one call gives both the
values and their finite differences.
"""

from collections.abc import Sequence
from functools import cache

import numpy as np

from ratescape.models.spelling import Given
from ratescape.runtime.arrays import Floats

# About the cube root of machine precision, where a central difference errs least.
_DIFFERENCE = 1e-6


def stencil(x: Floats) -> Floats:
    """A batch: `x` itself, then a small step up in each coordinate, then a small step down."""
    return x + _offsets(len(x))


@cache
def _offsets(size: int) -> Floats:
    return _DIFFERENCE * np.vstack([np.zeros(size), np.eye(size), -np.eye(size)])


def differences(values: Floats) -> Floats:
    """The gradient of a quantity from its values on the stencil."""
    size = len(values) // 2
    return (values[1 : size + 1] - values[size + 1 :]) / (2 * _DIFFERENCE)


class Positives:
    """Values as knee x sinh(x)^2: logarithmic when large, while 0 is an ordinary point."""

    def __init__(self, values: Sequence[float], given: Sequence[Given], knee: float, limit: float) -> None:
        self._free = np.array([index for index, value in enumerate(given) if value is None], dtype=int)
        self._values, self._knee, self._limit = np.array(values, dtype=float), knee, limit
        self.start = np.arcsinh(np.sqrt(np.minimum(self._values[self._free], limit) / knee))

    def decode(self, x: Floats) -> Floats:
        values = np.empty((len(x), len(self._values)))
        values[:] = self._values
        values[:, self._free] = np.minimum(self._knee * np.sinh(x) ** 2, self._limit)
        return values


class Shares:
    """Free shares as x^2 / sum(x^2) of what the given ones leave, so that 0 is again an ordinary point."""

    def __init__(self, values: Sequence[float], given: Sequence[Given], floor: float = 1e-30) -> None:
        free = [index for index, value in enumerate(given) if value is None]
        self._free = np.array(free if len(free) > 1 else [], dtype=int)
        self._values, self._floor = np.array(values, dtype=float), floor
        self._mass = self._values[self._free].sum()
        self.start = np.sqrt(self._values[self._free])

    def decode(self, x: Floats) -> Floats:
        values = np.empty((len(x), len(self._values)))
        values[:] = self._values
        if len(self._free):
            squares = x * x + self._floor
            values[:, self._free] = squares * (self._mass / squares.sum(axis=1, keepdims=True))
        return values
