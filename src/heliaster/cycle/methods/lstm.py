"""The paper's LSTM as a forecaster. Needs the `deep` extra."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from heliaster.cycle.forecaster import HORIZON, Forecaster
from heliaster.cycle.lstm_network import EPOCHS, SPAN, TrainedLSTMs
from heliaster.cycle.record import smooth
from heliaster.cycle.turns import cycle_positions, cycle_starts


@dataclass
class LSTM(Forecaster):
    """The defaults are the paper's best setting, but only confirmed minima set the cycle position.

    Attributes
    ----------
    steps : a divisor of 120. The lag is 120 / steps.
    multivariate : whether the month's position in its cycle is a second input.
    training_months : how many of the latest smoothed values to learn from.
    """

    steps: int = 6
    multivariate: bool = True
    training_months: int = 600
    epochs: int = EPOCHS
    seed: int = 0

    def fit(self, monthly: np.ndarray) -> Self:
        series = self._inputs(smooth(monthly))[:, -self.training_months :]
        self.network_ = TrainedLSTMs(series, self.steps, self.epochs, self.seed)
        return self

    def predict(self, monthly: np.ndarray) -> np.ndarray:
        smoothed = smooth(monthly)
        first = self.network_.predict(self._inputs(smoothed))[0]
        # Past its 120 months, the network reads its own forecast.
        second = self.network_.predict(self._inputs(np.append(smoothed, first)))[0]
        return np.append(first, second[: HORIZON - SPAN])

    def _inputs(self, smoothed: np.ndarray) -> np.ndarray:
        if not self.multivariate:
            return smoothed[None, :, None]
        return np.column_stack([smoothed, cycle_positions(cycle_starts(smoothed), len(smoothed))])[None]


METHOD = LSTM
