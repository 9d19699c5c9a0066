"""Read a table of flare forecasts, in Heliaster's columns or in anyone else's."""

import re
from contextlib import suppress

import numpy as np
import pandas as pd

from heliaster.errors import InputError, warn
from heliaster.flares.data.events.classes import parse_class
from heliaster.flares.data.noaa import REGION_NAMES, near_regions, region_lists, with_regions
from heliaster.tables import Columns, Table, choice

_WINDOWS = ("window", "prediction_window", "forecast_window", "valid", "forecast", "prediction")
_START_WORDS = ("start", "begin", "from", "start_time")
_END_WORDS = ("end", "to", "until", "end_time")

COLUMNS: Columns = {
    "window_start": [
        "start_window",
        "valid_date",
        "valid_time",
        *(f"{window}_{word}" for window in _WINDOWS for word in _START_WORDS),
    ],
    "window_end": ["end_window", *(f"{window}_{word}" for window in _WINDOWS for word in _END_WORDS)],
    "issue_time": [
        "issued",
        "issued_at",
        "issue_date",
        "time",
        "datetime",
        "timestamp",
        "date",
    ],
    "probability": [
        *("prob", "p", "forecast_probability", "flare_probability", "y_prob", "proba", "probability_percent")
    ],
    "flare_class": ["class"],
    "horizon_h": ["horizon", "hours", "horizon_hours", "horizon_days"],
    "alert": [],
    "harpnum": ["harp", "harp_number", "harp_id"],
    # In a table of several forecasters, a column called NOAA holds probabilities.
    "noaa_ars": [*(name for name in REGION_NAMES if name != "noaa"), "noaa_region_id"],
    "series": [],
    "flags": [],
    "in_training_span": [],
    "forecaster": ["model", "method", "model_name", "centre", "center", "agency", "provider"],
    "lead": ["lead_time", "lead_h", "lead_hours", "lead_day", "lead_days", "forecast_day", "days_ahead"],
}
CASE = ["issue_time", "series", "harpnum", "noaa_ars", "flare_class", "horizon_h"]
"""The columns that together say what is forecast: the window, the region and the flare class."""
MAX_REPEATED_SHARE = 0.2
"""If a larger share of rows repeats another row's `CASE`, the table must mix several forecasters or lead times."""

# How a table with one column for each class names that column. The Scoreboard's "M" excludes X flares, so
# "MPlus" comes first.
_CLASS_COLUMNS = (
    *("{}plus", "{}_class", "{}", "{}_flare_probability", "{}_probability", "{}_prob", "prob_{}", "p_{}"),
)
_OPTIONAL_COLUMNS = ("forecaster", "series", "harpnum", "noaa_ars", "flags", "in_training_span")
_POSITION_COLUMNS = ("lat", "lon", "latitude", "longitude", "location")
_CELLS_JUDGED = 1000
_LONGEST_HORIZON_H = 24 * 366
_ALERT_WORDS = {"1": 1, "1.0": 1, "true": 1, "yes": 1, "0": 0, "0.0": 0, "false": 0, "no": 0}
_HOUR = pd.Timedelta(hours=1)
_UNITS = dict.fromkeys(["h", "hr", "hrs", "hour", "hours"], "h") | dict.fromkeys(["d", "day", "days"], "d")


def columns_for(flare_class: str | None) -> Columns:
    """Return the accepted headers of a forecast table, with those for one class's probabilities, such as "MPlus"."""
    class_columns = [name.format(flare_class) for name in _CLASS_COLUMNS] if flare_class else []
    return {**COLUMNS, "probability": [*COLUMNS["probability"], *class_columns]}


def forecasts_in(
    table: Table, flare_class: str | None, horizon_h: int | None, threshold: float | None
) -> pd.DataFrame:
    """Convert one table to the columns of `read_forecasts`. `forecaster` is NaN where the table names none."""
    table = _with_window(table)
    table.require(
        "probability",
        remedy="If the table has a column of probabilities for each class, choose one with `flare_class=`. If it "
        "has a column for each forecaster, name those columns with `forecasters=`.",
    )
    if not len(table):
        raise InputError(
            f"{table.name}: the file has a header but no forecasts. Check that this is the right file."
        )
    if flare_class is None:
        table.require("flare_class", remedy="Say which class is forecast, with `flare_class=`.")
    if horizon_h is None:
        table.require(
            "horizon_h", remedy="Give the length of the forecast window in hours, with `horizon_h=`."
        )
    table = with_regions(table, "noaa_ars", table.frame["window_start"])
    if "harpnum" in table:
        table.require(
            "noaa_ars", remedy="Flare lists name NOAA regions and not HARPs, so add each HARP's NOAA numbers."
        )

    defaults = dict.fromkeys(_OPTIONAL_COLUMNS) | {"flare_class": flare_class, "horizon_h": horizon_h}
    absent_columns = {name: value for name, value in defaults.items() if name not in table}
    rows = _standard_rows(table.assign(**absent_columns), threshold)
    rows["lead"] = _lead_names(table, rows)
    rows["issued"] = table.frame["issue_time"]
    if "noaa_ars" not in table and "noaa_ars" not in table.chosen:
        _check_full_disk(table, rows.drop(columns="issued"))
    return rows


def _with_window(table: Table) -> Table:
    """Return the table with the columns `window_start` and `issue_time`, and `horizon_h` if the table gives it."""
    if "window_start" not in table:
        table = table.dated("issue_time")
        table.require("issue_time")
    issued = table.times("issue_time") if "issue_time" in table else None
    if "window_start" in table and ("window_start" in table.chosen or "issue_time" not in table.chosen):
        opens = table.times("window_start")
    else:
        opens = issued + _time_to_window(table)
    if "horizon_h" in table:
        table = table.assign(horizon_h=_hours(table, "horizon_h", "h"))
    elif "window_end" in table and "horizon_h" not in table.chosen:
        # A day's window is often written as ending at 23:59.
        table = table.assign(horizon_h=((table.times("window_end") - opens) / _HOUR).round())
    return table.assign(window_start=opens, issue_time=opens if issued is None else issued)


def _time_to_window(table: Table) -> pd.Series | pd.Timedelta:
    """Return the delay from `issue_time` to the start of the window, for a table that has no `window_start`.

    The delay is zero, unless the header calls the time an issue time and a column gives different lead times.
    """
    is_issue = {"issue", "issued"} & _header_words(table, "issue_time")
    if not is_issue or "lead" not in table or table.text("lead").nunique() < 2:
        return pd.Timedelta(0)
    hours = _hours(table, "lead", None)
    if hours.min() != 0:
        raise InputError(
            f"{table.name}: the column {table.header('lead')} does not say when each forecast window starts. "
            "That needs lead times in hours or days that count from 0. Add a column window_start, or name "
            f"that column with {choice('window_start')}."
        )
    return hours * _HOUR


def _hours(table: Table, column: str, usual_unit: str | None) -> pd.Series:
    """Read durations such as 24, "24 h" or "1d" as hours. A bare number has its header's unit, or `usual_unit`."""
    unit = next((_UNITS[word] for word in _header_words(table, column) if word in _UNITS), usual_unit)
    hours_in = {"h": 1.0, "d": 24.0, None: np.nan}
    if (numbers := table.plain_numbers(column)) is not None:
        return numbers * hours_in[unit]
    parts = table.text(column).str.lower().str.extract(rf"^(.*?) ?({'|'.join(_UNITS)})?$")
    numbers = table.assign(**{column: parts[0]}).numbers(column)
    cell_unit_hours = parts[1].map(_UNITS).map(hours_in)
    return numbers * cell_unit_hours.where(parts[1].notna(), hours_in[unit])


def _lead_names(table: Table, rows: pd.DataFrame) -> pd.Series:
    """Return each forecast's lead time as text, such as "24 h": the time from its issue to the start of its window."""
    if "lead" in table:
        return table.text("lead").str.removesuffix(".0").fillna("")
    window_start = rows["issue_time"]
    issued = table.frame["issue_time"][rows.index]
    hours = ((window_start - issued) / _HOUR).round().clip(lower=0).fillna(0)
    # A forecast for tomorrow is the same product whether it comes at 21:00 or at 22:00. So leads are counted in
    # whole windows, unless that would pool forecasts of the same case.
    whole_windows = hours // rows["horizon_h"] * rows["horizon_h"]
    pooled = (
        rows.assign(lead=whole_windows).duplicated(["forecaster", "lead", *CASE]).mean() > MAX_REPEATED_SHARE
    )
    return (hours if pooled else whole_windows).astype("int64").astype("str") + " h"


def _header_words(table: Table, column: str) -> set[str]:
    """Return the lower-case words, and any % sign, in a column's original header."""
    return set(re.findall("[a-z]+|%", table.header(column).lower()))


def _standard_rows(table: Table, threshold: float | None) -> pd.DataFrame:
    """Read and check the standard columns of a forecast table, leaving out the rows that have no probability."""
    times = table.frame["window_start"]
    probability = _probability(table)
    rows = pd.DataFrame(
        {
            "forecaster": table.text("forecaster"),
            "issue_time": times,
            "series": table.text("series").str.lower().fillna(""),
            "harpnum": table.integers("harpnum"),
            "noaa_ars": region_lists(table, "noaa_ars", times),
            "flare_class": _classes(table.text("flare_class")),
            "horizon_h": table.numbers("horizon_h"),
            "probability": probability,
            "alert": _alerts(table, probability, threshold),
            "flags": table.text("flags").fillna(""),
            "in_training_span": table.booleans("in_training_span"),
        }
    )
    checks = {
        "window_start": (times.dt.year.between(1970, 2200), "is not the time of a forecast."),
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
    """Return flare classes in their standard spelling, such as M for M1.0, M+ or >=M. Other cells become NaN."""
    classes = {}
    for cell in text.dropna().unique():
        with suppress(InputError):
            classes[cell] = parse_class(cell)
    return text.map(classes).astype("str")


def _probability(table: Table) -> pd.Series:
    """Read the probabilities as fractions. A percentage needs % in its cell, or % or "percent" in its header."""
    percent_header = bool({"%", "percent", "percentage"} & _header_words(table, "probability"))
    percent_cells = pd.Series(False, table.frame.index)
    if (values := table.plain_numbers("probability")) is None:
        text = table.text("probability")
        percent_cells = text.str.endswith("%")
        values = table.assign(probability=text.str.rstrip("% ")).numbers("probability")
    if percent_header and not percent_cells.any() and values.max() <= 1 and values.nunique() > 2:
        raise InputError(
            f"{table.name}: the header {table.header('probability')} says percent, but the column never "
            "exceeds 1, so it could hold fractions or percentages. Correct the header if they are fractions, "
            "or write % in the cells."
        )
    values = values.mask(percent_cells | percent_header, values / 100)
    # One negative value, such as the Scoreboard's -1, stands for no forecast.
    if values[values < 0].nunique() == 1:
        values = values.mask(values < 0)
    # The Scoreboard's MPlus is the sum of a forecaster's M and X, which can pass 1.
    if table.header("probability") in ("CPlus", "MPlus") and 1 < values.max() <= 2:
        warn(
            f"{table.name}: {(values > 1).sum():,} values of {table.header('probability')} above 1 are taken "
            "as 1. The Flare Scoreboard adds up the probabilities of several classes, and their sum can "
            "exceed 1."
        )
        values = values.clip(upper=1)
    if (bad := (values < 0) | (values > 1)).any():
        table.refuse(
            "probability", bad, "is not between 0 and 1. Write a fraction, or add (%) to the header."
        )
    return values


def _alerts(table: Table, probability: pd.Series, threshold: float | None) -> pd.Series:
    """Return 1 for each alert and 0 otherwise: by `threshold`, or else the table's `alert` column, or else from 0.5."""
    if threshold is None and "alert" in table:
        return table.text("alert").str.lower().map(_ALERT_WORDS)
    return (probability >= (0.5 if threshold is None else threshold)).astype("int64")


def _check_full_disk(table: Table, rows: pd.DataFrame) -> None:
    """Refuse a table that has no column of NOAA regions but looks like forecasts of single regions.

    Without this check, such forecasts would be scored against the flares of the whole Sun.
    """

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
    elif distinct_rows.duplicated(["forecaster", "lead", *CASE]).any():
        sign = "has several forecasts for one issue time"
    else:
        return
    raise InputError(
        f"{table.name}: the table {sign}, as forecasts of single regions do, but no column of NOAA "
        f"regions.{table.offer('noaa_ars')} If all its rows are full-disk forecasts, give "
        f"{choice('noaa_ars', repr(''))}."
    )
