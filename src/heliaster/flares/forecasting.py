"""From records, flares and a model to a table of probabilities."""

import logging
from collections.abc import Sequence

import numpy as np
import pandas as pd

from heliaster.core.files import PathLike
from heliaster.errors import InputError
from heliaster.flares.disk import Disks
from heliaster.flares.drivers import disk_drivers, region_drivers
from heliaster.flares.events import EventSources, FlareList, read_events
from heliaster.flares.flags import disk_flags, region_flags
from heliaster.flares.issue_times import issue_times
from heliaster.flares.labels import Target
from heliaster.flares.model import FlareModel, load_model
from heliaster.flares.samples import Samples, samples_at, with_keywords
from heliaster.flares.sharp import read_sharp
from heliaster.flares.sources import Sources
from heliaster.tables import TimeLike, iso

log = logging.getLogger(__name__)

_DECIMALS = 6


def forecast(
    sharp: Sources,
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
) -> pd.DataFrame:
    """Forecast flares for every region and the full disk, from what was known at each issue time.

    Parameters
    ----------
    sharp, series, harps, images : the records, as for `read_sharp`.
    events : the flares, as for `read_events`. Without them, rows are flagged `no_flare_history`.
    model : a model or its file. By default, the shipped one.
    at : the one issue time, in UTC. By default, that of the latest record.
    start, end, every : a range of issue times, `end` included. Those with no record are skipped.

    Returns
    -------
    One row for each issue time, region, class and horizon, with the full disk (no `harpnum`) first and then
    the regions by risk: `issue_time`, `series`, `harpnum`, `noaa_ars`, `flare_class`, `horizon_h`,
    `probability`, `alert`, `flags`, `drivers` and `record_time`.
    """
    records = read_sharp(sharp, series=series, harps=harps, images=images)
    flares = None if events is None else read_events(events)
    return forecast_records(records, flares, load_model(model), at=at, start=start, end=end, every=every)


def forecast_records(
    records: pd.DataFrame,
    flares: FlareList | None,
    model: FlareModel,
    *,
    at: TimeLike | None = None,
    start: TimeLike | None = None,
    end: TimeLike | None = None,
    every: str | pd.Timedelta = "24h",
) -> pd.DataFrame:
    """Return `forecast`'s table for inputs that are already read."""
    records = with_keywords(records, model.method.keywords)
    model.method.check_images(records)
    times = issue_times(records["time"], at, start, end, every)
    samples = samples_at(records, times, flares)
    _report_coverage(samples, times, model)
    return forecast_samples(samples, model)


def forecast_samples(samples: Samples, model: FlareModel) -> pd.DataFrame:
    """Return `forecast`'s table for samples that are already made."""
    method, targets = model.method, model.method.targets
    probability = method.predict_proba(samples)
    typical = {keyword: values["median"] for keyword, values in model.card["inputs"].items()}
    drivers = region_drivers(samples, method.influences(samples, typical), len(targets))
    regions = samples.table.assign(flags=region_flags(samples, model), record_age=samples.record_age)
    parts = [_rows(regions.astype({"harpnum": "Int64"}), targets, probability, method.thresholds_, drivers)]
    if model.disk is not None:
        disks = Disks.of(samples, probability)
        whole = disks.table.assign(
            harpnum=pd.array([None] * len(disks.table), "Int64"),
            noaa_ars="",
            flags=disk_flags(disks, samples, model),
        )
        drivers = np.array(disk_drivers(disks), object)[:, None].repeat(len(targets), axis=1)
        parts.append(
            _rows(whole, targets, model.disk.predict_proba(disks, targets), model.disk.thresholds, drivers)
        )
    table = pd.concat(parts, ignore_index=True).sort_values(["issue_time", "series", "order"], kind="stable")
    return table.drop(columns="order").reset_index(drop=True)


def ranking_target(targets: Sequence[Target]) -> Target:
    """Return the target by which regions are ranked: M within 24 hours, or the nearest to it."""
    return min(targets, key=lambda target: (target.flare_class != "M", target.horizon_h))


def _rows(
    table: pd.DataFrame,
    targets: Sequence[Target],
    probability: np.ndarray,
    thresholds: np.ndarray,
    drivers: np.ndarray,
) -> pd.DataFrame:
    """Spread (rows, targets) arrays to one row a target."""
    risk = probability[:, list(targets).index(ranking_target(targets))]
    table = table.assign(order=np.where(table["harpnum"].isna(), -2, -risk))
    rows = table.take(np.arange(len(table)).repeat(len(targets))).reset_index(drop=True)
    kinds = pd.DataFrame(targets).take(np.tile(np.arange(len(targets)), len(table))).reset_index(drop=True)
    return pd.concat([rows[["issue_time", "series", "harpnum", "noaa_ars"]], kinds], axis=1).assign(
        probability=probability.ravel().astype(np.float64).round(_DECIMALS),
        alert=(probability >= thresholds).ravel().astype(np.int64),
        flags=rows["flags"],
        drivers=pd.array(drivers.ravel(), "str"),
        record_time=rows["issue_time"] - rows["record_age"],
        order=rows["order"],
    )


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
        log.warning(
            f"Skipped {skipped:,} of {len(times):,} issue times, which have no record in the 24 hours before."
        )
    first, last = model.training_span
    if issued.between(first, last).any():
        log.warning(
            f"The model was trained on {iso(first)} to {iso(last)}: forecasts in that span are no test of it."
        )
