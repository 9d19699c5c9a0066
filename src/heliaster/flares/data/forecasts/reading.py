"""Read flare forecasts from any mix of tables, Scoreboard messages and SWPC's feeds."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from heliaster.core.files import TABLE_SUFFIXES
from heliaster.errors import InputError, warn
from heliaster.flares.data.events.classes import parse_class
from heliaster.flares.data.forecasts import swpc
from heliaster.flares.data.forecasts.scoreboard import read_scoreboard
from heliaster.flares.data.forecasts.tabular import CASE, COLUMNS, MOST_REPEATS, columns_for, forecasts_in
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
    """Return one row for each forecast.

    Parameters
    ----------
    sources : tables, Scoreboard XML, SWPC's JSON, or folders of them. A source that names no forecaster is called
        by its key in a mapping, or by the name of its file or folder.
    flare_class, horizon_h : select these rows, or say what a table without such a column forecasts.
    forecasters : select these forecasters, in this order. In a table with one column of probabilities for each
        forecaster, they are those columns.
    threshold : alert from this probability on. By default the table's own alerts count, or else 0.5.
    with_issued : add the column `issued`, the time of issue. In a table that has none, it is when the window opens.

    Returns
    -------
    `forecaster`, `lead` (such as "24 h", the time from the issue to the window), `issue_time` (when the window
    opens), `series`, `harpnum`, `noaa_ars`, `flare_class`, `horizon_h`, `probability`, `alert`, `flags` and
    `in_training_span`. A row with no HARP and no region is of the full disk.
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
    """Mark the forecasts of the whole Sun, which have no HARP and no NOAA region."""
    return rows["harpnum"].isna() & (rows["noaa_ars"] == "")


def flagged(rows: pd.DataFrame, flag: str) -> pd.Series:
    """Read one flag back from the `flags` of a finished forecast table."""
    return rows["flags"].isin([flags for flags in rows["flags"].unique() if flag in flags.split()])


def _named(sources: Sources | Mapping[str, Sources]) -> Mapping[str, Sources]:
    """Give each source the name that its forecaster has, if the source itself names none."""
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
    """Bring each file of a source into the usual `COLUMNS`, with one column of probabilities."""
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
    """Take the probabilities from a forecaster's own column."""
    table = table.assign(probability=table.frame[column], forecaster=column)
    return replace(table, headers=table.headers | {"probability": column})


def _selected(
    rows: pd.DataFrame, flare_class: str | None, horizon_h: int | None, forecasters: Sequence[str], where: str
) -> pd.DataFrame:
    """Keep the forecasts of that class, that horizon and those forecasters, where they are given."""
    selected = rows if flare_class is None else rows[rows["flare_class"] == flare_class]
    selected = selected if horizon_h is None else selected[selected["horizon_h"] == horizon_h]
    if selected.empty:
        held = rows[["flare_class", "horizon_h"]].drop_duplicates().head(6)
        targets = ", ".join(f"{letter} in {hours:g} h" for letter, hours in held.to_numpy())
        raise InputError(
            f"{where}: no forecast to score. It holds {targets or 'no probability'}. "
            "Check `flare_class=` and `horizon_h=`."
        )
    present = selected["forecaster"].unique().tolist()
    if absent := [name for name in forecasters if name not in present]:
        raise InputError(f"{where}: no forecaster {absent[0]}. Choose among {', '.join(present[:20])}.")
    return pd.concat(
        selected[selected["forecaster"] == name] for name in dict.fromkeys(forecasters or present)
    )


def _check_repeats(rows: pd.DataFrame, where: str) -> None:
    """Refuse a table that pools several forecasters or leads, because no column tells them apart."""
    repeats = rows.filter(["forecaster", "lead", "issued", *CASE]).duplicated().sum()
    if repeats > MOST_REPEATS * len(rows):
        raise InputError(
            f"{where}: {repeats:,} rows forecast a case again with another probability. Name the column that tells "
            "them apart, with `columns={'forecaster': NAME}`, or likewise for lead, flare_class or noaa_ars."
        )
    if repeats:
        warn(f"{where}: {repeats:,} rows forecast a case again with another probability, and each is scored.")
