"""Read sunspot numbers from the files of SILSO, NOAA and CelesTrak, and from users' own tables."""

from dataclasses import replace
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd

from heliaster.cycle.io.known_record import require_total_number
from heliaster.cycle.io.layouts import DATE_NAMES, read_observations
from heliaster.cycle.io.months import fill_gaps, is_daily, monthly_means, row_days
from heliaster.cycle.io.space_weather import holds_indices, space_weather_of
from heliaster.cycle.io.unsmoothing import is_smoothed, unsmooth
from heliaster.cycle.record import SMOOTHING_LAG, Record
from heliaster.errors import InputError
from heliaster.tables import ColumnChoices, PerFile, Table, TableSource, choice, read_table, reading_choices

SunspotSource: TypeAlias = TableSource | pd.Series | Record

HIGHEST_NUMBER = 1000


def read_sunspots(
    source: SunspotSource,
    columns: ColumnChoices = None,
    *,
    timezone: PerFile = None,
    time_format: PerFile = None,
) -> Record:
    """Read daily, monthly or 13-month smoothed version 2 sunspot numbers.

    Which of the three kinds a file holds is recognised from its dates and values. The values are compared with
    the record bundled with Heliaster, and version 1 numbers or the numbers of one hemisphere are refused.

    Parameters
    ----------
    source
        A file, a DataFrame with a column of dates and a column of sunspot numbers, or a Series indexed by date.
    columns
        The names of your columns for `date`, `year`, `month`, `day`, `ssn` or `smoothed_ssn` where they are not
        recognised, such as {"ssn": "total"}.
    timezone, time_format
        The time zone and the format of the table's times, such as "Asia/Tokyo" and "%d/%m/%Y %H:%M".

    Returns
    -------
    Record
        The monthly means and their 13-month smoothed values.

    Examples
    --------
    >>> read_sunspots("demo/cycle/sunspots.csv")
    <Record of sunspot numbers, 1957-10 to 2025-06, from sunspots.csv>
    """
    if isinstance(source, Record):
        return source
    if isinstance(source, pd.Series):
        source = pd.DataFrame({"date": source.index.astype("str"), "ssn": source.to_numpy()})
    with reading_choices(columns, timezone, time_format) as choices:
        table = read_observations(source, choices, quantity="ssn")
        days = row_days(table)
        record = _record(table, days)
        if holds_indices(table) and is_daily(days):
            return replace(record, space_weather=space_weather_of(table, days))
        return record


def read_noaa_prediction(source: TableSource) -> pd.Series:
    """Read NOAA's prediction of the smoothed sunspot number, to draw beside a forecast with `Forecast.plot`.

    Parameters
    ----------
    source
        SWPC's predicted-solar-cycle.json, or a table with its columns.

    Returns
    -------
    pandas.Series
        The predicted smoothed sunspot number, indexed by month.

    Examples
    --------
    >>> read_noaa_prediction(pd.DataFrame({"time-tag": ["2026-01"], "predicted_ssn": [99]})).tolist()
    [99.0]
    """
    table = read_table(source, {"date": DATE_NAMES, "predicted_ssn": ()})
    table.require("date", "predicted_ssn", remedy="Give SWPC's predicted-solar-cycle.json.")
    values = table.numbers("predicted_ssn").set_axis(row_days(table))
    return monthly_means(values.where(values >= 0), table.name, "the predicted number")


def _record(table: Table, days: pd.DatetimeIndex) -> Record:
    """Check a table's sunspot numbers and turn them into a `Record`. `days` holds each row's date."""
    has_only_smoothed = "smoothed_ssn" in table and "ssn" not in table
    role = "smoothed_ssn" if has_only_smoothed or "smoothed_ssn" in table.chosen else "ssn"
    table.require(role, remedy="Give SILSO's sunspot numbers here, and a file of F10.7 as `space_weather=`.")
    numbers = table.numbers(role).replace(-1, np.nan)
    if (bad := (numbers < 0) | (numbers > HIGHEST_NUMBER)).any():
        table.refuse(
            role, bad, f"is not a sunspot number from 0 to {HIGHEST_NUMBER}. Write -1 if it is missing."
        )
    means = monthly_means(numbers.set_axis(days), table.name, "the sunspot number")
    require_total_number(table, role, means)

    name = Path(table.name).name
    if role == "ssn" and (is_daily(days) or not _holds_smoothed_values(table, means)):
        return Record.from_monthly(fill_gaps(means, table.name), name)
    smoothed = fill_gaps(means, table.name, longest=0)
    months = pd.period_range(smoothed.index[0] - SMOOTHING_LAG, smoothed.index[-1] + SMOOTHING_LAG)
    return Record(pd.Series(unsmooth(smoothed.to_numpy()), months), smoothed, f"{name} (smoothed values)")


def _holds_smoothed_values(table: Table, values: pd.Series) -> bool:
    """Tell whether the column `ssn` holds smoothed values. If that is unclear, ask the user by raising `InputError`."""
    smoothed = is_smoothed(values.to_numpy())
    if smoothed is None and "ssn" not in table.chosen:
        header = repr(table.header("ssn"))
        raise InputError(
            f"{table.name}: the column {header} could hold monthly means or smoothed values. "
            f"Say which, with {choice('ssn', header)} or {choice('smoothed_ssn', header)}."
        )
    return bool(smoothed)
