"""The one list of pages. Importing it loads none of them."""

from dataclasses import dataclass
from importlib import import_module
from typing import Any


@dataclass(frozen=True)
class Page:
    """Served at `/slug`, by the class named `view` in `ratescape_explorer.pages.<slug>`."""

    slug: str
    view: str
    title: str
    question: str
    summary: str

    @property
    def window_title(self) -> str:
        return f"{self.title} · ratescape"

    def view_class(self) -> Any:
        return getattr(import_module(f"{__name__}.{self.slug}"), self.view)


HOME = Page(
    "home",
    "HomeView",
    "Start",
    "Sites evolve at different rates. When can the data say which?",
    "Fit a free distribution of rates to DNA, for a pair of sequences or a tree of thousands, "
    "and see when the likelihood cannot tell one answer from another.",
)
SURFACE = Page(
    "surface",
    "SurfaceView",
    "Surface",
    "Can two sequences tell a slow rate from a fast one?",
    "Move the truth and watch the likelihood surface follow. Click it to fit, and see where that stops.",
)
IDENTIFIABILITY = Page(
    "identifiability",
    "IdentifiabilityView",
    "Identifiability",
    "Would infinite data settle the rates?",
    "Count the equations that a model supplies, and meet the twins that fit exactly as well as the truth.",
)
RECOVERY = Page(
    "recovery",
    "RecoveryView",
    "Recovery",
    "If we simulate and refit, do we get the truth back?",
    "Repeat an experiment hundreds of times, and separate noise from an optimiser that stopped early.",
)
FIT = Page(
    "fit",
    "FitView",
    "Fit",
    "How do rates vary in a real alignment?",
    "Fit an example of up to 1028 taxa, or your own data, and see how firmly the answer is determined.",
)
MIXTURES = Page(
    "mixtures",
    "MixturesView",
    "Mixtures",
    "Can a mixture on one tree pass for another tree?",
    "Mix two sets of branch lengths on a quartet, and find where maximum likelihood picks the wrong tree.",
)

LESSON_PAGES = (SURFACE, IDENTIFIABILITY, RECOVERY, FIT, MIXTURES)
PAGES = (HOME, *LESSON_PAGES)
