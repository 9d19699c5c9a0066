"""What the ensemble takes from the records."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from heliaster.flares.data.keywords import STRESS_RATIOS, log_values
from heliaster.flares.data.series import NRT
from heliaster.flares.features.samples import DAY_OF_STEPS, Samples


def magnetic_features(samples: Samples, keywords: Sequence[str]) -> pd.DataFrame:
    """Return features from the records alone. Columns are (driver, name); a driver is what a person is told."""
    values = log_values(samples.records, keywords)
    rows = samples.window_rows(DAY_OF_STEPS)
    level = dict(zip(keywords, values[samples.table["record"]].T, strict=True))
    features = {(keyword, "level"): level[keyword] for keyword in keywords}
    for upper, lower in STRESS_RATIOS:
        if upper in level and lower in level:
            features[upper, f"over_{lower}"] = level[upper] - level[lower]
    for column, keyword in enumerate(keywords):
        features["trend", keyword] = level[keyword] - values[rows, column].mean(axis=1)
    days, nrt = samples.days_tracked(), (samples.table["series"] == NRT).to_numpy()
    features["age", "days"] = np.minimum(days, 15)
    features["age", "young"] = np.exp(-days)
    # Only NRT records follow a region over the west limb, where its flares go unseen.
    features["age", "setting"] = np.clip(days - 10, 0, 4) * nrt
    features["series", "nrt"] = nrt
    return pd.DataFrame(features, dtype=np.float32)


def influences_by_driver(
    log_odds: Callable[[np.ndarray], np.ndarray], features: pd.DataFrame, typical: np.ndarray
) -> dict[str, np.ndarray]:
    """Return how far each driver's features move the (samples, targets) `log_odds` from their `typical` values.

    A driver's features are changed together, because one keyword feeds several of them.
    """
    values, drivers = features.to_numpy(), features.columns.get_level_values(0)
    actual = log_odds(values)
    return {
        driver: actual - log_odds(np.where(drivers == driver, typical, values))
        for driver in drivers.unique()
        if driver != "series"  # The series is no property of the region.
    }
