"""From records, flares and a model to a table of probabilities."""

import pandas as pd

from heliaster.core.files import PathLike
from heliaster.errors import InputError, LeakageWarning, warn
from heliaster.flares.data.events import EventSources, FlareList, read_events
from heliaster.flares.data.sources import Sources
from heliaster.flares.inputs import read_sharp
from heliaster.flares.model import FlareModel, load_model
from heliaster.flares.model.rows import forecast_samples
from heliaster.flares.samples import Samples, samples_at, with_keywords
from heliaster.flares.samples.issue_times import issue_times
from heliaster.tables import TimeLike, iso


def forecast(
    sharp: Sources | None = None,
    events: EventSources | None = None,
    *,
    model: PathLike | FlareModel | None = None,
    at: TimeLike | None = None,
    start: TimeLike | None = None,
    end: TimeLike | None = None,
    every: str | pd.Timedelta = "24h",
    series: str | None = None,
    harps: Sources | None = None,
    images: Sources | None = None,
    offline: bool = False,
) -> pd.DataFrame:
    """Forecast flares for every region and the full disk, from what was known at each issue time.

    Parameters
    ----------
    sharp, series, harps, images : the records, as for `read_sharp`. With no inputs, those of the archives.
    events : the flares, as for `read_events`. Without them, rows are flagged `no_flare_history`.
    model : a model or its file. By default, the shipped one.
    at : the one issue time, in UTC. By default, that of the latest record, or now for the archives.
    start, end, every : a range of issue times, `end` included. Those with no record are skipped.
    offline : take the archives' data from the cache alone.

    Returns
    -------
    One row for each issue time, region, class and horizon, with the full disk (no `harpnum`) first and then
    the regions by risk: `issue_time`, `series`, `harpnum`, `noaa_ars`, `flare_class`, `horizon_h`,
    `probability`, `alert`, `flags`, `drivers` and `record_time`.

    Examples
    --------
    >>> table = forecast("demo/flares/simulated_sharp.csv", "demo/flares/simulated_flares.csv")
    >>> table[["flare_class", "horizon_h", "flags"]].head(2)
      flare_class  horizon_h      flags
    0           C         24  simulated
    1           C         48  simulated
    """
    if all(given is None for given in (sharp, events, harps, images, start, end)):
        from heliaster.flares.live import forecast_now
        from heliaster.services import Session

        return forecast_now(at, model=model, session=Session.quick(offline)).table
    records = None if sharp is None else read_sharp(sharp, series=series, harps=harps, images=images)
    flares = None if events is None else read_events(events)
    return forecast_records(records, flares, load_model(model), at=at, start=start, end=end, every=every)


def forecast_records(
    records: pd.DataFrame | None,
    flares: FlareList | None,
    model: FlareModel,
    *,
    at: TimeLike | None = None,
    start: TimeLike | None = None,
    end: TimeLike | None = None,
    every: str | pd.Timedelta = "24h",
) -> pd.DataFrame:
    """Return `forecast`'s table for inputs that are already read."""
    if records is None:
        raise InputError(
            "Other files and ranges need `sharp=` too. `heliaster flares fetch` downloads records."
        )
    records = with_keywords(records, model.method.keywords)
    model.method.check_images(records)
    times = issue_times(records["time"], at, start, end, every)
    samples = samples_at(records, times, flares)
    _report_coverage(samples, times, model)
    return forecast_samples(samples, model)


def _report_coverage(samples: Samples, times: pd.DatetimeIndex, model: FlareModel) -> None:
    if not len(samples):
        made = samples.records["time"]
        asked = iso(times[0]) if len(times) == 1 else f"any time from {iso(times[0])} to {iso(times[-1])}"
        raise InputError(
            f"{samples.records.attrs['name']}: no record in the 24 hours before {asked}. The records run from "
            f"{iso(made.min())} to {iso(made.max())}; choose a time that they cover."
        )
    issued = samples.table["issue_time"]
    if skipped := len(times) - issued.nunique():
        warn(
            f"Skipped {skipped:,} of {len(times):,} issue times, which have no record in the 24 hours before."
        )
    first, last = model.training_span
    if issued.between(first, last).any():
        warn(
            f"The model was trained on {iso(first)} to {iso(last)}: forecasts in that span are no test of it.",
            LeakageWarning,
        )
