from ratescape_explorer.pages.fit.view import FitView

__all__ = ["FitView"]
