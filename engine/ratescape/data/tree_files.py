"""Read a tree from a file, an upload, or another library's object."""

import math
import os
import re
import sys
import threading
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any, TypeVar

import numpy as np

from ratescape.data.nexus import numbered
from ratescape.data.sources import TextFile, Upload, load, shorten
from ratescape.data.statements import QUOTED, Statement, commands, statements, unquote
from ratescape.data.tree import Tree
from ratescape.runtime.errors import InputError
from ratescape.runtime.limits import MEMORY_BYTES

T = TypeVar("T")
Node = tuple[str | None, float | None, list[Any]]  # label, length, children

BYTES_PER_NODE = 2000  # in DendroPy
RECURSION_LIMIT_LOCK = threading.Lock()
# A bracket or comma, then the label and the length that follow it.
FIELD = re.compile(rf"""([(),])(\s*(?:{QUOTED}|"[^"]*")?[^(),:]*)(?::([^(),]*))?""")
PAML_MARK = re.compile(r"\s[#$]\s*\d+\s*$")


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
    return parse_statement(pick(newick_trees(text, "tree"), None, "tree"), {}, "tree")


def parse_file(file: TextFile, index: int | None) -> Tree:
    # The average tree in the file, which is quick to measure and no larger than the largest.
    MEMORY_BYTES.check(BYTES_PER_NODE * file.content.count(b",") / (file.content.count(b";") + 1), file.name)
    found = file.format()
    if found == "NEXUS":
        return parse_statement(*pick(list(nexus_trees(file)), index, file.name), file.name)
    # PAML puts the numbers of tips and trees above its trees, which looks like a PHYLIP header.
    if found not in (None, "Newick") and not (found == "PHYLIP" and b"(" in file.content[:200]):
        raise InputError(f"{file.name}: this looks like an alignment ({found}), not a tree.")
    if not (line := file.first_line()):
        raise InputError(f"{file.name}: the file is empty.")
    if line.startswith("<") or not (trees := newick_trees(file.text(), file.name)):
        raise InputError(
            f"{file.name}: there is no Newick or NEXUS tree in it. It begins with {shorten(line)!r}."
        )
    return parse_statement(pick(trees, index, file.name), {}, file.name)


def newick_trees(text: str, source: str) -> list[Statement]:
    # PAML and PHYLIP say how many trees there are, and allow notes after them.
    declared = re.match(r"\s*(?:\d+[ \t]+)?([1-9]\d{0,8})[ \t]*\n\s*\(", text)
    trees = (statement for statement in statements(text, source) if "(" in statement.text)
    return list(islice(trees, int(declared[1]) if declared else None))


def nexus_trees(file: TextFile) -> Iterator[tuple[Statement, dict[str, str]]]:
    """Each tree, with the names that its tip labels stand for."""
    names: dict[str, str] = {}
    for block, command, rest in commands(file):
        if command == "taxlabels":
            names = numbered(rest.words())
        elif block == "trees" and command == "translate":
            pairs = re.findall(rf"([^\s,]+)\s+({QUOTED}|[^,]+)", rest.text)
            names = {unquote(key): unquote(name.strip()) for key, name in pairs}
        elif block == "trees" and command in ("tree", "utree") and "(" in rest.text:
            title = re.match(rf"(?:{QUOTED}|[^=])*+=", rest.text)
            yield rest.after(title.end() if title else 0), names


def pick(trees: list[T], index: int | None, source: str) -> T:
    if not trees:
        raise InputError(f"{source}: there is no tree in it.")
    if index is None and len(trees) > 1:
        raise InputError(
            f"{source}: there are {len(trees)} trees. Pick one, counting from 1, with --tree-index N "
            "(in Python, tree_index=N)."
        )
    if index is not None and not 1 <= index <= len(trees):
        raise InputError(
            f"{source}: there is no tree {index}. --tree-index (in Python, tree_index=) "
            f"counts from 1 to {len(trees)}."
        )
    return trees[(index or 1) - 1]


def parse_statement(statement: Statement, names: dict[str, str], source: str) -> Tree:
    import dendropy

    depth = statement.text.count("(")
    MEMORY_BYTES.check(BYTES_PER_NODE * (depth + statement.text.count(",")), source)
    skeleton, labels = set_labels_aside(statement, source)
    # DendroPy recurses once a level, in Python frames only, which cost no C stack.
    with RECURSION_LIMIT_LOCK:
        limit = sys.getrecursionlimit()
        sys.setrecursionlimit(limit + depth)
        try:
            parsed = dendropy.Tree.get(data=skeleton, schema="newick", suppress_leaf_node_taxa=True)
        finally:
            sys.setrecursionlimit(limit)

    def describe(node: Any) -> Node:
        label, children = labels[int(node.label)], node.child_nodes()
        return label if children else names.get(label, label), node.edge.length, children

    return flatten(parsed.seed_node, describe, source)


def set_labels_aside(statement: Statement, source: str) -> tuple[str, list[str]]:
    """The tree with a number for each label, and the labels; or the place and cause of a slip in it.

    DendroPy refuses labels with blanks, `=` or braces, and takes a quoted bracket for a real one.
    """
    text = statement.text
    pieces: list[str] = []
    labels: list[str] = []
    depth = 0
    for field in FIELD.finditer(text, text.index("(")):
        mark, label, length = field[1], PAML_MARK.sub("", field[2]).strip(), field[3]
        opens = text.startswith("(", field.end())
        fault = ""
        if depth == 0 and (pieces or text[: field.start()].rstrip().endswith(",")):
            fault = "unbalanced parentheses: part of the tree lies outside the outermost pair"
        elif opens and (label or length is not None or mark == ")"):
            fault = "a comma or semicolon is missing before '(', or a name with parentheses needs 'quotes'"
        elif length is not None and not is_number(length := PAML_MARK.sub("", length).strip()):
            fault = (
                f"the branch length {shorten(length)!r} is not a number (a name with a colon needs 'quotes')"
            )
        elif length and length.isdigit() and re.match(r",\d+\s*[,)]", text[field.end() : field.end() + 30]):
            fault = "a branch length has a decimal comma, where Newick needs a point"
        if fault:
            near = " ".join(text[max(0, field.start() - 20) : field.end() + 10].split())
            raise InputError(
                f"{source}, line {statement.line_at(field.end(2))}, near {shorten(near, 80)!r}: {fault}."
            )
        depth += {"(": 1, ",": 0, ")": -1}[mark]
        pieces.append(mark)
        if not opens:
            pieces.append(f"{len(labels)}:{length}" if length else str(len(labels)))
            labels.append(unquote(label))
    if depth:
        raise InputError(
            f"{source}, line {statement.line_at(len(text.rstrip()))}: unbalanced parentheses: the tree ends "
            f"with {depth} still open. The file may be cut short."
        )
    return "".join(pieces) + ";", labels


def is_number(text: str) -> bool:
    return bool(re.fullmatch(r"(?ia)[+-]?(?:(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?|nan|inf|infinity)", text))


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
