"""Features that several methods share. Columns are (driver, name); a driver is what a person is told."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from heliaster.flares.features.history import region_features, region_past, sun_features
from heliaster.flares.features.samples import Samples


def history_features(samples: Samples) -> pd.DataFrame:
    """Return features from the flare list."""
    assert samples.flares is not None
    parts = {
        "flares": region_features(region_past(samples.table, samples.flares)),
        "sun": sun_features(samples.table["issue_time"].to_numpy(), samples.flares),
    }
    return pd.concat(parts, axis=1).astype(np.float32)


def moves_by_driver(
    log_odds: Callable[[np.ndarray], np.ndarray], features: pd.DataFrame, typical: np.ndarray
) -> dict[str, np.ndarray]:
    """Return how far each driver's features move the (samples, targets) `log_odds` from `typical` values.

    They are set together, since one keyword alone feeds several of them.
    """
    values, drivers = features.to_numpy(), features.columns.get_level_values(0)
    actual = log_odds(values)
    return {
        driver: actual - log_odds(np.where(drivers == driver, typical, values))
        for driver in drivers.unique()
        if driver != "series"  # no property of the region
    }
