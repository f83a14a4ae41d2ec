"""What each subcommand does. Each returns the exit status."""

import json
import math
import os
import sys
import time
from argparse import Namespace
from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import ratescape
from ratescape.runtime.errors import InputError
from ratescape.runtime.files import check_destination, write_files
from ratescape.runtime.progress import Step
from ratescape.runtime.threads import thread_count
from ratescape_explorer.cli import INTERRUPTED
from ratescape_explorer.cli.progress import follow

_FIT_OPTIONS = ("branch_lengths", "min_bases", "seed", "tree_index", "shared_taxa")
SOME_GENES_FAILED = 1


def fit(arguments: Namespace) -> int:
    return _run(
        ratescape.fit_steps(arguments.alignment, arguments.tree, arguments.model, **_options(arguments)),
        arguments,
    )


def scan(arguments: Namespace) -> int:
    options = _options(arguments) | ({} if arguments.model is None else {"model": arguments.model})
    steps = ratescape.scan_steps(
        arguments.alignment, arguments.tree, max_classes=arguments.max_classes, **options
    )
    return _run(steps, arguments)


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
        print(f"ratescape: {message}", file=sys.stderr)
    if arguments.json:
        print(f'{{"genes": {table.to_json(orient="records", double_precision=15)}}}')
    else:
        print(
            f"{len(table) - len(failed)} of {len(arguments.alignments)} genes fitted, "
            f"{len(failed)} failed. Results are in {arguments.out}."
        )
    if not finished:
        print("ratescape: stopped. Run the same command again to resume.", file=sys.stderr)
        return INTERRUPTED
    return SOME_GENES_FAILED if len(failed) else 0


def serve(arguments: Namespace) -> int:
    from ratescape_explorer import server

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
    return {name: getattr(arguments, name) for name in _FIT_OPTIONS}


def _run(steps: "Iterator[Step[ratescape.Fit | ratescape.Scan]]", arguments: Namespace) -> int:
    from ratescape.analysis.exports import FILE_NAMES, exports

    ratescape.set_threads(arguments.threads)
    if arguments.report and not arguments.out:
        raise InputError("--report needs --out DIR, to say where report.html goes.")
    if arguments.out:
        names = [*FILE_NAMES, *["report.html"] * arguments.report]
        check_destination([arguments.out / name for name in names], overwrite=arguments.overwrite)
    result, finished = follow(steps)
    # Printed first, so that a disk that fills up does not take the answer with it.
    _print(result, as_json=arguments.json, intervals=arguments.intervals and finished)
    if arguments.out:
        texts = {arguments.out / name: make() for name, make in exports(result).items()}
        if arguments.report and finished:
            from ratescape_explorer.report import report_html

            texts[arguments.out / "report.html"] = report_html(result)
        write_files(texts, overwrite=arguments.overwrite)
        print(
            f"{'Results are' if finished else 'Stopped. The best fit so far is'} in {arguments.out}.",
            file=sys.stderr,
        )
    elif not finished:
        path = Path(time.strftime("ratescape-stopped-%Y%m%d-%H%M%S.json"))
        ratescape.save(result, path)
        print(f"Stopped. The best fit so far is in {path}.", file=sys.stderr)
    return 0 if finished else INTERRUPTED


def _print(result: "ratescape.Fit | ratescape.Scan", *, as_json: bool, intervals: bool) -> None:
    from ratescape_explorer.cli import summary

    best = result.best if isinstance(result, ratescape.Scan) else result
    uncertainty = best.uncertainty(replicates=1) if intervals else None
    if as_json:
        record = result.to_dict()
        if best is result and best.scan:
            record["choice"] = best.scan.reason
        if uncertainty:
            rows = map(vars, uncertainty.intervals)
            record["intervals"] = [
                row | {"high": row["high"] if math.isfinite(row["high"]) else None} for row in rows
            ]
        text = json.dumps(record, allow_nan=False)
    else:
        parts = [summary.fit_summary(best)]
        parts += [summary.intervals_summary(uncertainty)] if uncertainty else []
        parts += [summary.scan_summary(best.scan)] if best.scan else []
        text = "\n\n".join(parts)
    try:
        print(text, flush=True)
    except OSError as error:
        # The files still get written, and Python does not trip over the same stream as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if not isinstance(error, BrokenPipeError):
            raise InputError(f"Cannot write to standard output: {error.strerror}.") from None


@contextmanager
def _executor(scheduler: str | None) -> Iterator[Executor]:
    if scheduler is None:
        from ratescape.analysis.batches import local_executor

        with local_executor(thread_count()) as pool:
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
    with client:
        yield client.get_executor(pure=False)
