"""Region summaries as samples, so that labels, flare history and the full disk work as for SHARP records."""

import pandas as pd

from heliaster.flares.data.events import FlareList
from heliaster.flares.samples import Samples, samples_at

SUMMARIES = "summaries"
"""The `series` of a forecast from region summaries."""

ISSUED_AFTER = pd.Timedelta(minutes=30)
"""How long after the midnight that it describes a summary comes out."""

DEGREES_A_DAY = 13.2
"""The rotation of the sunspot belts, as seen from Earth."""


def summary_samples(
    summaries: pd.DataFrame, times: pd.DatetimeIndex, flares: FlareList | None = None
) -> Samples:
    """Make a sample of each region with spots in the summary that is in force at each of `times`."""
    spotted = summaries[summaries["spot_class"].notna()].reset_index(drop=True)
    records = spotted.assign(
        series=SUMMARIES,
        harpnum=spotted["noaa_ar"],
        noaa_ars=spotted["noaa_ar"].astype("str"),
        time=spotted["valid"] + ISSUED_AFTER,
        LON_FWT=spotted["longitude"],
    )
    return samples_at(records, times, flares)
