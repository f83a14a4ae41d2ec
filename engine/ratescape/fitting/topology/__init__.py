"""Building a tree when none is given."""

from ratescape.fitting.topology.search import search_tree

__all__ = ["search_tree"]
