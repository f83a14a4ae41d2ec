"""Mixtures of branch lengths, in six parts."""

from collections.abc import Mapping
from typing import Any

import param

from ratescape.data.alignment_files import read_alignment
from ratescape.runtime.errors import InputError
from ratescape_explorer.pages import MIXTURES
from ratescape_explorer.pages.mixtures.duality import DualityPart
from ratescape_explorer.pages.mixtures.finite_data import FiniteDataPart
from ratescape_explorer.pages.mixtures.five_taxa import FiveTaxaPart
from ratescape_explorer.pages.mixtures.lessons import LESSONS, SYMBOLS
from ratescape_explorer.pages.mixtures.linear_tests import LinearTestsPart
from ratescape_explorer.pages.mixtures.part import Part
from ratescape_explorer.pages.mixtures.settings import MixtureSettings as Settings
from ratescape_explorer.pages.mixtures.transition import TransitionPart
from ratescape_explorer.pages.mixtures.twins import TwinsPart
from ratescape_explorer.shell.controls import toggle
from ratescape_explorer.shell.layout import stack
from ratescape_explorer.shell.settings import keep_apart
from ratescape_explorer.shell.share import Downloads
from ratescape_explorer.shell.view import View

_PARTS = {
    part.key: part
    for part in (TransitionPart, TwinsPart, LinearTestsPart, DualityPart, FiniteDataPart, FiveTaxaPart)
}
_NAMES = (
    *Settings.MIRROR,
    *Settings.TWINS,
    *Settings.TESTS,
    *Settings.DUALITY,
    *Settings.FINITE,
    *Settings.CHAIN,
)


class MixturesView(Settings, View):
    """For example `MixturesView(model="CFN", c=0.25, x=0.1)`, or `MixturesView(part="five")`.

    Given an `alignment` (a path or a Biopython object), it opens on the linear tests of that.
    """

    part = param.Selector(objects={part.title: key for key, part in _PARTS.items()})

    question = MIXTURES.question
    symbols = SYMBOLS
    lessons = LESSONS
    linked = ("part", *dict.fromkeys(_NAMES))

    def __init__(
        self, alignment: Any = None, *, link: Mapping[str, str] | None = None, **settings: Any
    ) -> None:
        self.alignment = None if alignment is None else read_alignment(alignment)
        if alignment is not None:
            settings = {"part": "tests", "source": "yours", "quartet": (0, 1, 2, 3), **settings}
        self._given = set(settings), set(link or ())
        super().__init__(link=link, **settings)

    @classmethod
    def warm_up(cls) -> None:
        for part in _PARTS.keys() - {FiniteDataPart.key}:
            cls(part=part)

    def build(self) -> Any:
        moved, (by_caller, by_link) = self.keep_valid(), self._given
        if refused := sorted(moved.keys() & by_caller):
            raise InputError(f"Out of range beside the other settings: {', '.join(refused)}.")
        if moved.keys() & by_link:
            changes = ", ".join(f"{name}={value:g}" for name, value in moved.items())
            self.link_notice.show(
                f"{self.link_notice.text}\nThe link was out of range: using {changes}.".strip()
            )
        self.param.watch(self.keep_valid, [*self.MIRROR, *self.TWINS])
        keep_apart(self, "part", ["seed"])
        keep_apart(self, "source", ["quartet"])
        self._parts: dict[str, Part] = {}
        self._stage = stack()
        self.param.watch(self._show_part, "part")
        self._show_part()
        return stack(toggle(self.param.part, margin=(2, 0, 6, 0)), self._stage)

    def _show_part(self, *_events: object) -> None:
        self.notice.clear()
        if self.part not in self._parts:
            self._parts[self.part] = _PARTS[self.part](self)
            self._stage.append(self._parts[self.part].layout)
        self.current: Any = self._parts[self.part]
        for part in self._parts.values():
            part.layout.visible = part is self.current

    def python(self) -> str:
        return self.current.python()

    def shown(self) -> Mapping[str, Any]:
        return self.current.shown()

    def downloads(self) -> Downloads:
        return self.current.downloads()
