"""The listed flares of a span of time, and the parts of the span for which they are not known."""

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
    """Return the flares that peaked after `start` and by `end`, with the `time` of each peak.

    `goes_class` is on today's scale, which the forecasts use. `listed_as` is the class in the list if that is on
    the scale of before 2020, and otherwise "".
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
    """Return the spans, to the hour, in which the list does not hold all flares of a class, or their `regions`."""
    if flares is None:
        return [(start, end)]
    hours = pd.date_range(start, end, freq="h")
    is_gap = np.isnan(flares.coverage.days_running(hours.to_numpy(), flare_class, regions))
    if is_gap[-1]:
        # A list counts as current for a day after its end. This one has stopped, so that day is unknown too.
        is_gap |= hours > flares.coverage.periods["end"].max()
    return spans_of(hours, is_gap)


def spans_of(times: pd.DatetimeIndex, is_marked: np.ndarray) -> Spans:
    """Return each run of marked times, from its first time to the time that follows it, if one does."""
    edges = np.flatnonzero(np.diff(is_marked, prepend=False, append=False))
    return [(times[first], times[min(after, len(times) - 1)]) for first, after in edges.reshape(-1, 2)]


def flare_count(flares: pd.DataFrame, is_complete: bool, period: str) -> str:
    """Count the flares from `flares_between` in a sentence. `period` is words such as "this week"."""
    letters = [name[0] for name in flares["goes_class"]]
    counts = ", ".join(f"{letters.count(letter):,} {letter}" for letter in "XMC" if letter in letters)
    if is_complete:
        return f"{counts or 'None of C or stronger'} listed {period}."
    known = f"{counts} listed. " if counts else ""
    return f"{known}The list is not complete for {period}, so flares may be missing."
