"""Logistic regression on a window of keywords."""

from dataclasses import dataclass

import numpy as np

from heliaster.flares.method import setting
from heliaster.flares.methods.logistic_fit import fit_logistic, logits_of
from heliaster.flares.methods.windowed.base import Classifier, Labelled
from heliaster.flares.methods.windowed.windows import Windows


@dataclass
class Logistic(Classifier):
    """`penalty` is the ridge on the standardised inputs: 1 / C in scikit-learn's terms."""

    penalty: float = setting(100.0, 1e-6, 1e9)

    def learn(self, training: Labelled, validation: Labelled) -> None:
        self.weights_ = fit_logistic(training.windows.flat(), training.labels, self.penalty)

    def raw_scores(self, windows: Windows) -> np.ndarray:
        return logits_of(windows.flat(), self.weights_)

    def dump(self) -> tuple[dict[str, np.ndarray], dict[str, bytes]]:
        return super().dump()[0] | {"weights": self.weights_}, {}

    def restore(self, arrays: dict[str, np.ndarray], weights: dict[str, bytes]) -> None:
        self.weights_ = arrays["weights"].ravel()
        super().restore(arrays, weights)


METHOD = Logistic
