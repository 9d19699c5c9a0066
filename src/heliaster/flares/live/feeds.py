"""Read the archives' replies so that a faulty reply loses only its own input, and does not stop the forecast."""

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

# A reply with more unreadable rows than both this count and this fraction is refused: its format has probably changed.
_UNREADABLE_ROWS, _UNREADABLE_FRACTION = 2, 0.05


@dataclass(frozen=True)
class Fetched(Generic[Data]):
    """The result of fetching one input.

    Attributes
    ----------
    data
        The input's data, or None if there is none.
    origin
        The name of the feed or file that the data came from.
    problem
        A sentence on what went wrong, or "". There may be both data and a problem, as when a cached copy is used.
    """

    data: Data | None = None
    origin: str = ""
    problem: str = ""


def given_input(read: Callable[[Any], Data], sources: Sources | None) -> Fetched[Data]:
    """Read the user's files with the function `read`, if any were given. Unlike a faulty feed, a bad file raises."""
    return Fetched() if sources is None else Fetched(read(sources), origin_of(sources))


def read_feed(
    fetch: Callable[[Session], Download], session: Session, read: Callable[[pd.DataFrame, pd.Timestamp], Data]
) -> Fetched[Data]:
    """Download one of SWPC's JSON feeds with `fetch`, and parse it with `read`.

    `read` receives the feed's rows as text, and the time of the download. A failure is not raised, but is returned
    as the result's `problem`.
    """
    try:
        download = fetch(session)
        fetched, name = pd.Timestamp(download.fetched), f"SWPC's {download.path.name}"
        cells = pd.DataFrame(json.loads(read_bytes(download.path)), dtype=object).astype("str")
        data = read_reply(lambda rows: read(rows, fetched), cells, name)
    except HeliasterError as error:
        return Fetched(problem=str(error))
    origin = f"{name} as cached at {iso(fetched)}" if download.problem else name
    return Fetched(data, origin, download.problem)


def read_reply(read: Callable[[pd.DataFrame], Data], cells: pd.DataFrame, name: str) -> Data:
    """Parse the rows of an archive's reply with `read`, and skip a few unreadable rows with a warning.

    The user cannot correct an archive's rows, so a few bad rows must not stop the forecast. The error is raised if
    more than two rows, and more than 5% of the rows, are unreadable.
    """
    kept = cells.reset_index(drop=True)
    kept.attrs["name"] = name
    most_skipped = max(_UNREADABLE_ROWS, _UNREADABLE_FRACTION * len(cells))
    skipped = 0
    while True:
        try:
            with without_input_notes():
                data = read(kept)
            break
        except CellError as error:
            unreadable = kept.index.isin(error.rows)
            skipped += unreadable.sum()
            if skipped > most_skipped or unreadable.all() or not unreadable.any():
                raise
            kept = kept[~unreadable].reset_index(drop=True)
    if skipped:
        warn(f"{name}: skipped {skipped} of {len(cells):,} rows, which could not be read.")
    return data


def origin_of(sources: Sources) -> str:
    """Return the names of input files for display. Folders are left out of the names, because pages get published."""
    if isinstance(sources, pd.DataFrame):
        return Path(sources.attrs.get("name", "a DataFrame")).name
    if isinstance(sources, list | tuple):
        return ", ".join(map(origin_of, sources))
    return Path(str(sources)).absolute().name
