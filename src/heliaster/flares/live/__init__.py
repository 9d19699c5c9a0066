"""The flare forecast of the moment, from whichever inputs are fresh."""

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

_USUAL = Request()


@dataclass(frozen=True)
class Nowcast:
    """A forecast and what it was made from.

    Attributes
    ----------
    table : as from `flares.forecast`, without stale records. None if no input of the model is fresh.
    model : the model that made the table.
    why_no_sharp : why SHARP records were not used, or "" if they were.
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
    """Read files or DataFrames for the outlook, in place of the archives. The options are as for `flares.forecast`.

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
    """Return `at`, or else the present minute."""
    return pd.Timestamp(now()).floor("min") if at is None else parse_time(at, "`at=`")


def forecast_now(
    at: TimeLike | None = None,
    *,
    model: PathLike | FlareModel | None = None,
    session: Session | None = None,
    request: Request = _USUAL,
) -> Nowcast:
    """Forecast from the archives. Raises ServiceError if they have no fresh data that the model takes.

    `at` may lie up to a day back, and is the present by default.
    """
    time, model = issue_time(at), load_model(model)
    inputs = observe(time, session or Session.quick(), model.method.keywords)
    result = nowcast(inputs, time, model, request)
    if result.table is None:
        why_no_summaries = inputs.problems["summaries"] or "SWPC has no current summary."
        if not _forecasts_from_summaries(model):
            why_no_summaries = f"This {model.method.name} model cannot forecast from summaries alone."
        raise ServiceError(
            f"No fresh data. {result.why_no_sharp} {why_no_summaries} Or give files with `sharp=`."
        )
    if result.why_no_sharp:
        warn(
            f"This forecast rests on region summaries and flare history alone. {result.why_no_sharp}",
            StaleDataWarning,
        )
    for problem in dict.fromkeys(inputs.problems[name] for name in INPUTS):
        if problem and problem != result.why_no_sharp:
            warn(problem, StaleDataWarning)
    return result


def nowcast(inputs: Inputs, at: pd.Timestamp, model: FlareModel, request: Request = _USUAL) -> Nowcast:
    """Forecast from the data that is fresh at `at`. Nothing later is used."""
    table = _fresh_table(inputs, pd.DatetimeIndex([at]), model, request)
    return Nowcast(at, inputs, table if len(table) else None, model, _why_no_sharp(inputs, at, model))


def forecast_times(
    inputs: Inputs,
    times: pd.DatetimeIndex,
    model: FlareModel,
    targets: Sequence[Target] | None = None,
    drivers: bool = True,
) -> pd.DataFrame:
    """Do as `nowcast` does at each of the sorted `times`. A time that has no fresh input has no rows."""
    return _fresh_table(inputs, times, model, Request(tuple(targets or ()) or None, drivers=drivers))


def _fresh_table(
    inputs: Inputs, times: pd.DatetimeIndex, model: FlareModel, request: Request
) -> pd.DataFrame:
    inputs = model.kept(inputs)
    is_fresh = times.isin(harps_at(inputs, times, STALE_AFTER).times)
    if _forecasts_from_summaries(model):
        sun = Spots(inputs.summaries).sun(times.to_numpy())
        has_todays_spots = (times.to_numpy() - sun["issued"] < USABLE_FOR) & ~sun["spotless"]
        # Without a running flare list, a spotless Sun could be a feed that has stopped.
        is_confirmed = sun["issued"].notna() & sun_history_known(times.to_numpy(), inputs.flares)
        is_fresh |= (has_todays_spots | is_confirmed).to_numpy()
    return forecast_table(model, inputs, times[is_fresh], request, usable_for=STALE_AFTER)


def _forecasts_from_summaries(model: FlareModel) -> bool:
    return model.by == "region" and "summaries" in model.takes


def _why_no_sharp(inputs: Inputs, at: pd.Timestamp, model: FlareModel) -> str:
    if inputs.records is None:
        return inputs.problems.get("sharp") or "No SHARP records were given."
    if "sharp" not in model.takes:
        return "The model did not learn from SHARP records."
    made = with_keywords(inputs.records, model.method.keywords)["time"]
    newest = made[made <= at].max()
    if pd.isna(newest):
        return f"The SHARP records begin after {iso(at)}."
    if at - newest > STALE_AFTER:
        return f"The newest SHARP record is of {iso(newest)}, too old for a forecast at {iso(at)}."
    return ""
