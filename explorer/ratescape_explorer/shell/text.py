"""Text and mathematics, typeset alike on every page."""

from collections.abc import Mapping
from html import escape
from importlib.resources import files
from typing import Any

import panel as pn

from ratescape_explorer.shell.upstream import TextOnlyHTML


def asset(*names: str) -> str:
    """Scripts or styles from `assets/`, joined."""
    return "".join((files(__package__) / "assets" / name).read_text(encoding="utf-8") for name in names)


_STYLE = asset("colours.css", "text.css")


def html(markup: str = "", **options: Any) -> pn.pane.HTML:
    """Our own HTML; update it through `.object`. Pass anything that a user wrote through `html.escape`.

    Classes: `lead` (a result's plain sentence), `caption`, `muted`; `h2` heads a section and `h3` a group.
    """
    return TextOnlyHTML(markup, disable_math=True, **_styled(options))


def note(text: str) -> pn.pane.HTML:
    """Plain text in small print, such as a caption."""
    return html(f'<p class="caption">{escape(text)}</p>', margin=(2, 0, 4, 0))


def maths(markup: str = "", **options: Any) -> pn.pane.LaTeX:
    """Our own HTML, with TeX between dollar signs. Never a user's text."""
    return pn.pane.LaTeX(markup, renderer="katex", **_styled(options))


def _styled(options: dict[str, Any]) -> dict[str, Any]:
    sizing = {} if "width" in options else {"sizing_mode": "stretch_width"}
    return {"margin": 0, "stylesheets": [_STYLE], **sizing, **options}


def glossary(symbols: Mapping[str, str]) -> pn.pane.LaTeX:
    """Symbols in TeX, each with its meaning, which may hold TeX between dollar signs."""
    rows = "".join(
        f"<div><dt>${escape(tex)}$</dt><dd>{meaning}</dd></div>" for tex, meaning in symbols.items()
    )
    return maths(f"<h2>Symbols</h2><dl>{rows}</dl>", margin=(20, 0))
