"""Open a file of sunspot numbers or space weather as a table whose columns have their standard names."""

import numpy as np
import pandas as pd

from heliaster.cycle.io.archives import archive_cells, without_ngdc_marks, without_provisional_marks
from heliaster.cycle.space_weather import FILLED_IN, THREE_HOURLY
from heliaster.tables import Choices, Table, TableSource, parse_table, read_content, read_table
from heliaster.tables.times import MONTH_NAMES

MAX_FILE_BYTES = 2**26

DATE_NAMES = (
    *("time-tag", "time", "datetime", "timestamp", "year month", "period", "ds", "obsdate", "fluxdate"),
    *("decimal date", "decimal year", "dec date"),
    *("date in fraction of year", "year fraction", "fractional year", "jd", "mjd", "julian date"),
)
_COLUMNS = {
    "date": DATE_NAMES,
    "year": ("yr", "yyyy", "year / année"),
    "month": ("mon", "mm", "month / mois"),
    "day": ("dd", "day / jour"),
    "ssn": (
        *("sn", "isn", "sunspots", "sunspot", "sunspot number", "number", "sn value", "value"),
        *("monthly mean total sunspot number", "monthly mean sunspot number", "monthly mean"),
        *("daily total sunspot number", "daily total sunspot number / nombre total de taches par jour"),
        "number of sunspots",
    ),
    "smoothed_ssn": ("ssn smoothed", "smoothed", "smoothed sunspot number"),
    "f107_obs": ("fluxobsflux", "fobs", "f10.7 observed", "observed f10.7", "observed flux"),
    "f107_adj": ("fluxadjflux", "fadj", "f10.7 adjusted", "adjusted f10.7", "adjusted flux"),
    # These names leave open whether the flux is observed or adjusted.
    "f107": ("f10", "f10.7 index", "radio flux", "solar flux", "flux"),
    "ap": ("ap_avg", "ap daily", "daily ap", "ap index", "ap mean"),
    **dict.fromkeys([*THREE_HOURLY, "qualifier", "f10.7 data type"], ()),
    **{name[:3]: (name,) for name in MONTH_NAMES},
}
_SILSO_MONTHS = ("year", "month", "decimal year", "ssn")
_SILSO_DAYS = ("year", "month", "day", "decimal year", "ssn")


def read_observations(source: TableSource, choices: Choices, quantity: str) -> Table:
    """Read a file or DataFrame of sunspot numbers or space weather, and drop any rows marked as predictions.

    `quantity` is the standard column name for the values of a file that has only dates and values, and no header.
    """
    name = str(source)
    if isinstance(source, pd.DataFrame):
        table = read_table(source, _COLUMNS, choices)
    elif isinstance(content := read_content(source, MAX_FILE_BYTES), pd.DataFrame):
        table = Table.of(name, content, _COLUMNS, choices)
    elif (cells := archive_cells(content, name)) is not None:
        table = Table.of(name, cells, _COLUMNS, choices)
    else:
        text = without_provisional_marks(without_ngdc_marks(content))
        table = parse_table(text, name, _COLUMNS, choices, headerless=True)
        if not any(role in table for role in ("date", "year", "month", "day")):
            table = _with_roles_by_position(table, quantity)
    return _one_row_a_month(_without_predictions(table))


def _with_roles_by_position(table: Table, quantity: str) -> Table:
    """Identify columns by their position, in a table that has no header or whose header names no date column.

    Three layouts are recognised: SILSO's columns; a date, or a year and a month, followed by one value; and dates
    in an unnamed first column, as pandas saves an index.
    """
    width = table.frame.shape[1]
    for roles in (_SILSO_MONTHS, _SILSO_DAYS):
        if _holds_decimal_years(table, roles.index("decimal year")):
            return table.by_position(*roles)
    if table.has_header:
        first_column = table.frame.columns[0]
        is_saved_index = first_column not in table.headers and first_column not in table.unused
        return table.assign(date=table.frame[first_column]) if is_saved_index else table
    if width == 3:
        return table.by_position("year", "month", quantity)
    return table.by_position("date", quantity) if width == 2 else table.by_position("date")


def _holds_decimal_years(table: Table, place: int) -> bool:
    """Tell whether the column at `place` repeats the year of the first column with decimals, as SILSO's does."""
    if table.frame.shape[1] <= place:
        return False
    first_rows = table.frame.iloc[:10, [0, place]].replace(",", ".", regex=True)
    years, decimal_years = first_rows.apply(pd.to_numeric, errors="coerce").to_numpy(float).T
    return bool(2 * (decimal_years // 1 == years).sum() > len(years))


def _without_predictions(table: Table) -> Table:
    """Drop the predicted rows of CelesTrak's CSV, and mark the days whose flux it has interpolated."""
    if "f10.7 data type" not in table:
        return table
    kinds = table.text("f10.7 data type")
    return table.assign(qualifier=FILLED_IN * (kinds == "INT")).where(~kinds.isin(["PRD", "PRM"]))


def _one_row_a_month(table: Table) -> Table:
    """Unfold a table of sunspot numbers that has a row for each year and a column for each month."""
    month_columns = [name[:3] for name in MONTH_NAMES]
    if not all(column in table for column in month_columns):
        return table
    table.require("year")
    cells = {
        "year": table.numbers("year").to_numpy().repeat(12),
        "month": np.tile(np.arange(1, 13), len(table)),
        "ssn": np.column_stack([table.numbers(column) for column in month_columns]).ravel(),
    }
    return Table.of(table.name, pd.DataFrame(cells), _COLUMNS)
