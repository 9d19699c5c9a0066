"""Which SHARP series a table holds. The two differ in their values and in their HARP numbers."""

import re
from pathlib import PurePath

import pandas as pd

from heliaster.errors import InputError, warn
from heliaster.tables import Table

NRT, DEFINITIVE = "nrt", "definitive"


def named_series(text: str) -> str | None:
    """Return the series that a file, record or series name speaks of, if it does."""
    words = set(re.findall("[a-z]+", text.lower()))
    nrt = "nrt" in words or re.search(r"(?i)near.?real.?time", text)
    if "definitive" in words or "all_harps_with_noaa_ars" in text:
        return None if nrt else DEFINITIVE
    if nrt:
        return NRT
    return DEFINITIVE if re.search(r"(?i)hmi[._][ms]harp(_cea)?_720s", text) else None


def series_of(table: Table, option: str | None) -> pd.Series:
    """Return each row's series: from its cells, else from the file's name, else from the user's `option`."""
    given = None if option is None else named_series(option)
    if option is not None and given is None:
        raise InputError(f"`series=` {option!r} is not a series. Choose nrt or definitive.")
    for column in ("series", "record"):
        if column in table:
            codes, cells = pd.factorize(table.frame[column].astype("str").fillna(""))
            stated = pd.Series(pd.array([named_series(cell) for cell in cells], dtype="str").take(codes))
            if stated.isna().any() and given is None:
                table.refuse(
                    column, stated.isna(), "names no series. Write nrt or definitive, or use `series=`."
                )
            return stated.fillna(given) if given else stated
    named = named_series(PurePath(table.name).name)
    if not (named or given):
        raise InputError(
            f"{table.name}: nothing says whether these records are near-real-time or definitive, and the "
            "two differ. Add `series='nrt'` or `series='definitive'`."
        )
    if named and given and named != given:
        warn(f"{table.name}: read as {named}, as its name says; `series=` is for files that do not say.")
    return pd.Series(named or given, index=table.frame.index, dtype="str")
