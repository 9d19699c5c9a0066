"""Parse dates and times in the forms that archives and people write.

A form is read without the user's `time_format=` only if it has just one possible meaning.
"""

import re
from datetime import date
from typing import TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa

from heliaster.errors import InputError
from heliaster.tables.spelling import cell_text
from heliaster.tables.zones import UnclearZoneError, from_zones, split_zones

TimeLike: TypeAlias = str | date | np.datetime64

MONTH_NAMES = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
FIRST_SHORT_YEAR = 45
"""Years of two digits run from 1945 to 2044, which holds the whole record of F10.7."""

_UNIT = "datetime64[us]"
_NUMERIC_FORMATS = {"jd": (2440587.5, 86400), "mjd": (40587, 86400), "excel": (25569, 86400), "unix": (0, 1)}
"""For each format that writes a time as one number: the number for 1970-01-01, and its unit in seconds."""

_ISO = r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d(:\d\d(\.\d+)?)?)?"
_REWRITES_TO_ISO = (
    (r"^(\d{4})[./年 ](\d\d?)[./月 ](\d\d?)(?:日 ?|_| |\b)", r"\1-\2-\3 "),  # 2024/5/8
    (r"^(\d{4})[M/年](\d\d?)月?$", r"\1-\2-1"),  # 1957M01
    (r"^(\d\d?)[-/](\d{4})$", r"\2-\1-1"),  # 01/1957
    (r"^(\d{4})(\d\d)(\d\d)[_ T]?(\d\d)(\d\d)(\d\d)$", r"\1-\2-\3 \4:\5:\6"),
    (r"^(\d{4})(\d\d)(\d\d)[_ T]?(\d\d):?(\d\d)$", r"\1-\2-\3 \4:\5"),
    (r"(\d)[_ ]+(\d)", r"\1 \2"),
    (r"^(\d{8})\.0$", r"\1"),
    (r"^(?:SOL)?(\d{4}-\d\d-\d\d)T", r"\1 "),  # the Solar Object Locator
    (r" (\d\d)\.(\d\d)\.(\d\d)$", r" \1:\2:\3"),
)
_THREE_NUMBERS = r"^(\d\d?)[./-](\d\d?)[./-](\d{4}|\d\d),?(\s.*|)$"
_DAY_OF_YEAR = r"(\d{4})[-/:](\d{3})(?:[T :_](\d\d:[\d:.]+))?"
_MONTH = f"(?:{'|'.join(name[:3] for name in MONTH_NAMES)})"
# Without a full date or a year of four digits, the general parser would fill in parts from today's date.
_FOR_GENERAL_PARSER = (
    rf"(?i){_MONTH}.*\d{{4}}|\d{{4}}.*{_MONTH}|^\d\d?[- ]{_MONTH}[- ]\d\d(?:\s|$)|^\d{{4}}-\d\d?-\d"
)
_YEAR = r"(1[6-9]|2[01])\d\d"


class AmbiguousDateError(ValueError):
    """Dates can be read in more than one order of day, month and year. The exception's text is one such date."""


def parse_time(value: TimeLike, option: str = "time") -> pd.Timestamp:
    """Convert one time that the user gave to UTC, with no zone attached. An error message calls the value `option`."""
    try:
        time = from_zones(*local_times(pd.Series([str(value).strip()], dtype="str"))).iloc[0]
    except AmbiguousDateError as error:
        raise InputError(
            f"{option} {value}: the day and month could be swapped. Write the date as YYYY-MM-DD."
        ) from error
    except UnclearZoneError as error:
        raise InputError(
            f"{option} {value}: {error} could mean several zones. Write the zone as an offset, like UTC+8."
        ) from error
    if pd.isna(time):
        raise InputError(f"{option} {value!r} is not a time. Write it like 2024-05-08 or 2024-05-08T10:00.")
    return time


def local_times(cells: pd.Series, time_format: str | None = None) -> tuple[pd.Series, pd.Series]:
    """Parse cells as times, without converting them to UTC.

    Return the times, with NaT for each cell that cannot be parsed, and the zone that each cell names, or NaN.
    """
    # Times repeat, so each spelling is converted once.
    codes, spellings = pd.factorize(cells.astype("str"), use_na_sentinel=False)
    text, zones = split_zones(cell_text(pd.Series(spellings)))
    # NumPy has no leap seconds, so 23:59:60 becomes the second before it, which is in the same day.
    text = text.str.replace(":59:60", ":59:59")
    if time_format:
        times = _from_format(text, time_format)
    else:
        times = _from_numbers(text) if all_match(text, r"[\d.,]+") else None
        times = _from_text(text) if times is None else times
    return times.take(codes).set_axis(cells.index), zones.take(codes).set_axis(cells.index)


def plain_times(cells: pd.Series) -> pd.Series | None:
    """Parse cells that are all in ISO 8601 or empty, which is the fast case, or else return None.

    Times that end in Z are returned with the zone UTC attached.
    """
    first = str(cells.iloc[0]) if len(cells) else ""
    if not isinstance(cells.dtype, pd.StringDtype) or not re.fullmatch(f"{_ISO}Z?", first):
        return None
    zone = "UTC" if first.endswith("Z") else None
    try:
        times = pa.array(cells.mask(cells == "")).cast(pa.timestamp("us", zone))
    except pa.ArrowInvalid:
        return None
    return times.to_pandas().set_axis(cells.index)


def noaa_dates(text: pd.Series) -> pd.Series | None:
    """Parse dates in NOAA's form YYMMDD, or return None if they could be DDMMYY, MMDDYY or something else.

    If the digits are read in the wrong order, days are taken for years, and the dates jump by years between rows.
    YYMMDD is accepted only if the sum of its jumps is under a fifth of that of every other possible order.
    """
    if not all_match(text, r"\d{3,6}(\.0)?"):
        return None
    digits = text.str.removesuffix(".0").str.zfill(6)
    noaa, *alternatives = (_convert(digits, order) for order in ("%y%m%d", "%d%m%y", "%m%d%y"))
    possible_alternatives = [
        alternative for alternative in alternatives if alternative.count() == digits.count()
    ]
    jumps, *alternative_jumps = (dates.diff().dt.days.abs().sum() for dates in (noaa, *possible_alternatives))
    is_sure = noaa.count() == digits.count() and 5 * jumps < min(alternative_jumps, default=np.inf)
    return noaa if is_sure else None


def full_years(years: pd.Series) -> pd.Series:
    """Add the century to years that are written with two digits. Years of four digits are left unchanged."""
    has_century = years.str.len() > 2
    is_after_1999 = years < str(FIRST_SHORT_YEAR)
    return np.select([has_century, is_after_1999], ["", "20"], "19") + years


def iso(time: pd.Timestamp | np.datetime64) -> str:
    """Format a UTC time to the minute in ISO 8601, such as 2024-05-08T10:00Z."""
    return f"{pd.Timestamp(time):%Y-%m-%dT%H:%M}Z"


def to_utc(times: pd.Series) -> pd.Series:
    """Bring a datetime column to UTC with no zone attached. A column without a zone is left as it is."""
    return (times if times.dt.tz is None else times.dt.tz_convert(None)).astype(_UNIT)


def all_match(text: pd.Series, pattern: str) -> bool:
    """Tell whether every cell that is not missing matches `pattern`."""
    # Most columns that do not match already fail at their first cell, which is quick to test.
    if len(text) and isinstance(first := text.iloc[0], str) and not re.fullmatch(pattern, first):
        return False
    return bool((text.str.fullmatch(pattern) | text.isna()).all())


def _convert(text: pd.Series, layout: str) -> pd.Series:
    return to_utc(pd.to_datetime(text, format=layout, utc=True, errors="coerce"))


def _from_format(text: pd.Series, time_format: str) -> pd.Series:
    """Parse times in the format that the user gave. A format of dates also reads cells that add a time of day."""
    if time_format.lower() in _NUMERIC_FORMATS:
        origin, step = _NUMERIC_FORMATS[time_format.lower()]
        counts = pd.to_numeric(text.str.replace(",", "."), errors="coerce").astype("float64")
        seconds = (counts - origin) * step
        return to_utc(pd.to_datetime(seconds.where(seconds.abs() < 9e9).round(), unit="s"))
    layout = re.sub("%z$", "", time_format, flags=re.IGNORECASE).rstrip()  # zones are split off already
    clocks = [] if re.search("%[HI]", layout) else [" %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p"]
    try:
        if not re.search("%[Yy]", layout):
            raise ValueError("it has no code for the year, such as %Y")
        times = _convert(text, layout)
        for clock in clocks:
            times = times.fillna(_convert(text[times.isna()], layout + clock))
    except (ValueError, re.error) as error:
        raise InputError(
            f"`time_format={time_format}` is not a format of dates ({error}). Give codes such as %d/%m/%Y, or one "
            f"of {', '.join(_NUMERIC_FORMATS)}."
        ) from error
    return times


def _from_text(text: pd.Series) -> pd.Series:
    """Parse times in any of the known text forms. Most forms are first rewritten to ISO 8601."""
    if all_match(text, _DAY_OF_YEAR):
        parts = text.str.extract(_DAY_OF_YEAR)
        days = _convert(parts[0] + parts[1], "%Y%j").dt.strftime("%Y-%m-%d")
        text = days + " " + parts[2].fillna("00:00")
    for pattern, replacement in _REWRITES_TO_ISO:
        if (plain := plain_times(text)) is not None:
            return to_utc(plain)
        text = text.str.replace(pattern, replacement, regex=True).str.rstrip()
    times = _convert(text.where(text.str.match(r"\d{4}(-\d|\d{4})")), "ISO8601")
    needs_general_parser = times.isna() & text.str.contains(_FOR_GENERAL_PARSER)
    if needs_general_parser.any():
        times[needs_general_parser] = _convert(text[needs_general_parser], "mixed")
    has_unknown_order = text.str.match(_THREE_NUMBERS)
    if has_unknown_order.any():
        times[has_unknown_order] = _only_possible_order(text[has_unknown_order])
    return times


def _from_numbers(text: pd.Series) -> pd.Series | None:
    """Parse numbers that can only be Julian dates, MJDs, milliseconds since 1970 or decimal years, or return None."""
    if all_match(text, r"24[3-7]\d{4}([.,]\d+)?"):
        return _from_format(text, "jd")
    # Before 2001, an MJD could be a spreadsheet's day number.
    if all_match(text, r"(5[2-9]\d{3}|6\d{4})([.,]\d+)?"):
        return _from_format(text, "mjd")
    if all_match(text, r"(1\d{12}|[3-9]\d{11})(\.0)?"):  # pandas writes milliseconds since 1970 in JSON
        return to_utc(pd.to_datetime(text.astype("float64"), unit="ms"))
    if all_match(text, rf"{_YEAR}([.,]\d+)?") and not all_match(text, rf"{_YEAR}([.,]0+)?"):
        return _from_decimal_years(text.str.replace(",", "."))
    return None


def _from_decimal_years(text: pd.Series) -> pd.Series:
    """Read a year and its fraction, or a series of months that is written as 2024.01 to 2024.12."""
    years, fractions = divmod(text.astype("float64"), 1)
    if all_match(text, r"\d+\.(0[1-9]|1[0-2]?)"):  # October may have lost its zero
        if text.nunique() <= 12:  # by itself, 2024.05 could be May or 19 January
            raise AmbiguousDateError(text.dropna().iloc[0])
        return _month_starts(years, (fractions * 100).round() - 1)
    # R writes each month as a twelfth of the year, which by the calendar may be a day before the month starts.
    months = (fractions * 12).round()
    decimals = np.clip(text.str.len().max() - len("2024."), 2, 4)
    if (fractions - months / 12).abs().max() < 10.0**-decimals:
        return _month_starts(years, months)
    starts, ends = _month_starts(years, 0), _month_starts(years, 12)
    return (starts + (ends - starts) * fractions).dt.round("min")


def _month_starts(years: pd.Series, months_later: pd.Series | int) -> pd.Series:
    months = (years - 1970) * 12 + months_later
    return pd.Series(months.to_numpy().astype("datetime64[M]").astype(_UNIT), years.index)


def _only_possible_order(text: pd.Series) -> pd.Series:
    """Parse dates such as 01/02/2024, in which the order of day, month and year is not known.

    The order that gives the most valid dates is used. A tie is broken if only one order gives a daily or monthly
    series. If the remaining orders disagree on a date, an `AmbiguousDateError` is raised.
    """
    parts = text.str.extract(_THREE_NUMBERS)
    # Each order gives the positions of the year, the month and the day among the three numbers.
    orders = [(2, 1, 0), (2, 0, 1)]
    if (parts[2].str.len() == 2).all() and (parts[0].str.len() == 2).all():
        orders.append((0, 1, 2))
    readings = []
    for year, month, day in orders:
        dates = full_years(parts[year]) + "-" + parts[month] + "-" + parts[day]
        # Alone, the general parser would swap a thirteenth month with its day.
        possible = _convert(dates, "%Y-%m-%d").notna()
        readings.append(_convert((dates + parts[3]).where(possible), "mixed"))
    most = max(reading.count() for reading in readings)
    readings = [reading for reading in readings if reading.count() == most]
    best, *alternatives = list(filter(_runs_by_days_or_months, readings)) or readings
    for alternative in alternatives:
        if (differs := (alternative != best) & best.notna()).any():
            raise AmbiguousDateError(text[differs].iloc[0])
    return best


def _runs_by_days_or_months(times: pd.Series) -> bool:
    """Tell whether nearly all the steps between the distinct days are of one day, or nearly all of one month."""
    steps = np.diff(np.unique(times.dropna().to_numpy("datetime64[D]"))).astype(int)
    is_a_day, is_a_month = steps == 1, (steps >= 28) & (steps <= 31)
    return len(steps) > 1 and bool(is_a_day.mean() > 0.95 or is_a_month.mean() > 0.95)
