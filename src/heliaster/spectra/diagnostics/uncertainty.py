"""One-sigma errors and their correlations, learned from held-out residuals."""

from itertools import combinations

import numpy as np

from heliaster.spectra.regression.perceptrons import sigmoid

ONE_SIGMA = 0.683
_SOFTNESS = 0.1  # rounds the corner of the quantile loss
_MOST_CORRELATED = 3


def label_pairs(count: int) -> list[tuple[int, int]]:
    """Return the pairs of labels whose errors get a correlation: those among the first three."""
    return list(combinations(range(min(count, _MOST_CORRELATED)), 2))


def error_targets(residuals: np.ndarray) -> np.ndarray:
    """Return the logarithm of each residual (spectra, labels), and for each pair whether their signs agree.

    Both are NaN where a label is missing.
    """
    products = [residuals[:, one] * residuals[:, other] for one, other in label_pairs(residuals.shape[1])]
    agree = [np.heaviside(product, 0) for product in products]
    return np.column_stack([np.log(np.abs(residuals) + 1e-5), *agree]).astype(np.float32)


def error_loss(count: int, outputs: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Return the gradient of a loss that wrong labels cannot dominate, for `count` labels.

    It is least at the 68.3% quantile of each residual, and at the log odds that two have the same sign.
    """
    sizes = sigmoid((outputs[..., :count] - targets[..., :count]) / _SOFTNESS) - ONE_SIGMA
    signs = 0.5 * (sigmoid(outputs[..., count:]) - targets[..., count:])
    return np.where(np.isnan(targets), 0, np.concatenate([sizes, signs], axis=-1))


def errors_and_correlations(outputs: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return (spectra, labels) and (spectra, pairs). Gaussian signs agree with chance 1/2 + arcsin(rho) / pi."""
    return np.exp(outputs[:, :count].clip(max=2).astype(float)), np.sin(
        np.pi * (sigmoid(outputs[:, count:]) - 0.5)
    )
