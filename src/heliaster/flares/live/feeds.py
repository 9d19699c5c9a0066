"""Read a reply of an archive, so that a fault costs only that one input."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

import pandas as pd

from heliaster.core.files import read_bytes
from heliaster.core.progress import without_input_notes
from heliaster.errors import CellError, HeliasterError, warn
from heliaster.flares.data.sources import Sources
from heliaster.services import Download, Session
from heliaster.tables import iso

Data = TypeVar("Data")

# With more odd rows than both of these, an archive has changed its format.
_ODD_ROWS, _ODD_SHARE = 2, 0.05


@dataclass(frozen=True)
class Fetched(Generic[Data]):
    """The `data` of one source, if it gave any, with where it came from and, in one line, what went wrong."""

    data: Data | None = None
    origin: str = ""
    problem: str = ""


def given_input(read: Callable[[Any], Data], sources: Sources | None) -> Fetched[Data]:
    """Read a user's files, if there are any. A fault in them is an error."""
    return Fetched() if sources is None else Fetched(read(sources), origin_of(sources))


def read_feed(
    fetch: Callable[[Session], Download], session: Session, read: Callable[[pd.DataFrame, pd.Timestamp], Data]
) -> Fetched[Data]:
    """Fetch one of SWPC's feeds, and `read` it with the time of its copy. A fault is only a problem."""
    try:
        download = fetch(session)
        fetched, name = pd.Timestamp(download.fetched), f"SWPC's {download.path.name}"
        cells = pd.DataFrame(json.loads(read_bytes(download.path)), dtype=object).astype("str")
        data = read_reply(lambda rows: read(rows, fetched), cells, name)
    except HeliasterError as error:
        return Fetched(problem=str(error))
    return Fetched(
        data, f"{name} as cached at {iso(fetched)}" if download.problem else name, download.problem
    )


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


def origin_of(sources: Sources) -> str:
    """Name files without their folders, because pages get published."""
    if isinstance(sources, pd.DataFrame):
        return Path(sources.attrs.get("name", "a DataFrame")).name
    if isinstance(sources, list | tuple):
        return ", ".join(map(origin_of, sources))
    return Path(str(sources)).absolute().name
