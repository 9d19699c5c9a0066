"""What the paper's method and its baseline share."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Self

import numpy as np

from heliaster import kernel_ridge
from heliaster.spectra.batch import Batch
from heliaster.spectra.methods import Method
from heliaster.spectra.wavelet_features import denoised_flux, principal_axes


@dataclass
class WaveletPca(Method):
    """A sum of RBF kernels on the paper's features. Subclasses choose the coefficients."""

    components: int = 300

    def fit(self, batch: Batch, targets: np.ndarray, stars: np.ndarray, weights: np.ndarray) -> Self:
        flux = denoised_flux(batch)
        mean, axes = principal_axes(flux, self.components)
        self.learned_ = {"mean": mean, "axes": axes, "centres": (flux - mean) @ axes}
        self._fit_kernel(self.learned_["centres"], targets, stars, weights)
        return self

    def predict(self, batch: Batch) -> np.ndarray:
        learned = self.learned_
        features = (denoised_flux(batch) - learned["mean"]) @ learned["axes"]
        kernel = kernel_ridge.Kernel("rbf", learned["gamma"].item())
        return kernel_ridge.predict(kernel, features, learned["centres"], learned["dual"]) + learned["offset"]

    @abstractmethod
    def _fit_kernel(
        self, features: np.ndarray, targets: np.ndarray, stars: np.ndarray, weights: np.ndarray
    ) -> None:
        """Set `held_out_`, and add `gamma`, `dual` and `offset` to `learned_`."""
