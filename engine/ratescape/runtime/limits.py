"""Limits on the size of input. An environment variable raises each one."""

import os
from dataclasses import dataclass

from ratescape.runtime.errors import InputError


@dataclass(frozen=True)
class Limit:
    variable: str
    default: int
    what: str

    @property
    def value(self) -> int:
        text = os.environ.get(self.variable, str(self.default))
        try:
            return int(float(text))
        except (ValueError, OverflowError):
            raise InputError(f"{self.variable} must be a number, not {text!r}.") from None

    def check(self, amount: float, place: str = "") -> None:
        """Refuse an amount above the limit. `place` names the file or field that asked for it."""
        if amount > self.value:
            raise InputError(
                f"{place + ': ' if place else ''}{self.what} ({amount:,.0f}) is over the limit of "
                f"{self.value:,}. On your own machine, set {self.variable} to raise it."
            )


UPLOAD_BYTES = Limit("RATESCAPE_MAX_UPLOAD_BYTES", 200_000_000, "the upload's size in bytes")
FILE_BYTES = Limit("RATESCAPE_MAX_FILE_BYTES", 300_000_000, "the file's size in bytes, once decompressed")
CELLS = Limit("RATESCAPE_MAX_CELLS", 250_000_000, "taxa x sites")
MEMORY_BYTES = Limit("RATESCAPE_MAX_MEMORY_BYTES", 4_000_000_000, "the estimated memory in bytes")
CLASSES = Limit("RATESCAPE_MAX_CLASSES", 64, "the number of rate classes")
REPLICATES = Limit("RATESCAPE_MAX_REPLICATES", 10_000, "the number of replicates")
GRID_SIZE = Limit("RATESCAPE_MAX_GRID_SIZE", 500, "the number of grid points on a side")
QUEUED_JOBS = Limit("RATESCAPE_MAX_QUEUED_JOBS", 64, "the number of waiting jobs")
