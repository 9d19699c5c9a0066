"""`heliaster flares verify`."""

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


def verify(
    forecasts: Annotated[Path, typer.Argument(help="A table of forecasts, ours or anyone's.")],
    events: options.Events,
    flare_class: Annotated[
        str | None, typer.Option("--class", help="Only this class, from C1 to X10: M, M5.")
    ] = None,
    horizon: Annotated[int | None, typer.Option(help="Only this horizon, in hours.")] = None,
    threshold: Annotated[
        float | None, typer.Option(help="Alert from this probability. By default the table's alerts, or 0.5.")
    ] = None,
    scale: options.Scale = "modern",
    reprocessed: options.Reprocessed = False,
    covers: options.Covers = None,
    column: Column = None,
    timezone: Timezone = None,
    time_format: TimeFormat = None,
    out: Out = None,
    report: Report = None,
) -> None:
    """Score forecasts against the flares that followed, beside climatology and persistence."""
    from heliaster import flares
    from heliaster.flares.verification.display import INTERVALS_EXPLAINED, with_intervals
    from heliaster.flares.verification.verifying import KIND
    from heliaster.tables import reading_choices

    check_outputs([out, report], [forecasts, *events])
    with reading_choices(**reading_options(column, timezone, time_format)) as choices:
        flare_list = flares.read_events(events, reprocessed=reprocessed, covers=covers, columns=choices)
        result = flares.verify(
            forecasts,
            flare_list,
            flare_class=flare_class,
            horizon_h=horizon,
            threshold=threshold,
            scale=scale,
            columns=choices,
        )
    if report:
        from heliaster.reports.flare_verification import verification_page

        save_page(verification_page(result), report)
    if out:
        save(result.scores, out)
        return
    for (scope, letter, hours), scores in result.scores.groupby(KIND, sort=False):
        flared = scores["hits"].iloc[0] + scores["misses"].iloc[0]
        title = (
            f"\n{scope}, {letter} or stronger in {hours} h: {flared:,} of {scores['cases'].iloc[0]:,} cases"
        )
        show(scores[["forecaster"]].join(with_intervals(scores, ["bss", "tss", "auc"])), title)
        if note := scores["interval_note"].iloc[0]:
            say(note)
    if (result.scores["interval_note"] == "").any():
        say(INTERVALS_EXPLAINED)
    say("--out and --report give the confusion matrix and every other score.")
