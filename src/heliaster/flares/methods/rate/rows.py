"""What the networks are given for each HARP, each region and the full disk."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Self

import numpy as np
import pandas as pd

from heliaster.flares.features.labels import Target
from heliaster.flares.features.regions import Regions
from heliaster.flares.features.samples import Samples
from heliaster.flares.features.spots import DEGREES_A_DAY
from heliaster.flares.methods.rate import features
from heliaster.flares.methods.rate.grid import FLUXES, MIDDLES, WIDTHS, at_targets, hazards
from heliaster.flares.methods.rate.network import Network

# In degrees from the central meridian.
_HALF_HIDDEN, _HIDING_WIDTH = 100, 5
_TRUSTED_TO, _USELESS_FROM = 55, 90
_FROM_NOWHERE = 0.01 * (FLUXES[0] / FLUXES[:, None]) * WIDTHS / 24
"""A small rate for the full disk to build on when no region is known."""
_TOTALS = [Target(flare_class, 24) for flare_class in "CMX"]


@dataclass(frozen=True)
class Rows:
    """A network's input.

    Attributes
    ----------
    features : as from `features.of_harps` and its like.
    trust : (rows,) how much the SHARP keywords count, from 1 on the disc to 0 at the limb.
    offsets : what is known of the log rates beforehand, as (rows, 1 or sizes, bins).
    """

    features: pd.DataFrame
    trust: np.ndarray
    offsets: np.ndarray

    @classmethod
    def of_harps(cls, harps: Samples, keywords: Sequence[str]) -> Self:
        """The offsets are each bin's length."""
        offsets = np.tile(np.log(WIDTHS / 24).astype("f4"), (len(harps), 1, 1))
        return cls(features.of_harps(harps, keywords), np.ones(len(harps), "f4"), offsets)

    @classmethod
    def of_regions(cls, regions: Regions, keywords: Sequence[str]) -> Self:
        """The offsets are each bin's length, less the part that the region spends behind the limb."""
        days_old = regions.of_harp(regions.harps.record_age / pd.Timedelta(days=1))
        measured_at = np.nan_to_num(np.abs(regions["longitude"] - DEGREES_A_DAY * days_old))
        ahead = np.nan_to_num(np.abs(regions["longitude"][:, None] + DEGREES_A_DAY * MIDDLES / 24))
        in_view = 1 / (1 + np.exp((ahead - _HALF_HIDDEN) / _HIDING_WIDTH)) + 1e-3
        trust = features.ramp(measured_at, _USELESS_FROM, _TRUSTED_TO)
        offsets = np.log(in_view * WIDTHS / 24)[:, None]
        return cls(features.of_regions(regions, keywords), trust.astype("f4"), offsets.astype("f4"))

    @classmethod
    def of_disk(cls, regions: Regions, rates: np.ndarray) -> Self:
        """The offsets are the sum of the regions' `rates`, so that the network learns only what that misses."""
        total = regions.total(rates) + _FROM_NOWHERE
        due = regions.total(rates * regions["due"][:, None, None]) + _FROM_NOWHERE
        totals = np.log(np.c_[at_targets(hazards(total), _TOTALS), at_targets(hazards(due), _TOTALS[1:2])])
        names = pd.MultiIndex.from_product([["regions"], [*map(str, _TOTALS), "due"]])
        table = pd.concat(
            [features.of_disk(regions), pd.DataFrame(totals.astype("f4"), columns=names)], axis=1
        )
        return cls(table, np.ones(len(table), "f4"), np.log(np.expm1(np.minimum(total, 20))).astype("f4"))

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        arrays = (np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(cls)[1:])
        return cls(pd.concat([part.features for part in parts], ignore_index=True), *arrays)

    def rates(self, network: Network) -> np.ndarray:
        """Return each row's (sizes, bins) rates."""
        # In single precision, a row's last digits would depend on how many others are forecast with it.
        return network.rates(self.scores(network).astype(np.float64), self.offsets)

    def scores(self, network: Network, values: np.ndarray | None = None) -> np.ndarray:
        """Standardise the features, or other `values` of them, and fade the keywords towards the limb."""
        scores = network.standardise(self.features.to_numpy() if values is None else values)
        keywords = self.features.columns.get_level_values(0).str.startswith(features.FROM_RECORDS)
        scores[:, keywords] *= self.trust[:, None]
        return scores
