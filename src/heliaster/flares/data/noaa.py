"""NOAA active region numbers."""

import re

import numpy as np
import pandas as pd

from heliaster.errors import InputError, warn
from heliaster.tables import Table, choice

REGION_NAMES = (
    *("noaa_ar", "noaa_ars", "noaa_active_region", "ar_noaanum", "noaa_id", "region", "active_region"),
    *("active_region_num", "active_region_number", "noaa_region", "noaa_number", "noaa_no", "noaa"),
    *("noaa_ar_no", "region_number", "ar_number", "ar_num", "nar", "nmbr", "reg", "ar", "活动区"),
)
"""What tables call their column of regions, in order of preference."""

_LIST = r"(?i)[\[(]?((NOAA|AR|[\s,;+&/|'\"#])*\d{1,5}(\.0)?)*['\"\s]*[\])]?"
_NO_REGION = r"(?i)(full|whole)?[-_ ]?(dis[ck]|sun)|all|-\d+(\.0)?"
_REGION_10000 = np.datetime64("2002-06-14")
# The count of regions at the start of these years.
_COUNTS = {1972: 0, 1977: 750, 1979: 1490, 1983: 4050, 1988: 4920, 1992: 6990, 1995: 7820, 1998: 8130}
_COUNTS |= {2000: 8820, 2003: 10240, 2006: 10840, 2010: 11040, 2012: 11390, 2016: 12480, 2021: 12790}
_COUNTS |= {2023: 13180, 2026: 14330}
_MOST_A_YEAR = 600


def full_numbers(numbers: np.ndarray, times: np.ndarray | None) -> np.ndarray:
    """Restore the 10000 that SWPC's own files have left out since the count passed it, in June 2002.

    With no `times`, the regions are taken to be later than that, as all that HMI has seen are.
    """
    return numbers + 10_000 * ((numbers > 0) & (numbers < _shortened_below(times)))


def _shortened_below(times: np.ndarray | None) -> np.ndarray:
    if times is None:
        return np.array(10_000)
    # The last regions below 10000 lasted some weeks longer.
    return np.select([times < _REGION_10000, times < np.datetime64("2003")], [0, 9000], 10_000)


def without_grouping(cells: pd.Series | pd.Index) -> pd.Series | pd.Index:
    """Undo a spreadsheet's thousands mark or exponent, as in 13,664 and 1.3664E+04."""
    cells = cells.str.replace(r"^(\d)\.(\d{4})0*[eE]\+?0?4$", r"\1\2", regex=True)
    return cells.str.replace("^([12]?[0-9])[,. \u00a0]([0-9]{3})$", r"\1\2", regex=True)


def with_regions(table: Table, role: str, times: pd.Series) -> Table:
    """Make sure by its values that the column `role` holds the NOAA numbers of `times`, or find one that does."""

    def fits(cells: pd.Series) -> bool:
        header = str(cells.name)
        if re.search(r"(?i)rot|carr|year|harp", header):
            return False
        numbers, misses = _misses(cells, times)
        if not _near(misses):
            return False
        # A few short numbers may fit by chance.
        telling = re.search(r"(?i)noaa|reg|(?<![a-z])ar", header) or len(np.unique(numbers)) > 9
        return bool(telling or numbers.min() >= 10_000)

    table = table.recognise(role, fits)
    if role in table and role not in table.chosen and "noaa" not in table.header(role).lower():
        numbers, misses = _misses(table.sample(role), times)
        if len(numbers) and times.max().year <= max(_COUNTS) + 2 and (misses > 1500).mean() > 0.5:
            problem = (
                f"{table.name}: {table.header(role)} holds numbers such as {numbers[0]}, which are not the NOAA "
                f"regions of those dates. Name the right column, or none, with {choice(role)}."
            )
            # Five digits may be the regions of a made-up example.
            if np.median(numbers) < 10_000:
                raise InputError(problem)
            warn(problem)
    return table


def near_regions(cells: pd.Series, times: pd.Series) -> bool:
    """Tell whether nearly all the `cells` hold numbers that NOAA gave out at about their `times`."""
    return _near(_misses(cells, times)[1])


def _near(misses: np.ndarray) -> bool:
    return bool(len(misses) and (misses < 400).mean() > 0.9)


def _misses(cells: pd.Series, times: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    """Return the cells' first numbers, and how far each is from the regions of its time."""
    cells = without_grouping(cells)
    cells = cells[~cells.str.fullmatch(r"0*(\.0)?|-\d+(\.0)?")]
    first = cells.where(cells.str.fullmatch(_LIST)).str.replace(r"^\D*(\d*).*", r"\1", regex=True)
    numbers, when = pd.to_numeric(first, errors="coerce").to_numpy(np.float64), times[cells.index].to_numpy()
    year = 1970 + (when - np.datetime64("1970")) / np.timedelta64(8766, "h")
    expected = np.interp(year, list(_COUNTS), list(_COUNTS.values()))
    excess = full_numbers(numbers, when) - expected
    excess -= np.clip(excess, 0, _MOST_A_YEAR * np.maximum(year - max(_COUNTS), 0))
    return np.nan_to_num(numbers, nan=10_000).astype(np.int64), np.nan_to_num(np.abs(excess), nan=np.inf)


def region_lists(table: Table, column: str, times: pd.Series | None = None) -> pd.Series:
    """Return each cell's regions as "13664,13668", sorted and in full, or "" for none. See `full_numbers`."""
    listed = table.frame[column]
    # Parquet and JSON can hold real lists.
    codes, cells = pd.factorize(
        listed.astype("str") if listed.dtype == object else listed, use_na_sentinel=False
    )
    spellings = Table(table.name, pd.DataFrame({column: cells})).text(column).fillna("")
    cells = without_grouping(spellings.mask(spellings.str.fullmatch(_NO_REGION), ""))
    lists = [np.array(_numbers(cell), np.int64) for cell in cells]
    readable = cells.str.fullmatch(_LIST).to_numpy() & np.array(
        [each.max(initial=0) < 30_000 for each in lists], bool
    )
    if not readable.all():
        table.refuse(column, ~readable[codes], "is not a list of NOAA regions. Write it like 13664,13668.")
    # One spelling means one list on each side of June 2002.
    moments = None if times is None else times.to_numpy()
    codes, kinds = pd.factorize(codes + len(cells) * _shortened_below(moments))
    first_rows = pd.Series(codes).drop_duplicates().index
    spelt = []
    for kind, row in zip(kinds, first_rows, strict=True):
        numbers = lists[kind % len(cells)]
        if numbers.min(initial=10_000) < 10_000:
            numbers = full_numbers(numbers, None if moments is None else moments[row])
        spelt.append(",".join(map(str, sorted(set(numbers.tolist())))))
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
