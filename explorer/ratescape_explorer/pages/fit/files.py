"""The visitor's own files. They arrive as content, and their names are only ever labels."""

from functools import partial
from html import escape
from typing import Any

from ratescape.data.sources import shorten
from ratescape.runtime import limits
from ratescape_explorer.pages.fit.settings import OwnFiles, file_name
from ratescape_explorer.shell.controls import button, field
from ratescape_explorer.shell.layout import row, stack
from ratescape_explorer.shell.picker import FilePicker
from ratescape_explorer.shell.text import html, note
from ratescape_explorer.shell.view import View

_ROLES = {"alignment": "Alignment…", "tree": "Tree…", "saved": "Saved fit…"}
_HINTS = {
    "alignment": "FASTA, PHYLIP, NEXUS, Clustal or Stockholm",
    "tree": "Optional. With none, one is built.",
    "saved": "Or open a fit.json",
}


class FilePanel:
    """Buttons that hand each file to `view.receive`, and the options that only a tree of one's own needs."""

    def __init__(self, view: View) -> None:
        look = {"width": 98, "margin": (3, 0), "align": "center"}
        self.pickers = {
            role: FilePicker(partial(view.receive, role), view.progress.notice.fail, label=label, **look)
            for role, label in _ROLES.items()
        }
        self._names = {
            role: html(_hint(role), styles={"flex": "1 1 80px"}, align="center") for role in _ROLES
        }
        alignment, tree, saved = (row(self.pickers[role], self._names[role], gap=8) for role in _ROLES)
        remove = button("Remove the tree", partial(view.receive, "tree", None), variant="text", align="start")
        self._tree_options = stack(view.param.shared_taxa, field(view.param.tree_index), remove)
        limit = f"Up to {limits.UPLOAD_BYTES.value / 1e6:,g} MB each, compressed or not."
        self.layout = stack(alignment, tree, self._tree_options, saved, note(limit))

    def show(self, files: OwnFiles) -> None:
        for role, source in ("alignment", files.alignment), ("tree", files.tree):
            self._names[role].object = _hint(role) if source is None else _named(source)
        self._tree_options.visible = files.tree is not None


def _hint(role: str) -> str:
    return f'<p class="caption" style="line-height:1.25">{_HINTS[role]}</p>'


def _named(source: Any) -> str:
    name = file_name(source) or getattr(source, "source", "given in Python")
    return f'<p style="overflow-wrap:anywhere;line-height:1.25">{escape(shorten(name))}</p>'
