"""Fit a linear correction to the logarithm of a hazard. An event with the probability P has the hazard -ln(1 - P)."""

import numpy as np

_MOST_STEPS = 20
_CONVERGED = 1e-3
# At this hazard an event is all but certain, and beyond it the exponentials could overflow.
_LARGEST_LOG_HAZARD = 3


def fit_log_hazard(
    regressors: np.ndarray, offset: np.ndarray, happened: np.ndarray, prior: np.ndarray, penalty: float
) -> np.ndarray:
    """Return the (d,) weights w of the model P(event) = 1 - exp(-exp(offset + regressors @ w)).

    This is a binomial regression with the complementary log-log link, fitted by Fisher scoring.

    Parameters
    ----------
    regressors
        The values of d regressors for each of n rows, of shape (n, d).
    offset
        The log hazard of each row before the correction, of shape (n,).
    happened
        The outcome of each row: 1 if the event happened, and 0 if not. A row with NaN in its outcome or its offset
        is skipped.
    prior, penalty
        The term `penalty / 2 * |w - prior|^2` is added to the loss, so with few events the weights stay near `prior`.
    """
    known = ~np.isnan(happened + offset)
    regressors, offset, happened = regressors[known], offset[known], happened[known]
    weights = prior.astype(np.float64)
    for _ in range(_MOST_STEPS):
        hazard = np.exp(np.minimum(offset + regressors @ weights, _LARGEST_LOG_HAZARD))
        probability = -np.expm1(-hazard) + 1e-12
        gradient = regressors.T @ (hazard * (1 - happened / probability)) + penalty * (weights - prior)
        information = hazard**2 * np.abs(1 - probability) / probability
        curvature = (regressors.T * information) @ regressors + penalty * np.eye(len(weights))
        step = np.linalg.solve(curvature, gradient)
        largest_change = np.abs(step).max()
        # Far from the optimum a whole step can overshoot.
        weights -= step / max(1, 2 * largest_change)
        if largest_change < _CONVERGED:
            break
    return weights
