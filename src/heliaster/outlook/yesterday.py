"""Compare today's flare probabilities with yesterday's."""

from typing import NamedTuple

import pandas as pd

from heliaster.flares.data.forecasts import is_full_disk
from heliaster.flares.forecasting.display import main_target, region_names
from heliaster.outlook.log import ForecastLog

_DAY = pd.Timedelta(days=1)
_TOLERANCE = pd.Timedelta(hours=12)
_COLUMNS = ["region", "flare_class", "probability", "before"]


class Yesterday(NamedTuple):
    """The earlier flare forecast that today's forecast is compared with.

    Attributes
    ----------
    time : Timestamp
        The earlier forecast's issue time.
    issued : bool
        True if the forecast comes from the log. False if the log has no forecast for that time, and the
        forecast is computed with today's model from the data known then.
    """

    time: pd.Timestamp
    issued: bool


def issued_yesterday(log: ForecastLog, at: pd.Timestamp) -> pd.DataFrame | None:
    """Return the logged forecast that was issued nearest to 24 hours before `at`.

    The result is None if no forecast was issued between 12 and 36 hours before `at`.
    """
    return log.forecast_nearest(at - _DAY, _TOLERANCE)


def yesterday(logged: pd.DataFrame | None, at: pd.Timestamp) -> Yesterday:
    """Describe yesterday's forecast: the `logged` forecast if there is one, or else a forecast for 24 hours ago."""
    return Yesterday(at - _DAY, False) if logged is None else Yesterday(logged["issue_time"].iloc[0], True)


def changes(table: pd.DataFrame | None, logged: pd.DataFrame | None, history: pd.DataFrame) -> pd.DataFrame:
    """Return each region's flare probabilities in today's `table`, beside yesterday's in the column `before`.

    Only the main horizon is compared, which is usually 24 hours. Yesterday's probabilities come from the
    `logged` forecast, or from the recomputed `history` if none was logged. `before` is NaN for a new
    region.
    """
    if table is None:
        return pd.DataFrame(columns=_COLUMNS)
    today = table[table["horizon_h"] == main_target(table).horizon_h].assign(region=region_names)
    today = today.drop_duplicates(["region", "flare_class"], ignore_index=True)
    if logged is None:
        a_day_ago = history.loc[today["issue_time"].iloc[0] - _DAY]
        before = a_day_ago.reindex(pd.MultiIndex.from_frame(today[["region", "flare_class"]])).to_numpy()
    else:
        before = _logged_chances(today, logged).to_numpy()
    return today.assign(before=before)[_COLUMNS]


def _logged_chances(today: pd.DataFrame, logged: pd.DataFrame) -> pd.Series:
    """Return the `logged` forecast's probability for each row of `today`, or NaN for a new region."""

    def matched(candidates: pd.DataFrame, *keys: str) -> pd.Series:
        columns = [*keys, "flare_class", "horizon_h"]
        matches = today[columns].merge(candidates.drop_duplicates(columns), how="left", on=columns)
        return matches["probability"]

    is_numbered = logged["noaa_ars"] != ""
    by_number = matched(logged[is_numbered], "noaa_ars")
    # A HARP that has got its NOAA number since yesterday is not new.
    by_harp = matched(logged[~is_numbered & ~is_full_disk(logged)], "series", "harpnum")
    of_disk = matched(logged[is_full_disk(logged)])
    return by_number.fillna(by_harp).mask(is_full_disk(today), of_disk)
