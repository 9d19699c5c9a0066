"""`heliaster reproduce cycle-lstm`."""

from pathlib import Path
from typing import Annotated

import typer

from heliaster.cli.messages import say
from heliaster.cli.output import Scheduler, check_outputs, save, save_page, show

_TABLES = ("summary", "fits", "cycles", "curves")


def cycle_lstm(
    data: Annotated[Path, typer.Option(help="SILSO's smoothed or monthly file, or a folder that holds it.")],
    out: Annotated[Path, typer.Option(help="The folder for the tables and the page. A killed run resumes.")],
    quick: Annotated[bool, typer.Option("--quick", help="Only check that it runs.")] = False,
    scheduler: Scheduler = None,
) -> None:
    """Sunspots by a multivariate, multi-step LSTM: the grid of 544 fits, and cycles 21 to 25."""
    from heliaster.cluster import workers
    from heliaster.papers.cycle_lstm.page import LOOK_AHEAD, QUICK, page
    from heliaster.papers.cycle_lstm.protocol import reproduce

    check_outputs([out / f"{name}.csv" for name in _TABLES], [data])
    with workers(scheduler):
        result = reproduce(data, out / "step_plans", quick)
    for name in _TABLES:
        save(getattr(result, name), out / f"{name}.csv")
    save_page(page(result), out / "report.html")
    show(
        result.summary, f"RMSE over the slices. Record to {result.record.as_of} from {result.record.source}."
    )
    say(f"{QUICK}\n{LOOK_AHEAD}" if quick else LOOK_AHEAD)
