"""Logistic regression whose result is a plain array, so that predicting needs only NumPy."""

import numpy as np


def sigmoid(logits: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-np.clip(logits, -30, 30)))


def logit(probability: np.ndarray) -> np.ndarray:
    probability = np.clip(probability, 1e-6, 1 - 1e-6)
    return np.log(probability / (1 - probability))


def fit_logistic(inputs: np.ndarray, labels: np.ndarray, penalty: float = 1) -> np.ndarray:
    """Fit (n, d) inputs to 0/1 labels, skipping NaN labels. Return d weights and then the intercept.

    `penalty` is the ridge on standardised inputs.
    """
    from sklearn.linear_model import LogisticRegression

    known = ~np.isnan(labels)
    inputs, labels = inputs[known].astype(np.float64), labels[known]
    centre, spread = inputs.mean(axis=0), inputs.std(axis=0)
    spread[spread < 1e-6] = 1
    # Half a flare and half a quiet day keep a class that never occurred from being called impossible.
    padded = np.vstack([(inputs - centre) / spread, np.zeros((2, len(centre)))])
    fitted = LogisticRegression(C=1 / penalty, solver="newton-cholesky").fit(
        padded, np.r_[labels, 0, 1], np.r_[np.ones(len(labels)), 0.5, 0.5]
    )
    weights = fitted.coef_[0] / spread
    return np.r_[weights, fitted.intercept_[0] - weights @ centre]


def logits_of(inputs: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Apply `fit_logistic`'s weights, (d + 1,) or stacked as (d + 1, k), to (n, d) inputs."""
    return inputs @ weights[:-1] + weights[-1]
