"""The method of Li et al.: RBF kernel ridge on 300 principal components of the denoised flux."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from heliaster import kernel_ridge
from heliaster.spectra.methods import sample_of_stars
from heliaster.spectra.methods.wavelet_pca import KernelFit, WaveletPca

_PENALTIES, _WIDTHS = np.logspace(-5, -1, 9), (0.03, 0.1, 0.3, 1)
# Each of the 36 settings costs a matrix inverse, whose time grows with the cube of the spectra.
_MOST_TUNING_STARS = 4000


def tuned_ridge(
    features: np.ndarray, targets: np.ndarray, gamma: float | None = None, **fitting: np.ndarray
) -> Any:
    """Fit RBF kernel ridge, choosing its width and penalty by cross-validation, because the paper states neither.

    If `gamma` is given, only the penalty is chosen. `fitting` is passed to `KernelRidgeCV.fit`.
    """
    gammas = _WIDTHS if gamma is None else [gamma]
    ridge = kernel_ridge.KernelRidgeCV(
        _PENALTIES, gammas=gammas, fit_intercept=False, loss="absolute", solver="exact"
    )
    return ridge.fit(features, targets, **fitting)


@dataclass
class Paper(WaveletPca):
    """The method "paper": RBF kernel ridge regression on principal components of the wavelet-denoised flux.

    The kernel's width and the penalties are chosen by leaving out one star at a time, among at most 4,000 stars.
    """

    def _fit_kernel(
        self,
        features: np.ndarray,
        targets: np.ndarray,
        stars: np.ndarray,
        weights: np.ndarray,
        gamma: float | None,
    ) -> KernelFit:
        rows = sample_of_stars(stars, _MOST_TUNING_STARS, seed=0)
        ridge = tuned_ridge(
            features[rows], targets[rows], gamma, sample_weight=weights[rows], groups=stars[rows]
        )
        if not rows.all():
            ridge.set_params(alphas=np.unique(ridge.alpha_), gammas=[ridge.gamma_])
            ridge.fit(features, targets, weights, stars)
        return KernelFit(ridge.gamma_, ridge.dual_coef_, np.zeros(1), targets - ridge.residuals_)
