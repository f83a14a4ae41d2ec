"""The saved form of a fit or a scan: one JSON file that holds the data too, so it opens on its own."""

import base64
import json
import math
import os
import zlib
from dataclasses import asdict, replace
from importlib.metadata import version
from pathlib import PurePath
from typing import Any

import numpy as np

from ratescape.analysis.comparison import Scan
from ratescape.analysis.inputs import Inputs, Settings
from ratescape.analysis.result import Fit
from ratescape.analysis.uncertainty import FOLDS
from ratescape.data import sources
from ratescape.data.alignment import Alignment
from ratescape.data.newick import to_newick
from ratescape.data.tree import Tree
from ratescape.data.tree_files import parse_newick
from ratescape.fitting.estimate import Estimate
from ratescape.fitting.npmle import Ceiling
from ratescape.likelihood.curves import log_likelihood
from ratescape.likelihood.trees import TreeCurves
from ratescape.models.rates import RateDistribution
from ratescape.models.strings import parse_model
from ratescape.models.substitution import PARAMETER_NAMES, SubstitutionModel
from ratescape.runtime import limits
from ratescape.runtime.errors import InputError, whole_number
from ratescape.runtime.files import write_file
from ratescape.version import __version__

FORMAT = "ratescape-fit"
FORMAT_VERSION = 1
_DAMAGE = (
    KeyError,
    IndexError,
    TypeError,
    ValueError,
    AttributeError,
    ArithmeticError,
    RecursionError,
    zlib.error,
)


def save(result: Fit | Scan, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
    """Write a fit or a scan, with its alignment and tree, for `load`.

    The file appears whole or not at all.
    """
    write_file(path, saved_text(result), overwrite=overwrite)


def saved_text(result: Fit | Scan) -> str:
    scan = result if isinstance(result, Scan) else result.scan
    fits = scan.fits if scan else [result]
    first = fits[0]
    assert isinstance(first, Fit)
    inputs, alignment = first.inputs, first.inputs.alignment
    document = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "versions": {"ratescape": __version__} | {name: version(name) for name in ("numpy", "numba")},
        "settings": asdict(inputs.settings),
        "checksums": inputs.checksums(),
        "shown": result.name if isinstance(result, Fit) else None,
        "fits": [_fit_record(fit) for fit in fits if isinstance(fit, Fit)],
        "scan": scan and _scan_record(scan),
        "tree": {
            "source": None if inputs.tree is None else _file_name(inputs.tree.source),
            "newick": to_newick(inputs.tree or first.fitted_tree),
        },
        "alignment": {
            "source": _file_name(alignment.source),
            "notes": alignment.notes,
            "names": alignment.names,
            "iqtree_names": inputs.iqtree_names,
            "n_sites": alignment.n_sites,
            "states": base64.b64encode(zlib.compress(alignment.states.tobytes(), 3)).decode(),
        },
    }
    return json.dumps(document, indent=1, allow_nan=False) + "\n"


def load(source: str | os.PathLike[str] | sources.Upload) -> Fit | Scan:
    """Read what `save` wrote. Checksums and log-likelihoods are computed again, so damage is found."""
    file = sources.load(source)
    try:
        document = json.loads(file.text())
        if not isinstance(document, dict) or document.get("format") != FORMAT:
            raise InputError(f"{file.name}: this is not a fit saved by ratescape.")
        if document["format_version"] != FORMAT_VERSION:
            raise InputError(
                f"{file.name}: this fit has format version "
                f"{sources.shorten(repr(document['format_version']))}, "
                f"and ratescape {__version__} reads version {FORMAT_VERSION}. Upgrade ratescape to open it."
            )
        return _result(document)
    except _DAMAGE as error:
        if str(error).startswith(f"{file.name}: ") and isinstance(error, InputError):
            raise
        cause = f"it lacks {error}" if isinstance(error, KeyError) else sources.shorten(str(error), 300)
        raise InputError(
            f"{file.name}: this is not a saved fit, or it is damaged or cut short: {cause}"
        ) from None


def _file_name(source: str) -> str:
    """Saved fits get shared, and the user's folders are nobody else's business."""
    return PurePath(source).name


def _fit_record(fit: Fit) -> dict[str, Any]:
    keys = "name", "model", "log_likelihood", "alpha", "parameters", "freqs", "converged", "reason", "tree"
    return {key: getattr(fit, key) for key in (*keys, "stopped")} | asdict(fit.estimate.distribution)


def _scan_record(scan: Scan) -> dict[str, Any]:
    held_out = {
        name: [x if math.isfinite(x) else None for x in scores] for name, scores in scan.held_out.items()
    }
    record = {key: getattr(scan, key) for key in ("skipped", "max_classes", "finished")}
    return record | {"npmle": scan.npmle and asdict(scan.npmle), "held_out": held_out}


def _result(document: dict[str, Any]) -> Fit | Scan:
    topology = parse_newick(document["tree"]["newick"])
    source = document["tree"]["source"]
    given_tree = None if source is None else replace(topology, source=_text(source))
    alignment = _alignment(document["alignment"])
    iqtree_names = tuple(map(_text, document["alignment"]["iqtree_names"]))
    inputs = Inputs(alignment, given_tree, Settings(**document["settings"]), iqtree_names)
    checksums = inputs.checksums()
    if inputs.fit_lengths and _same_tree(topology, parse_newick(document["fits"][0]["tree"])):
        # Saving a loaded fit, 0.1.0 wrote the fitted tree under the checksum of the given one.
        checksums["tree"] = document["checksums"]["tree"]
    if checksums != document["checksums"] or len(iqtree_names) != alignment.n_taxa:
        raise ValueError("its data do not match their checksums.")
    limits.CLASSES.check(len(document["fits"]) / 3)
    inputs.check_memory(max(len(record["rates"]) for record in document["fits"]))
    first = TreeCurves(inputs.patterns, parse_newick(document["fits"][0]["tree"]), SubstitutionModel("JC"))
    fits = [_fit(record, inputs, topology, first) for record in document["fits"]]
    if document["scan"] is None:
        return fits[0]
    scan = _scan(document["scan"], fits)
    return scan if document["shown"] is None else replace(scan[document["shown"]], scan=scan)


def _same_tree(one: Tree, other: Tree) -> bool:
    same_shape = one.names == other.names and np.array_equal(one.parents, other.parents)
    return same_shape and np.allclose(one.lengths, other.lengths, rtol=1e-12, atol=0)


def _alignment(record: dict[str, Any]) -> Alignment:
    names = tuple(map(_text, record["names"]))
    cells = len(names) * _number(record["n_sites"])
    limits.CELLS.check(cells)
    content = zlib.decompressobj().decompress(base64.b64decode(record["states"]), int(cells) + 1)
    states = np.frombuffer(content, dtype=np.uint8).reshape(len(names), record["n_sites"])
    if states.min() < 1 or states.max() > 15:
        raise ValueError("its alignment holds values that are not bases.")
    return Alignment(names, states, _text(record["source"]), tuple(map(_text, record["notes"])))


def _fit(record: dict[str, Any], inputs: Inputs, topology: Tree, first: TreeCurves) -> Fit:
    spec, tree = parse_model(record["model"]), parse_newick(record["tree"])
    if sorted(tree.names) != sorted(topology.names) or not np.isfinite(tree.lengths).all():
        raise ValueError("its trees do not match.")
    parameters = tuple(_number(record["parameters"][name]) for name in PARAMETER_NAMES[spec.name])
    model = SubstitutionModel(spec.name, parameters, tuple(map(_number, record["freqs"])))
    curves = first.at(model, first.traversal.gather(tree))
    distribution = RateDistribution(record["rates"], record["weights"])
    alpha = None if record["alpha"] is None else _number(record["alpha"])
    classes = spec.rates.classes + spec.rates.invariant
    if (spec.rates.kind != "GC" and distribution.classes != classes) or bool(alpha) != (
        "G" in spec.rates.kind
    ):
        raise ValueError(f"its rates do not belong to the model {spec}.")
    saved, found = _number(record["log_likelihood"]), log_likelihood(curves, distribution)
    if not abs(found - saved) <= 1e-6 + 1e-9 * abs(saved):
        raise ValueError(
            f"its values give the log-likelihood {found:.6f}, not the {saved:.6f} that it records."
        )
    estimate = Estimate(
        curves, distribution, saved, alpha, record["converged"] is True, _text(record["reason"])
    )
    stopped = record.get("stopped", estimate.reason == "stopped before the end") is True
    return Fit(inputs, spec, tree if inputs.fit_lengths else topology, estimate, stopped=stopped)


def _scan(record: dict[str, Any], fits: list[Fit]) -> Scan:
    npmle = record["npmle"] and Ceiling(
        **{key: _numbers(key, value) for key, value in record["npmle"].items()}
    )
    held_out = {
        name: tuple(-math.inf if score is None else _number(score) for score in scores)
        for name, scores in record["held_out"].items()
    }
    skipped = {name: _text(cause) for name, cause in record["skipped"].items()}
    # 0.1.0 recorded neither, but they show: the ceiling and the cross-validation come last.
    names = [*(fit.name for fit in fits), *skipped]
    most = record.get("max_classes", max((int(name[1:]) for name in names if name[0] == "R"), default=1))
    finished = record.get("finished", bool(npmle and (held_out or fits[0].n_sites < 2 * FOLDS)))
    limits.CLASSES.check(max_classes := whole_number(most, "max_classes"))
    scan = Scan(fits, max_classes, npmle or None, held_out, skipped, finished is True)
    if (
        scan.npmle
        and not len(scan.npmle.grid) == len(scan.npmle.gradient) == len(scan.npmle.start_gradient) > 1
    ):
        raise ValueError("its ceiling is incomplete.")
    if scan.npmle:
        RateDistribution(scan.npmle.rates, scan.npmle.weights)
    if any(len(scores) != FOLDS for scores in held_out.values()):
        raise ValueError("its cross-validation is incomplete.")
    return scan


def _numbers(key: str, value: Any) -> Any:
    return _number(value) if key in ("log_likelihood", "gap") else tuple(map(_number, value))


def _number(value: Any) -> float:
    if not isinstance(value, int | float) or not math.isfinite(value):
        raise ValueError(f"{value!r} is not a number.")
    return float(value)


def _text(value: Any) -> str:
    if not isinstance(value, str):
        raise ValueError(f"{value!r} is not text.")
    return value
