"""The inputs of one issue time's forecast, any of which may be missing."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Generic, Self, TypeVar

import pandas as pd

from heliaster.core.files import read_bytes
from heliaster.core.progress import without_input_notes
from heliaster.errors import CellError, HeliasterError, warn
from heliaster.flares.data.events import FlareList, read_events
from heliaster.flares.data.events.coverage import Covers, split_covers
from heliaster.flares.data.sources import Sources
from heliaster.flares.inputs import read_sharp
from heliaster.flares.summaries import read_summaries, read_swpc_forecasts
from heliaster.services import Download, Session
from heliaster.tables import ColumnChoices, PerFile, TableSource, iso, reading_choices

Data = TypeVar("Data")

NO_HARPS = pd.DataFrame(columns=["harpnum", "noaa_ars", "problem"])

_LONGEST_HARP = pd.Timedelta(days=30)
# With more odd rows than both of these, an archive has changed its format.
_ODD_ROWS, _ODD_SHARE = 2, 0.05


@dataclass(frozen=True)
class Input(Generic[Data]):
    """Data, if there is any, with where it came from and, in one line, what went wrong."""

    data: Data | None = None
    origin: str = ""
    problem: str = ""


@dataclass(frozen=True)
class Observations:
    """What `observe` and `read_observations` return.

    Attributes
    ----------
    sharp, flares, summaries, swpc : as from `read_sharp`, `read_events`, `read_summaries` and
        `read_swpc_forecasts`.
    harps : the HARPs in JSOC's newest frame: `harpnum`, `noaa_ars`, and any `problem` with their records.
    late_since : where SWPC's edited list lags, the time from which the flares have no region yet.
    """

    sharp: Input[pd.DataFrame]
    flares: Input[FlareList]
    summaries: Input[pd.DataFrame]
    swpc: Input[pd.DataFrame]
    harps: pd.DataFrame = field(default_factory=NO_HARPS.copy)
    late_since: pd.Timestamp | None = None

    def __repr__(self) -> str:
        given = [
            name for name, part in vars(self).items() if isinstance(part, Input) and part.data is not None
        ]
        return f"<Observations of {', '.join(given) or 'nothing'}>"

    def since(self, time: pd.Timestamp) -> Self:
        """Leave out the records that are too old to matter to a forecast at `time` or later."""
        if (records := self.sharp.data) is None:
            return self
        recent = records[records["time"] > time - _LONGEST_HARP].reset_index(drop=True)
        return replace(self, sharp=replace(self.sharp, data=recent if len(recent) else None))


def read_observations(
    sharp: Sources | None = None,
    events: Sources | None = None,
    summaries: Sources | None = None,
    swpc: TableSource | None = None,
    *,
    series: str | None = None,
    harps: Sources | None = None,
    covers: Covers = None,
    columns: ColumnChoices = None,
    timezone: PerFile = None,
    time_format: PerFile = None,
) -> Observations:
    """Read files or DataFrames in place of the archives. The options are as for `flares.forecast`.

    >>> read_observations("demo/flares/simulated_sharp.csv", "demo/flares/simulated_flares.csv")
    <Observations of sharp, flares>
    """
    of_flares, of_summaries = split_covers(covers, events is not None, summaries is not None)
    with reading_choices(columns, timezone, time_format) as choices:
        return Observations(
            given_input(
                lambda sources: read_sharp(sources, series=series, harps=harps, columns=choices), sharp
            ),
            given_input(lambda sources: read_events(sources, covers=of_flares, columns=choices), events),
            given_input(
                lambda sources: read_summaries(sources, covers=of_summaries, columns=choices), summaries
            ),
            given_input(lambda source: read_swpc_forecasts(source, choices), swpc),
        )


def given_input(read: Callable[[Any], Data], sources: Sources | None) -> Input[Data]:
    """Read a user's files, if there are any. A fault in them is an error."""
    return Input() if sources is None else Input(read(sources), _origin(sources))


def read_feed(
    fetch: Callable[[Session], Download], session: Session, read: Callable[[pd.DataFrame, pd.Timestamp], Data]
) -> Input[Data]:
    """Fetch one of SWPC's feeds, and `read` it with the time of its copy. A fault is only a problem."""
    try:
        download = fetch(session)
        fetched, name = pd.Timestamp(download.fetched), f"SWPC's {download.path.name}"
        cells = pd.DataFrame(json.loads(read_bytes(download.path)), dtype=object).astype("str")
        data = read_reply(lambda rows: read(rows, fetched), cells, name)
    except HeliasterError as error:
        return Input(problem=str(error))
    return Input(data, f"{name} as cached at {iso(fetched)}" if download.problem else name, download.problem)


def read_reply(read: Callable[[pd.DataFrame], Data], cells: pd.DataFrame, name: str) -> Data:
    """`read` an archive's cells. Nobody here can correct them, so a few odd rows are skipped and counted."""
    kept, most = cells.reset_index(drop=True), max(_ODD_ROWS, _ODD_SHARE * len(cells))
    kept.attrs["name"], skipped = name, 0
    while True:
        try:
            with without_input_notes():
                data = read(kept)
            break
        except CellError as error:
            odd = kept.index.isin(error.rows)
            skipped += odd.sum()
            if skipped > most or odd.all() or not odd.any():
                raise
            kept = kept[~odd].reset_index(drop=True)
    if skipped:
        warn(f"{name}: skipped {skipped} of {len(cells):,} rows, which could not be read.")
    return data


def _origin(sources: Sources) -> str:
    """Name files without their folders, because pages get published."""
    if isinstance(sources, pd.DataFrame):
        return Path(sources.attrs.get("name", "a DataFrame")).name
    if isinstance(sources, list | tuple):
        return ", ".join(map(_origin, sources))
    return Path(str(sources)).absolute().name
