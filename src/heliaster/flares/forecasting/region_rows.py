"""The rows of the default method: each NOAA region or HARP, and the full disk."""

import numpy as np
import pandas as pd

from heliaster.flares.data.events.coverage import NEVER
from heliaster.flares.features.labels import Target
from heliaster.flares.features.observed import INPUTS
from heliaster.flares.features.regions import Regions
from heliaster.flares.features.spots import EAST_LIMB, pick
from heliaster.flares.forecasting.drivers import disk_drivers, region_drivers
from heliaster.flares.forecasting.flags import Flags, disk_flags, join_words, region_flags
from heliaster.flares.forecasting.model import FlareModel
from heliaster.flares.forecasting.table import DECIMALS, Block, Request
from heliaster.flares.methods.rate import grid

SUMMARIES = "summaries"
"""The `series` of a row that has no SHARP record."""


def region_blocks(
    regions: Regions, model: FlareModel, request: Request, full_disk_flags: Flags
) -> list[Block]:
    """Return the regions or HARPs, and the full disk, which is never below one of them."""
    method, targets, rows = model.rate, request.targets or (), model.rate.rows(regions)
    rates = method.rates(regions, rows)
    risk = grid.probabilities(rates.regions, [Target("M", 24)])[:, 0]
    flags = region_flags(regions, rows, model)
    table = _described(regions).assign(flags=join_words(flags))
    drivers = region_drivers(regions, rows, method) if request.drivers else np.full(len(regions), "", object)
    of_regions, of_harps = (grid.probabilities(own, targets) for own in rates)
    of_disk = grid.probabilities(method.disk_rates(regions, rates), targets)
    harp_moments = np.searchsorted(regions.times, regions.harps.table["issue_time"].to_numpy())
    np.maximum.at(of_disk, np.r_[regions["moment"], harp_moments], np.r_[of_regions, of_harps])

    def alerts(probability: np.ndarray, scope: str) -> np.ndarray:
        level = request.alert_at or "hss"
        return probability.round(DECIMALS) >= (
            method.thresholds(scope, level, targets) if isinstance(level, str) else level
        )

    if request.by == "harp":
        # A HARP is described by its riskiest region.
        members = regions.members.take(np.argsort(-risk[regions.members["region"]], kind="stable"))
        leading = members.drop_duplicates("harp").sort_values("harp")["region"].to_numpy()
        table = table.take(leading).reset_index(drop=True).assign(**_of_records(regions))
        table["noaa_ars"], moments = regions.harps.table["noaa_ars"], harp_moments
        listed = Block(table, of_harps, alerts(of_harps, "harp"), drivers[leading, None])
    else:
        listed, moments = (
            Block(table, of_regions, alerts(of_regions, "region"), drivers[:, None]),
            regions["moment"],
        )
    disk_alerts = alerts(of_disk, "disk")
    np.logical_or.at(disk_alerts, moments, listed.alert)
    whole = _described_disk(regions).assign(
        flags=join_words(disk_flags(regions, flags, risk, model).assign(**full_disk_flags))
    )
    drivers = disk_drivers(regions, risk) if request.drivers else np.full(len(whole), "", object)
    return [listed, Block(whole, of_disk, disk_alerts, drivers[:, None])]


def _of_records(regions: Regions) -> dict[str, pd.Series]:
    harps = regions.harps
    return {
        "series": harps.table["series"],
        "harpnum": harps.table["harpnum"].astype("Int64"),
        "record_time": harps.latest(["time"])["time"],
    }


def _described(regions: Regions) -> pd.DataFrame:
    own = pd.DataFrame(_of_records(regions)).reindex(regions["harp"]).reset_index(drop=True)
    spots, previous = regions.spots, pick(regions.spots.number, regions.previous)
    due_time = pick(spots.reaches(EAST_LIMB), np.where(regions["due"], regions["summary"], -1), NEVER)
    return own.fillna({"series": SUMMARIES}).assign(
        issue_time=regions["issue_time"],
        noaa_ars=regions.table["noaa_ars"],
        inputs=join_words(regions.inputs),
        latitude=regions["latitude"].round(1),
        longitude=regions["longitude"].round(1),
        previous_ar=pd.array(previous, "Int64"),
        due_time=due_time.astype("datetime64[m]").astype(due_time.dtype),
    )


def _described_disk(regions: Regions) -> pd.DataFrame:
    harps = pd.DataFrame(_of_records(regions)).set_index(regions.harps.table["issue_time"])
    newest = harps.sort_values("record_time", kind="stable").groupby(level=0).last().reindex(regions.times)
    otherwise = pd.Series(np.where(regions.sun["summaries"], SUMMARIES, ""), newest.index, "str")
    newest = newest.assign(
        series=newest["series"].fillna(otherwise), harpnum=pd.array([None] * len(newest), "Int64")
    )
    return newest.reset_index(drop=True).assign(
        issue_time=regions.times, noaa_ars="", inputs=join_words(regions.sun[list(INPUTS)])
    )
