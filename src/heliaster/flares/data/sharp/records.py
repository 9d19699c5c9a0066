"""Read SHARP keyword records into one clean table."""

import numpy as np
import pandas as pd

from heliaster.core.progress import input_notes
from heliaster.core.wording import counted
from heliaster.errors import InputError, warn
from heliaster.flares.data.keywords import KEYWORDS, SIGNED_KEYWORDS
from heliaster.flares.data.noaa import region_lists, with_regions
from heliaster.flares.data.series import DEFINITIVE, series_of
from heliaster.flares.data.sharp.keys import (
    COLUMNS,
    HARP,
    harp_numbers,
    harp_starts,
    is_swan_sf,
    record_times,
    with_prime_keys,
)
from heliaster.flares.data.sharp.numbering import with_noaa_numbers
from heliaster.flares.data.sharp.positions import read_positions
from heliaster.flares.data.sharp.units import check_proportions, check_sizes
from heliaster.flares.data.sources import Sources, each_source
from heliaster.tables import Choices, Table, read_table

# Lower QUALITY bits are notes; JSOC's advice is to drop records with any of the upper sixteen.
_BAD_QUALITY = 0x10000
_ROWS_INSPECTED = 1000
_LIKE_A_NUMBER = r"\W?[\d.,][^A-Za-z:/_-]*([eE][-+]?\d+)?[-)]?"
_BOOKKEEPING_COLUMNS = [
    *HARP,
    "time",
    "noaa_ars",
    "next_noaa_ars",
    "renumbered_at",
    "simulated",
    "image",
    "bad_quality",
]


def read_records(
    sources: Sources,
    *,
    series: str | None = None,
    harps: Sources | None = None,
    clean: bool = True,
    choices: Choices,
) -> pd.DataFrame:
    """Read SHARP records from files or DataFrames. `flares.read_sharp` describes the arguments and the result."""
    numbers = [*KEYWORDS, "LAT_FWT", "LON_FWT"]
    tables = [read_table(source, COLUMNS, choices, numbers=numbers) for source in each_source(sources)]
    return records_of(tables, series=series, harps=harps, clean=clean)


def records_of(
    tables: list[Table], *, series: str | None = None, harps: Sources | None = None, clean: bool = True
) -> pd.DataFrame:
    """Clean and merge SHARP tables that `read_table` has already read, into the table that `read_sharp` returns."""
    # Among tables of keywords, a table that has NOAA numbers and no keyword is a HARP-to-NOAA table.
    any_keywords = any(map(_keywords_of, tables))
    numberings = [
        table for table in tables if any_keywords and "NOAA_ARS" in table and not _keywords_of(table)
    ]
    measured = [table for table in tables if len(table) and not any(table is other for other in numberings)]
    if not measured:
        raise InputError(
            f"{tables[0].name}: the file holds no SHARP keyword records. Check the file, or the JSOC query "
            "that made it."
        )
    for source in [] if harps is None else each_source(harps):
        numberings.append(read_table(source, COLUMNS, tables[0].choices))
        numberings[-1].require("NOAA_ARS", remedy="Give a table of HARPs and their NOAA regions.")
    name = measured[0].name + (f" and {len(measured) - 1} more" if len(measured) > 1 else "")
    parts = [_standard_records(table, series, seek_regions=not numberings) for table in measured]
    records = pd.concat(parts, ignore_index=True)
    usable, dropped = _without_faults(records, clean)
    records = records.take(_sorted_rows(records, usable)).reset_index(drop=True)
    records = records.drop(columns="bad_quality", errors="ignore")
    if "simulated" in records:
        records["simulated"] = records["simulated"].eq(True)
    dropped["duplicate"] = int(usable.sum()) - len(records)
    dropped = {cause: count for cause, count in dropped.items() if count}
    if records.empty:
        raise InputError(
            f"{name}: no record is usable, because all were left out ({_counts_in_words(dropped)}). Check the "
            "file, or the JSOC query that made it."
        )
    if numberings:
        records = with_noaa_numbers(records, numberings, series)
    elif not any("NOAA_ARS" in table for table in measured) and (records["noaa_ars"] == "").all():
        input_notes.info(
            f"{name}: there is no column of NOAA regions, so no flare can be matched to these "
            f"records.{measured[0].offer('NOAA_ARS')}"
        )
    _report(records, dropped, name)
    records.attrs = {"name": name, "dropped": dropped}
    return records


def _keywords_of(table: Table) -> list[str]:
    """Return the names of the SHARP keywords that a table has."""
    return [keyword for keyword in KEYWORDS if keyword in table]


def _standard_records(table: Table, series: str | None, seek_regions: bool) -> pd.DataFrame:
    """Convert one SHARP table to the standard columns, and check its units and times.

    With `seek_regions`, a column of NOAA regions that has an unknown header is looked for by its values.
    """
    keywords = table.numbers_of(_keywords_of(table))
    check_sizes(keywords, table.name)
    table = with_prime_keys(table)
    harpnum, times = harp_numbers(table), record_times(table)
    if seek_regions and table.headers.get("NOAA_ARS", "").upper() != "NOAA_ARS" and not is_swan_sf(table):
        table = with_regions(table, "NOAA_ARS", times)
    own = _own_columns(table)
    if not keywords and not own:
        table.require("USFLUX", "TOTUSJH", remedy="Give a table of SHARP keywords.")
    columns = {
        "series": series_of(table, series or (DEFINITIVE if is_swan_sf(table) else None)),
        "harpnum": harpnum,
        "time": times,
        "noaa_ars": region_lists(table, "NOAA_ARS", times) if "NOAA_ARS" in table else "",
    }
    for keyword, values in keywords.items():
        # Fill values such as -9999 are impossible for an unsigned quantity.
        raw = values.to_numpy()
        possible = np.isfinite(raw) & ((raw >= 0) | (keyword in SIGNED_KEYWORDS))
        columns[keyword] = values if possible.all() else values.where(possible)
    columns |= read_positions(table, harpnum, times)
    if "simulated" in table:
        columns["simulated"] = table.booleans("simulated")
    if "image" in table:
        columns["image"] = table.text("image")
    if "QUALITY" in table:
        columns["bad_quality"] = _bad_quality(table)
    if "next_noaa_ars" in table and "renumbered_at" in table:
        columns["next_noaa_ars"] = region_lists(table, "next_noaa_ars")
        columns["renumbered_at"] = table.times("renumbered_at")
    columns |= {name: values for name, values in own.items() if name not in columns}
    records = pd.DataFrame(columns, copy=False)
    check_proportions(records, table.name)
    _check_clock(records, table.name)
    return records


def _check_clock(records: pd.DataFrame, name: str) -> None:
    """Refuse records that have a date and no time of day, because a whole day's records would pass for duplicates."""
    first_records = records.head(_ROWS_INSPECTED)
    # Midnight in TAI is 23:59 in UTC, so a minute is added, and both 00:00 and 00:01 count as midnight.
    minutes = (first_records["time"].to_numpy() + np.timedelta64(1, "m")).astype("datetime64[m]")
    minute_of_day = minutes.astype(np.int64) % (24 * 60)
    if (minute_of_day > 1).any():
        return
    distinct = first_records.filter([*HARP, "time", *KEYWORDS]).drop_duplicates()
    if distinct.duplicated([*HARP, "time"]).mean() > 0.6:
        raise InputError(
            f"{name}: the file gives each record's day, but no time of day. Save T_REC in full, like "
            "2024.05.08_01:36:00_TAI."
        )


def _own_columns(table: Table) -> dict[str, pd.Series]:
    """Return the table's other columns of numbers or of true and false, such as TOTBSQ, which may serve as features."""
    own = {}
    first_rows = table.where(slice(_ROWS_INSPECTED))
    for column in table.unused:
        values = table.plain_numbers(column)
        cells = first_rows.text(column).dropna()
        if values is None and cells.str.fullmatch("(?i)true|false").mean() == 1:
            values = table.booleans(column).astype("float64").where(table.text(column).notna())
        elif values is None and cells.str.fullmatch(_LIKE_A_NUMBER).mean() > 0.9:
            try:
                values = table.numbers(column)
            except InputError as error:
                warn(f"{error} The column is left out.")
        if values is not None:
            own[column] = values.mask(np.isinf(values)) if np.isinf(values.to_numpy()).any() else values
    return own


def _bad_quality(table: Table) -> np.ndarray:
    """Return True for each record whose QUALITY has one of the upper 16 bits set, which JSOC advises against using."""
    codes, cells = pd.factorize(table.text("QUALITY").fillna("0").str.lower().str.removesuffix(".0"))
    readable = np.asarray(cells.str.fullmatch(r"0x[0-9a-f]{1,8}|-?[0-9]{1,10}"))
    if not readable.all():
        table.refuse("QUALITY", ~readable[codes], "is not a number. Write it like 0x00010000.")
    values = [int(cell, 16 if cell.startswith("0x") else 10) for cell in cells]
    return np.array([not 0 <= value < _BAD_QUALITY for value in values])[codes]


def _without_faults(records: pd.DataFrame, clean: bool) -> tuple[np.ndarray, dict[str, int]]:
    """Return a mask of the usable records, and the number of unusable records for each cause.

    A record with several faults counts under the first. If `clean` is false, every record is usable.
    """
    faults = {
        "bad QUALITY": records["bad_quality"].eq(True) if "bad_quality" in records else False,
        "no values": _measurements(records).isna().all(axis=1),
        "zero flux": records.filter(["USFLUX", "TOTUSJZ"]).eq(0).any(axis=1),
    }
    usable, dropped = np.ones(len(records), bool), {}
    for cause, faulty in faults.items() if clean else ():
        dropped[cause] = int((usable & faulty).sum())
        usable &= ~np.asarray(faulty)
    return usable, dropped


def _sorted_rows(records: pd.DataFrame, usable: np.ndarray) -> np.ndarray:
    """Return the row positions of the usable records, sorted by series, HARP and time, without duplicates.

    Of a repeated record only the last is kept, as JSOC keeps its latest version.
    """
    series = pd.factorize(records["series"], sort=True)[0]
    keys = [records["time"].to_numpy(), records["harpnum"].to_numpy(), series]
    rows = np.lexsort(keys)
    rows = rows[usable[rows]]
    repeated = np.flatnonzero(np.all([np.diff(key[rows].astype(np.int64)) == 0 for key in keys], axis=0))
    earlier = _measurements(records.take(rows[repeated])).to_numpy(np.float64)
    later = _measurements(records.take(rows[repeated + 1])).to_numpy(np.float64)
    differs = ~np.isclose(earlier, later, rtol=1e-3, equal_nan=True)
    conflicts = differs.any(axis=1).sum()
    if conflicts:
        warn(
            f"Found {counted(conflicts, 'SHARP record')} given twice with different values, for the same HARP "
            "and time. The values given last are used."
        )
    return np.delete(rows, repeated)


def _measurements(records: pd.DataFrame) -> pd.DataFrame:
    """Return the columns of SHARP keywords or, if the records have none, the user's own columns of numbers."""
    keywords = records.filter(list(KEYWORDS))
    return keywords if len(keywords.columns) else records.drop(columns=_BOOKKEEPING_COLUMNS, errors="ignore")


def _report(records: pd.DataFrame, dropped: dict[str, int], name: str) -> None:
    """Log how many SHARP records were read, and tell the user how many were left out and why."""
    first = harp_starts(records)
    gaps = (~first & (records["time"].diff() > pd.Timedelta(minutes=100))).sum()
    unnumbered = (records["noaa_ars"] == "").sum()
    input_notes.debug(
        f"{name}: read {counted(len(records), 'record')} of {counted(first.sum(), 'HARP')}, with "
        f"{counted(gaps, 'gap')} of over 96 minutes. Of these records, {unnumbered:,} have no NOAA number."
    )
    if dropped:
        input_notes.info(
            f"{name}: left out {counted(sum(dropped.values()), 'record')} ({_counts_in_words(dropped)})."
        )


def _counts_in_words(dropped: dict[str, int]) -> str:
    """Return the counts of dropped records for a message, such as "3 with zero flux, 2 given twice"."""
    phrases = [
        f"{count:,} given twice" if cause == "duplicate" else f"{count:,} with {cause}"
        for cause, count in dropped.items()
    ]
    return ", ".join(phrases)
