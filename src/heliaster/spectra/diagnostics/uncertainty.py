"""The targets, loss and outputs of the networks that predict the labels' errors and their correlations."""

from itertools import combinations

import numpy as np

from heliaster.spectra.regression.perceptrons import sigmoid

ONE_SIGMA = 0.683
_SOFTNESS = 0.1  # rounds the corner of the quantile loss
_CORRELATED_LABELS = 3


def label_pairs(count: int) -> list[tuple[int, int]]:
    """Return the index pairs of the labels whose errors get a correlation: all pairs among the first three."""
    return list(combinations(range(min(count, _CORRELATED_LABELS)), 2))


def error_targets(residuals: np.ndarray) -> np.ndarray:
    """Turn the residuals of labels, of shape (spectra, labels), into training targets for the error networks.

    The result has shape (spectra, labels + pairs). It holds the logarithm of each absolute residual, and then for
    each pair of labels 1 if their residuals have the same sign and 0 if not. A missing label gives NaN.
    """
    products = [residuals[:, one] * residuals[:, other] for one, other in label_pairs(residuals.shape[1])]
    agree = [np.heaviside(product, 0) for product in products]
    return np.column_stack([np.log(np.abs(residuals) + 1e-5), *agree]).astype(np.float32)


def error_loss(count: int, outputs: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Return the gradient of the error networks' loss with respect to their outputs.

    The first `count` outputs have a smoothed quantile loss, so each learns the 68.3% quantile of a label's log
    absolute residual. The other outputs have a logistic loss, so each learns the log odds that two labels'
    residuals have the same sign. Both losses have bounded gradients, so wrong labels cannot dominate.
    """
    sizes = sigmoid((outputs[..., :count] - targets[..., :count]) / _SOFTNESS) - ONE_SIGMA
    signs = 0.5 * (sigmoid(outputs[..., count:]) - targets[..., count:])
    return np.where(np.isnan(targets), 0, np.concatenate([sizes, signs], axis=-1))


def errors_and_correlations(outputs: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Convert the error networks' outputs into errors (spectra, count) and correlations (spectra, pairs).

    Two Gaussian errors with correlation rho have the same sign with probability 1/2 + arcsin(rho) / pi.
    """
    errors = np.exp(outputs[:, :count].clip(max=2).astype(float))
    same_sign = sigmoid(outputs[:, count:])
    return errors, np.sin(np.pi * (same_sign - 0.5))
