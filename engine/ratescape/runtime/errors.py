"""Refusing bad input."""

import math
from collections.abc import Mapping
from numbers import Real
from typing import Any, cast

# How a refusal names the option that would lift it.
OPTION = {
    "branch_lengths": '--branch-lengths fit (in Python, branch_lengths="fit")',
    "overwrite": "--overwrite (in Python, overwrite=True)",
    "shared_taxa": "--shared-taxa (in Python, shared_taxa=True)",
    "tree_index": "--tree-index N (in Python, tree_index=N)",
}


class InputError(ValueError):
    """Input that ratescape refuses. The message names the place and the cause, and may quote user text."""

    def worded(self, controls: Mapping[str, str]) -> str:
        """The message for a page, where each `OPTION` goes by the name of its control."""
        message = str(self)
        for option, control in controls.items():
            message = message.replace(OPTION[option], control)
        return message


def whole_number(value: Any, what: str, *, least: int = 1) -> int:
    """`value` as an int, so that 1e6 is accepted and 2.5 is not."""
    if not (
        isinstance(value, Real) and not value < least and value < math.inf and value == math.floor(value)
    ):
        raise InputError(f"{what} must be a whole number, {least} or more, not {value!r}.")
    return cast(int, math.floor(value))
