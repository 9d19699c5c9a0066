"""Alert thresholds: the probabilities at which alerts begin, which training chooses."""

import numpy as np
import pandas as pd

from heliaster.flares.forecasting.disk import FEWEST_TIMES
from heliaster.flares.methods.thresholds import rate_thresholds

# The thresholds that are tried, evenly spaced in log odds from 0.25% to 98%.
_CANDIDATES = 1 / (1 + np.exp(-np.linspace(-6, 4, 201)))


def best_thresholds(
    held_out: np.ndarray, labels: np.ndarray, times: np.ndarray, days: int
) -> dict[str, np.ndarray]:
    """Return the alert thresholds that maximise the true skill statistic and the Heidke skill score.

    Parameters
    ----------
    held_out, labels
        Shape (rows, targets). The held-out probabilities and the outcomes, with NaN for what is not known.
    times
        Shape (rows,). The issue time of each row.
    days
        The number of days at the end of training over which the flare rate is measured.

    Returns
    -------
    dict
        Probabilities of shape (targets,) under the keys "tss" and "hss". The thresholds for "tss" are the
        recent flare rates. The key "hss" is missing if too few issue times have held-out probabilities.
    """
    thresholds = {"tss": rate_thresholds(pd.DataFrame({"issue_time": times}), labels, days)}
    if len(np.unique(times[~np.isnan(held_out).any(axis=1)])) >= FEWEST_TIMES:
        thresholds["hss"] = np.array(list(map(_best_heidke, held_out.T, labels.T)))
    return thresholds


def _best_heidke(probability: np.ndarray, flared: np.ndarray) -> float:
    """Return the threshold with the highest Heidke skill score, or 0.5 if no threshold has any skill."""
    known = ~np.isnan(probability + flared)
    probability = probability[known].astype(np.float64)
    # Each outcome of 0 or 1 is averaged with its forecast probability. This smooths the score as a function of
    # the threshold, so that a handful of flares cannot decide where its maximum lies.
    outcome = (flared[known] + probability) / 2
    thresholds_reached = np.searchsorted(_CANDIDATES, probability, side="right")

    def sum_over_alerts(weights: np.ndarray | None) -> np.ndarray:
        """Sum the weights of the cases that reach each candidate threshold."""
        between_thresholds = np.bincount(thresholds_reached, weights, len(_CANDIDATES) + 1)[1:]
        return between_thresholds[::-1].cumsum()[::-1]

    alerts = sum_over_alerts(None)
    hits = sum_over_alerts(outcome)
    flares = outcome.sum()
    hits_by_chance = alerts * flares / max(len(outcome), 1)
    skill = 2 * (hits - hits_by_chance) / (alerts + flares - 2 * hits_by_chance + 1e-9)
    return float(_CANDIDATES[skill.argmax()]) if skill.max() > 0 else 0.5
