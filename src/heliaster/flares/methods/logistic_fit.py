"""Logistic regression whose fitted weights are a plain array, so that a forecast needs only NumPy."""

import numpy as np


def sigmoid(logits: np.ndarray) -> np.ndarray:
    """Turn log odds x into probabilities, 1 / (1 + exp(-x))."""
    return 1 / (1 + np.exp(-np.clip(logits, -30, 30)))


def logit(probability: np.ndarray) -> np.ndarray:
    """Turn probabilities p into log odds, ln(p / (1 - p)). Each p is first clipped to stay 1e-6 from 0 and from 1."""
    probability = np.clip(probability, 1e-6, 1 - 1e-6)
    return np.log(probability / (1 - probability))


def fit_logistic(inputs: np.ndarray, labels: np.ndarray, penalty: float = 1) -> np.ndarray:
    """Fit a ridge logistic regression, and return its d weights followed by its intercept.

    `inputs` has the shape (n, d), and `labels` holds 0 or 1 for each row. A row whose label is NaN is skipped.
    `penalty` is the strength of the ridge penalty on the standardised inputs, which is 1 / C in scikit-learn's terms.
    The returned weights apply to the inputs as they were given, without standardising.
    """
    from sklearn.linear_model import LogisticRegression

    known = ~np.isnan(labels)
    inputs, labels = inputs[known].astype(np.float64), labels[known]
    centre, spread = inputs.mean(axis=0), inputs.std(axis=0)
    spread[spread < 1e-6] = 1
    standardised = (inputs - centre) / spread

    # Two rows of half weight are added at the mean input, one with each outcome. They keep an outcome that never
    # occurred from getting the probability 0.
    padded_inputs = np.vstack([standardised, np.zeros((2, len(centre)))])
    padded_labels = np.r_[labels, 0, 1]
    row_weights = np.r_[np.ones(len(labels)), 0.5, 0.5]
    regression = LogisticRegression(C=1 / penalty, solver="newton-cholesky")
    regression.fit(padded_inputs, padded_labels, row_weights)

    weights = regression.coef_[0] / spread
    intercept = regression.intercept_[0] - weights @ centre
    return np.append(weights, intercept)


def logits_of(inputs: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return the log odds that a logistic regression gives to (n, d) inputs.

    `weights` is the (d + 1,) result of `fit_logistic`, or k such results as the columns of a (d + 1, k) array.
    """
    return inputs @ weights[:-1] + weights[-1]
