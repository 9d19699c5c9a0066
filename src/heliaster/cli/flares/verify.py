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
from heliaster.errors import refuse_without_effect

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
    sharp: Annotated[
        list[Path] | None,
        typer.Option(help="SHARP records, from which Heliaster forecasts the same cases. May be repeated."),
    ] = None,
    summaries: Annotated[
        list[Path] | None,
        typer.Option(
            help="Region summaries, from which Heliaster forecasts the same cases. May be repeated."
        ),
    ] = None,
    same_day_summaries: Annotated[
        bool,
        typer.Option(
            "--same-day-summaries",
            help="Give Heliaster the summary of 00:30 at 21:00 before, as SWPC has it.",
        ),
    ] = False,
    series: options.Series = None,
    harps: options.Harps = None,
    scale: options.Scale = "modern",
    reprocessed: options.Reprocessed = False,
    covers: options.Covers = None,
    column: Column = None,
    timezone: Timezone = None,
    time_format: TimeFormat = None,
    out: ScoresOut = None,
    report: Report = None,
) -> None:
    """Score each forecaster and lead against the flares that followed, beside climatology and persistence.

    With --sharp or --summaries, Heliaster's default is trained before each year and becomes the reference.
    """
    from heliaster.flares.comparison.issued import with_default_forecasts
    from heliaster.flares.data.forecasts import read_forecasts
    from heliaster.flares.inputs import read_inputs
    from heliaster.flares.verification.verifying import score_forecasts
    from heliaster.tables import reading_choices

    check_outputs([out, report], [*forecasts, *events, *(sharp or []), *(summaries or []), harps])
    if not summaries:
        refuse_without_effect("no summaries are given", same_day_summaries=same_day_summaries)
    with reading_choices(**reading_options(column, timezone, time_format)) as choices:
        rows = read_forecasts(
            forecasts,
            flare_class=flare_class,
            horizon_h=horizon,
            forecasters=forecaster or (),
            threshold=threshold,
            choices=choices,
        )
        inputs = read_inputs(
            sharp or None,
            events,
            summaries or None,
            scale=scale,
            series=series,
            harps=harps,
            reprocessed=reprocessed,
            covers=covers,
            columns=choices,
        )
    if sharp or summaries:
        rows = with_default_forecasts(rows, inputs, same_day_summaries, threshold)
    assert inputs.flares is not None
    result = score_forecasts(rows, inputs.flares, scale)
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
    for note in filter(None, result.scores["interval_note"].unique()):
        say(note)
    if (result.scores["interval_note"] == "").any():
        say(INTERVALS_EXPLAINED)
    say("--out and --report give the confusion matrix and every other score.")
