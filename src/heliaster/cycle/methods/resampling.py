"""Synthetic sunspot records, made by rescaling and reordering the observed cycles, to serve as analogues."""

from itertools import pairwise

import numpy as np

from heliaster.cycle.record import SMOOTHING_LAG, smooth
from heliaster.cycle.turns import cycle_starts

_CYCLES = 500
_HEIGHT_MEMORY = 0.7  # the correlation of one cycle's height with the next
_LOWEST_SHARE = 1 / 3  # of the mean height
_HEIGHT_MATCH = 0.2  # in the logarithm
_LENGTH_MONTHS, _LENGTH_SPREAD = 131, 8


def stretched(monthly: np.ndarray) -> list[np.ndarray]:
    """Return nine copies of the monthly sunspot record, rescaled to three speeds and three heights."""
    return [
        height * monthly[np.arange(len(monthly) - 1, 0, -speed)[::-1].round().astype(int)]
        for speed in (0.92, 1, 1.08)
        for height in (0.8, 1, 1.25)
    ]


def resampled(monthly: np.ndarray, generator: np.random.Generator) -> np.ndarray:
    """Return the monthly sunspot numbers of 500 synthetic cycles with random heights and lengths.

    Each synthetic cycle is a rescaled copy of an observed cycle of similar height, so strong cycles rise fast, as
    they do on the Sun.
    """
    smoothed = smooth(monthly)
    minima = cycle_starts(smoothed)
    real_heights = np.array([smoothed[start:end].max() for start, end in pairwise(minima)])
    heights = _heights(real_heights, generator)
    lengths = generator.normal(_LENGTH_MONTHS, _LENGTH_SPREAD, _CYCLES).round().astype(int)
    mismatch = (np.log(real_heights / heights[:, None]) / _HEIGHT_MATCH) ** 2 / 2
    # Gumbel noise turns the best match into a draw with probabilities exp(-mismatch).
    chosen = (generator.gumbel(size=mismatch.T.shape).T - mismatch).argmax(axis=1)

    cycle = np.repeat(np.arange(_CYCLES), lengths)
    age = np.arange(len(cycle)) - (np.cumsum(lengths) - lengths)[cycle]
    # The decline takes up most of the change in length.
    real_age = age + (np.diff(minima)[chosen] - lengths)[cycle] * (age / lengths[cycle]) ** 2
    positions = SMOOTHING_LAG + minima[chosen][cycle] + real_age.astype(int)
    return monthly[positions] * (heights / real_heights[chosen])[cycle]


def _heights(real: np.ndarray, generator: np.random.Generator) -> np.ndarray:
    """Draw 500 cycle heights from a first-order autoregression with the mean and spread of the `real` heights."""
    shocks = generator.normal(0, np.sqrt(1 - _HEIGHT_MEMORY**2), _CYCLES)
    anomalies = np.convolve(shocks, _HEIGHT_MEMORY ** np.arange(_CYCLES))[:_CYCLES]
    return np.maximum(real.mean() + real.std() * anomalies, _LOWEST_SHARE * real.mean())
