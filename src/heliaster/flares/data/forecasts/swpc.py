"""Read the probabilities that SWPC issues: solar_probabilities.json and solar_regions.json."""

import pandas as pd

from heliaster.flares.data.events.classes import CLASSES
from heliaster.flares.data.summaries import SWPC_PERCENT, percentages
from heliaster.tables import Choices, Columns, Table, TableSource, read_table

_FIELDS = {
    f"{flare_class.lower()}_class_{day}_day": (flare_class, day)
    for day in (1, 2, 3)
    for flare_class in CLASSES
}
COLUMNS: Columns = {"date": []} | {field: [] for field in _FIELDS}

# A row appears early on its date, but holds that day's forecast only from this time on.
_ISSUED_AT = pd.Timedelta(hours=22)
_DAY = pd.Timedelta(days=1)


def read_swpc_forecasts(source: TableSource, choices: Choices | None = None) -> pd.DataFrame:
    """Read SWPC's three-day full-disk flare forecasts from solar_probabilities.json, or a table with its columns.

    Returns
    -------
    pandas.DataFrame
        One row for each `issued` time, forecast `day` (its midnight in UTC) and `flare_class`, with the
        `probability` of a flare on that day. The first forecast day is the day after the date in SWPC's row.
    """
    table = read_table(source, COLUMNS, choices)
    table.require(*COLUMNS, remedy="Give SWPC's solar_probabilities.json.")
    return _full_disk(table)


def feed_forecasts(table: Table) -> pd.DataFrame | None:
    """Convert solar_probabilities.json or solar_regions.json to a forecast table. Any other table gives None."""
    # The feeds are recognised by their exact headers, so the renaming to standard columns is undone.
    feed = Table(table.name, table.frame.rename(columns=table.headers))
    if all(field in feed for field in COLUMNS):
        forecasts = _full_disk(feed)
    elif all(field in feed for field in ("observed_date", "region", *SWPC_PERCENT.values())):
        forecasts = _regions(feed)
    else:
        return None
    forecasts = forecasts.rename(columns={"issued": "issue_time", "day": "window_start"})
    forecasts = forecasts.assign(forecaster="SWPC", horizon_h=24)
    forecasts.attrs["name"] = table.name
    return forecasts


def _full_disk(table: Table) -> pd.DataFrame:
    """Return the full-disk forecasts of solar_probabilities.json, with a row for each date, day ahead and class."""
    dates = table.days("date")
    parts = [
        _forecasts(table, field, dates, flare_class, day) for field, (flare_class, day) in _FIELDS.items()
    ]
    forecasts = pd.concat(parts).dropna().drop_duplicates(["issued", "day", "flare_class"])
    return forecasts.sort_values(["issued", "day", "flare_class"], ignore_index=True)


def _regions(table: Table) -> pd.DataFrame:
    """Return the next day's forecasts in solar_regions.json, with a row for each region, date and class."""
    dates = table.days("observed_date")
    parts = [
        _forecasts(table, field, dates, flare_class, 1).assign(noaa_ars=table.text("region"))
        for flare_class, field in SWPC_PERCENT.items()
    ]
    # SWPC writes zero where it made no forecast.
    return pd.concat(parts).dropna().query("probability > 0")


def _forecasts(table: Table, field: str, dates: pd.Series, flare_class: str, day: int) -> pd.DataFrame:
    """Convert one of SWPC's columns of percentages to forecasts of `flare_class` for `day` days after each date."""
    columns = {
        "issued": dates + _ISSUED_AT,
        "day": dates + day * _DAY,
        "flare_class": flare_class,
        "probability": percentages(table, field) / 100,
    }
    return pd.DataFrame(columns)
