"""Build the live flare list from three of SWPC's feeds.

The edited list has the last month's flares with their regions, but can fall days behind. The automatic list has the
last week's flares as detected in the GOES X-ray flux, with no regions, and fills in what the edited list lacks. The
third feed has the latest flare, which may still be in progress.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from heliaster.core.parallel import together
from heliaster.core.progress import without_input_notes
from heliaster.core.wording import counted
from heliaster.flares.data.events import FlareInProgress, FlareList, read_events
from heliaster.flares.data.events.classes import reaches
from heliaster.flares.live.feeds import Fetched, read_feed
from heliaster.services import Session, swpc
from heliaster.tables import iso, parse_time

# A copy of a feed that is older than this may lack recent flares.
_CURRENT_FOR = pd.Timedelta(hours=1)
# SWPC's forecasters normally add a flare to the edited list within this time.
_EDITED_WITHIN = pd.Timedelta(hours=3)
# Two satellites can put a long flare's peak several minutes apart.
_SAME_FLARE = np.timedelta64(10, "m")
# A flare that peaks this soon after the issue time peaked while the forecast was being made.
_DURING_THE_RUN = pd.Timedelta(minutes=2)
_LATEST_FIELDS = ["time_tag", "current_class", "begin_time", "max_time", "max_class", "end_time"]


class _FeedCopy(NamedTuple):
    """The flares in one copy of a feed, and the time at which the copy was downloaded."""

    flares: FlareList
    fetched: pd.Timestamp


class _OngoingFlare(NamedTuple):
    """A flare in progress, both as a one-row flare list for the model and as a description for the page."""

    flares: FlareList
    described: FlareInProgress


def latest_flares(
    at: pd.Timestamp, session: Session
) -> tuple[Fetched[FlareList], pd.Timestamp | None, FlareInProgress | None]:
    """Download and merge SWPC's flare lists for a forecast at the time `at`.

    Returns
    -------
    tuple
        The merged flare list; the time since which the edited list has been behind, or None if it is up to date;
        and the flare that is in progress, or None.
    """
    edited, automatic, latest = together(
        lambda: read_feed(swpc.events, session, _read_edited_list),
        lambda: read_feed(swpc.xray_flares, session, _read_automatic_list),
        lambda: read_feed(swpc.latest_xray_flare, session, lambda cells, _: _read_ongoing_flare(cells, at)),
    )
    if latest.data is None or _is_listed(latest.data.described, automatic):
        return *_merged(edited, automatic, at), None
    if automatic.data is not None:
        ended = automatic.data.flares
        detected = replace(ended, table=pd.concat([ended.table, latest.data.flares.table], ignore_index=True))
        automatic = replace(automatic, data=automatic.data._replace(flares=detected))
    return *_merged(edited, automatic, at), latest.data.described


def _read_ongoing_flare(cells: pd.DataFrame, at: pd.Timestamp) -> _OngoingFlare | None:
    """Return SWPC's latest flare if it is still in progress at `at`. The feed writes "Unk" for a time yet to come."""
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
    return _OngoingFlare(known, FlareInProgress(flare["start"], flare["goes_class"], is_rising))


def _is_listed(flare: FlareInProgress, automatic: Fetched[_FeedCopy]) -> bool:
    """Tell whether the automatic list already has this flare as ended, which happens if that list is the newer feed."""
    return automatic.data is not None and bool((automatic.data.flares.table["start"] >= flare.start).any())


def _merged(
    edited: Fetched[_FeedCopy], automatic: Fetched[_FeedCopy], at: pd.Timestamp
) -> tuple[Fetched[FlareList], pd.Timestamp | None]:
    """Add to the edited flare list the flares that only the automatic list has.

    Return the merged list, and the time since which the edited list has been behind, or None if it is up to date.
    """
    # An empty automatic list alone is no proof of a quiet Sun.
    unconfirmed = edited.data is None and automatic.data and not len(automatic.data.flares)
    if automatic.data is None or unconfirmed or at - automatic.data.fetched > _CURRENT_FOR:
        if edited.data is None:
            return Fetched(problem=edited.problem), None
        flares, fetched = edited.data
        # An old copy from the cache must not pass for a Sun that has been quiet since.
        flares = flares.until(fetched) if at - fetched > _CURRENT_FOR else flares
        return Fetched(flares, f"{edited.origin}, not checked for missing flares", edited.problem), None
    detected, fetched = automatic.data
    listed = edited.data.flares if edited.data else replace(detected, table=detected.table[:0])
    missed, waiting = _missing_flares(detected, listed)
    overdue = waiting[at - waiting["start"] > _EDITED_WITHIN] if edited.data else waiting
    # SWPC's forecasters leave out a weak flare now and then, so one missing C flare does not make the list late.
    late = len(overdue) > 1 or reaches(overdue["flux"].to_numpy(), "M").any()
    complete_since = fetched - swpc.XRAY_SPAN
    if edited.data:
        starts = listed.table["start"]
        edited_until = starts.max() if late else edited.data.fetched
        # If the edited list stops before the automatic list begins, there is a gap, and the older flares do not count.
        if edited_until > complete_since:
            complete_since = min(edited.data.fetched - swpc.EVENTS_SPAN, starts.min())
    with without_input_notes():
        flares = read_events([listed.table, missed], covers=(complete_since, max(at, fetched), "C"))
    origin = " and ".join(filter(None, [edited.origin, automatic.origin]))
    if not late:
        return Fetched(flares, origin, edited.problem), None
    first = waiting["start"].min()
    lag = (
        f"SWPC's edited list lacks {counted(len(waiting), 'flare')} since {iso(first)}. The missing flares are taken "
        "from SWPC's automatic list, which gives no regions."
    )
    return Fetched(flares, origin, f"{edited.problem} {lag}".strip()), first


def _read_edited_list(cells: pd.DataFrame, fetched: pd.Timestamp) -> _FeedCopy:
    return _FeedCopy(read_events(cells), fetched)


def _read_automatic_list(cells: pd.DataFrame, fetched: pd.Timestamp) -> _FeedCopy:
    # GOES cannot tell where on the Sun a flare is, so this feed never names a region.
    flares = read_events(cells, columns={"noaa_ar": ""}, covers=(fetched - swpc.XRAY_SPAN, fetched))
    return _FeedCopy(flares, fetched)


def _missing_flares(detected: FlareList, edited: FlareList) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return two tables of the automatically detected flares that the edited list lacks.

    The first table has the flares to add: all those after the edited list's last flare, and any earlier M or X
    flare. The second has the flares of class C or stronger after the edited list's last flare, which show that it
    is behind.
    """
    apart = detected.known_at[:, None] - edited.known_at
    is_after_list = (apart > _SAME_FLARE).all(axis=1)
    is_unlisted = (abs(apart) > _SAME_FLARE).all(axis=1)
    flux = detected.flux()
    to_add = is_after_list | (is_unlisted & reaches(flux, "M"))
    waiting = is_after_list & reaches(flux, "C")
    return detected.table[to_add], detected.table[waiting]
