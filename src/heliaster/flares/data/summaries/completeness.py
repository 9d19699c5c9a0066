"""Tell the spotless days of region summaries from the days that are missing.

A table of regions has no row for either. A spell without rows is spotless if it lies within the table, the
spots before it could have set or faded overnight, and NOAA numbered few regions meanwhile.
"""

import numpy as np
import pandas as pd

from heliaster.flares.data.events.coverage import DAY, Coverage

ISSUED_AFTER = np.timedelta64(30, "m")
"""How long after the midnight that it describes a summary comes out."""
NO_REGION = 0
"""The `noaa_ar` of a row that states its day to be spotless."""

# In degrees west. Spots beyond this are lost to view within a day.
_SETTING_LONGITUDE = 70
# The most that has faded overnight, in millionths of a hemisphere and in groups.
_FADING_AREA, _FADING_GROUPS = 150, 3
# Since 1996 the numbers have advanced by at most 6 over a spotless spell. That of 1913 lasted 92 days.
_NEW_NUMBERS, LONGEST_SPOTLESS = 8, 100 * DAY


def daily_totals(summaries: pd.DataFrame) -> pd.DataFrame:
    """Sum up each day that has spots or is stated to have none, indexed by when its summary was issued.

    The columns are the spot `area`, the number of `groups`, the `highest` NOAA number so far, and whether
    all the spots `may_vanish` by the next day.
    """
    has_spots = summaries["spot_class"].notna()
    rows = summaries[has_spots | (summaries["noaa_ar"] == NO_REGION)]
    spotted = has_spots[rows.index]
    area = rows["area"].where(spotted).fillna(0)
    stays = spotted & ~(rows["longitude"] >= _SETTING_LONGITUDE)
    amounts = pd.DataFrame({"area": area, "groups": spotted, "staying_area": area * stays, "staying": stays})
    issued = rows["valid"] + ISSUED_AFTER
    days = amounts.groupby(issued).sum()
    return days[["area", "groups"]].assign(
        highest=rows["noaa_ar"].where(spotted).groupby(issued).max().cummax().ffill(),
        may_vanish=(days["staying_area"] <= _FADING_AREA) & (days["staying"] <= _FADING_GROUPS),
    )


def coverage_of(days: pd.DataFrame, last_valid: pd.Timestamp) -> Coverage:
    """Return the times for which a summary is known, given the `daily_totals` and the table's last day."""
    issued = days.index.to_numpy("datetime64[us]")
    table_end = pd.Timestamp(last_valid).to_datetime64() + ISSUED_AFTER + DAY
    next_issued = np.append(issued, table_end)[1:]
    few_new_numbers = ~(days["highest"].shift(-1) - days["highest"] > _NEW_NUMBERS)
    then_spotless = days["may_vanish"] & few_new_numbers & (next_issued - issued <= LONGEST_SPOTLESS)
    return Coverage.complete(np.column_stack([issued, np.where(then_spotless, next_issued, issued + DAY)]))


def with_spotless_days(summaries: pd.DataFrame, days: pd.DatetimeIndex) -> pd.DataFrame:
    """State that each of the `days` on which the summaries show no spots was spotless."""
    days = days.difference(daily_totals(summaries).index - ISSUED_AFTER)
    stated = pd.DataFrame({"noaa_ar": NO_REGION, "valid": days.as_unit("us")})
    if "simulated" in summaries:
        stated["simulated"] = False
    return pd.concat([stated, summaries])[summaries.columns].sort_values(
        ["noaa_ar", "valid"], ignore_index=True
    )


def continued_to(summaries: pd.DataFrame, fetched: pd.Timestamp) -> pd.DataFrame:
    """Add the spotless days that follow the last spots of a feed, which reaches to the time it was `fetched`."""
    days = daily_totals(summaries)
    if len(days) and not days["may_vanish"].iloc[-1]:
        return summaries
    # With no spots at all, the feed's spotless regions show that it is running.
    first = days.index[-1] if len(days) else summaries["valid"].min()
    if pd.isna(first):
        return summaries
    return with_spotless_days(summaries, pd.date_range(first.floor("D"), fetched))
