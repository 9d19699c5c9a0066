"""Download the near-real-time SHARP records of the HARPs that are on the disc now.

JSOC's newest frame, which is its list of HARPs at the latest time that it has processed, says which HARPs these are.
"""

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
    """Return the SHARP records of the current HARPs, and a table of those HARPs for `Inputs.current_harps`.

    If JSOC fails, the records in the cache are used. A failure is not raised, but is returned as the `problem`.
    """
    try:
        frame, problem = jsoc.current_harps(session)
        frame.attrs["name"] = "JSOC's latest list of HARPs"
        harps = _current_harps(frame, at, problem)
        asked = ["T_REC", "HARPNUM", "NOAA_ARS", "QUALITY", "LAT_FWT", "LON_FWT", *columns_to_fetch(keywords)]
        asking = replace(session, offline=True) if problem else session
        cells, problems = jsoc.harp_records(asking, harps["harpnum"], asked, frame["T_REC"].max())
        # If the list of HARPs could not be fetched, that is the real cause of each HARP's failure.
        harps["problem"] = [(problem or failure) if failure else "" for failure in problems]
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
    """Read JSOC's replies into a table of SHARP records, with NOAA numbers from the list of HARPs in `frame`."""
    try:
        return read_reply(
            partial(read_records, series=NRT, harps=frame, choices=Choices()), cells, "JSOC's replies"
        )
    except InputError:
        # A garbled reply that stayed in the cache would spoil every later run.
        jsoc.forget_harps()
        raise


def _current_harps(frame: pd.DataFrame, at: pd.Timestamp, problem: str) -> pd.DataFrame:
    """Return the HARP and NOAA numbers in JSOC's newest frame, and refuse a frame that is too far from the time `at`.

    `problem` says why the frame came from the cache and not from JSOC, or is "".
    """
    table = read_table(frame, COLUMNS)
    if not len(table):
        raise ServiceError(problem or "JSOC lists no HARP on the disc. Try again later.")
    table.require("NOAA_ARS", remedy="Try again later.")
    newest = record_times(table).max()
    if at - newest > STALE_AFTER:
        raise ServiceError(
            problem or f"JSOC's newest SHARP data is from {iso(newest)}, too old to use. Try again later."
        )
    if newest - at > USABLE_FOR:
        raise ServiceError(
            f"JSOC's live data is from {iso(newest)}, over a day after the issue time. To replay {iso(at)}, download "
            "that period with `heliaster flares fetch` and give those files."
        )
    harps = pd.DataFrame({"harpnum": harp_numbers(table), "noaa_ars": region_lists(table, "NOAA_ARS")})
    return harps.drop_duplicates("harpnum", ignore_index=True)
