"""Read a table of flare forecasts, Heliaster's or anyone's."""

import re
from contextlib import suppress

import pandas as pd

from heliaster.errors import InputError, warn
from heliaster.flares.data.events.classes import parse_class
from heliaster.flares.data.noaa import REGION_NAMES, near_regions, region_lists, with_regions
from heliaster.tables import Choices, Columns, Table, TableSource, choice, read_table

_WINDOWS = ("window", "prediction_window", "forecast_window", "valid", "forecast", "prediction")
_START_WORDS = ("start", "begin", "from", "start_time")
_END_WORDS = ("end", "to", "until", "end_time")

COLUMNS: Columns = {
    "window_start": ["start_window", *(f"{window}_{word}" for window in _WINDOWS for word in _START_WORDS)],
    "window_end": ["end_window", *(f"{window}_{word}" for window in _WINDOWS for word in _END_WORDS)],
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
        *("prob", "p", "forecast_probability", "flare_probability", "y_prob", "proba", "probability_percent")
    ],
    "flare_class": ["class"],
    "horizon_h": ["horizon", "hours", "horizon_hours", "horizon_days"],
    "alert": [],
    "harpnum": ["harp", "harp_number", "harp_id"],
    # In a table of several forecasters, a column called NOAA holds probabilities.
    "noaa_ars": [name for name in REGION_NAMES if name != "noaa"],
    "series": [],
    "flags": [],
}
CASE = ["issue_time", "series", "harpnum", "noaa_ars", "flare_class", "horizon_h"]

# How a table with one column for each class names that column. The Scoreboard's "M" excludes X flares, so
# "MPlus" comes first.
_CLASS_COLUMNS = (
    *("{}plus", "{}_class", "{}", "{}_flare_probability", "{}_probability", "{}_prob", "prob_{}", "p_{}"),
)
_POSITION_COLUMNS = ("lat", "lon", "latitude", "longitude", "location")
_CELLS_JUDGED = 1000
_LONGEST_HORIZON_H = 24 * 366
_ALERT_WORDS = {"1": 1, "1.0": 1, "true": 1, "yes": 1, "0": 0, "0.0": 0, "false": 0, "no": 0}
_NO_FORECAST = -1  # as CCMC's Flare Scoreboard writes it


def read_forecasts(
    source: TableSource,
    *,
    flare_class: str | None = None,
    horizon_h: int | None = None,
    threshold: float | None = None,
    choices: Choices | None = None,
) -> pd.DataFrame:
    """Return one row for each forecast in a table.

    Parameters
    ----------
    flare_class, horizon_h : select these rows, or say what a table without such a column forecasts.
    threshold : alert from this probability on. By default the table's own alerts count, or else 0.5.

    Returns
    -------
    `issue_time` (when the window opens), `series`, `harpnum`, `noaa_ars`, `flare_class`, `horizon_h`,
    `probability`, `alert` and `flags`. A row with no HARP and no region is of the full disk.
    """
    if threshold is not None and not 0 <= threshold <= 1:
        raise InputError(f"`threshold=` {threshold} is not a probability. Give one from 0 to 1.")
    flare_class = flare_class and parse_class(flare_class)
    class_columns = [name.format(flare_class) for name in _CLASS_COLUMNS] if flare_class else []
    columns = {**COLUMNS, "probability": [*COLUMNS["probability"], *class_columns]}
    table = _with_window(read_table(source, columns, choices))
    table.require("probability")
    if not len(table):
        raise InputError(f"{table.name}: has a header but no forecasts. Export it again.")
    if flare_class is None:
        table.require("flare_class", remedy="Say which class is forecast, with `flare_class=`.")
    if horizon_h is None:
        table.require("horizon_h", remedy="Say how many hours are forecast, with `horizon_h=`.")
    table = with_regions(table, "noaa_ars", table.frame["issue_time"])
    if "harpnum" in table:
        table.require("noaa_ars", remedy="Flares are assigned by NOAA region, so add it.")

    defaults = {"flare_class": flare_class, "horizon_h": horizon_h, "harpnum": None, "noaa_ars": None}
    defaults |= {"series": "", "flags": ""}
    rows = _rows(
        table.assign(**{name: value for name, value in defaults.items() if name not in table}), threshold
    )
    rows = _selected(rows, flare_class, horizon_h, table.name)
    if "noaa_ars" not in table and "noaa_ars" not in table.chosen:
        _check_full_disk(table, rows)
    rows = rows.drop_duplicates()
    _check_rivals(table, rows)
    return rows.astype({"horizon_h": "int64", "alert": "int64"}).reset_index(drop=True)


def is_full_disk(rows: pd.DataFrame) -> pd.Series:
    """Mark the forecasts of the whole Sun, which have no HARP and no NOAA region."""
    return rows["harpnum"].isna() & (rows["noaa_ars"] == "")


def flagged(rows: pd.DataFrame, flag: str) -> pd.Series:
    """Read one flag back from the `flags` of a finished forecast table."""
    return rows["flags"].isin([flags for flags in rows["flags"].unique() if flag in flags.split()])


def _with_window(table: Table) -> Table:
    """Make `issue_time` the time at which the window opens, and `horizon_h` its length in hours."""
    if "window_start" in table and "issue_time" not in table.chosen:
        opens = table.times("window_start")
    else:
        table = table.dated("issue_time")
        table.require("issue_time")
        opens = table.times("issue_time")
    if "horizon_h" in table:
        table = table.assign(horizon_h=_hours(table))
    elif "window_end" in table and "horizon_h" not in table.chosen:
        # A day's window is often written as ending at 23:59.
        table = table.assign(horizon_h=((table.times("window_end") - opens) / pd.Timedelta(hours=1)).round())
    return table.assign(issue_time=opens)


def _hours(table: Table) -> pd.Series:
    """Read a horizon such as 24, "24 h" or "1d". A bare number is in hours, unless the header says days."""
    usual_unit = "d" if {"day", "days"} & _header_words(table, "horizon_h") else "h"
    hours_in = {"h": 1, "d": 24}
    if (numbers := table.plain_numbers("horizon_h")) is not None:
        return numbers * hours_in[usual_unit]
    parts = table.text("horizon_h").str.lower().str.extract(r"^(.*?) ?(?:(h|d)(?:rs?|ours?|ays?)?)?$")
    numbers = table.assign(horizon_h=parts[0]).numbers("horizon_h")
    return numbers * parts[1].fillna(usual_unit).map(hours_in)


def _header_words(table: Table, column: str) -> set[str]:
    return set(re.findall("[a-z]+|%", table.header(column).lower()))


def _rows(table: Table, threshold: float | None) -> pd.DataFrame:
    times = table.frame["issue_time"]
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
    checks = {
        "issue_time": (times.dt.year.between(1970, 2200), "is not an issue time."),
        "flare_class": (rows["flare_class"].notna(), "is not a class from C1 to X10."),
        "horizon_h": (
            rows["horizon_h"].isin(range(1, _LONGEST_HORIZON_H)),
            "is not a whole number of hours.",
        ),
        "alert": (rows["alert"].notna(), "is not 0 or 1."),
    }
    for column, (good, problem) in checks.items():
        if (bad := ~good & probability.notna()).any():
            table.refuse(column, bad, f"{problem} Correct it.")
    return rows.dropna(subset="probability")


def _classes(text: pd.Series) -> pd.Series:
    """Read M, M1.0, M+ and >=M alike. A cell that is no class becomes NaN."""
    classes = {}
    for cell in text.dropna().unique():
        with suppress(InputError):
            classes[cell] = parse_class(cell)
    return text.map(classes).astype("str")


def _probability(table: Table) -> pd.Series:
    """Return fractions. A percentage has the sign % in its cell, or % or "percent" in its header."""
    percent_header = bool({"%", "percent", "percentage"} & _header_words(table, "probability"))
    percent_cells = pd.Series(False, table.frame.index)
    if (values := table.plain_numbers("probability")) is None:
        text = table.text("probability")
        percent_cells = text.str.endswith("%")
        values = table.assign(probability=text.str.rstrip("% ")).numbers("probability")
    if percent_header and not percent_cells.any() and values.max() <= 1 and values.nunique() > 2:
        raise InputError(
            f"{table.name}: {table.header('probability')} never exceeds 1, so it could hold fractions or "
            "percentages. Correct the header, or write % in the cells."
        )
    values = values.mask(percent_cells | percent_header, values / 100).mask(values == _NO_FORECAST)
    if (bad := (values < 0) | (values > 1)).any():
        table.refuse(
            "probability", bad, "is not between 0 and 1. Write a fraction, or add (%) to the header."
        )
    return values


def _alerts(table: Table, probability: pd.Series, threshold: float | None) -> pd.Series:
    if threshold is None and "alert" in table:
        return table.text("alert").str.lower().map(_ALERT_WORDS)
    return (probability >= (0.5 if threshold is None else threshold)).astype("int64")


def _selected(rows: pd.DataFrame, flare_class: str | None, horizon_h: int | None, name: str) -> pd.DataFrame:
    """Keep the forecasts of that class and horizon, where those are given."""
    selected = rows if flare_class is None else rows[rows["flare_class"] == flare_class]
    selected = selected if horizon_h is None else selected[selected["horizon_h"] == horizon_h]
    if selected.empty:
        held = rows[["flare_class", "horizon_h"]].drop_duplicates().head(6)
        targets = ", ".join(f"{letter} in {hours:g} h" for letter, hours in held.to_numpy())
        raise InputError(
            f"{name}: no forecast to score. It holds {targets or 'no probability'}. "
            "Check `flare_class=` and `horizon_h=`."
        )
    return selected


def _check_full_disk(table: Table, rows: pd.DataFrame) -> None:
    """Refuse a table with no column of regions, if its forecasts may be of regions all the same."""

    def has_region_numbers(column: str) -> bool:
        cells = table.text(column)[rows.index].dropna().head(_CELLS_JUDGED)
        return near_regions(cells, rows["issue_time"]) or cells.str.fullmatch(r"\D*1\d{4}").mean() > 0.5

    numbered = [
        column for column in table.frame if column not in table.headers and has_region_numbers(column)
    ]
    distinct_rows = rows.join(table.frame[table.unused].astype("str").add_prefix("_")).drop_duplicates()
    if numbered:
        sign = f"has numbers like NOAA's in the column {numbered[0]!r}"
    elif position := table.find(*_POSITION_COLUMNS):
        sign = f"has the column {position!r}"
    elif distinct_rows.duplicated(CASE).any():
        sign = "has several forecasts for one issue time"
    else:
        return
    raise InputError(
        f"{table.name}: {sign}, but no column of NOAA regions.{table.offer('noaa_ars')} If all its rows are of "
        f"the full disk, give {choice('noaa_ars', repr(''))}."
    )


def _check_rivals(table: Table, rows: pd.DataFrame) -> None:
    """Refuse the rows of several forecasters or lead times, which would be scored as one."""
    repeats = rows.duplicated(CASE).sum()
    if repeats > len(rows) / 5 and "noaa_ars" not in table.chosen:
        raise InputError(
            f"{table.name}: {repeats:,} rows forecast a case again. Keep the rows of one forecaster and one lead time."
        )
    if repeats:
        warn(
            f"{table.name}: {repeats:,} rows forecast a case again with another probability, and each is scored."
        )
