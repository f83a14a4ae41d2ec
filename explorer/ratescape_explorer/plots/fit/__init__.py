"""Pictures of a `Fit` or a `Scan`, as HoloViews objects. Of a scan they show the model that it chose."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
