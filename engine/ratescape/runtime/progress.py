"""Long work is an iterator of steps. Progress bars read them, and cancelling is ceasing to ask for more."""

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Generic, TypeVar

Result = TypeVar("Result", covariant=True)


@dataclass(frozen=True)
class Step(Generic[Result]):
    """One report from long work. Steps come well under a second apart, and the last holds the answer.

    `result` builds the best result so far on demand, and is None until there is one.
    """

    stage: str
    fraction: float | None = None
    log_likelihood: float | None = None
    result: Callable[[], Result] | None = None


def finish(steps: Iterator[Step[Result]]) -> Result:
    """Run to the end and return the answer."""
    (last,) = deque(steps, maxlen=1)
    assert last.result is not None
    return last.result()
