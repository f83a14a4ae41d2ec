"""Each earlier saved format, rewritten as the next. What was written by a release never changes here."""

import hashlib
from collections.abc import Callable
from typing import Any

import numpy as np

from ratescape.data.tree_files import parse_newick

Document = dict[str, Any]


def _from_version_1(old: Document) -> Document:
    """Version 1 had no partitions, kept a built tree as if given, and did not mark unfinished work."""
    tree, checksums = old["tree"] if old["tree"]["source"] is not None else None, old["checksums"]
    if (
        tree
        and old["settings"]["branch_lengths"] == "fit"
        and _same_tree(tree["newick"], old["fits"][0]["tree"])
    ):
        # Saving a loaded fit wrote its fitted tree under the checksum of the given one, which is lost.
        checksums = checksums | {"tree": hashlib.sha256(tree["newick"].encode()).hexdigest()}
    return {
        "format_version": 2,
        "options": old["settings"] | {"ascertainment": "none"},
        "checksums": checksums,
        "shown": old["shown"],
        "fits": [_fit_from_version_1(fit) for fit in old["fits"]],
        "scan": old["scan"] and _scan_from_version_1(old),
        "partitions": [{"name": "all", "columns": None}],
        "tree": tree,
        "alignment": old["alignment"] | {"alphabet": "DNA"},
    }


def _fit_from_version_1(fit: Document) -> Document:
    def only(*keys: str) -> Document:
        return {key: fit[key] for key in keys}

    values = {"substitution": only("parameters", "freqs"), "sites": only("rates", "weights", "alpha")}
    return only("name", "converged", "reason", "tree") | {
        "stopped": fit["reason"] == "stopped before the end",
        "partitions": [only("model", "log_likelihood") | values],
    }


def _scan_from_version_1(old: Document) -> Document:
    """The ceiling came last but one, and cross-validation, which needs 10 sites, came last."""
    scan, names = old["scan"], [*(fit["name"] for fit in old["fits"]), *old["scan"]["skipped"]]
    too_short = old["alignment"]["n_sites"] < 10
    return scan | {
        "max_classes": max((int(name[1:]) for name in names if name.startswith("R")), default=1),
        "finished": bool(scan["npmle"] and (scan["held_out"] or too_short)),
    }


def _same_tree(newick: str, other_newick: str) -> bool:
    one, other = parse_newick(newick), parse_newick(other_newick)
    same_shape = one.names == other.names and np.array_equal(one.parents, other.parents)
    return same_shape and np.allclose(one.lengths, other.lengths, rtol=1e-12, atol=0)


MIGRATIONS: dict[int, Callable[[Document], Document]] = {1: _from_version_1}
