"""Identify each row of a SHARP table by its HARP number and its time, which JSOC calls the prime keys."""

import re
from pathlib import PurePath

import numpy as np
import pandas as pd

from heliaster.errors import InputError, warn
from heliaster.flares.data.keywords import KEYWORDS
from heliaster.flares.data.noaa import near_regions
from heliaster.tables import Columns, Table, choice
from heliaster.tables.zones import TAI, tai_to_utc

COLUMNS: Columns = {
    "HARPNUM": ["harp", "harp_number", "harp_id", "harp_no", "arpnum", "sharp_num", "sharp_number"],
    "T_REC": ["true_time", "t_obs"],
    "time": ["timestamp", "datetime", "obs_time", "time_obs", "utc", "时间"],
    "NOAA_ARS": ["shnarn", "noaa_ar", "noaa"],
    "series": [],
    "record": [],
    "QUALITY": [],
    "LAT_FWT": ["latitude", "lat"],
    "LON_FWT": ["longitude", "lon"],
    "simulated": [],
    "next_noaa_ars": [],
    "renumbered_at": [],
} | {keyword: [] for keyword in KEYWORDS}
"""The standard columns of a SHARP table, each with the other headers that are accepted for it."""
TIME_COLUMNS = ("T_REC", "time")
HARP = ["series", "harpnum"]
"""The columns that identify a HARP. The two SHARP series number their HARPs independently."""
STEP = pd.Timedelta(minutes=96)
"""The usual time between two SHARP records in a table: every eighth of JSOC's 12-minute records."""

_JSOC_RECORD_NAME = r"hmi\.sharp\w*[.\[](\d+)(?:\.|\]\[)([\d._:]+_TAI)"
_JSOC_CADENCE = "12min"
# Some exports put the day of the download before the record's own time: 20250810_20250809_220000_TAI.
_DOWNLOAD_DAY = r"^\d{8}_(\d{8}_)"
# 377.csv, harp_377.csv, and SWAN-SF's two names for an instance: ..._ar377_s2011-... and ..._id[377]_st[2011-...
_HARP_IN_FILE_NAME = r"(?i)(?:^(?=\d+\.)|(?<![a-z])harp(?:num)?[-_ ]?|_ar(?=\d+_s\d)|_id\[)(\d+)"


def with_prime_keys(table: Table) -> Table:
    """Return the table with its HARP numbers and times filled in, if it has no columns for them.

    Both can come from a column of JSOC's record names. The HARP number can also come from the name of the file.
    """
    if "HARPNUM" in table and has_times(table):
        return table
    for column, cells in table.frame.head(1).items():
        if re.search(_JSOC_RECORD_NAME, str(cells.tolist())):
            names = table.text(column)
            keys = names.str.extract(_JSOC_RECORD_NAME)
            harps = table.frame.get("HARPNUM", keys[0])
            return table.assign(record=names, HARPNUM=harps, T_REC=keys[1])
    in_name = re.search(_HARP_IN_FILE_NAME, PurePath(table.name).name)
    if "HARPNUM" in table or in_name is None:
        return table
    number = int(in_name[1])
    if not is_swan_sf(table):
        # The records must be those of one region, and the number must not be their year or their NOAA region.
        times = record_times(table)
        is_region = number > 10_000 and near_regions(pd.Series(str(number), times.index[:1]), times)
        if not times.is_unique or is_region or (times.dt.year == number).any():
            return table
        warn(
            f"{table.name}: there is no HARPNUM column, so the records are taken to be of HARP {number}, from "
            "the file's name. Add the column if that is wrong."
        )
    return table.assign(HARPNUM=number)


def has_times(table: Table) -> bool:
    """Tell whether a SHARP table has a column of times, either T_REC or a time in UTC."""
    return any(column in table for column in TIME_COLUMNS)


def is_swan_sf(table: Table) -> bool:
    """Tell whether a table comes from the SWAN-SF data set (Angryk et al. 2020), whose records are definitive."""
    return "IS_TMFI" in table and "XR_MAX" in table


def harp_numbers(table: Table) -> pd.Series:
    """Return the HARP number of each row, and refuse a table in which any row lacks one."""
    table.require(
        "HARPNUM", remedy="Each SHARP record needs its HARP number, so add that column to the file."
    )
    numbers = table.integers("HARPNUM")
    if numbers.isna().any():
        table.refuse("HARPNUM", numbers.isna(), "is missing. Fill in the HARP number, or remove the row.")
    return numbers.astype("int64")


def record_times(table: Table) -> pd.Series:
    """Return each record's time in UTC. JSOC's T_REC and T_OBS are TAI, unless their header or cells name a zone."""
    table = table if has_times(table) else table.dated("time")
    column = _time_column(table)
    cells = table.frame[column]
    if pd.api.types.is_string_dtype(cells) and cells.head(1000).str.match(_DOWNLOAD_DAY).any():
        table = table.assign(**{column: cells.str.replace(_DOWNLOAD_DAY, r"\1", regex=True)})
    name = table.header(column).upper()
    is_tai = column == "T_REC" or name in ("T_REC", "T_OBS")
    times = table.times(column, TAI) if is_tai else table.times(column)
    if (bad := ~times.between(pd.Timestamp("1990"), pd.Timestamp("2200"))).any():
        table.refuse(column, bad, "is not a time of observation. Correct it or remove the row.")
    if name in ("T_OBS", "DATE-OBS", "DATE_OBS", "DATE__OBS"):
        # An observation lies some seconds from its record's nominal time, T_REC. Duplicates and windows are found
        # by the nominal time, so the observation is moved there.
        nominal_times = tai_to_utc(times.dt.round(_JSOC_CADENCE))
        return times.mask((times - nominal_times).abs() < pd.Timedelta(minutes=2), nominal_times)
    return times


def _time_column(table: Table) -> str:
    """Return the name of the column that holds the time of observation, preferring one that the user chose."""
    present = [column for column in TIME_COLUMNS if column in table]
    chosen = [column for column in present if column in table.chosen]
    if present:
        return (chosen or present)[0]
    column = table.find("date_obs", "issue_time", "date")
    if column is None:
        raise InputError(
            f"{table.name}: there is no column T_REC or time. Each SHARP record needs its time of observation, "
            f"so add that column to the file.{table.offer('time')}"
        )
    if column == "DATE":
        raise InputError(
            f"{table.name}: the only time column is DATE, which at JSOC is when a record was processed, often "
            "weeks after it was observed. Download the records again with T_REC. Or, if DATE is the time of "
            f"observation, give {choice('time', repr('DATE'))}."
        )
    return column


def harp_starts(records: pd.DataFrame) -> np.ndarray:
    """Return True for the first record of each HARP, in a table of records that is sorted by HARP."""
    starts = np.arange(len(records)) == 0
    for column in HARP:
        values = records[column].array
        starts[1:] |= np.asarray(values[1:] != values[:-1])
    return starts
