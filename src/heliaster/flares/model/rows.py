"""The rows of a forecast table, from samples and a model."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from heliaster.flares.model.disk import Disks
from heliaster.flares.model.drivers import disk_drivers, region_drivers
from heliaster.flares.model.flags import Flags, disk_flags, join_flags, region_flags
from heliaster.flares.model.trained import FlareModel
from heliaster.flares.samples import Samples
from heliaster.flares.samples.labels import Target
from heliaster.tables import Descriptions, describe

COLUMNS: Descriptions = {
    "issue_time": ("", "when the forecast holds from, UTC"),
    "series": ("", "the source of the records: nrt, definitive or summaries"),
    "harpnum": ("", "HARP number within the series"),
    "noaa_ars": ("", "NOAA region numbers; the full disk has none, and no HARP number"),
    "flare_class": ("", "the weakest GOES class that counts"),
    "horizon_h": ("h", "how long after the issue time the flare may start"),
    "probability": ("", "chance of at least one such flare"),
    "alert": ("", "1 if the probability reaches the threshold fixed in training"),
    "flags": ("", "caveats; empty for a trustworthy row"),
    "drivers": ("", "the inputs that moved the probability most"),
    "record_time": ("", "the latest record that the forecast saw, UTC"),
}
_DECIMALS = 6
_NO_FLAGS: Flags = {}


def forecast_samples(
    samples: Samples, model: FlareModel, *, flags: Flags = _NO_FLAGS, full_disk_flags: Flags = _NO_FLAGS
) -> pd.DataFrame:
    """Return `forecast`'s table for samples that are already made.

    `flags` are set or cleared in every row, and `full_disk_flags` in those of the full disk.
    """
    method, targets = model.method, model.method.targets
    probability = method.predict_proba(samples)
    typical = {keyword: values["median"] for keyword, values in model.card["inputs"].items()}
    drivers = region_drivers(samples, method.influences(samples, typical), len(targets))
    regions = samples.table.assign(
        flags=join_flags(region_flags(samples, model), flags), record_age=samples.record_age
    )
    parts = [_rows(regions.astype({"harpnum": "Int64"}), targets, probability, method.thresholds_, drivers)]
    if model.disk is not None:
        disks = Disks.of(samples, probability)
        whole = disks.table.assign(
            harpnum=pd.array([None] * len(disks.table), "Int64"),
            noaa_ars="",
            flags=join_flags(disk_flags(disks, samples, model).assign(**full_disk_flags), flags),
        )
        drivers = np.array(disk_drivers(disks), object)[:, None].repeat(len(targets), axis=1)
        parts.append(
            _rows(whole, targets, model.disk.predict_proba(disks, targets), model.disk.thresholds, drivers)
        )
    table = pd.concat(parts, ignore_index=True).sort_values(["issue_time", "series", "order"], kind="stable")
    return describe(table.drop(columns="order").reset_index(drop=True), COLUMNS, model=model.identity)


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
