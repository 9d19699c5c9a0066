"""Make sure what each row of a forecast table is a forecast of: which window, and which region."""

import re

import pandas as pd

from heliaster.errors import InputError, warn
from heliaster.flares.data.noaa import near_regions, with_regions
from heliaster.tables import Table, choice

_CASE = ["issue_time", "series", "harpnum", "noaa_ars", "flare_class", "horizon_h"]
_WINDOWS = ("window", "prediction_window", "forecast_window", "valid", "forecast", "prediction")
_OPENINGS = [f"{window}_{word}" for window in _WINDOWS for word in ("start", "begin", "from", "start_time")]
_CLOSINGS = [f"{window}_{word}" for window in _WINDOWS for word in ("end", "to", "until", "end_time")]
_HINT_OF_REGIONS = r"(?i)reg(ion|$|_)|harp|noaa.?(id|ar|n)|(?<![a-z])(ar|lat|lon)(?![a-z])|itude|location"
_MOST_GROUPS = 50


def with_window(table: Table) -> Table:
    """Take `issue_time` and `horizon_h` from the start and end of the window, where a table states them."""
    if "issue_time" not in table.chosen and (opening := table.find(*_OPENINGS, "start_window")):
        table = table.taking("issue_time", opening)
    table = table.dated("issue_time")
    if "horizon_h" in table:
        return table.assign(horizon_h=_hours(table))
    if (
        "horizon_h" in table.chosen
        or "issue_time" not in table
        or not (closing := table.find(*_CLOSINGS, "end_window"))
    ):
        return table
    hours = (table.times(closing) - table.times("issue_time")) / pd.Timedelta(hours=1)
    return table.taking("horizon_h", closing).assign(horizon_h=hours.round())


def with_noaa_ars(table: Table, times: pd.Series) -> Table:
    """Find the column of regions by its values, if it has not our own name."""
    # In a table of several forecasters, the column NOAA holds probabilities.
    if "noaa_ars" not in table and (noaa := table.find("noaa")) and _hold_numbers(table, noaa, r"[12]?\d{4}"):
        table = table.taking("noaa_ars", noaa)
    if table.headers.get("noaa_ars") != "noaa_ars":
        table = with_regions(table, "noaa_ars", times)
    if "harpnum" in table:
        table.require("noaa_ars", remedy="Flares are assigned by NOAA region, so add it.")
    return table


def check_full_disk(table: Table, rows: pd.DataFrame) -> None:
    """Refuse a table with no column of regions, if it shows signs of forecasting regions all the same."""

    def hints_at_regions(column: str) -> bool:
        cells = table.sample(column)
        if column not in table.unused:  # a saved index, unless its numbers repeat
            return not cells.is_unique and near_regions(cells, rows["issue_time"])
        numbered = _hold_numbers(table, column, r"1\d{4}") or near_regions(cells, rows["issue_time"])
        return numbered or bool(re.search(_HINT_OF_REGIONS, column))

    hints = [column for column in table.frame if column not in table.headers and hints_at_regions(column)]
    others = table.frame[table.unused].astype("str").add_prefix("_")
    if hints or pd.concat([rows, others], axis=1).drop_duplicates().duplicated(_CASE).any():
        sign = "has several forecasts for one issue time"
        if hints:
            sign = f"has the column {hints[0]!r}" if hints[0] else "has an index of numbers like NOAA's"
        raise InputError(
            f"{table.name}: {sign}, but no column of NOAA regions.{table.offer('noaa_ars')} If all its rows are "
            f"of the full disk, give {choice('noaa_ars', repr(''))}."
        )


def check_rivals(table: Table, rows: pd.DataFrame) -> None:
    """Refuse the `rows` of several forecasters, classes or lead times, which would be scored as one."""
    rivals = rows.duplicated(_CASE).sum()
    if rivals > len(rows) / 5 and "noaa_ars" not in table.chosen:
        for column in table.unused:
            groups = table.text(column)[rows.index]
            few = groups.nunique() <= min(_MOST_GROUPS, len(rows) / 2)
            if few and rows.assign(group=groups).duplicated([*_CASE, "group"]).sum() < rivals / 2:
                raise InputError(
                    f"{table.name}: forecasts the same cases for each {column} "
                    f"({', '.join(groups.dropna().unique()[:4])}). Keep the rows of one, or if that column gives "
                    f"the class, add {choice('flare_class', repr(column))}."
                )
    if rivals:
        warn(
            f"{table.name}: {rivals:,} rows forecast a case again with another probability, and each is scored."
        )


def _hours(table: Table) -> pd.Series:
    """Read 24, 24h, 1d, and days under a header that says so."""
    in_days = pd.Series("day" in table.header("horizon_h").lower(), table.frame.index)
    if (hours := table.plain_numbers("horizon_h")) is None:
        text = table.text("horizon_h").str.lower()
        in_days |= text.str.contains("d")
        bare = text.str.replace(r" ?(h|hrs?|hours?|d|days?)$", "", regex=True)
        hours = table.assign(horizon_h=bare).numbers("horizon_h")
    return hours.mask(in_days, hours * 24)


def _hold_numbers(table: Table, column: str, digits: str) -> bool:
    return bool(table.sample(column).str.fullmatch(rf"\D*{digits}(\.0|[,; ].*)?").mean() > 0.5)
