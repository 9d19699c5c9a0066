"""`heliaster flares rank`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from heliaster.cli.flares import options
from heliaster.cli.messages import say
from heliaster.cli.output import (
    Column,
    Out,
    Report,
    TimeFormat,
    Timezone,
    check_outputs,
    reading_options,
    save,
    save_page,
    show,
)
from heliaster.errors import refuse_without_effect

_MEASURES_EXPLAINED = """
What the measures mean, for XGBoost's decision trees:
  weight  The number of splits that use the keyword.
  gain    The mean improvement of the fit at those splits.
  cover   The mean number of cases at those splits, each weighted by how uncertain its forecast still is.
"""


def rank(
    sharp: options.Sharp,
    events: Annotated[list[Path] | None, options.EVENTS] = None,
    label: options.Label = None,
    until: Annotated[
        str | None,
        typer.Option(
            metavar="TIME",
            help="Use no data after this time, so that later data remains a fair test of the selection.",
        ),
    ] = None,
    keep: Annotated[int, typer.Option(metavar="N", help="How many keywords to select.")] = 6,
    keywords: options.Keywords = None,
    flare_class: options.FlareClass = "M",
    horizon: Annotated[
        int | None,
        typer.Option(
            metavar="HOURS", help="Predict flares that start within this many hours. The default is 48."
        ),
    ] = None,
    series: options.Series = None,
    harps: options.Harps = None,
    scale: options.Scale = "modern",
    reprocessed: options.Reprocessed = False,
    covers: options.Covers = None,
    column: Column = None,
    timezone: Timezone = None,
    time_format: TimeFormat = None,
    out: Out = None,
    report: Report = None,
) -> None:
    """Rank SHARP keywords and your own columns by their importance to an XGBoost flare model, and select the best."""
    from heliaster import flares
    from heliaster.tables import reading_choices

    check_outputs([out, report], [*sharp, *(events or []), harps])
    if not events:
        refuse_without_effect("no flare list is given", reprocessed=reprocessed, covers=covers)
    with reading_choices(**reading_options(column, timezone, time_format)) as choices:
        flare_list = None
        if events:
            flare_list = flares.read_events(events, reprocessed=reprocessed, covers=covers, columns=choices)
        ranking = flares.rank(
            sharp,
            flare_list,
            label=label,
            keep=keep,
            until=until,
            flare_class=flare_class,
            horizon_h=horizon,
            scale=scale,
            series=series,
            harps=harps,
            columns=choices,
            **options.method_settings(keywords, None),
        )
    if report:
        from heliaster.reports.flare_ranking import ranking_page

        save_page(ranking_page(ranking), report)
    if out:
        save(ranking.table, out)
    else:
        simulated = " (simulated data)" if ranking.simulated else ""
        show(ranking.table, f"Keywords, the most important first{simulated}")
        say(_MEASURES_EXPLAINED)
    names = ",".join(ranking.selected)
    if " " in names and "," not in names:
        # Without any comma, --keywords would split a single name at its spaces.
        names += ","
    say(f"To train on the selection, add: --keywords {shlex.quote(names)}")
