"""Read SHARP keyword records into one clean table."""

from pathlib import Path

import numpy as np
import pandas as pd

from heliaster.core.progress import input_notes
from heliaster.errors import InputError, warn
from heliaster.flares.data.keywords import KEYWORDS, SIGNED_KEYWORDS
from heliaster.flares.data.noaa import region_lists
from heliaster.flares.data.series import series_of
from heliaster.flares.data.sources import Sources, each_source
from heliaster.flares.data.tai import tai_to_utc
from heliaster.tables import Columns, Table, read_table

COLUMNS: Columns = {
    "HARPNUM": ["harp", "harp_number"],
    "T_REC": ["true_time", "t_rec_tai"],
    "time": ["time_utc", "timestamp", "datetime", "date"],
    "NOAA_ARS": ["noaa_ar", "noaa"],
    "series": [],
    "record": [],
    "QUALITY": [],
    "LAT_FWT": ["latitude", "lat"],
    "LON_FWT": ["longitude", "lon"],
    "simulated": [],
} | {keyword: [] for keyword in KEYWORDS}
HARP = ["series", "harpnum"]
STEP = pd.Timedelta(minutes=96)
"""The cadence of the papers' records and images: every eighth of JSOC's."""

# Lower QUALITY bits are notes; JSOC's advice is to drop records with any of the upper sixteen.
_BAD_QUALITY = 0x10000
_RECORD_NAME = r"hmi\.sharp\w*[.\[](\d+)(?:\.|\]\[)([\d._:]+_TAI)"


def read_records(
    sources: Sources, *, series: str | None = None, harps: Sources | None = None, clean: bool = True
) -> pd.DataFrame:
    """Return the table of `flares.read_sharp`, without its images."""
    inputs = each_source(sources)
    tables = [
        read_table(source, COLUMNS)
        for source in [*inputs, *(each_source(harps) if harps is not None else [])]
    ]
    numberings = [table for table in tables if "NOAA_ARS" in table and not _keywords_of(table)]
    measured = [table for table in tables if len(table) and not any(table is other for other in numberings)]
    if not measured:
        raise InputError(f"{tables[0].name}: holds no SHARP keyword records. Check the file or the query.")
    name = measured[0].name + (f" and {len(measured) - 1} more" if len(measured) > 1 else "")
    records = pd.concat([_records(table, series) for table in measured], ignore_index=True)
    records, dropped = _tidy(records, clean)
    if records.empty:
        raise InputError(f"{name}: no record is usable ({_spell(dropped)}). Check the file or the query.")
    for numbering in numberings:
        records["noaa_ars"] = _numbered(records, numbering, series)
    _report(records, dropped, name)
    records.attrs = {"name": name, "dropped": dropped}
    return records


def _keywords_of(table: Table) -> list[str]:
    return [keyword for keyword in KEYWORDS if keyword in table]


def _records(table: Table, series: str | None) -> pd.DataFrame:
    if not _keywords_of(table):
        table.require("USFLUX", "TOTUSJH", remedy="Give a table of SHARP keywords.")
    table = _with_prime_keys(table)
    records = pd.DataFrame(
        {
            "series": series_of(table, series),
            "harpnum": harp_numbers(table),
            "time": record_times(table),
            "noaa_ars": region_lists(table, "NOAA_ARS") if "NOAA_ARS" in table else "",
        }
    )
    for keyword in _keywords_of(table):
        values = table.numbers(keyword)
        # Fill values such as -9999 are impossible for an unsigned quantity.
        records[keyword] = values.where(np.isfinite(values) & ((values >= 0) | (keyword in SIGNED_KEYWORDS)))
    for column in ("LAT_FWT", "LON_FWT"):
        if column in table:
            records[column] = table.numbers(column)
    if "simulated" in table:
        records["simulated"] = table.text("simulated").str.lower().isin(["true", "1", "1.0", "yes"])
    if "image" in table:
        records["image"] = table.text("image")
    if "QUALITY" in table:
        records["bad_quality"] = _bad_quality(table)
    return records


def _with_prime_keys(table: Table) -> Table:
    """Find HARPNUM and T_REC in a column of JSOC's record or file names, or the HARP in a name like 377.csv."""
    if "HARPNUM" in table:
        return table
    for column in table.frame:
        if table.frame[column].head(1).astype("str").str.contains(r"hmi\.sharp").all():
            names = table.text(column)
            keys = names.str.extract(_RECORD_NAME)
            return Table(table.name, table.frame.assign(record=names, HARPNUM=keys[0], T_REC=keys[1]))
    stem = Path(table.name).stem
    if stem.isdecimal() and record_times(table).is_unique:
        warn(f"{table.name}: no HARPNUM column, so the records are taken to be of HARP {stem}.")
        return Table(table.name, table.frame.assign(HARPNUM=stem))
    return table


def harp_numbers(table: Table) -> pd.Series:
    table.require("HARPNUM", remedy="Add it to the export.")
    numbers = table.integers("HARPNUM")
    if numbers.isna().any():
        table.refuse("HARPNUM", numbers.isna(), "is missing. Fill it in or remove the row.")
    return numbers.astype("int64")


def record_times(table: Table) -> pd.Series:
    """Return UTC. T_REC is TAI and any other time is UTC, unless the cells say otherwise."""
    column = "time" if "time" in table and "T_REC" not in table else "T_REC"
    table.require(column, remedy="Add it to the export.")
    cells = table.frame[column]
    if pd.api.types.is_string_dtype(cells):
        # Some exports put the day of the download before the record's own: 20250810_20250809_220000_TAI.
        table = Table(table.name, cells.str.replace(r"^\d{8}_(\d{8}_)", r"\1", regex=True).to_frame())
    times = table.times(column)
    if (bad := ~times.between(pd.Timestamp("1990"), pd.Timestamp("2200"))).any():
        table.refuse(column, bad, "is not a time of observation. Correct it or remove the row.")
    if pd.api.types.is_datetime64_any_dtype(cells):
        return tai_to_utc(times) if column == "T_REC" and cells.dt.tz is None else times
    text = table.text(column).str.upper()
    says_utc = text.str.contains(r"(?:Z|UTC?|:\d\d ?[-+]\d\d:?\d\d)$")
    return times.mask(text.str.endswith("TAI") | (~says_utc & (column == "T_REC")), tai_to_utc(times))


def _bad_quality(table: Table) -> np.ndarray:
    codes, cells = pd.factorize(table.text("QUALITY").fillna("0").str.lower().str.removesuffix(".0"))
    readable = np.asarray(cells.str.fullmatch(r"0x[0-9a-f]{1,8}|-?[0-9]{1,10}"))
    if not readable.all():
        table.refuse("QUALITY", ~readable[codes], "is not a number. Write it like 0x00010000.")
    values = [int(cell, 16 if cell.startswith("0x") else 10) for cell in cells]
    return np.array([not 0 <= value < _BAD_QUALITY for value in values])[codes]


def _tidy(records: pd.DataFrame, clean: bool) -> tuple[pd.DataFrame, dict[str, int]]:
    """Sort the records and drop the unusable ones, each counted under its first fault."""
    if "simulated" in records:
        records["simulated"] = records["simulated"].eq(True)
    bad_quality = records.pop("bad_quality").eq(True) if "bad_quality" in records else False
    faults = {
        "bad QUALITY": bad_quality,
        "no values": records.filter(list(KEYWORDS)).isna().all(axis=1),
        "zero flux": records.filter(["USFLUX", "TOTUSJZ"]).eq(0).any(axis=1),
    }
    keep, dropped = np.ones(len(records), bool), {}
    for cause, faulty in faults.items() if clean else ():
        dropped[cause] = int((keep & faulty).sum())
        keep &= ~np.asarray(faulty)
    rows = np.flatnonzero(keep)
    keys = [
        records["time"].to_numpy(),
        records["harpnum"].to_numpy(),
        pd.factorize(records["series"], sort=True)[0],
    ]
    rows = rows[np.lexsort([key[rows] for key in keys])]
    # Of a repeated record the last one given stands, as JSOC's latest version does.
    last = np.ones(len(rows), bool)
    last[:-1] = np.any([key[rows[1:]] != key[rows[:-1]] for key in keys], axis=0)
    dropped["duplicate"] = int((~last).sum())
    return records.take(rows[last]).reset_index(drop=True), {cause: n for cause, n in dropped.items() if n}


def _numbered(records: pd.DataFrame, table: Table, series: str | None) -> pd.Series:
    """Fill empty `noaa_ars` from a HARP-to-NOAA table of the same series."""
    timed = "T_REC" in table
    numbering = pd.DataFrame(
        {
            # Only definitive numbers hold for a HARP's whole life.
            "series": series_of(table, series if timed else "definitive"),
            "harpnum": harp_numbers(table),
            "time": record_times(table) if timed else pd.Timestamp(0),
            "noaa_ars": region_lists(table, "NOAA_ARS"),
        }
    ).astype({"time": records["time"].dtype})
    if not numbering["series"].isin(records["series"].unique()).any():
        warn(f"{table.name}: not used, because its HARP numbers are of the other series.")
    # A record stands until the next one, so it takes the last numbering made before that.
    stands_until = records.groupby(HARP)["time"].shift(-1).fillna(records["time"] + pd.Timedelta(days=1))
    queries = records[HARP].assign(time=stands_until).sort_values("time")
    found = pd.merge_asof(
        queries, numbering.sort_values("time"), on="time", by=HARP, allow_exact_matches=False
    )
    own = records["noaa_ars"]
    return own.mask(own == "", found["noaa_ars"].fillna("").set_axis(queries.index))


def harp_starts(records: pd.DataFrame) -> np.ndarray:
    """Mark the first record of each HARP."""
    return (records[HARP] != records[HARP].shift()).any(axis=1).to_numpy()


def _report(records: pd.DataFrame, dropped: dict[str, int], name: str) -> None:
    first = harp_starts(records)
    gaps = (~first & (records["time"].diff() > pd.Timedelta(minutes=100))).sum()
    input_notes.info(
        f"{name}: {len(records):,} records of {first.sum():,} HARPs, {(records['noaa_ars'] == '').sum():,} "
        f"with no NOAA number; {gaps:,} gaps over 96 minutes; dropped {_spell(dropped)}."
    )


def _spell(dropped: dict[str, int]) -> str:
    return ", ".join(f"{count:,} {cause}" for cause, count in dropped.items()) or "none"
