"""The McNish-Lincoln method, a regression on the mean sunspot cycle that operational centres use."""

from typing import Self

import numpy as np

from heliaster.cycle.method import HORIZON, Forecaster
from heliaster.cycle.record import smooth
from heliaster.cycle.turns import cycle_starts


class McNishLincoln(Forecaster):
    """Forecasts the mean cycle, plus a fraction of the present smoothed number's departure from the mean cycle.

    The fraction for each lead is a regression slope over the earlier cycles. These are aligned at their minima,
    and each continues into the cycle after it.
    """

    def fit(self, monthly: np.ndarray) -> Self:
        self.smoothed_ = smooth(monthly)
        self.minima_ = cycle_starts(self.smoothed_)
        return self

    def predict(self, monthly: np.ndarray) -> np.ndarray:
        smoothed = smooth(monthly)
        age = len(smoothed) - 1 - cycle_starts(smoothed)[-1]
        positions = self.minima_[:, None] + age + np.arange(HORIZON + 1)
        cycles = self.smoothed_[positions[positions[:, -1] < len(self.smoothed_)]]
        if not len(cycles):
            return np.full(HORIZON, self.smoothed_.mean())
        mean = cycles.mean(axis=0)
        departures = cycles - mean
        slopes, *_ = np.linalg.lstsq(departures[:, :1], departures[:, 1:])
        return np.maximum(mean[1:] + slopes[0] * (smoothed[-1] - mean[0]), 0)
