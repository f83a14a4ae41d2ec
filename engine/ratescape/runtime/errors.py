"""Refusing bad input."""

import math
from numbers import Real
from typing import Any, cast


class InputError(ValueError):
    """Input that ratescape refuses. The message names the place and the cause, and may quote user text."""


def whole_number(value: Any, what: str, *, least: int = 1) -> int:
    """`value` as an int, so that 1e6 is accepted and 2.5 is not."""
    if not (
        isinstance(value, Real) and not value < least and value < math.inf and value == math.floor(value)
    ):
        raise InputError(f"{what} must be a whole number, {least} or more, not {value!r}.")
    return cast(int, math.floor(value))
