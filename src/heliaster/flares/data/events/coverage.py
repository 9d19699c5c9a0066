"""What an input covers: the times at which it is complete, and from which flare class up."""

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
"""A forecast still uses an input that lacks no more than this, as it does a SHARP record of that age."""
_NO_TIME = np.timedelta64(0, "D")

Covers: TypeAlias = str | Sequence[Any] | None
"""The user's statement of what an input covers, or a list of such statements. See `parse_covers`."""


@dataclass(frozen=True)
class Coverage:
    """The periods in which an input is complete, so that having no row means that the Sun was quiet.

    Attributes
    ----------
    periods : one row a period, from `start` to `end`. `modern` and `listed` are the peak flux, in W/m2 on each
        GOES scale, from which flares are listed. `regions` says whether flares are assigned to regions.
    current_until : a time after the last period until which a forecast still takes the input as up to date.
    """

    periods: pd.DataFrame
    current_until: np.datetime64 = NEVER

    @classmethod
    def complete(cls, spans: np.ndarray) -> Self:
        """Make the coverage of an input that holds everything within the (k, 2) start and end times."""
        periods = pd.DataFrame(join_spans(spans.astype("datetime64[us]")), columns=["start", "end"])
        return cls(periods.assign(**{MODERN: 0.0, LISTED: 0.0}, regions=True))

    def spans(self, flare_class: str | None = None, scale: str = MODERN, regions: bool = False) -> np.ndarray:
        """Return the (k, 2) start and end times that are covered from `flare_class` up, or for any class.

        With `regions`, the times at which flares are not assigned to regions are left out.
        """
        periods = self.periods
        if flare_class is not None:
            periods = periods[periods[scale] <= least_flux(flare_class) * (1 + 1e-6)]
        if regions:
            periods = periods[periods["regions"]]
        return join_spans(periods[["start", "end"]].to_numpy())

    def days_running(self, times: np.ndarray, flare_class: str = "C", regions: bool = False) -> np.ndarray:
        """Return for how many days the input had been complete at each time, or NaN where it is not."""
        spans = join_spans(self.spans(flare_class, regions=regions), SHORT_LAG)
        is_last = spans[:, 1] == self.periods["end"].max()
        spans[is_last, 1] = np.fmax(spans[is_last, 1], self.current_until)
        return (times - span_start(spans, times, times)) / DAY

    def joined(self, other: Self) -> Self:
        """Return what this input and another cover between them."""
        periods = pd.concat([self.periods, other.periods], ignore_index=True)
        return replace(self, periods=periods, current_until=np.fmax(self.current_until, other.current_until))

    def until(self, time: np.datetime64) -> Self:
        """Return the coverage with nothing after `time`."""
        begun = self.periods[self.periods["start"] <= time]
        periods = begun.assign(end=begun["end"].clip(upper=time))
        has_ended = time >= self.periods["end"].max()
        current_until = np.minimum(self.current_until, time) if has_ended else NEVER
        return replace(self, periods=periods, current_until=current_until)


def join_spans(spans: np.ndarray, pause: np.timedelta64 = _NO_TIME) -> np.ndarray:
    """Merge the (k, 2) spans of time that overlap, or that lie within `pause` of each other."""
    if not len(spans):
        return spans.copy()
    spans = spans[np.argsort(spans[:, 0])]
    reach = np.maximum.accumulate(spans[:, 1])
    breaks = spans[1:, 0] - reach[:-1] > pause
    return np.column_stack([spans[np.r_[True, breaks], 0], reach[np.r_[breaks, True]]])


def span_start(spans: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """Return the start of the span that holds each whole window, or NaT where no span does."""
    # The extra last row answers for the windows before the first span.
    padded = np.concatenate([spans, [[NEVER, NEVER]]])
    holder = padded[np.searchsorted(spans[:, 0], starts, side="right") - 1]
    return np.where(ends <= holder[:, 1], holder[:, 0], NEVER)


def within(spans: np.ndarray, times: np.ndarray, hours: float = 0) -> np.ndarray:
    """Mark the times that lie within one of the spans, together with the `hours` that follow them."""
    ends = times + np.timedelta64(round(hours * 3600), "s")
    return ~np.isnat(span_start(spans, times, ends))


class Statement(NamedTuple):
    """The user's word that an input is complete from `start` to `end`, and from `flare_class` up if that is given."""

    start: pd.Timestamp
    end: pd.Timestamp
    flare_class: str | None = None
    of_summaries: bool = False


def parse_covers(covers: Covers) -> list[Statement]:
    """Read "FROM/TO", "FROM/TO/CLASS", "summaries:FROM/TO", the same as a tuple, or a list of any of these.

    >>> [statement.flare_class for statement in parse_covers(["2023-01-01/2024-01-01/M1", ("2024-02", "2024-03")])]
    ['M', None]
    """
    if not covers:
        return []
    if isinstance(covers, Statement):
        return [covers]
    if isinstance(covers, str):
        times = covers.removeprefix("summaries:")
        return [_statement(times.split("/"), of_summaries=times != covers)]
    first = covers[0]
    if isinstance(first, list | tuple) or (isinstance(first, str) and re.search(r"/\d{4}-", first)):
        return [statement for each in covers for statement in parse_covers(each)]
    return [_statement(covers, of_summaries=False)]


def split_covers(covers: Covers, has_flares: bool, has_summaries: bool) -> tuple[Covers, Covers]:
    """Return the statements about the flare list, and those about the summaries.

    A statement is about the flare list, unless it says "summaries:" or no flare list is given.
    """
    statements = parse_covers(covers)
    of_flares = [statement for statement in statements if has_flares and not statement.of_summaries]
    of_summaries = [statement for statement in statements if statement not in of_flares]
    if of_summaries and not has_summaries:
        raise InputError(
            "`covers=` has no effect, because the input that it speaks of is not given. Leave it out."
        )
    return of_flares, of_summaries


def _statement(parts: Sequence[TimeLike], of_summaries: bool) -> Statement:
    if len(parts) != 2 and (of_summaries or len(parts) != 3):
        raise InputError(
            "`covers=` takes the first and the last time, and for a flare list its weakest class if you wish. "
            "Write it like 2024-01-01/2024-12-31, 2024-01-01/2024-12-31/M1 or summaries:2019-01-01/2019-12-31."
        )
    start, end = parse_time(parts[0], "`covers=`"), parse_time(parts[1], "`covers=`")
    if end < start:
        raise InputError(f"`covers=` ends at {iso(end)}, before it starts. Swap its times.")
    flare_class = parse_class(str(parts[2])) if len(parts) == 3 else None
    return Statement(start, end, flare_class, of_summaries)
