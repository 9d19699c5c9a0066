"""TAI, the clock of JSOC's T_REC. It runs 34 to 37 seconds ahead of UTC."""

import erfa
import numpy as np
import pandas as pd


def tai_to_utc(times: pd.Series) -> pd.Series:
    """Convert zoneless TAI times from 1972 on to UTC."""
    leaps = erfa.leap_seconds.get()
    months = ((leaps["year"] - 1970) * 12 + leaps["month"] - 1).astype("datetime64[M]")
    leads = leaps["tai_utc"].astype("int64").astype("timedelta64[s]")
    in_force = np.searchsorted((months + leads).astype(times.dtype), times.to_numpy(), side="right") - 1
    return times - leads[in_force]
