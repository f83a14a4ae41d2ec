"""Read a tree from a file, an upload, or another library's object."""

import math
import os
import re
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any, TypeVar

import numpy as np

from ratescape.data.sources import TextFile, Upload, load, shorten
from ratescape.data.tree import Tree
from ratescape.runtime.errors import OPTION, InputError
from ratescape.runtime.limits import MEMORY_BYTES

T = TypeVar("T")
Node = tuple[str | None, float | None, list[Any]]  # label, length, children

BYTES_PER_NODE = 2000  # in DendroPy
# Perhaps after a comment such as [&R]. Without its semicolon, a tree ends in a bracket, as few file names do.
NEWICK_TEXT = re.compile(r"\s*(\[[^\]]*\]\s*)?\(.*[;)]\s*", re.DOTALL)


def read_tree(source: Any, *, index: int | None = None) -> Tree:
    """Read a tree, with its root and inner labels, or raise `InputError`.

    `source` is a path or an `Upload` (Newick or NEXUS, compressed or not), Newick text, a DendroPy or
    Bio.Phylo tree, or a `Tree`. `index` picks one of several trees, from 1. Lengths not given are NaN.
    """
    if isinstance(source, str) and NEWICK_TEXT.fullmatch(source) and not os.path.lexists(source):
        source = Upload("tree", source.encode())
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
    return parse_statement(pick(newick_trees(text, "tree"), None, "tree"), "tree")


def parse_file(file: TextFile, index: int | None) -> Tree:
    # The average tree in the file, which is quick to measure and no larger than the largest.
    MEMORY_BYTES.check(BYTES_PER_NODE * file.content.count(b",") / (file.content.count(b";") + 1), file.name)
    found = file.format()
    if found == "NEXUS":
        command, names = pick(list(nexus_trees(file)), index, file.name)
        return parse_statement(command, file.name, **names)
    # PAML puts the numbers of tips and trees above its trees, which looks like a PHYLIP header.
    if found not in (None, "Newick") and not (found == "PHYLIP" and b"(" in file.content[:200]):
        raise InputError(f"{file.name}: this looks like an alignment ({found}), not a tree.")
    if not (line := file.first_line()):
        raise InputError(f"{file.name}: the file is empty.")
    if line.startswith("<") or not (trees := newick_trees(file.text(), file.name)):
        raise InputError(
            f"{file.name}: there is no Newick or NEXUS tree in it. It begins with {shorten(line)!r}."
        )
    return parse_statement(pick(trees, index, file.name), file.name)


def newick_trees(text: str, source: str) -> list[str]:
    """Each tree, less any title, as the rest of a NEXUS TREE command."""
    from ratescape.data.nexus import statements

    # PAML and PHYLIP say how many trees there are, and allow notes after them.
    declared = re.match(r"\s*(?:\d+[ \t]+)?([1-9]\d{0,8})[ \t]*\n\s*\(", text)
    parts = (statement.partition("(") for statement in statements(text, source) if "(" in statement)
    trees = (f"t = {title if title.rstrip().endswith(',') else ''}({rest}" for title, _, rest in parts)
    return list(islice(trees, int(declared[1]) if declared else None))


def nexus_trees(file: TextFile) -> Iterator[tuple[str, dict[str, str]]]:
    """Each TREE command, with the commands that name its tips. DendroPy is slow, so it gets no others."""
    from ratescape.data.nexus import commands

    names: dict[str, str] = {}
    for block, command, rest in commands(file):
        if command == "taxlabels":
            names = {"labels": rest}
        elif block == "trees" and command == "translate":
            names = {"translate": rest}
        elif block == "trees" and command in ("tree", "utree") and "(" in rest:
            yield rest, names


def pick(trees: list[T], index: int | None, source: str) -> T:
    if not trees:
        raise InputError(f"{source}: there is no tree in it.")
    if index is None and len(trees) > 1:
        raise InputError(
            f"{source}: there are {len(trees)} trees. Pick one, counting from 1, with {OPTION['tree_index']}."
        )
    if index is not None and not 1 <= index <= len(trees):
        raise InputError(
            f"{source}: there is no tree {index}. {OPTION['tree_index']} counts from 1 to {len(trees)}."
        )
    return trees[(index or 1) - 1]


def parse_statement(command: str, source: str, **names: str) -> Tree:
    from ratescape.data.dendropy_reader import QUOTED, parse_tree

    def describe(node: Any) -> Node:
        label, length, children = describe_dendropy(node)
        return label and label.removesuffix(QUOTED), length, children

    MEMORY_BYTES.check(BYTES_PER_NODE * (command.count("(") + command.count(",")), source)
    return flatten(parse_tree(command, source, **names).seed_node, describe, source)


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
    order = sorted(range(len(visited)), key=lambda visit: (visited[visit][2], -visit))
    number = {visit: node for node, visit in enumerate(order)} | {-1: -1}
    labels, lengths, inner, parents = zip(*(visited[visit] for visit in order), strict=True)
    n_tips = inner.count(False)
    check_names(labels[:n_tips], source)
    tree = Tree(
        names=labels[:n_tips],
        parents=np.array([number[parent] for parent in parents], dtype=np.int64),
        lengths=np.array([*lengths[:-1], 0.0], dtype=np.float64),
        labels=labels[n_tips:] if any(labels[n_tips:]) else (),
        source=source,
    )
    for node, length in enumerate(lengths[:-1]):
        if length is not None and not 0 <= length < math.inf:
            fault = (
                f"a negative length, {length}. Set it to 0"
                if length < 0
                else f"the length {length}. Give a finite one"
            )
            raise InputError(f"{source}: the branch above {name_node(tree, node)} has {fault}, or remove it.")
    return tree


def check_names(names: tuple[str, ...], source: str) -> None:
    if len(names) < 2:
        raise InputError(f"{source}: the tree has only one tip. At least two are needed.")
    if "" in names:
        tip = names.index("")
        after = f", after {shorten(names[tip - 1])!r}," if tip else ""
        raise InputError(f"{source}: tip {tip + 1}{after} has no name.")
    [(name, count)] = Counter(names).most_common(1)
    if count > 1:
        raise InputError(
            f"{source}: the tip name {shorten(name)!r} occurs more than once. Rename or remove one."
        )


def name_node(tree: Tree, node: int) -> str:
    """A node as messages call it: by its name, or by its first and last tips."""
    children = tree.children()
    first = last = node
    while children[first]:
        first = children[first][0]
    while children[last]:
        last = children[last][-1]
    ends = [repr(shorten(tree.names[tip])) for tip in (first, last)]
    return ends[0] if node < tree.n_tips else f"the clade of {ends[0]} and {ends[1]}"
