"""What each subcommand does. Each returns the exit status."""

import logging
import os
import signal
from argparse import Namespace
from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import contextmanager
from typing import Any

import ratescape
from ratescape.analysis.options import Options
from ratescape.runtime.errors import InputError
from ratescape.runtime.progress import Step
from ratescape.runtime.threads import thread_count
from ratescape_explorer.cli import INTERRUPTED
from ratescape_explorer.cli.progress import follow
from ratescape_explorer.cli.streams import answer, tell

SOME_GENES_FAILED = 1


def fit(arguments: Namespace) -> int:
    return _run(
        ratescape.fit_steps(arguments.alignment, arguments.tree, arguments.model, **_options(arguments)),
        arguments,
    )


def scan(arguments: Namespace) -> int:
    data = arguments.alignment, arguments.tree
    return _run(
        ratescape.scan_steps(*data, arguments.model, arguments.max_classes, **_options(arguments)), arguments
    )


def batch(arguments: Namespace) -> int:
    ratescape.set_threads(arguments.threads)
    with _executor(arguments.scheduler) as executor:
        steps = ratescape.batch_steps(
            arguments.alignments,
            arguments.out,
            tree=arguments.tree,
            tree_suffix=arguments.tree_suffix,
            model=arguments.model,
            executor=executor,
            overwrite=arguments.overwrite,
            **_options(arguments),
        )
        table, finished = follow(steps)
        steps.close()
    failed = table[table["error"].notna()]
    for message in failed["error"]:
        tell(f"ratescape: {message}")
    if arguments.json:
        answer(f'{{"genes": {table.to_json(orient="records", double_precision=15)}}}')
    else:
        answer(
            f"{len(table) - len(failed)} of {len(arguments.alignments)} genes fitted, "
            f"{len(failed)} failed. Results are in {arguments.out}."
        )
    if not finished:
        tell("ratescape: stopped. Run the same command again to resume.")
        return INTERRUPTED
    return SOME_GENES_FAILED if len(failed) else 0


def example(arguments: Namespace) -> int:
    from ratescape.data.examples import EXAMPLES, example_paths

    answer("\n".join(map(str, example_paths(arguments.name))))
    tell(EXAMPLES[arguments.name].credit)
    return 0


def serve(arguments: Namespace) -> int:
    from ratescape_explorer import server

    signal.signal(signal.SIGTERM, signal.SIG_DFL)  # a server has nothing to save, and waits for no job
    server.serve(
        arguments.address,
        arguments.port,
        origins=arguments.origin,
        password=os.environ.get("RATESCAPE_PASSWORD") or None,
        prefix=arguments.prefix,
        show=arguments.show,
    )
    return 0


def _options(arguments: Namespace) -> dict[str, Any]:
    return vars(Options.among(vars(arguments)))


def _run(steps: "Iterator[Step[ratescape.Fit | ratescape.Scan]]", arguments: Namespace) -> int:
    from ratescape_explorer.cli.output import run_and_deliver

    ratescape.set_threads(arguments.threads)
    return 0 if run_and_deliver(steps, arguments) else INTERRUPTED


@contextmanager
def _executor(scheduler: str | None) -> Iterator[Executor]:
    if scheduler is None:
        from ratescape.analysis.workers import LocalWorkers

        with LocalWorkers(thread_count()) as pool:
            yield pool
        return
    try:
        from distributed import Client
    except ImportError:
        raise InputError("--scheduler needs Dask: install ratescape with the extra [cluster].") from None
    try:
        client = Client(scheduler, timeout=10)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot reach a Dask scheduler at {scheduler!r}: {error}") from None
    try:
        yield client.get_executor(pure=False)
    finally:
        # If the scheduler is lost, closing cuts short the attempt to reconnect, and Dask logs a traceback.
        logging.getLogger("distributed.client").disabled = True
        client.close()
