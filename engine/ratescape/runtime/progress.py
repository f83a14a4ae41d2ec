"""Long work is an iterator of steps. Progress bars read them, and cancelling is ceasing to ask for more."""

from collections import deque
from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass
from typing import Generic, TypeVar

Result = TypeVar("Result", covariant=True)
Other = TypeVar("Other")


@dataclass(frozen=True)
class Step(Generic[Result]):
    """One report from long work. Steps come well under a second apart, and the last holds the answer.

    `result` builds the best result so far on demand, and is None until there is one.
    """

    stage: str
    fraction: float | None = None
    log_likelihood: float | None = None
    result: Callable[[], Result] | None = None

    def map(self, convert: Callable[[Result], Other]) -> "Step[Other]":
        """The same report, with its result converted on demand."""
        result = self.result
        return Step(self.stage, self.fraction, self.log_likelihood, result and (lambda: convert(result())))


def last_of(steps: Iterator[Step[Result]]) -> Generator[Step[Result], None, Result]:
    """Pass the steps on, and return the answer: `answer = yield from last_of(steps)`."""
    step = None
    for step in steps:
        yield step
    assert step is not None and step.result is not None
    return step.result()


def finish(steps: Iterator[Step[Result]]) -> Result:
    """Run to the end and return the answer."""
    (last,) = deque(steps, maxlen=1)
    assert last.result is not None
    return last.result()
