"""Building a tree when none is given: neighbour joining, then subtree pruning and regrafting (SPR).

Start at `search.py`. It asks `proposals.py` for promising moves, which the kernels of `spr.py` find by
`approximate_likelihood.py`, and keeps those that the exact likelihood confirms. `links.py` holds the tree.
"""

from ratescape.fitting.topology.search import search_tree

__all__ = ["search_tree"]
