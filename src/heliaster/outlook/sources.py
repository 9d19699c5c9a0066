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
    """The origin and state of one kind of data, which make one row of `Outlook.sources`.

    Attributes
    ----------
    origin : str
        The archive or file that the data came from.
    newest : Timestamp
        The time of the newest value, or NaT if there is no data.
    problem : str
        Why the data is missing or out of date, or "".
    needed : bool
        Whether the forecasts need the data. If they do not, a problem causes no notice and passes `--strict`.
    """

    origin: str
    newest: pd.Timestamp
    problem: str
    needed: bool = True


def flare_sources(current: Nowcast) -> dict[str, Source]:
    """Describe the SHARP records, the flare list, the region summaries and SWPC's forecasts."""
    inputs, at = current.inputs, current.at
    sun = Spots(inputs.summaries).sun(np.array([at.to_datetime64()])).iloc[0]
    known_flares = None if inputs.flares is None else inputs.flares.table[inputs.flares.known_at <= at]
    has_recent_summary = at - sun["issued"] <= OVERDUE
    why_overdue = ""
    if inputs.summaries is not None and not has_recent_summary:
        why_overdue = f"SWPC's region summary for {at:%Y-%m-%d} is missing."

    def source(name: str, latest: pd.Timestamp, other_problem: str = "") -> Source:
        return Source(inputs.origins.get(name, ""), latest, inputs.problems.get(name) or other_problem)

    sharp = source("sharp", newest(inputs.records, "time", at))
    return {
        # JSOC often has no HARP on a Sun without spots.
        SHARP: sharp._replace(problem=current.why_no_sharp or sharp.problem, needed=not sun["spotless"]),
        FLARES: source("flares", newest(known_flares, "start", at), _why_stale(current)),
        SUMMARIES: source("summaries", newest(inputs.summaries, "valid", at - ISSUED_AFTER), why_overdue),
        SWPC: source("swpc", newest(inputs.swpc, "issued", at)),
    }


def newest(table: pd.DataFrame | None, column: str, at: pd.Timestamp) -> pd.Timestamp:
    """Return the latest time in `column` that is not after `at`, or NaT if there is no such time."""
    return pd.NaT if table is None else table[column][table[column] <= at].max()


def _why_stale(current: Nowcast) -> str:
    """Return a sentence on why recent flares are not known, or "" if the flare list is up to date."""
    if (flares := current.inputs.flares) is None:
        return "No flare list was given."
    if flares.coverage.days_running(np.array([current.at.to_datetime64()]))[0] >= 0:
        return ""
    return f"The flare list does not cover C flares at {iso(current.at)}, so recent flares are not known."
