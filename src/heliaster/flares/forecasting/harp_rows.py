"""The rows of a method that forecasts whole HARPs, as those of the papers do."""

import numpy as np
import pandas as pd

from heliaster.flares.features.regions import Regions
from heliaster.flares.features.samples import STALE_AFTER, Samples
from heliaster.flares.features.spots import Spots
from heliaster.flares.forecasting.disk import Disks
from heliaster.flares.forecasting.flags import LIMB_DEGREES, Flags, join_words, record_flags
from heliaster.flares.forecasting.harp_drivers import disk_drivers, region_drivers
from heliaster.flares.forecasting.model import FlareModel
from heliaster.flares.forecasting.table import DECIMALS, Block, Request


def harp_blocks(
    samples: Samples,
    model: FlareModel,
    request: Request,
    summaries: pd.DataFrame | None,
    full_disk_flags: Flags,
    overrides: Flags | None = None,
) -> list[Block]:
    """Return the HARPs and, if the model has one, the full disk. `overrides` set or clear flags in every row."""
    if not len(samples):
        return []
    method, overrides = model.method, dict(overrides or {})
    columns = [method.targets.index(target) for target in request.targets or ()]

    def block(
        table: pd.DataFrame,
        flags: pd.DataFrame,
        probability: np.ndarray,
        thresholds: np.ndarray,
        drivers: np.ndarray,
    ) -> Block:
        fixed = request.alert_at not in (None, "tss")
        alert = probability.round(DECIMALS) >= request.alert_at if fixed else probability >= thresholds
        rows = table[["issue_time", "series", "harpnum", "noaa_ars"]].astype({"harpnum": "Int64"})
        rows = rows.assign(flags=join_words(flags), record_time=table["issue_time"] - table["record_age"])
        return Block(rows, probability[:, columns], alert[:, columns], drivers[:, columns])

    probability = method.predict_proba(samples)
    typical = {keyword: values["median"] for keyword, values in model.card["inputs"].items()}
    influences = method.influences(samples, typical) if request.drivers else {}
    flags = pd.DataFrame(overrides | _harp_flags(samples, model, summaries) | overrides)
    table = samples.table.assign(record_age=samples.record_age)
    drivers = region_drivers(samples, influences, len(method.targets), model.card["inputs"])
    blocks = [block(table, flags, probability, method.thresholds_, drivers)]
    if model.disk is not None:
        disks = Disks.of(samples, probability)
        by_disk = flags.assign(flagged=flags.any(axis=1)).groupby([table["issue_time"], table["series"]])
        own = {
            "simulated": by_disk["simulated"].any().to_numpy(),
            "no_flare_history": ~disks.has_history,
            "stale": disks.table["record_age"] > STALE_AFTER,
            "single_region": disks.table["regions"] == 1,
        }
        flags = pd.DataFrame(overrides | own | dict(full_disk_flags) | overrides)
        flags["flagged_regions"] = by_disk["flagged"].all().to_numpy() & ~flags.any(axis=1)
        drivers = np.array(disk_drivers(disks), object)[:, None].repeat(len(method.targets), axis=1)
        whole, probability = (
            disks.table.assign(harpnum=None, noaa_ars=""),
            model.disk.predict_proba(disks, method.targets),
        )
        blocks.append(block(whole, flags, probability, model.disk.thresholds, drivers))
    return blocks


def _harp_flags(samples: Samples, model: FlareModel, summaries: pd.DataFrame | None) -> dict[str, np.ndarray]:
    own = record_flags(samples, model)
    if summaries is not None:
        times = pd.DatetimeIndex(np.unique(samples.table["issue_time"]))
        regions = Regions.around(samples, times, Spots(summaries))
        own["near_limb"] = own["near_limb"] | (
            regions.by_harp(np.abs(regions["longitude"]) > LIMB_DEGREES) > 0
        )
    first = {"simulated": own["simulated"], "no_noaa_number": (samples.table["noaa_ars"] == "").to_numpy()}
    return first | model.method.flags(samples) | own
