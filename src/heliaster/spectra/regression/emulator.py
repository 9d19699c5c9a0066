"""The regression turned round: from labels to the spectrum, which is then fitted as a pipeline would."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from heliaster.kernel_ridge import Kernel

_WIDTH = 0.8
_KERNEL = Kernel("rbf", 0.5 / _WIDTH**2)
_MOST_CENTRES = 150
_PENALTY = 0.005
_PULL_TO_START = 20.0
_LONGEST_STEP = 0.3


@dataclass(frozen=True)
class Emulator:
    """PCA coefficients as a smooth function of standardised labels.

    Attributes
    ----------
    centres : (centres, labels) of its Gaussian bumps.
    heights : (centres, components), and `mean` (components,).
    whitening : (components, components), which gives unit variance to what the labels leave unexplained.
    """

    centres: np.ndarray
    heights: np.ndarray
    mean: np.ndarray
    whitening: np.ndarray

    @staticmethod
    def centres_of(labels: np.ndarray, most: int = _MOST_CENTRES) -> np.ndarray:
        """Return centres that spread over the labels, rare ones included."""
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
        centres = cls.centres_of(labels) if centres is None else centres
        bumps, mean, count = _KERNEL(labels, centres), coefficients.mean(axis=0), len(centres)
        normal = (bumps.T * weights) @ bumps + _PENALTY * _KERNEL(centres, centres) + 1e-8 * np.eye(count)
        heights = np.linalg.solve(normal, (bumps.T * weights) @ (coefficients - mean))
        residuals = coefficients - mean - bumps @ heights
        covariance = (residuals.T * weights) @ residuals / weights.sum() + 1e-8 * np.eye(len(mean))
        return cls(centres, heights, mean, np.linalg.inv(np.linalg.cholesky(covariance)).T)

    def predict(self, labels: np.ndarray) -> np.ndarray:
        """Return coefficients, (spectra, components)."""
        return _KERNEL(labels, self.centres) @ self.heights + self.mean

    def step(self, start: np.ndarray, coefficients: np.ndarray) -> np.ndarray:
        """Return one damped Gauss-Newton step, (spectra, labels), towards the labels that fit best."""
        bumps, heights = _KERNEL(start, self.centres), self.heights @ self.whitening
        residuals = (coefficients - self.mean) @ self.whitening - bumps @ heights
        slopes = (bumps[:, None] * (self.centres.T - start[:, :, None]) / _WIDTH**2) @ heights
        curvature = slopes @ slopes.transpose(0, 2, 1) + _PULL_TO_START * np.eye(start.shape[1])
        step = np.linalg.solve(curvature, slopes @ residuals[:, :, None])[:, :, 0]
        return step.clip(-_LONGEST_STEP, _LONGEST_STEP)
