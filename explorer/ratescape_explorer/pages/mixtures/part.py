"""What the six parts of the page have in common."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, ClassVar, TypeVar

from ratescape_explorer.pages.mixtures.settings import MixtureSettings
from ratescape_explorer.shell.follow import Follower
from ratescape_explorer.shell.settings import snapshot
from ratescape_explorer.shell.share import Downloads
from ratescape_explorer.shell.text import html

Picture = TypeVar("Picture")


class Part:
    """Built when first shown, and computed only while shown. Its settings are Parameters of `view`."""

    key: ClassVar[str]
    title: ClassVar[str]

    def __init__(self, view: Any) -> None:
        self.view = view
        self.lead = html(styles={"min-height": "44px", "overflow-wrap": "anywhere"}, margin=(4, 0, 2, 0))
        self.layout = self.build()

    def build(self) -> Any:
        raise NotImplementedError

    def python(self) -> str:
        raise NotImplementedError

    def shown(self) -> Mapping[str, Any]:
        raise NotImplementedError

    def downloads(self) -> Downloads:
        raise NotImplementedError

    def follow(
        self,
        names: Iterable[str],
        compute: Callable[[MixtureSettings, bool], Picture],
        draw: Callable[[MixtureSettings, Picture], None],
    ) -> Follower[tuple[MixtureSettings, Picture]]:
        """As `View.follow`, but both functions are first given the same snapshot of the settings."""

        def with_settings(coarse: bool) -> tuple[MixtureSettings, Picture]:
            settings = snapshot(self.view, MixtureSettings)
            # The view may be caught between a change and its own correction of the other settings.
            settings.keep_valid()
            return settings, compute(settings, coarse)

        follower = Follower(self.view.session, self.view.notice, with_settings, lambda both: draw(*both))
        self.while_shown(names, follower.refresh)
        return follower

    def while_shown(self, names: Iterable[str], action: Callable[[], None]) -> None:
        """Act when this part comes back on show, and when a named setting changes while it is."""
        self.view.param.watch(lambda *_: action() if self.view.part == self.key else None, [*names, "part"])

    def say(self, headline: str, detail: str = "") -> None:
        """Both are HTML."""
        self.lead.object = f'<p class="lead"><b>{headline}</b> {detail}</p>'


def caption(text: str) -> Any:
    return html(f'<p class="caption">{text}</p>', margin=(2, 0, 6, 0))
