"""One issue time's forecast: from SHARP records if they are fresh, else from the region summaries."""

import logging
from dataclasses import dataclass

import pandas as pd

from heliaster.core.files import PathLike
from heliaster.errors import ServiceError
from heliaster.flares.live.archives import observe
from heliaster.flares.live.observations import Observations
from heliaster.flares.model import FlareModel, load_model
from heliaster.flares.model.rows import forecast_samples
from heliaster.flares.samples import STALE_AFTER, samples_at, with_keywords
from heliaster.flares.summaries import forecast_summaries, load_summary_model
from heliaster.flares.summaries.samples import summary_samples
from heliaster.services import Session
from heliaster.services.cache import now
from heliaster.tables import TimeLike, iso, parse_time

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Nowcast:
    """A forecast and what it was made from.

    Attributes
    ----------
    table : as from `flares.forecast`, without stale regions. None if no data of either kind is fresh.
    model : the model that made it.
    why_no_sharp : why SHARP records were not used, or "" if they were.
    """

    at: pd.Timestamp
    observations: Observations
    table: pd.DataFrame | None
    model: FlareModel
    why_no_sharp: str = ""

    @property
    def records(self) -> pd.DataFrame | None:
        """The SHARP records, if the forecast was made from them."""
        return None if self.why_no_sharp else self.observations.sharp.data


def issue_time(at: TimeLike | None) -> pd.Timestamp:
    """Return `at`, or else the present minute."""
    return pd.Timestamp(now()).floor("min") if at is None else parse_time(at, "--at")


def forecast_now(
    at: TimeLike | None = None, *, model: PathLike | FlareModel | None = None, session: Session | None = None
) -> Nowcast:
    """Forecast from the archives. Raises ServiceError if they have no fresh data of either kind.

    `at` may lie up to a day back, and is the present by default.
    """
    time, model = issue_time(at), load_model(model)
    observations = observe(time, session or Session.quick(), model.method.keywords)
    result = nowcast(observations, time, model)
    if result.table is None:
        summaries = observations.summaries.problem or "SWPC has no current summary of regions with spots."
        raise ServiceError(f"No fresh data. {result.why_no_sharp} {summaries} Or give files with --sharp.")
    if result.why_no_sharp:
        log.warning(
            "This forecast rests on region summaries and flare history alone. %s", result.why_no_sharp
        )
    for problem in filter(
        None, {observations.sharp.problem, observations.flares.problem} - {result.why_no_sharp}
    ):
        log.warning(problem)
    return result


def nowcast(observations: Observations, at: pd.Timestamp, model: FlareModel) -> Nowcast:
    """Forecast from the best kind of data that is fresh at `at`. Nothing later is used."""
    times, flares = pd.DatetimeIndex([at]), observations.flares.data
    why_no_sharp = observations.sharp.problem or "No SHARP records were given."
    if observations.sharp.data is not None:
        records = with_keywords(observations.sharp.data, model.method.keywords)
        samples = samples_at(records, times, flares)
        if (samples.record_age <= STALE_AFTER).any():
            incomplete = {"regions_missing": bool(observations.sharp.problem)}
            table = forecast_samples(samples, model, full_disk_flags=incomplete)
            table = table[at - table["record_time"] <= STALE_AFTER].reset_index(drop=True)
            return Nowcast(at, observations, table, model)
        newest = records["time"][records["time"] <= at].max()
        why_no_sharp = (
            f"The SHARP records begin after {iso(at)}."
            if pd.isna(newest)
            else f"The newest SHARP record is of {iso(newest)}, too old for a forecast at {iso(at)}."
        )
    summaries = observations.summaries.data
    if summaries is None or not len(summary_samples(summaries, times)):
        return Nowcast(at, observations, None, model, why_no_sharp)
    return Nowcast(
        at, observations, forecast_summaries(summaries, flares, times), load_summary_model(), why_no_sharp
    )
