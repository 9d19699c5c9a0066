"""The inputs of a flare forecast, and the functions that read them from the user's files."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

import pandas as pd

from heliaster.errors import refuse_without_effect
from heliaster.flares.data.events import EventSources, FlareInProgress, FlareList, read_events
from heliaster.flares.data.events.classes import MODERN, check_scale
from heliaster.flares.data.events.coverage import Covers, split_covers
from heliaster.flares.data.sharp import read_records
from heliaster.flares.data.sources import Sources, each_source
from heliaster.flares.data.summaries import ISSUED_AFTER, read_summaries
from heliaster.tables import ColumnChoices, PerFile, reading_choices

INPUTS = ("sharp", "summaries", "flares")
"""The names of the three inputs of a forecast: SHARP records, region summaries and the flare list."""

_LONGEST_HARP_LIFE = pd.Timedelta(days=30)


@dataclass(frozen=True, repr=False)
class Inputs:
    """The observations from which flares are forecast: SHARP records, region summaries and a flare list.

    Any of the three may be None. They come from the user's files, or from the archives in a live forecast.

    Attributes
    ----------
    records, summaries, flares
        The results of `read_sharp`, `read_summaries` and `read_events`.
    scale
        The GOES scale on which flare classes are judged: "modern" for today's, or "listed" for the list's own.
    swpc
        SWPC's own full-disk forecasts. The outlook shows them for comparison, and no method uses them.
    origins, problems
        Text that says where each input came from, and what went wrong in fetching it. The keys are "sharp",
        "summaries", "flares" and "swpc".
    current_harps
        The HARPs that JSOC lists at its latest time, with the columns `harpnum`, `noaa_ars` and `problem`, which
        says why a HARP's records could not be fetched.
    late_since
        The time since which SWPC's edited flare list has fallen behind, so that later flares have no region yet.
        It is None if the list is up to date.
    in_progress
        The flare that is going on at the issue time of a live forecast, if there is one.
    region_images
        The magnetograms of NOAA regions in time order, with the columns `image` (the file's location), `noaa_ars`
        and `time`. The magnetograms of HARPs are in the column `image` of `records`.
    """

    records: pd.DataFrame | None = None
    summaries: pd.DataFrame | None = None
    flares: FlareList | None = None
    scale: str = MODERN
    swpc: pd.DataFrame | None = None
    origins: Mapping[str, str] = field(default_factory=dict)
    problems: Mapping[str, str] = field(default_factory=dict)
    current_harps: pd.DataFrame | None = None
    late_since: pd.Timestamp | None = None
    in_progress: FlareInProgress | None = None
    region_images: pd.DataFrame | None = None

    def __post_init__(self) -> None:
        check_scale(self.scale)

    def __repr__(self) -> str:
        return f"<Inputs: {', '.join(self.given) or 'none'}>"

    @property
    def given(self) -> tuple[str, ...]:
        """The names of the inputs that are present, from "sharp", "summaries" and "flares"."""
        parts = (self.records, self.summaries, self.flares)
        return tuple(name for name, part in zip(INPUTS, parts, strict=True) if part is not None)

    def only(self, names: Collection[str]) -> Self:
        """Return a copy that has only the named inputs, from "sharp", "summaries" and "flares"."""
        return replace(
            self,
            records=self.records if "sharp" in names else None,
            summaries=self.summaries if "summaries" in names else None,
            flares=self.flares if "flares" in names else None,
        )

    def until(self, time: pd.Timestamp) -> Self:
        """Return a copy without the SHARP records, region summaries and flares that became known after `time`."""
        records, summaries, flares = self.records, self.summaries, self.flares
        if records is not None:
            records = records[records["time"] <= time].reset_index(drop=True)
        if summaries is not None:
            summaries = summaries[summaries["valid"] + ISSUED_AFTER <= time]
        if flares is not None:
            flares = flares.until(time)
        return replace(self, records=records, summaries=summaries, flares=flares)

    def since(self, time: pd.Timestamp) -> Self:
        """Return a copy without the SHARP records from over 30 days before `time`, which no later forecast needs."""
        if self.records is None:
            return self
        recent = self.records[self.records["time"] > time - _LONGEST_HARP_LIFE]
        return replace(self, records=recent.reset_index(drop=True) if len(recent) else None)

    def times(self) -> dict[str, pd.Series]:
        """Return the time at which each record, summary and flare became known, in a dict by the name of the input.

        Inputs that are missing or empty are left out.
        """
        times = {
            "sharp": None if self.records is None else self.records["time"],
            "summaries": None if self.summaries is None else self.summaries["valid"] + ISSUED_AFTER,
            "flares": None if self.flares is None else pd.Series(self.flares.known_at),
        }
        return {name: known for name, known in times.items() if known is not None and len(known)}


def read_inputs(
    sharp: Sources | None = None,
    events: EventSources | None = None,
    summaries: Sources | None = None,
    *,
    scale: str = MODERN,
    series: str | None = None,
    harps: Sources | None = None,
    images: Sources | None = None,
    reprocessed: bool = False,
    covers: Covers = None,
    columns: ColumnChoices = None,
    timezone: PerFile = None,
    time_format: PerFile = None,
) -> Inputs:
    """Read the SHARP records, flare list and region summaries that are given, into one `Inputs`.

    `flares.train` describes the arguments.
    """
    if sharp is None:
        refuse_without_effect("no SHARP records are given", series=series, harps=harps)
    if events is None:
        refuse_without_effect("no flare list is given", reprocessed=reprocessed)
    covers_flares, covers_summaries = split_covers(covers, events is not None, summaries is not None)
    records = summary_table = flares = region_images = None
    with reading_choices(columns, timezone, time_format) as choices:
        if sharp is not None:
            records = read_sharp(sharp, series=series, harps=harps, columns=choices)
        if images is not None:
            from heliaster.flares.images.index import read_images

            records, region_images = read_images(records, images, choices)
        if summaries is not None:
            summary_table = read_summaries(summaries, covers=covers_summaries, columns=choices)
        if events is not None:
            flares = read_events(events, reprocessed=reprocessed, covers=covers_flares, columns=choices)
    return Inputs(records, summary_table, flares, scale, region_images=region_images)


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
    """Read SHARP keyword records into one clean table, sorted by HARP and time.

    Parameters
    ----------
    sources
        One or more CSV or Parquet files, JSON replies from JSOC, folders of these, or DataFrames. The returned
        table is itself a valid input.
    series
        "nrt" (near-real-time) or "definitive", for files that do not say which SHARP series they hold.
    harps
        A table of HARPs and their NOAA regions, for records that have no column NOAA_ARS. This may be JSOC's
        all_harps_with_noaa_ars.txt, or a JSOC reply for an `mharp` series. It may also be one of the `sources`.
    images
        Magnetograms of the records, as files, folders, zip files or index tables. Their locations become the
        column `image`.
    clean
        Whether to drop the records that have no values, zero flux or a bad QUALITY flag.
    columns
        The table's header for each standard column that is not recognised, such as {"time": "t_end"}.
    timezone
        The time zone of times that state none, such as "Asia/Tokyo". The default is TAI for JSOC's T_REC and
        T_OBS, and otherwise UTC.
    time_format
        The format of the times where it is ambiguous, such as "%d/%m/%Y %H:%M".

    Returns
    -------
    pandas.DataFrame
        One row for each record, sorted by `series`, `harpnum` and `time` (UTC). `noaa_ars` lists the HARP's NOAA
        regions, such as "13664,13668", or is "". The keywords are in JSOC's units. `LAT_FWT` and `LON_FWT` are
        the position in degrees, north and west positive, if the input gives one. Every other column of numbers is
        kept under its own name. `attrs["dropped"]` counts the records that were left out, by cause.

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
        if images is None:
            return records
        from heliaster.flares.images.index import attach_images

        return attach_images(records, images, choices)


def _as_table(source: Path | pd.DataFrame) -> Path | pd.DataFrame:
    """Read a parameter file of the SOLAR-STORM2 data set, which has no header. Return any other source unchanged."""
    if not (isinstance(source, Path) and "para_input" in source.name):
        return source
    from heliaster.flares.images.solar_storm2 import read_solar_storm2

    return read_solar_storm2(source)
