"""A support vector machine with a Gaussian kernel, on a window of keywords."""

from dataclasses import dataclass

import numpy as np

from heliaster.flares.method import setting
from heliaster.flares.methods.windowed.base import Classifier, Labelled
from heliaster.flares.methods.windowed.windows import Windows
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

    @property
    def _gamma(self) -> float:
        return 1 / (self.width * self.steps * len(self.keywords))

    def learn(self, training: Labelled, validation: Labelled) -> None:
        from sklearn.svm import SVC

        shuffled = np.random.default_rng(self.seed).permutation(len(training.labels))
        rows = np.concatenate(
            [shuffled[training.labels[shuffled] == kind][: self.per_class] for kind in (0, 1)]
        )
        inputs = training.windows[rows].flat()
        machine = SVC(C=self.cost, gamma=self._gamma, class_weight="balanced").fit(
            inputs, training.labels[rows]
        )
        self.vectors_, self.dual_coef_ = inputs[machine.support_], machine.dual_coef_[0]

    def raw_scores(self, windows: Windows) -> np.ndarray:
        """Return the decision function less its intercept, which the calibration stands in for."""
        inputs, vectors = windows.flat().astype(np.float64), self.vectors_.astype(np.float64)
        return predict(Kernel("rbf", self._gamma), inputs, vectors, self.dual_coef_)

    def dump(self) -> tuple[dict[str, np.ndarray], dict[str, bytes]]:
        return super().dump()[0] | {"vectors": self.vectors_, "dual_coef": self.dual_coef_}, {}

    def restore(self, arrays: dict[str, np.ndarray], weights: dict[str, bytes]) -> None:
        self.vectors_, self.dual_coef_ = arrays["vectors"], arrays["dual_coef"].ravel()
        super().restore(arrays, weights)


METHOD = SVM
