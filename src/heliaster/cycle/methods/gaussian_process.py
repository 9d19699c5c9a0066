"""Forecast the sunspot number with a quasi-periodic Gaussian process on the square root of half-year means."""

from functools import cache

import numpy as np
import pandas as pd

from heliaster.cycle.method import HORIZON

_STEP_MONTHS, _STEP_DAYS = 6, 183
_USUAL_ROOT = 8.5
_MAX_STEPS = 160
# The kernel is a sum of terms, variance * exp(-lag / memory) * cos(2 pi lag / period), with times in months. They are
# the cycle, its first harmonic, a slow drift, a fast drift and a constant. All are fitted to 1749-1959 by maximum
# likelihood.
_TERMS = ((12.4, 510, 129), (0.6, 120, 64.5), (3, 230, np.inf), (0.12, 23, np.inf), (4, np.inf, np.inf))
_NOISE = 0.28


def extend(monthly: np.ndarray) -> np.ndarray:
    """Return the expected sunspot numbers of the 132 months after the `monthly` means."""
    steps = min(len(monthly) // _STEP_MONTHS, _MAX_STEPS)
    roots = np.sqrt(monthly[-steps * _STEP_MONTHS :].reshape(steps, _STEP_MONTHS).mean(axis=1))
    gain, variance = _conditional(steps)
    expected = np.maximum(roots.mean() + (roots - roots.mean()) @ gain, 0) ** 2 + variance
    return np.repeat(expected, _STEP_MONTHS)


def coming_year(daily: np.ndarray) -> np.ndarray:
    """Forecast the next two half-year mean sunspot numbers from each day of a `daily` series, as (2, days).

    The values are square roots of the means, minus their typical value of 8.5. They are inputs of the daily F10.7
    regression.
    """
    half_years = np.sqrt(pd.Series(daily).rolling(_STEP_DAYS, 1).mean().to_numpy().clip(0)) - _USUAL_ROOT
    all_gains, _ = _conditional(_MAX_STEPS)
    gain = all_gains[::-1, :2, None]  # newest half-year first, for the next two half-years
    expected = np.zeros((2, len(daily)))
    for age, weights in zip(range(0, len(daily), _STEP_DAYS), gain, strict=False):
        expected[:, age:] += weights * half_years[: len(daily) - age]
    return expected


@cache
def _conditional(steps: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the matrix that maps `steps` past half-years to the posterior mean, and the posterior variance."""
    positions = np.arange(steps + HORIZON // _STEP_MONTHS)
    lags = _STEP_MONTHS * positions
    by_lag = _NOISE * (lags == 0)
    for variance, memory, period in _TERMS:
        by_lag = by_lag + variance * np.exp(-lags / memory) * np.cos(2 * np.pi * lags / period)
    covariance = by_lag[np.abs(positions[:, None] - positions)]
    shared = covariance[:steps, steps:]
    gain = np.linalg.solve(covariance[:steps, :steps], shared)
    return gain, by_lag[0] - (shared * gain).sum(axis=0)
