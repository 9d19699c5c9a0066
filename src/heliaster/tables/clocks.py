"""Parse clock times: times of day, such as 10:05, that stand in a column apart from their dates."""

import re

import pandas as pd

from heliaster.tables.times import all_match, local_times

MISSING_CLOCKS = ["////", "9999"]
"""How SWPC writes a time of day that it does not know."""

_CLOCK = r"(?i)\d\d?:\d\d?(:\d\d?([.,]\d+)?)?( ?[ap]m)?( ?[-+a-z(].*)?"
_PLACEHOLDER_DAY = r"^(?:0 days |(?:1899-12-3[01]|1900-01-0[01])[ T])"
_ANY_DAY = "2000-01-01"


def has_placeholder_day(cells: pd.Series) -> bool:
    """Tell whether the cells begin with the dummy date, such as 1900-01-01, that software adds to a time of day."""
    return len(cells) > 0 and re.match(_PLACEHOLDER_DAY, str(cells.iloc[0])) is not None


def clock_text(text: pd.Series) -> pd.Series:
    """Rewrite the cells that are times of day as HH:MM or HH:MM:SS. Any other cell becomes NaN."""
    if has_placeholder_day(text):
        text = text.str.replace(_PLACEHOLDER_DAY, "", regex=True)
    text = text.mask(text.isin(MISSING_CLOCKS))
    # A spreadsheet saves a time of day as a fraction of the day. Three decimals are too few to give the minute.
    if all_match(text, r"0([.,]\d+)?") and text.str.len().max() > len("0.416"):
        fractions = text.str.replace(",", ".").astype("float64")
        return pd.to_datetime(fractions, unit="D").dt.round("s").dt.strftime("%H:%M:%S").astype("str")
    # SWPC writes HHMM, and puts A, B or U before a time that is after, before or uncertain.
    if not all_match(text, r"[ABU]?\d{1,6}(\.0)?"):
        return text.where(text.str.fullmatch(_CLOCK))
    digits = text.str.replace(r"^[ABU]|\.0$", "", regex=True)
    # A spreadsheet drops leading zeros, so 5 could be 00:05 or 05:00, and 12345 could count seconds.
    width = {3: 4, 4: 4, 6: 6}.get(digits.str.len().max())
    if width is None:
        return text.mask(text.notna())
    padded = digits.str.zfill(width)
    return padded.str.replace(r"(..)", r":\1", regex=True).str.removeprefix(":")


def since_midnight(clocks: pd.Series) -> tuple[pd.Series, pd.Series]:
    """Return the time since midnight for each cell of `clock_text`, and the zone that each cell names.

    An hour of 24 belongs to the next day, so 24:05 gives one day and five minutes.
    """
    times, zones = local_times(f"{_ANY_DAY} " + clocks.str.replace(r"^24:", "00:", regex=True))
    next_day = pd.to_timedelta(clocks.str.startswith("24:").astype("int64"), unit="D")
    return times - pd.Timestamp(_ANY_DAY) + next_day, zones
