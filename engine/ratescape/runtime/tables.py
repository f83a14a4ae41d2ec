"""The one way that tables become HTML, and the one way that they become text.

A table is a mapping from titles to columns, so a DataFrame is one. Numbers follow `formats`: one format for
all of them, or one for each title.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from markupsafe import Markup, escape

if TYPE_CHECKING:
    import pandas as pd

Formats = str | Mapping[str, str]
_DEFAULT_FORMAT = ".4g"


class Cell(NamedTuple):
    """A value with a CSS class, or with text that shows under the pointer."""

    value: object
    css_class: str = ""
    tooltip: str = ""


class Tabular(ABC):
    """A result that is a sentence and a table, and shows itself so in a notebook."""

    _formats: Formats = _DEFAULT_FORMAT

    @abstractmethod
    def sentence(self) -> str:
        """The result in plain words."""

    @abstractmethod
    def columns(self) -> dict[str, list[Any]]:
        """The table as plain lists, which need no pandas."""

    def table(self) -> "pd.DataFrame":
        """The result as a pandas table."""
        import pandas as pd

        return pd.DataFrame(self.columns())

    def _repr_html_(self) -> str:
        return f"<p>{escape(self.sentence())}</p>{html_table(self.columns(), self._formats)}"


def html_table(
    columns: Any, formats: Formats = _DEFAULT_FORMAT, *, css_class: str = "", caption: str = ""
) -> Markup:
    """Everything is escaped, unless it is `Markup`."""

    def row(tag: str, cells: Iterable[Cell]) -> str:
        return (
            "<tr>"
            + "".join(f"<{tag}{_attributes(cell)}>{escape(cell.value)}</{tag}>" for cell in cells)
            + "</tr>"
        )

    head, body = row("th", map(Cell, columns)), "".join(row("td", cells) for cells in _rows(columns, formats))
    caption = f"<caption>{escape(caption)}</caption>" if caption else ""
    content = f"{caption}<thead>{head}</thead><tbody>{body}</tbody>"
    return Markup(f'<div class="scroll"><table{_attributes(Cell("", css_class))}>{content}</table></div>')


def text_table(columns: Any, formats: Formats = _DEFAULT_FORMAT) -> str:
    """Aligned to the right, with a dash for a missing value."""
    rows = [list(columns), *([str(cell.value) or "-" for cell in cells] for cells in _rows(columns, formats))]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.rjust, row, widths)) for row in rows)


def _rows(columns: Any, formats: Formats) -> Iterable[tuple[Cell, ...]]:
    """Each value as text."""

    def written(title: str, item: object) -> Cell:
        cell = item if isinstance(item, Cell) else Cell(item)
        if cell.value is None or (isinstance(cell.value, float) and math.isnan(cell.value)):
            return cell._replace(value="")
        if not isinstance(formats, str) and title in formats and not isinstance(cell.value, str):
            return cell._replace(value=format(cell.value, formats[title]))
        if isinstance(cell.value, float):
            return cell._replace(
                value=format(cell.value, formats if isinstance(formats, str) else _DEFAULT_FORMAT)
            )
        return cell

    return zip(*([written(title, item) for item in values] for title, values in columns.items()), strict=True)


def _attributes(cell: Cell) -> str:
    named = {"class": cell.css_class, "title": cell.tooltip}
    return "".join(f' {name}="{escape(text)}"' for name, text in named.items() if text)
