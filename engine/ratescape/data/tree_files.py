"""Read a tree from a file, an upload, or another library's object."""

import os
import re
import sys
import threading
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from ratescape.data.nexus import QUOTED, Statement, commands, statements
from ratescape.data.sources import TextFile, Upload, load
from ratescape.data.tree import Tree
from ratescape.runtime.errors import InputError
from ratescape.runtime.limits import MEMORY_BYTES

BYTES_PER_TIP = 4000  # two of DendroPy's nodes
RECURSION_LIMIT_LOCK = threading.Lock()
# DendroPy takes a quoted bracket or comma for the real thing, unless something comes before it.
GUARD = "\0"
LABEL = re.compile(rf"{QUOTED.pattern}|[^\s(),:]+")


def read_tree(source: Any, *, index: int | None = None) -> Tree:
    """Read a tree, with its root and inner labels, or raise `InputError`.

    `source` is a path or an `Upload` (Newick or NEXUS, compressed or not), a DendroPy or Bio.Phylo tree,
    or a `Tree`. `index` picks one of several trees, counting from 1. Lengths not given are NaN.
    """
    if isinstance(source, str | os.PathLike | Upload):
        return parse_file(load(source), index)
    pick([source], index, "tree")
    if isinstance(source, Tree):
        return source
    if hasattr(source, "seed_node"):
        return flatten(source.seed_node, describe_dendropy, "tree")
    if hasattr(source, "find_clades"):
        return flatten(source.root, describe_biopython, "tree")
    raise InputError(
        f"Cannot read a tree from {type(source).__name__}. Give a path, or one DendroPy or Bio.Phylo tree."
    )


def parse_newick(text: str) -> Tree:
    """The one tree in a Newick string."""
    return parse_statement(pick(list(statements(text, "tree")), None, "tree"), "tree")


def parse_file(file: TextFile, index: int | None) -> Tree:
    found = file.format()
    if found == "NEXUS":
        statement, translation = pick(nexus_trees(file), index, file.name)
        return parse_statement(statement, file.name, translation)
    text = file.text()
    if found not in (None, "Newick", "PHYLIP") or (found == "PHYLIP" and "(" not in text):
        raise InputError(f"{file.name}: this looks like an alignment ({found}), not a tree.")
    if not text.strip():
        raise InputError(f"{file.name}: the file is empty.")
    trees = list(statements(text, file.name))
    return parse_statement(pick(trees, index, file.name), file.name)


def nexus_trees(file: TextFile) -> list[tuple[Statement, dict[str, str]]]:
    """Each tree, with the names that its tip labels stand for."""
    trees = []
    translation: dict[str, str] = {}
    for block, command, rest in commands(file):
        if command == "taxlabels":
            labels = rest.words()
            translation = {str(number): label for number, label in enumerate(labels, 1)}
            translation |= {label: label for label in labels}
        elif block == "trees" and command == "translate":
            words = [word for word in rest.words() if word != ","]
            translation = dict(zip(words[::2], words[1::2], strict=False))
        elif block == "trees" and command in ("tree", "utree"):
            trees.append((replace(rest, text=rest.text.partition("=")[2]), translation))
    return trees


def pick(trees: list[Any], index: int | None, source: str) -> Any:
    if not trees:
        raise InputError(f"{source}: there is no tree in it.")
    if index is None and len(trees) > 1:
        raise InputError(
            f"{source}: there are {len(trees)} trees. Pick one, counting from 1, with --tree-index N "
            "(in Python, tree_index=N)."
        )
    if index is not None and not 1 <= index <= len(trees):
        raise InputError(
            f"{source}: there is no tree {index}. --tree-index (in Python, tree_index=) counts from 1 to {len(trees)}."
        )
    return trees[(index or 1) - 1]


def parse_statement(statement: Statement, source: str, translation: dict[str, str] | None = None) -> Tree:
    import dendropy

    text = statement.text
    MEMORY_BYTES.check(BYTES_PER_TIP * text.count(","), source)
    with RECURSION_LIMIT_LOCK:
        limit = sys.getrecursionlimit()
        sys.setrecursionlimit(limit + text.count("("))
        try:
            parsed = dendropy.Tree.get(
                data=text + ";", schema="newick", preserve_underscores=True, suppress_leaf_node_taxa=True
            )
        except dendropy.utility.error.DataParseError as error:
            raise InputError(f"{source}: {error.message}") from None
        finally:
            sys.setrecursionlimit(limit)
    tree = flatten(parsed.seed_node, describe_dendropy, source)
    return replace(tree, names=tuple((translation or {}).get(name, name) for name in tree.names))


Node = tuple[str | None, float | None, list[Any]]  # label, length, children


def describe_dendropy(node: Any) -> Node:
    return node.taxon.label if node.taxon else node.label, node.edge.length, node.child_nodes()


def describe_biopython(clade: Any) -> Node:
    support = None if clade.confidence is None or not clade.clades else f"{clade.confidence:g}"
    return clade.name or support, clade.branch_length, clade.clades


def flatten(root: Any, describe: Callable[[Any], Node], source: str) -> Tree:
    # Parents first and right to left: reversed, that is children first with the tips in file order.
    visited: list[tuple[str, float | None, bool, int]] = []
    pending = [(root, -1)]
    while pending:
        node, parent = pending.pop()
        label, length, children = describe(node)
        pending += [(child, len(visited)) for child in children]
        visited.append((label or "", length, bool(children), parent))
    order = sorted(reversed(range(len(visited))), key=lambda visit: visited[visit][2])
    number = {visit: node for node, visit in enumerate(order)} | {-1: -1}
    labels, lengths, inner, parents = zip(*(visited[visit] for visit in order), strict=True)
    n_tips = inner.count(False)
    return Tree(
        names=labels[:n_tips],
        parents=np.array([number[parent] for parent in parents], dtype=np.int64),
        lengths=np.array([*lengths[:-1], 0.0], dtype=np.float64),
        labels=labels[n_tips:] if any(labels[n_tips:]) else (),
        source=source,
    )
