"""The daily record of F10.7, Ap and the sunspot number."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view

THREE_HOURLY = [f"ap{place}" for place in range(1, 9)]
OBSERVED_COLUMNS = [*THREE_HOURLY, "ap", "ssn", "f107_obs", "f107_adj", "qualifier"]
FILLED_IN = 4
"""CelesTrak's `qualifier` for a flux that was not measured."""
DAY = pd.Timedelta(days=1)
BURST_RATIO = 1.3
BURST_REACH = 2
"""The number of days on either side with which a day's F10.7 is compared, to detect a radio burst."""
HALF_OF_81_DAYS = 40
"""The days on either side of the middle of an 81-day mean, which spans three solar rotations."""
SPOTS_PER_SFU = 1.6

_QUIET_FLUX = 66
_FEW_SPOTS = (
    30  # Added to both sides of a ratio of sunspot numbers, which then stays near 1 at solar minimum.
)


@dataclass(frozen=True)
class SpaceWeather:
    """A daily record of observed F10.7, Ap and sunspot numbers.

    Attributes
    ----------
    observed
        The values as published, radio bursts included, for consecutive days. `f107_obs` is F10.7 as observed and
        `f107_adj` is F10.7 adjusted to 1 AU, in sfu. `ap` is the daily Ap, `ap1` to `ap8` are the three-hourly
        ap, `ssn` is the sunspot number, and `qualifier` is CelesTrak's quality code for the flux. Missing values
        are NaN.
    source
        The name of the file or archive that the values came from.
    """

    observed: pd.DataFrame
    source: str

    def __repr__(self) -> str:
        return (
            f"<SpaceWeather, {self.observed.index[0].date()} to {self.last_day.date()}, from {self.source}>"
        )

    @property
    def last_day(self) -> pd.Timestamp:
        """The last day of the record."""
        return self.observed.index[-1]

    @property
    def has_ap(self) -> bool:
        """Whether any day of the record has a value of Ap."""
        return bool(self.observed["ap"].notna().any())

    @property
    def last_ap_day(self) -> pd.Timestamp:
        """The last day with a value of Ap. It is before `last_day` if the newest days have only F10.7."""
        return self.observed["ap"].last_valid_index()

    @cached_property
    def daily(self) -> pd.DataFrame:
        """The daily `ssn`, `ap`, `f107_obs` and `f107_adj`, with radio bursts removed from the fluxes.

        Bursts are detected without looking into the next month, so a finished month's values never change.
        """
        days = pd.DatetimeIndex(self.observed.index)
        later = (days.days_in_month - days.day).to_numpy()
        fluxes = {
            name: without_bursts(self.observed[name].to_numpy(), later) for name in ("f107_obs", "f107_adj")
        }
        return self.observed[["ssn", "ap"]].assign(**fluxes)

    @cached_property
    def monthly(self) -> pd.DataFrame:
        """The monthly means of `ssn`, `f107_obs` and `ap`, for each month that the record covers wholly."""
        days = pd.DatetimeIndex(self.observed.index)
        means = self.daily[["ssn", "f107_obs", "ap"]].groupby(days.to_period("M")).mean().round(1)
        if days.empty:
            return means
        first_whole_month = (days[0] - DAY).to_period("M") + 1
        last_whole_month = (days[-1] + DAY).to_period("M") - 1
        return means.loc[first_whole_month:last_whole_month]

    def until(self, last: pd.Period | pd.Timestamp) -> "SpaceWeather":
        """Return the record up to the end of the month or day `last`."""
        observed = self.observed.loc[: last.end_time if isinstance(last, pd.Period) else last]
        return self if len(observed) == len(self.observed) else SpaceWeather(observed, self.source)

    def filled(self) -> pd.DataFrame:
        """Return `observed` with estimates for missing three-hourly ap and missing sunspot numbers.

        A missing three-hourly ap becomes the day's Ap. A missing sunspot number is estimated from the day's
        F10.7.
        """
        days = self.observed.fillna(dict.fromkeys(THREE_HOURLY, self.observed["ap"]))
        if not days["ssn"].hasnans:
            return days
        flux = without_bursts(days["f107_adj"].to_numpy(), later=0)
        estimated = pd.Series(sunspots_from_flux(flux), days.index)
        # The relation drifts from cycle to cycle, so it is rescaled to the last year of counted sunspots.
        pairs = pd.DataFrame({"counted": days["ssn"], "estimated": estimated}).dropna()
        yearly_means = pairs.rolling(365, 1).mean() + _FEW_SPOTS
        scale = yearly_means["counted"] / yearly_means["estimated"]
        scale = scale.reindex(days.index).ffill().fillna(1)
        return days.fillna({"ssn": scale * estimated})


def without_bursts(
    flux: np.ndarray, later: np.ndarray | int = BURST_REACH, ratio: float = BURST_RATIO
) -> np.ndarray:
    """Remove radio bursts, which are caused by flares during the measurement, from daily F10.7.

    A day's flux is a burst if it exceeds `ratio` times the median of the five days centred on it, and is then
    replaced by that median. `later` is the number of following days that the median may use, either for all days
    or for each day.
    """
    padded = np.pad(flux, (BURST_REACH, BURST_REACH + 1), constant_values=np.nan)
    around = sliding_window_view(padded, 2 * BURST_REACH + 1)[:-1]
    suspects = np.flatnonzero(flux > ratio * np.fmin.reduce(around.T))
    known = np.arange(-BURST_REACH, BURST_REACH + 1) <= np.broadcast_to(later, flux.shape)[suspects, None]
    medians = pd.DataFrame(np.where(known, around[suspects], np.nan)).median(axis=1).to_numpy()
    cleaned = flux.copy()
    cleaned[suspects] = np.where(flux[suspects] > ratio * medians, medians, flux[suspects])
    return cleaned


def centred_81_day_mean(flux: np.ndarray) -> np.ndarray:
    """Return the centred 81-day running mean of each row of daily F10.7. (rows, days) gives (rows, days - 80)."""
    totals = np.cumsum(np.pad(flux, [(0, 0), (1, 0)]), axis=1)
    return (totals[:, 81:] - totals[:, :-81]) / 81


def sunspots_from_flux(flux: np.ndarray) -> np.ndarray:
    """Estimate the sunspot number from the adjusted F10.7, as 1.6 (F10.7 - 66 sfu), from 0 up to 528."""
    return SPOTS_PER_SFU * np.clip(flux - _QUIET_FLUX, 0, 330)


def distance_factor(days: pd.DatetimeIndex) -> np.ndarray:
    """Return the ratio of observed F10.7 to F10.7 at 1 AU on each day, which is 1 / (the Sun's distance in AU)^2."""
    return (1 + 0.0167 * np.cos(2 * np.pi * (days.day_of_year.to_numpy() - 3) / 365.25)) ** 2
