"""Convert a table of flares in any layout to the standard columns of a `FlareList`."""

import numpy as np
import pandas as pd

from heliaster.errors import InputError, warn
from heliaster.flares.data.events.classes import MODERN, PRE_2020, class_flux, modern_flux
from heliaster.flares.data.events.sizes import goes_classes, with_classes
from heliaster.flares.data.noaa import REGION_NAMES, full_numbers, with_regions, without_grouping
from heliaster.flares.data.sources import first_cells
from heliaster.tables import Columns, Table

_TIME_NAMES = (
    "{} {}_time event_{}time {}_datetime time_{} t_{} flare_{} flare_{}_time event_{} g{} fl_{} time_of_{}"
)


def _time_names(*words: str) -> list[str]:
    """Return the headers that tables use for a time, given its words, such as "start" and "begin"."""
    return [name.format(word) for name in _TIME_NAMES.split() for word in words]


COLUMNS: Columns = {
    "start": [*_time_names("start", "begin", "onset"), "开始时间", "start_date"],
    "peak": [*_time_names("peak", "max", "maximum"), "峰值时间"],
    "end": [*_time_names("end", "stop", "finish"), "结束时间"],
    "goes_class": [
        *("fl_goescls", "max_class", "particulars1", "flare_class", "class_type", "xray_class"),
        *("label", "class", "cls", "cmx"),
    ],
    "noaa_ar": REGION_NAMES[1:],
    "satellite": ["obs", "observatory", "goes_sat"],
    "size": [
        *("magnitude", "mag", "flare_intensity", "xray_intensity", "level", "subclass", "class_value"),
        *("class_number", "class_size", "flare_size", "flare_magnitude", "cmx_value", "intensity"),
    ],
    "flux": ["peak_flux", "max_flux", "flux_peak", "goes_flux", "xray_flux", "xrsb_flux", "xrsb_irrad"],
    "scale": [],
}

_DAY = pd.Timedelta(days=1)
_FIRST_MODERN_DAY = pd.Timestamp("2020-01-01")
_NO_REGION = (9999, 99999)
_POSITION = r"[NS]\d\d? ?[EW]\d\d?"


def standard_flares(table: Table) -> pd.DataFrame:
    """Convert one table of flares to the columns of `FlareList.table`, leaving out rows that have no class."""
    table = with_classes(_archive_layout(table).dated("start"))
    table.require("start", "goes_class", remedy="A flare list needs each flare's start time and class.")
    table = table.where(table.text("goes_class").notna())
    start = table.times("start")
    if (bad := ~start.between(pd.Timestamp("1970"), pd.Timestamp("2200"))).any():
        table.refuse("start", bad, "is not a flare's date and time. Write it like 2024-05-08T10:00.")
    classes, scale = goes_classes(table), _scales(table, start)
    days_alone = "peak" not in table and (start == start.dt.normalize()).all()
    if days_alone and classes.groupby(start).nunique().max() > 2:
        raise InputError(
            f"{table.name}: the column {table.header('start')} gives each flare's day, but no time of day. "
            "Give the start times in full, like 2024-05-08T10:00."
        )
    return pd.DataFrame(
        {
            "start": start,
            "peak": _time_after_start(start, table, "peak"),
            "end": _time_after_start(start, table, "end"),
            "goes_class": classes,
            "noaa_ar": _regions(table, start),
            "scale": scale,
            "flux": modern_flux(class_flux(classes), scale),
        }
    )


def _archive_layout(table: Table) -> Table:
    """Handle two archive formats: keep only X-ray flares of SWPC's events, and mark NCEI's report as modern scale."""
    if type_column := table.find("type"):
        is_flare = table.text(type_column) == "XRA"
        # SWPC's events are of many types, and at a quiet time none is a flare.
        if is_flare.any() or "particulars2" in table:
            table = table.where(is_flare)
    if table.find("xrsb_irrad_source"):
        # NCEI's science-quality report is on today's scale throughout, and its `time` is the peak.
        table = table.assign(scale=MODERN)
        if "peak" not in table and (peak := table.find("time")):
            table = table.assign(peak=table.frame[peak])
    return table


def _time_after_start(start: pd.Series, table: Table, column: str) -> pd.Series:
    """Read the flares' peak or end times, which must lie within a day after their start, or else become NaT.

    A time after midnight that still carries the date of the start is moved to the next day.
    """
    if column not in table:
        return pd.Series(pd.NaT, start.index, start.dtype)
    times = table.times(column, table.zone("start"))
    times = times.mask(times < start - _DAY / 2, times + _DAY)
    return times.where(times.between(start, start + _DAY))


def _regions(table: Table, start: pd.Series) -> pd.Series:
    """Return each flare's NOAA region number in full, or a missing value if the flare has no region."""
    if "noaa_ar" not in table and "noaa_ar" not in table.chosen:
        table = _with_regions_of_positions(table)
    table = with_regions(_plain_regions(table), "noaa_ar", start)
    if "noaa_ar" not in table:
        if len(table) and table.unused and "noaa_ar" not in table.chosen:
            warn(
                f"{table.name}: there is no column of NOAA regions, so the flares count only for the full "
                f"disk.{table.offer('noaa_ar')}"
            )
        return pd.Series(pd.NA, index=start.index, dtype="Int64")
    listed = _plain_regions(table).integers("noaa_ar").to_numpy(np.int64, na_value=0)
    numbers = pd.Series(full_numbers(listed, start.to_numpy()), start.index, "Int64")
    is_fill_value = np.isin(listed, _NO_REGION) & (numbers > 10_000)
    return numbers.where((listed > 0) & ~is_fill_value)


def _plain_regions(table: Table) -> Table:
    """Reduce each cell of the column `noaa_ar` to one number, without any position or prefix such as "AR".

    SSW's lists give a position where a flare has no region, and name the main region first where it has two.
    """
    if "noaa_ar" not in table or pd.api.types.is_numeric_dtype(table.frame["noaa_ar"]):
        return table
    text = table.text("noaa_ar")
    if not text.str.contains(r"\D").any():
        return table
    text = without_grouping(text).str.replace(
        rf"(?i){_POSITION}/?|NOAA|AR|\s\+|[\s()\[\]?#]", " ", regex=True
    )
    return table.assign(
        noaa_ar=text.str.strip().str.replace(r"^(\d{4,5})[ ,;/]+\d{4,5}.*", r"\1", regex=True)
    )


def _with_regions_of_positions(table: Table) -> Table:
    """Take the column `noaa_ar` from cells like "S26W41 ( 1039 )", which SSW's lists have under various headers."""
    with_region = rf"{_POSITION} *\( *\d{{4,5}} *\)"
    columns = [
        column for column in table.unused if first_cells(table, column).str.fullmatch(with_region).any()
    ]
    if not columns:
        return table
    positions = pd.concat(map(table.text, columns), axis=1).bfill(axis=1).iloc[:, 0]
    return table.assign(noaa_ar=positions.where(positions.str.fullmatch(with_region)))


def _scales(table: Table, start: pd.Series) -> pd.Series:
    """Return the GOES scale of each flare's class: as the table states it, or else by its satellite or its date."""
    if "scale" in table and table.text("scale").isin([MODERN, PRE_2020]).all():
        return table.text("scale")
    is_old = start < _FIRST_MODERN_DAY
    if "satellite" in table:
        digits = table.text("satellite").str.replace(r"^\D*(\d*).*", r"\1", regex=True)
        goes_number = digits.where(digits != "").astype("float64")
        is_old = is_old.mask(goes_number.notna(), goes_number < 16)
    return is_old.map({True: PRE_2020, False: MODERN}).astype("str")
