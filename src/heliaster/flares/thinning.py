"""Thin a HARP's near-identical rows to a coarser cadence."""

import numpy as np
import pandas as pd


def first_in_period(table: pd.DataFrame, time: str, every: pd.Timedelta) -> np.ndarray:
    """Mark each HARP's first row in every period of that length. `time` names the column of times."""
    periods = table[["series", "harpnum"]].assign(period=table[time].dt.floor(every))
    return ~periods.duplicated().to_numpy()
