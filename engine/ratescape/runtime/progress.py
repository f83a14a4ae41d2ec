"""Long work is an iterator of steps. Progress bars read them, and cancelling is ceasing to ask for more."""

from collections import deque
from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass
from functools import wraps
from inspect import Signature, signature
from typing import Generic, ParamSpec, TypeVar

Result = TypeVar("Result", covariant=True)
Other = TypeVar("Other")
Arguments = ParamSpec("Arguments")


@dataclass(frozen=True)
class Step(Generic[Result]):
    """One report from long work. Steps come well under a second apart, and the last holds the answer.

    `result` builds the best result so far on demand, and is None until there is one.
    """

    stage: str
    fraction: float | None = None
    log_likelihood: float | None = None
    result: Callable[[], Result] | None = None

    @staticmethod
    def holding(
        result: Other, stage: str, fraction: float | None = None, log_likelihood: float | None = None
    ) -> "Step[Other]":
        """A step whose result is already built."""
        return Step(stage, fraction, log_likelihood, lambda: result)

    def answer(self) -> Result:
        """The result of a step that is known to have one, as the last always does."""
        assert self.result is not None
        return self.result()

    def map(self, convert: Callable[[Result], Other]) -> "Step[Other]":
        """The same report, with its result converted on demand."""
        result = self.result
        return Step(self.stage, self.fraction, self.log_likelihood, result and (lambda: convert(result())))


def last_of(steps: Iterator[Step[Result]]) -> Generator[Step[Result], None, Result]:
    """Pass the steps on, and return the answer: `answer = yield from last_of(steps)`."""
    for step in steps:
        yield step
    return step.answer()


def reporting(work: Generator[None, None, Other], step: Step[Result]) -> Generator[Step[Result], None, Other]:
    """Give `step` whenever `work` pauses, and return what it returns."""
    try:
        while True:
            next(work)
            yield step
    except StopIteration as end:
        return end.value


def finish(steps: Iterator[Step[Result]]) -> Result:
    """Run to the end and return the answer."""
    return deque(steps, maxlen=1)[0].answer()


def finishing(steps: Callable[Arguments, Iterator[Step[Other]]], name: str) -> Callable[Arguments, Other]:
    """The function, called `name`, that takes all of `steps`. It has the same arguments and documentation."""

    @wraps(steps)
    def run(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Other:
        return finish(steps(*arguments, **keywords))

    run.__name__ = run.__qualname__ = name
    vars(run)["__signature__"] = signature(steps).replace(return_annotation=Signature.empty)
    return run
