"""One run: gather the data, forecast, compare with SWPC and keep the log."""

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
    """Make an outlook from what can be had, and add its forecasts to the log.

    Parameters
    ----------
    observations : from `flares.live.read_observations`. With them, no archive is asked.
    at : the issue time. By default the present, or the time of the observations' latest record.
    xrays, sunspots, space_weather : GOES X-ray flux, sunspot numbers, and daily F10.7 and Ap, in place of the
        archives'.
    model : a flare model or its file. By default, the shipped one.
    issued : other forecasters' tables by name, which are shown, logged and scored as SWPC's forecasts are.
    log : the log's folder. By default HELIASTER_LOG, or else in the user's data folder.

    Examples
    --------
    >>> from heliaster.flares.live import read_observations
    >>> files = read_observations("demo/flares/simulated_sharp.csv", "demo/flares/simulated_flares.csv")
    >>> run(files, log="log").kind
    'simulated'
    """
    check_names(list(issued or {}))
    model, live = load_model(model), observations is None and at is None
    time = _latest(observations) if observations and at is None else issue_time(at)
    session = Session(offline=True) if observations else session or Session.quick()
    # What is out of date is told once, in `sources`.
    with warnings.catch_warnings(action="ignore", category=StaleDataWarning):
        current, (cycle_forecast, daily, cycle_sources), flux, (picture, taken) = together(
            lambda: nowcast(observations or observe(time, session, model.method.keywords), time, model),
            lambda: _cycle_forecasts(sunspots, space_weather, session, time),
            lambda: _xrays(xrays, None if observations else session, time),
            lambda: (Fetched(), pd.NaT) if observations else latest_picture(session, time),
        )
    kind = "simulated" if _is_simulated(current) else "live" if live else "replay"
    others, issued_sources = forecasts_of_others(current.inputs, issued or {}, time, live)
    midnight = at_midnight(current, others)
    record, logged_yesterday, log_problem = None, None, ""
    try:
        forecast_log = ForecastLog(log, kind)
        logged_yesterday = issued_yesterday(forecast_log, time)
        record = update_log(forecast_log, current, midnight, others)
    except OutputError as error:
        # Pages get published, so only the user is told the path.
        warn(str(error))
        log_problem = "It cannot be written. Check its folder and the disk's free space."
    except HeliasterError as error:
        log_problem = str(error)
    last_day = pd.NaT if record is None else record.cases["issue_time"].max() + pd.Timedelta(days=1)
    found = sources.flare_sources(current) | issued_sources | cycle_sources
    found[sources.XRAYS] = Source(flux.origin, sources.newest(flux.data, "time", time), flux.problem, False)
    found[sources.PICTURE] = Source(picture.origin, min(taken, time), picture.problem, False)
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
    """Return the flux of the week before `at`."""
    xrays = latest_xrays(session) if given is None and session else given_input(read_xrays, given)
    if xrays.data is None:
        return xrays
    week = xrays.data[xrays.data["time"].between(at - HISTORY, at)]
    if week.empty:
        return Fetched(
            None, xrays.origin, xrays.problem or "It holds no flux of the week before the issue time."
        )
    return replace(xrays, data=week)


def _is_simulated(current: Nowcast) -> bool:
    observed = current.fresh_inputs
    given = [table for table in (observed.records, observed.summaries) if table is not None]
    marked = any(table.filter(["simulated"]).any(axis=None) for table in given)
    return bool(marked or (current.table is not None and current.model.card["training"]["simulated"]))


def _latest(observations: Inputs) -> pd.Timestamp:
    records, summaries = observations.records, observations.summaries
    if records is not None:
        return records["time"].max().ceil("min")
    if summaries is None or summaries.empty:
        raise InputError("The files hold no regions. Give SHARP records with `sharp=`, or `summaries=`.")
    return summaries["valid"].max() + ISSUED_AFTER


def _cycle_forecasts(
    sunspots: PathLike | None, space_weather: PathLike | None, session: Session, at: pd.Timestamp
) -> tuple[cycle.Forecast, cycle.DailyForecast | None, dict[str, Source]]:
    """Forecast the months and the days, and say why if either record ends too early."""
    (record, record_problem), (weather, weather_problem) = together(
        lambda: cycle.latest_record(session) if sunspots is None else (sunspots, ""),
        lambda: cycle.latest_space_weather(session) if space_weather is None else (space_weather, ""),
    )
    forecast = cycle.forecast(record, space_weather=weather, at=at)
    # Last month's mean takes some days to come out.
    behind = (at.to_period("M") - 1 - forecast.as_of).n
    ending = f"The record ends in {forecast.as_of}. " if behind > 1 else ""
    problem = (ending + record_problem).strip() if behind > 0 else ""
    found = {sources.SUNSPOTS: Source(forecast.record.source, forecast.as_of.end_time.ceil("D"), problem)}
    if forecast.space_weather is None:
        return forecast, None, found
    daily = forecast.daily
    problem = daily.staleness and f"The record ends on {daily.as_of:%Y-%m-%d}. {weather_problem}".strip()
    found[sources.SPACE_WEATHER] = Source(
        forecast.space_weather.source, daily.as_of + pd.Timedelta(days=1), problem, False
    )
    return forecast, None if daily.table["past"].all() else daily, found
