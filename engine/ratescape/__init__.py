"""Rate variation across DNA sites."""

from ratescape.version import __version__

__all__ = ["__version__"]
