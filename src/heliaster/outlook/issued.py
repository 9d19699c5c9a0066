"""Read other forecasters' flare probabilities for whole UTC days, from SWPC and from the user's tables.

Every forecaster's rows get the same `COLUMNS`: the `forecaster`, the time at which the forecast was
`issued`, `issue_time` (the midnight at which the forecast day begins), `noaa_ars` ("" for the full disk),
`flare_class` and `probability`. The rest of the outlook can then treat all forecasters alike.
"""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from heliaster.errors import InputError, warn
from heliaster.flares.data.events.classes import CLASSES
from heliaster.flares.data.forecasts import read_forecasts, tabular
from heliaster.flares.data.summaries import SWPC_PERCENT
from heliaster.flares.inputs import Inputs
from heliaster.flares.live.feeds import origin_of
from heliaster.outlook.sources import Source
from heliaster.tables import TableSource, read_table

OURS, SWPC = "Heliaster", "SWPC"
COLUMNS = {
    "forecaster": "str",
    "issued": "datetime64[us]",
    "issue_time": "datetime64[us]",
    "noaa_ars": "str",
    "flare_class": "str",
    "probability": "float64",
}
UNREADABLE = "The file cannot be read, so these forecasts are left out."

_DAY = pd.Timedelta(days=1)
# SWPC issues its forecasts at 22:00, for the next day.
_SWPC_LEAD = pd.Timedelta(hours=2)
# A time this close to midnight counts as midnight. The Met Office's days begin at times such as 00:02.
_MIDNIGHT_TOLERANCE = pd.Timedelta(hours=1)
# SWPC's flare list reaches back a month, so an older forecast can no longer be scored.
_OLDEST_FORECAST = pd.Timedelta(days=35)
_LONGEST_NAME = 30


def check_names(names: list[str]) -> None:
    """Raise an InputError if a forecaster's name is empty, too long, unprintable or already in use."""
    taken = {OURS.lower(), SWPC.lower(), "ours"}
    for name in names:
        if not (name.strip() and name.isprintable() and len(name) <= _LONGEST_NAME):
            raise InputError(f"A forecaster's name needs 1 to {_LONGEST_NAME} characters on one line.")
        if name.lower() in taken:
            raise InputError(f"The outlook already has a forecaster called {name}. Choose another name.")
        taken.add(name.lower())


def source_name(forecaster: str) -> str:
    """Return the name of a forecaster's row in `Outlook.sources`."""
    return f"{forecaster}'s forecasts"


def forecasts_of_others(
    inputs: Inputs, tables: Mapping[str, TableSource], at: pd.Timestamp, live: bool
) -> tuple[pd.DataFrame, dict[str, Source]]:
    """Gather the forecasts that SWPC and other forecasters had issued by the time `at`.

    A table that cannot be read gives a warning and no error, because the run's alerts must still be sent.

    Parameters
    ----------
    inputs : Inputs
        The flare forecast's input data, which includes SWPC's forecasts.
    tables : dict
        The other forecasters' tables or files, by the forecaster's name.
    at : Timestamp
        The outlook's issue time.
    live : bool
        Whether the run is live. In a live run, every row of a table counts as already issued.

    Returns
    -------
    forecasts : DataFrame
        The `COLUMNS`, and `day`, which is 1 for the first whole UTC day after a forecast was issued.
    sources : dict
        A row of `Outlook.sources` for each of the `tables`.
    """
    parts, sources = [_swpc_forecasts(inputs, at)], {}
    for name, table in tables.items():
        try:
            rows = read_issued(name, table)
        except InputError as error:
            # The page may be public, so the file's path appears only in this warning.
            warn(str(error))
            sources[source_name(name)] = Source(origin_of(table), pd.NaT, UNREADABLE)
            continue
        if live:
            # Every row in the file has been issued by now, even if its only time is the future day that it forecasts.
            rows["issued"] = rows["issued"].clip(upper=at)
        known = rows[rows["issued"] <= at]
        is_current = (known["issue_time"] >= at.normalize()).any()
        problem = "" if is_current else f"There is no forecast for {at:%Y-%m-%d} or later."
        sources[source_name(name)] = Source(origin_of(table), known["issued"].max(), problem)
        parts.append(known)
    forecasts = pd.concat(parts, ignore_index=True).astype(COLUMNS)
    forecasts = forecasts[forecasts["issued"].between(at - _OLDEST_FORECAST, at)]
    first_day = (forecasts["issued"] - _MIDNIGHT_TOLERANCE).dt.ceil("D")
    day = (forecasts["issue_time"] - first_day) // _DAY + 1
    return forecasts.assign(day=day.clip(lower=1)), sources


def read_issued(name: str, source: TableSource) -> pd.DataFrame:
    """Read the forecaster `name`'s probabilities for whole UTC days, from any table that `flares.verify` reads."""
    classes: list[str | None] = [*_classes_in_columns(source)] or [None]
    parts = [read_forecasts(source, flare_class=each, horizon_h=24, with_issued=True) for each in classes]
    rows = pd.concat(parts, ignore_index=True)
    if (is_named := rows["forecaster"].str.lower() == name.lower()).any():
        rows = rows[is_named]
    midnight = rows["issue_time"].dt.round("D")
    is_whole_day = (rows["issue_time"] - midnight).abs() <= _MIDNIGHT_TOLERANCE
    if not is_whole_day.any():
        raise InputError(
            f"{origin_of(source)}: no forecast is for a whole UTC day, from 00:00 to 24:00. "
            "Give the day of each forecast in a column window_start."
        )
    is_unnumbered_harp = rows["harpnum"].notna() & (rows["noaa_ars"] == "")
    rows = rows.assign(issue_time=midnight)[is_whole_day & ~is_unnumbered_harp]
    of_one_case = rows.groupby(["issued", "issue_time", "noaa_ars", "flare_class"])
    if (of_one_case[["forecaster", "lead"]].nunique() > 1).any(axis=None):
        raise InputError(
            f"{origin_of(source)}: the table has several forecasts for one day. Keep only {name}'s forecasts, "
            "and give the time at which each was issued in a column issue_time."
        )
    return rows.assign(forecaster=name)[list(COLUMNS)]


def _classes_in_columns(source: TableSource) -> list[str]:
    """Return the flare classes whose probabilities stand in columns of their own, such as C, M and X.

    The list is empty for Scoreboard messages, and for a table with a single `probability` column.
    """
    if not isinstance(source, pd.DataFrame) and (
        Path(source).is_dir() or Path(source).suffix.lower() == ".xml"
    ):
        return []
    table = read_table(source, tabular.COLUMNS)
    if "probability" in table:
        table.require("flare_class", remedy="Add that column, or name the column of probabilities C, M or X.")
        return []
    return [name for name in CLASSES if "probability" in read_table(source, tabular.columns_for(name))]


def _swpc_forecasts(inputs: Inputs, at: pd.Timestamp) -> pd.DataFrame:
    """Return SWPC's flare probabilities for the full disk, and for each region of the region summaries."""
    parts = [pd.DataFrame(columns=list(COLUMNS)).astype(COLUMNS)]
    if inputs.swpc is not None:
        parts.append(inputs.swpc.rename(columns={"day": "issue_time"}).assign(noaa_ars=""))
    if inputs.summaries is not None:
        recent = inputs.summaries[inputs.summaries["valid"].between(at - _OLDEST_FORECAST, at)]
        for flare_class, column in SWPC_PERCENT.items():
            # SWPC writes zero where it made no forecast.
            forecast = recent[recent[column] > 0]
            columns = {
                "issued": forecast["valid"] - _SWPC_LEAD,
                "issue_time": forecast["valid"],
                "noaa_ars": forecast["noaa_ar"].astype("str"),
                "flare_class": flare_class,
                "probability": forecast[column] / 100,
            }
            parts.append(pd.DataFrame(columns))
    return pd.concat(parts).assign(forecaster=SWPC)[list(COLUMNS)]
