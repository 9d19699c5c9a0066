"""Read flare forecasts from any mix of tables, Scoreboard messages and SWPC's feeds."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from heliaster.core.files import TABLE_SUFFIXES
from heliaster.core.wording import counted
from heliaster.errors import InputError, warn
from heliaster.flares.data.events.classes import parse_class
from heliaster.flares.data.forecasts import swpc
from heliaster.flares.data.forecasts.scoreboard import read_scoreboard
from heliaster.flares.data.forecasts.tabular import (
    CASE,
    COLUMNS,
    MAX_REPEATED_SHARE,
    columns_for,
    forecasts_in,
)
from heliaster.flares.data.sources import Sources, each_source
from heliaster.tables import Choices, Table, read_table

ONLY_FORECASTER = "forecast"
"""The name of the forecaster when there is only one, and the user has not named it."""


def read_forecasts(
    sources: Sources | Mapping[str, Sources],
    *,
    flare_class: str | None = None,
    horizon_h: int | None = None,
    forecasters: Sequence[str] = (),
    threshold: float | None = None,
    choices: Choices | None = None,
    with_issued: bool = False,
) -> pd.DataFrame:
    """Read issued flare forecasts into one table, with a row for each forecast.

    Parameters
    ----------
    sources
        Tables, Flare Scoreboard XML files, SWPC's JSON feeds, or folders of these. If a source does not name its
        forecaster, the forecaster is called by the source's key in a mapping, or by its file or folder name.
    flare_class, horizon_h
        Keep only the forecasts of this class and this window length in hours. For a table that has no such
        column, they say what the table forecasts.
    forecasters
        Keep only these forecasters, in this order. In a table with one column of probabilities for each
        forecaster, these are the names of the columns.
    threshold
        The probability from which a forecast counts as an alert. By default the table's own `alert` column is
        used, or else 0.5.
    choices
        The user's choices of columns, time zone and time format.
    with_issued
        Whether to add the column `issued`, the time at which each forecast was made. If the table does not give
        that time, it is the start of the forecast window.

    Returns
    -------
    pandas.DataFrame
        The columns `forecaster`, `lead` (the time from issue to the start of the window, such as "24 h"),
        `issue_time` (the start of the window), `series`, `harpnum`, `noaa_ars`, `flare_class`, `horizon_h`,
        `probability`, `alert`, `flags` and `in_training_span`. A row with no HARP and no region is a full-disk
        forecast.
    """
    if threshold is not None and not 0 <= threshold <= 1:
        raise InputError(f"`threshold=` {threshold} is not a probability. Give one from 0 to 1.")
    flare_class = flare_class and parse_class(flare_class)
    named = _named(sources)
    parts = []
    for name, source in named.items():
        for table in _tables(source, flare_class, forecasters, choices or Choices()):
            rows = forecasts_in(table, flare_class, horizon_h, threshold)
            rows = rows if with_issued else rows.drop(columns="issued")
            parts.append(rows.fillna({"forecaster": name}))
    where = table.name if len(named) == 1 else "The forecasts"
    rows = _selected(pd.concat(parts).drop_duplicates(), flare_class, horizon_h, forecasters, where)
    _check_repeats(rows, where)
    if rows["forecaster"].nunique() == 1 and not (forecasters or isinstance(sources, Mapping)):
        rows["forecaster"] = ONLY_FORECASTER
    return rows.astype({"horizon_h": "int64", "alert": "int64"}).reset_index(drop=True)


def is_full_disk(rows: pd.DataFrame) -> pd.Series:
    """Return True for each forecast of the whole Sun, which is a row with no HARP and no NOAA region."""
    return rows["harpnum"].isna() & (rows["noaa_ars"] == "")


def flagged(rows: pd.DataFrame, flag: str) -> pd.Series:
    """Return True for each row of a forecast table whose `flags` include `flag`."""
    cells_with_flag = [flags for flags in rows["flags"].unique() if flag in flags.split()]
    return rows["flags"].isin(cells_with_flag)


def _named(sources: Sources | Mapping[str, Sources]) -> Mapping[str, Sources]:
    """Return the sources by name. The name stands for the forecaster if the source itself names none."""
    if isinstance(sources, Mapping):
        return sources
    if isinstance(sources, str | os.PathLike | pd.DataFrame) or len(sources) < 2:
        return {ONLY_FORECASTER: sources}
    paths = [
        Path(f"table {place}" if isinstance(source, pd.DataFrame) else source)
        for place, source in enumerate(sources, 1)
    ]
    stems = [path.stem for path in paths]
    names = stems if len(set(stems)) == len(stems) else list(map(str, paths))
    return dict(zip(names, sources, strict=True))


def _tables(
    source: Sources, flare_class: str | None, forecasters: Sequence[str], choices: Choices
) -> list[Table]:
    """Read the files of one source as tables with the standard `COLUMNS`, each with one column of probabilities."""
    files = each_source(source, (*TABLE_SUFFIXES, ".xml"))
    messages = [file for file in files if isinstance(file, Path) and file.suffix.lower() == ".xml"]
    tables = [read_table(read_scoreboard(messages), COLUMNS)] if messages else []
    for file in files:
        if isinstance(file, Path) and file in messages:
            continue
        table = read_table(file, columns_for(flare_class), choices)
        if (feed := swpc.feed_forecasts(table)) is not None:
            tables.append(read_table(feed, COLUMNS))
        elif "probability" not in table and (own := [name for name in forecasters if name in table]):
            tables += [_of_one_forecaster(table, name) for name in own]
        else:
            tables.append(table)
    return tables


def _of_one_forecaster(table: Table, column: str) -> Table:
    """Return one forecaster's part of a table that has a column of probabilities for each forecaster."""
    table = table.assign(probability=table.frame[column], forecaster=column)
    return replace(table, headers=table.headers | {"probability": column})


def _selected(
    rows: pd.DataFrame, flare_class: str | None, horizon_h: int | None, forecasters: Sequence[str], where: str
) -> pd.DataFrame:
    """Keep the forecasts of the class, horizon and forecasters that the user asked for, and refuse an empty result."""
    selected = rows if flare_class is None else rows[rows["flare_class"] == flare_class]
    selected = selected if horizon_h is None else selected[selected["horizon_h"] == horizon_h]
    if selected.empty:
        held = rows[["flare_class", "horizon_h"]].drop_duplicates().head(6)
        targets = ", ".join(f"{letter} in {hours:g} h" for letter, hours in held.to_numpy())
        raise InputError(
            f"{where}: there is no forecast to score. The input holds {targets or 'no probability'}. Check "
            "`flare_class=` and `horizon_h=`."
        )
    present = selected["forecaster"].unique().tolist()
    if absent := [name for name in forecasters if name not in present]:
        raise InputError(
            f"{where}: there is no forecaster {absent[0]}. Choose among {', '.join(present[:20])}."
        )
    return pd.concat(
        selected[selected["forecaster"] == name] for name in dict.fromkeys(forecasters or present)
    )


def _check_repeats(rows: pd.DataFrame, where: str) -> None:
    """Warn of several forecasts for the same time, region and class, and refuse a table that has many.

    Many repeats mean that the table mixes forecasters or lead times with no column to tell them apart.
    """
    repeats = rows.filter(["forecaster", "lead", "issued", *CASE]).duplicated().sum()
    if repeats > MAX_REPEATED_SHARE * len(rows):
        raise InputError(
            f"{where}: {repeats:,} rows repeat the time, region and class of another row with a different "
            f"probability. Name the column that tells the rows apart, with `columns={{'forecaster': NAME}}`, "
            "or likewise for lead, flare_class or noaa_ars."
        )
    if repeats:
        warn(
            f"{where}: found {counted(repeats, 'row')} with the time, region and class of another row but a "
            "different probability. Every row is scored."
        )
