"""Read flare lists of any format into one `FlareList`."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd

from heliaster.core.progress import input_notes
from heliaster.core.wording import counted
from heliaster.errors import InputError, warn
from heliaster.flares.data.events import native
from heliaster.flares.data.events.classes import LISTED, MODERN, PRE_2020, reaches
from heliaster.flares.data.events.completeness import coverage_of, declared_coverage
from heliaster.flares.data.events.coverage import Covers, StatedCoverage, parse_covers
from heliaster.flares.data.events.flare_list import FlareList
from heliaster.flares.data.events.merging import merge_reports
from heliaster.flares.data.events.native import Span
from heliaster.flares.data.events.tabular import COLUMNS, standard_flares
from heliaster.flares.data.sources import Sources, each_source, source_content
from heliaster.tables import (
    Choices,
    ColumnChoices,
    PerFile,
    Table,
    iso,
    parse_table,
    read_table,
    reading_choices,
)

EventSources: TypeAlias = Sources | FlareList

_USUAL_SHARE_WITHOUT_REGION = 0.1


def read_events(
    sources: EventSources,
    *,
    reprocessed: bool = False,
    covers: Covers = None,
    columns: ColumnChoices = None,
    timezone: PerFile = None,
    time_format: PerFile = None,
) -> FlareList:
    """Read lists of GOES X-ray flares into one `FlareList`.

    A flare that is listed twice is kept once. Where lists disagree, the list given first is used, with a warning.

    Parameters
    ----------
    sources
        One or more files, folders, tar archives or DataFrames. They may be NGDC's yearly reports, SWPC's daily
        event files or JSON feeds, HEK or SSW exports, or any table with a start time and a GOES class.
    reprocessed
        Whether all classes are already on today's GOES scale, as in NCEI's science-quality lists. By default,
        classes measured by GOES 15 or earlier are converted to today's scale.
    covers
        The period in which the list is complete, as ("2024-01-01", "2024-12-31") or "2024-01-01/2024-12-31". A
        third part, such as "M1", gives the weakest class that is listed in full. Give a list for several periods.
        By default, the periods are inferred from the times of the flares.
    columns
        The table's header for each standard column that is not recognised, such as {"noaa_ar": "AR number"}.
    timezone
        The time zone of times that state none, such as "Asia/Tokyo". The default is UTC.
    time_format
        The format of the times where it is ambiguous, such as "%d/%m/%Y %H:%M".

    Returns
    -------
    FlareList
        The flares, and the periods in which the list is complete.

    Examples
    --------
    >>> flares = read_events(pd.DataFrame({"start": ["2017-09-06 11:53"], "class": ["X9.3"], "region": [2673]}))
    >>> flares.table[["goes_class", "noaa_ar", "scale", "flux"]]
      goes_class  noaa_ar     scale      flux
    0       X9.3    12673  pre-2020  0.001329
    """
    statements = parse_covers(covers)
    if any(statement.of_summaries for statement in statements):
        raise InputError(
            "`covers=` has a period that begins with summaries:, but only a flare list is read here. Leave "
            "that period out."
        )
    with reading_choices(columns, timezone, time_format) as choices:
        if isinstance(sources, FlareList):
            flares = (
                replace(sources, coverage=coverage_of(sources.table, statements)) if statements else sources
            )
        else:
            flares = _read_all(each_source(sources), statements, choices)
    if reprocessed:
        periods = flares.coverage.periods
        coverage = replace(flares.coverage, periods=periods.assign(**{MODERN: periods[LISTED]}))
        table = flares.table.assign(scale=MODERN, flux=flares.flux(LISTED))
        flares = replace(flares, table=table, coverage=coverage)
    if not isinstance(sources, FlareList):
        _report(flares, is_stated=bool(statements))
    return flares


def _read_all(
    inputs: list[Path | pd.DataFrame], statements: list[StatedCoverage], choices: Choices
) -> FlareList:
    """Read and merge several flare lists, and work out the periods in which they are complete."""
    names, reports, daily_spans, is_daily = [], [], [], []
    for source in inputs:
        table, spans = _read_one(source, choices)
        if table.frame.columns.empty:  # as of an empty JSON list
            table = Table(table.name, pd.DataFrame(columns=["start", "goes_class"], dtype="str"))
        names.append(table.name)
        reports.append(standard_flares(table))
        daily_spans += spans
        is_daily.append(bool(spans))
    flares = merge_reports(reports, names)
    if statements:
        coverage = coverage_of(flares, statements)
    else:
        # The flares of daily files say nothing of the days between those files.
        from_daily_file = np.array(is_daily)[flares["source"]]
        inferred = coverage_of(flares[~from_daily_file])
        coverage = inferred.joined(declared_coverage(daily_spans))
    name = "the flare table" if isinstance(inputs[0], pd.DataFrame) else names[0]
    others = f" and {len(inputs) - 1} more" if len(inputs) > 1 else ""
    return FlareList(flares.drop(columns="source"), coverage, name + others)


def _read_one(source: Path | pd.DataFrame, choices: Choices) -> tuple[Table, list[Span]]:
    """Read one flare list, and return its table and the periods that its headers say it covers, if any."""
    content, name = source_content(source), str(source)
    if isinstance(content, pd.DataFrame):
        return read_table(content, COLUMNS, choices), []
    if native.is_swpc_daily(content):
        return native.parse_swpc_daily(content, name)
    if native.is_ngdc(content):
        return native.parse_ngdc(content, name), []
    return parse_table(content, name, COLUMNS, choices), []


def _report(flares: FlareList, is_stated: bool) -> None:
    """Log what the flare list holds, and warn of its gaps unless the user stated its coverage."""
    table, spans = flares.table, flares.coverage.spans()
    if not len(spans):
        warn(f"{flares.name}: no flares are listed. Check that this is the right file.")
    if len(spans) > 1 and not is_stated:
        longest = np.argmax(spans[1:, 0] - spans[:-1, 1])
        gaps = "a gap" if len(spans) == 2 else f"{len(spans) - 1:,} gaps, the longest"
        warn(
            f"{flares.name}: the flare list has {gaps} from {iso(spans[longest, 1])} to "
            f"{iso(spans[longest + 1, 0])}. Data is taken to be missing there, so the flares of that time "
            "count as unknown. If the Sun was quiet, state when the list is complete with `covers=FROM/TO`."
        )
    if table.empty:
        return
    strong = table[reaches(flares.flux(), "M")]
    rescaled = (table["scale"] == PRE_2020).sum()
    first, last = table["start"].min(), table["start"].max()
    input_notes.debug(
        f"{flares.name}: read {counted(len(table), 'flare')} from {first:%Y-%m-%d} to {last:%Y-%m-%d}."
    )
    without_region = strong["noaa_ar"].isna().sum()
    # Even SWPC's edited lists leave some flares without a region, mostly those behind the limb.
    is_usual = without_region <= _USUAL_SHARE_WITHOUT_REGION * len(strong)
    input_notes.log(
        logging.DEBUG if is_usual else logging.INFO,
        f"{flares.name}: {without_region:,} of {len(strong):,} M and X flares have no region. A flare with no "
        "region counts only for the full disk.",
    )
    if rescaled:
        input_notes.debug(
            f"{flares.name}: the classes of {counted(rescaled, 'flare')} are taken to be on the GOES scale of "
            "before 2020, which reads 30% lower than today's."
        )
