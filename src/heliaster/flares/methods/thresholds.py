"""Rules for choosing the alert threshold: the probability at which a forecast becomes a yes-or-no warning."""

import numpy as np
import pandas as pd


def rate_thresholds(table: pd.DataFrame, labels: np.ndarray, days: float = 4 * 365) -> np.ndarray:
    """Return an alert threshold for each target, equal to the share of the training samples that a flare followed.

    For calibrated probabilities, this threshold maximises the true skill statistic. It is also steadier than the best
    point of an empirical ROC curve, which depends on a few regions.

    The share is taken over the last `days` of training, because it follows the solar cycle. If the share over all of
    training is higher, that is used, since a share from solar minimum would be too low for the following years.

    Parameters
    ----------
    table
        A table with each sample's `issue_time`.
    labels
        The (samples, targets) labels: 1 for a flare, 0 for none, and NaN for an unknown outcome.
    days
        The length of the recent period.
    """
    days_ago = (table["issue_time"].max() - table["issue_time"]) / pd.Timedelta(days=1)
    is_recent = (days_ago < days).to_numpy()
    return np.maximum(_flare_rate(labels), _flare_rate(labels[is_recent]))


def _flare_rate(labels: np.ndarray) -> np.ndarray:
    """Return the share of each column's known labels that are 1. Half a flare is added, so that no share is 0."""
    flare_count = np.nansum(labels, axis=0, dtype=np.float64)
    known_count = (~np.isnan(labels)).sum(axis=0)
    return (flare_count + 0.5) / (known_count + 1)


def corner_threshold(labels: np.ndarray, probability: np.ndarray) -> float:
    """Return the alert threshold whose point on the ROC curve is nearest to the corner of perfect alerts.

    That corner has a false-alarm rate of 0 and a recall of 1. The labels must include both 0 and 1.
    """
    return _threshold_of_least_cost(np.hypot, labels, probability)


def best_tss_threshold(labels: np.ndarray, probability: np.ndarray) -> float:
    """Return the alert threshold that gives the highest true skill statistic. The labels must include both 0 and 1."""
    return _threshold_of_least_cost(np.add, labels, probability)


def _threshold_of_least_cost(cost: np.ufunc, labels: np.ndarray, probability: np.ndarray) -> float:
    """Return the alert threshold that minimises cost(false-alarm rate, share of flares missed)."""
    from sklearn.metrics import roc_curve

    false_alarm_rate, recall, levels = roc_curve(labels, probability, drop_intermediate=False)
    # The curve's first point is skipped, because its threshold is infinite and raises no alert.
    best = 1 + np.argmin(cost(false_alarm_rate, 1 - recall)[1:])
    # The threshold lies half way to the next lower probability, so that rounding cannot move a case across it.
    levels = np.append(levels, 0)
    return float((levels[best] + levels[best + 1]) / 2)
