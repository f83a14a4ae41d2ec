"""Limits on the size of input. An environment variable raises each one."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path

from ratescape.runtime.errors import InputError

Claim = Callable[[int, str], None]

_claim: ContextVar[Claim] = ContextVar("claim", default=lambda estimate, place: None)
_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")
_ASSUMED_MEMORY_BYTES = 8_000_000_000


@contextmanager
def claiming(claim: Claim) -> Iterator[None]:
    """Within the block, pass each estimate of memory to `claim`, with its place, before it is allocated."""
    token = _claim.set(claim)
    try:
        yield
    finally:
        _claim.reset(token)


def _machine_memory() -> int:
    """In bytes; in a container, its allowance. Windows does not say."""
    sizes = []
    with suppress(AttributeError, ValueError, OSError):
        sizes.append(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
    for path in _CONTAINER_LIMITS:
        with suppress(ValueError, OSError):  # no such file, or "max"
            sizes.append(int(Path(path).read_text(encoding="ascii")))
    return min(sizes, default=_ASSUMED_MEMORY_BYTES)


@dataclass(frozen=True)
class Limit:
    """`bytes_each` is the working memory that each unit of the amount will need."""

    variable: str
    default: int
    what: str
    bytes_each: int = 0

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
        if self.bytes_each:
            _claim.get()(int(self.bytes_each * amount), place)


UPLOAD_BYTES = Limit("RATESCAPE_MAX_UPLOAD_BYTES", 200_000_000, "the upload's size in bytes")
FILE_BYTES = Limit(
    "RATESCAPE_MAX_FILE_BYTES", 300_000_000, "the file's size in bytes, once decompressed", bytes_each=4
)
CELLS = Limit("RATESCAPE_MAX_CELLS", 250_000_000, "taxa x sites")
MEMORY_BYTES = Limit(
    "RATESCAPE_MAX_MEMORY_BYTES", 4_000_000_000, "the estimated memory in bytes", bytes_each=1
)
SERVER_MEMORY_BYTES = Limit(
    "RATESCAPE_MAX_SERVER_MEMORY_BYTES", _machine_memory() // 2, "the memory needed on this server in bytes"
)
CLASSES = Limit("RATESCAPE_MAX_CLASSES", 64, "the number of rate classes")
REPLICATES = Limit("RATESCAPE_MAX_REPLICATES", 10_000, "the number of replicates")
GRID_SIZE = Limit("RATESCAPE_MAX_GRID_SIZE", 500, "the number of grid points on a side")
QUEUED_JOBS = Limit("RATESCAPE_MAX_QUEUED_JOBS", 64, "the number of waiting jobs")
