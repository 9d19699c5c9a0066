"""The coverage of a flare list or of region summaries: the times at which the input is complete.

A time without a row can mean a quiet Sun or missing data, and the coverage tells the two apart. A span is a pair
of start and end times, and several spans are held in an array of shape (spans, 2).
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np
import pandas as pd

from heliaster.errors import InputError
from heliaster.flares.data.events.classes import LISTED, MODERN, least_flux, parse_class
from heliaster.tables import TimeLike, iso, parse_time

DAY = np.timedelta64(1, "D")
NEVER = np.datetime64("NaT", "us")
SHORT_LAG = np.timedelta64(4, "h")
"""A forecast ignores a break in an input's coverage that is no longer than this."""
_NO_TIME = np.timedelta64(0, "D")

Covers: TypeAlias = str | Sequence[Any] | None
"""The value of `covers=`, with which a user states when an input is complete. `parse_covers` lists its forms."""


@dataclass(frozen=True)
class Coverage:
    """The periods in which an input is complete, so that a time without a row means that the Sun was quiet.

    Attributes
    ----------
    periods
        One row for each period, from `start` to `end`. The columns `modern` and `listed` give the weakest peak
        flux that the list holds, in W/m2, on today's GOES scale and on the list's own. `regions` says whether the
        list assigns its flares to NOAA regions in that period.
    current_until
        The time until which a forecast treats the input as up to date, although its last period has ended.
    """

    periods: pd.DataFrame
    current_until: np.datetime64 = NEVER

    @classmethod
    def complete(cls, spans: np.ndarray) -> Self:
        """Return the coverage of an input that lacks nothing within `spans`, an array of (start, end) times."""
        periods = pd.DataFrame(join_spans(spans.astype("datetime64[us]")), columns=["start", "end"])
        return cls(periods.assign(**{MODERN: 0.0, LISTED: 0.0}, regions=True))

    def spans(self, flare_class: str | None = None, scale: str = MODERN, regions: bool = False) -> np.ndarray:
        """Return the start and end times of the covered periods, as an array of shape (spans, 2).

        Parameters
        ----------
        flare_class
            Count only the periods in which all flares of this class or stronger are listed.
        scale
            The GOES scale of `flare_class`: "modern" for today's, or "listed" for the list's own.
        regions
            Count only the periods in which flares are assigned to NOAA regions.
        """
        periods = self.periods
        counted = np.ones(len(periods), bool)
        if flare_class is not None:
            counted &= periods[scale].to_numpy() <= least_flux(flare_class) * (1 + 1e-6)
        if regions:
            counted &= periods["regions"].to_numpy(bool)
        starts_and_ends = np.column_stack([periods["start"].to_numpy(), periods["end"].to_numpy()])
        return join_spans(starts_and_ends[counted])

    def days_running(self, times: np.ndarray, flare_class: str = "C", regions: bool = False) -> np.ndarray:
        """Return, for each time, the number of days for which the input had been complete without a break.

        The result is NaN at a time that is not covered. `flare_class` and `regions` are as for `spans`.
        """
        spans = join_spans(self.spans(flare_class, regions=regions), SHORT_LAG)
        is_last = spans[:, 1] == self.periods["end"].max()
        spans[is_last, 1] = np.fmax(spans[is_last, 1], self.current_until)
        return (times - span_start(spans, times, times)) / DAY

    def joined(self, other: Self) -> Self:
        """Return the union of this coverage and another."""
        periods = pd.concat([self.periods, other.periods], ignore_index=True)
        return replace(self, periods=periods, current_until=np.fmax(self.current_until, other.current_until))

    def until(self, time: np.datetime64) -> Self:
        """Return the coverage cut off at `time`, as if the input ended then."""
        begun = self.periods[self.periods["start"] <= time]
        periods = begun.assign(end=begun["end"].clip(upper=time))
        has_ended = time >= self.periods["end"].max()
        current_until = np.minimum(self.current_until, time) if has_ended else NEVER
        return replace(self, periods=periods, current_until=current_until)


def join_spans(spans: np.ndarray, pause: np.timedelta64 = _NO_TIME) -> np.ndarray:
    """Merge the (start, end) spans of time that overlap or lie within `pause` of each other, and sort them."""
    if not len(spans):
        return spans.copy()
    spans = spans[np.argsort(spans[:, 0])]
    latest_end = np.maximum.accumulate(spans[:, 1])
    is_break = spans[1:, 0] - latest_end[:-1] > pause
    starts = spans[np.r_[True, is_break], 0]
    ends = latest_end[np.r_[is_break, True]]
    return np.column_stack([starts, ends])


def span_start(spans: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """For each interval from `starts` to `ends`, return the start of the span that contains it, or NaT if none does."""
    # An interval before the first span gets the index -1, which selects this extra row.
    padded = np.concatenate([spans, [[NEVER, NEVER]]])
    candidate = padded[np.searchsorted(spans[:, 0], starts, side="right") - 1]
    return np.where(ends <= candidate[:, 1], candidate[:, 0], NEVER)


def within(spans: np.ndarray, times: np.ndarray, hours: float = 0) -> np.ndarray:
    """Return True for each time that lies in one of the (start, end) `spans` and stays in it for `hours` more."""
    ends = times + np.timedelta64(round(hours * 3600), "s")
    return ~np.isnat(span_start(spans, times, ends))


class StatedCoverage(NamedTuple):
    """One period in which the user says, with `covers=`, that an input is complete.

    Attributes
    ----------
    start, end
        The first and the last time of the period, in UTC.
    flare_class
        The weakest class from which the flare list is complete, or None if the user gave no class.
    of_summaries
        Whether the period is that of the region summaries, and not of the flare list.
    """

    start: pd.Timestamp
    end: pd.Timestamp
    flare_class: str | None = None
    of_summaries: bool = False


def parse_covers(covers: Covers) -> list[StatedCoverage]:
    """Parse the value of `covers=` into a list of periods.

    A period is written "FROM/TO", "FROM/TO/CLASS" or "summaries:FROM/TO", or as a tuple (FROM, TO) or (FROM, TO,
    CLASS). Several periods are given as a list.

    >>> [statement.flare_class for statement in parse_covers(["2023-01-01/2024-01-01/M1", ("2024-02", "2024-03")])]
    ['M', None]
    """
    if not covers:
        return []
    if isinstance(covers, StatedCoverage):
        return [covers]
    if isinstance(covers, str):
        times = covers.removeprefix("summaries:")
        return [_parse_period(times.split("/"), of_summaries=times != covers)]
    first = covers[0]
    if isinstance(first, list | tuple) or (isinstance(first, str) and re.search(r"/\d{4}-", first)):
        return [statement for each in covers for statement in parse_covers(each)]
    return [_parse_period(covers, of_summaries=False)]


def split_covers(covers: Covers, has_flares: bool, has_summaries: bool) -> tuple[Covers, Covers]:
    """Split the periods of `covers=` into those of the flare list and those of the region summaries.

    A period belongs to the flare list, unless it begins with "summaries:" or no flare list is given.
    """
    statements = parse_covers(covers)
    of_flares = [statement for statement in statements if has_flares and not statement.of_summaries]
    of_summaries = [statement for statement in statements if statement not in of_flares]
    if of_summaries and not has_summaries:
        raise InputError(
            "`covers=` has no effect, because the flare list or the region summaries whose dates it states "
            "are not given. Add that input, or leave out `covers=`."
        )
    return of_flares, of_summaries


def _parse_period(parts: Sequence[TimeLike], of_summaries: bool) -> StatedCoverage:
    """Parse the parts FROM, TO and the optional CLASS of one period of `covers=`."""
    if len(parts) != 2 and (of_summaries or len(parts) != 3):
        raise InputError(
            "`covers=` takes the first and the last time at which an input is complete, and optionally the "
            "weakest class in a flare list. Write it like 2024-01-01/2024-12-31, 2024-01-01/2024-12-31/M1 or "
            "summaries:2019-01-01/2019-12-31."
        )
    start, end = parse_time(parts[0], "`covers=`"), parse_time(parts[1], "`covers=`")
    if end < start:
        raise InputError(f"`covers=` ends at {iso(end)}, before it starts. Give the earlier time first.")
    flare_class = parse_class(str(parts[2])) if len(parts) == 3 else None
    return StatedCoverage(start, end, flare_class, of_summaries)
