"""What the paper's method and its baseline share."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Self

import numpy as np

from heliaster import kernel_ridge
from heliaster.core.methods import setting
from heliaster.spectra.methods import Method
from heliaster.spectra.preprocessing.batch import Batch
from heliaster.spectra.preprocessing.wavelets import denoised_flux, principal_axes


@dataclass
class WaveletPca(Method):
    """A sum of RBF kernels on the paper's features. Subclasses choose the coefficients."""

    components: int = setting(300, 1, 3000)

    def fit(self, batch: Batch, targets: np.ndarray, stars: np.ndarray, weights: np.ndarray) -> Self:
        flux = denoised_flux(batch)
        self.mean_, self.axes_ = principal_axes(flux, self.components)
        self.centres_ = (flux - self.mean_) @ self.axes_
        self.gamma_, self.dual_, self.offset_ = self._fit_kernel(self.centres_, targets, stars, weights)
        return self

    def predict(self, batch: Batch) -> np.ndarray:
        features = (denoised_flux(batch) - self.mean_) @ self.axes_
        kernel = kernel_ridge.Kernel("rbf", self.gamma_.item())
        return kernel_ridge.predict(kernel, features, self.centres_, self.dual_) + self.offset_

    @abstractmethod
    def _fit_kernel(
        self, features: np.ndarray, targets: np.ndarray, stars: np.ndarray, weights: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Set `held_out_`, and return the kernel's gamma, its dual coefficients and the offset."""
