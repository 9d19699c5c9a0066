"""Times as archives and people spell them. Results are UTC with no zone attached."""

from datetime import date
from typing import TypeAlias

import numpy as np
import pandas as pd

from heliaster.errors import InputError

TimeLike: TypeAlias = str | date | np.datetime64

_UNIT = "datetime64[us]"
_TOWARDS_ISO = (
    (r"(?i)[_ ]?(TAI|UTC?|GMT)$", ""),
    (r"^(\d{4})[./年](\d\d?)[./月](\d\d?)日?", r"\1-\2-\3"),
    (r"^(\d{4})(\d\d)(\d\d)[_ T]?(\d\d)(\d\d)(\d\d)$", r"\1-\2-\3 \4:\5:\6"),
    (r"(\d)_(\d)", r"\1 \2"),
)
_THREE_NUMBERS = r"^(\d\d?)[./-](\d\d?)[./-](\d{4}|\d\d),?(\s.*|)$"
_NAMED_MONTH = r"(?i)(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"


class AmbiguousDateError(ValueError):
    """The dates make sense in more than one order of day, month and year. Holds an example."""


def parse_times(cells: pd.Series) -> pd.Series:
    """Convert text to times, NaT where it is none. A TAI suffix is dropped, not converted.

    The order of day and month in 01/02/2024 comes from the other cells, and is never guessed.
    """
    codes, spellings = pd.factorize(cells, use_na_sentinel=False)
    text = pd.Series(spellings, dtype="str")
    for pattern, replacement in _TOWARDS_ISO:
        text = text.str.replace(pattern, replacement, regex=True)
    year_first = text.str.match(r"\d{4}(-\d|\d{4})")
    times = _convert(text.where(year_first), "ISO8601")
    # Without a full year the parser would fill in parts from today's date.
    spelt_out = text.str.contains(_NAMED_MONTH) & text.str.contains(r"\d{4}")
    two_digit_year = text.str.match(rf"(?i)\d\d?-{_NAMED_MONTH[4:]}-\d\d\b")
    loose = times.isna() & (spelt_out | two_digit_year | text.str.match(r"\d{4}-\d\d?-\d"))
    if loose.any():
        times[loose] = _convert(text[loose], "mixed", yearfirst=False)
    numeric = text.str.match(_THREE_NUMBERS)
    if numeric.any():
        times[numeric] = _only_possible_order(text[numeric])
    return pd.Series(times.to_numpy()[codes], index=cells.index)


def parse_time(value: TimeLike, option: str = "time") -> pd.Timestamp:
    """Convert one time that a user typed or passed. `option` names it in the message."""
    try:
        time = parse_times(pd.Series([str(value).strip()], dtype="str")).iloc[0]
    except AmbiguousDateError as error:
        raise InputError(f"{option} {value}: day and month could be swapped. Write YYYY-MM-DD.") from error
    if pd.isna(time):
        raise InputError(f"{option} {value!r} is not a time. Write it like 2024-05-08 or 2024-05-08T10:00.")
    return time


def iso(time: pd.Timestamp | np.datetime64) -> str:
    """Spell a UTC time to the minute, for messages and pages."""
    return f"{pd.Timestamp(time):%Y-%m-%dT%H:%M}Z"


def to_utc(times: pd.Series) -> pd.Series:
    """Bring a datetime column to UTC with no zone. One without a zone is taken to be UTC."""
    return pd.to_datetime(times, utc=True).dt.tz_localize(None).astype(_UNIT)


def _convert(text: pd.Series, layout: str, **options: bool) -> pd.Series:
    return to_utc(pd.to_datetime(text, format=layout, utc=True, errors="coerce", **options))


def _only_possible_order(text: pd.Series) -> pd.Series:
    parts = text.str.extract(_THREE_NUMBERS)
    orders = [(2, 1, 0), (2, 0, 1)]
    if (parts[2].str.len() == 2).all() and (parts[0].str.len() == 2).all():
        orders.append((0, 1, 2))
    readings = []
    for year, month, day in orders:
        century = np.select([parts[year].str.len() == 4, parts[year] < "69"], ["", "20"], "19")
        dates = century + parts[year] + "-" + parts[month] + "-" + parts[day]
        # Alone, the loose parser would swap a thirteenth month with its day.
        possible = _convert(dates, "%Y-%m-%d").notna()
        readings.append(_convert((dates + parts[3]).where(possible), "mixed"))
    most = max(reading.count() for reading in readings)
    best, *rivals = (reading for reading in readings if reading.count() == most)
    for rival in rivals:
        differs = (rival != best) & best.notna()
        if differs.any():
            raise AmbiguousDateError(text[differs].iloc[0])
    return best
