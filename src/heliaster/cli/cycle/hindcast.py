"""`heliaster cycle hindcast`."""

from pathlib import Path
from typing import Annotated

import typer

from heliaster.cli.cycle.options import SUNSPOTS_HELP, Method
from heliaster.cli.messages import say
from heliaster.cli.output import Out, Report, Scheduler, check_outputs, save, save_page, show


def hindcast(
    sunspots: Annotated[Path, typer.Option(help=SUNSPOTS_HELP)],
    start: Annotated[str, typer.Option("--from", metavar="YYYY-MM", help="The first origin.")],
    end: Annotated[str | None, typer.Option("--to", metavar="YYYY-MM", help="The last origin.")] = None,
    every: Annotated[int, typer.Option(metavar="MONTHS", help="The months between origins.")] = 6,
    method: Method = "blend",
    out: Out = None,
    report: Report = None,
    scheduler: Scheduler = None,
) -> None:
    """Forecast from past months with only what was known then, and score error and coverage by lead."""
    from heliaster import cycle
    from heliaster.cluster import workers
    from heliaster.cycle.record import parse_month
    from heliaster.reports.cycle import SCORE_FORMATS, hindcast_page

    check_outputs([out, report], [sunspots])
    first, last = parse_month(start, "--from"), None if end is None else parse_month(end, "--to")
    with workers(scheduler):
        result = cycle.hindcast(sunspots, first, every=every, end=last, method=method)
    if out:
        save(result.table, out)
    if report:
        save_page(hindcast_page(result), report)
    title = "Errors of the smoothed number, and coverage of the 90% band, by lead in months"
    show(result.scores(), title, SCORE_FORMATS)
    say(f"Used sunspot numbers to {result.record.as_of} from {result.record.source}.")
