"""Mixtures of branch lengths: when likelihood picks the wrong tree, and when no method can do better.

After Štefankovič and Vigoda (2006), "Pitfalls of Heterogeneous Processes for Phylogenetic Reconstruction".
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
