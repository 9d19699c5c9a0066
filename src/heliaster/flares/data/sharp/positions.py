"""Read the position of each SHARP record, in degrees from the centre of the disc, with north and west positive."""

import numpy as np
import pandas as pd

from heliaster.errors import InputError, warn
from heliaster.tables import Table, choice

_FARTHEST_DEGREES = {"LAT_FWT": 90, "LON_FWT": 110}
_FILL_VALUE = -999
_ROTATION_DEGREES_A_DAY = (5, 25)  # about 13, and a region's centre also moves as the region grows
_JUDGED_ROWS = 20_000


def read_positions(table: Table, harps: pd.Series, times: pd.Series) -> dict[str, pd.Series]:
    """Return the records' latitudes and longitudes in degrees, under the keys `LAT_FWT` and `LON_FWT`.

    The signs of a column with JSOC's name, or one that the user chose, are trusted. A column that is only called
    "longitude" may be unsigned or east positive, so it is used only if its values grow as the Sun rotates. If
    they do not, the result is empty and a warning says so.
    """
    positions = {}
    for role in _FARTHEST_DEGREES:
        edges = [role.replace("FWT", edge) for edge in ("MIN", "MAX")]
        if role in table:
            positions[role] = table.numbers(role)
        elif all(edge in table for edge in edges) and role not in table.chosen:
            positions[role] = (table.numbers(edges[0]) + table.numbers(edges[1])) / 2
    for role, degrees in positions.items():
        _check_range(degrees, role, table.name)
    header = table.header("LON_FWT")
    if "LON_FWT" not in table or "LON_FWT" in table.chosen or header.upper() == "LON_FWT":
        return positions
    drift = _daily_drift(positions["LON_FWT"], harps, times)
    if drift.between(*_ROTATION_DEGREES_A_DAY).mean() > 0.9:
        return positions
    warn(
        f"{table.name}: the positions are not used, because the column {header} does not show the regions "
        "moving from east (negative) to west (positive) as the Sun rotates. If its longitudes do have those "
        f"signs, give {choice('LON_FWT', repr(header))}."
    )
    return {}


def _daily_drift(longitudes: pd.Series, harps: pd.Series, times: pd.Series) -> pd.Series:
    """Return the change in a HARP's longitude in degrees a day, between records that are 6 hours to 3 days apart."""
    rows = pd.DataFrame({"harp": harps, "time": times, "longitude": longitudes}).head(_JUDGED_ROWS)
    rows = rows[rows["longitude"] > _FILL_VALUE].sort_values(["harp", "time"])
    rows = rows.assign(slot=rows["time"].dt.floor("12h")).drop_duplicates(["harp", "slot"])
    steps = rows.groupby("harp")[["time", "longitude"]].diff()
    days = steps["time"] / pd.Timedelta(days=1)
    return (steps["longitude"] / days)[days.between(0.25, 3)]


def _check_range(degrees: pd.Series, role: str, name: str) -> None:
    """Refuse positions that lie far beyond the limb, as Carrington longitudes, arcseconds and pixels do."""
    beyond = degrees[(np.abs(degrees) > _FARTHEST_DEGREES[role]) & (degrees > _FILL_VALUE)]
    if len(beyond) > 0.05 * len(degrees):
        raise InputError(
            f"{name}: the position {role} has values such as {beyond.iloc[0]:.4g}, so it is not in degrees "
            f"from the centre of the disc. Convert the column, or ignore it with {choice(role, repr(''))}."
        )
