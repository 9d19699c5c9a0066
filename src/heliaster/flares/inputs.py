"""The inputs as every command takes them: records with their magnetograms, and nothing after a given time."""

from pathlib import Path

import pandas as pd

from heliaster.errors import InputError, refuse_without_effect
from heliaster.flares.data.events import EventSources, FlareList, read_events
from heliaster.flares.data.events.coverage import Covers, split_covers
from heliaster.flares.data.sharp import read_records
from heliaster.flares.data.sources import Sources, each_source
from heliaster.flares.data.summaries import read_summaries
from heliaster.flares.features.observed import Observed
from heliaster.flares.images.index import attach_images
from heliaster.flares.images.solar_storm2 import read_solar_storm2
from heliaster.tables import ColumnChoices, PerFile, TimeLike, iso, parse_time, reading_choices


def read_sharp(
    sources: Sources,
    *,
    series: str | None = None,
    harps: Sources | None = None,
    images: Sources | None = None,
    clean: bool = True,
    columns: ColumnChoices = None,
    timezone: PerFile = None,
    time_format: PerFile = None,
) -> pd.DataFrame:
    """Read SHARP records from CSV, Parquet, JSOC replies, folders of them or DataFrames.

    Parameters
    ----------
    series : "nrt" or "definitive", for inputs that do not say which they are.
    harps : JSOC's HARP-to-NOAA file or an `mharp` reply, for records with no NOAA_ARS of their own.
        These may also stand among `sources`.
    images : magnetograms, as files, folders, zip files or index tables. They give the column `image`.
    clean : drop records with zero flux or bad QUALITY.
    columns : a table's own column for a role, such as {"time": "t_end"}.
    timezone, time_format : the zone and the spelling of a table's times, such as "Asia/Tokyo" and "%d/%m/%Y %H:%M".

    Returns
    -------
    One row a record, sorted by `series`, `harpnum` and `time` (UTC), with `noaa_ars` ("13664,13668" or ""),
    the keywords in JSOC's units, and `LAT_FWT` and `LON_FWT` (degrees, west positive) where given.
    Every other column of numbers is kept under its own name.
    Such a table is itself a valid input. Its `attrs["dropped"]` counts what was left out, by cause.

    Examples
    --------
    >>> records = read_sharp("demo/flares/simulated_sharp.csv")
    >>> records[["series", "harpnum", "time", "noaa_ars"]].head(1)
      series  harpnum                time noaa_ars
    0    nrt    90001 2030-12-31 23:59:23    29001
    """
    tables = [_as_table(source) for source in each_source(sources)]
    with reading_choices(columns, timezone, time_format) as choices:
        records = read_records(tables, series=series, harps=harps, clean=clean, choices=choices)
        return records if images is None else attach_images(records, images, choices)


def read_observed(
    sharp: Sources | None,
    events: EventSources | None,
    summaries: Sources | None,
    *,
    series: str | None = None,
    harps: Sources | None = None,
    images: Sources | None = None,
    reprocessed: bool = False,
    covers: Covers = None,
    columns: ColumnChoices = None,
    timezone: PerFile = None,
    time_format: PerFile = None,
) -> Observed:
    """Read whichever of the three inputs are given. See `flares.forecast`."""
    if sharp is None:
        refuse_without_effect("no SHARP records are given", series=series, harps=harps, images=images)
    if events is None:
        refuse_without_effect("no flare list is given", reprocessed=reprocessed)
    if sharp is None and events is None and summaries is None:
        raise InputError(
            "A range of times needs files: `sharp=`, `summaries=` or both. `heliaster flares fetch` downloads them."
        )
    of_flares, of_summaries = split_covers(covers, events is not None, summaries is not None)
    with reading_choices(columns, timezone, time_format) as choices:
        return Observed(
            None
            if sharp is None
            else read_sharp(sharp, series=series, harps=harps, images=images, columns=choices),
            None if summaries is None else read_summaries(summaries, covers=of_summaries, columns=choices),
            None
            if events is None
            else read_events(events, reprocessed=reprocessed, covers=of_flares, columns=choices),
        )


def _as_table(source: Path | pd.DataFrame) -> Path | pd.DataFrame:
    """SOLAR-STORM2's parameter files have no header."""
    return read_solar_storm2(source) if isinstance(source, Path) and "para_input" in source.name else source


def known_until(
    records: pd.DataFrame, flares: FlareList, until: TimeLike | None
) -> tuple[pd.DataFrame, FlareList]:
    """Leave out the records and flares after `until`, if it is given."""
    if until is None:
        return records, flares
    last = parse_time(until, "`until=`")
    earlier = records[records["time"] <= last].reset_index(drop=True)
    if earlier.empty:
        raise InputError(f"{records.attrs['name']}: no record before {iso(last)}. Choose a later `until=`.")
    return earlier, flares.until(last)
