"""Live flare forecasts, made from whichever inputs are up to date at the issue time."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import pandas as pd

from heliaster.core.files import PathLike
from heliaster.errors import ServiceError, StaleDataWarning, warn
from heliaster.flares.data.events.coverage import Covers
from heliaster.flares.data.forecasts import read_swpc_forecasts
from heliaster.flares.data.sources import Sources
from heliaster.flares.features.columns import with_keywords
from heliaster.flares.features.history import sun_history_known
from heliaster.flares.features.labels import Target
from heliaster.flares.features.samples import STALE_AFTER, USABLE_FOR, harps_at
from heliaster.flares.features.spots import Spots
from heliaster.flares.forecasting.model import FlareModel, load_model
from heliaster.flares.forecasting.table import Request, forecast_table
from heliaster.flares.inputs import INPUTS, Inputs, read_inputs
from heliaster.flares.live.archives import observe
from heliaster.flares.live.feeds import origin_of
from heliaster.services import Session
from heliaster.services.cache import now
from heliaster.tables import ColumnChoices, PerFile, TableSource, TimeLike, iso, parse_time, reading_choices

_DEFAULT_REQUEST = Request()


@dataclass(frozen=True)
class Nowcast:
    """A flare forecast for one issue time, with the inputs and the model that made it.

    Attributes
    ----------
    at
        The issue time.
    inputs
        The observations, including any that were too old to use.
    table
        The forecast, in the format of `flares.forecast`. SHARP records over 4 hours old are not used for it. It is
        None if no input that the model uses is up to date.
    model
        The model that made the forecast.
    why_no_sharp
        A sentence that says why no SHARP records were used, or "" if they were used.
    """

    at: pd.Timestamp
    inputs: Inputs
    table: pd.DataFrame | None
    model: FlareModel
    why_no_sharp: str = ""

    @property
    def fresh_inputs(self) -> Inputs:
        """The inputs, without the SHARP records if the forecast could not use them."""
        return replace(self.inputs, records=None) if self.why_no_sharp else self.inputs


def read_observations(
    sharp: Sources | None = None,
    events: Sources | None = None,
    summaries: Sources | None = None,
    swpc: TableSource | None = None,
    *,
    series: str | None = None,
    harps: Sources | None = None,
    covers: Covers = None,
    columns: ColumnChoices = None,
    timezone: PerFile = None,
    time_format: PerFile = None,
) -> Inputs:
    """Read your own observations, so that the outlook uses them in place of the archives.

    Parameters
    ----------
    sharp, events, summaries
        The SHARP records, flare lists and SWPC region summaries. Each may be one or more files, folders or
        DataFrames.
    swpc
        SWPC's own full-disk forecasts (solar_probabilities.json), which the outlook shows for comparison.
    series, harps, covers, columns, timezone, time_format
        Options that say how to read the files, as for `flares.forecast`.

    Returns
    -------
    Inputs
        The observations in one object, to pass to the outlook.

    Examples
    --------
    >>> read_observations("demo/flares/simulated_sharp.csv", "demo/flares/simulated_flares.csv")
    <Inputs: sharp, flares>
    """
    with reading_choices(columns, timezone, time_format) as choices:
        inputs = read_inputs(
            sharp, events, summaries, series=series, harps=harps, covers=covers, columns=choices
        )
        issued = None if swpc is None else read_swpc_forecasts(swpc, choices)
    given = {"sharp": sharp, "summaries": summaries, "flares": events, "swpc": swpc}
    origins = {name: origin_of(sources) for name, sources in given.items() if sources is not None}
    return replace(inputs, swpc=issued, origins=origins)


def issue_time(at: TimeLike | None) -> pd.Timestamp:
    """Return the issue time of a live forecast in UTC: `at` if it is given, or else the current minute."""
    return pd.Timestamp(now()).floor("min") if at is None else parse_time(at, "`at=`")


def forecast_now(
    at: TimeLike | None = None,
    *,
    model: PathLike | FlareModel | None = None,
    session: Session | None = None,
    request: Request = _DEFAULT_REQUEST,
) -> Nowcast:
    """Download the latest data from the archives, and forecast flares from it.

    The issue time `at` is the present by default, and may be up to a day earlier. If only some archives fail, the
    forecast is made with a warning. A `ServiceError` is raised if no input that the model uses is up to date.
    """
    time, model = issue_time(at), load_model(model)
    inputs = observe(time, session or Session.quick(), model.method.keywords)
    result = nowcast(inputs, time, model, request)
    if result.table is None:
        why_no_summaries = inputs.problems["summaries"] or "SWPC has no current region summary."
        if not _forecasts_from_summaries(model):
            why_no_summaries = f"This {model.method.name} model cannot forecast from region summaries alone."
        raise ServiceError(
            f"No fresh data is available for a forecast. {result.why_no_sharp} {why_no_summaries} You can give your "
            "own SHARP records with `sharp=`."
        )
    if result.why_no_sharp:
        warn(
            f"This forecast uses only region summaries and flare history. {result.why_no_sharp}",
            StaleDataWarning,
        )
    for problem in dict.fromkeys(inputs.problems[name] for name in INPUTS):
        if problem and problem != result.why_no_sharp:
            warn(problem, StaleDataWarning)
    return result


def nowcast(
    inputs: Inputs, at: pd.Timestamp, model: FlareModel, request: Request = _DEFAULT_REQUEST
) -> Nowcast:
    """Forecast flares at the issue time `at`, from the inputs that are up to date then. No later data is used."""
    table = _fresh_table(inputs, pd.DatetimeIndex([at]), model, request)
    return Nowcast(at, inputs, table if len(table) else None, model, _why_no_sharp(inputs, at, model))


def forecast_times(
    inputs: Inputs,
    times: pd.DatetimeIndex,
    model: FlareModel,
    targets: Sequence[Target] | None = None,
    drivers: bool = True,
) -> pd.DataFrame:
    """Return a forecast table for the sorted `times`, each made from the inputs that were up to date at that time.

    A time at which no input was up to date has no rows.
    """
    return _fresh_table(inputs, times, model, Request(tuple(targets or ()) or None, drivers=drivers))


def _fresh_table(
    inputs: Inputs, times: pd.DatetimeIndex, model: FlareModel, request: Request
) -> pd.DataFrame:
    """Return the forecast table for those `times` that have recent SHARP records or a usable region summary."""
    inputs = model.kept(inputs)
    is_fresh = times.isin(harps_at(inputs, times, STALE_AFTER).times)
    if _forecasts_from_summaries(model):
        sun = Spots(inputs.summaries).sun(times.to_numpy())
        has_todays_spots = (times.to_numpy() - sun["issued"] < USABLE_FOR) & ~sun["spotless"]
        # A feed that has stopped looks like a spotless Sun, so a current flare list must confirm such a summary.
        is_confirmed = sun["issued"].notna() & sun_history_known(times.to_numpy(), inputs.flares)
        is_fresh |= (has_todays_spots | is_confirmed).to_numpy()
    return forecast_table(model, inputs, times[is_fresh], request, usable_for=STALE_AFTER)


def _forecasts_from_summaries(model: FlareModel) -> bool:
    """Tell whether the model can forecast from region summaries when there are no SHARP records."""
    return model.by == "region" and "summaries" in model.takes


def _why_no_sharp(inputs: Inputs, at: pd.Timestamp, model: FlareModel) -> str:
    """Return a sentence that says why a forecast at `at` cannot use the SHARP records, or "" if it can."""
    if inputs.records is None:
        return inputs.problems.get("sharp") or "No SHARP records were given."
    if "sharp" not in model.takes:
        return "The model did not learn from SHARP records."
    made = with_keywords(inputs.records, model.method.keywords)["time"]
    newest = made[made <= at].max()
    if pd.isna(newest):
        return f"The SHARP records begin after {iso(at)}."
    if at - newest > STALE_AFTER:
        return f"The newest SHARP record is from {iso(newest)}, which is too old for a forecast at {iso(at)}."
    return ""
