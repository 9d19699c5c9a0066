"""Select and count the flares of a period, and find the times that the flare list does not cover."""

import numpy as np
import pandas as pd

from heliaster.flares.data.events import FlareList
from heliaster.flares.data.events.classes import PRE_2020, class_name

Spans = list[tuple[pd.Timestamp, pd.Timestamp]]

OLD_SCALE = "Classes are on today's scale, on which a flare listed as C7.0 before 2020 is an M1.0."

_NO_FLARES = pd.DataFrame(
    {"time": pd.DatetimeIndex([]), "flux": 0.0, "goes_class": "", "listed_as": "", "noaa_ar": 0}
)


def flares_between(flares: FlareList | None, start: pd.Timestamp, end: pd.Timestamp) -> pd.DataFrame:
    """Return the flares that peaked after `start` and no later than `end`, with the peak in the column `time`.

    `goes_class` is the class on today's GOES scale, which the forecasts use. For a flare that was listed
    on the scale used before 2020, `listed_as` is the original class. Otherwise `listed_as` is "".
    """
    if flares is None:
        return _NO_FLARES
    table = flares.table.assign(time=flares.known_at)
    table = table[table["time"].between(start, end, inclusive="right")]
    is_old = table["scale"] == PRE_2020
    todays_names = pd.Series([class_name(flux) for flux in table["flux"]], table.index, "str")
    listed_names = table["goes_class"]
    return table.assign(
        goes_class=listed_names.mask(is_old, todays_names), listed_as=listed_names.where(is_old, "")
    )


def gaps_between(
    flares: FlareList | None, start: pd.Timestamp, end: pd.Timestamp, flare_class: str, regions: bool = False
) -> Spans:
    """Return the periods, to the hour, in which the flare list may lack flares of `flare_class`.

    With `regions`, a period in which the list does not give the flares' regions also counts as a gap.
    """
    if flares is None:
        return [(start, end)]
    hours = pd.date_range(start, end, freq="h")
    is_gap = np.isnan(flares.coverage.days_running(hours.to_numpy(), flare_class, regions))
    if is_gap[-1]:
        # A list is assumed complete for a day after its end. This list has stopped, so that day is a gap too.
        is_gap |= hours > flares.coverage.periods["end"].max()
    return spans_of(hours, is_gap)


def spans_of(times: pd.DatetimeIndex, is_marked: np.ndarray) -> Spans:
    """Return the start and end of each run of consecutive marked times.

    A run ends at the next unmarked time, or at the last time if no unmarked time follows.
    """
    edges = np.flatnonzero(np.diff(is_marked, prepend=False, append=False))
    return [(times[first], times[min(after, len(times) - 1)]) for first, after in edges.reshape(-1, 2)]


def flare_count(flares: pd.DataFrame, is_complete: bool, period: str) -> str:
    """Return a sentence that counts the X, M and C `flares`, and warns if the list is not complete.

    `period` is a phrase such as "this week".
    """
    letters = [name[0] for name in flares["goes_class"]]
    counts = ", ".join(f"{letters.count(letter):,} {letter}" for letter in "XMC" if letter in letters)
    if is_complete:
        return f"{counts or 'None of C or stronger'} listed {period}."
    known = f"{counts} listed. " if counts else ""
    return f"{known}The list is not complete for {period}, so flares may be missing."
