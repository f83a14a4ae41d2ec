"""What people touch: plots, pages, background jobs and the command line.

Each page's view, such as `SurfaceView`, is imported on first use, so that the command line starts quickly.
"""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ratescape_explorer.pages.fit import FitView
    from ratescape_explorer.pages.identifiability import IdentifiabilityView
    from ratescape_explorer.pages.mixtures import MixturesView
    from ratescape_explorer.pages.recovery import RecoveryView
    from ratescape_explorer.pages.surface import SurfaceView

__all__ = ["FitView", "IdentifiabilityView", "MixturesView", "RecoveryView", "SurfaceView"]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from ratescape_explorer.pages import LESSON_PAGES

    return next(page.view_class() for page in LESSON_PAGES if page.view == name)


def __dir__() -> list[str]:
    return __all__
