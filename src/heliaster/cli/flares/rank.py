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


def rank(
    sharp: options.Sharp,
    events: Annotated[list[Path] | None, options.EVENTS] = None,
    label: options.Label = None,
    until: Annotated[str | None, typer.Option(help="Use nothing later, to keep that for testing.")] = None,
    keep: Annotated[int, typer.Option(help="How many keywords to select.")] = 6,
    keywords: options.Keywords = None,
    flare_class: options.FlareClass = "M",
    horizon: Annotated[int | None, typer.Option(help="Hours ahead. By default 48.")] = None,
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
    """Rank keywords and your own columns by XGBoost's weight, gain and cover, and select the best."""
    from heliaster import flares
    from heliaster.tables import reading_choices

    check_outputs([out, report], [*sharp, *(events or []), harps])
    if not events:
        refuse_without_effect("no flare list is given", reprocessed=reprocessed, covers=covers)
    with reading_choices(**reading_options(column, timezone, time_format)) as choices:
        ranking = flares.rank(
            sharp,
            flares.read_events(events, reprocessed=reprocessed, covers=covers, columns=choices)
            if events
            else None,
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
        show(ranking.table, "Keywords, the most important first" + " (simulated data)" * ranking.simulated)
    # Without a comma, a space would part two names.
    names = ",".join(ranking.selected) + "," * (len(ranking.selected) == 1 and " " in ranking.selected[0])
    say(f"To train on the selection, add: --keywords {shlex.quote(names)}")
