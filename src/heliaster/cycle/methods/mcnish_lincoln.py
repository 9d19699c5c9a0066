"""McNish and Lincoln's regression on the mean cycle, which operational centres use."""

from typing import Self

import numpy as np

from heliaster.cycle.method import HORIZON, Forecaster
from heliaster.cycle.record import smooth
from heliaster.cycle.turns import cycle_starts


class McNishLincoln(Forecaster):
    """Add to the mean cycle a share of the present departure from it, regressed on earlier cycles.

    Cycles are aligned at their minima, and each runs on into its successor.
    """

    def fit(self, monthly: np.ndarray) -> Self:
        self.smoothed_ = smooth(monthly)
        self.minima_ = cycle_starts(self.smoothed_)
        return self

    def predict(self, monthly: np.ndarray) -> np.ndarray:
        smoothed = smooth(monthly)
        age = len(smoothed) - 1 - cycle_starts(smoothed)[-1]
        places = self.minima_[:, None] + age + np.arange(HORIZON + 1)
        cycles = self.smoothed_[places[places[:, -1] < len(self.smoothed_)]]
        if not len(cycles):
            return np.full(HORIZON, self.smoothed_.mean())
        mean = cycles.mean(axis=0)
        departures = cycles - mean
        slopes, *_ = np.linalg.lstsq(departures[:, :1], departures[:, 1:])
        return np.maximum(mean[1:] + slopes[0] * (smoothed[-1] - mean[0]), 0)
