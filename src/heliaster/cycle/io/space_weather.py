"""Read F10.7 and Ap by day, and join a short record to an older one."""

from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd

from heliaster.core.progress import input_notes
from heliaster.cycle.io.known_record import with_known_scales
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

_HIGHEST = dict.fromkeys([*THREE_HOURLY, "ap"], 400) | {"ssn": 1000, "f107_obs": 9999, "f107_adj": 9999}
_LOWEST_FLUX = 40
_FILL_VALUES = [999.9]  # OMNI's


def read_space_weather(
    source: SpaceWeatherSource,
    columns: ColumnChoices = None,
    *,
    timezone: PerFile = None,
    time_format: PerFile = None,
) -> SpaceWeather:
    """Read the observed days of CelesTrak's, GFZ's or Penticton's files, or of a table of F10.7 and perhaps Ap.

    Predictions are ignored. `columns` names your own column for `date`, `f107_obs`, `f107_adj`, `ap` or `ssn`.

    >>> days = {"date": ["2024-05-10", "2024-05-11"], "f107_obs": [223.4, 213.7], "ap": [105, 271]}
    >>> read_space_weather(pd.DataFrame(days))
    <SpaceWeather, 2024-05-10 to 2024-05-11, from the DataFrame>
    """
    if isinstance(source, SpaceWeather):
        return source
    with reading_choices(columns, timezone, time_format) as choices:
        table = read_observations(source, choices, lone="f107_obs")
        if "f107_adj" not in table:
            table.require("f107_obs", remedy="Give CelesTrak's or GFZ's file, or a table of F10.7 by day.")
        days = row_days(table)
        if "ap" not in table:
            input_notes.info(f"{table.name}: no column of Ap, so the known days give it.{table.offer('ap')}")
            if days.has_duplicates and "date" in table:
                official = _nearest_noon(table.times("date"))
                table, days = table.where(official), days[official]
        return space_weather_of(table, days)


def _nearest_noon(times: pd.Series) -> np.ndarray:
    """Mark the measurements that stand for their days. Penticton makes three, and its noon is at 20:00 UT."""
    apart = (times - times.dt.normalize() - pd.Timedelta(hours=20)).abs()
    # Where it has measured again, the later row stands. Rows without a clock are left to be compared.
    return (
        times.index.isin(apart[::-1].groupby(times.dt.normalize()).idxmin())
        | (times == times.dt.normalize()).all()
    )


def holds_indices(table: Table) -> bool:
    return "ap" in table and ("f107_obs" in table or "f107_adj" in table)


def space_weather_of(table: Table, days: pd.DatetimeIndex) -> SpaceWeather:
    """Return the days of a table from `read_observations`."""
    if days.unique().sort_values().diff().median() > DAY:
        raise InputError(
            f"{table.name}: has no row for most days. Give daily values, as in CelesTrak's SW-All.txt."
        )
    values = pd.DataFrame(table.numbers_of([name for name in OBSERVED_COLUMNS if name in table]))
    values = values.reindex(columns=OBSERVED_COLUMNS)
    for name, highest in _HIGHEST.items():
        if (bad := values[name] > highest).any():
            table.refuse(name, bad, f"is above {highest}. Correct it, or write -1 if it is missing.")
    values = values.where(values >= 0).set_axis(days)
    values = values.assign(**{name: _flux(table, values, name) for name in ("f107_obs", "f107_adj")})
    values = with_known_scales(table, values)
    observed, adjusted = values["f107_obs"], values["f107_adj"]
    scale = nearness(days)
    values = values.assign(
        f107_obs=observed.fillna(adjusted * scale), f107_adj=adjusted.fillna(observed / scale)
    )
    if days.has_duplicates:
        values = values[~values.reset_index().duplicated().to_numpy()]
        if len(twice := values.index[values.index.duplicated()]):
            raise InputError(f"{table.name}: two different rows for {twice[0].date()}. Give one row a day.")
    if values.empty:
        raise InputError(f"{table.name}: holds no observed day. Give a longer record.")
    return SpaceWeather(values.sort_index().asfreq("D").rename_axis(None), Path(table.name).name)


def _flux(table: Table, values: pd.DataFrame, name: str) -> pd.Series:
    flux = values[name].where((values[name] > 0) & ~values[name].isin(_FILL_VALUES))
    if (bad := flux < _LOWEST_FLUX).any():
        table.refuse(name, bad, f"is below {_LOWEST_FLUX}, which no F10.7 is. Give the flux in sfu.")
    return flux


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
