"""Read F10.7 and Ap from the observed days of a CelesTrak or CSSI space-weather file."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from heliaster.core.files import PathLike, read_text
from heliaster.cycle.io.months import fill_gaps, monthly_means, row_days
from heliaster.cycle.record import SpaceWeather
from heliaster.errors import InputError
from heliaster.tables import Table

MAX_FILE_BYTES = 2**26
ROW_WIDTH = 130
FIELDS = {
    "year": slice(0, 4),
    "month": slice(4, 7),
    "day": slice(7, 10),
    "ap": slice(78, 82),
    "ssn": slice(88, 92),
    "f107_adj": slice(92, 98),
    "f107_obs": slice(112, 118),
}

_HIGHEST = {"ap": 400, "ssn": 1000, "f107_adj": 9999, "f107_obs": 9999}
_BURST_RATIO = 1.3
_BURST_WINDOW_DAYS = 5


def is_cssi(text: str) -> bool:
    """Tell whether a file's text is in the fixed-width layout."""
    return "CssiSpaceWeather" in text[:1000] or "BEGIN OBSERVED" in text[:10_000]


def _observed_days(text: str, name: str) -> Table:
    """Return the `FIELDS` of the observed section, and each whole `row`."""
    _, begun, rest = text.partition("BEGIN OBSERVED")
    section, ended, _ = rest.partition("END OBSERVED")
    if not (begun and ended):
        raise InputError(
            f"{name}: no whole OBSERVED section. Give CelesTrak's SW-All.txt, or fetch it again."
        )
    rows = pd.Series(re.findall(r"(?m)^\d.*\S", section), dtype="str")
    table = Table(name, pd.DataFrame({"row": rows} | {key: rows.str[place] for key, place in FIELDS.items()}))
    if (bad := rows.str.len() != ROW_WIDTH).any():
        table.refuse("row", bad, f"is not {ROW_WIDTH} characters wide. Fetch the file again.")
    return table


def read_space_weather(path: PathLike) -> SpaceWeather:
    """Read a file such as CelesTrak's SW-All.txt. Its predictions are ignored."""
    return parse_space_weather(read_text(path, MAX_FILE_BYTES), str(path))


def parse_space_weather(text: str, name: str) -> SpaceWeather:
    """Do what `read_space_weather` does, for text that is already in memory."""
    table = _observed_days(text, name)
    daily = pd.DataFrame({column: table.numbers(column) for column in _HIGHEST})
    for column, highest in _HIGHEST.items():
        if (bad := daily[column] > highest).any():
            table.refuse(column, bad, f"is above {highest}. Fetch the file again.")
    daily = daily.where(daily >= 0).assign(row=table.frame["row"]).set_axis(row_days(table))
    if (bad := np.diff(daily.index) != np.timedelta64(1, "D")).any():
        table.refuse("row", bad, "is not followed by the next day. Fetch the file again.")
    for flux in ("f107_obs", "f107_adj"):
        daily[flux] = without_bursts(daily[flux].replace(0, np.nan))
    means = {column: monthly_means(daily[column], name, column) for column in ("ssn", "f107_obs", "ap")}
    monthly = pd.DataFrame({column: fill_gaps(values, name) for column, values in means.items()})
    if monthly.dropna().empty:
        raise InputError(f"{name}: no month has all of the sunspot number, F10.7 and Ap. Fetch it again.")
    return SpaceWeather(monthly.dropna(), daily, Path(name).name)


def without_bursts(flux: pd.Series) -> pd.Series:
    """Replace a day that stands far above its neighbours, as in a flare, by their median.

    Neighbours come from the same month, so a monthly mean never depends on later days.
    """
    days = flux.index
    # Gaps between the months keep the window from reaching across.
    spaced = flux.set_axis(
        days + pd.to_timedelta(_BURST_WINDOW_DAYS * (12 * (days.year - 1900) + days.month), "D")
    )
    usual = spaced.rolling(f"{_BURST_WINDOW_DAYS}D", center=True).median().to_numpy()
    return flux.mask(flux > _BURST_RATIO * usual, usual)
