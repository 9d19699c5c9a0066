"""Forecast F10.7 and Ap for 1 to 85 days ahead, by ridge regressions on the preceding days and years.

Every setting here was chosen on forecasts from 1965 to 2009.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view

from heliaster.cycle.methods import gaussian_process
from heliaster.cycle.methods.daily.distribution import Distribution, scaled_errors
from heliaster.cycle.methods.daily.yearly_ridge import LEADS, YearlyFit, yearly_fits
from heliaster.cycle.space_weather import (
    BURST_RATIO,
    BURST_REACH,
    THREE_HOURLY,
    distance_factor,
    sunspots_from_flux,
    without_bursts,
)

MIN_DAYS = 12 * 365
"""The fewest observed days that a forecast needs. They leave most of a solar cycle to train on."""

# The inputs are means between these ages in days. Recent days enter one by one, and older days in longer spans.
_FINE = np.array([*range(31), *range(32, 62, 2), *range(63, 112, 4), 135, 162])
_LAST_DAYS = np.array([0, 1, 2, 3, 4, 5, 7, 9, 12, 15])
_TWO_MONTHS = np.array([*range(BURST_REACH, 61), 81, 162, 365])
_WEEKS = np.array([2, 4, 7, 14, 21, 27, 34, 54])
_YEARS = np.array([162, 216, 270, 365, 540, 730])
_BROAD = np.array([0, 1, 3, 7, 14, 27, 81, 365])
_ROTATIONS = np.array([0, 81])
_MEMORY = _YEARS[-1]

_FLUX_FLOOR = 60  # In sqrt(F10.7 - 60 sfu), the size of the errors depends least on the level of activity.
_LOWEST_FLUX = 65
_USUAL_ROOT = 8
_USUAL_STEP = 0.6  # A larger daily change of that square root is often a flare, and does not last.
_SMALL_BURST, _FASTEST_RISE = 1.15, 1.2
_FLUX_PENALTIES = np.interp(np.arange(1, LEADS + 1), [2, 5, 17, 36], [2e-4, 2e-3, 1e-2, 3e-2])
_LOGARITHM_SHARE = 1 / 3
_FLUX_WIDENING = 1.1  # the errors of the fitted cases are smaller than those of new ones
_AP_PENALTIES = np.full(LEADS, 3e-2)
_ERROR_DAYS, _DAYS_BETWEEN_ERRORS, _SIMILAR_FRACTION = 44 * 365, 3, 0.7


def distributions(days: pd.DataFrame, origins: np.ndarray) -> Iterator[tuple[Distribution, Distribution]]:
    """Yield the forecast distributions of adjusted F10.7 and of Ap, for the origins of each calendar year in turn.

    `days` holds consecutive observed days, and `origins` are row numbers in `days`.
    """
    if days["ap"].hasnans:  # The size of the F10.7 errors depends on Ap, so a missing Ap gets the median.
        days = days.fillna(days["ap"].median())
    dates = pd.DatetimeIndex(days.index)
    flux = days["f107_obs"].to_numpy() / distance_factor(dates)
    # A radio burst is best recognised from the days after it. Targets may use those days, but inputs must not.
    flux_roots_as_seen = _root(without_bursts(flux, later=0))
    burst_free_flux = without_bursts(flux)
    last_two_days = _last_two_days(flux, burst_free_flux)
    log_ap = np.log(days[["ap", *THREE_HOURLY]].to_numpy().T + 2)

    def fits(inputs: list[np.ndarray], target: np.ndarray, penalties: np.ndarray) -> Iterator[YearlyFit]:
        return yearly_fits(dates.year.to_numpy(), origins, inputs, target, penalties)

    root_inputs = _flux_inputs(flux, last_two_days, days["ssn"].to_numpy())
    log_inputs = [np.log(last_two_days), _lagged_means(np.log(burst_free_flux), _TWO_MONTHS)]
    root_fits = fits(root_inputs, _root(burst_free_flux), _FLUX_PENALTIES)
    log_fits = fits(log_inputs, np.log(burst_free_flux), _FLUX_PENALTIES)
    ap_fits = fits(
        _ap_inputs(log_ap, flux_roots_as_seen, dates), np.sqrt(days["ap"].to_numpy()), _AP_PENALTIES
    )
    activity = _activity(flux_roots_as_seen, log_ap[0])

    for root_fit, log_fit, ap_fit in zip(root_fits, log_fits, ap_fits, strict=True):
        past_cases = _cases_with_similar_flux(root_fit, flux_level=activity[:, 0])
        past_activity = activity[past_cases]
        present_activity = activity[root_fit.origins]
        from_roots = _FLUX_FLOOR + root_fit.forecasts() ** 2
        blend = _LOGARITHM_SHARE * np.exp(log_fit.forecasts()) + (1 - _LOGARITHM_SHARE) * from_roots
        flux_errors, flux_sizes = scaled_errors(root_fit.errors(past_cases), past_activity, present_activity)
        ap_errors, ap_sizes = scaled_errors(ap_fit.errors(past_cases), past_activity, present_activity)
        yield (
            Distribution(_root(blend), _FLUX_WIDENING * flux_sizes, flux_errors, _FLUX_FLOOR, _LOWEST_FLUX),
            Distribution(ap_fit.forecasts(), ap_sizes, ap_errors, floor=0, lowest=0),
        )


def _cases_with_similar_flux(fit: YearlyFit, flux_level: np.ndarray) -> np.ndarray:
    """Return the past days whose forecast errors make up this year's distribution.

    They are the 70% of the last 44 years' days whose `flux_level` is nearest to its value on this New Year's Day.
    """
    cases = np.arange(max(fit.settled - _ERROR_DAYS, 0), fit.settled, _DAYS_BETWEEN_ERRORS)
    distances = np.abs(flux_level[cases] - flux_level[fit.new_year])
    return cases[distances <= np.quantile(distances, _SIMILAR_FRACTION)]


def _activity(flux_roots: np.ndarray, log_ap: np.ndarray) -> np.ndarray:
    """Return the predictors of the size of forecast errors, for each day from `_MEMORY` on, as (days, 4).

    The columns are the 81-day means of the F10.7 root, of its absolute daily change and of log Ap, and a
    constant.
    """
    steps = np.abs(np.diff(flux_roots, prepend=flux_roots[0]))
    measures = (flux_roots, steps, log_ap, np.ones(len(log_ap)))
    return np.vstack([_lagged_means(measure, _ROTATIONS) for measure in measures]).T


def _ap_inputs(log_ap: np.ndarray, flux_roots: np.ndarray, dates: pd.DatetimeIndex) -> list[np.ndarray]:
    """Return the inputs of the Ap regression, as rows with a value for each day from `_MEMORY` on.

    `log_ap` has nine rows: log(Ap + 2), and then the same for each of the eight three-hourly values.
    """
    season = 4 * np.pi * dates.day_of_year.to_numpy()[_MEMORY:] / 365.25  # storms favour the equinoxes
    return [
        _lagged_means(log_ap[0], _FINE),
        _lagged_means(log_ap[0], _YEARS),
        log_ap[1:, _MEMORY:],
        _lagged_means(flux_roots, _BROAD),
        np.cos(season),
        np.sin(season),
    ]


def _root(flux: np.ndarray) -> np.ndarray:
    """Return sqrt(F10.7 - 60 sfu), which is the quantity that the main F10.7 regression forecasts."""
    return np.sqrt(np.maximum(flux - _FLUX_FLOOR, 1))


def _last_two_days(flux: np.ndarray, settled: np.ndarray) -> np.ndarray:
    """Return each day's F10.7 and the previous day's, without radio bursts, as (2, days from `_MEMORY` on).

    The days that follow are not yet known at forecast time, so any sudden rise is treated as a burst. All other
    F10.7 inputs leave these two days out.
    """
    today = flux[_MEMORY:]
    yesterday = flux[_MEMORY - 1 : -1]
    before = settled[_MEMORY - 2 : -2]
    cleaned = without_bursts(flux, 1, _SMALL_BURST)[_MEMORY - 1 : -1]
    yesterday = np.where(yesterday > BURST_RATIO * before, before, cleaned)
    today = np.where(today > BURST_RATIO * yesterday, yesterday, np.minimum(today, _FASTEST_RISE * yesterday))
    return np.array([today, yesterday])


def _flux_inputs(flux: np.ndarray, last_two_days: np.ndarray, ssn: np.ndarray) -> list[np.ndarray]:
    """Return the inputs of the main F10.7 regression, as rows with a value for each day from `_MEMORY` on."""
    roots = _root(without_bursts(flux, ratio=_SMALL_BURST))
    recent = _lagged_means(roots, _FINE)
    recent[:BURST_REACH] = _root(last_two_days)
    level = _lagged_means(roots, _ROTATIONS + BURST_REACH)
    steps = np.diff(recent[:4], axis=0)
    settled = pd.Series(roots).shift(BURST_REACH)
    spots = np.sqrt(ssn)
    recent_spots = _lagged_means(spots, _LAST_DAYS)
    return [
        recent,
        recent_spots - _lagged_means(spots, _ROTATIONS // 3),
        np.clip(steps, -_USUAL_STEP, _USUAL_STEP),
        # A rise in flux lasts longer if sunspots rise too, and anomalies decay faster when the Sun is active.
        (recent_spots[:4] - _lagged_means(spots, _ROTATIONS)) * (recent[0] - level),
        np.vstack([steps, _lagged_means(roots, _WEEKS) - level]) * (level - _USUAL_ROOT),
        *(settled.rolling(span).min().to_numpy()[_MEMORY:] for span in (27, 81)),
        gaussian_process.coming_year(sunspots_from_flux(without_bursts(flux, later=0)))[:, _MEMORY:],
    ]


def _lagged_means(values: np.ndarray, ages: np.ndarray) -> np.ndarray:
    """Return the means of `values` between consecutive `ages` in days, before each day from `_MEMORY` on.

    Age 0 is the day itself. The result has the shape (len(ages) - 1, days).
    """
    cumulative = np.append(0, np.cumsum(values))
    # Each row is the cumulative sum up to one of the ages, for every day.
    totals = sliding_window_view(cumulative, len(values) - _MEMORY)[_MEMORY + 1 - ages]
    return (totals[:-1] - totals[1:]) / np.diff(ages)[:, None]
