"""The command `heliaster outlook`."""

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
# `--every` passes `--notify` to its runs in this variable, because other users can see a process's arguments.
_STATED_RECEIVERS = "_HELIASTER_STATED_NOTIFY"


def outlook(
    context: typer.Context,
    out: Annotated[
        Path, typer.Option(metavar="FOLDER", help="The folder for the page and its files.")
    ] = Path("outlook"),
    every: Annotated[
        str | None,
        typer.Option(metavar="STEP", help="Repeat the run at this interval, such as 1h, until stopped."),
    ] = None,
    notify: Annotated[
        list[str] | None,
        typer.Option(
            metavar="URL",
            help="Send notices of flare alerts and data outages to this Apprise URL, such as json://host/path. "
            f"May be repeated. By default, live runs use the URLs in the environment variable {_LIVE_RECEIVERS}.",
            envvar=_STATED_RECEIVERS,
            show_envvar=False,
        ),
    ] = None,
    site_url: Annotated[
        str | None,
        typer.Option(
            metavar="URL",
            help="The web address at which the folder --out is served. Notices use this address in their links.",
        ),
    ] = None,
    next_run: Annotated[
        str | None,
        typer.Option(
            metavar="STEP",
            help="The time until your scheduler runs this command again, such as 24h. The page shows a warning "
            "when that run is late. The default is --every, or else the time between earlier runs.",
        ),
    ] = None,
    offline: Offline = False,
    strict: Annotated[
        bool,
        typer.Option(
            "--strict",
            help="Exit with an error if the forecasts' data is missing or out of date. The page is still written.",
        ),
    ] = False,
    timeout: options.Timeout = None,
    at: Annotated[
        str | None,
        typer.Option(
            metavar="TIME", help="Make the outlook for this UTC time, using only the data known by then."
        ),
    ] = None,
    sharp: Annotated[list[Path] | None, options.SHARP] = None,
    events: Annotated[list[Path] | None, options.EVENTS] = None,
    summaries: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="PATH", help="A file or folder of SWPC's solar region summaries. May be repeated."
        ),
    ] = None,
    swpc: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="SWPC's own flare forecasts (solar_probabilities.json), to compare with."
        ),
    ] = None,
    issued: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME=FILE",
            help="Another forecaster's name and table of flare probabilities for whole UTC days. "
            "They are shown and scored beside Heliaster's. May be repeated.",
        ),
    ] = None,
    xrays: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="A file of GOES X-ray flux, to use in place of SWPC's."),
    ] = None,
    sunspots: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="A file of sunspot numbers, to use in place of the archive's."),
    ] = None,
    space_weather: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="A file of daily F10.7 and Ap, to use in place of the archive's."),
    ] = None,
    series: options.Series = None,
    harps: options.Harps = None,
    covers: options.Covers = None,
    column: Column = None,
    timezone: Timezone = None,
    time_format: TimeFormat = None,
    model: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="A flare model's file. By default the shipped model is used."),
    ] = None,
    log: Annotated[
        Path | None,
        typer.Option(
            metavar="FOLDER",
            help="The folder in which forecasts are logged for later scoring. "
            "The default is HELIASTER_LOG, or else heliaster/log in your data folder.",
        ),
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
    # Options that would make every run fail are checked before `--every` starts its first run.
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
        raise InputError(
            "--covers states the period that your own --events or --summaries cover. "
            "Give one of those options, or leave out --covers."
        )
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
    today = run(
        given,
        at=at,
        model=trained,
        issued=issued_files,
        log=log,
        session=Session.quick(offline, timeout),
        xrays=xrays,
        sunspots=sunspots,
        space_weather=space_weather,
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
            f"Missing or out of date: {', '.join(today.problems)}. "
            "The page was written, but --strict makes missing data an error."
        )


def _named_files(options: list[str]) -> dict[str, Path]:
    """Parse the NAME=FILE values of `--issued` into a file for each forecaster's name."""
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
    """Raise an error if the site cannot be written to `out`, or would overwrite one of the `inputs`.

    If there are receivers of notices, the run goes on despite an unusable folder, so that its alerts are
    still sent.
    """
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
    """Run this command, with the same options but `--every`, at each interval until it is stopped."""
    from heliaster.flares.features.issue_times import parse_step
    from heliaster.outlook.service import keep_running

    if given["at"]:
        raise InputError(
            "--at forecasts one fixed time, and --every keeps forecasting the present. Give only one."
        )
    # -P keeps a user's own modules in the working folder from standing in for Python's.
    command = [sys.executable, "-P", "-m", "heliaster", "outlook"]
    step = parse_step(given["every"])
    given = given | {"next_run": given["next_run"] or given["every"], "verbose": is_verbose()}
    for name, value in given.items():
        flag = "--" + name.replace("_", "-")
        if value is True:
            command.append(flag)
        elif value and name not in ("every", "notify"):
            values = value if isinstance(value, list | tuple) else [value]
            command += [f"{flag}={each}" for each in values]
    urls = " ".join(url.replace(" ", "%20") for url in given["notify"] or ())
    say(f"Running every {given['every']} until stopped.")
    keep_running(command, step, {**os.environ, _STATED_RECEIVERS: urls})


def _show(today: "Outlook", page: Path, unasked: list[str]) -> None:
    """Print the forecasts and their problems. `unasked` names the data that was not fetched because of
    `--offline`.
    """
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
        say(f"To see the page with simulated regions, open {example}.")
        say(TRY_EXAMPLES)
