"""Bring any table of flares to the standard columns."""

import pandas as pd

from heliaster.flares.data.events.classes import MODERN, PRE_2020, class_flux, modern_flux
from heliaster.flares.data.noaa import without_grouping
from heliaster.tables import Columns, Table

COLUMNS: Columns = {
    "start": [
        "start_time",
        "event_starttime",
        "begin_time",
        "begin_datetime",
        "begin",
        "time_start",
        "start_utc",
    ],
    "peak": ["peak_time", "event_peaktime", "max_time", "max_datetime", "max", "time_peak", "peak_utc"],
    "end": ["end_time", "event_endtime", "end_datetime", "stop", "time_end", "end_utc"],
    "date": ["event_date", "day"],
    "goes_class": [
        *("fl_goescls", "max_class", "particulars1", "flare_class", "class_type", "xray_class"),
        *("label", "class", "cls"),
    ],
    "noaa_ar": [
        *("noaa_active_region", "ar_noaanum", "noaa_id", "region", "active_region", "active_region_num"),
        *("noaa_region", "noaa_number", "noaa", "ar"),
    ],
    "satellite": ["obs", "observatory"],
    "scale": [],
    "type": [],
}

_CLOCK = r"\d\d?:\d\d(:\d\d)?"
_DAY = pd.Timedelta(days=1)
_FIRST_MODERN_DAY = pd.Timestamp("2020-01-01")
_REGION_10000 = pd.Timestamp("2002-06-14")


def standard_flares(table: Table, reprocessed: bool) -> pd.DataFrame:
    """Return the columns of `FlareList.table`, without the events that have no class yet."""
    if "type" in table and (is_flare := table.text("type") == "XRA").any():
        table = Table(table.name, table.frame[is_flare])
    elif "type" in table and "particulars2" in table:  # SWPC's events of a time with no flare
        table = Table(table.name, table.frame[:0])
    table.require("start", "goes_class", remedy="A flare list needs each flare's start time and class.")
    table = Table(table.name, table.frame[table.text("goes_class").notna()])
    start = _times(table, "start", table.times("date") if "date" in table and _has_clocks(table) else None)
    if (bad := ~start.between(pd.Timestamp("1970"), pd.Timestamp("2200"))).any():
        table.refuse("start", bad, "is not a flare's date and time. Write it like 2024-05-08T10:00.")
    classes, scale = _classes(table), _scales(table, start, reprocessed)
    return pd.DataFrame(
        {
            "start": start,
            "peak": _after(start, _times(table, "peak", start)),
            "end": _after(start, _times(table, "end", start)),
            "goes_class": classes,
            "noaa_ar": _regions(table, start),
            "scale": scale,
            "flux": modern_flux(class_flux(classes), scale),
        }
    )


def _has_clocks(table: Table, column: str = "start") -> bool:
    return bool(table.text(column).str.fullmatch(_CLOCK).any())


def _times(table: Table, column: str, day: pd.Series | None) -> pd.Series:
    """Read a time column, taking the date from `day` where a cell has only the time of day."""
    if column not in table:
        return pd.Series(pd.NaT, index=table.frame.index, dtype="datetime64[us]")
    if day is None or not _has_clocks(table, column):
        return table.times(column)
    text = table.text(column)
    dated = text.mask(text.str.fullmatch(_CLOCK), day.dt.strftime("%Y-%m-%d ") + text)
    return Table(table.name, dated.to_frame(column)).times(column)


def _after(start: pd.Series, times: pd.Series) -> pd.Series:
    """Mend times that passed midnight but kept the start's date. Other impossible times are unknown."""
    times = times.mask(times < start - _DAY / 2, times + _DAY)
    return times.where(times.between(start, start + _DAY))


def _classes(table: Table) -> pd.Series:
    classes = table.text("goes_class").str.upper().str.replace(" ", "").str.replace(",", ".")
    if (bad := ~classes.str.fullmatch(r"[ABCMX]([0-9]{1,2}(\.[0-9]*)?)?")).any():
        table.refuse("goes_class", bad, "is not a GOES class. Write it like M1.3.")
    return classes


def _regions(table: Table, start: pd.Series) -> pd.Series:
    if "noaa_ar" not in table:
        return pd.Series(pd.NA, index=start.index, dtype="Int64")
    # SSW puts the position here when there is no region, and names the main one first when there are two.
    text = without_grouping(table.text("noaa_ar"))
    text = text.str.replace(r"(?i)[NS]\d\d[EW]\d\d/?|NOAA|AR|\s\+|[\s()?]", " ", regex=True)
    text = text.str.strip().str.replace(r"^(\d{4,5})[ ,;]+\d{4,5}.*", r"\1", regex=True)
    numbers = Table(table.name, text.to_frame("noaa_ar")).integers("noaa_ar")
    numbers = numbers.where(numbers > 0)
    # SWPC's own files leave out the 10000. The last regions below it lasted into July 2002.
    short = (numbers < 10_000) & (start >= _REGION_10000) & ((numbers < 9000) | (start.dt.year > 2002))
    return numbers.mask(short.fillna(False), numbers + 10_000)


def _scales(table: Table, start: pd.Series, reprocessed: bool) -> pd.Series:
    if "scale" in table and table.text("scale").isin([MODERN, PRE_2020]).all():
        return table.text("scale")
    old = start < _FIRST_MODERN_DAY
    if "satellite" in table:
        number = pd.to_numeric(table.text("satellite").str.extract(r"(\d+)")[0]).astype("float64")
        old = old.mask(number.notna(), number < 16)
    return (old & (not reprocessed)).map({True: PRE_2020, False: MODERN}).astype("str")
