"""Write trees as Newick."""

import math
import re

from ratescape.data.tree import Tree

PLAIN_LABEL = re.compile(r"""(?![#$])[^\s(){}\[\],:;='"\\\x00-\x1f]*""")


def to_newick(tree: Tree) -> str:
    """The tree with its root, names, inner labels and lengths, which `parse_newick` gives back exactly."""
    children = tree.children()
    labels = tree.names + (tree.labels or ("",) * (tree.n_nodes - tree.n_tips))
    lengths = tree.lengths.tolist()
    root = tree.n_nodes - 1
    # Ordering children by their first tip writes the tips in the order of the file they came from.
    first_tip = list(range(tree.n_nodes))
    for node in range(tree.n_tips, tree.n_nodes):
        children[node].sort(key=first_tip.__getitem__)
        first_tip[node] = first_tip[children[node][0]]
    pieces = []
    pending: list[int | str] = [";", root]
    while pending:
        item = pending.pop()
        if isinstance(item, str):
            pieces.append(item)
            continue
        length = "" if item == root or math.isnan(lengths[item]) else f":{lengths[item]!r}"
        pending.append(quote(labels[item]) + length)
        if children[item]:
            pending.append(")")
            for child in reversed(children[item]):
                pending += child, ","
            pending[-1] = "("
    return "".join(pieces)


def quote(label: str) -> str:
    return label if PLAIN_LABEL.fullmatch(label) else "'" + label.replace("'", "''") + "'"
