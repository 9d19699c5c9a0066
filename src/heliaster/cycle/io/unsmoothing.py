"""Distinguish smoothed sunspot numbers from monthly means, and estimate the monthly means behind smoothed numbers.

Forecasts depend strongly on the last few monthly means. With those estimated, a file of smoothed values gives
nearly the same forecast as the monthly file.
"""

import numpy as np

from heliaster.cycle.record import SMOOTHING_WEIGHTS

# In any twelve months since 1850, the monthly means have a roughness above 0.55, and the smoothed values below 0.25.
_ROUGHNESS_ONLY_OF_MEANS = 0.45
_ROUGHNESS_ONLY_OF_SMOOTHED = 0.3
_MIN_CURVATURES = 10
# Variances, in squared sunspot numbers.
_MONTHLY_SCATTER = 20.0**2
_LEVEL_DRIFT = 8.0**2
_UNKNOWN = 100.0**2


def is_smoothed(values: np.ndarray) -> bool | None:
    """Tell whether sunspot numbers are smoothed (True) or monthly means (False), or return None if that is unclear.

    The test is their roughness, which is the mean absolute second difference of their square root. The values
    must decide, because SILSO's two kinds of file have the same layout and are often renamed.
    """
    curvatures = np.abs(np.diff(np.sqrt(values), 2))
    curvatures = curvatures[~np.isnan(curvatures)]
    if len(curvatures) == 0 or curvatures.mean() > _ROUGHNESS_ONLY_OF_MEANS:
        return False
    if len(curvatures) >= _MIN_CURVATURES and curvatures.mean() < _ROUGHNESS_ONLY_OF_SMOOTHED:
        return True
    return None


def unsmooth(smoothed: np.ndarray) -> np.ndarray:
    """Estimate the n + 12 monthly means from which n values of the 13-month smoothed sunspot number were made.

    Smoothing erases only patterns that repeat every year, and sunspots have none. The estimate is a Kalman filter
    whose state is the 13 months of the smoothing window and a drifting level. Each month is estimated from the
    first smoothed value that includes it, so nothing later leaks into a hindcast.
    """
    window = len(SMOOTHING_WEIGHTS)
    level, newest = window, window - 1
    observation = np.append(SMOOTHING_WEIGHTS, 0)
    transition = np.eye(window + 1, k=1)
    transition[level, level] = 1
    noise = np.zeros_like(transition)
    noise[newest:, newest:] = _LEVEL_DRIFT
    noise[newest, newest] += _MONTHLY_SCATTER
    # Files are rounded to tenths, and some to whole numbers.
    rounding = (1.0 if (smoothed[:window] % 1 == 0).all() else 0.1) ** 2 / 12

    state = np.full(window + 1, smoothed[0])
    covariance = _UNKNOWN + _MONTHLY_SCATTER * np.eye(window + 1)
    monthly = [smoothed[0]] * newest
    for value in smoothed:
        cross_covariance = covariance @ observation
        gain = cross_covariance / (observation @ cross_covariance + rounding)
        state = state + gain * (value - observation @ state)
        monthly.append(state[newest])
        state = transition @ state
        covariance = transition @ (covariance - np.outer(gain, cross_covariance)) @ transition.T + noise
    return np.maximum(monthly, 0)
