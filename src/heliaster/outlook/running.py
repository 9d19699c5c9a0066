"""One run of the outlook: gather the data, make the forecasts, compare them with SWPC's, and log them."""

import warnings
from collections.abc import Mapping
from dataclasses import replace

import pandas as pd

from heliaster import cycle
from heliaster.core.files import PathLike
from heliaster.core.parallel import together
from heliaster.errors import HeliasterError, InputError, OutputError, StaleDataWarning, warn
from heliaster.flares import FlareModel, load_model
from heliaster.flares.data.summaries import ISSUED_AFTER
from heliaster.flares.inputs import Inputs
from heliaster.flares.live import Nowcast, issue_time, nowcast
from heliaster.flares.live.archives import observe
from heliaster.flares.live.feeds import Fetched, given_input
from heliaster.outlook import sources
from heliaster.outlook.comparison import at_midnight, forecast_days
from heliaster.outlook.issued import check_names, forecasts_of_others
from heliaster.outlook.log import ForecastLog
from heliaster.outlook.result import Outlook
from heliaster.outlook.scoring import update_log
from heliaster.outlook.sources import Source
from heliaster.outlook.surroundings import latest_picture, latest_xrays, read_xrays
from heliaster.outlook.yesterday import issued_yesterday
from heliaster.reports.flare_forecast.regions import HISTORY
from heliaster.services import Session
from heliaster.tables import TableSource, TimeLike


def run(
    observations: Inputs | None = None,
    *,
    at: TimeLike | None = None,
    xrays: TableSource | None = None,
    sunspots: PathLike | None = None,
    space_weather: PathLike | None = None,
    model: PathLike | FlareModel | None = None,
    issued: Mapping[str, TableSource] | None = None,
    log: PathLike | None = None,
    session: Session | None = None,
) -> Outlook:
    """Forecast flares, F10.7, Ap and the sunspot cycle for one issue time, and log the flare forecasts.

    Missing or old data does not stop the run. The forecasts use the data that is available, and
    `Outlook.problems` says what was missing.

    Parameters
    ----------
    observations : Inputs, optional
        SHARP records, flares and region summaries from `flares.live.read_observations`. If they are given,
        no archive is contacted. By default the latest data is downloaded.
    at : str or datetime, optional
        The issue time, in UTC. By default it is the present, or the time of the latest record in
        `observations`.
    xrays : path or DataFrame, optional
        GOES X-ray flux to use in place of SWPC's: a `time` column, and the 0.1-0.8 nm `flux` in W/m².
    sunspots : path, optional
        A file of sunspot numbers to use in place of the archive's.
    space_weather : path, optional
        A file of daily F10.7 and Ap to use in place of the archive's.
    model : path or FlareModel, optional
        The flare model. By default the shipped model is used.
    issued : dict, optional
        Other forecasters' tables of flare probabilities, by the forecaster's name. Their forecasts are
        shown, logged and scored in the same way as SWPC's.
    log : path, optional
        The folder of the forecast log. The default is the environment variable HELIASTER_LOG, or else
        `heliaster/log` in the user's data folder.
    session : Session, optional
        The network and cache settings for downloads.

    Returns
    -------
    Outlook
        The forecasts, ready for `publish`.

    Examples
    --------
    >>> from heliaster.flares.live import read_observations
    >>> files = read_observations("demo/flares/simulated_sharp.csv", "demo/flares/simulated_flares.csv")
    >>> run(files, log="log").kind
    'simulated'
    """
    check_names(list(issued or {}))
    model = load_model(model)
    live = observations is None and at is None
    time = _latest_issue_time(observations) if observations and at is None else issue_time(at)
    session = Session(offline=True) if observations else session or Session.quick()
    # Old data is reported once, in `Outlook.sources`, so the warnings would only repeat that report.
    with warnings.catch_warnings(action="ignore", category=StaleDataWarning):
        current, (cycle_forecast, daily, cycle_sources), flux, (picture, taken) = together(
            lambda: nowcast(observations or observe(time, session, model.method.keywords), time, model),
            lambda: _cycle_forecasts(sunspots, space_weather, session, time),
            lambda: _xrays(xrays, None if observations else session, time),
            lambda: (Fetched(), pd.NaT) if observations else latest_picture(session, time),
        )
    kind = "live" if live else "replay"
    if _is_simulated(current):
        kind = "simulated"
    others, issued_sources = forecasts_of_others(current.inputs, issued or {}, time, live)
    midnight = at_midnight(current, others)
    record, logged_yesterday, log_problem = None, None, ""
    try:
        forecast_log = ForecastLog(log, kind)
        logged_yesterday = issued_yesterday(forecast_log, time)
        record = update_log(forecast_log, current, midnight, others)
    except OutputError as error:
        # The page may be public, so the log's path appears only in this warning.
        warn(str(error))
        log_problem = "The forecast log cannot be written. Check its folder and the disk's free space."
    except HeliasterError as error:
        log_problem = str(error)
    last_day = pd.NaT if record is None else record.cases["issue_time"].max() + pd.Timedelta(days=1)
    found = sources.flare_sources(current) | issued_sources | cycle_sources
    newest_flux = sources.newest(flux.data, "time", time)
    found[sources.XRAYS] = Source(flux.origin, newest_flux, flux.problem, needed=False)
    found[sources.PICTURE] = Source(picture.origin, min(taken, time), picture.problem, needed=False)
    found[sources.LOG] = Source(f"earlier {kind} runs", last_day, log_problem)
    table = pd.DataFrame(list(found.values()), index=list(found))
    return Outlook(
        kind=kind,
        nowcast=current,
        cycle=cycle_forecast,
        daily=daily,
        days=forecast_days(current),
        at_midnight=midnight,
        others=others,
        record=record,
        logged_yesterday=logged_yesterday,
        sources=table,
        xrays=flux.data,
        picture=picture.data,
    )


def _xrays(given: TableSource | None, session: Session | None, at: pd.Timestamp) -> Fetched[pd.DataFrame]:
    """Return the X-ray flux of the week before `at`, from the `given` table or else from SWPC."""
    xrays = latest_xrays(session) if given is None and session else given_input(read_xrays, given)
    if xrays.data is None:
        return xrays
    week = xrays.data[xrays.data["time"].between(at - HISTORY, at)]
    if week.empty:
        problem = xrays.problem or "The X-ray data has no flux for the week before the issue time."
        return Fetched(None, xrays.origin, problem)
    return replace(xrays, data=week)


def _is_simulated(current: Nowcast) -> bool:
    """Tell whether the flare forecast uses simulated data, or a model that was trained on simulated data."""
    inputs = current.fresh_inputs
    for table in (inputs.records, inputs.summaries):
        if table is not None and table.filter(["simulated"]).any(axis=None):
            return True
    return current.table is not None and bool(current.model.card["training"]["simulated"])


def _latest_issue_time(observations: Inputs) -> pd.Timestamp:
    """Return the default issue time for files: when their last SHARP record or region summary was known."""
    records, summaries = observations.records, observations.summaries
    if records is not None:
        return records["time"].max().ceil("min")
    if summaries is None or summaries.empty:
        raise InputError(
            "The files hold no regions to forecast. "
            "Give SHARP records with `sharp=`, or region summaries with `summaries=`."
        )
    return summaries["valid"].max() + ISSUED_AFTER


def _cycle_forecasts(
    sunspots: PathLike | None, space_weather: PathLike | None, session: Session, at: pd.Timestamp
) -> tuple[cycle.Forecast, cycle.DailyForecast | None, dict[str, Source]]:
    """Return the sunspot forecast, the daily forecast of F10.7 and Ap, and their rows of `Outlook.sources`.

    The daily forecast is None if the record of F10.7 and Ap is missing, or too old for a forecast to reach
    `at`.
    """
    (record, record_problem), (weather, weather_problem) = together(
        lambda: cycle.latest_record(session) if sunspots is None else (sunspots, ""),
        lambda: cycle.latest_space_weather(session) if space_weather is None else (space_weather, ""),
    )
    forecast = cycle.forecast(record, space_weather=weather, at=at)
    last_month = at.to_period("M") - 1
    months_behind = (last_month - forecast.as_of).n
    problem = ""
    if months_behind == 1:
        # Last month's mean takes some days to be published, so only a failed download is a problem.
        problem = record_problem
    elif months_behind > 1:
        problem = f"The record ends in {forecast.as_of}. {record_problem}".strip()
    found = {sources.SUNSPOTS: Source(forecast.record.source, forecast.as_of.end_time.ceil("D"), problem)}
    if forecast.space_weather is None:
        return forecast, None, found
    daily = forecast.daily
    problem = daily.staleness and f"The record ends on {daily.as_of:%Y-%m-%d}. {weather_problem}".strip()
    found[sources.SPACE_WEATHER] = Source(
        forecast.space_weather.source, daily.as_of + pd.Timedelta(days=1), problem, needed=False
    )
    return forecast, None if daily.table["past"].all() else daily, found
