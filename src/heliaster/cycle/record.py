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
    """Return the 13-month smoothed values of monthly means, along the last axis.

    This is SILSO's running mean, with weight 1/24 for the two end months and 1/12 for the eleven between. Six
    months are lost at each end, so the shape (..., n) gives (..., n - 12).
    """
    if monthly.shape[-1] < len(SMOOTHING_WEIGHTS):
        return monthly[..., :0]
    # All rows are convolved as one long series. The values that would mix two rows are then cut away.
    means = np.convolve(monthly.ravel(), SMOOTHING_WEIGHTS, "same").reshape(monthly.shape)
    return means[..., SMOOTHING_LAG:-SMOOTHING_LAG]


def smooth_series(monthly: pd.Series) -> pd.Series:
    """Return the 13-month smoothed values of consecutive monthly means, each indexed by its middle month."""
    return pd.Series(smooth(monthly.to_numpy()), monthly.index[SMOOTHING_LAG:-SMOOTHING_LAG])


def parse_last_day(value: MonthLike, option: str = "`as_of=`") -> pd.Timestamp:
    """Return the last day that had ended by the end of a month, a day or a time that the user gave.

    `option` is the name of the user's argument, for error messages.

    Examples
    --------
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
    """A record of version 2 sunspot numbers for consecutive months.

    Attributes
    ----------
    monthly
        The monthly means, indexed by month. For a file of smoothed values, they are estimated from those values.
    smoothed
        The 13-month smoothed values, which start six months later and end six months earlier.
    source
        The name of the file or archive that the numbers came from.
    space_weather
        The daily F10.7 and Ap of the same file, or None if it has none.
    """

    monthly: pd.Series
    smoothed: pd.Series
    source: str
    space_weather: SpaceWeather | None = None

    def __repr__(self) -> str:
        return f"<Record of sunspot numbers, {self.start} to {self.as_of}, from {self.source}>"

    @classmethod
    def from_monthly(cls, monthly: pd.Series, source: str) -> "Record":
        """Make a record from consecutive monthly means, and compute their 13-month smoothed values."""
        return cls(monthly, smooth_series(monthly), source)

    @property
    def start(self) -> pd.Period:
        """The month of the first monthly mean."""
        return self.monthly.index[0]

    @property
    def as_of(self) -> pd.Period:
        """The month of the last monthly mean."""
        return self.monthly.index[-1]

    def until(self, as_of: MonthLike) -> "Record":
        """Return the record as it stood at a past date.

        Parameters
        ----------
        as_of
            A month or a day. Only the months that had ended by the end of it are kept.

        Returns
        -------
        Record
            The shortened record, whose smoothed values use no later month.

        Examples
        --------
        >>> from heliaster import cycle
        >>> cycle.read_sunspots("demo/cycle/sunspots.csv").until("2019-12").smoothed.index[-1]
        Period('2019-06', 'M')
        """
        month = last_whole_month(parse_last_day(as_of))
        if not self.start <= month <= self.as_of:
            raise InputError(
                f"{self.source}: the sunspot numbers run from {self.start} to {self.as_of}, which leaves out "
                f"{month}. Choose a month in that range, or give another record."
            )
        monthly, smoothed = self.monthly.loc[:month], self.smoothed.loc[: month - SMOOTHING_LAG]
        return Record(monthly, smoothed, self.source, self.space_weather and self.space_weather.until(month))

    def joined(self, other: "Record") -> "Record":
        """Return this record with the earlier and later months of `other` added, unless a gap lies between them."""
        before, after = other.monthly.loc[: self.start - 1], other.monthly.loc[self.as_of + 1 :]
        leaves_gap = other.as_of + 1 < self.start or self.as_of + 1 < other.start
        if leaves_gap or (before.empty and after.empty):
            return self
        monthly = pd.concat([before, self.monthly, after])
        smoothed = smooth_series(monthly)
        smoothed.loc[self.smoothed.index] = self.smoothed
        added_periods = []
        if not before.empty:
            added_periods.append(f"before {self.start}")
        if not after.empty:
            added_periods.append(f"after {self.as_of}")
        source = f"{self.source}, and {' and '.join(added_periods)} from {other.source}"
        return Record(monthly, smoothed, source, self.space_weather)

    def require(self, months: int, purpose: str) -> None:
        """Raise `InputError` if the record has fewer than `months` months.

        `purpose` tells the user what needs that many months, such as "a forecast".
        """
        if len(self.monthly) < months:
            raise InputError(
                f"{self.source}: there are {len(self.monthly)} months of sunspot numbers up to {self.as_of}, "
                f"but {purpose} needs {months} months ({months // 12} years). "
                "Give a longer record, such as SILSO's SN_m_tot_V2.0.csv."
            )
