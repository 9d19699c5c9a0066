"""Tell the spotless days in a table of region summaries from the days whose summary is missing.

The table has no row for either kind of day. A run of days without rows counts as spotless if it lies inside the
table, the last spots before it could have set or faded overnight, and NOAA numbered few regions in the meantime.
"""

import numpy as np
import pandas as pd

from heliaster.flares.data.events.coverage import DAY, Coverage

ISSUED_AFTER = np.timedelta64(30, "m")
"""SWPC issues each region summary this long after the midnight at which it is valid."""
NO_REGION = 0
"""The value of `noaa_ar` in a row that only records that its day was spotless."""

# In degrees west. Spots beyond this are lost to view within a day.
_SETTING_LONGITUDE = 70
# The most that has faded overnight, in millionths of a hemisphere and in groups.
_FADING_AREA, _FADING_GROUPS = 150, 3
# Since 1996 the numbers have advanced by at most 6 over a spotless spell. That of 1913 lasted 92 days.
_NEW_NUMBERS, LONGEST_SPOTLESS = 8, 100 * DAY


def daily_totals(summaries: pd.DataFrame) -> pd.DataFrame:
    """Return one row of totals for each day that has spots or is known to be spotless, indexed by its issue time.

    `area` is the total spot area in millionths of a hemisphere, `groups` the number of spot groups, and `highest`
    the highest NOAA number so far. `may_vanish` says whether all the spots could set or fade by the next day.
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
    """Return the periods for which a region summary is known, including the spotless days that have no row.

    `days` comes from `daily_totals`, and `last_valid` is the last day in the table of summaries.
    """
    issued = days.index.to_numpy("datetime64[us]")
    table_end = pd.Timestamp(last_valid).to_datetime64() + ISSUED_AFTER + DAY
    next_issued = np.append(issued, table_end)[1:]
    few_new_numbers = ~(days["highest"].shift(-1) - days["highest"] > _NEW_NUMBERS)
    then_spotless = days["may_vanish"] & few_new_numbers & (next_issued - issued <= LONGEST_SPOTLESS)
    covered_until = np.where(then_spotless, next_issued, issued + DAY)
    return Coverage.complete(np.column_stack([issued, covered_until]))


def with_spotless_days(summaries: pd.DataFrame, days: pd.DatetimeIndex) -> pd.DataFrame:
    """Return the summaries with an added row that records a spotless Sun, for each of `days` that has no spots."""
    days = days.difference(daily_totals(summaries).index - ISSUED_AFTER)
    stated = pd.DataFrame({"noaa_ar": NO_REGION, "valid": days.as_unit("us")})
    if "simulated" in summaries:
        stated["simulated"] = False
    rows = pd.concat([stated, summaries])[summaries.columns]
    return rows.sort_values(["noaa_ar", "valid"], ignore_index=True)


def continued_to(summaries: pd.DataFrame, fetched: pd.Timestamp) -> pd.DataFrame:
    """Extend the summaries from SWPC's live feed with spotless days, from their last spots until `fetched`.

    Nothing is added if those last spots were too large or too many to vanish overnight, since the feed must be
    late.
    """
    days = daily_totals(summaries)
    if len(days) and not days["may_vanish"].iloc[-1]:
        return summaries
    # With no spots at all, the feed's spotless regions show that it is running.
    first = days.index[-1] if len(days) else summaries["valid"].min()
    if pd.isna(first):
        return summaries
    return with_spotless_days(summaries, pd.date_range(first.floor("D"), fetched))
