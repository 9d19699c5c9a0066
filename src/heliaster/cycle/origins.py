"""The origins of daily forecasts and ensembles. An origin is the last observed day that a forecast uses."""

import re
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from heliaster.cycle.record import parse_last_day
from heliaster.cycle.space_weather import DAY, SpaceWeather
from heliaster.errors import InputError
from heliaster.tables import TimeLike, parse_time

_HOURS_PER_UNIT = {"h": 1, "d": 24, "w": 168}
_LONGEST_STEP_DAYS = 36_525


@dataclass(frozen=True)
class Origins:
    """The origins that a user asked for: every `step` days from `first` to `last`.

    Where `first` or `last` is None, it means the last day of the observed record.
    """

    first: pd.Timestamp | None
    last: pd.Timestamp | None
    step: int

    @classmethod
    def parse(
        cls,
        as_of: TimeLike | None,
        start: TimeLike | None,
        end: TimeLike | None,
        every: str | int | None,
        usual_step: int,
    ) -> Self:
        """Check the user's date arguments and turn them into origins.

        `as_of` gives one origin, and `start` gives a range of origins. With neither, the origin is the last
        observed day.
        """
        if as_of is not None and (start is not None or end is not None):
            raise InputError("Give either `as_of=` for one forecast, or `start=` and `end=` for a hindcast.")
        if start is None:
            for name, value in (("end", end), ("every", every)):
                if value is not None:
                    raise InputError(
                        f"`{name}=` needs `start=`, the first day from which a hindcast forecasts."
                    )
            day = None if as_of is None else parse_last_day(as_of)
            return cls(day, day, usual_step)
        first = parse_time(start, "`start=`").normalize()
        last = None if end is None else parse_last_day(end, "`end=`")
        if last is not None and last < first:
            raise InputError(f"`end=`, {last.date()}, comes before `start=`, {first.date()}. Swap them.")
        return cls(first, last, usual_step if every is None else _parse_step(every))

    @property
    def is_the_present(self) -> bool:
        """Whether the user named no date, so that the forecast starts from the newest observations."""
        return self.first is None

    def within(self, weather: SpaceWeather) -> pd.DatetimeIndex:
        """Return the origins as days, leaving out any after the first that lie beyond the end of `weather`."""
        first = self.first or weather.last_day
        last = min(self.last or weather.last_day, weather.last_day)
        return pd.date_range(first, max(first, last), freq=self.step * DAY)


def iso_days(days: pd.Index) -> np.ndarray:
    """Format days as YYYY-MM-DD strings."""
    return np.datetime_as_string(days.to_numpy(), "D")


def _parse_step(every: str | int) -> int:
    """Return the number of days in an interval such as 7, "7d", "1w" or "48h"."""
    match = re.fullmatch(r"(?i)\s*(\d{1,6})\s*(d|days?|w|weeks?|h|hours?)?\s*", str(every))
    hours = 0
    if match:
        unit = (match[2] or "d")[0].lower()
        hours = int(match[1]) * _HOURS_PER_UNIT[unit]
    if hours % 24 or not 1 <= hours // 24 <= _LONGEST_STEP_DAYS:
        raise InputError(f"`every=` cannot be {every}. Give whole days, such as 1d or 7d.")
    return hours // 24
