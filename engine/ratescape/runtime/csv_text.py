"""The one way that tables become CSV."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd


def csv_text(table: "pd.DataFrame") -> str:
    """CSV without the index, to be written as UTF-8.

    Text that a spreadsheet would run as a formula gets a leading apostrophe. Excel takes a file for UTF-8
    only if it has a byte-order mark, which some scripts trip over, so a table that is all ASCII has none.
    """
    from pandas.api.types import is_numeric_dtype

    safe = table.copy()
    for position, dtype in enumerate(table.dtypes):
        if not is_numeric_dtype(dtype):
            safe.isetitem(position, table.iloc[:, position].astype(object).map(_as_text))
    text = safe.to_csv(index=False, header=[_as_text(name) for name in table.columns], lineterminator="\r\n")
    return text if text.isascii() else "\N{BYTE ORDER MARK}" + text


def _as_text(value: object) -> object:
    if isinstance(value, str) and (
        value.startswith(("\t", "\r")) or value.lstrip().startswith(tuple("=+-@"))
    ):
        return "'" + value
    return value
