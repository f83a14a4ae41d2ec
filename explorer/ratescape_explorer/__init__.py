"""What people touch: plots, pages, background jobs and the command line.

Each page's view, such as `SurfaceView`, is imported on first use, so that the command line starts quickly.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
