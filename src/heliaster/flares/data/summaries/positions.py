"""Where a summary's regions are: as `location` (S20W09), and as `latitude` and `longitude` in degrees."""

import numpy as np
import pandas as pd

from heliaster.errors import InputError
from heliaster.tables import Table, convert_distinct

_LOCATION = r"^([NS])([0-9]{1,2})([EW])([0-9]{1,3})$"


def from_locations(table: Table) -> dict[str, pd.Series]:
    """Read positions such as S20W09. North and west become positive degrees."""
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
    """Read positions in degrees. Tables differ on which side is positive, but every region drifts west."""
    latitude, longitude = table.numbers("latitude"), table.numbers("longitude")
    steps = longitude[days.sort_values().index].groupby(regions).diff().dropna()
    westward = (steps > 0).mean()
    if not (westward > 0.8 or westward < 0.2) or steps.abs().median() < 5 or (longitude.abs() > 180).any():
        raise InputError(
            f"{table.name}: {table.header('longitude')} does not show regions crossing the disc in degrees, so "
            "east cannot be told from west. Give positions such as S20W09."
        )
    longitude *= 1 if westward > 0.5 else -1
    parts = [
        np.where(degrees < 0, *letters) + degrees.abs().round().astype("Int64").astype("str").str.zfill(2)
        for degrees, letters in ((latitude, "SN"), (longitude, "EW"))
    ]
    return {"location": parts[0] + parts[1], "latitude": latitude, "longitude": longitude}
