"""Continue ensemble members beyond the daily regression's 85 days, by resampling observed years.

An observed year contains the 27-day solar rotation, clusters of storms and the storm peaks at the equinoxes. Each
member copies the daily anomalies of observed years onto its own smoothed F10.7 and Ap. A day's anomaly is
measured from its level, which is the mean of the year centred on that day::

    anomaly = g(value) - g(level)

The transform g is sqrt(F10.7 - 67 sfu) or log(Ap + 1), in which anomalies have about the same size at any level.
Arrays here hold the adjusted F10.7 and Ap along their first axis, which has length 2.
"""

import numpy as np
import pandas as pd

from heliaster.cycle.futures.indices import FLUX_FLOOR, Futures
from heliaster.cycle.space_weather import DAY, SpaceWeather

_YEAR_DAYS = 365
_HALF_YEAR_DAYS = 365.25 / 2
_ROTATION_DAYS = 27
# The standard deviations of the Gaussian weights with which years are drawn: a relative difference in g(level)
# for F10.7, and an absolute difference for Ap.
_FLUX_BANDWIDTH, _AP_BANDWIDTH = 0.12, 0.15
# The decay times of the offsets that join a copied year to the member's last rotation, and to its last day's flux.
_ROTATION_MEMORY_DAYS = 60
_DAY_MEMORY_DAYS = 12


class LaterDays:
    """Continues ensemble members that start after `weather`, at the levels of the smoothed paths in `futures`."""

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
        """Extend the members' `first_days`, of shape (2, members, days), to `length` days.

        `smoothed_paths` gives the index of the smoothed path that each member follows.
        """
        known = first_days.shape[-1]
        levels = _transformed(self._member_levels(smoothed_paths, length + _YEAR_DAYS))
        anomalies = np.empty_like(levels)
        anomalies[..., :known] = _transformed(first_days) - levels[..., :known]
        for start in range(known, length, _YEAR_DAYS):
            year = self._observed_year(start, levels[..., start + _YEAR_DAYS // 2], generator)
            last_rotation = anomalies[..., start - _ROTATION_DAYS : start]
            anomalies[..., start : start + _YEAR_DAYS] = _joined(last_rotation, year)
        later = _untransformed(levels[..., known:length] + anomalies[..., known:length])
        return np.concatenate([first_days, later], axis=-1)

    def _member_levels(self, smoothed_paths: np.ndarray, length: int) -> np.ndarray:
        """Return the members' smoothed F10.7 and Ap for each day, as (2, members, length).

        Smoothing removes the yearly change of the Sun's distance, so the smoothed observed flux serves as the
        adjusted flux.
        """
        dates = pd.date_range(self._first_day, periods=length)
        return np.array([self._futures.by_day(name, smoothed_paths, dates) for name in ("f107_obs", "ap")])

    def _observed_year(self, start: int, levels: np.ndarray, generator: np.random.Generator) -> np.ndarray:
        """Draw an observed year for each member, and return its anomalies with those of the 27 days before it.

        The year begins a whole number of half-years before the member's day `start`, so that its equinoxes fall
        in the right months. Years whose middle is near the member's `levels`, (2, members), are the likeliest to
        be drawn. The result has the shape (2, members, 27 + 365).
        """
        same_season = (self._days_of_history + start) % _HALF_YEAR_DAYS
        starts = np.arange(
            same_season, self._anomalies.shape[1] - _YEAR_DAYS - _ROTATION_DAYS, _HALF_YEAR_DAYS
        )
        starts = starts[starts >= 2 * _ROTATION_DAYS].astype(int)
        observed_levels = self._levels[:, None, starts + _YEAR_DAYS // 2]
        flux_mismatch = (observed_levels[0] / levels[0, :, None] - 1) / _FLUX_BANDWIDTH
        ap_mismatch = (observed_levels[1] - levels[1, :, None]) / _AP_BANDWIDTH
        log_weights = -(flux_mismatch**2 + ap_mismatch**2) / 2
        # With Gumbel noise added, the greatest log weight is a draw in proportion to the weights.
        chosen = starts[(log_weights + generator.gumbel(size=log_weights.shape)).argmax(axis=1)]
        # Without this shift, members that borrow the same year would have their storms on the same days.
        chosen += generator.integers(_ROTATION_DAYS, size=len(chosen)) - _ROTATION_DAYS // 2
        return self._anomalies[:, chosen[:, None] + np.arange(-_ROTATION_DAYS, _YEAR_DAYS)]


def _transformed(values: np.ndarray) -> np.ndarray:
    """Return sqrt(F10.7 - 67 sfu) and log(Ap + 1) for an array that holds F10.7 and Ap along its first axis."""
    flux, ap = values
    return np.array([np.sqrt(np.maximum(flux - FLUX_FLOOR, 0)), np.log1p(ap)])


def _untransformed(transformed: np.ndarray) -> np.ndarray:
    """Invert `_transformed`, to give the adjusted F10.7 in sfu and Ap."""
    flux_roots, log_ap = np.maximum(transformed, 0)
    return np.array([FLUX_FLOOR + flux_roots**2, np.expm1(log_ap)])


def _joined(last_rotation: np.ndarray, year: np.ndarray) -> np.ndarray:
    """Offset an observed year's anomalies so that they continue a member's `last_rotation` without a jump.

    The first 27 days of `year` only serve to measure the offset, and are dropped.
    """
    steps = last_rotation - year[..., :_ROTATION_DAYS]
    mean_step = steps.mean(axis=-1, keepdims=True)
    days = np.arange(1, _YEAR_DAYS + 1)
    joined = year[..., _ROTATION_DAYS:] + mean_step * np.exp(-days / _ROTATION_MEMORY_DAYS)
    last_flux_step = steps[0, :, -1:] - mean_step[0]
    joined[0] += last_flux_step * np.exp(-((days / _DAY_MEMORY_DAYS) ** 2))
    return joined
