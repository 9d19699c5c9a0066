"""Times as archives and people spell them. Results are UTC with no zone attached."""

import re
from datetime import date
from typing import TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa

from heliaster.errors import InputError, warn
from heliaster.tables.zones import UTC, UnclearZoneError, from_zones, split_zones

TimeLike: TypeAlias = str | date | np.datetime64

# Neither begins as the 19 or 20 of a year does.
SECONDS, _MILLISECONDS = r"1[0-8]\d{8}(\.\d+)?", r"(1\d{12}|[3-9]\d{11})(\.0)?"
# The counts of days on 1970-01-01.
_MJD, _SPREADSHEET = 40587, 25569
# Julian days, MJD from 2001 on, when it cannot be a spreadsheet's count, and MATLAB's.
_DAY_COUNTS = {r"24[3-7]\d{4}": 2440587.5, r"5[2-9]\d{3}|6\d{4}": _MJD, r"7[1-4]\d{4}": 719529}
_UNIT = "datetime64[us]"
_PLAIN = r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d(:\d\d(\.\d+)?)?)?"
_TOWARDS_ISO = (
    (r"^(\d{4})[./年](\d\d?)[./月](\d\d?)(?:日 ?|_| |\b)", r"\1-\2-\3 "),
    (r"^(\d{4})(\d\d)(\d\d)[_ T]?(\d\d)(\d\d)(\d\d)$", r"\1-\2-\3 \4:\5:\6"),
    (r"^(\d{4})(\d\d)(\d\d)[_ T]?(\d\d):?(\d\d)$", r"\1-\2-\3 \4:\5"),
    (r"(\d)[_ ]+(\d)", r"\1 \2"),
    (r"^(\d{8})\.0$", r"\1"),
    (r"^(?:SOL)?(\d{4}-\d\d-\d\d)T", r"\1 "),
    (r" (\d\d)\.(\d\d)\.(\d\d)$", r" \1:\2:\3"),
)
_THREE_NUMBERS = r"^(\d\d?)[./-](\d\d?)[./-](\d{4}|\d\d),?(\s.*|)$"
_DAY_OF_YEAR = r"(\d{4})[-/:](\d{3})(?:[T :_](\d\d:[\d:.]+))?"
_NAMED_MONTH = r"(?i)(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
_YEAR = r"(1[6-9]|2[01])\d\d"


class AmbiguousDateError(ValueError):
    """The dates make sense in more than one order of day, month and year. Holds an example."""


def parse_times(cells: pd.Series, zone: pd.Series | str = UTC) -> pd.Series:
    """Convert text to UTC, NaT where it is no time. `zone` holds for the cells that name none."""
    times, zones = local_times(cells)
    return from_zones(times, zones.fillna(zone) if zones.notna().any() else zone)


def local_times(cells: pd.Series) -> tuple[pd.Series, pd.Series]:
    """Return the times as they are written, and the zones that their cells name.

    The order of day and month in 01/02/2024 comes from the other cells, and is never guessed.
    """
    if _all(cells, _PLAIN):
        return _from_plain(cells), pd.Series(index=cells.index, dtype="str")
    codes, spellings = pd.factorize(cells, use_na_sentinel=False)
    text, zones = split_zones(pd.Series(spellings, dtype="str"))
    times = _from_numbers(text) if _all(text, r"[\d.,]+") else None
    if times is None:
        times = _from_text(text)
    return times.take(codes).set_axis(cells.index), zones.take(codes).set_axis(cells.index)


def parse_time(value: TimeLike, option: str = "time") -> pd.Timestamp:
    """Convert one time that a user typed or passed to UTC. `option` names it in the message."""
    try:
        time = parse_times(pd.Series([str(value).strip()], dtype="str")).iloc[0]
    except AmbiguousDateError as error:
        raise InputError(f"{option} {value}: day and month could be swapped. Write YYYY-MM-DD.") from error
    except UnclearZoneError as error:
        raise InputError(f"{option} {value}: {error} is no one zone. Write it like UTC+8.") from error
    if pd.isna(time):
        raise InputError(f"{option} {value!r} is not a time. Write it like 2024-05-08 or 2024-05-08T10:00.")
    return time


def counted_days(text: pd.Series, header: str) -> pd.Series | None:
    """Read a column of MJD, or of the numbers that spreadsheets keep for dates. None if it holds neither.

    The two overlap until MJD's 2001. There it is a spreadsheet's, unless the `header` says otherwise.
    """
    if not _all(text, r"\d{2,5}([.,]\d+)?"):
        return None
    counts = text.str.replace(",", ".").astype("float64")
    if not _SPREADSHEET < counts.max() < 70_000:
        return None
    if counts.max() >= 52_000 or re.search("(?i)jd|julian", header):
        return _days_after_1970(counts - _MJD)
    times, last = _days_after_1970(counts - _SPREADSHEET), counts.idxmax()
    warn(
        f"{header!r} is read as a spreadsheet's dates, in which {text[last]} is {times[last]:%Y-%m-%d}. "
        "If it holds MJD, say so in its header."
    )
    return times


def full_years(years: pd.Series) -> pd.Series:
    """Give years of two digits their century: 1945 to 2044, which holds the whole record of F10.7."""
    return np.select([years.str.len() > 2, years < "45"], ["", "20"], "19") + years


def why_no_time(cell: str) -> str:
    """Continue "<cell> ..." for one that could not be read."""
    if re.fullmatch(r"\d\d?:\d\d(:\d\d)?", cell):
        return "is a time of day, and no column gives its date"
    return "is not a date"


def iso(time: pd.Timestamp | np.datetime64) -> str:
    """Spell a UTC time to the minute, for messages and pages."""
    return f"{pd.Timestamp(time):%Y-%m-%dT%H:%M}Z"


def to_utc(times: pd.Series) -> pd.Series:
    """Bring a datetime column to UTC with no zone. One without a zone is taken to be UTC."""
    return (times if times.dt.tz is None else times.dt.tz_convert(None)).astype(_UNIT)


def _all(text: pd.Series, pattern: str) -> bool:
    # The first cell mostly settles it.
    if len(text) and isinstance(first := text.iloc[0], str) and not re.fullmatch(pattern, first):
        return False
    return bool((text.str.fullmatch(pattern) | text.isna()).all())


def _convert(text: pd.Series, layout: str, **options: bool) -> pd.Series:
    return to_utc(pd.to_datetime(text, format=layout, utc=True, errors="coerce", **options))


def _from_plain(text: pd.Series) -> pd.Series:
    try:
        return pd.Series(pa.array(text).cast(pa.timestamp("us")).to_numpy(zero_copy_only=False), text.index)
    except pa.ArrowInvalid:  # the slower parser shows which cell is no date
        return _convert(text, "ISO8601")


def _from_text(text: pd.Series) -> pd.Series:
    if _all(text, _DAY_OF_YEAR):
        parts = text.str.extract(_DAY_OF_YEAR)
        text = _convert(parts[0] + parts[1], "%Y%j").dt.strftime("%Y-%m-%d") + " " + parts[2].fillna("00:00")
    for pattern, replacement in _TOWARDS_ISO:
        if _all(text, _PLAIN):
            return _from_plain(text)
        text = text.str.replace(pattern, replacement, regex=True).str.rstrip()
    times = _convert(text.where(text.str.match(r"\d{4}(-\d|\d{4})")), "ISO8601")
    # Without a full year the parser would fill in parts from today's date.
    spelt_out = text.str.contains(_NAMED_MONTH) & text.str.contains(r"\d{4}")
    two_digit_year = text.str.match(rf"(?i)\d\d?[- ]{_NAMED_MONTH[4:]}[- ]\d\d(\s|$)")
    loose = times.isna() & (spelt_out | two_digit_year | text.str.match(r"\d{4}-\d\d?-\d"))
    if loose.any():
        times[loose] = _convert(text[loose], "mixed", yearfirst=False)
    numeric = text.str.match(_THREE_NUMBERS)
    if numeric.any():
        times[numeric] = _only_possible_order(text[numeric])
    return times


def _from_numbers(text: pd.Series) -> pd.Series | None:
    """Read decimal years, counts of days, or the seconds and their parts since 1970 that programs write."""
    for unit, pattern in (("s", SECONDS), ("ms", _MILLISECONDS), ("ns", r"1\d{18}")):
        if _all(text, pattern):
            return to_utc(pd.to_datetime(text.astype("float64"), unit=unit).dt.round("ms"))
    # Whole numbers could be clocks or dates.
    for pattern, origin in _DAY_COUNTS.items() if text.str.contains(r"\.\d*[1-9]").any() else ():
        if _all(text, rf"({pattern})(\.\d+)?"):
            return _days_after_1970(text.astype("float64") - origin)
    if not _all(text, rf"{_YEAR}([.,]\d+)?") or _all(text, rf"{_YEAR}([.,]0+)?"):
        return None
    value = text.str.replace(",", ".").astype("float64")
    year, fraction = value // 1, value % 1
    # 2024.05 is May. As a number, October loses its last digit.
    if _all(text, rf"{_YEAR}[.,](0[1-9]|1[0-2]?)") and (len(text) > 1 or _all(text, r".*\D\d\d")):
        return _month_starts(year, (fraction * 100).round() - 1)
    # R and others put each month at its twelfth, which by the calendar may be a day before it starts.
    # A few precise moments may lie that near by chance.
    tolerance = 0.061 if value.nunique() > 5 or _all(text, r"\d+([.,]\d\d?)?") else 0.007
    if ((fraction * 12 - (fraction * 12).round()).abs().dropna() < tolerance).all():
        return _month_starts(year, (fraction * 12).round())
    first, following = _month_starts(year, 0), _month_starts(year, 12)
    return (first + (following - first) * fraction).dt.round("min")


def _days_after_1970(days: pd.Series) -> pd.Series:
    return to_utc(pd.to_datetime(days, unit="D").dt.round("s"))


def _month_starts(year: pd.Series, months_later: pd.Series | int) -> pd.Series:
    months = (year - 1970) * 12 + months_later
    return pd.Series(months.to_numpy().astype("datetime64[M]").astype(_UNIT), year.index)


def _only_possible_order(text: pd.Series) -> pd.Series:
    parts = text.str.extract(_THREE_NUMBERS)
    orders = [(2, 1, 0), (2, 0, 1)]
    if (parts[2].str.len() == 2).all() and (parts[0].str.len() == 2).all():
        orders.append((0, 1, 2))
    readings = []
    for year, month, day in orders:
        dates = full_years(parts[year]) + "-" + parts[month] + "-" + parts[day]
        # Alone, the loose parser would swap a thirteenth month with its day.
        possible = _convert(dates, "%Y-%m-%d").notna()
        readings.append(_convert((dates + parts[3]).where(possible), "mixed"))
    most = max(reading.count() for reading in readings)
    best, *rivals = sorted((each for each in readings if each.count() == most), key=_longest_step)
    for rival in rivals:
        differs = (rival != best) & best.notna()
        if differs.any() and not _longest_step(rival) > 5 * _longest_step(best):
            raise AmbiguousDateError(text[differs].iloc[0])
    return best


def _longest_step(times: pd.Series) -> float:
    """Return a series' longest step in units of its usual one, or infinity if it is no regular series."""
    steps = np.diff(np.unique(times.dropna())).astype(np.float64)
    if len(steps) < 2:
        return np.inf
    steps /= np.median(steps)
    return steps.max() if (abs(steps - 1) < 0.11).mean() >= 0.8 else np.inf
