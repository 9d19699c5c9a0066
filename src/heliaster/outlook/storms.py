"""Warnings that the forecasts of Ap and geomagnetic storms take no account of coronal mass ejections."""

import pandas as pd

from heliaster.core.wording import counted
from heliaster.flares.data.events import FlareList
from heliaster.flares.data.events.classes import reaches
from heliaster.reports.flare_forecast.listed_flares import flares_between

STRONG_FLARE = "M5"
TRAVEL_DAYS = 4
"""A coronal mass ejection takes up to this many days to reach Earth."""
STORM_RATES = {"G1": 0.23, "G3": 0.06}
"""The share of days with a storm of each level or above, among the days of 1997-2024 soon after a strong flare."""


def ejection_caution(flares: FlareList | None, at: pd.Timestamp) -> str:
    """Return a warning that Ap may exceed its forecast, if an M5 or stronger flare occurred in the last 4 days.

    The result is "" if the flare list has no such flare.
    """
    recent = flares_between(flares, at - pd.Timedelta(days=TRAVEL_DAYS), at)
    count = int(reaches(recent["flux"].to_numpy(), STRONG_FLARE).sum())
    if not count:
        return ""
    return (
        f"The last {TRAVEL_DAYS} days had {counted(count, 'flare')} of {STRONG_FLARE} or stronger. "
        "If a coronal mass ejection is heading for Earth, Ap may rise far above its forecast range."
    )
