"""Find out whether SHARP records are of JSOC's near-real-time (nrt) series or of its definitive series.

The two series differ both in their keyword values and in their HARP numbers, so they must not be confused.
"""

import re
from pathlib import PurePath

import pandas as pd

from heliaster.errors import InputError, warn
from heliaster.tables import Table, convert_distinct

NRT, DEFINITIVE = "nrt", "definitive"

_JSOC_SERIES = re.compile(r"hmi[._][ms]harp(_cea)?_720s")


def named_series(name: str) -> str | None:
    """Return the SHARP series, "nrt" or "definitive", that a text such as a file name refers to, or None.

    The text must hold one of the two words, or a JSOC series name. A JSOC name without "_nrt", such as
    hmi.sharp_cea_720s, is definitive. A text with both words, or with a negation, gives None.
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
    """Return each row's SHARP series as a column, or else the file's name, gives it. NaN means that neither does."""
    column = next((column for column in ("series", "record") if column in table), None)
    if column is None:
        return pd.Series(named_series(PurePath(table.name).name), table.frame.index, dtype="str")
    return convert_distinct(
        table.frame[column], lambda cells: cells.astype("str").fillna("").map(named_series).astype("str")
    )


def series_of(table: Table, stated: str | None) -> pd.Series:
    """Return each row's SHARP series: the series that the user `stated`, or else the one that the file gives."""
    declared = declared_series(table)
    if stated is None:
        if declared.isna().any():
            raise InputError(
                f"{table.name}: the file does not say whether all its records are of the near-real-time or the "
                "definitive SHARP series, whose values differ. Add `series='nrt'` or `series='definitive'`."
            )
        return declared
    series = named_series(stated)
    if series is None:
        raise InputError(
            f"`series=` {stated!r} is not a series of SHARP records. Choose nrt (near-real-time) or definitive."
        )
    if (declared.notna() & (declared != series)).any():
        warn(
            f"{table.name}: the records are read as {series}, as `series=` says, although the file names the "
            "other series. Leave out `series=` if the file is right."
        )
    return pd.Series(series, table.frame.index, dtype="str")
