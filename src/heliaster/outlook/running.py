"""One run: gather the data, forecast, compare with SWPC and keep the log."""

import pandas as pd

from heliaster import cycle
from heliaster.core.files import PathLike
from heliaster.core.parallel import together
from heliaster.errors import HeliasterError, InputError
from heliaster.flares import FlareModel, load_model
from heliaster.flares.live import Nowcast, Observations, nowcast, observe
from heliaster.flares.live.forecasting import issue_time
from heliaster.flares.samples.spots import ISSUED_AFTER
from heliaster.outlook import result
from heliaster.outlook.comparison import at_midnight, beside_swpc
from heliaster.outlook.log import ForecastLog
from heliaster.outlook.skill import running_skill, update_log
from heliaster.services import Session
from heliaster.tables import TimeLike


def run(
    observations: Observations | None = None,
    *,
    at: TimeLike | None = None,
    sunspots: PathLike | None = None,
    model: PathLike | FlareModel | None = None,
    log: PathLike | None = None,
    session: Session | None = None,
) -> result.Outlook:
    """Make an outlook from what can be had, and add its forecasts to the log.

    Parameters
    ----------
    observations : from `flares.live.read_observations`. With them, no archive is asked.
    at : the issue time. By default the present, or the time of the observations' latest record.
    sunspots : a file of sunspot numbers, in place of the archives' record.
    model : a flare model or its file. By default, the shipped one.
    log : the log's folder. By default HELIASTER_LOG, or else in the user's data folder.

    Examples
    --------
    >>> from heliaster.flares.live import read_observations
    >>> files = read_observations("demo/flares/simulated_sharp.csv", "demo/flares/simulated_flares.csv")
    >>> run(files, log="log").kind
    'simulated'
    """
    model, live = load_model(model), observations is None and at is None
    time = _latest(observations) if observations and at is None else issue_time(at)
    session = Session(offline=True) if observations else session or Session.quick()
    current, (cycle_forecast, cycle_problem) = together(
        lambda: nowcast(observations or observe(time, session, model.method.keywords), time, model),
        lambda: _cycle_forecast(sunspots, session, time),
    )
    kind = "simulated" if _is_simulated(current) else "live" if live else "replay"
    pairs = beside_swpc(at_midnight(current, model))
    settled, log_problem = None, ""
    try:
        settled = update_log(ForecastLog(log, kind), current, pairs)
    except HeliasterError as error:
        log_problem = str(error)
    sources = _sources(current)
    month_end = cycle_forecast.as_of.end_time.ceil("D")
    sources[result.SUNSPOTS] = cycle_forecast.record.source, month_end, cycle_problem
    last_day = pd.NaT if settled is None else settled["issue_time"].max() + pd.Timedelta(days=1)
    sources[result.LOG] = f"earlier {kind} runs", last_day, log_problem
    table = pd.DataFrame(sources.values(), index=list(sources), columns=["origin", "newest", "problem"])
    return result.Outlook(kind, current, cycle_forecast, pairs, running_skill(settled), table)


def _is_simulated(current: Nowcast) -> bool:
    marked = current.records is not None and current.records.filter(["simulated"]).any(axis=None)
    return bool(marked or (current.table is not None and current.model.card["training"]["simulated"]))


def _latest(observations: Observations) -> pd.Timestamp:
    records, summaries = observations.sharp.data, observations.summaries.data
    if records is not None:
        return records["time"].max().ceil("min")
    if summaries is None or summaries.empty:
        raise InputError("The files hold no regions. Give SHARP records with `sharp=`, or `summaries=`.")
    return summaries["valid"].max() + ISSUED_AFTER


def _cycle_forecast(
    sunspots: PathLike | None, session: Session, at: pd.Timestamp
) -> tuple[cycle.Forecast, str]:
    """Forecast from the months that had ended at `at`, and say why if the last of them is lacking."""
    record, problem = (
        cycle.latest_record(session) if sunspots is None else (cycle.read_sunspots(sunspots), "")
    )
    last_month = at.to_period("M") - 1
    if record.as_of >= last_month:
        record, problem = record.until(last_month), ""
    return cycle.forecast(record), problem


def _sources(current: Nowcast) -> dict[str, tuple[str, pd.Timestamp, str]]:
    def newest(table: pd.DataFrame | None, column: str) -> pd.Timestamp:
        return pd.NaT if table is None else table[column][table[column] <= current.at].max()

    sharp, flares = current.observations.sharp, current.observations.flares
    summaries, swpc = current.observations.summaries, current.observations.swpc
    flare_table = None if flares.data is None else flares.data.table
    return {
        result.SHARP: (sharp.origin, newest(sharp.data, "time"), current.why_no_sharp or sharp.problem),
        result.FLARES: (flares.origin, newest(flare_table, "start"), flares.problem),
        result.SUMMARIES: (summaries.origin, newest(summaries.data, "valid"), summaries.problem),
        result.SWPC: (swpc.origin, newest(swpc.data, "issued"), swpc.problem),
    }
