"""Where each kind of data came from, how old it is and what went wrong with it."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from heliaster.flares.data.summaries import ISSUED_AFTER
from heliaster.flares.features.spots import OVERDUE, Spots
from heliaster.flares.live import Nowcast
from heliaster.tables import iso

SHARP, FLARES, SUMMARIES = FLARE_INPUTS = "SHARP records", "Flare list", "Region summaries"
SWPC, SUNSPOTS, LOG = "SWPC's forecasts", "Sunspot numbers", "Forecast log"
SPACE_WEATHER, XRAYS, PICTURE = "F10.7 and Ap", "X-ray flux", "Picture of the Sun"


class Source(NamedTuple):
    """A row of `Outlook.sources`. The `problem` of data that is not `needed` counts for nothing."""

    origin: str
    newest: pd.Timestamp
    problem: str
    needed: bool = True


def flare_sources(current: Nowcast) -> dict[str, Source]:
    observed, at = current.observations, current.at
    sharp, flares, summaries, swpc = observed.sharp, observed.flares, observed.summaries, observed.swpc
    # JSOC often has no HARP on a Sun without spots.
    sun = Spots(summaries.data).sun(np.array([at.to_datetime64()])).iloc[0]
    spotless = sun["spotless"]
    known_flares = None if flares.data is None else flares.data.table[flares.data.known_at <= at]
    last_flare = newest(known_flares, "start", at)
    last_summary = newest(summaries.data, "valid", at - ISSUED_AFTER)
    is_overdue = summaries.data is not None and not at - sun["issued"] <= OVERDUE
    summaries_problem = f"The summary for {at:%Y-%m-%d} is missing." if is_overdue else ""
    return {
        SHARP: Source(
            sharp.origin, newest(sharp.data, "time", at), current.why_no_sharp or sharp.problem, not spotless
        ),
        FLARES: Source(flares.origin, last_flare, flares.problem or _why_stale(current)),
        SUMMARIES: Source(summaries.origin, last_summary, summaries.problem or summaries_problem),
        SWPC: Source(swpc.origin, newest(swpc.data, "issued", at), swpc.problem),
    }


def newest(table: pd.DataFrame | None, column: str, at: pd.Timestamp) -> pd.Timestamp:
    return pd.NaT if table is None else table[column][table[column] <= at].max()


def _why_stale(current: Nowcast) -> str:
    if (flares := current.observations.flares.data) is None:
        return "No flare list was given."
    if flares.coverage.days_running(np.array([current.at.to_datetime64()]))[0] >= 0:
        return ""
    return f"The list does not cover C flares at {iso(current.at)}, so recent flares are not known."
