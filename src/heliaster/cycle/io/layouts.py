"""The layouts that sunspot numbers and space weather come in. Each gives a table with the same column names."""

import re
from contextlib import suppress

import numpy as np
import pandas as pd

from heliaster.cycle.io.months import MONTH_NAMES, YEARLY
from heliaster.cycle.space_weather import FILLED_IN, THREE_HOURLY
from heliaster.errors import InputError
from heliaster.tables import Choices, Table, TableSource, parse_table, read_content, read_table

MAX_FILE_BYTES = 2**26

DATE_NAMES = (
    *("time-tag", "time", "datetime", "timestamp", "year month", "period", "ds", "obsdate", "fluxdate"),
    *("decimal date", "decimal year", "dec date"),
    *("date in fraction of year", "year fraction", "fractional year", "jd", "mjd", "julian date"),
)
_NUMBER_NAMES = (
    *("sn", "isn", "sunspots", "sunspot", "sunspot number", "number", "sn value", "value"),
    *("monthly mean total sunspot number", "monthly mean sunspot number", "monthly mean"),
    *("daily total sunspot number", "daily total sunspot number / nombre total de taches par jour"),
    *("number of sunspots", "smoothed ssn", "ssn smoothed", "smoothed", "smoothed sunspot number"),
)
_COLUMNS = {
    "date": DATE_NAMES,
    "year": ("yr", "yyyy", "yyy", "year / année"),
    "month": ("mon", "mm", "month / mois"),
    "day": ("dd", "day / jour"),
    "ssn": _NUMBER_NAMES,
    "f107_obs": (
        *("fluxobsflux", "f10.7 observed", "observed flux"),
        *("f10.7", "f10", "f10.7 index", "radio flux", "solar flux", "flux"),
    ),
    "f107_adj": ("fluxadjflux", "f10.7 adjusted", "adjusted flux"),
    "ap": ("ap_avg", "ap daily", "daily ap", "ap index", "ap mean"),
    **dict.fromkeys(THREE_HOURLY, ()),
    "f10.7 data type": (),
}
_GFZ_ROW = re.compile(r"(?m)^\d{4} \d\d \d\d +\d+ +\d+\.5 ")
_GFZ_COLUMNS = [
    *("year", "month", "day", "days", "middle", "rotation", "rotation_day"),
    *(f"kp{place}" for place in range(1, 9)),
    *(*THREE_HOURLY, "ap", "ssn", "f107_obs", "f107_adj", "definitive"),
]
# With no header, a date and a number, or a year, a month and a number.
_BARE_ROW = re.compile(
    r'\s*"?\d{4}(?:[-/.][\d/-]+|\d{4}|"?(?P<month>[,;\t ]+"?\d\d?))?"?(?P<separator>[,;\t ]) *"?-?[\d.]+"? *\n'
)
# Year, month, perhaps a day, and the same year again with decimals.
_SILSO_ROW = re.compile(
    r'(?m)^[ \t"]*(?P<year>\d{4})(?:\.0)?"?(?P<separator> *[,;\t|]| )[ "]*\d\d?(?:\.0)?[ ",;\t|]+'
    r'(?P<day>\d\d?(?:\.0)?[ ",;\t|]+)?'
    r"(?P=year)[.,]\d.*"
)
_YEARLY_ROW = re.compile(r"\s*\d{4}\.5\D.*\s*(\d{4}\.5\D|$)")
_EXPONENT = re.compile(r"\d\.\d+[eE][-+]\d\d")
_DATED_ROW = re.compile(r'(?m)^[ \t"]*\d{4}[ ",;\t|]+\d\d?\b')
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


def read_observations(source: TableSource, choices: Choices, lone: str = "ssn") -> Table:
    """Return the observed rows of any layout. In a file of bare dates and numbers, those are of the role `lone`."""
    if isinstance(source, pd.DataFrame):
        table = read_table(source, _COLUMNS, choices)
    elif isinstance(content := read_content(source, MAX_FILE_BYTES), str):
        table = _text_table(content, str(source), lone, choices)
    else:
        table = Table.of(str(source), content, _COLUMNS, choices)
    if "f10.7 data type" in table:  # CelesTrak's CSV runs on into predictions
        kinds = table.text("f10.7 data type")
        table = table.assign(qualifier=FILLED_IN * (kinds == "INT")).where(~kinds.str.startswith("PR"))
    return _one_row_a_month(table)


def _one_row_a_month(table: Table) -> Table:
    """Unfold a table that has a row for each year and a column for each month."""
    months = [column for name in MONTH_NAMES if (column := table.find(name[:3], name))]
    if len(months) < len(MONTH_NAMES):
        return table
    year = table.frame["year" if "year" in table else table.frame.columns[0]].to_numpy()
    numbers = np.column_stack([table.numbers(month) for month in months])
    frame = {"year": year.repeat(12), "month": np.tile(np.arange(1, 13), len(year)), "ssn": numbers.ravel()}
    return Table.of(table.name, pd.DataFrame(frame), _COLUMNS)


def _text_table(text: str, name: str, lone: str, choices: Choices) -> Table:
    if "CssiSpaceWeather" in text[:1000] or "BEGIN OBSERVED" in text[:10_000]:
        return _cssi(text, name)
    if gfz := _GFZ_ROW.search(text[:_HEAD_CHARACTERS]):
        return parse_table(f"{' '.join(_GFZ_COLUMNS)}\n{text[gfz.start() :]}", name, _COLUMNS)
    if _EXPONENT.search(text.partition("\n")[0]):  # as NumPy saves a table
        text = _EXPONENT.sub(lambda number: f"{float(number[0]):.10g}", text)
    if _YEARLY_ROW.match(text):
        raise InputError(f"{name}: {YEARLY}")
    if text[
        :8
    ].isdecimal():  # NGDC's listing of the flux marks some days, and has only the date of a missing one
        text = re.sub(r"(?m)^\d{8} *$\n?|(?<=\d)[*+#A-Z]$", "", text)
    if bare := _BARE_ROW.match(text):
        names = ["year", "month", lone] if bare["month"] else ["date", lone]
        return parse_table(f"{bare['separator'].join(names)}\n{text}", name, _COLUMNS, choices)
    text = text.replace('"time-tag":', '"date":')  # SWPC's own name needs no remark
    first_row = _SILSO_ROW.search(text[:_HEAD_CHARACTERS])
    if first_row is None:
        return parse_table(text, name, _COLUMNS, choices)
    if first_row.start():
        with suppress(InputError):
            table = parse_table(text, name, _COLUMNS, choices)
            table.require("year", "month", *["ssn"] * (not table.chosen))
            return table
    # A row with a damaged cell is no title, and must not be skipped as one.
    start = _DATED_ROW.search(text, 0, first_row.start()) or first_row
    return _by_position(text[start.start() :], first_row, name)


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
