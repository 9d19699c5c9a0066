"""The LSTM that He et al. published for M flares within 48 hours."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from heliaster.flares.method import setting
from heliaster.flares.methods.logistic_fit import logit, sigmoid
from heliaster.flares.methods.windowed.base import Classifier, Labelled
from heliaster.flares.methods.windowed.windows import Windows

if TYPE_CHECKING:
    from heliaster.flares.methods.windowed.lstm_network import LSTMNetwork

_WEIGHTS = "lstm.safetensors"


@dataclass
class LSTM(Classifier):
    """Two LSTM layers, with flares weighted by the class ratio. A killed training run resumes.

    Attributes
    ----------
    epochs, patience : train for at most `epochs`, and stop after `patience` without a better validation loss.
    positive_weight : a flare's weight in the loss. 0 stands for the ratio of the classes; the paper's is 25.
    """

    units: int = setting(128, 1, 1024)
    epochs: int = setting(20, 1, 10_000)
    patience: int = setting(3, 1, 10_000)
    batch_size: int = setting(256, 1, 16_384)
    learning_rate: float = setting(0.001, 1e-6, 1)
    positive_weight: float = setting(0.0, 0, 10_000)

    def learn(self, training: Labelled, validation: Labelled) -> None:
        from heliaster.flares.methods.checkpoints import checkpoint_file

        self.network_ = self._new_network()
        self.history_ = self.network_.fit(
            training,
            validation,
            positive_weight=float(self.positive_weight or 1 / training.labels.mean() - 1),
            epochs=self.epochs,
            patience=self.patience,
            batch_size=self.batch_size,
            learning_rate=self.learning_rate,
            seed=self.seed,
            checkpoint=checkpoint_file(self.get_params(), training, validation),
        )

    def raw_scores(self, windows: Windows) -> np.ndarray:
        return self.network_.log_odds(windows)

    def uncalibrated(self, probability: np.ndarray) -> np.ndarray:
        """Return the network's own output that a probability stands for: the scale of the paper's threshold."""
        slope, intercept = self.calibration_
        return sigmoid((logit(probability) - intercept) / slope)

    def dump(self) -> tuple[dict[str, np.ndarray], dict[str, bytes]]:
        from heliaster.networks import dump_weights

        return super().dump()[0], {_WEIGHTS: dump_weights(self.network_)}

    def restore(self, arrays: dict[str, np.ndarray], weights: dict[str, bytes]) -> None:
        from heliaster.networks import load_weights

        self.network_ = self._new_network()
        load_weights(self.network_, weights[_WEIGHTS])
        super().restore(arrays, weights)

    def _new_network(self) -> "LSTMNetwork":
        from heliaster.flares.methods.windowed.lstm_network import LSTMNetwork

        return LSTMNetwork(len(self.keywords), self.units, self.seed)


METHOD = LSTM
