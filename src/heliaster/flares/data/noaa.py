"""NOAA active region numbers."""

import re
from functools import lru_cache

import numpy as np
import pandas as pd

from heliaster.errors import InputError, warn
from heliaster.flares.data.sources import first_cells, with_column_holding
from heliaster.tables import Table, cell_text, choice

REGION_NAMES = (
    *("noaa_ar", "noaa_ars", "noaa_active_region", "ar_noaanum", "noaa_id", "region", "active_region"),
    *("active_region_num", "active_region_number", "noaa_region", "noaa_number", "noaa_no", "noaa"),
    *("noaa_ar_no", "region_number", "ar_number", "ar_num", "nar", "nmbr", "reg", "ar", "活动区"),
)
"""What tables call their column of regions, in order of preference."""

_LIST = r"(?i)[\[(]?((NOAA|AR|[\s,;+&/|'\"#])*\d{1,5}(\.0)?)*['\"\s]*[\])]?"
_NO_REGION = r"(?i)(full|whole)?[-_ ]?(dis[ck]|sun)|all|-\d+(\.0)?"
# Region 10000 came in June 2002, and the last regions in the 9000s lasted some weeks longer.
_ERA_STARTS = np.array(["2002-06-14", "2003-01-01"], "datetime64[D]")
_SHORTENED_BELOW = np.array([0, 9000, 10_000])
_HIGHEST_REGION = 30_000
# The count of regions at the start of these years.
_COUNTS = {1972: 0, 1977: 750, 1979: 1490, 1983: 4050, 1988: 4920, 1992: 6990, 1995: 7820, 1998: 8130}
_COUNTS |= {2000: 8820, 2003: 10240, 2006: 10840, 2010: 11040, 2012: 11390, 2016: 12480, 2021: 12790}
_COUNTS |= {2023: 13180, 2026: 14330}
_MOST_A_YEAR = 600
# Distances from that count: a real region is always near, and a column that is far holds something else.
_NEAR, _FAR = 400, 1500


def full_numbers(numbers: np.ndarray, times: np.ndarray | None) -> np.ndarray:
    """Restore the 10000 that SWPC's own files have left out since the count passed it, in June 2002.

    With no `times`, the regions are taken to be later than that, as all that HMI has seen are.
    """
    return numbers + 10_000 * ((numbers > 0) & (numbers < _SHORTENED_BELOW[_era(times)]))


def _era(times: np.ndarray | None) -> np.ndarray | int:
    """Return the place in `_SHORTENED_BELOW` that holds at each time."""
    return (
        len(_ERA_STARTS)
        if times is None
        else np.searchsorted(_ERA_STARTS.astype(times.dtype), times, side="right")
    )


def without_grouping(cells: pd.Series | pd.Index) -> pd.Series | pd.Index:
    """Undo a spreadsheet's thousands mark or exponent, as in 13,664 and 1.3664E+04."""
    cells = cells.str.replace(r"^(\d)\.(\d{4})0*[eE]\+?0?4$", r"\1\2", regex=True)
    return cells.str.replace("^([12]?[0-9])[,. \u00a0]([0-9]{3})$", r"\1\2", regex=True)


def with_regions(table: Table, role: str, times: pd.Series) -> Table:
    """Check that the column `role` holds the NOAA numbers of `times`, or else find the one column that does.

    Only five-digit numbers identify a column. A year, a HARP or a Carrington rotation can pass for a short one.
    """
    if role in table.chosen or (role in table and "noaa" in table.header(role).lower()):
        return table
    if role in table and near_regions(first_cells(table, role), times):
        return table

    def are_full_numbers(cells: pd.Series) -> pd.Series:
        numbers, distance = _distance_from_count(cells, times)
        return (numbers >= 10_000) & (distance < _NEAR)

    table = with_column_holding(table, role, are_full_numbers)
    if role not in table or times.max().year > max(_COUNTS) + 2:
        return table
    cells = first_cells(table, role)
    numbers, distance = _distance_from_count(cells, times)
    if (distance > _FAR).mean() > 0.5:
        problem = (
            f"{table.name}: {table.header(role)} holds values such as {cells.iloc[0]}, which are not the NOAA "
            f"regions of those dates. Name the right column, or none, with {choice(role)}."
        )
        # Five digits may be the regions of a made-up example.
        if not numbers.median() >= 10_000:
            raise InputError(problem)
        warn(problem)
    return table


def near_regions(cells: pd.Series, times: pd.Series) -> bool:
    """Tell whether nearly all the `cells` hold numbers that NOAA gave out at about their `times`."""
    _, distance = _distance_from_count(cells, times)
    return bool((distance < _NEAR).mean() > 0.9)


def _distance_from_count(cells: pd.Series, times: pd.Series) -> tuple[pd.Series, pd.Series]:
    """Return the first number of each cell that names a region, and how far NOAA's count was from it at the time."""
    cells = without_grouping(cells)
    cells = cells[~cells.str.fullmatch(rf"{_NO_REGION}|0*(\.0)?")]
    digits = cells.where(cells.str.fullmatch(_LIST)).str.replace(r"^\D*(\d*).*", r"\1", regex=True)
    numbers = pd.to_numeric(digits, errors="coerce").astype("float64")
    cell_times = times[cells.index].to_numpy()
    year = 1970 + (cell_times - np.datetime64("1970")) / np.timedelta64(8766, "h")
    excess = full_numbers(numbers.to_numpy(), cell_times) - np.interp(
        year, list(_COUNTS), list(_COUNTS.values())
    )
    # After the last year in the table, the count may have grown at any real rate.
    excess -= np.clip(excess, 0, _MOST_A_YEAR * np.maximum(year - max(_COUNTS), 0))
    return numbers, pd.Series(np.abs(excess), cells.index).fillna(np.inf)


def region_lists(table: Table, column: str, times: pd.Series | None = None) -> pd.Series:
    """Return each cell's regions as "13664,13668", sorted and in full, or "" for none. See `full_numbers`."""
    listed = table.frame[column]
    # Parquet and JSON can hold real lists.
    codes, distinct = pd.factorize(
        listed.astype("str") if listed.dtype == object else listed, use_na_sentinel=False
    )
    cells = cell_text(pd.Series(distinct)).fillna("")
    cells = without_grouping(cells.mask(cells.str.fullmatch(_NO_REGION), ""))
    lists = [_numbers(cell) for cell in cells]
    are_possible = np.array([max(numbers, default=0) < _HIGHEST_REGION for numbers in lists], bool)
    if not (readable := cells.str.fullmatch(_LIST).to_numpy() & are_possible).all():
        table.refuse(column, ~readable[codes], "is not a list of NOAA regions. Write it like 13664,13668.")
    # Each distinct cell is spelt once for each era, and every row then takes the spelling of its own era.
    spellings = [_spelt_in_full(numbers, limit) for limit in _SHORTENED_BELOW.tolist() for numbers in lists]
    places = _era(None if times is None else times.to_numpy()) * len(lists) + codes
    return pd.Series(pd.array(spellings, dtype="str").take(places), index=table.frame.index)


def _spelt_in_full(numbers: tuple[int, ...], shortened_below: int) -> str:
    full = {number + 10_000 if number < shortened_below else number for number in numbers}
    return ",".join(map(str, sorted(full)))


# Features, labels and drivers each take the same few thousand cells apart.
@lru_cache(maxsize=2**15)
def _numbers(cell: str) -> tuple[int, ...]:
    return tuple(number for number in map(int, re.findall(r"\d{1,5}", cell)) if number)


def explode_regions(noaa_ars: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    """Return one (row position, region number) pair for each region that a row lists, in row order."""
    codes, cells = pd.factorize(noaa_ars)
    lists = [_numbers(cell) for cell in cells]
    numbers = np.array([number for numbers in lists for number in numbers], dtype=np.int64)
    ends = np.cumsum([0, *map(len, lists)])
    rows, places = expand_ranges(ends[codes], ends[codes + 1])
    return rows, numbers[places]


def expand_ranges(starts: np.ndarray, stops: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return (i, j) for every j in starts[i]:stops[i]."""
    lengths = stops - starts
    owners = np.repeat(np.arange(len(starts)), lengths)
    return owners, np.arange(len(owners)) + (stops - np.cumsum(lengths))[owners]
