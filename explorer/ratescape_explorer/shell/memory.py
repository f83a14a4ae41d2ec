"""One budget for the server's memory: uploads, results kept, and running jobs by their estimates."""

import gc
import sys
import threading
from collections.abc import Callable
from dataclasses import is_dataclass

import numpy as np
import param

from ratescape.runtime import limits
from ratescape.runtime.errors import InputError

# Uploads stop when tabs hold this much of the budget, so that idle tabs leave room for jobs.
_TABS_SHARE = 0.5


class Budget:
    """How many bytes each tab's `Account` and each running job holds."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.on_change: Callable[[], None] = lambda: None
        self._shares: dict[object, int] = {}

    def used(self, by: type = object) -> int:
        with self.lock:
            return sum(share for holder, share in self._shares.items() if isinstance(holder, by))

    def take(self, holder: object, amount: int) -> bool:
        """Raise this holder's share to `amount`, if there is room."""
        with self.lock:
            extra = amount - self._shares.get(holder, 0)
            fits = extra <= 0 or self.used() + extra <= limits.SERVER_MEMORY_BYTES.value
            if fits:
                self._shares[holder] = amount
            return fits

    def record(self, holder: object, amount: int) -> None:
        """Set a share that is in memory already. With 0, the holder is forgotten."""
        with self.lock:
            self._shares[holder] = amount
            if not amount:
                del self._shares[holder]
            self.on_change()


class Account:
    """What one tab holds: the newest file of each upload button, and the newest result of each kind of job.

    Tabs of the same browser have the same `visitor`.
    """

    def __init__(self, budget: Budget, visitor: str) -> None:
        self.visitor = visitor
        self._budget, self._open = budget, True
        self._kept: dict[object, object] = {}
        self._kept_bytes = 0
        self._expected: dict[object, int] = {}

    @property
    def held(self) -> int:
        return self._kept_bytes + sum(self._expected.values())

    def expect(self, key: object, size: int, name: str) -> None:
        """Make room for an upload that is about to begin, or refuse it."""
        with self._budget.lock:
            self.stop_expecting(key)
            limits.SERVER_MEMORY_BYTES.check(size / _TABS_SHARE, name)
            room = _TABS_SHARE * limits.SERVER_MEMORY_BYTES.value - self._budget.used(Account)
            if size > room or not self._budget.take(self, self.held + size):
                raise InputError(
                    f"{name}: the server has no memory to spare for this file just now. "
                    "Close any tabs that you have finished with, or try again later."
                )
            self._expected[key] = size

    def stop_expecting(self, key: object) -> None:
        with self._budget.lock:
            if self._expected.pop(key, None):
                self._budget.record(self, self.held)

    def keep(self, key: object, value: object) -> None:
        """Count `value` in place of what was kept or expected under `key`."""
        with self._budget.lock:
            if self._open:
                self._kept[key] = value
                self._kept_bytes = size_of(list(self._kept.values()))
                self._expected.pop(key, None)
                self._budget.record(self, self.held)

    def close(self) -> None:
        with self._budget.lock:
            self._open, self._kept, self._kept_bytes, self._expected = False, {}, 0, {}
            self._budget.record(self, 0)


def size_of(root: object) -> int:
    """The bytes in a result and its parts. A part that is shared counts once."""
    total, seen, pending = 0, set(), [root]
    while pending:
        item = pending.pop()
        if id(item) in seen:
            continue
        seen.add(id(item))
        if isinstance(item, param.Parameterized):  # a result's settings, which may hold its uploads
            pending += item.param.values().values()
        elif not isinstance(item, np.ndarray):
            total += sys.getsizeof(item)
            pending += gc.get_referents(item) if _is_data(item) else []
        elif isinstance(item.base, np.ndarray):
            pending.append(item.base)
        else:
            total += item.nbytes
    return total


def _is_data(item: object) -> bool:
    """Following functions or classes would lead to the whole program."""
    kind = type(item)
    return (
        isinstance(item, list | tuple | dict)
        or is_dataclass(kind)
        or kind.__module__.startswith("ratescape.")
    )
