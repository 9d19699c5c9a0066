"""The times of a table's column: its date and clock, which may be in several columns, and its zone."""

import re
from typing import TYPE_CHECKING

import pandas as pd

from heliaster.errors import InputError
from heliaster.tables.columns import key, loose_key, unit_of
from heliaster.tables.times import AmbiguousDateError, all_match, full_years, local_times, plain_times, to_utc
from heliaster.tables.zones import UTC, UnclearZoneError, from_zones, header_zone, mentioned_zone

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
_FIRST_DAY_NAMES = ("start_date", "begin_date", "event_date", "obs_date", "date_obs", "start")
_ZONE_NAMES = ("time_zone", "tz", "utc_offset", "time_scale", "timesys", "时区")

_CLOCK = r"(?i)\d\d?:\d\d?(:\d\d?([.,]\d+)?)?( ?[ap]m)?( ?[-+a-z(].*)?"
_PLACEHOLDER_DAY = r"^(?:0 days |(?:1899-12-3[01]|1900-01-0[01])[ T])"  # pandas and spreadsheets add these
_ANY_DAY = "2000-01-01"


def utc_times(table: "Table", column: str, layout_zone: pd.Series | str | None) -> pd.Series:
    """Return the times of `column` in UTC. See `Table.times`."""
    times, zones, partner = written_times(table, column)
    try:
        if (times.notna() & zones.isna()).any():
            named_by = partner if partner and not header_zone(table.header(column)) else column
            zone = column_zone(table, named_by, layout_zone)
            zones = zones.fillna(zone) if zones.notna().any() else zone
        converted = from_zones(times, zones)
    except UnclearZoneError as error:
        raise InputError(
            f"{table.name}: {table.header(column)} is in {error}, which does not name one time zone. Give a zone "
            "such as UTC+8 or Asia/Shanghai, in the cells or with `timezone=`."
        ) from error
    if (unclear := converted.isna() & times.notna()).any():
        table.refuse(column, unclear, "falls in a change of summer time. Add its offset, such as +02:00.")
    return converted


def column_zone(table: "Table", column: str, layout_zone: pd.Series | str | None) -> pd.Series | str:
    """Return the zone of the cells of `column` that name none: the user's, the header's, a column's, or UTC."""
    header = table.header(column)
    layout_zone = table.frame.attrs.get("timezone") if layout_zone is None else layout_zone
    zone_column = _column_called(table, *_ZONE_NAMES)
    declared = header_zone(header)
    if stated := table.choices.zone_for(table.name, declared, fixed=layout_zone is not None):
        return stated
    if declared:
        return declared
    if zone_column:
        return table.text(zone_column).fillna(UTC)
    if layout_zone is not None:
        return layout_zone
    # "time (Tokyo)" is prose, as "Tokyo time" is.
    for prose, place in (
        (f"{header}\n{unit_of(header).lower()} time", f"the header {header!r}"),
        (table.remarks, "a comment"),
    ):
        if words := mentioned_zone(prose):
            raise InputError(
                f"{table.name}: {place} mentions {words!r}, so the times may not be UTC. Say which zone they are "
                "in, with `timezone=UTC` or another."
            )
    return UTC


def written_times(table: "Table", column: str) -> tuple[pd.Series, pd.Series, str | None]:
    """Return the times as written, the zones that their cells name, and the column that completed them, if any."""
    cells = table.frame[column]
    may_be_plain = not (table.choices.time_format_for(table.name) or _has_placeholder_day(cells))
    if may_be_plain and (plain := plain_times(cells)) is not None:
        cells = plain
    if pd.api.types.is_datetime64_any_dtype(cells) and not _has_placeholder_day(cells):
        zones = (
            pd.Series([None if cells.dt.tz is None else UTC], dtype="str")
            .repeat(len(cells))
            .set_axis(cells.index)
        )
        return _with_clock_column(table, column, to_utc(cells), zones)
    text = table.text(column)
    dated = _days_for_clocks(table, column) if _clock_text(text.dropna().head(100)).notna().any() else None
    if dated:
        clocks = _clock_text(text)
        days, day_zones, partner = dated
        clock_times, zones = _times_of_day(clocks)
        # SWPC writes a missing clock as //// or 9999. Other cells may hold whole times.
        whole_times, whole_zones = _parse(
            table, column, text.mask(clocks.notna() | text.isin(["////", "9999"]))
        )
        times = (days + clock_times).fillna(whole_times)
        _refuse_unread(table, column, times.isna() & clocks.notna())
        return times, zones.fillna(whole_zones).fillna(day_zones), partner
    return _with_clock_column(table, column, *_parse(table, column, text))


def days_of_parts(table: "Table") -> pd.Series | None:
    """Return the days that columns of year, month and day, or of year and day of year, give. None without such."""
    year, month, day, day_of_year = (_part(table, name) for name in ("year", "month", "day", "day of year"))
    if year is not None and month is not None and day is not None:
        return local_times(full_years(year) + "-" + month + "-" + day)[0]
    if year is not None and day_of_year is not None:
        return local_times(full_years(year) + "-" + day_of_year.str.zfill(3))[0]
    return None


def _parse(table: "Table", column: str, text: pd.Series) -> tuple[pd.Series, pd.Series]:
    """Read `text` in the user's format if any cell fits it, and otherwise as its header or its spelling says."""
    time_format = table.choices.time_format_for(table.name)
    times, zones = local_times(text, time_format) if time_format else (None, None)
    if times is not None and zones is not None and times.notna().any():
        table.choices.note_time_format_used(table.name)
    else:
        header = table.header(column)
        counted_in = {loose_key(header), key(unit_of(header)), key(re.split("[ _]", header)[-1])} & {
            "mjd",
            "unix",
        }
        try:
            times, zones = local_times(text, min(counted_in, default=None))
        except AmbiguousDateError as error:
            raise InputError(
                f"{table.name}: the date {str(error)!r} could be day-first or month-first, or a decimal year. Say "
                "how it is written, as with `time_format=%d/%m/%Y`, %m/%d/%Y or %Y.%m."
            ) from error
    _refuse_unread(table, column, times.isna() & text.notna())
    return times, zones


def _refuse_unread(table: "Table", column: str, unread: pd.Series) -> None:
    if not unread.any():
        return
    cell = str(table.frame[column][unread].iloc[0]).strip()
    if re.fullmatch(r"([01]?\d|2[0-3]):[0-5]\d(:\d\d)?", cell):
        problem = "is a time of day, and no column gives its date. Name one with `columns={'date': NAME}`."
    elif re.fullmatch(r"\d{5,}([.,]\d+)?", cell):
        problem = (
            "is not a date by itself. Say which it is: `time_format=excel`, mjd, unix, or codes like %y%m%d."
        )
    else:
        problem = "is not a date. Write it like 2024-05-08T10:00, or give `time_format=`."
    table.refuse(column, unread, problem)


def _with_clock_column(
    table: "Table", column: str, times: pd.Series, zones: pd.Series
) -> tuple[pd.Series, pd.Series, str | None]:
    """Add to a column of bare dates the clocks of its partner: "time" for "date", "start time" for "start date"."""
    name = loose_key(table.header(column))
    is_date_column = column == "date" or name in _DATE_NAMES or name.endswith("date") or name == "dateobs"
    if not is_date_column or (times.dropna() != times.dropna().dt.normalize()).any():
        return times, zones, None
    partner = _column_called(table, name.replace("date", "time"), *_CLOCK_NAMES, other_than=column)
    clocks = _clock_text(table.text(partner)) if partner else pd.Series()
    # Numbers that are no clear clocks are refused, since midnight would be a wrong time.
    if partner and (clocks.notna().any() or all_match(table.text(partner), r"\d\d?([.,]\d+)?|\d{5}")):
        clock_times, clock_zones = _times_of_day(clocks)
        _refuse_unread(table, partner, clock_times.isna() & table.text(partner).notna())
        return times + clock_times.fillna(pd.Timedelta(0)), clock_zones.fillna(zones), partner
    if (hour := _part(table, "hour")) is not None:
        minute, second = (_part(table, name) for name in ("minute", "second"))
        clocks = (
            hour + ":" + ("00" if minute is None else minute) + ":" + ("00" if second is None else second)
        )
        clock_times, _ = _times_of_day(clocks)
        _refuse_unread(
            table, _column_called(table, *_PART_NAMES["hour"]) or column, clock_times.isna() & hour.notna()
        )
        return times + clock_times.fillna(pd.Timedelta(0)), zones, None
    return times, zones, None


def _days_for_clocks(table: "Table", column: str) -> tuple[pd.Series, pd.Series, str | None] | None:
    """Find the dates of a column of clocks: "peak date" for "peak time", a plain "date", its parts, or a start."""
    name = loose_key(table.header(column))
    own_names = (name.replace("time", "date"), f"{name}_date")
    partner = _column_called(table, *own_names, *_DATE_NAMES, other_than=column)
    if partner is None and (days := days_of_parts(table)) is not None:
        return days, pd.Series(None, days.index, "str"), None
    partner = partner or _column_called(table, "day", *_FIRST_DAY_NAMES, other_than=column)
    if partner is None:
        return None
    times, zones = _parse(table, partner, _with_full_years(table, table.text(partner)))
    return times.dt.normalize(), zones, partner


def _with_full_years(table: "Table", dates: pd.Series) -> pd.Series:
    """Spell out NOAA's YYMMDD, unless the dates could also be DDMMYY or MMDDYY and run about as smoothly."""
    if table.choices.time_format_for(table.name) or not all_match(dates, r"\d{3,6}(\.0)?"):
        return dates
    digits = dates.str.removesuffix(".0").str.zfill(6)
    noaa, *rivals = (
        pd.to_datetime(digits, format=order, errors="coerce") for order in ("%y%m%d", "%d%m%y", "%m%d%y")
    )
    rivals = [rival for rival in rivals if rival.count() == digits.count()]
    if noaa.count() < digits.count() or any(_travel(rival) <= 5 * _travel(noaa) for rival in rivals):
        return dates
    return noaa.dt.strftime("%Y-%m-%d").astype("str")


def _travel(dates: pd.Series) -> float:
    """Return the sum of the steps from row to row, in days."""
    return float(dates.diff().dt.days.abs().sum())


def _has_placeholder_day(cells: pd.Series) -> bool:
    return len(cells) > 0 and re.match(_PLACEHOLDER_DAY, str(cells.iloc[0])) is not None


def _clock_text(text: pd.Series) -> pd.Series:
    """Return the cells that are times of day, with colons, and NaN for the others."""
    if _has_placeholder_day(text):
        text = text.str.replace(_PLACEHOLDER_DAY, "", regex=True)
    text = text.mask(text.isin(["////", "9999"]))
    if all_match(text, r"0([.,]\d+)?") and text.str.len().max() > len(
        "0.416"
    ):  # a spreadsheet's share of the day
        shares = text.str.replace(",", ".").astype("float64")
        return pd.to_datetime(shares, unit="D").dt.round("s").dt.strftime("%H:%M:%S").astype("str")
    # SWPC puts a letter before a time that is after, before or uncertain.
    if not all_match(text, r"[ABU]?\d{1,6}(\.0)?"):
        return text.where(text.str.fullmatch(_CLOCK))
    digits = text.str.replace(r"^[ABU]|\.0$", "", regex=True)
    # A spreadsheet drops leading zeros, so 5 could be 00:05 or 05:00, and 12345 could count seconds.
    width = {3: 4, 4: 4, 6: 6}.get(digits.str.len().max())
    if width is None:
        return text.mask(text.notna())
    return digits.str.zfill(width).str.replace(r"(..)", r":\1", regex=True).str.removeprefix(":")


def _times_of_day(clocks: pd.Series) -> tuple[pd.Series, pd.Series]:
    """Return how long after midnight each clock is, and the zone that it names. 24:05 is in the next day."""
    times, zones = local_times(f"{_ANY_DAY} " + clocks.str.replace(r"^24:", "00:", regex=True))
    next_day = pd.to_timedelta(clocks.str.startswith("24:").astype("int64"), unit="D")
    return times - pd.Timestamp(_ANY_DAY) + next_day, zones


def _part(table: "Table", name: str) -> pd.Series | None:
    column = _column_called(table, *_PART_NAMES[name])
    return None if column is None else table.text(column).str.removesuffix(".0").str.zfill(2)


def _column_called(table: "Table", *names: str, other_than: str | None = None) -> str | None:
    """Return the column whose header or role is the first of `names` that any has."""
    columns = [column for column in table.frame if column != other_than]
    called = {key(column): column for column in columns}
    called |= {loose_key(table.header(column)): column for column in columns if column not in table.chosen}
    return next((called[key(name)] for name in names if key(name) in called), None)
