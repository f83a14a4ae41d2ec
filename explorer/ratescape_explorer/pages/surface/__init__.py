from ratescape_explorer.pages.surface.view import SurfaceView

__all__ = ["SurfaceView"]
