"""Convert a DataFrame into the text cells and column styles that the HTML tables need."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

import pandas as pd

from heliaster.tables.display import display_cells

_LONG_TEXT = 28
"""A column with a longer cell than this, in characters, wraps its text."""


class Column(NamedTuple):
    """A table column's heading and CSS class, and optionally each row's bar length in percent of the longest bar."""

    title: str
    style: str
    bars: list[float] | None = None


class Table(NamedTuple):
    """A table's columns, and its rows of formatted cells. A missing value is None."""

    columns: list[Column]
    rows: list[list[str | None]]


def table_of(
    frame: pd.DataFrame, formats: Mapping[str, str] | None = None, bars: Collection[str] = ()
) -> Table:
    """Format the cells of `frame` as text, and choose each column's alignment from its content."""
    formatted = display_cells(frame, formats)
    is_missing = frame.isna().to_numpy().tolist()
    rows = [
        [None if missing else cell for cell, missing in zip(cells, missing_cells, strict=True)]
        for cells, missing_cells in zip(formatted, is_missing, strict=True)
    ]
    columns = []
    for place, (name, values) in enumerate(frame.items()):
        if pd.api.types.is_numeric_dtype(values):
            style = "number"
        elif max((len(cells[place]) for cells in formatted), default=0) > _LONG_TEXT:
            style = "prose"
        else:
            style = "text"
        columns.append(Column(str(name), style, _bar_lengths(values) if name in bars else None))
    return Table(columns, rows)


def search_settings(
    frame: pd.DataFrame,
    formats: Mapping[str, str] | None,
    hidden: Collection[str],
    filters: Sequence[str],
    rows_shown: int,
) -> dict[str, Any]:
    """Return the data and settings from which `searching.js` draws a searchable table in the browser."""
    table = table_of(frame, formats)
    columns = [
        {"title": column.title, "style": column.style, "hidden": name in hidden, "filter": name in filters}
        for name, column in zip(frame, table.columns, strict=True)
    ]
    return {
        "columns": columns,
        "rows": table.rows,
        "keys": list(map(str, frame.index)),
        "rowsShown": rows_shown,
    }


def _bar_lengths(values: pd.Series) -> list[float]:
    sizes = values.astype("float64").clip(lower=0)
    return (100 * sizes / sizes.max()).fillna(0).round().tolist()
