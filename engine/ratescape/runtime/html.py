"""How a result shows itself in a notebook: a plain sentence, then a table. All text is escaped."""

from collections.abc import Iterable, Mapping
from html import escape


def summary_html(sentence: str, columns: Mapping[str, Iterable[object]], *, digits: int = 6) -> str:
    def row(tag: str, values: Iterable[object]) -> str:
        texts = (f"{value:.{digits}g}" if isinstance(value, float) else str(value) for value in values)
        return "<tr>" + "".join(f"<{tag}>{escape(text)}</{tag}>" for text in texts) + "</tr>"

    body = "".join(row("td", values) for values in zip(*columns.values(), strict=True))
    return f"<p>{escape(sentence)}</p><table>{row('th', columns)}{body}</table>"
