"""Mixtures of branch lengths, in six parts."""

from collections.abc import Mapping
from typing import Any

import panel as pn

from ratescape.data.alignment_files import read_alignment
from ratescape.runtime.errors import InputError
from ratescape_explorer.pages import MIXTURES
from ratescape_explorer.pages.mixtures.duality import DualityPart
from ratescape_explorer.pages.mixtures.finite_data import FiniteDataPart
from ratescape_explorer.pages.mixtures.five_taxa import FiveTaxaPart
from ratescape_explorer.pages.mixtures.lessons import LESSONS, SYMBOLS
from ratescape_explorer.pages.mixtures.linear_tests import LinearTestsPart
from ratescape_explorer.pages.mixtures.settings import MixtureSettings as Settings
from ratescape_explorer.pages.mixtures.transition import TransitionPart
from ratescape_explorer.pages.mixtures.twins import TwinsPart
from ratescape_explorer.shell.settings import keep_apart
from ratescape_explorer.shell.view import View, tab_selector

_PARTS = (TransitionPart, TwinsPart, LinearTestsPart, DualityPart, FiniteDataPart, FiveTaxaPart)


class MixturesView(Settings, View):
    """For example `MixturesView(model="CFN", c=0.25, x=0.1)`, or `MixturesView(part="five")`.

    Given an `alignment` (a path or a Biopython object), it opens on the linear tests of that.
    """

    part = tab_selector(_PARTS, "Part")

    question, symbols, lessons = MIXTURES.question, SYMBOLS, LESSONS
    settings_class, parts, chooser = Settings, _PARTS, "part"

    def __init__(
        self, alignment: Any = None, *, link: Mapping[str, str] | None = None, **settings: Any
    ) -> None:
        if alignment is not None:
            settings = {"part": "tests", "source": "yours", "quartet": (0, 1, 2, 3), **settings}
            settings["upload"] = read_alignment(alignment)
        self._given = set(settings), set(link or ())
        super().__init__(link=link, **settings)

    @classmethod
    def warm_up(cls) -> None:
        for part in set(cls.param.part.objects) - {FiniteDataPart.key}:
            cls(part=part)

    def build(self) -> pn.Column:
        moved, (by_caller, by_link) = self.keep_valid(), self._given
        if refused := sorted(moved.keys() & by_caller):
            raise InputError(f"Out of range beside the other settings: {', '.join(refused)}.")
        if moved.keys() & by_link:
            changes = ", ".join(f"{name}={value:g}" for name, value in moved.items())
            self.link_notice.show(
                f"{self.link_notice.text}\nThe link was out of range: using {changes}.".strip()
            )
        self.param.watch(self.keep_valid, ["model", "c", "x", "alpha", "a", "b", "weight"])
        keep_apart(self, "part", ["seed"])
        keep_apart(self, "source", ["quartet"])
        return super().build()

    def snapshot(self) -> Settings:
        """The view may be caught between a change and its own correction of the other settings."""
        settings = super().snapshot()
        settings.keep_valid()
        return settings
