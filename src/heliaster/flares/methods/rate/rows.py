"""The inputs of the default method's networks, for HARPs, for NOAA regions and for the full disk."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from heliaster.flares.features import groups
from heliaster.flares.features.groups import KNOWN, RETURN_DAYS
from heliaster.flares.features.labels import Target
from heliaster.flares.features.regions import Regions
from heliaster.flares.features.spots import DEGREES_A_DAY, share_in_view
from heliaster.flares.methods.rate.grid import MIDDLES, WIDTHS, Grid
from heliaster.flares.methods.rate.network import Network

BIN_OFFSETS = np.log(WIDTHS / 24).astype(np.float32)
"""The logarithm of the length of each bin of lead time, in days."""

# The weight of the SHARP keywords falls from 1 to 0 between these distances from the central meridian, in degrees.
_KEYWORDS_GOOD_TO, _KEYWORDS_USELESS_FROM = 55, 90
# This rate, in C flares a day, is added to the regions' sum, so that the full disk's rate is never 0.
_RATE_FLOOR = 0.01
_DAILY_TARGETS = [Target(flare_class, 24) for flare_class in "CMX"]


@dataclass(frozen=True)
class Rows:
    """The input of one set of networks, with a row for each region, HARP or full disk at each issue time.

    Attributes
    ----------
    features
        The feature table, from `features.groups`.
    keyword_weight
        The weight of each row's SHARP keywords, which falls from 1 on the disk to 0 at the limb.
    offsets
        The known part of the log rates, which is added to the network's part. The shape is (rows, 1, bins), or
        (rows, classes, bins) for the full disk.
    """

    features: pd.DataFrame
    keyword_weight: np.ndarray
    offsets: np.ndarray

    @classmethod
    def of_harps(cls, features: pd.DataFrame) -> Self:
        """Make the rows of HARPs from their feature table. The offsets are the log of each bin's length in days."""
        return cls(features, np.ones(len(features), np.float32), np.tile(BIN_OFFSETS, (len(features), 1, 1)))

    @classmethod
    def of_regions(cls, regions: Regions, keywords: Sequence[str], without: Collection[str]) -> Self:
        """Make the rows of NOAA regions.

        The offsets are the log of each bin's length in days times the share of the region's flares that can then be
        seen. So a region's rates fall as it rotates behind the west limb.
        """
        longitude = known_longitude(regions, without)
        record_age_days = regions.of_harp(regions.harps.record_age / pd.Timedelta(days=1))
        distance_when_measured = np.nan_to_num(np.abs(longitude - DEGREES_A_DAY * record_age_days))
        keyword_weight = groups.ramp(distance_when_measured, _KEYWORDS_USELESS_FROM, _KEYWORDS_GOOD_TO)

        longitude_in_bins = longitude[:, None] + DEGREES_A_DAY * MIDDLES / 24
        offsets = np.log(share_in_view(longitude_in_bins) * WIDTHS / 24)[:, None]
        features = groups.region_table(regions, keywords, without)
        return cls(features, keyword_weight.astype(np.float32), offsets.astype(np.float32))

    @classmethod
    def of_disk(cls, grid: Grid, regions: Regions, rates: np.ndarray, without: Collection[str]) -> Self:
        """Make one row of the full disk for each issue time, from the regions' (regions, classes, bins) `rates`.

        The offsets reproduce the sum of the regions' rates, so the network learns only a correction to that sum.
        """
        floor = _RATE_FLOOR * grid.power_law
        total = regions.total(rates) + floor
        of_due_regions = regions.total(rates * regions["due"][:, None, None]) + floor
        log_totals = np.log(grid.hazards(total, _DAILY_TARGETS))

        features = _disk_groups(regions)
        for target, values in zip(_DAILY_TARGETS, log_totals.T, strict=True):
            features[groups.ALWAYS]["regions", str(target)] = values
        due_hazard = grid.hazards(of_due_regions, [Target("M", 24)])[:, 0]
        features[groups.ALWAYS]["regions", "due"] = np.log(due_hazard)
        # This is the inverse of the softplus that the network applies.
        offsets = np.log(np.expm1(np.minimum(total, 20))).astype(np.float32)
        return cls(groups.as_table(features, without), np.ones(len(total), np.float32), offsets)

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """Concatenate several sets of rows into one."""
        return cls(
            pd.concat([part.features for part in parts], ignore_index=True),
            np.concatenate([part.keyword_weight for part in parts]),
            np.concatenate([part.offsets for part in parts]),
        )

    @property
    def from_records(self) -> np.ndarray:
        """A boolean mask of the feature columns that are computed from the SHARP records."""
        drivers = self.features.columns.get_level_values("driver")
        return np.asarray(drivers.str.startswith(("field", "trend", groups.COLUMN)))

    def selected(self, names: np.ndarray) -> Self:
        """Return the same rows with only the named features, in the order of `names`."""
        return replace(self, features=groups.select_features(self.features, names))

    def rates(self, network: Network) -> np.ndarray:
        """Return the flare rates that the network gives to these rows, of shape (rows, classes, bins)."""
        # In single precision, a row's last digits would depend on how many others are forecast with it.
        return network.rates(self.scores(network).astype(np.float64), self.offsets)

    def scores(self, network: Network, values: np.ndarray | None = None) -> np.ndarray:
        """Return the standardised features, with those from SHARP records multiplied by `keyword_weight`.

        If (rows, features) `values` are given, they are used in place of the rows' own features.
        """
        scores = network.standardise(self.features.to_numpy() if values is None else values)
        scores[:, self.from_records] *= self.keyword_weight[:, None]
        return scores


def known_longitude(regions: Regions, without: Collection[str]) -> np.ndarray:
    """Return each region's longitude in degrees west, or NaN for every region if `without` holds "position"."""
    return np.full(len(regions), np.nan) if "position" in without else regions["longitude"]


def _disk_groups(regions: Regions) -> dict[str, groups.Columns]:
    """Return the features of the full disk at each issue time, by group."""
    sun = regions.sun
    features = groups.sun_groups(regions)
    regions_known = (sun["sharp"] | sun["summaries"]).to_numpy()
    # Where no region is known, the whole Sun's features must make the forecast alone, and not just correct the
    # regions' sum. A second copy of those features lets the network weigh them differently in that case.
    for group in ("history", "spots"):
        for (_, name), values in list(features[group].items()):
            features[group]["sun alone", name] = np.where(regions_known, np.nan, values)

    for name in ("sharp", "summaries", "flares"):
        features[groups.ALWAYS][KNOWN, name] = sun[name].to_numpy()
    features[groups.ALWAYS][KNOWN, "nrt"] = regions.total(regions.nrt) > 0
    features[groups.ALWAYS][KNOWN, "regions"] = regions_known

    # The mean area tells a spotless day between two active weeks from one at solar minimum.
    features["spots"]["spots", "none"] = sun["spotless"].to_numpy()
    for days in (7, RETURN_DAYS):
        area = np.where(sun["summaries"], regions.spots.mean_area(regions.times, days), np.nan)
        features["spots"]["spots", f"area_{days}d"] = np.log(area + 3)
    return features
