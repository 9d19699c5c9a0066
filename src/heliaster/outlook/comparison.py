"""Our chances for each UTC day, and how other forecasters' are set beside them."""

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
    """Return the table of `flares.forecast(days=3)`, or None without fresh data or a model that forecasts days."""
    if current.table is None or current.model.days is None:
        return None
    return nowcast(current.inputs, current.at, current.model, Request(days=MOST_DAYS)).table


def at_midnight(current: Nowcast, others: pd.DataFrame) -> pd.DataFrame:
    """Forecast today (`day` 1) and the next two days from what was known at 00:00, with SWPC's chance in `swpc`.

    These are the forecasts that are scored, so `issue_time` is the midnight at which each day begins. HARPs with no
    number and regions that are due to return are left out, because nobody else forecasts them.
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
    """Return one forecaster's probability for each of our rows, or NaN. Their first row of each `case` counts.

    A HARP that holds several NOAA regions gets the chance that any of them flares, taking them as independent,
    if every one of them was forecast.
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
    """Return every forecaster's latest chance for each whole UTC day, from today to our day 3.

    Our chance for today is that of `midnight`, and those for the later days are from `days`.

    Returns
    -------
    The `region`'s name, the `date` (its midnight), `forecaster`, `flare_class` and `probability`.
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
    # Where two HARPs carry the same numbers, the riskier one speaks for them.
    return table.drop_duplicates(_BY_DAY_COLUMNS[:-1], ignore_index=True)


def blackouts(chances: pd.DataFrame) -> pd.DataFrame:
    """Return the full disk's rows of `by_day` as `date`, `forecaster`, the blackout's `level` and `probability`.

    As at SWPC, the chance of R1-R2 is that of an M flare, and the chance of R3 or above is that of an X flare.
    """
    of_disk = chances[chances["region"] == "Full disk"]
    levels = of_disk.assign(level=of_disk["flare_class"].map(BLACKOUT_LEVELS)).dropna(subset="level")
    return levels[["date", "forecaster", "level", "probability"]].reset_index(drop=True)
