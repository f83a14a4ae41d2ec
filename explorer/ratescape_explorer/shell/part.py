"""The one way to show a result. A page's body, each of its tabs, and a section of either is a Part."""

import time
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar, Generic, NamedTuple, TypeVar

import panel as pn

from ratescape.runtime.errors import InputError
from ratescape.runtime.progress import Step
from ratescape_explorer.shell.follow import Follower
from ratescape_explorer.shell.jobs import Job
from ratescape_explorer.shell.layout import stack
from ratescape_explorer.shell.notice import StaleMarker
from ratescape_explorer.shell.progress import JobProgress
from ratescape_explorer.shell.text import html

if TYPE_CHECKING:
    from ratescape_explorer.shell.view import View

Settings = TypeVar("Settings")
Result = TypeVar("Result")
Downloads = dict[str, Callable[[], Any]]

NO_SCRIPT = "# There is no result to reproduce yet.\n"
_REDRAW_SECONDS = 1.0  # between the drawings of a job's unfinished result


class Outcome(NamedTuple, Generic[Settings, Result]):
    """A result, with the snapshot of the settings that made it."""

    settings: Settings
    result: Result


def outcome_steps(
    settings: Settings, steps: Callable[[Settings], Iterator[Step[Result]]]
) -> Iterator[Step[Outcome[Settings, Result]]]:
    for step in steps(settings):
        yield step.map(lambda result: Outcome(settings, result))


class Part(Generic[Settings, Result]):
    """Built when first shown. While shown, it is computed again whenever a setting that it `follows` moves.

    `draw`, `python`, `shown` and `downloads` are all handed the one outcome. So long as they read nothing
    else, they agree however the controls have moved since. `build` may list further parts in `sections`.
    """

    key: ClassVar[str] = ""  # of a tab, in a link
    title: ClassVar[str] = ""
    follows: ClassVar[Collection[str] | None] = None  # all the settings
    lead_lines: ClassVar[int] = 2  # room kept for the headline, so that plots stay still as it changes

    def __init__(self, view: "View") -> None:
        self.view = view
        self.outcome: Outcome[Settings, Result] | None = None
        self.sections: Sequence[Part[Settings, Any]] = ()
        room = {"min-height": f"{23 * self.lead_lines}px", "overflow-wrap": "anywhere"}
        self.lead = html(styles=room, margin=(4, 0, 2, 0))
        self.layout = self.build()
        self._follower = Follower(view.session, view.notice, self._compute, self._arrive, self._ready)

    def build(self) -> pn.viewable.Viewable:
        """The controls and the empty panes, usually in a `layout.workbench`."""
        raise NotImplementedError

    def compute(self, settings: Settings, coarse: bool) -> Result | None:
        """Off the page, in a second at most. `coarse` is true in a drag. None leaves the last result."""
        raise NotImplementedError

    def draw(self, settings: Settings, result: Result) -> None:
        """Update the panes in place."""
        raise NotImplementedError

    def python(self, settings: Settings, result: Result) -> str:
        """A script that reproduces the result."""
        raise NotImplementedError

    def shown(self, settings: Settings, result: Result) -> dict[str, Any]:
        """Expressions in the script's variables, each with the value that the page has for it."""
        return {}

    def downloads(self, settings: Settings, result: Result) -> Downloads:
        """File names, each with a function that gives bytes, text, or a table as pandas or as columns."""
        return {}

    def run(self) -> None:
        """What a lesson does once it has applied its settings, such as starting a job."""

    @property
    def result(self) -> Result | None:
        return self.outcome.result if self.outcome else None

    def script(self) -> str:
        return self.python(*outcome) if (outcome := self.outcome) else NO_SCRIPT

    def say(self, headline: str, detail: str = "") -> None:
        """Write the `lead`. Both are HTML."""
        self.lead.object = f'<p class="lead"><b>{headline}</b> {detail}</p>'

    def show(self, settings: Settings, result: Result) -> None:
        self.outcome = Outcome(settings, result)
        self.draw(settings, result)

    def refresh(self, *, wait: bool = False) -> None:
        """With `wait`, the result is drawn before this returns."""
        self._follower.refresh(wait=wait)

    def _compute(self, coarse: bool) -> Outcome[Settings, Result] | None:
        settings = self.view.snapshot()
        result = self.compute(settings, coarse)
        return None if result is None else Outcome(settings, result)

    def _arrive(self, outcome: Outcome[Settings, Result] | None) -> None:
        if outcome:
            self.show(*outcome)

    def _ready(self) -> None:
        self.view.reveal(self)


class JobPart(Part[Settings, Result]):
    """Its result takes a job, which starts when it is shown, when what it `follows` moves, and on `run`.

    `build` lays out `progress` and `results`, and adds its panes to `results`, which hides until one comes.
    Moving a setting of the `design` only marks the result as stale.
    """

    follows: ClassVar[Collection[str]] = ()
    design: ClassVar[Collection[str]]

    def __init__(self, view: "View") -> None:
        self.progress: JobProgress[Outcome[Settings, Result]] = JobProgress(
            view.session, self._arrive, self._stream
        )
        self.stale = StaleMarker(view, lambda settings: [getattr(settings, name) for name in self.design])
        self.results = stack(self.stale)
        self._drawn_at = 0.0
        super().__init__(view)

    def compute(self, settings: Settings, coarse: bool) -> Result | None:
        """The result if it is already known. This may refuse the settings before they join the queue."""
        return None

    def steps(self, settings: Settings) -> Iterator[Step[Result]]:
        raise NotImplementedError

    def run(self) -> None:
        """Start the job that the settings describe, unless it is under way or done."""
        job = self.progress.job
        if job and not (job.cancelling or job.error or self.stale.text):
            return
        # The last result would pass for this one while it waits, or if it is refused.
        self.progress.discard()
        self.outcome, self.results.visible, self._drawn_at = None, False, 0.0
        settings = self.view.snapshot()
        self.stale.fresh(settings)
        try:
            known = self.compute(settings, False)
        except InputError as refusal:
            self.view.notice.fail(refusal)
            return
        self.view.notice.clear()
        if known is None:
            self.progress.start(partial(outcome_steps, settings, self.steps))
        else:
            self.show(settings, known)

    def refresh(self, *, wait: bool = False) -> None:
        self.run()
        self._ready()

    def show(self, settings: Settings, result: Result) -> None:
        self.results.visible = True
        super().show(settings, result)
        self._drawn_at = time.monotonic()

    def _stream(self, job: Job[Outcome[Settings, Result]]) -> None:
        due = time.monotonic() - self._drawn_at > _REDRAW_SECONDS
        if due and not job.ended and job.step and job.step.result:
            self._arrive(job.step.result())
