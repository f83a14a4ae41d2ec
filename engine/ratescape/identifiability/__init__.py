"""What sequences can and cannot tell about a rate distribution, in principle and in practice."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
