"""The sunspot LSTM of Liang et al. (2020) as a forecaster. It needs PyTorch, from the `deep` extra."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from heliaster.core.methods import State, setting
from heliaster.cycle.method import HORIZON, Forecaster
from heliaster.cycle.methods.lstm_network import EPOCHS, SPAN, TrainedLSTMs
from heliaster.cycle.record import smooth
from heliaster.cycle.turns import cycle_positions, cycle_starts
from heliaster.networks import dump_weights, load_weights


@dataclass
class LSTM(Forecaster):
    """Forecasts the smoothed sunspot number with the two-layer LSTM of Liang et al. (2020).

    The defaults are the paper's best setting. Unlike in the paper, a month's position in its cycle is counted
    only from minima that were confirmed at the time.

    Attributes
    ----------
    steps
        The number of time steps that the LSTM reads, which must divide 120. They lie 120 / steps months apart.
    multivariate
        Whether the months since the last solar minimum are a second input.
    training_months
        The number of most recent smoothed values to train on.
    epochs
        The number of passes over the training data.
    seed
        The seed for the initial weights and the order of the batches.
    """

    steps: int = setting(6, 1, SPAN)
    multivariate: bool = True
    training_months: int = setting(600, 2 * SPAN, 12_000)
    epochs: int = setting(EPOCHS, 1, 100_000)
    seed: int = setting(0, 0, 2**32 - 1)

    def fit(self, monthly: np.ndarray) -> Self:
        self.series_ = self._inputs(smooth(monthly))[:, -self.training_months :]
        self.lstms_ = TrainedLSTMs(self.series_, self.steps, self.epochs, self.seed)
        return self

    def dump(self) -> State:
        return {"series": self.series_}, {"network.safetensors": dump_weights(self.lstms_.network)}

    def restore(self, arrays: dict[str, np.ndarray], weights: dict[str, bytes]) -> None:
        self.series_ = arrays["series"]
        self.lstms_ = TrainedLSTMs(self.series_, self.steps, epochs=0)
        load_weights(self.lstms_.network, weights["network.safetensors"])

    def predict(self, monthly: np.ndarray) -> np.ndarray:
        smoothed = smooth(monthly)
        first = self.lstms_.predict(self._inputs(smoothed))[0]
        # The network forecasts 120 months. For the last twelve of the 132, its own forecast is fed back as input.
        second = self.lstms_.predict(self._inputs(np.append(smoothed, first)))[0]
        return np.append(first, second[: HORIZON - SPAN])

    def _inputs(self, smoothed: np.ndarray) -> np.ndarray:
        if not self.multivariate:
            return smoothed[None, :, None]
        return np.column_stack([smoothed, cycle_positions(cycle_starts(smoothed), len(smoothed))])[None]
