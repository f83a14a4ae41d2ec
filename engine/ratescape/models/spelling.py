"""One part of a model string: a word, then perhaps values in braces, as in `HKY{5}` or `R2{0.3,?,?,?}`."""

import math
import re
from collections.abc import Iterable

from ratescape.runtime.errors import InputError

Given = float | None
"""A value that is held fixed, or None for one to estimate."""
Values = tuple[Given, ...]

# Shares that were rounded to two decimals may miss 1 by this much.
ROUNDING = 0.021
_PART = re.compile(r"([A-Z][A-Z0-9_]*)(?:\{([^{}]*)\})?")


def braces(values: Iterable[Given]) -> str:
    """`{5,?}`, or nothing if no value is given."""
    shown = ["?" if value is None else repr(float(value)).removesuffix(".0") for value in values]
    return "{" + ",".join(shown).replace("e+", "e") + "}" if set(shown) - {"?"} else ""


def raxml_braces(values: Iterable[float]) -> str:
    return "{" + "/".join(repr(float(value)) for value in values) + "}"


def read_part(part: str) -> tuple[str, Values]:
    """The word, in capitals, and its values."""
    match = _PART.fullmatch(part.upper())
    if not match:
        raise InputError("expected a name, then perhaps values in braces, as in HKY{5}+F+R4.")
    return match[1], tuple(map(_number, re.split("[,/]", match[2]))) if match[2] else ()


def expect(values: Values, count: int, what: str) -> Values:
    """Exactly `count` values. With no braces, all are left to estimate."""
    if values and len(values) != count:
        raise InputError(f"it takes {what}, but has {len(values)}.")
    return values or (None,) * count


def _number(text: str) -> Given:
    if text == "?":
        return None
    try:
        value = float(text)
    except ValueError:
        raise InputError(f"{text.lower()[:40]!r} is not a number.") from None
    if not 0 <= value < math.inf:
        raise InputError(f"values must be finite and 0 or more, not {text.lower()[:40]}.")
    return value
