"""Read NOAA active region numbers from tables, and check that they fit the dates beside them."""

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
"""The headers that tables use for their column of NOAA region numbers, in order of preference."""

_REGION_LIST = r"(?i)[\[(]?((NOAA|AR|[\s,;+&/|'\"#])*\d{1,5}(\.0)?)*['\"\s]*[\])]?"
_NO_REGION = r"(?i)(full|whole)?[-_ ]?(dis[ck]|sun)|all|-\d+(\.0)?"
# Region 10000 came in June 2002, and the last regions in the 9000s lasted some weeks longer. That makes three eras,
# and in each era a number below its entry in _SHORTENED_BELOW has lost its leading 1.
_ERA_STARTS = np.array(["2002-06-14", "2003-01-01"], "datetime64[D]")
_SHORTENED_BELOW = np.array([0, 9000, 10_000])
_HIGHEST_REGION = 30_000
# The NOAA number that had been reached at the start of each of these years.
_NUMBER_IN_YEAR = {1972: 0, 1977: 750, 1979: 1490, 1983: 4050, 1988: 4920, 1992: 6990, 1995: 7820, 1998: 8130}
_NUMBER_IN_YEAR |= {2000: 8820, 2003: 10240, 2006: 10840, 2010: 11040, 2012: 11390, 2016: 12480, 2021: 12790}
_NUMBER_IN_YEAR |= {2023: 13180, 2026: 14330}
_MOST_REGIONS_A_YEAR = 600
# A real region's number is always within _NEAR of the number expected for its date. A column whose numbers are
# further off than _FAR holds something else, such as HARP numbers.
_NEAR, _FAR = 400, 1500


def full_numbers(numbers: np.ndarray, times: np.ndarray | None) -> np.ndarray:
    """Return NOAA region numbers in full, such as 13664 for 3664.

    SWPC's files have left out the leading 1 since the numbers passed 10000, in June 2002. `times` gives the date
    of each number. Without `times`, all regions are taken to be later than 2002, as every region seen by HMI is.
    """
    return numbers + 10_000 * ((numbers > 0) & (numbers < _SHORTENED_BELOW[_era(times)]))


def _era(times: np.ndarray | None) -> np.ndarray | int:
    """Return the era of NOAA numbering at each time, as an index into `_SHORTENED_BELOW`."""
    if times is None:
        return len(_ERA_STARTS)
    return np.searchsorted(_ERA_STARTS.astype(times.dtype), times, side="right")


def without_grouping(cells: pd.Series | pd.Index) -> pd.Series | pd.Index:
    """Return text cells without a spreadsheet's number formatting, so that 13,664 and 1.3664E+04 become 13664."""
    cells = cells.str.replace(r"^(\d)\.(\d{4})0*[eE]\+?0?4$", r"\1\2", regex=True)
    return cells.str.replace("^([12]?[0-9])[,. \u00a0]([0-9]{3})$", r"\1\2", regex=True)


def with_regions(table: Table, role: str, times: pd.Series) -> Table:
    """Return the table with a checked column of NOAA region numbers under the name `role`.

    A column that the user chose, or that has NOAA in its header, is trusted. Otherwise the numbers must fit each
    row's date in `times`, and if they do not, the other columns are searched for numbers that do. The search
    accepts only five-digit numbers, because a year, a HARP number or a Carrington rotation looks like a shortened
    NOAA number.
    """
    if role in table.chosen or (role in table and "noaa" in table.header(role).lower()):
        return table
    if role in table and near_regions(first_cells(table, role), times):
        return table

    def are_full_numbers(cells: pd.Series) -> pd.Series:
        numbers, distance = _distance_from_expected(cells, times)
        return (numbers >= 10_000) & (distance < _NEAR)

    table = with_column_holding(table, role, are_full_numbers)
    if role not in table or times.max().year > max(_NUMBER_IN_YEAR) + 2:
        return table
    cells = first_cells(table, role)
    numbers, distance = _distance_from_expected(cells, times)
    if (distance > _FAR).mean() > 0.5:
        problem = (
            f"{table.name}: the column {table.header(role)} holds values such as {cells.iloc[0]}, which are "
            f"not the NOAA regions of those dates. Name the right column with {choice(role)}, or leave NAME "
            "empty if the table has no regions."
        )
        # Five-digit numbers may be the regions of a made-up example, so they get only a warning.
        if not numbers.median() >= 10_000:
            raise InputError(problem)
        warn(problem)
    return table


def near_regions(cells: pd.Series, times: pd.Series) -> bool:
    """Tell whether over 90% of the text `cells` hold NOAA region numbers that were in use near their `times`."""
    _, distance = _distance_from_expected(cells, times)
    return bool((distance < _NEAR).mean() > 0.9)


def _distance_from_expected(cells: pd.Series, times: pd.Series) -> tuple[pd.Series, pd.Series]:
    """Return the first region number in each cell, and its distance from the NOAA number expected on that date.

    Cells that stand for no region are left out. A cell that holds no number has an infinite distance.
    """
    cells = without_grouping(cells)
    cells = cells[~cells.str.fullmatch(rf"{_NO_REGION}|0*(\.0)?")]
    digits = cells.where(cells.str.fullmatch(_REGION_LIST)).str.replace(r"^\D*(\d*).*", r"\1", regex=True)
    numbers = pd.to_numeric(digits, errors="coerce").astype("float64")

    cell_times = times[cells.index].to_numpy()
    year = 1970 + (cell_times - np.datetime64("1970")) / np.timedelta64(8766, "h")
    expected = np.interp(year, list(_NUMBER_IN_YEAR), list(_NUMBER_IN_YEAR.values()))
    excess = full_numbers(numbers.to_numpy(), cell_times) - expected
    # After the last tabulated year, the numbers may have grown at any realistic rate.
    years_beyond_table = np.maximum(year - max(_NUMBER_IN_YEAR), 0)
    excess -= np.clip(excess, 0, _MOST_REGIONS_A_YEAR * years_beyond_table)
    return numbers, pd.Series(np.abs(excess), cells.index).fillna(np.inf)


def region_lists(table: Table, column: str, times: pd.Series | None = None) -> pd.Series:
    """Read a column of NOAA region numbers as text such as "13664,13668", or "" for a row with no region.

    Each row's numbers are sorted, and are written in full according to the row's date in `times`.
    """
    listed = table.frame[column]
    # Parquet and JSON can hold real lists.
    codes, distinct = pd.factorize(
        listed.astype("str") if listed.dtype == object else listed, use_na_sentinel=False
    )
    cells = cell_text(pd.Series(distinct)).fillna("")
    cells = without_grouping(cells.mask(cells.str.fullmatch(_NO_REGION), ""))
    lists = [_numbers(cell) for cell in cells]
    are_possible = np.array([max(numbers, default=0) < _HIGHEST_REGION for numbers in lists], bool)
    readable = cells.str.fullmatch(_REGION_LIST).to_numpy() & are_possible
    if not readable.all():
        table.refuse(column, ~readable[codes], "is not a list of NOAA regions. Write it like 13664,13668.")
    # Each distinct cell is spelt once for each era, and every row then takes the spelling of its own era.
    spellings = [_spelt_in_full(numbers, limit) for limit in _SHORTENED_BELOW.tolist() for numbers in lists]
    era = _era(None if times is None else times.to_numpy())
    places = era * len(lists) + codes
    return pd.Series(pd.array(spellings, dtype="str").take(places), index=table.frame.index)


def _spelt_in_full(numbers: tuple[int, ...], shortened_below: int) -> str:
    """Join region numbers with commas, after adding 10000 to each number below `shortened_below`."""
    full = {number + 10_000 if number < shortened_below else number for number in numbers}
    return ",".join(map(str, sorted(full)))


# Cached, because features, labels and explanations all parse the same few thousand cells.
@lru_cache(maxsize=2**15)
def _numbers(cell: str) -> tuple[int, ...]:
    """Return the region numbers written in a cell, without any 0, which stands for no region."""
    return tuple(number for number in map(int, re.findall(r"\d{1,5}", cell)) if number)


def explode_regions(noaa_ars: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    """Split a column of region lists, such as "13664,13668", into one entry for each listed region.

    Returns two arrays of equal length: the position of the row, in ascending order, and the NOAA number.
    """
    codes, cells = pd.factorize(noaa_ars)
    lists = [_numbers(cell) for cell in cells]
    numbers = np.array([number for numbers in lists for number in numbers], dtype=np.int64)
    ends = np.cumsum([0, *map(len, lists)])
    rows, places = expand_ranges(ends[codes], ends[codes + 1])
    return rows, numbers[places]


def expand_ranges(starts: np.ndarray, stops: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """List every integer in the ranges `starts[i]:stops[i]`, as two arrays: the range's index i, and the integer.

    >>> [part.tolist() for part in expand_ranges(np.array([2, 7]), np.array([4, 8]))]
    [[0, 0, 1], [2, 3, 7]]
    """
    lengths = stops - starts
    range_index = np.repeat(np.arange(len(starts)), lengths)
    offsets = stops - np.cumsum(lengths)
    return range_index, np.arange(len(range_index)) + offsets[range_index]
