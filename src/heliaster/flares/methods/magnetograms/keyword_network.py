"""The keyword network of the multimodal paper of Ma et al."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from heliaster.flares.method import setting
from heliaster.flares.methods.calibrated import Calibrated
from heliaster.flares.samples import Samples

if TYPE_CHECKING:
    from heliaster.flares.methods.magnetograms.perceptron import Perceptron

EPOCHS = (100, 1, 10_000)
"""The paper's, the fewest and the most."""


@dataclass
class KeywordNetwork(Calibrated):
    """One hidden layer on the latest record's keywords, trained on rows that SMOTE has balanced."""

    epochs: int = setting(*EPOCHS)
    batch_size: int = setting(10, 1, 16_384)
    learning_rate: float = setting(0.01, 1e-6, 1)

    def fit_scores(self, samples: Samples, flared: np.ndarray, held: np.ndarray) -> None:
        self.network_ = self._new_network()
        self.history_ = self.network_.fit(
            self._values(samples[~held]),
            flared[~held],
            epochs=self.epochs,
            batch_size=self.batch_size,
            learning_rate=self.learning_rate,
        )

    def scores(self, samples: Samples) -> np.ndarray:
        return self.network_.log_odds(self._values(samples))

    def dump(self) -> tuple[dict[str, np.ndarray], dict[str, bytes]]:
        from heliaster.networks import dump_weights

        return super().dump()[0], {"safetensors": dump_weights(self.network_)}

    def restore(self, arrays: dict[str, np.ndarray], weights: dict[str, bytes]) -> None:
        from heliaster.networks import load_weights

        super().restore(arrays, weights)
        self.network_ = self._new_network()
        load_weights(self.network_, weights["safetensors"])

    def _values(self, samples: Samples) -> np.ndarray:
        return samples.latest(self.keywords).to_numpy(np.float64)

    def _new_network(self) -> "Perceptron":
        from heliaster.flares.methods.magnetograms.perceptron import Perceptron

        return Perceptron(len(self.keywords), self.seed)


METHOD = KeywordNetwork
