"""The method `logistic`: ridge logistic regression on a time window of SHARP keywords."""

from dataclasses import dataclass

import numpy as np

from heliaster.core.methods import State, setting
from heliaster.flares.methods.classifier import Classifier
from heliaster.flares.methods.logistic_fit import fit_logistic, logits_of


@dataclass
class Logistic(Classifier):
    """A flare method that fits a ridge logistic regression.

    Attributes
    ----------
    penalty
        The strength of the ridge penalty on the standardised inputs, which is 1 / C in scikit-learn's terms.
    """

    penalty: float = setting(100.0, 1e-6, 1e9)

    def make_estimator(self) -> "RidgeLogistic":
        return RidgeLogistic(self.penalty)


@dataclass
class RidgeLogistic:
    """The estimator of the method `logistic`. It keeps its weights as an array, which a model file can hold."""

    penalty: float

    def fit(self, inputs: np.ndarray, labels: np.ndarray) -> None:
        self.weights_ = fit_logistic(inputs, labels, self.penalty)

    def decision_function(self, inputs: np.ndarray) -> np.ndarray:
        return logits_of(inputs, self.weights_)

    def dump(self) -> State:
        return {"weights": self.weights_}, {}

    def restore(self, arrays: dict[str, np.ndarray], weights: dict[str, bytes]) -> None:
        self.weights_ = arrays["weights"].ravel()
