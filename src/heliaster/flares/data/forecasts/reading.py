"""Read a table of flare forecasts, ours or anyone's."""

import re
from contextlib import suppress

import pandas as pd

from heliaster.errors import InputError
from heliaster.flares.data.events.classes import parse_class
from heliaster.flares.data.forecasts.cases import check_full_disk, check_rivals, with_noaa_ars, with_window
from heliaster.flares.data.noaa import REGION_NAMES, region_lists
from heliaster.tables import Choices, Columns, Table, TableSource, read_table

COLUMNS: Columns = {
    "issue_time": [
        "issued",
        "issued_at",
        "issue_date",
        "time",
        "datetime",
        "timestamp",
        "date",
        "valid_date",
    ],
    "probability": [
        "prob",
        "p",
        "forecast_probability",
        "flare_probability",
        "y_prob",
        "proba",
        "probability_percent",
    ],
    "flare_class": ["class"],
    "horizon_h": ["horizon", "hours", "horizon_hours", "horizon_days"],
    "alert": [],
    "harpnum": ["harp", "harp_number", "harp_id"],
    "noaa_ars": [name for name in REGION_NAMES if name != "noaa"],
    "series": [],
    "flags": [],
}
_LONGEST_HORIZON_H = 24 * 366
_ALERT_WORDS = {"1": 1, "1.0": 1, "true": 1, "yes": 1, "0": 0, "0.0": 0, "false": 0, "no": 0}
# How a table with one column a class names it.
_CLASS_COLUMNS = "{}plus {}_class {} {}_flare_probability {}_probability {}_prob prob_{} p_{}"


def read_forecasts(
    source: TableSource,
    *,
    flare_class: str | None = None,
    horizon_h: int | None = None,
    threshold: float | None = None,
    choices: Choices | None = None,
) -> pd.DataFrame:
    """Return `issue_time`, `series`, `harpnum`, `noaa_ars`, `flare_class`, `horizon_h`, `probability`, `alert`
    and `flags`, once for each row that has a probability. A row with no HARP and no region is the full disk.

    Parameters
    ----------
    flare_class, horizon_h : select these rows, or say what a table without such a column forecasts.
    threshold : alert from this probability on. By default the table's own alerts count, or else 0.5.
    """
    if threshold is not None and not 0 <= threshold <= 1:
        raise InputError(f"`threshold=` {threshold} is not a probability. Give one from 0 to 1.")
    flare_class = flare_class and parse_class(flare_class)
    table = _with_probability(with_window(read_table(source, COLUMNS, choices)), flare_class)
    table.require("issue_time", "probability")
    if not len(table):
        raise InputError(f"{table.name}: has a header but no forecasts. Export it again.")
    if flare_class is None:
        table.require("flare_class", remedy="Say which class is forecast, with `flare_class=`.")
    if horizon_h is None:
        table.require("horizon_h", remedy="Say how many hours are forecast, with `horizon_h=`.")
    times = table.times("issue_time")
    table = with_noaa_ars(table, times)
    unplaced = "noaa_ars" not in table and "noaa_ars" not in table.chosen
    defaults = {"flare_class": flare_class, "horizon_h": horizon_h, "harpnum": None, "noaa_ars": None}
    defaults |= {"series": "", "flags": ""}
    table = table.assign(**{name: value for name, value in defaults.items() if name not in table})
    rows = _rows(table, times, threshold)
    wanted = rows["probability"].notna()
    if flare_class is not None:
        wanted &= rows["flare_class"] == flare_class
    if horizon_h is not None:
        wanted &= rows["horizon_h"] == horizon_h
    if not wanted.any():
        held = rows.dropna(subset="probability")[["flare_class", "horizon_h"]].drop_duplicates().head(6)
        targets = ", ".join(f"{name} in {hours:g} h" for name, hours in held.to_numpy())
        raise InputError(
            f"{table.name}: no forecast to score. It holds {targets or 'no probability'}. "
            "Check `flare_class=` and `horizon_h=`."
        )
    if unplaced:
        check_full_disk(table.where(wanted), rows[wanted])
    rows = rows[wanted].drop_duplicates()
    check_rivals(table, rows)
    return rows.astype({"horizon_h": "int64", "alert": "int64"}).reset_index(drop=True)


def is_full_disk(rows: pd.DataFrame) -> pd.Series:
    """Mark the forecasts of the whole Sun: those with no HARP and no NOAA region."""
    return rows["harpnum"].isna() & (rows["noaa_ars"] == "")


def flagged(rows: pd.DataFrame, flag: str) -> pd.Series:
    """Read one flag back from the `flags` of a finished forecast table."""
    return rows["flags"].isin([flags for flags in rows["flags"].unique() if flag in flags.split()])


def _with_probability(table: Table, flare_class: str | None) -> Table:
    if "probability" in table or flare_class is None:
        return table
    column = table.find(*(name.format(flare_class) for name in _CLASS_COLUMNS.split()))
    return table.taking("probability", column) if column else table


def _rows(table: Table, times: pd.Series, threshold: float | None) -> pd.DataFrame:
    probability = _probability(table)
    rows = pd.DataFrame(
        {
            "issue_time": times,
            "series": table.text("series").str.lower().fillna(""),
            "harpnum": table.integers("harpnum"),
            "noaa_ars": region_lists(table, "noaa_ars", times),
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
    return rows


def _classes(text: pd.Series) -> pd.Series:
    """Read M, M1.0, M+ and >=M alike. What is no class becomes NaN."""
    spelt = {}
    for cell in text.dropna().unique():
        with suppress(InputError):
            spelt[cell] = parse_class(cell)
    return text.map(spelt).astype("str")


def _probability(table: Table) -> pd.Series:
    headed = bool(re.search("(?i)%|percent", table.header("probability")))
    marked = pd.Series(False, table.frame.index)
    if (values := table.plain_numbers("probability")) is None:
        text = table.text("probability")
        marked, values = (
            text.str.endswith("%"),
            table.assign(probability=text.str.rstrip("% ")).numbers("probability"),
        )
    if headed and not marked.any() and values.max() <= 1 and values.nunique() > 2:
        raise InputError(
            f"{table.name}: {table.header('probability')} never exceeds 1, so it could hold fractions or "
            "percentages. Correct the header, or write % in the cells."
        )
    # CCMC's Flare Scoreboard has -1 where there is no forecast.
    values = values.mask(marked | headed, values / 100).mask(values == -1)
    if (bad := (values < 0) | (values > 1)).any():
        table.refuse(
            "probability", bad, "is not between 0 and 1. Write a fraction, or add (%) to the header."
        )
    return values


def _alerts(table: Table, probability: pd.Series, threshold: float | None) -> pd.Series:
    if threshold is None and "alert" in table:
        return table.text("alert").str.lower().map(_ALERT_WORDS)
    return (probability >= (0.5 if threshold is None else threshold)).astype("int64")
