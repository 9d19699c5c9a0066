"""The spectral emulator, which predicts a spectrum's PCA coefficients from its labels."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from heliaster.kernel_ridge import Kernel

_WIDTH = 0.8
_KERNEL = Kernel("rbf", 0.5 / _WIDTH**2)
_MOST_CENTRES = 150
_PENALTY = 0.005
_DAMPING = 20.0
_LONGEST_STEP = 0.3


@dataclass(frozen=True)
class Emulator:
    """A smooth function from standardised labels to the PCA coefficients of the spectrum that such a star has.

    It is a sum of Gaussian radial basis functions: coefficients = mean + basis(labels) @ heights.

    Attributes
    ----------
    centres : ndarray of shape (centres, labels)
        The labels at which the basis functions are centred.
    heights : ndarray of shape (centres, components)
        The weight of each basis function in each coefficient.
    mean : ndarray of shape (components,)
        The mean coefficients of the training spectra.
    whitening : ndarray of shape (components, components)
        The matrix that turns the emulator's residuals into uncorrelated values of unit variance.
    """

    centres: np.ndarray
    heights: np.ndarray
    mean: np.ndarray
    whitening: np.ndarray

    @staticmethod
    def centres_of(labels: np.ndarray, most: int = _MOST_CENTRES) -> np.ndarray:
        """Choose at most `most` rows of `labels` by farthest-point sampling, so that rare stars get centres too."""
        distinct = np.unique(labels, axis=0)
        chosen, distances = [0], np.full(len(distinct), np.inf)
        for _ in range(min(most - 1, len(distinct) // 4)):
            distances = np.minimum(distances, ((distinct - distinct[chosen[-1]]) ** 2).sum(axis=1))
            chosen.append(int(distances.argmax()))
        return distinct[chosen]

    @classmethod
    def fit(
        cls,
        labels: np.ndarray,
        coefficients: np.ndarray,
        weights: np.ndarray,
        centres: np.ndarray | None = None,
    ) -> Self:
        """Fit `coefficients` (spectra, components) to `labels` (spectra, labels) by weighted ridge regression."""
        centres = cls.centres_of(labels) if centres is None else centres
        basis = _KERNEL(labels, centres)
        mean = coefficients.mean(axis=0)
        penalty = _PENALTY * _KERNEL(centres, centres)
        normal = (basis.T * weights) @ basis + penalty + 1e-8 * np.eye(len(centres))
        heights = np.linalg.solve(normal, (basis.T * weights) @ (coefficients - mean))
        residuals = coefficients - mean - basis @ heights
        covariance = (residuals.T * weights) @ residuals / weights.sum() + 1e-8 * np.eye(len(mean))
        return cls(centres, heights, mean, np.linalg.inv(np.linalg.cholesky(covariance)).T)

    def predict(self, labels: np.ndarray) -> np.ndarray:
        """Return the PCA coefficients, of shape (spectra, components), for standardised `labels`."""
        return _KERNEL(labels, self.centres) @ self.heights + self.mean

    def step(self, start: np.ndarray, coefficients: np.ndarray) -> np.ndarray:
        """Return one damped Gauss-Newton step from the labels `start` towards the labels that best fit `coefficients`.

        `start` and the step have shape (spectra, labels), and are in standardised units.
        """
        basis, heights = _KERNEL(start, self.centres), self.heights @ self.whitening
        residuals = (coefficients - self.mean) @ self.whitening - basis @ heights
        jacobian = (basis[:, None] * (self.centres.T - start[:, :, None]) / _WIDTH**2) @ heights
        curvature = jacobian @ jacobian.transpose(0, 2, 1) + _DAMPING * np.eye(start.shape[1])
        step = np.linalg.solve(curvature, jacobian @ residuals[:, :, None])[:, :, 0]
        return step.clip(-_LONGEST_STEP, _LONGEST_STEP)
