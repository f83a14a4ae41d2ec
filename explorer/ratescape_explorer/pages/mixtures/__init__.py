from ratescape_explorer.pages.mixtures.view import MixturesView

__all__ = ["MixturesView"]
