"""Forecast with the cycle shape of Hathaway, Wilson and Reichmann (1994), fitted to the present cycle."""

from functools import cache
from itertools import pairwise
from typing import Self

import numpy as np

from heliaster.cycle.method import HORIZON, Forecaster
from heliaster.cycle.record import SMOOTHING_LAG, smooth
from heliaster.cycle.turns import MEAN_CYCLE_MONTHS, cycle_starts

LONGEST_AGE = 264
_VERSION_1_SCALE = 0.6  # the published constants are for version 1 numbers
_AMPLITUDES = np.geomspace(3e-4, 8e-3, 80)
_DELAYS = np.arange(-18, 19)  # months from the minimum to the curve's start
# The prior's penalty, in squared sunspot numbers, for one standard deviation from the mean amplitude or delay.
# Residuals are about 25, and stay correlated for about six months.
_PRIOR_WEIGHT = 6 * 25**2

_PARAMETERS = np.stack(np.meshgrid(np.log(_AMPLITUDES), _DELAYS), axis=-1).reshape(-1, 2)


def cycle_curve(
    age: np.ndarray, amplitude: np.ndarray | float, width: np.ndarray | None = None
) -> np.ndarray:
    """Return the version 2 sunspot number of Hathaway's curve, `age` months after a cycle's start.

    With the age t, the amplitude a and the width b in months, the curve is::

        R = a t^3 / (exp(t^2 / b^2) - 0.71) / 0.6

    The factor 0.6 converts from version 1 numbers. By default b = 27.12 + 25.15 / (1000 a)^(1/4).
    """
    age = np.clip(age, 0, LONGEST_AGE)
    scale = 27.12 + 25.15 / (1000 * amplitude) ** 0.25 if width is None else width
    return amplitude * age**3 / (np.exp((age / scale) ** 2) - 0.71) / _VERSION_1_SCALE


@cache
def _curves() -> np.ndarray:
    """Return Hathaway's curve for each pair of amplitude and delay in `_PARAMETERS`, as (pairs, months)."""
    ages = np.arange(LONGEST_AGE) - _DELAYS[:, None, None]
    return cycle_curve(ages, _AMPLITUDES[:, None]).reshape(-1, LONGEST_AGE)


def _misfits(cycle: np.ndarray) -> np.ndarray:
    """Return each candidate curve's sum of squared residuals, for monthly means that begin at a solar minimum."""
    cycle = cycle[:LONGEST_AGE]
    curves = _curves()[:, : len(cycle)]
    return np.einsum("ij,ij->i", curves, curves) - 2 * curves @ cycle + cycle @ cycle


class Hathaway(Forecaster):
    """Fits Hathaway's curve to the present cycle, and follows it with cycles of average size.

    The amplitude and the start are fitted by least squares. A prior keeps them near the means of earlier cycles
    while the present cycle has few months.
    """

    def fit(self, monthly: np.ndarray) -> Self:
        starts = cycle_starts(smooth(monthly)) + SMOOTHING_LAG
        fits = _PARAMETERS[[_misfits(monthly[start:end]).argmin() for start, end in pairwise(starts)]]
        self.usual_ = fits.mean(axis=0)
        self.spread_ = np.maximum(fits.std(axis=0), [0.2, 3])
        return self

    def predict(self, monthly: np.ndarray) -> np.ndarray:
        cycle = monthly[cycle_starts(smooth(monthly))[-1] + SMOOTHING_LAG :]
        prior_distances = (((_PARAMETERS - self.usual_) / self.spread_) ** 2).sum(axis=1)
        log_amplitude, delay = _PARAMETERS[(_misfits(cycle) + _PRIOR_WEIGHT * prior_distances).argmin()]
        ages = len(cycle) - SMOOTHING_LAG + np.arange(HORIZON) - delay
        later = cycle_curve(ages - MEAN_CYCLE_MONTHS * np.array([[1], [2]]), np.exp(self.usual_[0]))
        return cycle_curve(ages, np.exp(log_amplitude)) + later.sum(axis=0)
