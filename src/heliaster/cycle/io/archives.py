"""Readers for the archives that have a file layout of their own. The start of a file identifies its layout."""

import json
import re
from collections.abc import Callable

import numpy as np
import pandas as pd

from heliaster.cycle.space_weather import THREE_HOURLY
from heliaster.errors import InputError
from heliaster.tables import parse_table

_OPENING_CHARACTERS = 20_000

_PROVISIONAL_ROW = re.compile(r'(?m)^(?P<cells>[ "]*\d{4}\D.*?)(?P<separator>[,;\t| ]) *"?\*"? *$')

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
_GFZ_COLUMNS = [
    *("year", "month", "day", "day_count", "day_count_at_noon", "rotation", "rotation_day"),
    *(f"kp{place}" for place in range(1, 9)),
    *(*THREE_HOURLY, "ap", "ssn", "f107_obs", "f107_adj", "definitive"),
]
# The sunspot number in the next column is SWPC's own count, on another scale than SILSO's, and is left out.
_DSD_COLUMNS = ["year", "month", "day", "f107_obs"]


def archive_cells(text: str, name: str) -> pd.DataFrame | None:
    """Return the observed rows of a file in an archive's own layout, or None if `text` has no such layout."""
    opening = text[:_OPENING_CHARACTERS]
    reader = next((reader for pattern, reader in _READERS.items() if re.search(pattern, opening)), None)
    try:
        return reader(text, name) if reader else None
    except InputError:
        raise
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise InputError(f"{name}: the file is cut off or damaged ({error}). Download it again.") from error


def without_provisional_marks(text: str) -> str:
    """Remove the last column of a SILSO file, which holds an asterisk in provisional rows and is otherwise empty."""
    marked_row = _PROVISIONAL_ROW.search(text) if "*" in text else None
    if marked_row is None:
        return text
    separator = marked_row["separator"].strip(" ") or None  # None splits at runs of spaces
    width = len(marked_row["cells"].split(separator))
    return "\n".join((separator or " ").join(line.split(separator)[:width]) for line in text.split("\n"))


def without_ngdc_marks(text: str) -> str:
    """Remove the footnote marks after values, and the rows without a value, from NGDC's listing of daily F10.7."""
    if not re.match(r"\d{8}[ \n]", text):
        return text
    return re.sub(r"(?m)^\d{8} *$\n?|(?<=\d)[*+#A-Z]$", "", text)


def _cssi(text: str, name: str) -> pd.DataFrame:
    """Read the observed section of the fixed-width CSSI layout, which CelesTrak's SW-All.txt has."""
    section, end_line, _ = text.partition("BEGIN OBSERVED")[2].partition("END OBSERVED")
    rows = [row.rstrip() for row in section.split("\n") if row[:1].isdigit()]
    if not (end_line and rows):
        raise InputError(
            f"{name}: the file has no rows between BEGIN OBSERVED and END OBSERVED, so it may be cut off. "
            "Download CelesTrak's SW-All.txt again."
        )
    for row in rows:
        if len(row) != _CSSI_WIDTH:
            raise InputError(
                f"{name}: the row of {row[:10]!r} is not {_CSSI_WIDTH} characters wide, as the CSSI layout requires. "
                "Give the file as it was published."
            )
    characters = np.frombuffer("".join(rows).encode("ascii", "replace"), np.uint8).reshape(-1, _CSSI_WIDTH)

    def cells(field: slice) -> np.ndarray:
        # A field has few distinct strings. Packing each into an integer finds them fast, to convert each once.
        packed = characters[:, field] @ 256 ** np.arange(field.stop - field.start)
        codes, spellings = pd.factorize(packed)
        try:
            return spellings.astype("<i8").view("S8").astype(float)[codes]
        except ValueError:  # As text, a blank is missing and a bad cell is reported with its row.
            return np.array([row[field] for row in rows])

    return pd.DataFrame({column: cells(field) for column, field in _CSSI_FIELDS.items()})


def _gfz_text(text: str, name: str) -> pd.DataFrame:
    """Read GFZ's Kp_ap_Ap_SN_F107_since_1932.txt."""
    return _spaced_rows(text, name, _GFZ_COLUMNS)


def _swpc_daily_solar_data(text: str, name: str) -> pd.DataFrame:
    """Read SWPC's Daily Solar Data (DSD), whose flux is the observed one in whole sfu."""
    return _spaced_rows(text, name, _DSD_COLUMNS)


def _spaced_rows(text: str, name: str, columns: list[str]) -> pd.DataFrame:
    """Read the first columns of a space-separated table under the names `columns`, skipping # and : comments."""
    rows = re.sub(r"(?m)^[#:].*\n", "", text)
    cells = parse_table(rows, name, {}, headerless=True).frame
    return cells.iloc[:, : len(columns)].set_axis(columns[: cells.shape[1]], axis=1)


def _gfz_json(text: str, name: str) -> pd.DataFrame:
    """Read a reply of GFZ's web service: a list of times and a list of values, beside its `meta`."""
    reply = json.loads(text)
    return pd.DataFrame({column: values for column, values in reply.items() if column != "meta"})


def _lisird_json(text: str, name: str) -> pd.DataFrame:
    """Read a data set of LISIRD. Under the data set's name are its `samples`, or its `parameters` and `data`."""
    (data_set,) = json.loads(text).values()
    if "samples" in data_set:
        return pd.DataFrame(data_set["samples"])
    return pd.DataFrame(data_set["data"], columns=data_set["parameters"])


_READERS: dict[str, Callable[[str, str], pd.DataFrame]] = {
    r"DATATYPE CssiSpaceWeather|BEGIN OBSERVED": _cssi,
    r"(?m)^\d{4} \d\d \d\d +\d+ +\d+\.5 +\d{4} ": _gfz_text,
    r"(?m)^:Product: .*(Daily Solar Data|DSD\.txt)": _swpc_daily_solar_data,
    r'\A\s*\{\s*("meta"\s*:|"(datetime|Fobs|Fadj)"\s*:\s*\[)': _gfz_json,
    r'\A\s*\{\s*"\w+"\s*:\s*\{\s*"(samples|metadata)"\s*:': _lisird_json,
}
"""The reader of each layout, keyed by a regular expression that matches the start of such a file."""
