"""Where a probability becomes an alert."""

import numpy as np
import pandas as pd


def rate_thresholds(table: pd.DataFrame, labels: np.ndarray, days: float = 4 * 365) -> np.ndarray:
    """Return each target's rate of flares over all of training or over its last `days`, whichever is higher.

    For calibrated probabilities, alerting above the rate maximises the true skill statistic. It is steadier
    than the best point of an empirical ROC curve, which a few regions decide. The rate follows the solar
    cycle, and one from solar minimum would be too low for the years after, hence the overall rate as a floor.
    """
    days_ago = (table["issue_time"].max() - table["issue_time"]) / pd.Timedelta(days=1)
    return np.maximum(_rate(labels), _rate(labels[(days_ago < days).to_numpy()]))


def _rate(labels: np.ndarray) -> np.ndarray:
    return (np.nansum(labels, axis=0, dtype=np.float64) + 0.5) / ((~np.isnan(labels)).sum(axis=0) + 1)


def corner_threshold(labels: np.ndarray, probability: np.ndarray) -> float:
    """Return the threshold whose point on the ROC curve is nearest to (0, 1). Labels are 0 or 1, and both occur."""
    return _least(np.hypot, labels, probability)


def best_tss_threshold(labels: np.ndarray, probability: np.ndarray) -> float:
    """Return the threshold with the highest true skill statistic. Labels are 0 or 1, and both occur."""
    return _least(np.add, labels, probability)


def _least(cost: np.ufunc, labels: np.ndarray, probability: np.ndarray) -> float:
    """Return the threshold with the least `cost` of the false-alarm rate and the share of flares missed."""
    from sklearn.metrics import roc_curve

    false_alarm_rate, recall, levels = roc_curve(labels, probability, drop_intermediate=False)
    # The curve's first point never alerts.
    best = 1 + np.argmin(cost(false_alarm_rate, 1 - recall)[1:])
    # Half way to the next level, so that rounding cannot flip the cases that share the best one.
    return float(np.r_[levels, 0][best : best + 2].mean())
