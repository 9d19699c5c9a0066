"""The days beyond the daily regression: real years, scaled to each member's smoothed F10.7 and Ap.

A real year brings the 27-day rotation, storms in their clusters and the equinox peaks with it. What is borrowed is
its anomaly from its level, which is the mean of the year around each day:

    anomaly = g(value) - g(level)

g is sqrt(F10.7 - floor) or log(Ap + 1), in which anomalies have about the same size at any level.
"""

import numpy as np
import pandas as pd

from heliaster.cycle.futures.indices import FLUX_FLOOR, Futures
from heliaster.cycle.space_weather import DAY, SpaceWeather

_YEAR_DAYS = 365
_HALF_YEAR_DAYS = 365.25 / 2
_ROTATION_DAYS = 27
# A year whose g(level) is off by this share of the flux's, or this much for Ap, is exp(-1/2) times as likely.
_FLUX_BANDWIDTH, _AP_BANDWIDTH = 0.12, 0.15
# A new year takes over the last rotation's mean anomaly, and for the flux also the last day's. Both then fade.
_ROTATION_MEMORY_DAYS = 60
_DAY_MEMORY_DAYS = 12


class LaterDays:
    """Continues members from the last day of `weather`, along the smoothed paths of `futures`."""

    def __init__(self, weather: SpaceWeather, futures: Futures) -> None:
        self._futures = futures
        self._first_day = weather.last_day + DAY
        days = weather.daily[["f107_adj", "ap"]]
        yearly_means = days.rolling(_YEAR_DAYS, center=True).mean().dropna()
        self._levels = _transformed(yearly_means.to_numpy().T)
        self._anomalies = _transformed(days.loc[yearly_means.index].to_numpy().T) - self._levels
        self._days_of_history = (self._first_day - yearly_means.index[0]).days

    def continued(
        self, first_days: np.ndarray, smoothed_paths: np.ndarray, length: int, generator: np.random.Generator
    ) -> np.ndarray:
        """Continue `first_days`, (2, members, days), to `length` days. Each member follows one of `smoothed_paths`."""
        known = first_days.shape[-1]
        levels = _transformed(self._member_levels(smoothed_paths, length + _YEAR_DAYS))
        anomalies = np.empty_like(levels)
        anomalies[..., :known] = _transformed(first_days) - levels[..., :known]
        for start in range(known, length, _YEAR_DAYS):
            year = self._real_year(start, levels[..., start + _YEAR_DAYS // 2], generator)
            last_rotation = anomalies[..., start - _ROTATION_DAYS : start]
            anomalies[..., start : start + _YEAR_DAYS] = _joined(last_rotation, year)
        later = _restored(levels[..., known:length] + anomalies[..., known:length])
        return np.concatenate([first_days, later], axis=-1)

    def _member_levels(self, smoothed_paths: np.ndarray, length: int) -> np.ndarray:
        """Return the smoothed flux and Ap by day, (2, members, length). A smoothed flux counts as adjusted."""
        dates = pd.date_range(self._first_day, periods=length)
        return np.array([self._futures.by_day(name, smoothed_paths, dates) for name in ("f107_obs", "ap")])

    def _real_year(self, start: int, levels: np.ndarray, generator: np.random.Generator) -> np.ndarray:
        """Return the anomalies of a real year for each member, after the rotation before it: (2, members, 27 + 365).

        The year begins a whole number of half-years before the day `start`, so its equinoxes fall in the right
        months. It is chosen at random among those whose middle has about the member's `levels`, (2, members).
        """
        same_season = (self._days_of_history + start) % _HALF_YEAR_DAYS
        starts = np.arange(
            same_season, self._anomalies.shape[1] - _YEAR_DAYS - _ROTATION_DAYS, _HALF_YEAR_DAYS
        )
        starts = starts[starts >= 2 * _ROTATION_DAYS].astype(int)
        real_levels = self._levels[:, None, starts + _YEAR_DAYS // 2]
        flux_mismatch = (real_levels[0] / levels[0, :, None] - 1) / _FLUX_BANDWIDTH
        ap_mismatch = (real_levels[1] - levels[1, :, None]) / _AP_BANDWIDTH
        log_weights = -(flux_mismatch**2 + ap_mismatch**2) / 2
        # With Gumbel noise added, the greatest log weight is a draw in proportion to the weights.
        chosen = starts[(log_weights + generator.gumbel(size=log_weights.shape)).argmax(axis=1)]
        # Without this shift, members that borrow the same year would have their storms on the same days.
        chosen += generator.integers(_ROTATION_DAYS, size=len(chosen)) - _ROTATION_DAYS // 2
        return self._anomalies[:, chosen[:, None] + np.arange(-_ROTATION_DAYS, _YEAR_DAYS)]


def _transformed(values: np.ndarray) -> np.ndarray:
    """Apply g to the adjusted flux and Ap, which every array here holds along its first axis."""
    flux, ap = values
    return np.array([np.sqrt(np.maximum(flux - FLUX_FLOOR, 0)), np.log1p(ap)])


def _restored(transformed: np.ndarray) -> np.ndarray:
    flux_roots, log_ap = np.maximum(transformed, 0)
    return np.array([FLUX_FLOOR + flux_roots**2, np.expm1(log_ap)])


def _joined(last_rotation: np.ndarray, year: np.ndarray) -> np.ndarray:
    """Bend a real year's anomalies so that they run on from `last_rotation` with no step, and drop their lead-in."""
    steps = last_rotation - year[..., :_ROTATION_DAYS]
    mean_step = steps.mean(axis=-1, keepdims=True)
    days = np.arange(1, _YEAR_DAYS + 1)
    joined = year[..., _ROTATION_DAYS:] + mean_step * np.exp(-days / _ROTATION_MEMORY_DAYS)
    last_flux_step = steps[0, :, -1:] - mean_step[0]
    joined[0] += last_flux_step * np.exp(-((days / _DAY_MEMORY_DAYS) ** 2))
    return joined
