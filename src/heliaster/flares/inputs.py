"""The one object that holds what is known of the Sun, and how the user's files are read into it."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

import pandas as pd

from heliaster.errors import InputError, refuse_without_effect
from heliaster.flares.data.events import EventSources, FlareInProgress, FlareList, read_events
from heliaster.flares.data.events.classes import LISTED, MODERN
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
    """SHARP records, region summaries and flares, from files or from the archives. Any of them may be missing.

    Attributes
    ----------
    records, summaries, flares : as from `read_sharp`, `read_summaries` and `read_events`.
    scale : the GOES scale on which labels judge the flares: today's ("modern"), or as they were "listed".
    swpc : SWPC's own full-disk forecasts, which the outlook shows. No method sees them.
    origins, problems : where each input came from, and what went wrong with it. The keys are those of `INPUTS`,
        and "swpc".
    current_harps : the HARPs in JSOC's newest frame: `harpnum`, `noaa_ars`, and any `problem` with their records.
    late_since : the time from which the flares have no region yet, if SWPC's edited list lags.
    in_progress : the flare that is going on at the issue time of a live run, if there is one.
    region_images : the `image` (a location), `noaa_ars` and `time` of each image of a NOAA region, in time order.
        The images of HARPs are in the records' column `image`.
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
        if self.scale not in (MODERN, LISTED):
            raise InputError(f"There is no scale {self.scale!r}. Choose {MODERN} or {LISTED}.")

    def __repr__(self) -> str:
        return f"<Inputs: {', '.join(self.given) or 'none'}>"

    @property
    def given(self) -> tuple[str, ...]:
        """The names of the `INPUTS` that are present."""
        parts = (self.records, self.summaries, self.flares)
        return tuple(name for name, part in zip(INPUTS, parts, strict=True) if part is not None)

    def only(self, names: Collection[str]) -> Self:
        """Keep only the named `INPUTS`."""
        return replace(
            self,
            records=self.records if "sharp" in names else None,
            summaries=self.summaries if "summaries" in names else None,
            flares=self.flares if "flares" in names else None,
        )

    def until(self, time: pd.Timestamp) -> Self:
        """Leave out the records, summaries and flares that came after `time`."""
        records, summaries, flares = self.records, self.summaries, self.flares
        if records is not None:
            records = records[records["time"] <= time].reset_index(drop=True)
        if summaries is not None:
            summaries = summaries[summaries["valid"] + ISSUED_AFTER <= time]
        if flares is not None:
            flares = flares.until(time)
        return replace(self, records=records, summaries=summaries, flares=flares)

    def since(self, time: pd.Timestamp) -> Self:
        """Leave out the records that are too old to matter to a forecast at `time` or later."""
        if self.records is None:
            return self
        recent = self.records[self.records["time"] > time - _LONGEST_HARP_LIFE]
        return replace(self, records=recent.reset_index(drop=True) if len(recent) else None)

    def times(self) -> dict[str, pd.Series]:
        """Return when each record, summary and flare became known, for the inputs that are not empty."""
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
    """Read whichever of the three inputs are given. The arguments are as for `flares.train`."""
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
        if images is None:
            return records
        from heliaster.flares.images.index import attach_images

        return attach_images(records, images, choices)


def _as_table(source: Path | pd.DataFrame) -> Path | pd.DataFrame:
    """Read SOLAR-STORM2's parameter files, which have no header, with their own reader."""
    if not (isinstance(source, Path) and "para_input" in source.name):
        return source
    from heliaster.flares.images.solar_storm2 import read_solar_storm2

    return read_solar_storm2(source)
