"""Standard output and standard error, which may be closed or on a full disk."""

import os
import sys
from typing import TextIO

from ratescape.runtime.errors import InputError


def answer(text: str) -> None:
    error = _write(text, sys.stdout)
    if error and not isinstance(error, BrokenPipeError):
        raise InputError(f"Cannot write to standard output: {error.strerror}.")


def tell(text: str) -> None:
    """A message that cannot be shown is no reason to stop the work."""
    _write(text, sys.stderr)


def _write(text: str, stream: TextIO | None) -> OSError | None:
    if stream is None:
        return None
    try:
        print(text, file=stream, flush=True)
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())  # or Python trips over it again at exit
        return error
    return None
