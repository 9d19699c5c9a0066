"""The forecast of the moment, from whichever inputs are fresh."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import pandas as pd

from heliaster.core.files import PathLike
from heliaster.errors import ServiceError, StaleDataWarning, warn
from heliaster.flares.features.history import sun_history_known
from heliaster.flares.features.labels import Target
from heliaster.flares.features.observed import Observed
from heliaster.flares.features.samples import STALE_AFTER, USABLE_FOR, with_keywords
from heliaster.flares.features.spots import Spots
from heliaster.flares.forecasting.model import FlareModel, load_model
from heliaster.flares.forecasting.rows import forecast_rows
from heliaster.flares.forecasting.table import Request
from heliaster.flares.live.archives import observe
from heliaster.flares.live.flare_list import no_quieter_than
from heliaster.flares.live.observations import Observations
from heliaster.services import Session
from heliaster.services.cache import now
from heliaster.tables import TimeLike, iso, parse_time

_USUAL = Request()


@dataclass(frozen=True)
class Nowcast:
    """A forecast and what it was made from.

    Attributes
    ----------
    table : as from `flares.forecast`, without stale records. None if no input of the model is fresh.
    model : the model that made it.
    why_no_sharp : why SHARP records were not used, or "" if they were.
    """

    at: pd.Timestamp
    observations: Observations
    table: pd.DataFrame | None
    model: FlareModel
    why_no_sharp: str = ""

    @property
    def observed(self) -> Observed:
        """The inputs that the forecast was made from."""
        return Observed(self.records, self.observations.summaries.data, self.observations.flares.data)

    @property
    def records(self) -> pd.DataFrame | None:
        """The SHARP records, if the forecast was made from them."""
        return None if self.why_no_sharp else self.observations.sharp.data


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
    """Forecast from the archives. Raises ServiceError if they have no fresh data of either kind.

    `at` may lie up to a day back, and is the present by default.
    """
    time, model = issue_time(at), load_model(model)
    observations = observe(time, session or Session.quick(), model.method.keywords)
    result = nowcast(observations, time, model, request)
    if result.table is None:
        summaries = observations.summaries.problem or "SWPC has no current summary."
        if not model.by_region:
            summaries = f"This {model.method.name} model cannot forecast from summaries alone."
        raise ServiceError(f"No fresh data. {result.why_no_sharp} {summaries} Or give files with `sharp=`.")
    if result.why_no_sharp:
        warn(
            f"This forecast rests on region summaries and flare history alone. {result.why_no_sharp}",
            StaleDataWarning,
        )
    problems = [observations.sharp.problem, observations.summaries.problem, observations.flares.problem]
    for problem in dict.fromkeys(problems):
        if problem and problem != result.why_no_sharp:
            warn(problem, StaleDataWarning)
    return result


def nowcast(
    observations: Observations, at: pd.Timestamp, model: FlareModel, request: Request = _USUAL
) -> Nowcast:
    """Forecast from the data that is fresh at `at`. Nothing later is used."""
    table = _fresh_rows(observations, pd.DatetimeIndex([at]), model, request)
    return Nowcast(
        at, observations, table if len(table) else None, model, _why_no_sharp(observations, at, model)
    )


def forecast_times(
    observations: Observations,
    times: pd.DatetimeIndex,
    model: FlareModel,
    targets: Sequence[Target] | None = None,
    drivers: bool = True,
) -> pd.DataFrame:
    """Do as `nowcast` does at each of the sorted `times`, with one model. Times with no fresh input have no rows."""
    return _fresh_rows(observations, times, model, Request(tuple(targets or ()) or None, drivers=drivers))


def _fresh_rows(
    observations: Observations, times: pd.DatetimeIndex, model: FlareModel, request: Request
) -> pd.DataFrame:
    records = observations.sharp.data if "sharp" in model.takes else None
    observed = Observed(
        None if records is None else with_keywords(records, model.method.keywords),
        observations.summaries.data,
        observations.flares.data,
    ).only(model.takes)
    fresh = times.isin(observed.harps(times, STALE_AFTER).table["issue_time"])
    incomplete = {"regions_missing": bool(observations.sharp.problem) and fresh.any()}
    if model.by_region or model.takes[0] == "summaries":
        sun = Spots(observed.summaries).sun(times.to_numpy())
        todays = (times.to_numpy() - sun["issued"] < USABLE_FOR) & ~sun["spotless"]
        # Without a running flare list, a spotless Sun could be a feed that has stopped.
        fresh |= (
            todays | (sun["issued"].notna() & sun_history_known(times.to_numpy(), observed.flares))
        ).to_numpy()
    rows = partial(
        forecast_rows, model=model, request=request, usable_for=STALE_AFTER, full_disk_flags=incomplete
    )
    table, late_since = rows(observed, times[fresh]), observations.late_since
    if late_since is None or observed.flares is None or not (late := fresh & (times > late_since)).any():
        return table
    return no_quieter_than(rows(observed.only(["sharp", "summaries"]), times[late]), table)


def _why_no_sharp(observations: Observations, at: pd.Timestamp, model: FlareModel) -> str:
    if observations.sharp.data is None:
        return observations.sharp.problem or "No SHARP records were given."
    if "sharp" not in model.takes:
        return "The model did not learn from SHARP records."
    made = with_keywords(observations.sharp.data, model.method.keywords)["time"]
    newest = made[made <= at].max()
    if pd.isna(newest):
        return f"The SHARP records begin after {iso(at)}."
    if at - newest > STALE_AFTER:
        return f"The newest SHARP record is of {iso(newest)}, too old for a forecast at {iso(at)}."
    return ""
