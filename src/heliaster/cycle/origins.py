"""The days from which daily forecasts and ensembles start. An origin is the last day that a forecast sees."""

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
    """Every `step` days from `first` to `last`. None stands for the last day of the record."""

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
        """Check the user's arguments, which give one origin, or a range of them, or none for the present."""
        if as_of is not None and (start is not None or end is not None):
            raise InputError("Give either `as_of=`, or `start=` and `end=`.")
        if start is None:
            for name, value in (("end", end), ("every", every)):
                if value is not None:
                    raise InputError(f"`{name}=` needs `start=`, the first origin.")
            day = None if as_of is None else parse_last_day(as_of)
            return cls(day, day, usual_step)
        first = parse_time(start, "`start=`").normalize()
        last = None if end is None else parse_last_day(end, "`end=`")
        if last is not None and last < first:
            raise InputError(f"`end=`, {last.date()}, comes before `start=`, {first.date()}. Swap them.")
        return cls(first, last, usual_step if every is None else _parse_step(every))

    @property
    def is_the_present(self) -> bool:
        return self.first is None

    def within(self, weather: SpaceWeather) -> pd.DatetimeIndex:
        """Return the first origin, and the later ones that `weather` reaches."""
        first = self.first or weather.last_day
        last = min(self.last or weather.last_day, weather.last_day)
        return pd.date_range(first, max(first, last), freq=self.step * DAY)


def iso_days(days: pd.Index) -> np.ndarray:
    """Spell days as YYYY-MM-DD."""
    return np.datetime_as_string(days.to_numpy(), "D")


def _parse_step(every: str | int) -> int:
    """Return the days of a step such as 7, "7d", "1w" or "48h"."""
    match = re.fullmatch(r"(?i)\s*(\d{1,6})\s*(d|days?|w|weeks?|h|hours?)?\s*", str(every))
    hours = int(match[1]) * _HOURS_PER_UNIT[(match[2] or "d")[0].lower()] if match else 0
    if hours % 24 or not 1 <= hours // 24 <= _LONGEST_STEP_DAYS:
        raise InputError(f"`every=` cannot be {every}. Give whole days, such as 1d or 7d.")
    return hours // 24
