"""Read sunspot numbers as SILSO, NOAA and CelesTrak publish them, and as people save them again."""

import re
from contextlib import suppress
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd

from heliaster.core.files import read_text
from heliaster.cycle.io import space_weather
from heliaster.cycle.io.months import fill_gaps, monthly_means, row_days
from heliaster.cycle.io.unsmoothing import is_smoothed, unsmooth
from heliaster.cycle.record import SMOOTHING_LAG, Record
from heliaster.errors import InputError
from heliaster.tables import Table, TableSource, parse_table, read_table

SunspotSource: TypeAlias = TableSource | pd.Series | Record

HIGHEST_NUMBER = 1000

_DATE_NAMES = ("time-tag", "time", "datetime", "timestamp", "year month", "period")
_NUMBER_NAMES = (
    *("sn", "isn", "sunspots", "sunspot number", "number", "sn value", "value"),
    *("monthly mean total sunspot number", "monthly mean sunspot number", "monthly mean"),
    *("daily total sunspot number", "daily total sunspot number / nombre total de taches par jour"),
    *("number of sunspots", "smoothed ssn", "ssn smoothed", "smoothed", "smoothed sunspot number"),
)
_COLUMNS = {
    "date": _DATE_NAMES,
    "year": ("yr", "yyyy", "year / année"),
    "month": ("mon", "mm", "month / mois"),
    "day": ("dd", "day / jour"),
    "ssn": _NUMBER_NAMES,
    "f10.7 data type": (),
}
_BINARY_SUFFIXES = {".parquet", ".fits", ".fit", ".ecsv", ".xlsx", ".zip"}
# Year, month, perhaps a day, and the same year again with decimals.
_SILSO_ROW = re.compile(
    r'(?m)^[ \t"]*(?P<year>\d{4})"?(?P<separator> *[,;\t|]| )[ "]*\d\d?[ ",;\t|]+(?P<day>\d\d?[ ",;\t|]+)?'
    r"(?P=year)[.,]\d.*"
)
_YEARLY_ROW = re.compile(r"\s*\d{4}\.5\D")
_HEAD_CHARACTERS = 20_000


def read_sunspots(source: SunspotSource) -> Record:
    """Read daily, monthly or 13-month smoothed version 2 sunspot numbers. Which they are is found out.

    Parameters
    ----------
    source : a file, a DataFrame with a date and a number column, or a Series indexed by date.

    Examples
    --------
    >>> read_sunspots("demo/cycle/sunspots.csv")
    <Record of sunspot numbers, 1957-10 to 2025-06, from sunspots.csv>
    """
    if isinstance(source, Record):
        return source
    if isinstance(source, pd.Series):
        source = pd.DataFrame({"date": source.index.astype("str"), "ssn": source.to_numpy()})
    if isinstance(source, pd.DataFrame) or _BINARY_SUFFIXES & set(Path(str(source).lower()).suffixes):
        return _record(read_table(source, _COLUMNS))
    name, text = str(source), read_text(source, space_weather.MAX_FILE_BYTES)
    if space_weather.is_cssi(text):
        return Record.from_space_weather(space_weather.parse_space_weather(text, name))
    return _record(_text_table(text, name))


def read_noaa_prediction(source: TableSource) -> pd.Series:
    """Read the smoothed number of SWPC's predicted-solar-cycle.json, indexed by month.

    >>> read_noaa_prediction(pd.DataFrame({"time-tag": ["2026-01"], "predicted_ssn": [99]})).tolist()
    [99.0]
    """
    table = read_table(source, {"date": _DATE_NAMES, "predicted_ssn": ()})
    table.require("date", "predicted_ssn", remedy="Give SWPC's predicted-solar-cycle.json.")
    values = table.numbers("predicted_ssn").set_axis(row_days(table))
    return monthly_means(values.where(values >= 0), table.name, "the predicted number")


def _record(table: Table) -> Record:
    table.require("ssn", remedy="Call the column of sunspot numbers ssn.")
    numbers = table.numbers("ssn").replace(-1, np.nan)
    if (bad := (numbers < 0) | (numbers > HIGHEST_NUMBER)).any():
        table.refuse(
            "ssn", bad, f"is not a sunspot number from 0 to {HIGHEST_NUMBER}. Write -1 if it is missing."
        )
    values = numbers.set_axis(row_days(table))
    if "f10.7 data type" in table:  # CelesTrak's CSV runs on into predictions
        values = values[~table.text("f10.7 data type").str.startswith("PR").to_numpy()]

    means, name = monthly_means(values, table.name, "the sunspot number"), Path(table.name).name
    if not is_smoothed(means.to_numpy()):
        return Record.from_monthly(fill_gaps(means, table.name), name)
    smoothed = fill_gaps(means, table.name, longest=0)
    months = pd.period_range(smoothed.index[0] - SMOOTHING_LAG, smoothed.index[-1] + SMOOTHING_LAG)
    return Record(pd.Series(unsmooth(smoothed.to_numpy()), months), smoothed, f"{name} (smoothed values)")


def _text_table(text: str, name: str) -> Table:
    if _YEARLY_ROW.match(text):
        raise InputError(f"{name}: yearly means are too coarse. Give SILSO's monthly SN_m_tot_V2.0.csv.")
    first_row = _SILSO_ROW.search(text[:_HEAD_CHARACTERS])
    if first_row is None:
        return parse_table(text, name, _COLUMNS)
    if first_row.start():
        with suppress(InputError):
            table = parse_table(text, name, _COLUMNS)
            table.require("year", "month", "ssn")
            return table
    return _by_position(text[first_row.start() :], first_row, name)


def _by_position(rows: str, first_row: re.Match[str], name: str) -> Table:
    """Read SILSO's columns, which have no header.

    The last ones vary from row to row and are dropped. The deviation stays, to show that the number is whole.
    """
    separator = first_row["separator"][-1]
    cell, gap = rf'(?: *"[^"\n]*"|[^{separator}\n]*)', f"[{separator}]"
    if separator == " ":
        cell, gap = r"\S+", " +"
    names = ["year", "month", *["day"] * bool(first_row["day"]), "fraction", "ssn", "deviation"]
    names = names[: len(re.split(gap, first_row[0].strip()))]
    kept = re.sub(rf"(?m)^( *+(?:{cell}{gap}){{{len(names) - 1}}}{cell}).*", r"\1", rows)
    return parse_table(f"{separator.join(names)}\n{kept}", name, _COLUMNS)
