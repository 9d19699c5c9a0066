"""The base class of the methods "paper" and "svr", which use the same features and the same form of prediction."""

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
    """A fitted RBF kernel regression.

    Attributes
    ----------
    gamma : float
        The kernel's inverse squared width.
    dual : ndarray of shape (spectra, labels)
        The coefficient of each training spectrum's kernel.
    offset : ndarray of shape (labels,)
        The intercepts.
    held_out : ndarray of shape (spectra, labels)
        The cross-validated predictions for the training spectra.
    """

    gamma: float
    dual: np.ndarray
    offset: np.ndarray
    held_out: np.ndarray


@dataclass
class WaveletPca(Method):
    """A regression that sums RBF kernels on the principal components of the wavelet-denoised flux.

    A subclass decides how the kernels' coefficients are fitted. The setting `components` is the number of
    principal components.
    """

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
            cells = np.ix_(rows, labels)
            star_numbers = np.unique(stars[rows], return_inverse=True)[1]
            fit = self._fit_kernel(self.centres_[rows], targets[cells], star_numbers, weights[rows], gamma)
            gamma = fit.gamma
            self.dual_[cells] = fit.dual
            self.offset_[labels] = fit.offset
            self.held_out_[cells] = fit.held_out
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
        """Fit one group of labels, none missing. `gamma` is None unless an earlier group has fixed the width."""
