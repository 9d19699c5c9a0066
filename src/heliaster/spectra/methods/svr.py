"""The baseline of Li et al.: support vector regression on the same features."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from heliaster.core.methods import setting
from heliaster.spectra.methods import folds_by_star
from heliaster.spectra.methods.wavelet_pca import KernelFit, WaveletPca


@dataclass
class Svr(WaveletPca):
    """The method "svr": one RBF support vector regression for each standardised label.

    The paper states no settings, so the defaults are chosen to suit features and labels of unit spread.

    Parameters
    ----------
    gamma : float
        The kernel's inverse squared width, in exp(-gamma * distance^2).
    cost : float
        The penalty on errors, which scikit-learn calls C.
    tube : float
        The size of error that costs nothing, in standard deviations of the label. scikit-learn calls it epsilon.
    """

    gamma: float = setting(2.0, 1e-6, 1e6)
    cost: float = setting(10.0, 1e-6, 1e6)
    tube: float = setting(0.05, 0, 10)

    def machine(self, kernel: str = "rbf") -> Any:
        """Return the unfitted scikit-learn estimator for one label."""
        from sklearn.svm import SVR

        return SVR(kernel=kernel, gamma=self.gamma, C=self.cost, epsilon=self.tube)

    def _fit_kernel(
        self,
        features: np.ndarray,
        targets: np.ndarray,
        stars: np.ndarray,
        weights: np.ndarray,
        gamma: float | None,
    ) -> KernelFit:
        from sklearn.model_selection import PredefinedSplit, cross_val_predict

        folds = PredefinedSplit(folds_by_star(stars, 5, seed=0))
        held_out, dual = np.zeros((2, *targets.shape))
        offset = np.zeros(targets.shape[1])
        for label, values in enumerate(targets.T):
            held_out[:, label] = cross_val_predict(
                self.machine(), features, values, cv=folds, params={"sample_weight": weights}
            )
            machine = self.machine().fit(features, values, weights)
            dual[machine.support_, label], offset[label] = machine.dual_coef_[0], machine.intercept_[0]
        return KernelFit(self.gamma, dual, offset, held_out)
