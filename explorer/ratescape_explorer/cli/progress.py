"""Progress on standard error: a bar on a terminal, and an occasional line in a log."""

import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from ratescape.runtime.progress import Step
from ratescape.runtime.threads import stop_when
from ratescape_explorer.cli.streams import tell

Result = TypeVar("Result")
_SECONDS_BETWEEN_LINES = 2.0


def follow(steps: Iterator[Step[Result]]) -> tuple[Result, bool]:
    """The answer and True; or after Ctrl-C, the best result so far and False."""
    result = None
    with _display() as show, _interruption() as interrupted, stop_when(interrupted.is_set):
        for step in steps:
            result = step.result or result
            show(step)
            if interrupted.is_set():
                break
    if result is None:
        tell("ratescape: stopped before there was anything to keep.")
        raise KeyboardInterrupt
    return result(), not interrupted.is_set()


@contextmanager
def _interruption() -> Iterator[threading.Event]:
    """The first Ctrl-C (or a scheduler's SIGTERM) waits for the step in hand. A second one does not."""
    interrupted = threading.Event()

    def note(*_: object) -> None:
        if interrupted.is_set():
            raise KeyboardInterrupt
        interrupted.set()
        tell("\nStopping, to keep the best so far. Press Ctrl-C again to quit at once.")

    handlers = {number: signal.signal(number, note) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield interrupted
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)


def _describe(step: Step[object]) -> str:
    return step.stage + ("" if step.log_likelihood is None else f": log-likelihood {step.log_likelihood:.3f}")


@contextmanager
def _display() -> Iterator[Callable[[Step[object]], None]]:
    if not (sys.stderr and sys.stderr.isatty()):
        last_line = time.monotonic() - _SECONDS_BETWEEN_LINES

        def log(step: Step[object]) -> None:
            nonlocal last_line
            if step.result and time.monotonic() - last_line >= _SECONDS_BETWEEN_LINES:
                last_line = time.monotonic()
                tell(_describe(step))

        yield log
        return

    from tqdm import tqdm

    with tqdm(leave=False, miniters=0, dynamic_ncols=True) as bar:

        def draw(step: Step[object]) -> None:
            bar.set_description_str(_describe(step), refresh=False)
            if step.fraction is None:
                bar.total, bar.bar_format = None, "{desc} [step {n}, {elapsed}]"
                bar.update()
            else:
                bar.total, bar.bar_format = 1000, "{percentage:3.0f}%|{bar:20}| {desc} [{elapsed}]"
                bar.update(round(1000 * step.fraction) - bar.n)

        yield draw
