"""The layouts that sunspot numbers and space weather come in. Each gives a table with the same column names."""

import re
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd

from heliaster.core.files import read_text
from heliaster.cycle.space_weather import THREE_HOURLY
from heliaster.errors import InputError
from heliaster.tables import Table, TableSource, parse_table, read_table

MAX_FILE_BYTES = 2**26

DATE_NAMES = ("time-tag", "time", "datetime", "timestamp", "year month", "period")
_NUMBER_NAMES = (
    *("sn", "isn", "sunspots", "sunspot number", "number", "sn value", "value"),
    *("monthly mean total sunspot number", "monthly mean sunspot number", "monthly mean"),
    *("daily total sunspot number", "daily total sunspot number / nombre total de taches par jour"),
    *("number of sunspots", "smoothed ssn", "ssn smoothed", "smoothed", "smoothed sunspot number"),
)
_COLUMNS = {
    "date": DATE_NAMES,
    "year": ("yr", "yyyy", "year / année"),
    "month": ("mon", "mm", "month / mois"),
    "day": ("dd", "day / jour"),
    "ssn": _NUMBER_NAMES,
    "f107_obs": (),
    "f107_adj": (),
    "ap": ("ap_avg",),
    **dict.fromkeys(THREE_HOURLY, ()),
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
_CSSI_WIDTH = 130
_CSSI_FIELDS = {
    "year": slice(0, 4),
    "month": slice(4, 7),
    "day": slice(7, 10),
    **{name: slice(46 + 4 * place, 50 + 4 * place) for place, name in enumerate([*THREE_HOURLY, "ap"])},
    "ssn": slice(88, 92),
    "f107_adj": slice(92, 98),
    "qualifier": slice(98, 100),
    "f107_obs": slice(112, 118),
}


def read_observations(source: TableSource) -> Table:
    """Return the observed rows of a file or DataFrame, whichever layout it has."""
    if isinstance(source, pd.DataFrame) or _BINARY_SUFFIXES & set(Path(str(source).lower()).suffixes):
        table = read_table(source, _COLUMNS)
    else:
        table = _text_table(read_text(source, MAX_FILE_BYTES), str(source))
    if "f10.7 data type" in table:  # CelesTrak's CSV runs on into predictions
        table.frame = table.frame[~table.text("f10.7 data type").str.startswith("PR")]
    return table


def _text_table(text: str, name: str) -> Table:
    if "CssiSpaceWeather" in text[:1000] or "BEGIN OBSERVED" in text[:10_000]:
        return _cssi(text, name)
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


def _cssi(text: str, name: str) -> Table:
    """Read the observed section of the fixed-width layout."""
    section, ended, _ = text.partition("BEGIN OBSERVED")[2].partition("END OBSERVED")
    rows = [row.rstrip() for row in section.split("\n") if row[:1].isdigit()]
    if not (ended and rows):
        raise InputError(
            f"{name}: no whole OBSERVED section. Give CelesTrak's SW-All.txt, or fetch it again."
        )
    if any(bad := [len(row) != _CSSI_WIDTH for row in rows]):
        Table(name, pd.DataFrame({"row": rows})).refuse(
            "row", np.array(bad), f"is not {_CSSI_WIDTH} characters wide. Give the file as it was published."
        )
    characters = np.frombuffer("".join(rows).encode("ascii", "replace"), np.uint8).reshape(-1, _CSSI_WIDTH)

    def cells(place: slice) -> np.ndarray:
        # A column has few spellings, and each is converted once.
        codes, spellings = pd.factorize(characters[:, place] @ 256 ** np.arange(place.stop - place.start))
        try:
            return spellings.astype("<i8").view("S8").astype(float)[codes]
        except ValueError:  # as text, a blank is missing and a bad cell is reported with its row
            return np.array([row[place] for row in rows])

    return Table(name, pd.DataFrame({column: cells(place) for column, place in _CSSI_FIELDS.items()}))
