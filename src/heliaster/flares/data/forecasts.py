"""Read a table of flare forecasts, ours or anyone's."""

from contextlib import suppress

import pandas as pd

from heliaster.errors import InputError
from heliaster.flares.data.events.classes import parse_class
from heliaster.flares.data.noaa import region_lists
from heliaster.tables import Columns, Table, TableSource, read_table

COLUMNS: Columns = {
    "issue_time": ["time", "date"],
    "probability": ["prob", "p"],
    "flare_class": ["class"],
    "horizon_h": ["horizon", "hours"],
    "alert": [],
    "harpnum": ["harp"],
    "noaa_ars": ["noaa_ar", "noaa", "noaa_id", "noaa_region", "region", "ar"],
    "series": [],
    "flags": [],
}
_LONGEST_HORIZON_H = 24 * 366
_ALERT_WORDS = {"1": 1, "1.0": 1, "true": 1, "yes": 1, "0": 0, "0.0": 0, "false": 0, "no": 0}


def read_forecasts(
    source: TableSource,
    *,
    flare_class: str | None = None,
    horizon_h: int | None = None,
    threshold: float | None = None,
) -> pd.DataFrame:
    """Return `issue_time`, `series`, `harpnum`, `noaa_ars`, `flare_class`, `horizon_h`, `probability`, `alert`
    and `flags`, without the rows that have no probability. A row with no HARP and no region is the full disk.

    Parameters
    ----------
    flare_class, horizon_h : select these rows, or say what a table without such a column forecasts.
    threshold : alert from this probability on. By default the table's own alerts count, or else 0.5.
    """
    table = read_table(source, COLUMNS)
    table.require("issue_time", "probability")
    if not len(table):
        raise InputError(f"{table.name}: has a header but no forecasts. Export it again.")
    if flare_class is None:
        table.require("flare_class", remedy="Say which class is forecast, with `flare_class=`.")
    if horizon_h is None:
        table.require("horizon_h", remedy="Say how many hours are forecast, with `horizon_h=`.")
    if "harpnum" in table:
        table.require("noaa_ars", remedy="Flares are assigned by NOAA region, so add it.")
    if threshold is not None and not 0 <= threshold <= 1:
        raise InputError(f"`threshold=` {threshold} is not a probability. Give one from 0 to 1.")
    defaults = {
        "flare_class": flare_class and parse_class(flare_class),
        "horizon_h": horizon_h,
        "harpnum": None,
        "noaa_ars": None,
    }
    absent = {
        name: value for name, value in (defaults | {"series": "", "flags": ""}).items() if name not in table
    }
    table = Table(table.name, table.frame.assign(**absent))
    probability = _probability(table)
    rows = pd.DataFrame(
        {
            "issue_time": table.times("issue_time"),
            "series": table.text("series").str.lower().fillna(""),
            "harpnum": table.integers("harpnum"),
            "noaa_ars": region_lists(table, "noaa_ars"),
            "flare_class": _classes(table.text("flare_class")),
            "horizon_h": table.numbers("horizon_h"),
            "probability": probability,
            "alert": _alerts(table, probability, threshold),
            "flags": table.text("flags").fillna(""),
        }
    )
    valid = {
        "issue_time": (rows["issue_time"].dt.year.between(1970, 2200), "is not an issue time."),
        "flare_class": (rows["flare_class"].notna(), "is not a class from C1 to X10."),
        "horizon_h": (
            rows["horizon_h"].isin(range(1, _LONGEST_HORIZON_H)),
            "is not a whole number of hours.",
        ),
        "alert": (rows["alert"].notna(), "is not 0 or 1."),
    }
    for column, (good, problem) in valid.items():
        if (bad := ~good & probability.notna()).any():
            table.refuse(column, bad, f"{problem} Correct it.")
    wanted = probability.notna()
    if flare_class is not None:
        wanted &= rows["flare_class"] == parse_class(flare_class)
    if horizon_h is not None:
        wanted &= rows["horizon_h"] == horizon_h
    if not wanted.any():
        raise InputError(
            f"{table.name}: no forecast to score. Check the file, `flare_class=` and `horizon_h=`."
        )
    return rows[wanted].astype({"horizon_h": "int64", "alert": "int64"}).reset_index(drop=True)


def is_full_disk(rows: pd.DataFrame) -> pd.Series:
    """Mark the forecasts of the whole Sun: those with no HARP and no NOAA region."""
    return rows["harpnum"].isna() & (rows["noaa_ars"] == "")


def flagged(rows: pd.DataFrame, flag: str) -> pd.Series:
    """Read one flag back from the `flags` of a finished forecast table."""
    return rows["flags"].isin([flags for flags in rows["flags"].unique() if flag in flags.split()])


def _classes(text: pd.Series) -> pd.Series:
    """Read M, M1.0, M+ and >=M alike. What is no class becomes NaN."""
    spelt = {}
    for cell in text.dropna().unique():
        with suppress(InputError):
            spelt[cell] = parse_class(cell)
    return text.map(spelt).astype("str")


def _probability(table: Table) -> pd.Series:
    cells = table.frame["probability"]
    if pd.api.types.is_numeric_dtype(cells):
        values = table.numbers("probability")
    else:
        text = table.text("probability")
        values = Table(table.name, text.str.rstrip("% ").to_frame()).numbers("probability")
        values = values.mask(text.str.endswith("%"), values / 100)
    if (bad := (values < 0) | (values > 1)).any():
        table.refuse("probability", bad, "is not between 0 and 1. Write a fraction, or add a % sign.")
    return values


def _alerts(table: Table, probability: pd.Series, threshold: float | None) -> pd.Series:
    if threshold is None and "alert" in table:
        return table.text("alert").str.lower().map(_ALERT_WORDS)
    return (probability >= (0.5 if threshold is None else threshold)).astype("int64")
