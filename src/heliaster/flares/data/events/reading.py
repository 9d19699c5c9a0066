"""Read flare lists of any format and merge them."""

from dataclasses import replace
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd

from heliaster.core.progress import input_notes
from heliaster.errors import InputError, warn
from heliaster.flares.data.events import native
from heliaster.flares.data.events.classes import LISTED, MODERN, PRE_2020, reaches
from heliaster.flares.data.events.flare_list import FlareList, join_spans
from heliaster.flares.data.events.native import Span
from heliaster.flares.data.events.tabular import COLUMNS, standard_flares
from heliaster.flares.data.sources import Sources, each_source, source_content
from heliaster.tables import (
    Choices,
    ColumnChoices,
    PerFile,
    Table,
    TimeLike,
    iso,
    parse_table,
    parse_time,
    read_table,
    reading_choices,
)

EventSources: TypeAlias = Sources | FlareList

_SAME_PEAK = pd.Timedelta(minutes=2)


def read_events(
    sources: EventSources,
    *,
    reprocessed: bool = False,
    covers: tuple[TimeLike, TimeLike] | None = None,
    columns: ColumnChoices = None,
    timezone: PerFile = None,
    time_format: PerFile = None,
) -> FlareList:
    """Read NGDC reports, SWPC daily files or JSON, HEK and SSW exports, plain tables, or folders or tars of them.

    A flare that is listed twice is kept once. Where lists disagree, the one given first wins.

    Parameters
    ----------
    reprocessed : the classes are on today's scale throughout, as in NCEI's science-quality lists.
    covers : the first and last time for which the list is known to be complete.
    columns : a table's own column for a role, such as {"noaa_ar": "AR number"}.
    timezone, time_format : the zone and the spelling of a table's times, such as "Asia/Tokyo" and "%d/%m/%Y %H:%M".

    Examples
    --------
    >>> flares = read_events(pd.DataFrame({"start": ["2017-09-06 11:53"], "class": ["X9.3"], "region": [2673]}))
    >>> flares.table[["goes_class", "noaa_ar", "scale", "flux"]]
      goes_class  noaa_ar     scale      flux
    0       X9.3    12673  pre-2020  0.001329
    """
    with reading_choices(columns, timezone, time_format) as choices:
        # An empty list for a stated period is a quiet Sun, and no mistake.
        stated = covers is not None
        flares = (
            sources
            if isinstance(sources, FlareList)
            else _merged(each_source(sources), reprocessed, stated, choices)
        )
    if reprocessed:
        flares = replace(flares, table=flares.table.assign(scale=MODERN, flux=flares.flux(LISTED)))
    if covers:
        span = np.array([[parse_time(end, "`covers=`") for end in covers]], "datetime64[us]")
        if span[0, 0] > span[0, 1]:
            raise InputError(f"`covers=` ends at {iso(span[0, 1])}, before it starts. Swap its times.")
        flares = replace(flares, stated=join_spans(np.r_[flares.stated, span]), unstated=flares.unstated[:0])
    return flares


def _merged(
    inputs: list[Path | pd.DataFrame], reprocessed: bool, may_be_empty: bool, choices: Choices
) -> FlareList:
    parts: list[pd.DataFrame] = []
    stated, unstated = [], []
    for source in inputs:
        table, spans = _read(source, choices)
        if table.frame.columns.empty:  # as of an empty JSON list
            table = Table(table.name, pd.DataFrame(columns=["start", "goes_class"], dtype="str"))
        flares = standard_flares(table, reprocessed)
        parts.append(flares.assign(source=len(parts)))
        stated += spans
        unstated.append(flares["start"].to_numpy()[: 0 if spans else None])
    name = "the flare table" if isinstance(inputs[0], pd.DataFrame) else str(inputs[0])
    name += f" and {len(inputs) - 1} more" if len(inputs) > 1 else ""
    listed = pd.concat(parts, ignore_index=True)
    periods = join_spans(np.array(stated, dtype="datetime64[us]").reshape(-1, 2))
    merged = FlareList(_without_repeats(listed), periods, np.unique(np.concatenate(unstated)), name)
    if len(merged) or not may_be_empty:
        _report(merged, repeats=len(listed) - len(merged))
    return merged


def _read(source: Path | pd.DataFrame, choices: Choices) -> tuple[Table, list[Span]]:
    text = source_content(source)
    if isinstance(text, pd.DataFrame):
        return read_table(text, COLUMNS, choices), []
    name = str(source)
    if native.is_swpc_daily(text):
        return native.parse_swpc_daily(text, name)
    return native.parse_ngdc(text, name) if native.is_ngdc(text) else parse_table(
        text, name, COLUMNS, choices
    ), []


def _without_repeats(flares: pd.DataFrame) -> pd.DataFrame:
    """Keep one row of each flare, which two satellites or two lists may report a little differently."""
    flares = flares.drop_duplicates(flares.columns.drop("source"))
    peak = flares["peak"].fillna(flares.groupby("start")["peak"].transform("min")).fillna(flares["start"])
    flares = flares.assign(moment=peak).sort_values(["moment", "source", "start"])
    earlier = flares.shift()
    # One list that gives two regions means two flares.
    two_regions = (flares["noaa_ar"] != earlier["noaa_ar"]).fillna(False) & (
        flares["source"] == earlier["source"]
    )
    new_flare = two_regions | ~(flares["moment"] - earlier["moment"] <= _SAME_PEAK)
    ranked = flares.assign(flare=new_flare.cumsum()).sort_values(["source", "flux"], ascending=[True, False])
    # `first` skips blanks, so a region that only the second report gives is kept.
    merged = ranked.groupby("flare").first().drop(columns=["source", "moment"])
    return merged.sort_values("start", kind="stable").reset_index(drop=True)


def _report(flares: FlareList, repeats: int) -> None:
    table = flares.table
    if table.empty:
        warn(f"{flares.name}: no flares are listed.")
        return
    strong = table[reaches(flares.flux(), "M")]
    rescaled = (table["scale"] == PRE_2020).sum()
    input_notes.info(
        f"{flares.name}: {len(table):,} flares from {table['start'].min():%Y-%m-%d} to "
        f"{table['start'].max():%Y-%m-%d}, {repeats:,} repeats merged; {strong['noaa_ar'].isna().sum():,} of "
        f"{len(strong):,} M and X flares have no region"
        + (f"; {rescaled:,} classes are on the scale of before 2020." if rescaled else ".")
    )
