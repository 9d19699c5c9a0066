"""Read the positions in region summaries, into `location` (such as S20W09), `latitude` and `longitude`."""

import numpy as np
import pandas as pd

from heliaster.errors import InputError
from heliaster.tables import Table, convert_distinct

_LOCATION = r"^([NS])([0-9]{1,2})([EW])([0-9]{1,3})$"


def from_locations(table: Table) -> dict[str, pd.Series]:
    """Read positions written like S20W09, and add their latitude and longitude in degrees, north and west positive."""
    text = table.text("location").str.upper().str.replace(r" |\(.*", "", regex=True)
    # SWPC spells a longitude of 100 degrees or more with an asterisk.
    parts = convert_distinct(
        text.str.replace(r"\d?\*+$", "100", regex=True), lambda cells: cells.str.extract(_LOCATION)
    )
    if (bad := text.notna() & parts[0].isna()).any():
        table.refuse("location", bad, "is not a position. Write it like S20W09.")
    return {
        "location": text,
        "latitude": parts[1].astype("float64") * np.where(parts[0] == "S", -1, 1),
        "longitude": parts[3].astype("float64") * np.where(parts[2] == "E", -1, 1),
    }


def from_degrees(table: Table, regions: pd.Series, days: pd.Series) -> dict[str, pd.Series]:
    """Read positions given as latitude and longitude in degrees, and add their `location`, such as S20W09.

    Tables differ on whether east or west is positive. Every region drifts west, so the drift shows the sign, and
    the longitudes that are returned are west positive.
    """
    latitude, longitude = table.numbers("latitude"), table.numbers("longitude")
    steps = longitude[days.sort_values().index].groupby(regions).diff().dropna()
    westward = (steps > 0).mean()
    drifts_one_way = westward > 0.8 or westward < 0.2
    if not drifts_one_way or steps.abs().median() < 5 or (longitude.abs() > 180).any():
        raise InputError(
            f"{table.name}: the column {table.header('longitude')} does not show regions crossing the disc at "
            "about 13 degrees a day, so east cannot be told from west. Give a column of positions such as "
            "S20W09."
        )
    longitude *= 1 if westward > 0.5 else -1
    location = _with_letter(latitude, "S", "N") + _with_letter(longitude, "E", "W")
    return {"location": location, "latitude": latitude, "longitude": longitude}


def _with_letter(degrees: pd.Series, negative: str, positive: str) -> pd.Series:
    """Write signed degrees with a letter in place of the sign, such as S20 for a latitude of -20."""
    digits = degrees.abs().round().astype("Int64").astype("str").str.zfill(2)
    return np.where(degrees < 0, negative, positive) + digits
