"""The method of Li et al.: RBF kernel ridge on 300 principal components of the denoised flux."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from heliaster import kernel_ridge
from heliaster.spectra.methods._wavelet_pca import WaveletPca


def tuned_ridge(features: np.ndarray, targets: np.ndarray, **fitting: np.ndarray) -> Any:
    """Return a fitted `KernelRidgeCV`. The paper gives neither width nor penalty."""
    ridge = kernel_ridge.KernelRidgeCV(np.logspace(-5, -1, 9), gammas=(0.03, 0.1, 0.3, 1), loss="absolute")
    return ridge.fit(features, targets, **fitting)


@dataclass
class Paper(WaveletPca):
    """Kernel ridge, tuned by leaving out one star at a time."""

    def _fit_kernel(
        self, features: np.ndarray, targets: np.ndarray, stars: np.ndarray, weights: np.ndarray
    ) -> None:
        ridge = tuned_ridge(features, targets, sample_weight=weights, groups=stars)
        self.held_out_ = targets - ridge.residuals_
        self.learned_ |= {"gamma": np.array([ridge.gamma_]), "dual": ridge.dual_coef_, "offset": np.zeros(1)}


METHOD = Paper
