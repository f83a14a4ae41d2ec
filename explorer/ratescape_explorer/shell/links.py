"""A view's settings as the query of a link, and back. Values are only ever numbers, choices or plain text."""

import math
from collections.abc import Iterable, Mapping
from typing import Any
from urllib.parse import urlencode

import param

_LONGEST_VALUE = 2000
_LONGEST_QUOTE = 40


def linked_names(settings: type[param.Parameterized]) -> tuple[str, ...]:
    """What a link can set and a lesson resets: every Parameter but those hidden by a negative precedence."""
    declared = settings.param.objects(instance=False).items()
    return tuple(name for name, each in declared if name != "name" and (each.precedence or 0) >= 0)


def to_query(view: param.Parameterized, names: Iterable[str]) -> str:
    """The settings that differ from the defaults."""
    defaults = type(view).param
    changed = {name: getattr(view, name) for name in names if getattr(view, name) != defaults[name].default}
    return urlencode({name: _written(value) for name, value in changed.items()}, safe=",")


def apply_query(view: param.Parameterized, names: Iterable[str], query: Mapping[str, str]) -> list[str]:
    """Set every good value, and return a complaint for each of the others."""
    complaints = []
    for name, text in query.items():
        try:
            if name not in names:
                raise ValueError("this page has no such setting")
            setattr(view, name, _read(view.param[name], text))
        except ValueError as error:
            complaints.append(
                f"The link's {_short(name)}={_short(text)} was left out: {str(error).rstrip('.')}."
            )
    return complaints


def _short(text: str) -> str:
    return text if len(text) <= _LONGEST_QUOTE else text[:_LONGEST_QUOTE] + "…"


def _written(value: Any) -> str:
    if isinstance(value, tuple | list):
        return ",".join(map(_written, value))
    if isinstance(value, bool):
        return str(value).lower()
    return "" if value is None else str(value)


def _read(parameter: param.Parameter, text: str) -> Any:
    if len(text) > _LONGEST_VALUE:
        raise ValueError("it is too long")
    if parameter.allow_None and not text:
        return None
    if isinstance(parameter, param.ListSelector):
        return [_choice(parameter.objects, part) for part in text.split(",") if part]
    if isinstance(parameter, param.Selector):
        return _choice(parameter.objects, text)
    if isinstance(parameter, param.Boolean):
        return _choice((True, False), text)
    if isinstance(parameter, param.Number):
        return _bounded(parameter, _number(text))
    if isinstance(parameter, param.NumericTuple):
        numbers = tuple(map(_number, text.split(",")))
        if len(numbers) != parameter.length:
            raise ValueError(f"it must be {parameter.length} numbers")
        return numbers
    if isinstance(parameter, param.String):
        return text
    raise TypeError(f"A link cannot hold {parameter.name}, a {type(parameter).__name__}.")


def _choice(choices: Iterable[Any], text: str) -> Any:
    for choice in choices:
        if _written(choice).casefold() == text.strip().casefold():
            return choice
    raise ValueError(f"it must be one of {', '.join(map(_written, choices))}")


def _number(text: str) -> float:
    try:
        number = float(text)
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise ValueError("it is not a number")
    return number


def _bounded(parameter: param.Number, number: float) -> float:
    low, high = parameter.bounds or (None, None)
    if low is not None and number < low:
        raise ValueError(f"it must be at least {low:,}")
    if high is not None and number > high:
        raise ValueError(f"it is over the limit of {high:,}")
    if isinstance(parameter, param.Integer):
        if not number.is_integer():
            raise ValueError("it must be a whole number")
        return int(number)
    return number
