"""The method `svm`: a support vector machine with a Gaussian kernel, on a time window of SHARP keywords."""

from dataclasses import dataclass

import numpy as np

from heliaster.core.methods import State, setting
from heliaster.flares.methods.classifier import Classifier
from heliaster.kernel_ridge import Kernel, predict


@dataclass
class SVM(Classifier):
    """A flare method that fits a support vector machine, with equal total weights for flaring and quiet samples.

    Attributes
    ----------
    cost
        The penalty C for samples that violate the margin. A higher cost fits the training samples more closely.
    width
        The width of the kernel, exp(-d / width), where d is the mean squared difference between two samples'
        standardised inputs.
    per_class
        The largest number of flaring samples, and of quiet samples, to learn from. They are drawn at random, because
        the training time grows with the square of their number.
    """

    cost: float = setting(1.0, 1e-6, 1e6)
    width: float = setting(1.0, 1e-6, 1e6)
    per_class: int = setting(3000, 1, 1_000_000)

    def make_estimator(self) -> "SubsampledSVC":
        gamma = 1 / (self.width * self.input_width(self.steps))
        return SubsampledSVC(self.cost, gamma, self.per_class, self.seed)


@dataclass
class SubsampledSVC:
    """The estimator of the method `svm`: scikit-learn's SVC, fitted to at most `per_class` rows of each outcome."""

    cost: float
    gamma: float
    per_class: int
    seed: int

    def fit(self, inputs: np.ndarray, labels: np.ndarray) -> None:
        from sklearn.svm import SVC

        shuffled = np.random.default_rng(self.seed).permutation(len(labels))
        quiet_rows = shuffled[labels[shuffled] == 0]
        flaring_rows = shuffled[labels[shuffled] == 1]
        rows = np.concatenate([quiet_rows[: self.per_class], flaring_rows[: self.per_class]])
        machine = SVC(C=self.cost, gamma=self.gamma, class_weight="balanced").fit(inputs[rows], labels[rows])
        self.vectors_ = inputs[rows[machine.support_]]
        self.dual_coef_ = machine.dual_coef_[0]

    def decision_function(self, inputs: np.ndarray) -> np.ndarray:
        """Return the SVM's score for each row. The score omits the intercept, because the calibration fits its own."""
        vectors = self.vectors_.astype(np.float64)
        return predict(Kernel("rbf", self.gamma), inputs.astype(np.float64), vectors, self.dual_coef_)

    def dump(self) -> State:
        return {"vectors": self.vectors_, "dual_coef": self.dual_coef_}, {}

    def restore(self, arrays: dict[str, np.ndarray], weights: dict[str, bytes]) -> None:
        self.vectors_, self.dual_coef_ = arrays["vectors"], arrays["dual_coef"].ravel()
