"""Which SHARP series a table holds. The two series differ in their values and in their HARP numbers."""

import re
from pathlib import PurePath

import pandas as pd

from heliaster.errors import InputError, warn
from heliaster.tables import Table, convert_distinct

NRT, DEFINITIVE = "nrt", "definitive"

_JSOC_SERIES = re.compile(r"hmi[._][ms]harp(_cea)?_720s")


def named_series(name: str) -> str | None:
    """Return the series of a cell or a file name that has the word "nrt" or "definitive", or is a name of JSOC's.

    JSOC's name for a definitive series, such as hmi.sharp_cea_720s, is that of the other series without "_nrt".
    """
    name = re.sub("near.real.time", NRT, name.lower())
    words = set(re.findall("[a-z]+", name))
    named = words & {NRT, DEFINITIVE}
    if len(named) > 1 or words & {"no", "non", "not"}:
        return None
    if named:
        return named.pop()
    return DEFINITIVE if _JSOC_SERIES.search(name) else None


def declared_series(table: Table) -> pd.Series:
    """Return the series that each row declares, in a column or else in the file's name. NaN is no declaration."""
    column = next((column for column in ("series", "record") if column in table), None)
    if column is None:
        return pd.Series(named_series(PurePath(table.name).name), table.frame.index, dtype="str")
    return convert_distinct(
        table.frame[column], lambda cells: cells.astype("str").fillna("").map(named_series).astype("str")
    )


def series_of(table: Table, stated: str | None) -> pd.Series:
    """Return each row's series: the one that the user `stated`, or else the one that the table declares."""
    declared = declared_series(table)
    if stated is None:
        if declared.isna().any():
            raise InputError(
                f"{table.name}: nothing says whether all of these records are near-real-time or definitive, and "
                "the two differ. Add `series='nrt'` or `series='definitive'`."
            )
        return declared
    series = named_series(stated)
    if series is None:
        raise InputError(f"`series=` {stated!r} is not a series. Choose nrt or definitive.")
    if (declared.notna() & (declared != series)).any():
        warn(f"{table.name}: read as {series}, as `series=` says, although the file names the other series.")
    return pd.Series(series, table.frame.index, dtype="str")
