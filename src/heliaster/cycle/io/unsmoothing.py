"""Tell a smoothed series from monthly means, and recover the means that it was made from.

Forecasts lean on the last few monthly means. The smoothed values still hold them, so recovering them gives
a smoothed file nearly the forecast of the monthly file.
"""

import numpy as np

from heliaster.cycle.record import SMOOTHING_WEIGHTS

# In any twelve months since 1850, the monthly means have a roughness above 0.55, and the smoothed values below 0.25.
_ROUGHNESS_ONLY_OF_MEANS = 0.45
_ROUGHNESS_ONLY_OF_SMOOTHED = 0.3
_FEWEST_BENDS = 10
# Variances, in squared sunspot numbers.
_MONTHLY_SCATTER = 20.0**2
_LEVEL_DRIFT = 8.0**2
_UNKNOWN = 100.0**2


def is_smoothed(values: np.ndarray) -> bool | None:
    """Tell smoothed values from monthly means, or return None if they are too few to leave no doubt.

    The values must decide, because SILSO's two kinds of file look alike and get renamed. Their roughness is the
    mean size of the second difference of their square root.
    """
    bends = np.abs(np.diff(np.sqrt(values), 2))
    bends = bends[~np.isnan(bends)]
    if len(bends) == 0 or bends.mean() > _ROUGHNESS_ONLY_OF_MEANS:
        return False
    if len(bends) >= _FEWEST_BENDS and bends.mean() < _ROUGHNESS_ONLY_OF_SMOOTHED:
        return True
    return None


def unsmooth(smoothed: np.ndarray) -> np.ndarray:
    """Return monthly means, (n + 12,), for smoothed values, (n,).

    Smoothing erases only patterns that repeat each year, and the Sun has none. A Kalman filter over a
    drifting level and the window's 13 months learns that, and estimates no month from later ones.
    """
    window = len(SMOOTHING_WEIGHTS)
    level, newest = window, window - 1
    observe = np.append(SMOOTHING_WEIGHTS, 0)
    advance = np.eye(window + 1, k=1)
    advance[level, level] = 1
    noise = np.zeros_like(advance)
    noise[newest:, newest:] = _LEVEL_DRIFT
    noise[newest, newest] += _MONTHLY_SCATTER
    # Files are rounded to tenths, and some to whole numbers.
    rounding = (1.0 if (smoothed[:window] % 1 == 0).all() else 0.1) ** 2 / 12

    state = np.full(window + 1, smoothed[0])
    covariance = _UNKNOWN + _MONTHLY_SCATTER * np.eye(window + 1)
    monthly = [smoothed[0]] * newest
    for value in smoothed:
        shared = covariance @ observe
        gain = shared / (observe @ shared + rounding)
        state = state + gain * (value - observe @ state)
        monthly.append(state[newest])
        state = advance @ state
        covariance = advance @ (covariance - np.outer(gain, shared)) @ advance.T + noise
    return np.maximum(monthly, 0)
