"""The monthly sunspot record, and the 13-month smoothing that defines the cycle."""

import re
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import pandas as pd

from heliaster.cycle.space_weather import DAY, SpaceWeather
from heliaster.errors import InputError
from heliaster.tables import TimeLike, parse_time

MonthLike: TypeAlias = TimeLike | pd.Period

SMOOTHING_WEIGHTS = np.array([0.5, *[1] * 11, 0.5]) / 12
SMOOTHING_LAG = 6
"""The months that smoothing loses at each end of a record."""

_MONTH_ALONE = r"\d{4}[-/.M]\d\d?|\d\d?[-/.]\d{4}|[A-Za-z]+\W+\d{4}|\d{4}\W+[A-Za-z]+"


def smooth(monthly: np.ndarray) -> np.ndarray:
    """Return the 13-month mean with half weights at both ends: (..., n) gives (..., n - 12)."""
    if monthly.shape[-1] < len(SMOOTHING_WEIGHTS):
        return monthly[..., :0]
    # All rows in one pass. The means that reach across two of them are cut away.
    means = np.convolve(monthly.ravel(), SMOOTHING_WEIGHTS, "same").reshape(monthly.shape)
    return means[..., SMOOTHING_LAG:-SMOOTHING_LAG]


def smooth_series(monthly: pd.Series) -> pd.Series:
    """Smooth consecutive monthly means, and keep their months."""
    return pd.Series(smooth(monthly.to_numpy()), monthly.index[SMOOTHING_LAG:-SMOOTHING_LAG])


def parse_last_day(value: MonthLike, option: str = "`as_of=`") -> pd.Timestamp:
    """Return the last whole day of a month, a day or a time that a user gave. `option` names it in a message.

    >>> [str(parse_last_day(value).date()) for value in ("2024-05", "2024-05-05", "2024-05-05T10:00")]
    ['2024-05-31', '2024-05-05', '2024-05-04']
    """
    if isinstance(value, pd.Period):
        return value.end_time.normalize()
    text = str(value).strip()
    if not re.search(r"\d{4}\D|\D\d{4}|^\d{8}$", text):
        raise InputError(
            f"{option} {value!r} is neither a month nor a day. Write it like 2019-12 or 2019-12-05."
        )
    time = parse_time(re.sub(r"^(\d{4})[./](\d\d?)$", r"\1-\2", text), option)
    if re.fullmatch(_MONTH_ALONE, text):
        return time.to_period("M").end_time.normalize()
    has_clock = time != time.normalize() or (isinstance(value, str) and ":" in value)
    return time.normalize() - DAY if has_clock else time


def last_whole_month(day: pd.Timestamp) -> pd.Period:
    """Return the last month that had ended by the end of `day`."""
    return (day + DAY).to_period("M") - 1


@dataclass(frozen=True)
class Record:
    """Version 2 sunspot numbers, indexed by consecutive months.

    Attributes
    ----------
    monthly : the monthly means. Those of a smoothed file are recovered from its values.
    smoothed : their 13-month mean, which starts six months later and ends six months earlier.
    source : where they came from, in words.
    space_weather : the F10.7 and Ap of the same file, if it has them.
    """

    monthly: pd.Series
    smoothed: pd.Series
    source: str
    space_weather: SpaceWeather | None = None

    def __repr__(self) -> str:
        return f"<Record of sunspot numbers, {self.start} to {self.as_of}, from {self.source}>"

    @classmethod
    def from_monthly(cls, monthly: pd.Series, source: str) -> "Record":
        return cls(monthly, smooth_series(monthly), source)

    @property
    def start(self) -> pd.Period:
        return self.monthly.index[0]

    @property
    def as_of(self) -> pd.Period:
        """The month of the last monthly mean."""
        return self.monthly.index[-1]

    def until(self, as_of: MonthLike) -> "Record":
        """Return what was known at the end of the month or day `as_of`.

        >>> from heliaster import cycle
        >>> cycle.read_sunspots("demo/cycle/sunspots.csv").until("2019-12").smoothed.index[-1]
        Period('2019-06', 'M')
        """
        month = last_whole_month(parse_last_day(as_of))
        if not self.start <= month <= self.as_of:
            raise InputError(
                f"{self.source}: runs from {self.start} to {self.as_of}, and {month} is outside that. "
                "Choose a month within it, or give another record."
            )
        monthly, smoothed = self.monthly.loc[:month], self.smoothed.loc[: month - SMOOTHING_LAG]
        return Record(monthly, smoothed, self.source, self.space_weather and self.space_weather.until(month))

    def joined(self, other: "Record") -> "Record":
        """Add the months that only `other` has, before and after, unless a gap would be left."""
        before, after = other.monthly.loc[: self.start - 1], other.monthly.loc[self.as_of + 1 :]
        if other.as_of + 1 < self.start or self.as_of + 1 < other.start or not len(before) + len(after):
            return self
        monthly = pd.concat([before, self.monthly, after])
        smoothed = smooth_series(monthly)
        smoothed.loc[self.smoothed.index] = self.smoothed
        sides = " and ".join(
            [f"before {self.start}"] * bool(len(before)) + [f"after {self.as_of}"] * bool(len(after))
        )
        return Record(
            monthly, smoothed, f"{self.source}, and {sides} from {other.source}", self.space_weather
        )

    def require(self, months: int, purpose: str) -> None:
        """Refuse a record of fewer than `months`. `purpose` is what needs them: "a forecast"."""
        if len(self.monthly) < months:
            raise InputError(
                f"{self.source}: {len(self.monthly)} months up to {self.as_of}, but {purpose} needs {months} "
                f"months ({months // 12} years). Give a longer record, such as SILSO's SN_m_tot_V2.0.csv."
            )
