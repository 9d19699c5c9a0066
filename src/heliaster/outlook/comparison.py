"""Heliaster's flare probabilities for each UTC day, set beside those of other forecasters."""

from collections.abc import Sequence

import pandas as pd

from heliaster.flares.data.forecasts import is_full_disk
from heliaster.flares.data.noaa import explode_regions
from heliaster.flares.forecasting.days import MOST_DAYS
from heliaster.flares.forecasting.display import region_names
from heliaster.flares.forecasting.table import Request
from heliaster.flares.live import Nowcast, nowcast
from heliaster.outlook.issued import OURS, SWPC

CASE = ["issue_time", "day", "noaa_ars", "flare_class"]
"""What two forecasts must share to be compared: the UTC day, how many days ahead it was, the region and the class."""
BLACKOUT_LEVELS = {"M": "R1-R2", "X": "R3 or above"}
"""NOAA's scale of radio blackouts: R1 begins at an M1 flare, R2 at M5 and R3 at X1."""

_OUR_COLUMNS = {
    "issue_time": "datetime64[us]",
    "day": "int64",
    "series": "str",
    "harpnum": "Int64",
    "noaa_ars": "str",
    "flare_class": "str",
    "probability": "float64",
}
_BY_DAY_COLUMNS = ["region", "date", "forecaster", "flare_class", "probability"]


def forecast_days(current: Nowcast) -> pd.DataFrame | None:
    """Forecast flares for each of the next three UTC days, as `flares.forecast(days=3)` does.

    The result is None if no data is fresh, or if the model cannot forecast single days.
    """
    if current.table is None or current.model.days is None:
        return None
    return nowcast(current.inputs, current.at, current.model, Request(days=MOST_DAYS)).table


def at_midnight(current: Nowcast, others: pd.DataFrame) -> pd.DataFrame:
    """Forecast flares for today (`day` 1) and the next two UTC days, from the data known at 00:00 today.

    These forecasts are the ones that are scored. `issue_time` is the midnight at which each forecast day
    begins, and `swpc` is SWPC's probability from `others`. HARPs with no NOAA number, and regions that are
    due to return from the far side, are left out, because no other forecaster covers them.
    """
    midnight = current.at.normalize()
    days = None if current.model.days is None else MOST_DAYS
    request = Request(days=days, drivers=False)
    table = nowcast(current.inputs.since(midnight), midnight, current.model, request).table
    if table is None:
        ours = pd.DataFrame(columns=list(_OUR_COLUMNS))
    else:
        table = table.assign(day=1) if days is None else table.assign(issue_time=table["window_start"])
        is_listed = (table["noaa_ars"] != "") & table["due_time"].isna()
        ours = table[(table["horizon_h"] == 24) & (is_full_disk(table) | is_listed)]
    ours = ours[list(_OUR_COLUMNS)].astype(_OUR_COLUMNS).reset_index(drop=True)
    return ours.assign(swpc=their_chances(ours, others[others["forecaster"] == SWPC], CASE))


def their_chances(ours: pd.DataFrame, theirs: pd.DataFrame, case: Sequence[str]) -> pd.Series:
    """Return another forecaster's probability for each row of `ours`, or NaN where `theirs` has no match.

    Rows match if they agree in the columns `case`, and the first match counts. A HARP that holds several
    NOAA regions gets the probability that any region flares, 1 - (1 - p1)(1 - p2)..., if every region was
    forecast.
    """
    known = theirs.drop_duplicates(case)[[*case, "probability"]]
    wanted = ours[list(case)].reset_index(drop=True)
    rows, numbers = explode_regions(wanted["noaa_ars"])
    single_regions = wanted.take(rows).assign(noaa_ars=pd.array(numbers.astype(str), "str"))
    of_each = single_regions.merge(known, how="left")["probability"]
    of_any = 1 - (1 - of_each).groupby(rows).prod(skipna=False)
    of_same_row = wanted.merge(known, how="left")["probability"]
    return of_same_row.fillna(of_any.round(4)).set_axis(ours.index)


def by_day(
    midnight: pd.DataFrame, days: pd.DataFrame | None, others: pd.DataFrame, at: pd.Timestamp
) -> pd.DataFrame:
    """Return every forecaster's latest flare probability for each UTC day, from today to day 3.

    Parameters
    ----------
    midnight : DataFrame
        The table of `at_midnight`, which gives Heliaster's probabilities for today.
    days : DataFrame or None
        The table of `forecast_days`, which gives Heliaster's probabilities for the later days.
    others : DataFrame
        Other forecasters' forecasts, from `issued.forecasts_of_others`.
    at : Timestamp
        The outlook's issue time.

    Returns
    -------
    DataFrame
        The columns `region`, `date`, `forecaster`, `flare_class` and `probability`.
    """
    ours = midnight[midnight["day"] == 1].assign(region=region_names)
    if days is not None:
        later = days[days["window_start"] >= at.normalize() + pd.Timedelta(days=1)]
        later = later.assign(issue_time=later["window_start"], region=region_names)
        ours = pd.concat(
            [ours, later[["issue_time", "region", "harpnum", "noaa_ars", "flare_class", "probability"]]]
        )
    parts = [ours.assign(forecaster=OURS)]

    case = ["issue_time", "noaa_ars", "flare_class"]
    last_day = at.ceil("D") + pd.Timedelta(days=MOST_DAYS - 1)
    coming = others[others["issue_time"].between(at.normalize(), last_day)]
    numbered = ours[ours["region"].str.startswith("AR ")]
    for name, theirs in coming.groupby("forecaster", sort=False):
        latest = theirs.sort_values("issued", ascending=False, kind="stable").drop_duplicates(case)
        parts.append(latest[latest["noaa_ars"] == ""].assign(region="Full disk"))
        parts.append(
            numbered.assign(forecaster=name, probability=their_chances(numbered, latest, case).array)
        )
    parts = [
        part.rename(columns={"issue_time": "date"})[_BY_DAY_COLUMNS].sort_values("date", kind="stable")
        for part in parts
    ]
    table = pd.concat(parts).dropna(subset="probability")
    # Where two HARPs carry the same numbers, the first row is kept, which has the higher probability.
    return table.drop_duplicates(_BY_DAY_COLUMNS[:-1], ignore_index=True)


def blackouts(chances: pd.DataFrame) -> pd.DataFrame:
    """Convert the full disk's flare probabilities, from `by_day`, into probabilities of radio blackouts.

    The columns are `date`, `forecaster`, `level` and `probability`. As at SWPC, the probability of R1-R2
    is the probability of an M flare, and the probability of R3 or above is the probability of an X flare.
    """
    of_disk = chances[chances["region"] == "Full disk"]
    levels = of_disk.assign(level=of_disk["flare_class"].map(BLACKOUT_LEVELS)).dropna(subset="level")
    return levels[["date", "forecaster", "level", "probability"]].reset_index(drop=True)
