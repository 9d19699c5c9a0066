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
