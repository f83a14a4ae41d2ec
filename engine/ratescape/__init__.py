"""Rate variation across DNA sites.

`fit` and `scan` take an alignment to a result. `identifiability`, `simulation` and `mixtures` hold the
lessons. Each name is imported on first use, so that the command line starts quickly.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
