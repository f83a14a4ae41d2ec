from ratescape_explorer.pages.identifiability.view import IdentifiabilityView

__all__ = ["IdentifiabilityView"]
