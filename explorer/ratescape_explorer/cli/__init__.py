"""The `ratescape` command."""

import gc
import io
import os
import signal
import sys
from collections.abc import Sequence

from ratescape.runtime.errors import InputError
from ratescape_explorer.cli.arguments import build_parser
from ratescape_explorer.cli.streams import tell

BAD_INPUT = 2
INTERRUPTED = 130


def run() -> int:
    """The command itself.

    Collecting numba's objects, at start-up and at exit, would take a fifth of a short run.
    """
    gc.set_threshold(50_000)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # a scheduler's stop is like Ctrl-C
    status = main()
    for number in signal.SIGINT, signal.SIGTERM:
        signal.signal(number, signal.SIG_IGN)  # the work is over, and its status stands
    gc.freeze()
    return status


def main(argv: Sequence[str] | None = None) -> int:
    # Our matrices are tiny, and idle BLAS threads would spin on the cores that the kernels need.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        arguments = build_parser().parse_args(argv)
        from ratescape_explorer.cli import commands

        return getattr(commands, arguments.command)(arguments)
    except InputError as error:
        tell(f"ratescape: {error}")
        return BAD_INPUT
    except MemoryError:
        tell("ratescape: this machine ran out of memory. Use fewer taxa, sites or classes.")
        return BAD_INPUT
    except KeyboardInterrupt:
        return INTERRUPTED
