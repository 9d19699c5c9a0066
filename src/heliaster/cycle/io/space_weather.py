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
    nearness,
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
    """Read the observed days of an archive's file, or of a table of F10.7 and perhaps Ap.

    Predictions are ignored. `columns` names your own column for `date`, `f107_obs`, `f107_adj`, `ap` or `ssn`.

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
            input_notes.info(f"{table.name}: no column of Ap, so the known days give it.{table.offer('ap')}")
            if days.has_duplicates and "date" in table:
                official = _nearest_noon(table.times("date"))
                table, days = table.where(official), days[official]
        return space_weather_of(table, days)


def _nearest_noon(times: pd.Series) -> np.ndarray:
    """Mark each day's official flux. Penticton measures three times a day, and that is the one at 20:00 UT."""
    days = times.dt.normalize()
    if (times == days).all():  # Rows without a clock all stay, and must then agree.
        return np.ones(len(times), dtype=bool)
    from_noon = (times - days - pd.Timedelta(hours=20)).abs()
    # In reverse order, so that the later row stands where Penticton has measured again.
    return times.index.isin(from_noon[::-1].groupby(days).idxmin())


def _holds_flux(table: Table) -> bool:
    return any(role in table for role in _FLUX_ROLES)


def holds_indices(table: Table) -> bool:
    """Tell whether a table has both F10.7 and Ap."""
    return "ap" in table and _holds_flux(table)


def space_weather_of(table: Table, days: pd.DatetimeIndex) -> SpaceWeather:
    """Return the space weather of a table from `read_observations`, whose rows are of `days`."""
    if days.unique().sort_values().diff().median() > DAY:
        raise InputError(
            f"{table.name}: has no row for most days. Give daily values, as in CelesTrak's SW-All.txt."
        )
    values = _possible_values(table).set_axis(days)
    if days.has_duplicates:
        values = values[~values.reset_index().duplicated().to_numpy()]
        if len(twice := values.index[values.index.duplicated()]):
            raise InputError(f"{table.name}: two different rows for {twice[0].date()}. Give one row a day.")
    values = checked_days(table, values.sort_index().asfreq("D").rename_axis(None))

    observed_over_adjusted = nearness(pd.DatetimeIndex(values.index))
    values = values.assign(
        f107_obs=values["f107_obs"].fillna(values["f107_adj"] * observed_over_adjusted),
        f107_adj=values["f107_adj"].fillna(values["f107_obs"] / observed_over_adjusted),
    )
    return SpaceWeather(values[OBSERVED_COLUMNS], Path(table.name).name)


def _possible_values(table: Table) -> pd.DataFrame:
    """Return the table's numbers, with NaN for a missing one or a fill value, and refuse an impossible one."""
    roles = [*OBSERVED_COLUMNS, "f107"]
    values = pd.DataFrame(table.numbers_of([role for role in roles if role in table])).reindex(columns=roles)
    values = values.where(values >= 0)
    values[_FLUX_ROLES] = values[_FLUX_ROLES].replace(_FLUX_FILL_VALUES, np.nan)
    for role, highest in _HIGHEST.items():
        if (bad := values[role] > highest).any():
            table.refuse(role, bad, f"is above {highest}. Correct it, or write -1 if it is missing.")
    for role in _FLUX_ROLES:
        if (bad := values[role] < _LOWEST_FLUX).any():
            table.refuse(role, bad, f"is below {_LOWEST_FLUX}, which no F10.7 is. Give the flux in sfu.")
    return values


def _indices(weather: SpaceWeather) -> list[str]:
    return ["f107_obs", "ap"] if weather.has_ap else ["f107_obs"]


def whole_days(weather: SpaceWeather) -> SpaceWeather:
    """Leave out the last days if they still lack F10.7 or Ap."""
    whole = weather.observed[_indices(weather)].dropna().index
    if whole.empty:
        raise InputError(f"{weather.source}: too short: no day has all its values. Give a longer record.")
    return weather.until(whole[-1])


def joined(weather: SpaceWeather, older: SpaceWeather) -> SpaceWeather:
    """Let `older` give every day that `weather` lacks. In a short gap, the day before is repeated.

    If `weather` is of the flux alone, Ap ends where `older` does.
    """
    needed = _indices(weather)
    own, other = weather.observed.loc[older.observed.index[0] :], older.observed
    if own.empty:
        raise InputError(f"{weather.source}: ends before {other.index[0].date()}. Give a longer record.")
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
        warn(f"{weather.source}: {missing.sum()} days without F10.7 or Ap repeat the day before.")
        days = days.assign(**repeated, qualifier=np.where(missing, FILLED_IN, days["qualifier"]))
    return SpaceWeather(days, source)
