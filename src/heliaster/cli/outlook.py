"""`heliaster outlook`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from heliaster.cli.flares import options
from heliaster.cli.flares.forecast import show_forecast
from heliaster.cli.messages import say
from heliaster.cli.output import Offline, check_outputs, show
from heliaster.errors import ServiceError

if TYPE_CHECKING:
    from heliaster.outlook import Outlook


def outlook(
    out: Annotated[Path, typer.Option(help="The folder for the page, JSON, CSV and XML.")] = Path("outlook"),
    offline: Offline = False,
    strict: Annotated[
        bool, typer.Option("--strict", help="Fail if any data is missing or out of date.")
    ] = False,
    timeout: Annotated[
        float | None, typer.Option(min=0.1, max=3600, help="Seconds to wait for an archive: 7.")
    ] = None,
    at: Annotated[str | None, typer.Option(help="Replay this time, UTC, from the files given.")] = None,
    sharp: Annotated[list[Path] | None, options.SHARP] = None,
    events: Annotated[list[Path] | None, options.EVENTS] = None,
    summaries: Annotated[
        list[Path] | None, typer.Option(help="SWPC's region summaries. May be repeated.")
    ] = None,
    swpc: Annotated[Path | None, typer.Option(help="SWPC's solar_probabilities.json.")] = None,
    sunspots: Annotated[Path | None, typer.Option(help="A file of sunspot numbers.")] = None,
    series: options.Series = None,
    harps: options.Harps = None,
    model: Annotated[Path | None, typer.Option(help="A flare model. By default, the shipped one.")] = None,
    log: Annotated[
        Path | None, typer.Option(help="The log's folder. By default, in your data folder.")
    ] = None,
) -> None:
    """Put today's flare forecast and the sunspot cycle on one page."""
    from heliaster.flares.live import read_observations
    from heliaster.outlook import publish, run
    from heliaster.outlook.publishing import FILES
    from heliaster.services import Session

    files = [*(sharp or []), *(events or []), *(summaries or []), swpc, harps]
    check_outputs([out / name for name in FILES], [*files, sunspots, model])
    given = (
        read_observations(sharp, events, summaries, swpc, series=series, harps=harps) if any(files) else None
    )
    session = Session.quick(offline, timeout)
    today = run(given, at=at, sunspots=sunspots, model=model, log=log, session=session)
    page = publish(today, out)
    _show(today)
    say(f"Wrote the page to {page}.")
    if strict and today.problems:
        raise ServiceError(
            f"Missing or out of date: {', '.join(today.problems)}. Without --strict, this passes."
        )


def _show(today: "Outlook") -> None:
    from heliaster.outlook.page import TRY_EXAMPLES
    from heliaster.reports.cycle import turn_summary

    if today.flares is not None:
        show_forecast(today.flares)
        if len(today.without_data):
            print(f"No usable data: {'; '.join(today.without_data['region'])}")
        print()
    show(turn_summary(today.cycle), f"The sunspot cycle, from {today.cycle.source}")
    for name, problem in today.problems.items():
        say(f"{name}: {problem}")
    if today.flares is None:
        say(f"There is no flare forecast, because no data is fresh enough for one. {TRY_EXAMPLES}")
    elif today.nowcast.why_no_sharp:
        say("The flare forecast is the fallback, from SWPC's region summaries and flare history alone.")
