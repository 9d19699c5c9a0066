"""From records, summaries, flares and a model to a table of probabilities."""

from collections.abc import Sequence

import pandas as pd

from heliaster.core.files import PathLike
from heliaster.errors import InputError, LeakageWarning, refuse_without_effect, warn
from heliaster.flares.data.events import EventSources
from heliaster.flares.data.events.coverage import Covers
from heliaster.flares.data.sources import Sources
from heliaster.flares.features.issue_times import issue_times
from heliaster.flares.features.labels import parse_targets
from heliaster.flares.features.observed import Observed
from heliaster.flares.features.spots import Spots
from heliaster.flares.forecasting.model import FlareModel, load_model
from heliaster.flares.forecasting.rows import forecast_rows, usable_inputs
from heliaster.flares.forecasting.table import Request
from heliaster.flares.inputs import read_observed
from heliaster.tables import ColumnChoices, PerFile, TimeLike, iso

_ONE = {"sharp": "record", "summaries": "summary", "flares": "flare"}


def forecast(
    sharp: Sources | None = None,
    events: EventSources | None = None,
    *,
    summaries: Sources | None = None,
    model: PathLike | FlareModel | None = None,
    at: TimeLike | None = None,
    start: TimeLike | None = None,
    end: TimeLike | None = None,
    every: str | pd.Timedelta | None = None,
    by: str | None = None,
    flare_class: str | Sequence[str] | None = None,
    horizon_h: int | Sequence[int] | None = None,
    alert_at: float | str | None = None,
    series: str | None = None,
    harps: Sources | None = None,
    images: Sources | None = None,
    reprocessed: bool = False,
    covers: Covers = None,
    columns: ColumnChoices = None,
    timezone: PerFile = None,
    time_format: PerFile = None,
    offline: bool = False,
) -> pd.DataFrame:
    """Forecast flares for every region and the full disk, from what was known at each issue time.

    Parameters
    ----------
    sharp, series, harps, images, columns, timezone, time_format : the records, as for `read_sharp`.
    events, summaries : the flares and SWPC's region summaries, as for `read_events` and `read_summaries`.
        Any mix of the three inputs will do. With none, they come from the archives.
    reprocessed, covers : as for `read_events`. "summaries:FROM/TO" says what the summaries cover.
    model : a model or its file. By default, the shipped one.
    at : the one issue time, in UTC. By default, that of the latest record or summary, or now for the archives.
    start, end, every : a range of issue times, `end` included. By default they are 24 hours apart.
    by : "region" for a row for each NOAA region, or "harp", which is all that the papers' methods give.
    flare_class, horizon_h : one or several, from "C1" to "X10" and from 6 to 72 hours. By default, the model's:
        C, M and X within 24, 48 and 72 hours.
    alert_at : a probability, or the skill whose best threshold in training to take: "hss" (the default) or "tss".
    offline : take the archives' data from the cache alone.

    Returns
    -------
    One row for each issue time, region, class and horizon, with the full disk (no `harpnum` or `noaa_ars`) first
    and then the regions by risk. `attrs["descriptions"]` explains each column.

    Examples
    --------
    >>> table = forecast("demo/flares/simulated_sharp.csv", "demo/flares/simulated_flares.csv", flare_class="M5")
    >>> table[["flare_class", "horizon_h", "inputs"]].head(2)
      flare_class  horizon_h        inputs
    0          M5         24  sharp flares
    1          M5         48  sharp flares
    """
    model = load_model(model)
    request = Request(parse_targets(flare_class, horizon_h, model.method.targets), by, alert_at)
    model.method.check_images(images)
    if all(given is None for given in (sharp, events, summaries, harps, images, start, end, covers)):
        from heliaster.flares.live import forecast_now
        from heliaster.services import Session

        refuse_without_effect(
            "with no files, the forecast reads the archives for one issue time",
            series=series,
            columns=columns or None,
            timezone=timezone,
            time_format=time_format,
            every=every,
        )
        return forecast_now(at, model=model, session=Session.quick(offline), request=request).table
    observed = read_observed(
        sharp,
        events,
        summaries,
        series=series,
        harps=harps,
        images=images,
        reprocessed=reprocessed,
        covers=covers,
        columns=columns,
        timezone=timezone,
        time_format=time_format,
    )
    return forecast_observed(observed, model, request, at=at, start=start, end=end, every=every)


def forecast_observed(
    observed: Observed,
    model: FlareModel,
    request: Request,
    *,
    at: TimeLike | None = None,
    start: TimeLike | None = None,
    end: TimeLike | None = None,
    every: str | pd.Timedelta | None = None,
) -> pd.DataFrame:
    """Return `forecast`'s table for inputs that are already read."""
    observed = usable_inputs(observed, model)
    known = observed.times()
    if not known:
        raise InputError("The inputs hold no record, summary or flare. Check the files.")
    times = issue_times(next(iter(known.values())), at, start, end, every)
    table = forecast_rows(observed, times, model, request)
    _report_coverage(table, times, observed, model)
    return table


def _report_coverage(
    table: pd.DataFrame, times: pd.DatetimeIndex, observed: Observed, model: FlareModel
) -> None:
    known = observed.times()
    source = next(iter(known))
    # Flares alone give the full disk, but beside records or summaries of other dates they would hide a mistake.
    informed = table["issue_time"][table["inputs" if source == "flares" else "series"] != ""]
    if informed.empty:
        name = observed.records.attrs["name"] if observed.records is not None else f"The {source}"
        asked = iso(times[0]) if len(times) == 1 else f"any time from {iso(times[0])} to {iso(times[-1])}"
        raise InputError(
            f"{name}: no {_ONE[source]} in the 24 hours before {asked}. They run from {iso(known[source].min())} "
            f"to {iso(known[source].max())}; choose a time that they cover"
            + (
                ", or if the Sun was spotless, give `covers=summaries:FROM/TO`."
                if source == "summaries"
                else "."
            )
        )
    if unseen := len(times) - informed.nunique():
        warn(
            f"{'Gave only the full disk at' if model.by_region else 'Skipped'} {unseen:,} of {len(times):,} issue "
            f"times, which have no {_ONE[source]} in the 24 hours before."
        )
    if model.by_region and source != "summaries" and observed.summaries is not None:
        without = Spots(observed.summaries).sun(times.to_numpy())["issued"].isna()
        if without.any():
            warn(
                f"The summaries do not cover {without.sum():,} of {len(times):,} issue times, the first "
                f"{iso(times[without][0])}. Those forecasts do without them."
            )
    first, last = model.training_span
    if informed.between(first, last).any():
        warn(
            f"The model was trained on {iso(first)} to {iso(last)}: forecasts in that span are no test of it.",
            LeakageWarning,
        )
