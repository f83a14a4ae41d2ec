"""The one way that tables become HTML, and the one way that they become text.

A table is a mapping from titles to columns, so a DataFrame is one, or else a list of (title, column) pairs,
whose titles may repeat. Numbers follow `formats`: one format for all of them, or one for each title.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from itertools import chain, repeat
from typing import TYPE_CHECKING, Any, NamedTuple

from markupsafe import escape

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


def from_rows(titles: Iterable[str], rows: Iterable[Iterable[object]]) -> list[tuple[str, list[object]]]:
    """A table that is given row by row."""
    cells = [list(row) for row in rows]
    return [(title, [row[index] for row in cells]) for index, title in enumerate(titles)]


def html_table(
    columns: Any,
    formats: Formats = _DEFAULT_FORMAT,
    *,
    css_class: str = "",
    caption: str = "",
    row_titles: bool = False,
) -> str:
    """Everything is escaped, unless it is `Markup`. With `row_titles`, the first column heads the rows."""

    def row(cells: Iterable[Cell], headings: int) -> str:
        tags = chain(["th"] * headings, repeat("td"))
        parts = (
            f"<{tag}{_attributes(cell)}>{escape(cell.value)}</{tag}>"
            for tag, cell in zip(tags, cells, strict=False)
        )
        return f"<tr>{''.join(parts)}</tr>"

    titles, rows = _written(columns, formats)
    head = f"<thead>{row(map(Cell, titles), len(titles))}</thead>" if any(titles) else ""
    body = "".join(row(cells, int(row_titles)) for cells in rows)
    caption = f"<caption>{escape(caption)}</caption>" if caption else ""
    content = f"{caption}{head}<tbody>{body}</tbody>"
    return f'<div class="scroll"><table{_attributes(Cell("", css_class))}>{content}</table></div>'


def text_table(columns: Any, formats: Formats = _DEFAULT_FORMAT) -> str:
    """Aligned to the right, with a dash for a missing value."""
    titles, body = _written(columns, formats)
    rows = [titles, *([str(cell.value) or "-" for cell in cells] for cells in body)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.rjust, row, widths)) for row in rows)


def _written(columns: Any, formats: Formats) -> tuple[list[str], Iterable[tuple[Cell, ...]]]:
    """The titles, and the rows with each value as text."""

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

    pairs = columns if isinstance(columns, list) else list(columns.items())
    cells = ([written(title, item) for item in values] for title, values in pairs)
    return [title for title, _ in pairs], zip(*cells, strict=True)


def _attributes(cell: Cell) -> str:
    named = {"class": cell.css_class, "title": cell.tooltip}
    return "".join(f' {name}="{escape(text)}"' for name, text in named.items() if text)
