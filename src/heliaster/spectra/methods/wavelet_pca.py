"""What the paper's method and its baseline share."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from heliaster import kernel_ridge
from heliaster.core.methods import setting
from heliaster.spectra.methods import Method, label_groups
from heliaster.spectra.preprocessing.batch import Batch
from heliaster.spectra.preprocessing.wavelets import denoised_flux, paper_pixels, principal_axes


class KernelFit(NamedTuple):
    """An RBF kernel's gamma, dual coefficients (spectra, labels), offsets (labels,) and held-out predictions."""

    gamma: float
    dual: np.ndarray
    offset: np.ndarray
    held_out: np.ndarray


@dataclass
class WaveletPca(Method):
    """A sum of RBF kernels on the paper's features. Subclasses choose the coefficients."""

    components: int = setting(300, 1, 3000)
    takes_missing_labels = True

    def fit(self, batch: Batch, targets: np.ndarray, stars: np.ndarray, weights: np.ndarray) -> Self:
        pixels = paper_pixels(batch.window)
        self.pixels_ = np.array([pixels.start, pixels.stop])
        flux = denoised_flux(batch, pixels)
        self.mean_, self.axes_ = principal_axes(flux, self.components)
        self.centres_ = (flux - self.mean_) @ self.axes_
        self.dual_, self.held_out_ = np.zeros((2, *targets.shape))
        self.offset_, gamma = np.zeros(targets.shape[1]), None
        for rows, labels in label_groups(targets):
            cells, numbers = np.ix_(rows, labels), np.unique(stars[rows], return_inverse=True)[1]
            fit = self._fit_kernel(self.centres_[rows], targets[cells], numbers, weights[rows], gamma)
            gamma, self.dual_[cells], self.offset_[labels], self.held_out_[cells] = fit
        self.gamma_ = np.array([gamma])
        if (missing := np.isnan(targets)).any():
            self.held_out_[missing] = self.predict(batch)[missing]
        return self

    def predict(self, batch: Batch) -> np.ndarray:
        features = (denoised_flux(batch, slice(*self.pixels_)) - self.mean_) @ self.axes_
        kernel = kernel_ridge.Kernel("rbf", self.gamma_.item())
        return kernel_ridge.predict(kernel, features, self.centres_, self.dual_) + self.offset_

    @abstractmethod
    def _fit_kernel(
        self,
        features: np.ndarray,
        targets: np.ndarray,
        stars: np.ndarray,
        weights: np.ndarray,
        gamma: float | None,
    ) -> KernelFit:
        """Fit labels that all these spectra have. `gamma` is given once other labels have settled it."""
