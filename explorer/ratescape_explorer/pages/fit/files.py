"""The visitor's own files. They arrive as content, and their names are only ever labels."""

import os
from html import escape
from typing import Any

import panel_material_ui as pmui
import param

from ratescape.data.sources import Upload, shorten
from ratescape.runtime import limits
from ratescape_explorer.shell.controls import button, field, switch
from ratescape_explorer.shell.layout import row, stack
from ratescape_explorer.shell.text import html

_CHUNK_BYTES = 2_000_000
_FORMATS = "FASTA, PHYLIP, NEXUS, Clustal or Stockholm"


class FilePanel:
    """Buttons that hand each file to `view.receive`, and the options that only own files need."""

    def __init__(self, view: Any) -> None:
        self._view = view
        self._alignment, self._tree = (html(styles={"flex": "1 1 80px"}, align="center") for _ in range(2))
        self._remove = button("Remove the tree", lambda: view.receive("tree", None), variant="text", margin=0)
        self._tree_options = stack(switch(view.param.shared_taxa), field(view.param.tree_index), self._remove)
        limit = f"Up to {limits.UPLOAD_BYTES.value / 1e6:,.3g} MB each, compressed or not."
        self.layout = stack(
            row(self._picker("alignment", "Alignment"), self._alignment, gap=8),
            row(self._picker("tree", "Tree"), self._tree, gap=8),
            self._tree_options,
            row(
                self._picker("saved", "Saved fit"),
                html(_caption("Or open a fit.json"), align="center", styles={"flex": "1 1 80px"}),
                gap=8,
            ),
            html(_caption(limit)),
        )

    def show(self, alignment: Any, tree: Any) -> None:
        self._alignment.object = _caption(_FORMATS) if alignment is None else _named(alignment)
        self._tree.object = _caption("Optional: with none, one is built") if tree is None else _named(tree)
        self._tree_options.visible = tree is not None

    def _picker(self, role: str, label: str) -> pmui.FileInput:
        picker = pmui.FileInput(
            label=label,
            uploaded_label=label,
            chunk_size=_CHUNK_BYTES,
            max_file_size=limits.UPLOAD_BYTES.value,
            variant="outlined",
            size="small",
            width=116,
            margin=(3, 0),
            align="center",
            css_classes=[f"upload-{role}"],
        )

        def arrived(event: param.parameterized.Event) -> None:
            if event.new is not None:
                self._view.receive(role, Upload(str(picker.filename), event.new))

        picker.param.watch(arrived, "value", onlychanged=False)
        return picker


def _caption(text: str) -> str:
    return f'<p class="caption" style="line-height:1.25">{text}</p>'


def _named(source: Any) -> str:
    if isinstance(source, str | os.PathLike):
        name = os.fspath(source)
    else:
        name = source.name if isinstance(source, Upload) else getattr(source, "source", "given in Python")
    return f'<p style="overflow-wrap:anywhere;line-height:1.25">{escape(shorten(name))}</p>'
