"""The inputs of one issue time's forecast, any of which may be missing."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Generic, TypeVar

import pandas as pd

from heliaster.flares.data.events import FlareList, read_events
from heliaster.flares.data.sources import Sources
from heliaster.flares.inputs import read_sharp
from heliaster.flares.summaries import read_summaries, read_swpc_forecasts
from heliaster.tables import TableSource

Data = TypeVar("Data")

NO_HARPS = pd.DataFrame(columns=["harpnum", "noaa_ars", "problem"])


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
    """

    sharp: Input[pd.DataFrame]
    flares: Input[FlareList]
    summaries: Input[pd.DataFrame]
    swpc: Input[pd.DataFrame]
    harps: pd.DataFrame = field(default_factory=NO_HARPS.copy)

    def __repr__(self) -> str:
        given = [
            name for name, part in vars(self).items() if isinstance(part, Input) and part.data is not None
        ]
        return f"<Observations of {', '.join(given) or 'nothing'}>"


def read_observations(
    sharp: Sources | None = None,
    events: Sources | None = None,
    summaries: Sources | None = None,
    swpc: TableSource | None = None,
    *,
    series: str | None = None,
    harps: Sources | None = None,
) -> Observations:
    """Read files or DataFrames in place of the archives. `series` and `harps` are as for `read_sharp`.

    >>> read_observations("demo/flares/simulated_sharp.csv", "demo/flares/simulated_flares.csv")
    <Observations of sharp, flares>
    """
    return Observations(
        Input() if sharp is None else Input(read_sharp(sharp, series=series, harps=harps), _origin(sharp)),
        Input() if events is None else Input(read_events(events), _origin(events)),
        Input() if summaries is None else Input(read_summaries(summaries), _origin(summaries)),
        Input() if swpc is None else Input(read_swpc_forecasts(swpc), _origin(swpc)),
    )


def _origin(sources: Sources) -> str:
    """Name files without their folders, because pages get published."""
    if isinstance(sources, pd.DataFrame):
        return "a DataFrame"
    if isinstance(sources, list | tuple):
        return ", ".join(map(_origin, sources))
    return Path(str(sources)).absolute().name
