"""One-sigma errors, learned from held-out residuals."""

from dataclasses import dataclass
from typing import Self

import numpy as np

ONE_SIGMA = 0.683
_MOST_REGIONS, _STARS_PER_REGION = 30, 80
_REGION_WIDTH = 0.4
_SOFTNESS = 0.1  # rounds the corner of the quantile loss
_PULL = 0.15


@dataclass(frozen=True)
class ErrorModel:
    """Variance = a floor + a term in the noise squared + a term in the squared distance from training.

    The three sizes vary smoothly with the predicted labels, because A stars are harder than G stars.

    Attributes
    ----------
    regions : (regions, labels) centres in standardised labels.
    log_sizes : (labels, regions, 3)
    """

    regions: np.ndarray
    log_sizes: np.ndarray

    @classmethod
    def fit(
        cls,
        predicted: np.ndarray,
        residuals: np.ndarray,
        noise: np.ndarray,
        distance: np.ndarray,
        weights: np.ndarray,
    ) -> Self:
        """Fit to held-out `predicted` and `residuals`, (spectra, labels), so that 68.3% are within a sigma."""
        from sklearn.cluster import KMeans

        count = min(_MOST_REGIONS, len(predicted) // _STARS_PER_REGION + 1)
        regions = KMeans(count, random_state=0).fit(predicted).cluster_centers_
        shares, terms = _shares(predicted, regions), _terms(noise, distance)
        return cls(regions, np.stack([_fit_sizes(column, shares, terms, weights) for column in residuals.T]))

    def sigma(self, predicted: np.ndarray, noise: np.ndarray, distance: np.ndarray) -> np.ndarray:
        """Return standardised errors, (spectra, labels)."""
        parts = np.exp(_shares(predicted, self.regions) @ self.log_sizes) * _terms(noise, distance)
        return np.sqrt(parts.sum(axis=2)).T


def _shares(predicted: np.ndarray, regions: np.ndarray) -> np.ndarray:
    """Return how much each spectrum belongs to each region; rows sum to one."""
    squared = ((predicted[:, None] - regions) ** 2).sum(axis=2)
    closeness = np.exp((squared.min(axis=1, keepdims=True) - squared) / (2 * _REGION_WIDTH**2))
    return closeness / closeness.sum(axis=1, keepdims=True)


def _terms(noise: np.ndarray, distance: np.ndarray) -> np.ndarray:
    """Return (spectra, 3), each about 1 for a usual spectrum."""
    return np.stack([np.ones(len(noise)), noise / 0.03, distance / 0.15], axis=1) ** 2


def _fit_sizes(
    residuals: np.ndarray, shares: np.ndarray, terms: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """Regress the 68.3% quantile of the log squared residual, which failed catalogue fits cannot dominate."""
    from scipy.optimize import minimize
    from scipy.special import expit

    observed = np.log(residuals**2 + 1e-12)
    start = np.full((shares.shape[1], 3), np.quantile(observed, ONE_SIGMA) - np.log(3))

    def loss_and_gradient(flat: np.ndarray) -> tuple[float, np.ndarray]:
        sizes = flat.reshape(start.shape)
        parts = np.exp(shares @ sizes) * terms
        variance = parts.sum(axis=1)
        margin = (np.log(variance) - observed) / _SOFTNESS
        loss = _SOFTNESS * weights @ (np.logaddexp(0, margin) - ONE_SIGMA * margin)
        slope = weights * (expit(margin) - ONE_SIGMA) / variance
        # Regions stay near their mean, and that near the start, so that no term vanishes for lack of data.
        common = sizes.mean(axis=0)
        pull = _PULL * (sizes - common + (common - start) / len(sizes))
        return loss + (pull * (sizes - start)).sum(), (shares.T @ (slope[:, None] * parts) + 2 * pull).ravel()

    return minimize(loss_and_gradient, start.ravel(), jac=True, method="L-BFGS-B").x.reshape(start.shape)
