"""A DataFrame as the rows and columns that the table template draws."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

import pandas as pd

from heliaster.tables.display import display_cells

_LONG_TEXT = 28
"""A column with a longer cell than this, in characters, wraps its text."""


class Column(NamedTuple):
    """A column's heading and style. `bars` holds each row's bar in percent of the longest, if it has bars."""

    title: str
    style: str
    bars: list[float] | None = None


class Table(NamedTuple):
    """Cells as text. A value that is not known is None."""

    columns: list[Column]
    rows: list[list[str | None]]


def table_of(
    frame: pd.DataFrame, formats: Mapping[str, str] | None = None, bars: Collection[str] = ()
) -> Table:
    """Spell the cells of `frame`, and choose how each column is aligned."""
    spelt = display_cells(frame, formats)
    is_missing = frame.isna().to_numpy().tolist()
    rows = [
        [None if missing else cell for cell, missing in zip(cells, missing_cells, strict=True)]
        for cells, missing_cells in zip(spelt, is_missing, strict=True)
    ]
    columns = []
    for place, (name, values) in enumerate(frame.items()):
        if pd.api.types.is_numeric_dtype(values):
            style = "number"
        elif max((len(cells[place]) for cells in spelt), default=0) > _LONG_TEXT:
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
    """Return the rows and columns of a table that `searching.js` draws in the browser."""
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
