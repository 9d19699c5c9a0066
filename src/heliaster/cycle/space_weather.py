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
"""The days on either side that tell a radio burst from a real rise."""
HALF_OF_81_DAYS = 40
"""The days on either side of the middle of an 81-day mean, which spans three solar rotations."""
SPOTS_PER_SFU = 1.6

_QUIET_FLUX = 66
_FEW_SPOTS = 30  # keeps a ratio near 1 at a minimum


@dataclass(frozen=True)
class SpaceWeather:
    """Observed solar and geomagnetic indices. Fluxes are in sfu: `f107_obs` as observed, `f107_adj` at 1 AU.

    Attributes
    ----------
    observed : `OBSERVED_COLUMNS` for consecutive days as published, radio bursts included. NaN is missing.
    source : where they came from, in words.
    """

    observed: pd.DataFrame
    source: str

    def __repr__(self) -> str:
        return (
            f"<SpaceWeather, {self.observed.index[0].date()} to {self.last_day.date()}, from {self.source}>"
        )

    @property
    def last_day(self) -> pd.Timestamp:
        return self.observed.index[-1]

    @property
    def has_ap(self) -> bool:
        return bool(self.observed["ap"].notna().any())

    @property
    def last_ap_day(self) -> pd.Timestamp:
        """Before `last_day` only where a file of the flux alone runs on past the known record."""
        return self.observed["ap"].last_valid_index()

    @cached_property
    def daily(self) -> pd.DataFrame:
        """`ssn`, `ap` and both fluxes by day, without radio bursts. No day depends on a later month."""
        days = pd.DatetimeIndex(self.observed.index)
        later = (days.days_in_month - days.day).to_numpy()
        fluxes = {
            name: without_bursts(self.observed[name].to_numpy(), later) for name in ("f107_obs", "f107_adj")
        }
        return self.observed[["ssn", "ap"]].assign(**fluxes)

    @cached_property
    def monthly(self) -> pd.DataFrame:
        """Means of `ssn`, `f107_obs` and `ap` over each whole month."""
        days = pd.DatetimeIndex(self.observed.index)
        means = self.daily[["ssn", "f107_obs", "ap"]].groupby(days.to_period("M")).mean().round(1)
        return (
            means
            if days.empty
            else means.loc[(days[0] - DAY).to_period("M") + 1 : (days[-1] + DAY).to_period("M") - 1]
        )

    def until(self, last: pd.Period | pd.Timestamp) -> "SpaceWeather":
        """Return what was known once that month, or that day, had ended."""
        observed = self.observed.loc[: last.end_time if isinstance(last, pd.Period) else last]
        return self if len(observed) == len(self.observed) else SpaceWeather(observed, self.source)

    def filled(self) -> pd.DataFrame:
        """Return `observed`, with the day's Ap for each missing ap, and sunspot numbers to suit the flux."""
        days = self.observed.fillna(dict.fromkeys(THREE_HOURLY, self.observed["ap"]))
        if not days["ssn"].hasnans:
            return days
        usual = pd.Series(spots_to_suit(without_bursts(days["f107_adj"].to_numpy(), later=0)), days.index)
        # The relation drifts from cycle to cycle, so it is scaled to the last year that was counted.
        counted = (
            pd.DataFrame({"real": days["ssn"], "usual": usual}).dropna().rolling(365, 1).mean() + _FEW_SPOTS
        )
        share = (counted["real"] / counted["usual"]).reindex(days.index).ffill().fillna(1)
        return days.fillna({"ssn": share * usual})


def without_bursts(
    flux: np.ndarray, later: np.ndarray | int = BURST_REACH, ratio: float = BURST_RATIO
) -> np.ndarray:
    """Replace a day that stands 30% above the median of the five around it, as in a flare, by that median.

    `later` is how many of the days after each are known.
    """
    padded = np.pad(flux, (BURST_REACH, BURST_REACH + 1), constant_values=np.nan)
    around = sliding_window_view(padded, 2 * BURST_REACH + 1)[:-1]
    suspects = np.flatnonzero(flux > ratio * np.fmin.reduce(around.T))
    known = np.arange(-BURST_REACH, BURST_REACH + 1) <= np.broadcast_to(later, flux.shape)[suspects, None]
    usual = pd.DataFrame(np.where(known, around[suspects], np.nan)).median(axis=1).to_numpy()
    cleaned = flux.copy()
    cleaned[suspects] = np.where(flux[suspects] > ratio * usual, usual, flux[suspects])
    return cleaned


def centred_81_day_mean(flux: np.ndarray) -> np.ndarray:
    """Return the mean of the 81 days around each day: (rows, days) gives (rows, days - 80)."""
    totals = np.cumsum(np.pad(flux, [(0, 0), (1, 0)]), axis=1)
    return (totals[:, 81:] - totals[:, :-81]) / 81


def spots_to_suit(flux: np.ndarray) -> np.ndarray:
    """Return the sunspot number that usually goes with an adjusted flux."""
    return SPOTS_PER_SFU * np.clip(flux - _QUIET_FLUX, 0, 330)


def nearness(days: pd.DatetimeIndex) -> np.ndarray:
    """Return observed over adjusted flux: the inverse square of the Sun's distance in AU, least on 3 January."""
    return (1 + 0.0167 * np.cos(2 * np.pi * (days.day_of_year.to_numpy() - 3) / 365.25)) ** 2
