"""Predict, then try: a question, the settings that test it, and an answer to reveal."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import panel as pn

from ratescape_explorer.shell.controls import button
from ratescape_explorer.shell.layout import row, stack
from ratescape_explorer.shell.text import html, maths


@dataclass(frozen=True)
class Lesson:
    """`question` and `answer` are HTML with TeX between dollar signs. Keep `title` to about three words.

    Trying a lesson restores the defaults, applies `settings`, and starts any job.
    `holds(result)` is then the answer's claim as code, and the tests run it.
    """

    title: str
    question: str
    settings: Mapping[str, Any]
    answer: str
    holds: Callable[[Any], bool]


class LessonStrip(pn.viewable.Viewer):
    """One line of titles. Choosing one opens its question beneath, within sight of the plot."""

    def __init__(self, lessons: Sequence[Lesson], try_lesson: Callable[[Lesson], None]) -> None:
        super().__init__()
        self._lessons, self._try_lesson = lessons, try_lesson
        self._open: Lesson | None = None
        self._titles = [
            button(f"{number}. {lesson.title}", partial(self._choose, lesson), variant="text", margin=0)
            for number, lesson in enumerate(lessons, 1)
        ]
        self._text = maths(styles={"flex": "1 1 420px"}, align="center")
        self._reveal = button("Reveal answer", partial(self._write, answer=True))
        self._card = row(
            self._text,
            button("Try it", self._try, variant="contained"),
            self._reveal,
            gap=8,
            visible=False,
            margin=(4, 0),
            styles={"padding": "8px 12px", "border-radius": "8px", "background": "#4b94bd1f"},
        )

    def _choose(self, lesson: Lesson) -> None:
        self._open = None if lesson is self._open else lesson
        for title, candidate in zip(self._titles, self._lessons, strict=True):
            title.variant = "contained" if candidate is self._open else "text"
        self._write(answer=False)
        self._card.visible = self._open is not None

    def _write(self, *, answer: bool) -> None:
        if self._open:
            self._text.object = f"<p><b>Predict.</b> {self._open.question}</p>" + (
                f"<p><b>Answer.</b> {self._open.answer}</p>" if answer else ""
            )
            self._reveal.disabled = answer

    def _try(self) -> None:
        if self._open:
            self._try_lesson(self._open)

    def __panel__(self) -> pn.Column:
        label = html("<h3>Predict, then try</h3>", width=135, align="center")
        return stack(row(label, *self._titles, gap=4), self._card, margin=(4, 0))
