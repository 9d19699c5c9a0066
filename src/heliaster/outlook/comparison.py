"""Our forecasts beside SWPC's, only where the window and the regions are the same."""

import pandas as pd

from heliaster.flares.data.forecasts import is_full_disk
from heliaster.flares.data.noaa import explode_regions
from heliaster.flares.data.summaries import SWPC_PERCENT
from heliaster.flares.live import Nowcast, nowcast

COLUMNS = ["issue_time", "series", "harpnum", "noaa_ars", "flare_class", "probability", "swpc"]


def at_midnight(current: Nowcast) -> Nowcast:
    """Forecast from what was known when the UTC day began, because SWPC forecasts whole days."""
    midnight = current.at.normalize()
    return nowcast(current.inputs.since(midnight), midnight, current.model)


def beside_swpc(midnight: Nowcast) -> pd.DataFrame:
    """Return the 24-hour forecasts issued at a midnight, with SWPC's probability for that UTC day in `swpc`.

    A HARP that holds several NOAA regions is set against SWPC's chance that any of them flares, taking them
    as independent. `swpc` is missing unless SWPC forecast every one. HARPs with no number are left out.
    """
    if midnight.table is None:
        return pd.DataFrame(columns=COLUMNS)
    table = midnight.table[midnight.table["due_time"].isna()]
    pairs = table[(table["horizon_h"] == 24) & (is_full_disk(table) | (table["noaa_ars"] != ""))]
    pairs = pairs.reset_index(drop=True).assign(swpc=float("nan"))
    summaries, forecasts = midnight.inputs.summaries, midnight.inputs.swpc
    if summaries is not None:
        pairs["swpc"] = _any_region(pairs, summaries[summaries["valid"] == midnight.at])
    if forecasts is not None:
        day_one = forecasts[
            (forecasts["day"] == midnight.at) & (midnight.at - forecasts["issued"] < pd.Timedelta("1D"))
        ]
        chances = pairs["flare_class"].map(day_one.set_index("flare_class")["probability"])
        pairs["swpc"] = pairs["swpc"].mask(pairs["noaa_ars"] == "", chances)
    return pairs[COLUMNS]


def _any_region(pairs: pd.DataFrame, summary: pd.DataFrame) -> pd.Series:
    chances = (
        summary.set_index("noaa_ar")[list(SWPC_PERCENT.values())].set_axis(list(SWPC_PERCENT), axis=1).stack()
        / 100
    )
    rows, regions = explode_regions(pairs["noaa_ars"])
    each = chances.reindex(pd.MultiIndex.from_arrays([regions, pairs["flare_class"].take(rows)]))
    combined = 1 - pd.Series(1 - each.to_numpy(float)).groupby(rows).prod(skipna=False)
    # SWPC writes zero where it made no forecast.
    return combined.where(combined > 0).round(4)


def later_days(current: Nowcast) -> pd.DataFrame:
    """Return SWPC's latest full-disk probabilities for each coming UTC day: days as rows, classes as columns."""
    forecasts = current.inputs.swpc
    if forecasts is None:
        return pd.DataFrame()
    coming = forecasts[(forecasts["issued"] <= current.at) & (forecasts["day"] > current.at)]
    return coming.groupby(["day", "flare_class"])["probability"].last().unstack()
