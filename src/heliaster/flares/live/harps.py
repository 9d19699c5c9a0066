"""The records of the HARPs in JSOC's newest frame."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import pandas as pd

from heliaster.errors import HeliasterError, InputError, ServiceError
from heliaster.flares.data.noaa import region_lists
from heliaster.flares.data.series import NRT
from heliaster.flares.data.sharp import COLUMNS, harp_numbers, read_records, record_times
from heliaster.flares.features.columns import columns_to_fetch
from heliaster.flares.features.samples import STALE_AFTER, USABLE_FOR
from heliaster.flares.live.feeds import Fetched, read_reply
from heliaster.services import Session, jsoc
from heliaster.tables import Choices, iso, read_table

NO_HARPS = pd.DataFrame(columns=["harpnum", "noaa_ars", "problem"])


def latest_records(
    at: pd.Timestamp, session: Session, keywords: Sequence[str]
) -> tuple[Fetched[pd.DataFrame], pd.DataFrame]:
    """Return the records, and the HARPs as for `Inputs.current_harps`. Where JSOC fails, the cache stands in."""
    try:
        frame, problem = jsoc.current_harps(session)
        frame.attrs["name"] = "JSOC's newest frame"
        harps = _current_harps(frame, at, problem)
        asked = ["T_REC", "HARPNUM", "NOAA_ARS", "QUALITY", "LAT_FWT", "LON_FWT", *columns_to_fetch(keywords)]
        asking = replace(session, offline=True) if problem else session
        cells, problems = jsoc.harp_records(asking, harps["harpnum"], asked, frame["T_REC"].max())
        harps["problem"] = [own and (problem or own) for own in problems]
        if failures := list(filter(None, harps["problem"])):
            problem = problem or f"{len(failures)} of {len(harps)} HARPs could not be fetched. {failures[0]}"
        if cells.empty:
            raise ServiceError(
                problem or "JSOC has no records of the HARPs on the disc yet. Try again later."
            )
        records = _records(cells, frame)
        if record_times(read_table(frame, COLUMNS)).max() > at:
            # A frame from after the issue time lists HARPs and NOAA numbers that were not known then.
            harps = NO_HARPS
        return Fetched(records, "JSOC's near-real-time series", problem), harps
    except HeliasterError as error:
        return Fetched(problem=str(error)), NO_HARPS


def _records(cells: pd.DataFrame, frame: pd.DataFrame) -> pd.DataFrame:
    try:
        return read_reply(
            partial(read_records, series=NRT, harps=frame, choices=Choices()), cells, "JSOC's replies"
        )
    except InputError:
        # Or one garbled reply would spoil every later run.
        jsoc.forget_harps()
        raise


def _current_harps(frame: pd.DataFrame, at: pd.Timestamp, problem: str) -> pd.DataFrame:
    """`problem` says why the frame is an earlier run's."""
    table = read_table(frame, COLUMNS)
    if not len(table):
        raise ServiceError(problem or "JSOC lists no HARP on the disc. Try again later.")
    table.require("NOAA_ARS", remedy="Try again later.")
    newest = record_times(table).max()
    if at - newest > STALE_AFTER:
        raise ServiceError(
            problem or f"JSOC's newest frame is of {iso(newest)}, too old to use. Try again later."
        )
    if newest - at > USABLE_FOR:
        raise ServiceError(
            f"JSOC's live frame is of {iso(newest)}. To replay {iso(at)}, give files from `heliaster flares fetch`."
        )
    harps = pd.DataFrame({"harpnum": harp_numbers(table), "noaa_ars": region_lists(table, "NOAA_ARS")})
    return harps.drop_duplicates("harpnum", ignore_index=True)
