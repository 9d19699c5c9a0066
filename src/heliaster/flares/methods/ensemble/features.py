"""The features that the method `ensemble` computes from SHARP records, and their influence on a forecast."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from heliaster.flares.data.keywords import STRESS_RATIOS, log_values
from heliaster.flares.data.series import NRT
from heliaster.flares.features.samples import DAY_OF_STEPS, Samples


def magnetic_features(samples: Samples, keywords: Sequence[str]) -> pd.DataFrame:
    """Return the features that need only the SHARP records, with one row for each sample.

    They are each keyword's latest logarithm and its difference from the last day's mean, some ratios of keywords,
    the HARP's age, and whether the record is near-real-time. Each column is labelled (driver, name), where the driver
    is the name under which the feature's influence is reported to the user.
    """
    values = log_values(samples.records, keywords)
    rows = samples.window_rows(DAY_OF_STEPS)
    level = dict(zip(keywords, values[samples.table["record"]].T, strict=True))
    features = {(keyword, "level"): level[keyword] for keyword in keywords}
    for numerator, denominator in STRESS_RATIOS:
        if numerator in level and denominator in level:
            features[numerator, f"over_{denominator}"] = level[numerator] - level[denominator]
    for column, keyword in enumerate(keywords):
        features["trend", keyword] = level[keyword] - values[rows, column].mean(axis=1)
    days = samples.days_tracked()
    nrt = (samples.table["series"] == NRT).to_numpy()
    features["age", "days"] = np.minimum(days, 15)
    features["age", "young"] = np.exp(-days)
    # Only near-real-time records follow a region over the west limb, where its flares go unseen.
    features["age", "setting"] = np.clip(days - 10, 0, 4) * nrt
    features["series", "nrt"] = nrt
    return pd.DataFrame(features, dtype=np.float32)


def influences_by_driver(
    log_odds: Callable[[np.ndarray], np.ndarray], features: pd.DataFrame, typical: np.ndarray
) -> dict[str, np.ndarray]:
    """Return, for each driver, the log odds of a flare minus the log odds with that driver's features at `typical`.

    `log_odds` maps a (samples, features) array to (samples, targets) log odds. A driver is a set of related features,
    such as those made from one keyword, so its features are changed together.
    """
    values = features.to_numpy()
    drivers = features.columns.get_level_values(0)
    actual = log_odds(values)
    return {
        driver: actual - log_odds(np.where(drivers == driver, typical, values))
        for driver in drivers.unique()
        if driver != "series"  # The SHARP series describes the data, and not the region.
    }
