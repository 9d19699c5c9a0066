"""What a SHARP table's columns are called, and which HARP and time each row is of."""

import re
from pathlib import PurePath

import numpy as np
import pandas as pd

from heliaster.errors import InputError, warn
from heliaster.flares.data.keywords import KEYWORDS
from heliaster.tables import Columns, Table, choice
from heliaster.tables.columns import loose_key
from heliaster.tables.zones import TAI, UTC, tai_to_utc

COLUMNS: Columns = {
    "HARPNUM": ["harp", "harp_number", "harp_id", "harp_no", "arpnum", "sharp_num", "sharp_number"],
    "T_REC": ["true_time", "t_obs"],
    "time": ["timestamp", "datetime"],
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
HARP = ["series", "harpnum"]
STEP = pd.Timedelta(minutes=96)
"""The cadence of the papers' records and images: every eighth of JSOC's."""

_RECORD_NAME = r"hmi\.sharp\w*[.\[](\d+)(?:\.|\]\[)([\d._:]+_TAI)"
# 377.csv, or SWAN-SF's M1.0@265:Primary_ar115_s2010-08-06T06:36:00_e2010-08-06T18:24:00.csv
_HARP_IN_NAME = r"(?i)^(\d+)\.|harp(?:num)?[-_ ]?(\d+)\D|_ar(\d+)_s\d{4}-"
_TWO_DAYS = r"^\d{8}_(\d{8}_)"
_JSOC_CADENCE = "12min"


def with_prime_keys(table: Table) -> Table:
    """Find HARPNUM and T_REC in a column of JSOC's record or file names, or the HARP in the file's own name."""
    keyed = ("HARPNUM" in table or is_swan_sf(table)) and has_times(table)
    first_row = {} if keyed else table.frame.head(1).to_dict("list")
    for column, cells in first_row.items():
        if "hmi.sharp" in str(cells):
            keys = table.text(column).str.extract(_RECORD_NAME)
            return table.taking("record", column).assign(HARPNUM=keys[0], T_REC=keys[1])
    table = _with_time(table)
    named = "HARPNUM" not in table and re.search(
        _HARP_IN_NAME, PurePath(table.name).name.replace("sharp", "")
    )
    harp = int("".join(named.groups(""))) if named else None
    if named and is_swan_sf(table):
        return table.assign(HARPNUM=harp)
    if named and record_times(table).is_unique:
        warn(f"{table.name}: no HARPNUM column, so the records are taken to be of HARP {harp}.")
        return table.assign(HARPNUM=harp)
    return table


def has_times(table: Table) -> bool:
    return "T_REC" in table or "time" in table


def _with_time(table: Table) -> Table:
    if has_times(table):
        return table
    column = table.find("date_obs", "obs_time", "time_obs", "utc", "tai", "时间", "date")
    return table.taking("time", column) if column else table.dated("time")


def is_swan_sf(table: Table) -> bool:
    """Tell whether a table is of SWAN-SF (Angryk et al. 2020), which was made from the definitive series."""
    return "IS_TMFI" in table and "XR_MAX" in table


def harp_numbers(table: Table) -> pd.Series:
    table.require("HARPNUM", remedy="Add it to the export.")
    numbers = table.integers("HARPNUM")
    if numbers.isna().any():
        table.refuse("HARPNUM", numbers.isna(), "is missing. Fill it in or remove the row.")
    return numbers.astype("int64")


def record_times(table: Table) -> pd.Series:
    """Return UTC. T_REC and T_OBS are TAI and any other time is UTC, unless its header or cells say otherwise."""
    table = _with_time(table)
    column = "time" if "time" in table and ("T_REC" not in table or "time" in table.chosen) else "T_REC"
    if column not in table:
        raise InputError(f"{table.name}: no column T_REC or time. Add it to the export.{table.offer('time')}")
    cells, name = table.frame[column], loose_key(table.header(column))
    if pd.api.types.is_string_dtype(cells):
        if table.header(column) == "DATE" and not table.chosen and cells.str.contains(r"T.*Z$").all():
            raise InputError(
                f"{table.name}: JSOC's DATE is when a record was processed, often weeks after it was observed. "
                f"Export T_REC, or if DATE is the time of observation, give {choice('time', repr('DATE'))}."
            )
        # Some exports put the day of the download before the record's own: 20250810_20250809_220000_TAI.
        if cells.str.match(_TWO_DAYS).any():
            table = table.assign(**{column: cells.str.replace(_TWO_DAYS, r"\1", regex=True)})
    if name == "trec" and table.counts_seconds(column):
        raise InputError(
            f"{table.name}: T_REC is a count of seconds, which JSOC starts in 1977, SolarSoft in 1979 and Unix in "
            "1970. Export it as text, like 2024.05.08_10:00:00_TAI."
        )
    times = table.times(column, TAI if column == "T_REC" or name in ("trec", "tobs") else UTC)
    if (bad := ~times.between(pd.Timestamp("1990"), pd.Timestamp("2200"))).any():
        table.refuse(column, bad, "is not a time of observation. Correct it or remove the row.")
    if name in ("tobs", "dateobs"):
        # These lie some seconds from the record's slot, which is what windows and duplicates go by.
        slots = tai_to_utc(times.dt.round(_JSOC_CADENCE))
        return times.mask((times - slots).abs() < pd.Timedelta(minutes=2), slots)
    return times


def harp_starts(records: pd.DataFrame) -> np.ndarray:
    """Mark the first record of each HARP."""
    return (records[HARP] != records[HARP].shift()).any(axis=1).to_numpy()
