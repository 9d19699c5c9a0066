"""Hathaway, Wilson and Reichmann's curve, fitted to the present cycle and followed by mean cycles."""

from itertools import pairwise
from typing import Self

import numpy as np

from heliaster.cycle.forecaster import HORIZON, Forecaster
from heliaster.cycle.record import SMOOTHING_LAG, smooth
from heliaster.cycle.shape import LONGEST_AGE, cycle_curve
from heliaster.cycle.turns import MEAN_CYCLE_MONTHS, cycle_starts

_AMPLITUDES = np.geomspace(3e-4, 8e-3, 80)
_DELAYS = np.arange(-18, 19)  # months from the minimum to the curve's start
# The squared error that one deviation from the usual amplitude or delay costs. Misfits are about 25 and
# last about six months.
_PRIOR_WEIGHT = 6 * 25**2

_CURVES = cycle_curve(np.arange(LONGEST_AGE) - _DELAYS[:, None, None], _AMPLITUDES[:, None]).reshape(
    -1, LONGEST_AGE
)
_PARAMETERS = np.stack(np.meshgrid(np.log(_AMPLITUDES), _DELAYS), axis=-1).reshape(-1, 2)


def _misfits(cycle: np.ndarray) -> np.ndarray:
    """Return the squared error of each row of `_PARAMETERS`, for monthly means that begin at a minimum."""
    cycle = cycle[:LONGEST_AGE]
    curves = _CURVES[:, : len(cycle)]
    return np.einsum("ij,ij->i", curves, curves) - 2 * curves @ cycle + cycle @ cycle


class Hathaway(Forecaster):
    """Fit amplitude and start by least squares, drawn towards their usual values while a cycle is young."""

    def fit(self, monthly: np.ndarray) -> Self:
        starts = cycle_starts(smooth(monthly)) + SMOOTHING_LAG
        fits = _PARAMETERS[[_misfits(monthly[start:end]).argmin() for start, end in pairwise(starts)]]
        self.usual_ = fits.mean(axis=0)
        self.spread_ = np.maximum(fits.std(axis=0), [0.2, 3])
        return self

    def predict(self, monthly: np.ndarray) -> np.ndarray:
        cycle = monthly[cycle_starts(smooth(monthly))[-1] + SMOOTHING_LAG :]
        oddness = (((_PARAMETERS - self.usual_) / self.spread_) ** 2).sum(axis=1)
        log_amplitude, delay = _PARAMETERS[(_misfits(cycle) + _PRIOR_WEIGHT * oddness).argmin()]
        ages = len(cycle) - SMOOTHING_LAG + np.arange(HORIZON) - delay
        later = cycle_curve(ages - MEAN_CYCLE_MONTHS * np.array([[1], [2]]), np.exp(self.usual_[0]))
        return cycle_curve(ages, np.exp(log_amplitude)) + later.sum(axis=0)


METHOD = Hathaway
