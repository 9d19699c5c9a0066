"""The LSTM that He et al. published for M flares within 48 hours."""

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

    one_estimator: ClassVar = True

    def make_features(self) -> Features:
        return StandardisedWindows(
            self.keywords, self.steps, self.step_minutes, flat=False, without=self.without
        )

    def make_estimator(self) -> "LSTMNetwork":
        from heliaster.flares.methods.windowed.lstm_network import LSTMNetwork, Recipe

        recipe = Recipe(*(getattr(self, name) for name in Recipe._fields))
        return LSTMNetwork(self.input_width(1), recipe)

    def uncalibrated(self, probability: np.ndarray) -> np.ndarray:
        """Return the network's own output that a probability stands for: the scale of the paper's threshold."""
        return sigmoid(self.scalings_[self.main_column].score(probability))
