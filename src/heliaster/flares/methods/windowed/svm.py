"""A support vector machine with a Gaussian kernel, on a window of keywords."""

from dataclasses import dataclass

import numpy as np

from heliaster.core.methods import State, setting
from heliaster.flares.methods.classifier import Classifier
from heliaster.kernel_ridge import Kernel, predict


@dataclass
class SVM(Classifier):
    """The two classes weigh the same.

    Attributes
    ----------
    cost : the C of the soft margin.
    width : the kernel is exp(-mean squared difference of the standardised inputs / `width`).
    per_class : learn from at most this many random samples of each class, as the time grows with their square.
    """

    cost: float = setting(1.0, 1e-6, 1e6)
    width: float = setting(1.0, 1e-6, 1e6)
    per_class: int = setting(3000, 1, 1_000_000)

    def make_estimator(self) -> "SubsampledSVC":
        gamma = 1 / (self.width * self.input_width(self.steps))
        return SubsampledSVC(self.cost, gamma, self.per_class, self.seed)


@dataclass
class SubsampledSVC:
    cost: float
    gamma: float
    per_class: int
    seed: int

    def fit(self, inputs: np.ndarray, labels: np.ndarray) -> None:
        from sklearn.svm import SVC

        shuffled = np.random.default_rng(self.seed).permutation(len(labels))
        rows = np.concatenate([shuffled[labels[shuffled] == kind][: self.per_class] for kind in (0, 1)])
        machine = SVC(C=self.cost, gamma=self.gamma, class_weight="balanced").fit(inputs[rows], labels[rows])
        self.vectors_, self.dual_coef_ = inputs[rows[machine.support_]], machine.dual_coef_[0]

    def decision_function(self, inputs: np.ndarray) -> np.ndarray:
        """Leave out the intercept, which the calibration stands in for."""
        vectors = self.vectors_.astype(np.float64)
        return predict(Kernel("rbf", self.gamma), inputs.astype(np.float64), vectors, self.dual_coef_)

    def dump(self) -> State:
        return {"vectors": self.vectors_, "dual_coef": self.dual_coef_}, {}

    def restore(self, arrays: dict[str, np.ndarray], weights: dict[str, bytes]) -> None:
        self.vectors_, self.dual_coef_ = arrays["vectors"], arrays["dual_coef"].ravel()
