"""Derive smoothed F10.7 and Ap for each sampled path of the smoothed sunspot number.

Each index is a regression on the sunspot number, plus a residual. A path's residual starts at the latest observed
residual, and then follows a randomly chosen stretch of past residuals.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from heliaster.cycle.futures.sunspots import with_history
from heliaster.cycle.record import SMOOTHING_LAG, smooth, smooth_series
from heliaster.cycle.space_weather import distance_factor

FLUX_FLOOR = 67
"""The lowest monthly mean of the adjusted F10.7 on record, in sfu. Scatter grows with the excess over it."""

_LOWEST_SMOOTHED_FLUX = 68.5
# From 1957 to 2009, smoothed Ap ran from 3.9 to 25. Values above `_HIGH_AP` are compressed to stay below
# `_HIGHEST_AP`, which leaves room for the storms that the daily futures add.
_AP_FLOOR, _LOWEST_AP, _HIGH_AP, _HIGHEST_AP = 2, 3.9, 19, 23
# Coronal holes keep Ap high for years after a sunspot maximum, so it depends on earlier months too.
_AP_LAGS = (0, 24, 48)
_LONGEST_LAG = _AP_LAGS[-1]
_MEMORY_LAG = 12
_HALF_MONTH = pd.Timedelta(days=14.7)
# A few cycles are too short to show the slow changes of Ap's level, so a drift is added to its logarithm.
_AP_RISE, _AP_DRIFT_YEARS = 0.1, 3
# After 2005 Ap fell to levels that it had not had since 1957. The standard deviation of a downward drift is this share
# of log(the last cycle's mean / a quiet cycle's). It is the least at which the band held 90% from 1980 to 2009.
_AP_FALL_SHARE, _QUIET_CYCLE_AP, _CYCLE_MONTHS = 0.9, 9, 132


@dataclass(frozen=True)
class Futures:
    """Sampled future paths of the 13-month smoothed sunspot number, F10.7 and Ap.

    Attributes
    ----------
    months
        The months that the paths cover.
    paths
        An array of shape (paths, months) for `ssn`, and if they are forecast, for `f107_obs` (sfu) and `ap`.
    """

    months: pd.PeriodIndex
    paths: dict[str, np.ndarray]

    def between(self, first: pd.Period, last: pd.Period) -> "Futures":
        """Return the paths cut to the months from `first` to `last`, inclusive."""
        kept = self.months.slice_indexer(first, last)
        return Futures(self.months[kept], {name: paths[:, kept] for name, paths in self.paths.items()})

    def by_day(self, name: str, chosen: np.ndarray, dates: pd.DatetimeIndex) -> np.ndarray:
        """Interpolate the `chosen` paths of the quantity `name` from mid-months to `dates`, as (chosen, dates)."""
        middles = (self.months.to_timestamp() + _HALF_MONTH).to_julian_date().to_numpy()
        days = dates.to_julian_date().to_numpy()
        return np.array([np.interp(days, middles, path) for path in self.paths[name][chosen]])


def with_indices(
    smoothed: pd.Series, paths: np.ndarray, indices: pd.DataFrame, generator: np.random.Generator
) -> Futures:
    """Add a path of smoothed F10.7 and a path of smoothed Ap to each path of the sunspot number.

    `paths`, of shape (paths, months), continue the observed `smoothed` sunspot number. `indices` holds the
    observed monthly means of F10.7 and Ap. The result begins where their smoothed values end, which may be before
    the sunspot paths begin.
    """
    # Smoothing removes the yearly swing with the Sun's distance, so a smoothed flux is both observed and adjusted.
    mid_months = pd.PeriodIndex(indices.index).to_timestamp() + _HALF_MONTH
    monthly = indices.assign(f107_obs=indices["f107_obs"] / distance_factor(mid_months))
    observed = monthly[["f107_obs", "ap"]].apply(smooth_series).loc[smoothed.index[_LONGEST_LAG] :]
    first, last = observed.index[[0, -1]]
    # Both arrays of sunspot numbers begin `_LONGEST_LAG` months early, for the regression of Ap.
    past_ssn = smoothed.loc[first - _LONGEST_LAG : last].to_numpy()
    future_ssn = with_history(smoothed.loc[last + 1 - _LONGEST_LAG :].to_numpy(), paths)
    months = pd.period_range(last + 1, periods=future_ssn.shape[1] - _LONGEST_LAG)
    stretches = _random_stretches(len(observed), len(paths), len(months) + 1, generator)
    flux = _flux_paths(observed["f107_obs"].to_numpy(), past_ssn, future_ssn, stretches)
    ap = _ap_paths(observed["ap"].to_numpy(), past_ssn, future_ssn, stretches, generator)
    paths_by_name = {"ssn": future_ssn[:, _LONGEST_LAG:]}
    for name, values, lowest in (("f107_obs", flux, _LOWEST_SMOOTHED_FLUX), ("ap", ap, _LOWEST_AP)):
        shift = _recent_shift(monthly[name].to_numpy(), values)
        paths_by_name[name] = np.maximum(values + shift, lowest)
    return Futures(months, paths_by_name)


def _flux_paths(
    observed: np.ndarray, past_ssn: np.ndarray, future_ssn: np.ndarray, stretches: np.ndarray
) -> np.ndarray:
    """Return paths of smoothed F10.7, (paths, months), from a quadratic regression on the sunspot number.

    The residuals are added to sqrt(F10.7 - FLUX_FLOOR), in which their size hardly depends on the level of
    activity.
    """

    def root(flux: np.ndarray) -> np.ndarray:
        return np.sqrt(np.maximum(flux, _LOWEST_SMOOTHED_FLUX) - FLUX_FLOOR)

    past_ssn, future_ssn = past_ssn[_LONGEST_LAG:], future_ssn[:, _LONGEST_LAG:]
    fitted, expected = _regress(observed, [past_ssn, past_ssn**2], [future_ssn, future_ssn**2])
    roots = root(expected) + _future_residuals(root(observed) - root(fitted), stretches)
    return FLUX_FLOOR + np.maximum(roots, 0) ** 2


def _ap_paths(
    observed: np.ndarray,
    past_ssn: np.ndarray,
    future_ssn: np.ndarray,
    stretches: np.ndarray,
    generator: np.random.Generator,
) -> np.ndarray:
    """Return paths of smoothed Ap, (paths, months), from a regression on the sunspot number R.

    With t in months, the model is::

        log(Ap - 2) = a + b sqrt(R[t]) + c sqrt(R[t - 24]) + d sqrt(R[t - 48]) + residual + drift
    """

    def lagged_roots(ssn: np.ndarray) -> list[np.ndarray]:
        roots = np.sqrt(ssn)
        return [roots[..., _LONGEST_LAG - lag : ssn.shape[-1] - lag] for lag in _AP_LAGS]

    logarithms = np.log(np.maximum(observed, _LOWEST_AP) - _AP_FLOOR)
    fitted, expected = _regress(logarithms, lagged_roots(past_ssn), lagged_roots(future_ssn))
    drift = _ap_drift(observed, expected.shape, generator)
    ap = _AP_FLOOR + np.exp(expected + _future_residuals(logarithms - fitted, stretches) + drift)
    headroom = _HIGHEST_AP - _HIGH_AP
    compressed = _HIGH_AP + headroom * np.tanh((ap - _HIGH_AP) / headroom)
    return np.where(ap > _HIGH_AP, compressed, ap)


def _ap_drift(observed: np.ndarray, shape: tuple[int, ...], generator: np.random.Generator) -> np.ndarray:
    """Return a random slow drift of log(Ap - 2) for each path, (paths, months), given the `observed` smoothed Ap."""
    paths, months = shape
    room_to_fall = np.log(observed[-_CYCLE_MONTHS:].mean() / _QUIET_CYCLE_AP)
    downward = max(_AP_FALL_SHARE * room_to_fall, 0)
    deviates = generator.normal(size=(paths, 1))
    final_drift = deviates * np.where(deviates > 0, _AP_RISE, downward)
    years = np.arange(1, months + 1) / 12
    return final_drift * (1 - np.exp(-years / _AP_DRIFT_YEARS))


def _recent_shift(monthly: np.ndarray, paths: np.ndarray) -> np.ndarray:
    """Return the correction, (months,), that makes smoothed `paths` agree with the last observed `monthly` means.

    The paths begin six months before the record ends, so the 13-month windows of their first twelve values
    contain observed months. The correction moves the median path to the smoothed value of those observed months
    followed by the median's own later months. After twelve months it is zero.
    """
    span = 2 * SMOOTHING_LAG
    median = np.median(paths[:, : span + SMOOTHING_LAG], axis=0)
    partly_observed = smooth(np.append(monthly[-span:], median[SMOOTHING_LAG:]))
    return np.pad(partly_observed - median[:span], (0, paths.shape[1] - span))


def _regress(
    observed: np.ndarray, past_terms: list[np.ndarray], future_terms: list[np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    """Fit `observed` to `past_terms` by least squares, and return the predictions for the past and future terms."""
    design = np.column_stack([np.ones(len(observed)), *past_terms])
    weights, *_ = np.linalg.lstsq(design, observed)
    expected = weights[0] + sum(weight * term for weight, term in zip(weights[1:], future_terms, strict=True))
    return design @ weights, expected


def _random_stretches(available: int, count: int, length: int, generator: np.random.Generator) -> np.ndarray:
    """Return `count` runs of `length` consecutive indices into a series of `available` values.

    Each run starts at a random index, and reverses its direction at either end of the series.
    """
    there_and_back = np.pad(np.arange(available), (0, available + length), "reflect")
    return there_and_back[generator.integers(2 * available, size=(count, 1)) + np.arange(length)]


def _future_residuals(residuals: np.ndarray, stretches: np.ndarray) -> np.ndarray:
    """Return future residuals, (paths, months), copied from the `stretches` of the past `residuals`.

    Each copy is offset to start from the latest residual. The offset decays with the residuals' autocorrelation.
    """
    covariance = residuals[_MEMORY_LAG:] @ residuals[:-_MEMORY_LAG]
    correlation = max(covariance, 0) / (residuals @ residuals + 1e-12)
    persistence = correlation ** (np.arange(1, stretches.shape[1]) / _MEMORY_LAG)
    drawn = residuals[stretches]
    return drawn[:, 1:] + persistence * (residuals[-1] - drawn[:, :1])
