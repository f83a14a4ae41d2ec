"""Print a result and write its files. Whatever goes wrong on the way, the fit itself is not lost."""

import json
import math
import os
import time
from argparse import Namespace
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

from ratescape.analysis.adequacy import Adequacy
from ratescape.analysis.exports import DERIVED_FILES, SAVED_FIT
from ratescape.analysis.result import Result, as_fit
from ratescape.analysis.saving import saved_text
from ratescape.analysis.uncertainty import Uncertainty
from ratescape.runtime.errors import InputError
from ratescape.runtime.files import check_destination, write_file, write_files
from ratescape.runtime.progress import Step
from ratescape_explorer.cli import summary
from ratescape_explorer.cli.progress import follow
from ratescape_explorer.cli.streams import answer, tell

REPORT = "report.html"
_STOPPED = "Stopped. The best fit so far is in {}."


def run_and_deliver(steps: Iterator[Step[Result]], arguments: Namespace) -> bool:
    """Whether the work ran to its end."""
    out: Path | None = arguments.out
    if arguments.report and not out:
        raise InputError(f"--report needs --out DIR, to say where {REPORT} goes.")
    places = [out / name for name in (SAVED_FIT, *DERIVED_FILES, REPORT)] if out else []
    if out:
        check_destination(places, overwrite=arguments.overwrite)
    result, finished = follow(steps)
    best, uncertainty, adequacy = as_fit(result), None, None
    with ExitStack() as whatever_happens:
        whatever_happens.callback(
            lambda: answer(_text(result, uncertainty, adequacy, as_json=arguments.json))
        )
        # An unfinished fit never takes the place of earlier results.
        if out and (finished or not any(map(os.path.lexists, places))):
            path, outdated = places[0], places[1:] if arguments.overwrite else []
            write_files({path: [saved_text(result)]}, overwrite=arguments.overwrite, outdated=outdated)
            tell(f"The fit is saved in {path}." if finished else _STOPPED.format(path))
            write_files({out / name: chunks(best) for name, chunks in DERIVED_FILES.items()})
        elif not finished:
            path = (out or Path()) / time.strftime("ratescape-stopped-%Y%m%d-%H%M%S.json")
            write_file(path, saved_text(result))
            tell(_STOPPED.format(path))
        if arguments.intervals and finished:
            uncertainty, finished = follow(best.uncertainty_steps())
        if arguments.adequacy and finished:
            adequacy, finished = follow(best.adequacy_steps())
    if out and arguments.report and finished:
        from ratescape_explorer.report import report_html

        write_file(out / REPORT, report_html(result))
    return finished


def _text(
    result: Result, uncertainty: Uncertainty | None, adequacy: Adequacy | None, *, as_json: bool
) -> str:
    best = as_fit(result)
    if not as_json:
        parts = [summary.fit_summary(best)]
        parts += [summary.intervals_summary(uncertainty)] if uncertainty else []
        parts += [summary.adequacy_summary(adequacy)] if adequacy else []
        return "\n\n".join(parts + ([summary.scan_summary(best.scan)] if best.scan else []))
    record = result.to_dict()
    if best is result and best.scan:
        record |= {"choice": best.scan.reason, "searchable": best.scan.searchable}
    if adequacy:
        record["adequacy"] = adequacy.to_dict()
    if uncertainty:
        rows = map(vars, uncertainty.intervals)
        record["intervals"] = [
            row | {"high": row["high"] if math.isfinite(row["high"]) else None} for row in rows
        ]
        record |= {key: getattr(uncertainty, key) for key in ("band_rates", "band_low", "band_high")}
    return json.dumps(record, allow_nan=False)
