"""The saved form of a fit or a scan: one JSON file that holds the data too, so it opens on its own.

docs/saved-fits.md describes the format, and how it can grow.
"""

import base64
import json
import math
import os
import zlib
from dataclasses import asdict, fields, replace
from pathlib import PurePath
from typing import Any

import numba
import numpy as np

from ratescape.analysis.comparison import Scan
from ratescape.analysis.inputs import Inputs
from ratescape.analysis.migrations import MIGRATIONS
from ratescape.analysis.options import Options
from ratescape.analysis.refitting import FOLDS
from ratescape.analysis.result import Fit, Result
from ratescape.data import sources
from ratescape.data.alignment import MISSING, Alignment
from ratescape.data.newick import to_newick
from ratescape.data.tree_files import parse_newick
from ratescape.fitting.model_strings import parse_model
from ratescape.fitting.npmle import Ceiling
from ratescape.likelihood.trees import TreeCurves
from ratescape.models.rates import RateDistribution
from ratescape.models.substitution import SubstitutionModel
from ratescape.runtime import limits
from ratescape.runtime.errors import InputError, whole_number
from ratescape.runtime.files import write_file
from ratescape.version import __version__

FORMAT, FORMAT_VERSION = "ratescape-fit", 2
Record = dict[str, Any]
_WHOLE_ALIGNMENT = [{"name": "all", "columns": None}]
_DAMAGE = (LookupError, TypeError, ValueError, AttributeError, ArithmeticError, RecursionError, zlib.error)


def save(result: Result, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
    """Write a fit or a scan, with its alignment and tree. The file appears whole or not at all.

    Parameters
    ----------
    result : Fit or Scan
    path : path
    overwrite : bool
        Replace a file that exists, which is otherwise refused.

    Returns
    -------
    None

    Examples
    --------
    >>> import ratescape
    >>> ratescape.save(ratescape.fit(*ratescape.example("primates"), "JC"), "primates.json")
    """
    write_file(path, saved_text(result), overwrite=overwrite)


def load(source: str | os.PathLike[str] | sources.Upload) -> Result:
    """Read what any release saved. Checksums and log-likelihoods are computed again, so damage is found.

    Parameters
    ----------
    source : path

    Returns
    -------
    Fit or Scan

    Examples
    --------
    >>> import ratescape
    >>> ratescape.save(ratescape.fit(*ratescape.example("primates"), "K80+G4"), "gamma.json")
    >>> ratescape.load("gamma.json").model
    'K80+G4'
    """
    file = sources.load(source)
    try:
        document = json.loads(file.text())
        if not isinstance(document, dict) or document.get("format") != FORMAT:
            raise InputError(f"{file.name}: this is not a fit saved by ratescape.")
        while document["format_version"] in MIGRATIONS:
            document = MIGRATIONS[document["format_version"]](document)
        if unknown := _unknown_feature(document):
            raise InputError(
                f"{file.name}: this fit has {sources.shorten(unknown)}, which ratescape {__version__} "
                "does not read. Upgrade ratescape to open it."
            )
        return _result(document)
    except _DAMAGE as error:
        if str(error).startswith(f"{file.name}: ") and isinstance(error, InputError):
            raise
        cause = f"it lacks {error}" if isinstance(error, KeyError) else sources.shorten(str(error), 300)
        raise InputError(
            f"{file.name}: this is not a saved fit, or it is damaged or cut short: {cause}"
        ) from None


def saved_text(result: Result) -> str:
    scan, fits = (result, result.fits) if isinstance(result, Scan) else (result.scan, [result])
    inputs = fits[0].inputs
    document = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "versions": {"ratescape": __version__, "numpy": np.__version__, "numba": numba.__version__},
        "options": asdict(inputs.options),
        "checksums": inputs.checksums,
        "shown": result.name if isinstance(result, Fit) else None,
        "fits": [_fit_record(fit) for fit in (scan.fits if scan else fits)],
        "scan": scan and _scan_record(scan),
        "partitions": _WHOLE_ALIGNMENT,
        # Saved fits get shared, and the user's folders are nobody else's business.
        "tree": inputs.tree
        and {"source": PurePath(inputs.tree.source).name, "newick": to_newick(inputs.tree)},
        "alignment": {
            "source": PurePath(inputs.alignment.source).name,
            "notes": inputs.alignment.notes,
            "alphabet": "DNA",
            "names": inputs.alignment.names,
            "iqtree_names": inputs.iqtree_names,
            "n_sites": inputs.alignment.n_sites,
            "states": base64.b64encode(zlib.compress(inputs.alignment.states.tobytes(), 3)).decode(),
        },
    }
    return json.dumps(document, indent=1, allow_nan=False) + "\n"


def _fit_record(fit: Fit) -> Record:
    partition = {
        "model": fit.model,
        "log_likelihood": fit.log_likelihood,
        "substitution": fit.spec.substitution.record(fit.substitution_model),
        "sites": fit.spec.rates.record(fit.estimate),
    }
    keys = "name", "stopped", "converged", "reason", "tree"
    return {key: getattr(fit, key) for key in keys} | {
        "length_limit": fit.estimate.length_limit,
        "partitions": [partition],
    }


def _scan_record(scan: Scan[Fit]) -> Record:
    held_out = {
        name: [x if math.isfinite(x) else None for x in scores] for name, scores in scan.held_out.items()
    }
    record = {key: getattr(scan, key) for key in ("skipped", "max_classes", "finished")}
    return record | {"npmle": scan.npmle and asdict(scan.npmle), "held_out": held_out}


def _unknown_feature(document: Record) -> str:
    """What a later release wrote that this one would otherwise ignore, and so misread."""
    if document["format_version"] != FORMAT_VERSION:
        return f"format version {document['format_version']!r}"
    if document["alignment"]["alphabet"] != "DNA":
        return f"the alphabet {document['alignment']['alphabet']!r}"
    if document["partitions"] != _WHOLE_ALIGNMENT:
        return "partitions"
    options = document["options"].keys() - {field.name for field in fields(Options)}
    return f"the option {min(options)!r}" if options else ""


def _result(document: Record) -> Result:
    given, records = document["tree"], document["fits"]
    tree = None if given is None else replace(parse_newick(given["newick"]), source=_text(given["source"]))
    alignment = _alignment(document["alignment"])
    iqtree_names = tuple(map(_text, document["alignment"]["iqtree_names"]))
    variable_only = parse_model(records[0]["partitions"][0]["model"]).variable_only
    inputs = Inputs(alignment, tree, Options(**document["options"]), iqtree_names, variable_only)
    if inputs.checksums != document["checksums"] or len(iqtree_names) != alignment.n_taxa:
        raise ValueError("its data do not match their checksums.")
    limits.CLASSES.check(len(records) / 3)
    inputs.check_memory(max(len(record["partitions"][0]["sites"]["rates"]) for record in records))
    first = TreeCurves(inputs.patterns, parse_newick(records[0]["tree"]), SubstitutionModel("JC"))
    fits = [_fit(record, inputs, first) for record in records]
    if document["scan"] is None:
        return fits[0]
    scan = _scan(document["scan"], fits)
    return scan if document["shown"] is None else scan[document["shown"]].within(scan)


def _alignment(record: Record) -> Alignment:
    names = tuple(map(_text, record["names"]))
    cells = len(names) * _number(record["n_sites"])
    limits.CELLS.check(cells)
    content = zlib.decompressobj().decompress(base64.b64decode(record["states"]), int(cells) + 1)
    states = np.frombuffer(content, dtype=np.uint8).reshape(len(names), record["n_sites"])
    if states.min() < 1 or states.max() > MISSING:
        raise ValueError("its alignment holds values that are not bases.")
    return Alignment(names, states, _text(record["source"]), tuple(map(_text, record["notes"])))


def _fit(record: Record, inputs: Inputs, first: TreeCurves) -> Fit:
    (partition,), tree = record["partitions"], parse_newick(record["tree"])
    if tuple(sorted(tree.names)) != first.patterns.names or not np.isfinite(tree.lengths).all():
        raise ValueError("its trees do not match.")
    spec, saved = parse_model(partition["model"]), _number(partition["log_likelihood"])
    curves = first.at(spec.substitution.restore(partition["substitution"]), first.traversal.gather(tree))
    estimate = spec.rates.restore(partition["sites"], curves).scored()
    if not math.isclose(estimate.log_likelihood, saved, rel_tol=1e-9, abs_tol=1e-6):
        raise ValueError(
            f"its values give the log-likelihood {estimate.log_likelihood:.6f}, "
            f"not the {saved:.6f} that it records."
        )
    estimate = replace(
        estimate, log_likelihood=saved, converged=record["converged"] is True, reason=_text(record["reason"])
    )
    if limit := record.get("length_limit"):
        estimate = replace(estimate, length_limit="lower" if limit == "lower" else "upper")
    return Fit(inputs, spec, tree, estimate, stopped=record["stopped"] is True)


def _scan(record: Record, fits: list[Fit]) -> Scan[Fit]:
    held_out = {
        name: tuple(-math.inf if score is None else _number(score) for score in scores)
        for name, scores in record["held_out"].items()
    }
    if any(len(scores) != FOLDS for scores in held_out.values()):
        raise ValueError("its cross-validation is incomplete.")
    limits.CLASSES.check(max_classes := whole_number(record["max_classes"], "max_classes"))
    npmle = _ceiling(record["npmle"]) if record["npmle"] else None
    skipped = {name: _text(cause) for name, cause in record["skipped"].items()}
    return Scan(fits, max_classes, npmle, held_out, skipped, record["finished"] is True)


def _ceiling(record: Record) -> Ceiling:
    values: Record = {
        key: _number(value) if key in ("log_likelihood", "gap") else tuple(map(_number, value))
        for key, value in record.items()
    }
    ceiling = Ceiling(**values)
    if not len(ceiling.grid) == len(ceiling.gradient) == len(ceiling.start_gradient) > 1:
        raise ValueError("its ceiling is incomplete.")
    RateDistribution(ceiling.rates, ceiling.weights)  # refuses what is no distribution
    return ceiling


def _number(value: Any) -> float:
    if not isinstance(value, int | float) or not math.isfinite(value):
        raise ValueError(f"{value!r} is not a number.")
    return float(value)


def _text(value: Any) -> str:
    if not isinstance(value, str):
        raise ValueError(f"{value!r} is not text.")
    return value
