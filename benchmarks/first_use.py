"""What the first command after installing costs, and what start-up costs from then on."""

import os
import subprocess
import time
from collections.abc import Iterator

from contest import COMMAND, Row, ours, process

from inputs import SCRATCH
from ratescape.data.examples import example_paths


def first_serve() -> float:
    environment, start = (
        os.environ | {"NUMBA_CACHE_DIR": str(SCRATCH / "compiled-serve")},
        time.perf_counter(),
    )
    with subprocess.Popen(
        [COMMAND, "serve", "--port", "0"], stderr=subprocess.PIPE, env=environment
    ) as server:
        next(line for line in server.stderr if b"is at http" in line)
        seconds = time.perf_counter() - start
        server.terminate()
    return seconds


def run() -> Iterator[Row]:
    alignment, tree = example_paths("primates")
    commands = {
        "a fit": ["fit", alignment, "--tree", tree, "--model", "GTR+F+R4"],
        "a tree search and a scan": ["fit", alignment],
    }
    for index, (work, arguments) in enumerate(commands.items()):
        seconds, _, _ = process([COMMAND, *arguments], NUMBA_CACHE_DIR=str(SCRATCH / f"compiled-{index}"))
        yield {
            "work": f"first use, compiling: {work}",
            "measured": f"{seconds:.1f} s",
            "target": "20 s",
            "met": seconds < 20,
        }
    seconds = first_serve()
    yield {
        "work": "first use, compiling: `serve`, until every page is ready",
        "measured": f"{seconds:.1f} s",
        "target": "20 s",
        "met": seconds < 20,
    }
    mine, _ = ours(*commands["a fit"])
    work = "`GTR+F+R4` on primates, as a command"
    yield {
        "work": work,
        "measured": f"{mine.seconds:.2f} s",
        "target": "about 1 s",
        "met": mine.seconds < 1.2,
    }
