"""Where a probability becomes an alert."""

import numpy as np
import pandas as pd


def rate_thresholds(table: pd.DataFrame, labels: np.ndarray) -> np.ndarray:
    """Return each target's rate of flares in training: overall or in the latest series, whichever is higher.

    For calibrated probabilities, alerting above the rate maximises the true skill statistic. It is steadier
    than the best point of an empirical ROC curve, which a few regions decide. A series that began near
    solar minimum has too low a rate for the years that follow, hence the overall rate as a floor.
    """
    latest_series = table["series"].iloc[table["issue_time"].argmax()]
    return np.maximum(_rate(labels), _rate(labels[(table["series"] == latest_series).to_numpy()]))


def _rate(labels: np.ndarray) -> np.ndarray:
    return (np.nansum(labels, axis=0) + 0.5) / ((~np.isnan(labels)).sum(axis=0) + 1)


def corner_threshold(labels: np.ndarray, probability: np.ndarray) -> float:
    """Return the threshold whose point on the ROC curve is nearest to (0, 1). Labels are 0 or 1, and both occur."""
    from sklearn.metrics import roc_curve

    false_alarm_rate, recall, levels = roc_curve(labels, probability, drop_intermediate=False)
    # The curve's first point never alerts.
    best = 1 + np.argmin(np.hypot(false_alarm_rate, 1 - recall)[1:])
    # Half way to the next level, so that rounding cannot flip the cases that share the best one.
    return float(np.r_[levels, 0][best : best + 2].mean())
