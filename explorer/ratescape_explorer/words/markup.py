"""Paragraphs and tables that several pages use. Text is escaped unless it is `Markup`."""

from markupsafe import escape

from ratescape.data.alignment import BASES
from ratescape.runtime.arrays import Floats
from ratescape.runtime.tables import html_table


def caption(text: str) -> str:
    return f'<p class="caption">{escape(text)}</p>'


def paragraph(*sentences: str) -> str:
    return f"<p>{escape(' '.join(filter(None, sentences)))}</p>"


def base_table(values: Floats, number_format: str, title: str = "") -> str:
    """A 4 x 4 matrix, with a row and a column for each base."""
    columns = {"": BASES, **dict(zip(BASES, values.T, strict=True))}
    return html_table(columns, number_format, caption=title, row_titles=True)
