"""NOAA active region numbers."""

import re

import numpy as np
import pandas as pd

from heliaster.tables import Table

_LIST = r"(?i)[\[(]?((NOAA|AR|[\s,;+&/|'\"])*\d{1,5}(\.0)?)*['\"\s]*[\])]?"


def full_number(number: int) -> int:
    """Restore the 10000 that SWPC's own files leave out. The count passed it in June 2002."""
    return number + 10_000 if 0 < number < 10_000 else number


def without_grouping(cells: pd.Series | pd.Index) -> pd.Series | pd.Index:
    """Undo a spreadsheet's thousands mark, as in 13,664."""
    return cells.str.replace("^([12]?[0-9])[,. \u00a0]([0-9]{3})$", r"\1\2", regex=True)


def region_lists(table: Table, column: str) -> pd.Series:
    """Return each cell's regions as "13664,13668", sorted and in full, or "" for none."""
    codes, cells = pd.factorize(table.text(column).fillna(""))
    cells = without_grouping(cells)
    readable = np.asarray(cells.str.fullmatch(_LIST))
    lists = [_numbers(cell) for cell in cells]
    readable = readable & np.array([all(1000 <= n < 30_000 for n in numbers) for numbers in lists], bool)
    if not readable.all():
        table.refuse(column, ~readable[codes], "is not a list of NOAA regions. Write it like 13664,13668.")
    spelt = [",".join(map(str, sorted(set(map(full_number, numbers))))) for numbers in lists]
    return pd.Series(pd.array(spelt, dtype="str").take(codes), index=table.frame.index)


def _numbers(cell: str) -> list[int]:
    return [number for number in map(int, re.findall(r"\d{1,5}", cell)) if number]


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
