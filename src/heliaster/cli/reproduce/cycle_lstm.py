"""The command `heliaster reproduce cycle-lstm`, which repeats the experiments of Liang et al. (2020)."""

from pathlib import Path
from typing import Annotated

import typer

from heliaster.cli.messages import say
from heliaster.cli.output import Scheduler, check_outputs, save, save_page, show

_TABLES = ("summary", "fits", "cycles", "curves")


def cycle_lstm(
    data: Annotated[
        Path,
        typer.Option(
            metavar="PATH",
            help="SILSO's file of smoothed or monthly sunspot numbers, or a folder that holds it.",
        ),
    ],
    out: Annotated[
        Path,
        typer.Option(
            metavar="FOLDER",
            help="The folder for the tables and the report. An interrupted run resumes from this folder.",
        ),
    ],
    quick: Annotated[
        bool,
        typer.Option("--quick", help="Train a few networks briefly, only to check that the command runs."),
    ] = False,
    scheduler: Scheduler = None,
) -> None:
    """Reproduce the sunspot LSTM of Liang et al. (2020): its 544 fits, and its forecasts of cycles 21 to 25."""
    from heliaster.cluster import workers
    from heliaster.papers.cycle_lstm.page import LOOK_AHEAD, QUICK, page
    from heliaster.papers.cycle_lstm.protocol import reproduce

    check_outputs([out / f"{name}.csv" for name in _TABLES], [data])
    with workers(scheduler):
        result = reproduce(data, out / "step_plans", quick)
    for name in _TABLES:
        save(getattr(result, name), out / f"{name}.csv")
    save_page(page(result), out / "report.html")
    title = "RMSE of ten-year forecasts of the smoothed sunspot number, over slices (stretches) of the record"
    show(result.summary, title)
    say(f"Used sunspot numbers to {result.record.as_of} from {result.record.source}.")
    say(f"{QUICK}\n{LOOK_AHEAD}" if quick else LOOK_AHEAD)
