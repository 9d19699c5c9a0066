"""`heliaster flares verify`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from heliaster.cli.flares import options
from heliaster.cli.flares.scores import ScoresOut, save_scores
from heliaster.cli.messages import say
from heliaster.cli.output import (
    Column,
    Report,
    TimeFormat,
    Timezone,
    check_outputs,
    reading_options,
    save_page,
    show,
)

if TYPE_CHECKING:
    from heliaster.flares import Verification


def verify(
    forecasts: Annotated[
        list[Path],
        typer.Argument(
            help="Anyone's forecasts: tables, Flare Scoreboard XML, SWPC's JSON, or folders of them."
        ),
    ],
    events: options.Events,
    flare_class: Annotated[
        str | None, typer.Option("--class", help="Only this class, from C1 to X10: M, M5.")
    ] = None,
    horizon: Annotated[int | None, typer.Option(help="Only this horizon, in hours.")] = None,
    forecaster: Annotated[
        list[str] | None,
        typer.Option(
            help="Score only this forecaster, or this column of probabilities. The first is the "
            "reference. May be repeated."
        ),
    ] = None,
    threshold: Annotated[
        float | None, typer.Option(help="Alert from this probability. By default the table's alerts, or 0.5.")
    ] = None,
    scale: options.Scale = "modern",
    reprocessed: options.Reprocessed = False,
    covers: options.Covers = None,
    column: Column = None,
    timezone: Timezone = None,
    time_format: TimeFormat = None,
    out: ScoresOut = None,
    report: Report = None,
) -> None:
    """Score each forecaster and lead against the flares that followed, beside climatology and persistence."""
    from heliaster import flares
    from heliaster.tables import reading_choices

    check_outputs([out, report], [*forecasts, *events])
    with reading_choices(**reading_options(column, timezone, time_format)) as choices:
        flare_list = flares.read_events(events, reprocessed=reprocessed, covers=covers, columns=choices)
        result = flares.verify(
            forecasts,
            flare_list,
            flare_class=flare_class,
            horizon_h=horizon,
            forecasters=forecaster or (),
            threshold=threshold,
            scale=scale,
            columns=choices,
        )
    if report:
        from heliaster.reports.flare_verification import verification_page

        save_page(verification_page(result), report)
    if out:
        save_scores(result, out)
    else:
        _show_scores(result)


def _show_scores(result: "Verification") -> None:
    from heliaster.flares.verification.display import INTERVALS_EXPLAINED, MAIN_SCORES, with_intervals
    from heliaster.flares.verification.result import KIND
    from heliaster.reports.flare_verification import difference_table, heading

    for _, scores in result.scores.groupby(KIND, sort=False):
        names = scores[[*result.entry_columns, "cases"]]
        show(names.join(with_intervals(scores, MAIN_SCORES)), f"\n{heading(scores)}")
        differences = difference_table(result, scores)
        if len(differences):
            show(differences, "\nDifferences from the reference, on the cases that both forecast")
        for note in filter(None, scores["interval_note"].unique()):
            say(note)
    if (result.scores["interval_note"] == "").any():
        say(INTERVALS_EXPLAINED)
    say("--out and --report give the confusion matrix and every other score.")
