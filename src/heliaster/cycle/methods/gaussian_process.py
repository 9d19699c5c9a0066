"""Extend the cycle as a Gaussian process in the square root of half-year means."""

from functools import cache

import numpy as np
import pandas as pd

from heliaster.cycle.method import HORIZON

_STEP_MONTHS, _STEP_DAYS = 6, 183
_USUAL_ROOT = 8.5
_MOST_STEPS = 160
# Variance, and memory and period in months, by maximum likelihood on 1749 to 1959: the cycle, its overtone,
# slow and fast drifts, and an unknown level.
_TERMS = ((12.4, 510, 129), (0.6, 120, 64.5), (3, 230, np.inf), (0.12, 23, np.inf), (4, np.inf, np.inf))
_NOISE = 0.28


def extend(monthly: np.ndarray) -> np.ndarray:
    """Return the expected monthly means after `monthly`, (HORIZON,)."""
    steps = min(len(monthly) // _STEP_MONTHS, _MOST_STEPS)
    roots = np.sqrt(monthly[-steps * _STEP_MONTHS :].reshape(steps, _STEP_MONTHS).mean(axis=1))
    gain, variance = _conditional(steps)
    expected = np.maximum(roots.mean() + (roots - roots.mean()) @ gain, 0) ** 2 + variance
    return np.repeat(expected, _STEP_MONTHS)


def coming_year(daily: np.ndarray) -> np.ndarray:
    """Return the root of the next two half-year means as expected on each day, (2, days), about the usual one."""
    half_years = np.sqrt(pd.Series(daily).rolling(_STEP_DAYS, 1).mean().to_numpy().clip(0)) - _USUAL_ROOT
    gain, expected = _conditional(_MOST_STEPS)[0][::-1, :2, None], np.zeros((2, len(daily)))
    for age, weights in zip(range(0, len(daily), _STEP_DAYS), gain, strict=False):
        expected[:, age:] += weights * half_years[: len(daily) - age]
    return expected


@cache
def _conditional(steps: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the matrix that maps `steps` past values to the future ones, and the variance that is left."""
    places = np.arange(steps + HORIZON // _STEP_MONTHS)
    lags = _STEP_MONTHS * places
    by_lag = _NOISE * (lags == 0)
    for variance, memory, period in _TERMS:
        by_lag = by_lag + variance * np.exp(-lags / memory) * np.cos(2 * np.pi * lags / period)
    covariance = by_lag[np.abs(places[:, None] - places)]
    shared = covariance[:steps, steps:]
    gain = np.linalg.solve(covariance[:steps, :steps], shared)
    return gain, by_lag[0] - (shared * gain).sum(axis=0)
