"""A flare list, and the times that it speaks for."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from heliaster.errors import InputError
from heliaster.flares.data.events.classes import LISTED, MODERN, class_flux, reaches

DAY = np.timedelta64(1, "D")
# The longest real pause in SWPC's list from 2010 to 2024 is 28 days.
LONGEST_PAUSE = 30 * DAY
_TYPICAL_RISE = pd.Timedelta(minutes=30)
_RECENT_FLARES = 40
_NEVER = np.datetime64("9999-01-01", "us")


@dataclass(frozen=True)
class FlareList:
    """Flares, with what is needed to tell "no flare" from "not listed".

    Attributes
    ----------
    table : one row a flare, by start: `start`, `peak`, `end` (UTC), `goes_class` as listed, `noaa_ar`
        (missing where unassigned), `scale` of that class ("modern" or "pre-2020") and `flux` (W/m2, on
        today's scale).
    stated : (k, 2) start and end times that the sources say they cover, as daily files do.
    unstated : the start times of flares from sources that do not say, sorted.
    cut_at : the time that `until` was given. The list covers nothing later.
    """

    table: pd.DataFrame
    stated: np.ndarray
    unstated: np.ndarray
    name: str = "the flare list"
    cut_at: np.datetime64 = _NEVER

    def __len__(self) -> int:
        return len(self.table)

    def __repr__(self) -> str:
        starts = self.table["start"]
        span = f" from {starts.min():%Y-%m-%d} to {starts.max():%Y-%m-%d}" if len(self) else ""
        return f"<FlareList: {len(self):,} flares{span}>"

    def flux(self, scale: str = MODERN) -> np.ndarray:
        """Return peak fluxes in W/m2, on today's scale ("modern") or as "listed"."""
        if scale not in (MODERN, LISTED):
            raise InputError(f"There is no scale {scale!r}. Choose {MODERN} or {LISTED}.")
        return (self.table["flux"] if scale == MODERN else class_flux(self.table["goes_class"])).to_numpy()

    @property
    def regions(self) -> np.ndarray:
        """Each flare's NOAA region, 0 where it has none."""
        return self.table["noaa_ar"].fillna(0).to_numpy(np.int64)

    @property
    def known_at(self) -> np.ndarray:
        """When each flare's class became known: at its peak."""
        return (
            self.table["peak"]
            .fillna(self.table["end"])
            .fillna(self.table["start"] + _TYPICAL_RISE)
            .to_numpy()
        )

    @property
    def spans(self) -> np.ndarray:
        """(k, 2) disjoint periods that the list covers. A list that does not say ends at its last flare."""
        runs = join_spans(np.column_stack([self.unstated, self.unstated]), LONGEST_PAUSE)
        spans = join_spans(np.concatenate([self.stated, runs]))
        return np.minimum(spans[spans[:, 0] <= self.cut_at], self.cut_at)

    def until(self, time: pd.Timestamp) -> "FlareList":
        """Return the list with nothing after `time`."""
        last = min(self.cut_at, np.datetime64(time, "us"))
        return replace(self, table=self.table[self.table["start"] <= last], cut_at=last)

    def covers(self, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
        """Mark the windows that lie wholly within the list."""
        return ~np.isnat(_span_start(self.spans, starts, ends))

    def lists_class(self, flare_class: str) -> bool:
        """Tell whether the list reaches down to `flare_class`. Many hold only M and X flares."""
        return flare_class[0] != "C" or not len(self) or not reaches(self.flux(LISTED), "M").all()

    def days_of_history(self, times: np.ndarray) -> np.ndarray:
        """Return for how many days the list had been running at each time, 0 where it had stopped.

        Nothing later than a time is looked at. So a list that does not state its end has stopped when its
        silence is implausibly long for the rate of flares before it.
        """
        since = _span_start(join_spans(self.stated), times, times)
        starts = self.unstated
        if len(starts):
            last = np.maximum(np.searchsorted(starts, times, side="right") - 1, 0)
            earlier = np.maximum(last - _RECENT_FLARES, 0)
            usual_pause = (starts[last] - starts[earlier]) / np.maximum(last - earlier, 1)
            running = times - starts[last] <= np.clip(10 * usual_pause, DAY, LONGEST_PAUSE)
            began = _span_start(self.spans, starts[last], starts[last])
            since = np.where(running & (starts[last] <= times), np.fmin(since, began), since)
        return np.nan_to_num((times - since) / DAY) * (times <= self.cut_at)


def join_spans(spans: np.ndarray, pause: np.timedelta64 = 0 * DAY) -> np.ndarray:
    """Merge (k, 2) periods that overlap or lie within `pause` of each other."""
    if not len(spans):
        return spans
    spans = spans[np.argsort(spans[:, 0])]
    reach = np.maximum.accumulate(spans[:, 1])
    breaks = spans[1:, 0] - reach[:-1] > pause
    return np.column_stack([spans[np.r_[True, breaks], 0], reach[np.r_[breaks, True]]])


def _span_start(spans: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """Return the start of the span that holds each window, NaT where none does."""
    # The extra last row answers for windows before the first span.
    padded = np.concatenate([spans, np.full((1, 2), "NaT", spans.dtype)])
    holder = padded[np.searchsorted(spans[:, 0], starts, side="right") - 1]
    return np.where(ends <= holder[:, 1], holder[:, 0], np.datetime64("NaT"))
