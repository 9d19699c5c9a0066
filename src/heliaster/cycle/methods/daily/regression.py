"""The next 45 days of F10.7 and Ap, by ridge regressions on the last days and years.

Every setting here was chosen on forecasts of 1965 to 2009.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view

from heliaster.cycle.methods import gaussian_process
from heliaster.cycle.methods.daily.yearly_ridge import DAYS, Replay
from heliaster.cycle.space_weather import (
    BURST_RATIO,
    BURST_REACH,
    THREE_HOURLY,
    SpaceWeather,
    nearness,
    spots_to_suit,
    without_bursts,
)

FEWEST_DAYS = 12 * 365
"""The shortest record before a forecast. It holds most of a cycle to learn from."""

# The past is seen as means between these ages in days: each day of the last rotation, then ever more coarsely.
_FINE = np.array([*range(31), *range(32, 62, 2), *range(63, 112, 4), 135, 162])
_LAST_DAYS = np.array([0, 1, 2, 3, 4, 5, 7, 9, 12, 15])
_PLAIN = np.array([*range(BURST_REACH, 61), 81, 162, 365])
_WEEKS = np.array([2, 4, 7, 14, 21, 27, 34, 54])
_YEARS = np.array([162, 216, 270, 365, 540, 730])
_BROAD = np.array([0, 1, 3, 7, 14, 27, 81, 365])
_ROTATIONS = np.array([0, 81])
_MEMORY = _YEARS[-1]

_FLUX_FLOOR = 60  # errors are most even in the square root of the excess over this
_USUAL_ROOT = 8
_USUAL_STEP = 0.6  # in that root. A larger step is often a flare, and does not go on.
_SMALL_BURST, _FASTEST_RISE = 1.15, 1.2
_FLUX_PENALTIES = np.interp(np.arange(1, DAYS + 1), [2, 5, 17, 36], [2e-4, 2e-3, 1e-2, 3e-2])
_PLAIN_SHARE = 1 / 3
_AP_PENALTIES = np.full(DAYS, 3e-2)


def forecast_days(
    weather: SpaceWeather, origins: np.ndarray, percentiles: Sequence[float]
) -> dict[str, np.ndarray]:
    """Return `f107_obs` and `ap` after the days at the places `origins`: (percentiles, origins, DAYS).

    Percentile 50 stands for the expected value, which for Ap lies above most days. No other one crosses it.
    Ap is NaN after a day that has none.
    """
    days = weather.filled().iloc[: origins[-1] + 1]
    has_ap = days["ap"].notna().to_numpy()
    if not has_ap.all():  # the flux's band takes account of Ap, and makes do with its usual level
        days = days.fillna(days["ap"].median())
    dates = pd.date_range(days.index[0], periods=len(days) + DAYS)
    scale, replay = nearness(dates), Replay(dates.year.to_numpy(), origins)
    flux = days["f107_obs"].to_numpy() / scale[:-DAYS]
    as_seen, settled = _root(without_bursts(flux, later=0)), without_bursts(flux)
    log_ap = np.log(days[["ap", *THREE_HOURLY]].to_numpy().T + 2)
    # Errors grow with the level of the flux, with its steps from day to day, and with Ap.
    signs = (as_seen, np.abs(np.diff(as_seen, prepend=as_seen[0])), log_ap[0], np.ones(len(days)))
    activity = np.vstack([_means(sign, _ROTATIONS) for sign in signs]).T

    latest = _last_two_days(flux, settled)
    inputs = _flux_inputs(flux, latest, days["ssn"].to_numpy())
    roots, offsets, _ = replay.with_errors(inputs, _root(settled), _FLUX_PENALTIES, activity, percentiles)
    inputs = [np.log(latest), _means(np.log(settled), _PLAIN)]
    plain = np.exp(replay.forecasts(inputs, np.log(settled), _FLUX_PENALTIES))
    roots = _root(_PLAIN_SHARE * plain + (1 - _PLAIN_SHARE) * (_FLUX_FLOOR + roots**2))
    adjusted = _FLUX_FLOOR + about_the_middle(np.maximum(roots + offsets, 0) ** 2, roots**2, percentiles)

    season = 4 * np.pi * dates.day_of_year.to_numpy()[_MEMORY:-DAYS] / 365.25  # storms favour the equinoxes
    inputs = [_means(log_ap[0], _FINE), _means(log_ap[0], _YEARS), log_ap[1:, _MEMORY:]]
    inputs += [_means(as_seen, _BROAD), np.cos(season), np.sin(season)]
    roots, offsets, variance = replay.with_errors(
        inputs, np.sqrt(days["ap"].to_numpy()), _AP_PENALTIES, activity, percentiles
    )
    ap = about_the_middle(np.maximum(roots + offsets, 0) ** 2, roots**2 + variance, percentiles)
    return {
        "f107_obs": adjusted * sliding_window_view(scale, DAYS)[origins + 1],
        "ap": np.where(has_ap[origins, None], ap, np.nan),
    }


def _root(flux: np.ndarray) -> np.ndarray:
    return np.sqrt(np.maximum(flux - _FLUX_FLOOR, 1))


def _last_two_days(flux: np.ndarray, settled: np.ndarray) -> np.ndarray:
    """Return the flux of each day from `_MEMORY` on, and of the day before, without bursts: (2, days).

    No later day is known yet, so a jump counts as a burst. Every other input leaves these two days out.
    """
    today, yesterday, before = flux[_MEMORY:], flux[_MEMORY - 1 : -1], settled[_MEMORY - 2 : -2]
    cleaned = without_bursts(flux, 1, _SMALL_BURST)[_MEMORY - 1 : -1]
    yesterday = np.where(yesterday > BURST_RATIO * before, before, cleaned)
    today = np.where(today > BURST_RATIO * yesterday, yesterday, np.minimum(today, _FASTEST_RISE * yesterday))
    return np.array([today, yesterday])


def _flux_inputs(flux: np.ndarray, latest: np.ndarray, numbers: np.ndarray) -> list[np.ndarray]:
    """Return rows of inputs for each day from `_MEMORY` on."""
    roots, spots = _root(without_bursts(flux, ratio=_SMALL_BURST)), np.sqrt(numbers)
    recent, recent_spots = _means(roots, _FINE), _means(spots, _LAST_DAYS)
    recent[:BURST_REACH] = _root(latest)
    level = _means(roots, _ROTATIONS + BURST_REACH)
    steps, settled = np.diff(recent[:4], axis=0), pd.Series(roots).shift(BURST_REACH)
    return [
        recent,
        recent_spots - _means(spots, _ROTATIONS // 3),
        np.clip(steps, -_USUAL_STEP, _USUAL_STEP),
        # A rise that sunspots share lasts longer, and an active Sun forgets faster.
        (recent_spots[:4] - _means(spots, _ROTATIONS)) * (recent[0] - level),
        np.vstack([steps, _means(roots, _WEEKS) - level]) * (level - _USUAL_ROOT),
        *(settled.rolling(span).min().to_numpy()[_MEMORY:] for span in (27, 81)),
        gaussian_process.coming_year(spots_to_suit(without_bursts(flux, later=0)))[:, _MEMORY:],
    ]


def _means(values: np.ndarray, ages: np.ndarray) -> np.ndarray:
    """Return the means between `ages`, as seen on each day from `_MEMORY` on: (ages - 1, days)."""
    totals = sliding_window_view(np.append(0, np.cumsum(values)), len(values) - _MEMORY)[_MEMORY + 1 - ages]
    return (totals[:-1] - totals[1:]) / np.diff(ages)[:, None]


def about_the_middle(values: np.ndarray, middle: np.ndarray, percentiles: Sequence[float]) -> np.ndarray:
    """Put `middle` in the place of percentile 50, and keep each other row of `values` on its own side of it."""
    sides = np.sign(np.subtract(percentiles, 50))
    return np.array(
        [
            middle + side * np.maximum(side * (row - middle), 0)
            for side, row in zip(sides, values, strict=True)
        ]
    )
