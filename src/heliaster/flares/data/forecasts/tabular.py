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
MOST_REPEATS = 0.2
"""Where a larger share of rows forecasts a case again, the table pools several kinds of forecast."""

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
    """Return the `COLUMNS`, with the names that a table gives to its column of that class's probabilities."""
    class_columns = [name.format(flare_class) for name in _CLASS_COLUMNS] if flare_class else []
    return {**COLUMNS, "probability": [*COLUMNS["probability"], *class_columns]}


def forecasts_in(
    table: Table, flare_class: str | None, horizon_h: int | None, threshold: float | None
) -> pd.DataFrame:
    """Return the columns of `read_forecasts` for one table. `forecaster` is NaN where the table names none."""
    table = _with_window(table)
    table.require(
        "probability",
        remedy="For a column of each class, give `flare_class=`, and for one of each forecaster, `forecasters=`.",
    )
    if not len(table):
        raise InputError(f"{table.name}: has a header but no forecasts. Export it again.")
    if flare_class is None:
        table.require("flare_class", remedy="Say which class is forecast, with `flare_class=`.")
    if horizon_h is None:
        table.require("horizon_h", remedy="Say how many hours are forecast, with `horizon_h=`.")
    table = with_regions(table, "noaa_ars", table.frame["window_start"])
    if "harpnum" in table:
        table.require("noaa_ars", remedy="Flares are assigned by NOAA region, so add it.")

    defaults = dict.fromkeys(_OPTIONAL_COLUMNS) | {"flare_class": flare_class, "horizon_h": horizon_h}
    rows = _rows(
        table.assign(**{name: value for name, value in defaults.items() if name not in table}), threshold
    )
    rows["lead"] = _lead_names(table, rows)
    rows["issued"] = table.frame["issue_time"]
    if "noaa_ars" not in table and "noaa_ars" not in table.chosen:
        _check_full_disk(table, rows.drop(columns="issued"))
    return rows


def _with_window(table: Table) -> Table:
    """Give every row its `window_start` and, where the table tells them, its `issue_time` and `horizon_h`."""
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
    """Return the time from a table's only time to the start of its window.

    That is none, unless the time is called the time of issue and has leads beside it.
    """
    is_issue = {"issue", "issued"} & _header_words(table, "issue_time")
    if not is_issue or "lead" not in table or table.text("lead").nunique() < 2:
        return pd.Timedelta(0)
    hours = _hours(table, "lead", None)
    if hours.min() != 0:
        raise InputError(
            f"{table.name}: {table.header('lead')} does not say when each window opens, which takes hours or days "
            f"that count from 0. Add a column window_start, or name one with {choice('window_start')}."
        )
    return hours * _HOUR


def _hours(table: Table, column: str, usual_unit: str | None) -> pd.Series:
    """Read durations such as 24, "24 h" or "1d". A bare number has the unit of its header, or else `usual_unit`."""
    unit = next((_UNITS[word] for word in _header_words(table, column) if word in _UNITS), usual_unit)
    hours_in = {"h": 1.0, "d": 24.0, None: np.nan}
    if (numbers := table.plain_numbers(column)) is not None:
        return numbers * hours_in[unit]
    parts = table.text(column).str.lower().str.extract(rf"^(.*?) ?({'|'.join(_UNITS)})?$")
    numbers = table.assign(**{column: parts[0]}).numbers(column)
    return numbers * parts[1].map(_UNITS).map(hours_in).where(parts[1].notna(), hours_in[unit])


def _lead_names(table: Table, rows: pd.DataFrame) -> pd.Series:
    """Name how far ahead of its window each forecast was issued, such as "24 h"."""
    if "lead" in table:
        return table.text("lead").str.removesuffix(".0").fillna("")
    hours = (
        ((rows["issue_time"] - table.frame["issue_time"][rows.index]) / _HOUR).round().clip(lower=0).fillna(0)
    )
    # A forecast for tomorrow is the same product whether it comes at 21:00 or at 22:00. So leads are counted in
    # whole windows, unless that would pool forecasts of the same case.
    whole_windows = hours // rows["horizon_h"] * rows["horizon_h"]
    pooled = rows.assign(lead=whole_windows).duplicated(["forecaster", "lead", *CASE]).mean() > MOST_REPEATS
    return (hours if pooled else whole_windows).astype("int64").astype("str") + " h"


def _header_words(table: Table, column: str) -> set[str]:
    return set(re.findall("[a-z]+|%", table.header(column).lower()))


def _rows(table: Table, threshold: float | None) -> pd.DataFrame:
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
    values = values.mask(percent_cells | percent_header, values / 100)
    # One negative value, such as the Scoreboard's -1, stands for no forecast.
    if values[values < 0].nunique() == 1:
        values = values.mask(values < 0)
    # The Scoreboard's MPlus is the sum of a forecaster's M and X, which can pass 1.
    if table.header("probability") in ("CPlus", "MPlus") and 1 < values.max() <= 2:
        warn(
            f"{table.name}: {(values > 1).sum():,} values of {table.header('probability')} above 1 are taken as 1."
        )
        values = values.clip(upper=1)
    if (bad := (values < 0) | (values > 1)).any():
        table.refuse(
            "probability", bad, "is not between 0 and 1. Write a fraction, or add (%) to the header."
        )
    return values


def _alerts(table: Table, probability: pd.Series, threshold: float | None) -> pd.Series:
    if threshold is None and "alert" in table:
        return table.text("alert").str.lower().map(_ALERT_WORDS)
    return (probability >= (0.5 if threshold is None else threshold)).astype("int64")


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
    elif distinct_rows.duplicated(["forecaster", "lead", *CASE]).any():
        sign = "has several forecasts for one issue time"
    else:
        return
    raise InputError(
        f"{table.name}: {sign}, but no column of NOAA regions.{table.offer('noaa_ars')} If all its rows are of "
        f"the full disk, give {choice('noaa_ars', repr(''))}."
    )
