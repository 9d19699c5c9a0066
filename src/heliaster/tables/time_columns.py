"""Read the times of a table in UTC. The date, the time of day and the zone may each stand in a separate column.

In this module, a clock is a time of day without a date, such as 10:05.
"""

import re
from typing import TYPE_CHECKING, NamedTuple

import pandas as pd

from heliaster.errors import InputError
from heliaster.tables.clocks import MISSING_CLOCKS, clock_text, has_placeholder_day, since_midnight
from heliaster.tables.columns import key, loose_key, unit_of
from heliaster.tables.times import (
    FIRST_SHORT_YEAR,
    MONTH_NAMES,
    AmbiguousDateError,
    all_match,
    local_times,
    noaa_dates,
    plain_times,
    to_utc,
)
from heliaster.tables.zones import (
    UTC,
    UnclearZoneError,
    doubtful_zone,
    from_zones,
    header_zone,
    mentioned_zone,
)

if TYPE_CHECKING:
    from heliaster.tables.table import Table

_PART_NAMES = {
    "year": ("year", "yyyy", "yy", "yr", "年"),
    "month": ("month", "mo", "mon", "mm", "月"),
    "day": ("day", "dd", "dy", "日"),
    "day of year": ("doy", "day_of_year"),
    "hour": ("hour", "hh", "hr"),
    "minute": ("minute", "min"),
    "second": ("second", "sec", "ss"),
}
_DATE_NAMES = ("date", "日期", "yyyymmdd")
_CLOCK_NAMES = ("time", "时间", "ut", "utc", "hhmm", "hhmmss")
_FIRST_DAY_NAMES = ("day", "start_date", "begin_date", "event_date", "obs_date", "date_obs", "start")
_ZONE_NAMES = ("time_zone", "tz", "utc_offset", "time_scale", "timesys", "时区")
_MONTH_NUMBERS = {name[:end]: number for number, name in enumerate(MONTH_NAMES, 1) for end in (3, None)}
_ROWS_SAMPLED = 100


class WrittenTimes(NamedTuple):
    """Times as they stand in a table, before they are converted to UTC.

    Attributes
    ----------
    times
        The local times, with no zone attached.
    zones
        The zone that each cell names, or NaN.
    companion
        The other column that gave the date or the time of day, if there is one.
    """

    times: pd.Series
    zones: pd.Series
    companion: str | None = None


def utc_times(table: "Table", column: str, layout_zone: pd.Series | str | None) -> pd.Series:
    """Return the times of `column` in UTC. See `Table.times`."""
    times, zones, companion = written_times(table, column)
    try:
        if (times.notna() & zones.isna()).any():
            named_by = companion if companion and not header_zone(table.header(column)) else column
            zone = column_zone(table, named_by, layout_zone)
            zones = zones.fillna(zone) if zones.notna().any() else zone
        converted = from_zones(times, zones)
    except UnclearZoneError as error:
        raise InputError(
            f"{table.name}: {table.header(column)} is in {error}, which does not name one time zone for certain. "
            "Give a zone such as UTC+8 or Asia/Shanghai, in the cells or with `timezone=`."
        ) from error
    is_ambiguous = converted.isna() & times.notna()
    if is_ambiguous.any():
        problem = (
            "falls in a change of summer time, when an hour is skipped or repeated. Add its offset from UTC, such "
            "as +02:00."
        )
        table.refuse(column, is_ambiguous, problem)
    return converted


def column_zone(table: "Table", column: str, layout_zone: pd.Series | str | None) -> pd.Series | str:
    """Return the time zone for the cells of `column` that name no zone themselves. `Table.times` gives the order."""
    header = table.header(column)
    layout_zone = table.frame.attrs.get("timezone") if layout_zone is None else layout_zone
    declared = header_zone(header)
    stated = table.choices.zone_for(table.name, declared, fixed=layout_zone is not None)
    if zone := stated or declared:
        return zone
    if zone_column := _column_named(table, *_ZONE_NAMES):
        return table.text(zone_column).fillna(UTC)
    if layout_zone is not None:
        return layout_zone
    doubts = {f"the header {header!r}": doubtful_zone(header), "a comment": mentioned_zone(table.remarks)}
    for place, words in doubts.items():
        if words:
            raise InputError(
                f"{table.name}: {place} mentions {words!r}, so the times may not be UTC. Say which zone they are "
                "in, with `timezone=UTC` or another zone."
            )
    return UTC


def written_times(table: "Table", column: str) -> WrittenTimes:
    """Return the times of a column as they are written. A missing date or time of day is taken from another column."""
    first_cells = table.where(slice(_ROWS_SAMPLED)).text(column).dropna()
    if first_cells.empty:
        first_cells = table.text(column).dropna()
    if clock_text(first_cells).notna().any() and (dates := _dates_for_clocks(table, column)):
        return _with_dates(table, column, dates)
    return _with_clocks(table, column, _parse(table, column))


def has_date_parts(table: "Table") -> bool:
    """Tell whether a table has columns of year, month and day, or of year and day of year."""
    return _has_parts(table, "year", "month", "day") or _has_parts(table, "year", "day of year")


def days_of_parts(table: "Table") -> pd.Series:
    """Build dates from the columns of year, month and day, or of year and day of year. An impossible date is NaT."""
    year = _time_part(table, "year")
    century = 1900 + 100 * (year < FIRST_SHORT_YEAR)
    year = year.mask(year < 100, century + year)
    if not _has_parts(table, "month", "day"):
        day_of_year = _time_part(table, "day of year").clip(0, 367)
        days = _days(year, 1, 1) + pd.to_timedelta(day_of_year - 1, unit="D")
        return days.where(days.dt.year == year)
    return _days(year, _time_part(table, "month"), _time_part(table, "day"))


def _days(year: pd.Series, month: pd.Series | int, day: pd.Series | int) -> pd.Series:
    parts = pd.DataFrame({"year": year, "month": month, "day": day})
    possible = (parts % 1 == 0) & (parts.abs() < 10_000)
    return to_utc(pd.to_datetime(parts.where(possible), errors="coerce"))


def _parse(table: "Table", column: str) -> WrittenTimes:
    """Parse a column in the user's `time_format=` if any cell fits it, or else by its header or its cells' form."""
    cells = table.frame[column]
    time_format = table.choices.time_format_for(table.name)
    if not time_format and (plain := plain_times(cells)) is not None:
        cells = plain
    if pd.api.types.is_datetime64_any_dtype(cells) and not has_placeholder_day(cells):
        zone = pd.Series([None if cells.dt.tz is None else UTC], dtype="str")
        return WrittenTimes(to_utc(cells), zone.repeat(len(cells)).set_axis(cells.index))
    written = WrittenTimes(*local_times(cells, time_format)) if time_format else None
    if written and written.times.notna().any():
        table.choices.note_time_format_used(table.name)
    else:
        try:
            written = WrittenTimes(*local_times(cells, _declared_format(table.header(column))))
        except AmbiguousDateError as error:
            raise InputError(
                f"{table.name}: the date {str(error)!r} could be day-first or month-first, or a decimal year. Say "
                "how the dates are written, with `time_format=%d/%m/%Y`, %m/%d/%Y or %Y.%m."
            ) from error
    _refuse_unread(table, column, written.times.isna())
    return written


def _declared_format(header: str) -> str | None:
    """Return "mjd" or "unix" if that is a header's name, unit or last word."""
    words = (loose_key(header), key(unit_of(header)), key(re.split("[ _]", header)[-1]))
    return next((word for word in words if word in ("mjd", "unix")), None)


def _refuse_unread(table: "Table", column: str, unread: pd.Series) -> None:
    """Raise a `CellError` for the first cell that could not be parsed and is not a missing value."""
    if unread.any():
        unread = unread & table.text(column).notna()
    if not unread.any():
        return
    cell = str(table.frame[column][unread].iloc[0]).strip()
    if re.fullmatch(r"([01]?\d|2[0-3]):[0-5]\d(:\d\d)?", cell):
        problem = (
            "is a time of day, and no column gives its date. Name that column with `columns={'date': NAME}`."
        )
    elif re.fullmatch(r"\d{5,}([.,]\d+)?", cell):
        problem = (
            "is not a date by itself, because dates are counted in several ways. Give `time_format=excel`, mjd, "
            "unix, or codes like %y%m%d."
        )
    else:
        problem = "is not a date. Write it like 2024-05-08T10:00, or give `time_format=`."
    table.refuse(column, unread, problem)


def _with_clocks(table: "Table", column: str, dates: WrittenTimes) -> WrittenTimes:
    """If a column has only dates, add the times of day from another column.

    That column is "time" for "date", "start time" for "start date", or else the columns of hour, minute and second.
    """
    name = loose_key(table.header(column))
    is_date_column = column == "date" or name in _DATE_NAMES or name.endswith("date") or name == "dateobs"
    if not is_date_column or (dates.times > dates.times.dt.normalize()).any():
        return dates
    companion = _column_named(table, name.replace("date", "time"), *_CLOCK_NAMES, other_than=column)
    clocks = clock_text(table.text(companion)) if companion else pd.Series()
    # Numbers that may be times of day, but are unclear, are refused below. Ignoring them would give midnight.
    if companion and (clocks.notna().any() or all_match(table.text(companion), r"\d\d?([.,]\d+)?|\d{5}")):
        offsets, zones = since_midnight(clocks)
    elif companion := _column_named(table, *_PART_NAMES["hour"]):
        hour, minute, second = (_time_part(table, name) for name in ("hour", "minute", "second"))
        possible = hour.between(0, 24) & minute.between(0, 59) & second.between(0, 60)
        offsets = pd.to_timedelta((3600 * hour + 60 * minute + second).where(possible), unit="s")
        zones = dates.zones
    else:
        return dates
    _refuse_unread(table, companion, offsets.isna())
    return WrittenTimes(dates.times + offsets.fillna(pd.Timedelta(0)), zones.fillna(dates.zones), companion)


def _with_dates(table: "Table", column: str, dates: WrittenTimes) -> WrittenTimes:
    """Combine a column of times of day with their `dates`. A cell that holds a full date and time keeps its own."""
    text = table.text(column)
    clocks = clock_text(text)
    offsets, zones = since_midnight(clocks)
    others = text.mask(clocks.notna() | text.isin(MISSING_CLOCKS))
    whole = _parse(table.assign(**{column: others}), column)
    times = (dates.times.dt.normalize() + offsets).fillna(whole.times)
    _refuse_unread(table, column, times.isna() & clocks.notna())
    return WrittenTimes(times, zones.fillna(whole.zones).fillna(dates.zones), dates.companion)


def _dates_for_clocks(table: "Table", column: str) -> WrittenTimes | None:
    """Find the dates for a column of times of day, or return None.

    For a column "peak time", the dates are sought in "peak date", in "date", in columns of year, month and day, and
    last in a column such as "start date".
    """
    name = loose_key(table.header(column))
    own_names = (name.replace("time", "date"), f"{name}_date")
    companion = _column_named(table, *own_names, *_DATE_NAMES, other_than=column)
    if companion is None and has_date_parts(table):
        return WrittenTimes(days_of_parts(table), pd.Series(None, table.frame.index, "str"))
    companion = companion or _column_named(table, *_FIRST_DAY_NAMES, other_than=column)
    if companion is None:
        return None
    has_stated_format = table.choices.time_format_for(table.name)
    days = None if has_stated_format else noaa_dates(table.text(companion))
    if days is not None:
        return WrittenTimes(days, pd.Series(None, days.index, "str"), companion)
    return _parse(table, companion)._replace(companion=companion)


def _has_parts(table: "Table", *names: str) -> bool:
    return all(_column_named(table, *_PART_NAMES[name]) for name in names)


def _time_part(table: "Table", name: str) -> pd.Series:
    """Return the numbers of a part of the time, such as the hour, or zeros if it has no column."""
    column = _column_named(table, *_PART_NAMES[name])
    if column is None:
        return pd.Series(0.0, table.frame.index)
    if name == "month" and len(table) and str(table.frame[column].iloc[0]).strip().isalpha():
        return table.text(column).str.lower().map(_MONTH_NUMBERS).astype("float64")
    return table.numbers(column)


def _column_named(table: "Table", *names: str, other_than: str | None = None) -> str | None:
    """Return the column whose header or role matches the earliest of `names`, or None if no column matches."""
    columns = [column for column in table.frame if column != other_than]
    called = {key(column): column for column in columns}
    called |= {loose_key(table.header(column)): column for column in columns if column not in table.chosen}
    return next((called[key(name)] for name in names if key(name) in called), None)
