"""Read F10.7 and Ap by day, and join a short record to an older one."""

from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd

from heliaster.core.progress import input_notes
from heliaster.cycle.io.known_record import checked_days
from heliaster.cycle.io.layouts import read_observations
from heliaster.cycle.io.months import row_days
from heliaster.cycle.space_weather import (
    DAY,
    FILLED_IN,
    OBSERVED_COLUMNS,
    THREE_HOURLY,
    SpaceWeather,
    distance_factor,
)
from heliaster.errors import InputError, warn
from heliaster.tables import ColumnChoices, PerFile, Table, TableSource, reading_choices

SpaceWeatherSource: TypeAlias = TableSource | SpaceWeather

LONGEST_GAP_DAYS = 10

_FLUX_ROLES = ["f107_obs", "f107_adj", "f107"]
_HIGHEST = dict.fromkeys([*THREE_HOURLY, "ap"], 400) | dict.fromkeys(_FLUX_ROLES, 9999) | {"ssn": 1000}
_LOWEST_FLUX = 40
_FLUX_FILL_VALUES = [0, 999.9]  # OMNI writes 999.9


def read_space_weather(
    source: SpaceWeatherSource,
    columns: ColumnChoices = None,
    *,
    timezone: PerFile = None,
    time_format: PerFile = None,
) -> SpaceWeather:
    """Read daily F10.7 and Ap from an archive's file or from a table of your own.

    Rows that the file marks as predictions are ignored. The values are checked against the record bundled with
    Heliaster, to catch a wrong scale or Kp in place of Ap.

    Parameters
    ----------
    source
        A file from CelesTrak, GFZ, Penticton, SWPC or LISIRD, or a file or DataFrame with a date, F10.7 in sfu,
        and optionally Ap.
    columns
        The names of your columns for `date`, `f107_obs`, `f107_adj`, `ap` or `ssn` where they are not recognised,
        such as {"f107_obs": "flux"}.
    timezone, time_format
        The time zone and the format of the table's times, such as "Asia/Tokyo" and "%d/%m/%Y %H:%M".

    Returns
    -------
    SpaceWeather
        The observed days.

    Examples
    --------
    >>> days = {"date": ["2024-05-10", "2024-05-11"], "f107_obs": [223.4, 213.7], "ap": [105, 271]}
    >>> read_space_weather(pd.DataFrame(days))
    <SpaceWeather, 2024-05-10 to 2024-05-11, from the DataFrame>
    """
    if isinstance(source, SpaceWeather):
        return source
    with reading_choices(columns, timezone, time_format) as choices:
        table = read_observations(source, choices, quantity="f107")
        if not _holds_flux(table):
            table.require("f107_obs", remedy="Give CelesTrak's or GFZ's file, or a table of F10.7 by day.")
        days = row_days(table)
        if "ap" not in table:
            input_notes.info(
                f"{table.name}: there is no column of Ap, so Ap is taken from the bundled or cached record."
                f"{table.offer('ap')}"
            )
            if days.has_duplicates and "date" in table:
                official = _nearest_noon(table.times("date"))
                table, days = table.where(official), days[official]
        return space_weather_of(table, days)


def _nearest_noon(times: pd.Series) -> np.ndarray:
    """Return a mask of the rows that hold each day's official F10.7.

    Penticton measures the flux three times a day, and the official value is the one at local noon, 20:00 UT.
    """
    days = times.dt.normalize()
    if (times == days).all():  # Without times of day, all rows are kept, and duplicates must agree.
        return np.ones(len(times), dtype=bool)
    from_noon = (times - days - pd.Timedelta(hours=20)).abs()
    # The rows are reversed so that the later one wins where Penticton repeated a measurement.
    return times.index.isin(from_noon[::-1].groupby(days).idxmin())


def _holds_flux(table: Table) -> bool:
    return any(role in table for role in _FLUX_ROLES)


def holds_indices(table: Table) -> bool:
    """Tell whether a table has both F10.7 and Ap."""
    return "ap" in table and _holds_flux(table)


def space_weather_of(table: Table, days: pd.DatetimeIndex) -> SpaceWeather:
    """Check a table from `read_observations` and turn it into a `SpaceWeather`. `days` holds each row's date."""
    if days.unique().sort_values().diff().median() > DAY:
        raise InputError(
            f"{table.name}: most days have no row. Give daily values, as in CelesTrak's SW-All.txt."
        )
    values = _possible_values(table).set_axis(days)
    if days.has_duplicates:
        values = values[~values.reset_index().duplicated().to_numpy()]
        if len(twice := values.index[values.index.duplicated()]):
            raise InputError(
                f"{table.name}: there are two different rows for {twice[0].date()}. Give one row a day."
            )
    values = checked_days(table, values.sort_index().asfreq("D").rename_axis(None))

    observed_over_adjusted = distance_factor(pd.DatetimeIndex(values.index))
    values = values.assign(
        f107_obs=values["f107_obs"].fillna(values["f107_adj"] * observed_over_adjusted),
        f107_adj=values["f107_adj"].fillna(values["f107_obs"] / observed_over_adjusted),
    )
    return SpaceWeather(values[OBSERVED_COLUMNS], Path(table.name).name)


def _possible_values(table: Table) -> pd.DataFrame:
    """Return the table's numbers with NaN for missing and fill values. Raise `InputError` for an impossible value."""
    roles = [*OBSERVED_COLUMNS, "f107"]
    values = pd.DataFrame(table.numbers_of([role for role in roles if role in table])).reindex(columns=roles)
    values = values.where(values >= 0)
    values[_FLUX_ROLES] = values[_FLUX_ROLES].replace(_FLUX_FILL_VALUES, np.nan)
    for role, highest in _HIGHEST.items():
        if (bad := values[role] > highest).any():
            table.refuse(role, bad, f"is above {highest}. Correct it, or write -1 if it is missing.")
    for role in _FLUX_ROLES:
        if (bad := values[role] < _LOWEST_FLUX).any():
            table.refuse(
                role, bad, f"is below {_LOWEST_FLUX}, which is too low for F10.7. Give the flux in sfu."
            )
    return values


def _required_columns(weather: SpaceWeather) -> list[str]:
    return ["f107_obs", "ap"] if weather.has_ap else ["f107_obs"]


def whole_days(weather: SpaceWeather) -> SpaceWeather:
    """Return the record up to the last day that has F10.7, and Ap too if the record has any Ap."""
    whole = weather.observed[_required_columns(weather)].dropna().index
    if whole.empty:
        raise InputError(
            f"{weather.source}: the record is too short, as every day lacks F10.7 or Ap. Give a longer record."
        )
    return weather.until(whole[-1])


def joined(weather: SpaceWeather, older: SpaceWeather) -> SpaceWeather:
    """Return `weather` with every day or value that it lacks taken from the record `older`.

    A remaining gap of up to ten days repeats the previous day, and a longer gap raises `InputError`. If `weather`
    has no Ap, the result's Ap ends where `older` does.
    """
    needed = _required_columns(weather)
    own, other = weather.observed.loc[older.observed.index[0] :], older.observed
    if own.empty:
        raise InputError(
            f"{weather.source}: the record is too short, as it ends before {other.index[0].date()}, "
            "the first day of F10.7 and Ap that Heliaster uses. Give a longer record."
        )
    dates = pd.date_range(other.index[0], max(weather.last_day, older.last_day), unit="us")
    days = own.reindex(dates).fillna(other.reindex(dates))
    source = weather.source
    if days[["ssn", "f107_obs", "ap"]].count().sum() > own[["ssn", "f107_obs", "ap"]].count().sum():
        source += f", joined to {older.source}"
    if (missing := days[needed].isna().any(axis=1)).any():
        repeated = days[[*needed, "f107_adj"]].ffill(limit=LONGEST_GAP_DAYS)
        if (gap := repeated.isna().any(axis=1)).any():
            raise InputError(
                f"{weather.source}: F10.7 or Ap is missing for more than {LONGEST_GAP_DAYS} days from "
                f"{(gap.idxmax() - LONGEST_GAP_DAYS * DAY).date()}. Give every day from then on, as in "
                "CelesTrak's SW-Last5Years.txt."
            )
        warn(f"{weather.source}: {missing.sum()} days lack F10.7 or Ap, and get the previous day's values.")
        days = days.assign(**repeated, qualifier=np.where(missing, FILLED_IN, days["qualifier"]))
    return SpaceWeather(days, source)
