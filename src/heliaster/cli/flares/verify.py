"""`heliaster flares verify`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from heliaster.cli.flares import options
from heliaster.cli.flares.scores import ScoresOut, explain_scores, save_scores, show_scores
from heliaster.cli.messages import say
from heliaster.cli.output import (
    Column,
    Report,
    TimeFormat,
    Timezone,
    check_outputs,
    reading_options,
    save_page,
)
from heliaster.errors import refuse_without_effect

if TYPE_CHECKING:
    from heliaster.flares import Verification

_BASELINES_EXPLAINED = (
    "Two baselines are scored too. Climatology always forecasts the average flare rate of these cases. Persistence "
    "forecasts a flare if there was one in the window before."
)


def verify(
    forecasts: Annotated[
        list[Path],
        typer.Argument(
            metavar="FILE_OR_FOLDER",
            help="The forecasts to score, from any forecaster. Give tables, XML files of CCMC's Flare Scoreboard, "
            "SWPC's JSON feeds, or folders of these.",
        ),
    ],
    events: options.Events,
    flare_class: Annotated[
        str | None,
        typer.Option(
            "--class",
            metavar="CLASS",
            help="Score only the forecasts of this flare class, such as M or M5. If the table has no column of "
            "classes, this states its class.",
        ),
    ] = None,
    horizon: Annotated[
        int | None,
        typer.Option(
            metavar="HOURS",
            help="Score only the forecasts whose window is this many hours long. If the table does not give that "
            "length, this states it.",
        ),
    ] = None,
    forecaster: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME",
            help="Score only this forecaster, or this column of probabilities. You may repeat this option. The "
            "first forecaster is the reference that the others are compared with.",
        ),
    ] = None,
    threshold: Annotated[
        float | None,
        typer.Option(
            metavar="P",
            help="Count a forecast as an alert if its probability is at least this. By default the table's own alerts "
            "are used, or else 0.5.",
        ),
    ] = None,
    sharp: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="PATH",
            help=f"SHARP records, from which Heliaster forecasts the same cases for comparison. {options.REPEAT}",
        ),
    ] = None,
    summaries: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="PATH",
            help="SWPC's region summaries, from which Heliaster forecasts the same cases for comparison. "
            f"{options.REPEAT}",
        ),
    ] = None,
    same_day_summaries: Annotated[
        bool,
        typer.Option(
            "--same-day-summaries",
            help="Let Heliaster use each region summary from 21:00 UTC on the evening before its release at 00:30, as "
            "SWPC's own forecasters can.",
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
    """Score flare forecasts against the flares that followed.

    Each forecaster and lead time is scored beside two baselines, climatology and persistence. With --sharp or
    --summaries, Heliaster's default method forecasts the same cases and becomes the reference. For each year, it is
    trained on the earlier data only.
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
        _show_verification(result)


def _show_verification(result: "Verification") -> None:
    """Print a table of scores for each flare class and horizon, and then explain the scores and their intervals."""
    from heliaster.flares.verification.display import INTERVALS_EXPLAINED, MAIN_SCORES, with_intervals
    from heliaster.flares.verification.result import KIND
    from heliaster.reports.flare_verification import difference_table, heading

    for _, scores in result.scores.groupby(KIND, sort=False):
        names = scores[[*result.entry_columns, "cases"]]
        show_scores(names.join(with_intervals(scores, MAIN_SCORES)), f"\n{heading(scores)}")
        differences = difference_table(result, scores)
        if len(differences):
            show_scores(differences, "\nDifferences from the reference, on the cases that both forecast")
    explain_scores(MAIN_SCORES)
    say(_BASELINES_EXPLAINED)
    for note in filter(None, result.scores["interval_note"].unique()):
        say(note)
    if (result.scores["interval_note"] == "").any():
        say(INTERVALS_EXPLAINED)
    say("For the confusion matrix and every other score, add --out FILE or --report FILE.html.")
