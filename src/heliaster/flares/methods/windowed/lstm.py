"""The method `lstm`: the long short-term memory network that He et al. published for M flares within 48 hours."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from heliaster.core.methods import setting
from heliaster.flares.methods.classifier import Classifier
from heliaster.flares.methods.features import Features, StandardisedWindows
from heliaster.flares.methods.logistic_fit import sigmoid

if TYPE_CHECKING:
    from heliaster.flares.methods.windowed.lstm_network import LSTMNetwork


@dataclass
class LSTM(Classifier):
    """A flare method that reads a time window of SHARP keywords with two LSTM layers.

    If training is interrupted, the same call resumes from the last finished epoch.

    Attributes
    ----------
    units
        The number of units in each LSTM layer.
    epochs
        The largest number of passes over the training samples.
    patience
        Training stops after this many epochs without a lower loss on the held-out samples.
    batch_size, learning_rate
        The number of samples in each step of the Adam optimiser, and the optimiser's learning rate.
    positive_weight
        The weight in the loss of a sample that a flare followed, relative to a quiet sample. The default, 0, selects
        the number of quiet samples divided by the number of flaring ones. The paper used 25.
    """

    units: int = setting(128, 1, 1024)
    epochs: int = setting(20, 1, 10_000)
    patience: int = setting(3, 1, 10_000)
    batch_size: int = setting(256, 1, 16_384)
    learning_rate: float = setting(0.001, 1e-6, 1)
    positive_weight: float = setting(0.0, 0, 10_000)

    one_estimator: ClassVar = True

    def make_features(self) -> Features:
        return StandardisedWindows(
            self.keywords, self.steps, self.step_minutes, flat=False, without=self.without
        )

    def make_estimator(self) -> "LSTMNetwork":
        from heliaster.flares.methods.windowed.lstm_network import LSTMNetwork, Recipe

        recipe = Recipe(
            units=self.units,
            epochs=self.epochs,
            patience=self.patience,
            batch_size=self.batch_size,
            learning_rate=self.learning_rate,
            positive_weight=self.positive_weight,
            seed=self.seed,
        )
        return LSTMNetwork(self.input_width(1), recipe)

    def uncalibrated(self, probability: np.ndarray) -> np.ndarray:
        """Convert calibrated probabilities back to the network's raw output, on which the paper set its threshold."""
        return sigmoid(self.scalings_[self.main_column].score(probability))
