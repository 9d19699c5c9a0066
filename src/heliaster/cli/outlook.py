"""`heliaster outlook`."""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from heliaster.cli.flares import options
from heliaster.cli.flares.forecast import show_forecast
from heliaster.cli.messages import is_verbose, say
from heliaster.cli.output import Column, Offline, TimeFormat, Timezone, check_outputs, reading_options, show
from heliaster.cli.settings import Plugins
from heliaster.core.plugins import run_plugins
from heliaster.errors import InputError, OutputError, ServiceError

if TYPE_CHECKING:
    from heliaster.outlook import Outlook

_LIVE_RECEIVERS = "HELIASTER_NOTIFY"
# How `--every` hands `--notify` on to its runs, because other users can list a command but not its environment.
_STATED_RECEIVERS = "_HELIASTER_STATED_NOTIFY"


def outlook(
    context: typer.Context,
    out: Annotated[Path, typer.Option(help="The folder for the page and its files.")] = Path("outlook"),
    every: Annotated[
        str | None, typer.Option(help="Run again at this step, such as 1h, until stopped.")
    ] = None,
    notify: Annotated[
        list[str] | None,
        typer.Option(
            help="An Apprise URL to tell of alerts and outages. May be repeated. "
            f"Without it, live runs use {_LIVE_RECEIVERS}.",
            envvar=_STATED_RECEIVERS,
            show_envvar=False,
        ),
    ] = None,
    site_url: Annotated[
        str | None, typer.Option(help="The web address at which --out is served, for the notices' links.")
    ] = None,
    next_run: Annotated[
        str | None,
        typer.Option(
            help="How long until your scheduler runs this again, such as 24h, so that the page can tell when it "
            "is late. By default, --every or the time between earlier runs."
        ),
    ] = None,
    offline: Offline = False,
    strict: Annotated[
        bool, typer.Option("--strict", help="Fail if any data is missing or out of date.")
    ] = False,
    timeout: options.Timeout = None,
    at: Annotated[str | None, typer.Option(help="Replay this time, UTC, from the files given.")] = None,
    sharp: Annotated[list[Path] | None, options.SHARP] = None,
    events: Annotated[list[Path] | None, options.EVENTS] = None,
    summaries: Annotated[
        list[Path] | None, typer.Option(help="SWPC's region summaries. May be repeated.")
    ] = None,
    swpc: Annotated[Path | None, typer.Option(help="SWPC's solar_probabilities.json.")] = None,
    issued: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME=FILE",
            help="Another forecaster's chances for UTC days, to show and score beside ours. May be repeated.",
        ),
    ] = None,
    xrays: Annotated[Path | None, typer.Option(help="A file of GOES X-ray flux.")] = None,
    sunspots: Annotated[Path | None, typer.Option(help="A file of sunspot numbers.")] = None,
    space_weather: Annotated[Path | None, typer.Option(help="A file of daily F10.7 and Ap.")] = None,
    series: options.Series = None,
    harps: options.Harps = None,
    covers: options.Covers = None,
    column: Column = None,
    timezone: Timezone = None,
    time_format: TimeFormat = None,
    model: Annotated[Path | None, typer.Option(help="A flare model. By default, the shipped one.")] = None,
    log: Annotated[
        Path | None, typer.Option(help="The log's folder. By default, in your data folder.")
    ] = None,
    plugin: Plugins = None,
) -> None:
    """Put today's flare forecast, F10.7, Ap and the sunspot cycle on one page."""
    from heliaster.flares import load_model
    from heliaster.flares.features.issue_times import parse_step
    from heliaster.flares.live import read_observations
    from heliaster.outlook import publish, run, sources
    from heliaster.outlook.issued import UNREADABLE
    from heliaster.outlook.publishing import site_address
    from heliaster.outlook.publishing.notices.sending import receivers
    from heliaster.services import Session

    run_plugins(plugin)
    files = [*(sharp or []), *(events or []), *(summaries or []), swpc, harps]
    issued_files = _named_files(issued or [])
    # What would fail every run is refused before the first.
    is_live = not (at or any(files))
    urls = notify or ([os.environ.get(_LIVE_RECEIVERS, "")] if is_live else [])
    has_receivers = bool(receivers(urls))
    site_address(site_url)
    if next_run:
        parse_step(next_run, "next_run")
    _check_out(out, [*files, *issued_files.values(), xrays, sunspots, space_weather, model], has_receivers)
    trained = load_model(model)
    if every:
        _serve(context.params)
    if covers and not (events or summaries):
        raise InputError("--covers describes your own --events or --summaries. Give one, or leave it out.")
    given = None
    if any(files):
        given = read_observations(
            sharp,
            events,
            summaries,
            swpc,
            series=series,
            harps=harps,
            covers=covers,
            **reading_options(column, timezone, time_format),
        )
    inputs: dict[str, Any] = {"xrays": xrays, "sunspots": sunspots, "space_weather": space_weather}
    today = run(
        given,
        at=at,
        model=trained,
        issued=issued_files,
        log=log,
        session=Session.quick(offline, timeout),
        **inputs,
    )
    if today.kind != "live":
        # A model that learned from simulated data makes even a run on the archives a simulation.
        urls = notify or []
    page = publish(today, out, notify=urls, site_url=site_url, next_run=next_run)
    archived = [] if given else [*sources.FLARE_INPUTS, sources.SWPC]
    archived += [] if sunspots else [sources.SUNSPOTS]
    _show(today, page, unasked=[name for name in today.problems if offline and name in archived])
    if unread := [name for name, problem in today.problems.items() if problem == UNREADABLE]:
        raise InputError(
            f"The page was written without {' and '.join(unread)}. Correct the file given to --issued."
        )
    if strict and today.problems:
        raise ServiceError(
            f"Missing or out of date: {', '.join(today.problems)}. Without --strict, this passes."
        )


def _named_files(options: list[str]) -> dict[str, Path]:
    """Read the values of `--issued`."""
    from heliaster.outlook.issued import check_names

    pairs = [option.partition("=") for option in options]
    if not all(name and file for name, _, file in pairs):
        raise InputError(
            "--issued takes a forecaster's name and a file, such as --issued Centre=forecasts.csv."
        )
    check_names([name for name, _, _ in pairs])
    # A shell does not expand the ~ in the middle of a word.
    return {name: Path(file).expanduser() for name, _, file in pairs}


def _check_out(out: Path, inputs: list[Path | None], has_receivers: bool) -> None:
    """Refuse a folder that cannot take the site, unless receivers are waiting for this run's notices."""
    from heliaster.core.files import writable
    from heliaster.outlook.publishing import FILES
    from heliaster.outlook.publishing.folder import check_folder

    try:
        for name in FILES:
            writable(out / name)
        check_folder(out, FILES)
    except OutputError:
        if has_receivers:
            # `publish` meets the same fault, and raises it once the notices are sent.
            return
        raise
    check_outputs([out / name for name in FILES], inputs)


def _serve(given: dict[str, Any]) -> None:
    """Repeat this command without `--every`."""
    from heliaster.flares.features.issue_times import parse_step
    from heliaster.outlook.service import keep_running

    if given["at"]:
        raise InputError("--at is one time, and --every follows the present. Give one of them.")
    # -P keeps a user's own modules in the working folder from standing in for Python's.
    command, step = [sys.executable, "-P", "-m", "heliaster", "outlook"], parse_step(given["every"])
    given = given | {"next_run": given["next_run"] or given["every"], "verbose": is_verbose()}
    for name, value in given.items():
        flag = "--" + name.replace("_", "-")
        if value is True:
            command.append(flag)
        elif value and name not in ("every", "notify"):
            command += [f"{flag}={part}" for part in (value if isinstance(value, list | tuple) else [value])]
    urls = " ".join(url.replace(" ", "%20") for url in given["notify"] or ())
    say(f"Running every {given['every']} until stopped.")
    keep_running(command, step, {**os.environ, _STATED_RECEIVERS: urls})


def _show(today: "Outlook", page: Path, unasked: list[str]) -> None:
    from heliaster.cycle.display import turn_summary
    from heliaster.outlook.page import TRY_EXAMPLES
    from heliaster.outlook.publishing import EXAMPLE

    if today.flares is not None:
        show_forecast(today.flares)
        if len(today.without_data):
            print(f"No usable data: {'; '.join(today.without_data['region'])}")
        print()
    show(turn_summary(today.cycle), f"The sunspot cycle, from {today.cycle.source}")
    for name, problem in today.problems.items():
        if name not in unasked:
            say(f"{name}: {problem}")
    if unasked:
        say(f"Not fetched, because this run is offline: {', '.join(unasked)}.")
    if today.flares is None:
        say("There is no flare forecast, because no data is fresh enough for one.")
    say(f"Wrote the page to {page}.")
    if (example := page.with_name(EXAMPLE)).exists():
        say(f"To see it with simulated regions, open {example}.")
        say(TRY_EXAMPLES)
