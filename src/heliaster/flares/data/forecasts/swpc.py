"""Read the full-disk probabilities that SWPC issues."""

import pandas as pd

from heliaster.flares.data.events.classes import CLASSES
from heliaster.flares.data.summaries import percentages
from heliaster.tables import Choices, Columns, TableSource, read_table

_DAYS = (1, 2, 3)
_FIELDS = {
    f"{flare_class.lower()}_class_{day}_day": (flare_class, day) for day in _DAYS for flare_class in CLASSES
}
COLUMNS: Columns = {"date": []} | {field: [] for field in _FIELDS}

# A row appears early on its date, but holds that day's forecast only from this time on.
_ISSUED_AT = pd.Timedelta(hours=22)


def read_swpc_forecasts(source: TableSource, choices: Choices | None = None) -> pd.DataFrame:
    """Read solar_probabilities.json, or a table with its columns.

    Returns
    -------
    One row for each `issued` time, UTC `day` (its midnight) and `flare_class`, with the `probability` of a
    flare on that day alone. Day 1 is the day after the row's date.
    """
    table = read_table(source, COLUMNS, choices)
    table.require(*COLUMNS, remedy="Give SWPC's solar_probabilities.json.")
    dates, parts = table.days("date"), []
    for field, (flare_class, day) in _FIELDS.items():
        columns = {
            "issued": dates + _ISSUED_AT,
            "day": dates + pd.Timedelta(days=day),
            "flare_class": flare_class,
        }
        parts.append(pd.DataFrame(columns | {"probability": percentages(table, field) / 100}))
    forecasts = pd.concat(parts).dropna().drop_duplicates(["issued", "day", "flare_class"])
    return forecasts.sort_values(["issued", "day", "flare_class"], ignore_index=True)
