"""Logistic regression on a window of keywords."""

from dataclasses import dataclass

import numpy as np

from heliaster.core.methods import State, setting
from heliaster.flares.methods.classifier import Classifier
from heliaster.flares.methods.logistic_fit import fit_logistic, logits_of


@dataclass
class Logistic(Classifier):
    """`penalty` is the ridge on the standardised inputs: 1 / C in scikit-learn's terms."""

    penalty: float = setting(100.0, 1e-6, 1e9)

    def make_estimator(self) -> "RidgeLogistic":
        return RidgeLogistic(self.penalty)


@dataclass
class RidgeLogistic:
    penalty: float

    def fit(self, inputs: np.ndarray, labels: np.ndarray) -> None:
        self.weights_ = fit_logistic(inputs, labels, self.penalty)

    def decision_function(self, inputs: np.ndarray) -> np.ndarray:
        return logits_of(inputs, self.weights_)

    def dump(self) -> State:
        return {"weights": self.weights_}, {}

    def restore(self, arrays: dict[str, np.ndarray], weights: dict[str, bytes]) -> None:
        self.weights_ = arrays["weights"].ravel()
