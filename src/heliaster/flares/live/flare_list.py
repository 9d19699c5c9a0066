"""The last month's flares: SWPC's edited list, which can lag, checked against its automatic one."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from heliaster.core.parallel import together
from heliaster.core.progress import without_input_notes
from heliaster.flares.data.events import FlareInProgress, FlareList, read_events
from heliaster.flares.data.events.classes import reaches
from heliaster.flares.live.feeds import Fetched, read_feed
from heliaster.services import Session, swpc
from heliaster.tables import iso, parse_time

_CURRENT_FOR = pd.Timedelta(hours=1)
_EDITED_WITHIN = pd.Timedelta(hours=3)
# Two satellites can put a long flare's peak several minutes apart.
_SAME_FLARE = np.timedelta64(10, "m")
_DURING_THE_RUN = pd.Timedelta(minutes=2)
_LATEST_FIELDS = ["time_tag", "current_class", "begin_time", "max_time", "max_class", "end_time"]


class _Copy(NamedTuple):
    flares: FlareList
    fetched: pd.Timestamp


class _Unfinished(NamedTuple):
    """A flare in progress, both as a list of one and as it is told to readers."""

    flares: FlareList
    described: FlareInProgress


def latest_flares(
    at: pd.Timestamp, session: Session
) -> tuple[Fetched[FlareList], pd.Timestamp | None, FlareInProgress | None]:
    """Return the flares, since when the edited list lags if it does, and any flare in progress."""
    edited, automatic, latest = together(
        lambda: read_feed(swpc.events, session, _edited),
        lambda: read_feed(swpc.xray_flares, session, _automatic),
        lambda: read_feed(swpc.latest_xray_flare, session, lambda cells, _: _unfinished(cells, at)),
    )
    if latest.data is None or _is_listed(latest.data.described, automatic):
        return *_merged(edited, automatic, at), None
    if automatic.data is not None:
        ended = automatic.data.flares
        detected = replace(ended, table=pd.concat([ended.table, latest.data.flares.table], ignore_index=True))
        automatic = replace(automatic, data=automatic.data._replace(flares=detected))
    return *_merged(edited, automatic, at), latest.data.described


def _unfinished(cells: pd.DataFrame, at: pd.Timestamp) -> _Unfinished | None:
    """Read SWPC's latest flare, if it is still going on at `at`. That feed writes "Unk" for a time to come."""
    row = cells.reindex(columns=_LATEST_FIELDS).tail(1).squeeze()
    if cells.empty or row["end_time"] != "Unk":
        return None
    is_rising = row["max_time"] == "Unk"
    # The flux so far is a lower limit of a rising flare's class.
    peak = row["time_tag"] if is_rising else row["max_time"]
    goes_class = row["current_class"] if is_rising else row["max_class"]
    flares = read_events(pd.DataFrame([{"start": row["begin_time"], "peak": peak, "goes_class": goes_class}]))
    measured = parse_time(str(row["time_tag"]), "The time of SWPC's latest flare")
    if not len(flares) or abs(at - measured) > _CURRENT_FOR:
        return None
    flare = flares.table.iloc[0]
    if flare["start"] > at or flare["peak"] > at + _DURING_THE_RUN:
        return None
    # The issue time is rounded down to the minute, and a forecast would not see a peak after it.
    known = replace(flares, table=flares.table.assign(peak=min(flare["peak"], at)))
    return _Unfinished(known, FlareInProgress(flare["start"], flare["goes_class"], is_rising))


def _is_listed(flare: FlareInProgress, automatic: Fetched[_Copy]) -> bool:
    """Tell whether the list of ended flares has this one, as it does when the other feed is the older."""
    return automatic.data is not None and bool((automatic.data.flares.table["start"] >= flare.start).any())


def _merged(
    edited: Fetched[_Copy], automatic: Fetched[_Copy], at: pd.Timestamp
) -> tuple[Fetched[FlareList], pd.Timestamp | None]:
    """Fill the edited list in from the automatic one. Also return since when the edited list lags, if it does."""
    # An empty automatic list alone is no proof of a quiet Sun.
    unconfirmed = edited.data is None and automatic.data and not len(automatic.data.flares)
    if automatic.data is None or unconfirmed or at - automatic.data.fetched > _CURRENT_FOR:
        if edited.data is None:
            return Fetched(problem=edited.problem), None
        flares, fetched = edited.data
        # An old copy from the cache must not pass for a Sun that has been quiet since.
        flares = flares.until(fetched) if at - fetched > _CURRENT_FOR else flares
        return Fetched(flares, f"{edited.origin}, unchecked for lag", edited.problem), None
    detected, fetched = automatic.data
    listed = edited.data.flares if edited.data else replace(detected, table=detected.table[:0])
    missed, waiting = _missed(detected, listed)
    overdue = waiting[at - waiting["start"] > _EDITED_WITHIN] if edited.data else waiting
    # Editors leave out a weak flare now and then.
    late = len(overdue) > 1 or reaches(overdue["flux"].to_numpy(), "M").any()
    since, starts = fetched - swpc.XRAY_SPAN, listed.table["start"]
    # An edited list that stopped before the automatic one begins leaves a gap.
    if edited.data and (starts.max() if late else edited.data.fetched) > since:
        since = min(edited.data.fetched - swpc.EVENTS_SPAN, starts.min())
    with without_input_notes():
        flares = read_events([listed.table, missed], covers=(since, max(at, fetched), "C"))
    origin = " and ".join(filter(None, [edited.origin, automatic.origin]))
    if not late:
        return Fetched(flares, origin, edited.problem), None
    first = waiting["start"].min()
    lag = f"SWPC's edited list lacks {len(waiting)} flares since {iso(first)}. They are filled in, with no region."
    return Fetched(flares, origin, f"{edited.problem} {lag}".strip()), first


def _edited(cells: pd.DataFrame, fetched: pd.Timestamp) -> _Copy:
    return _Copy(read_events(cells), fetched)


def _automatic(cells: pd.DataFrame, fetched: pd.Timestamp) -> _Copy:
    # GOES cannot tell where on the Sun a flare is, so this feed never names a region.
    flares = read_events(cells, columns={"noaa_ar": ""}, covers=(fetched - swpc.XRAY_SPAN, fetched))
    return _Copy(flares, fetched)


def _missed(detected: FlareList, edited: FlareList) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the flares to fill in, and those of them of C or stronger that follow the edited list's last.

    Of the earlier flares, only those of M or stronger are filled in.
    """
    apart = detected.known_at[:, None] - edited.known_at
    after, unlisted = (apart > _SAME_FLARE).all(axis=1), (abs(apart) > _SAME_FLARE).all(axis=1)
    table, flux = detected.table, detected.flux()
    return table[after | (unlisted & reaches(flux, "M"))], table[after & reaches(flux, "C")]
