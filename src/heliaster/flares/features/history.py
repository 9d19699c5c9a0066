"""The flares that were known at an issue time, summed up as features."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from heliaster.flares.data.events import FlareList
from heliaster.flares.data.events.classes import CLASS_FLUX, reaches
from heliaster.flares.data.noaa import expand_ranges, explode_regions
from heliaster.flares.features.samples import timeline

_SECONDS_A_DAY = 86_400
_REGION_MEMORY_DAYS, _SUN_MEMORY_DAYS = 14, 27
_DAYS_NEEDED = 2


@dataclass(frozen=True)
class Past:
    """One entry for each pair of a sample and a flare that had peaked by its issue time."""

    samples: int
    sample: np.ndarray
    days_ago: np.ndarray
    flux: np.ndarray
    region: np.ndarray

    @property
    def size(self) -> np.ndarray:
        """Peak flux in units of C1.0."""
        return self.flux / CLASS_FLUX["C"]

    def decayed(self, weights: np.ndarray, days: float) -> np.ndarray:
        """Sum `weights` for each sample, fading by 1/e every `days`."""
        return np.bincount(self.sample, weights * np.exp(-self.days_ago / days), self.samples)

    def count(self, flare_class: str, days: float) -> np.ndarray:
        """Count each sample's flares of `flare_class` or stronger in the last `days`."""
        counted = reaches(self.flux, flare_class) & (self.days_ago < days)
        return np.bincount(self.sample[counted], minlength=self.samples)


def region_past(table: pd.DataFrame, flares: FlareList) -> Past:
    """Collect the last two weeks' flares of each row's `noaa_ars`, as of its `issue_time`."""
    rows, regions = explode_regions(table["noaa_ars"])
    issued = timeline(regions, table["issue_time"].to_numpy()[rows])
    pair, *flared = _before(issued, flares.regions, flares, _REGION_MEMORY_DAYS)
    return Past(len(table), rows[pair], *flared)


def sun_past(times: np.ndarray, flares: FlareList) -> Past:
    """Collect all flares of the solar rotation before each time."""
    issued = timeline(np.zeros(len(times)), times)
    return Past(len(times), *_before(issued, np.zeros(len(flares)), flares, _SUN_MEMORY_DAYS))


def _before(issued: np.ndarray, owners: np.ndarray, flares: FlareList, days: int) -> tuple[np.ndarray, ...]:
    known = timeline(owners, flares.known_at)
    order = np.argsort(known, kind="stable")
    oldest, newest = np.searchsorted(known[order], [issued - days * _SECONDS_A_DAY, issued], side="right")
    pair, place = expand_ranges(oldest, newest)
    rows = order[place]
    return pair, (issued[pair] - known[rows]) / _SECONDS_A_DAY, flares.flux()[rows], flares.regions[rows]


def sun_history_known(times: np.ndarray, flares: FlareList | None) -> np.ndarray:
    """Mark the times at which the list had covered flares from C up for two days."""
    if flares is None:
        return np.zeros(len(times), bool)
    return flares.coverage.days_running(times) >= _DAYS_NEEDED


def region_history_known(table: pd.DataFrame, flares: FlareList | None) -> np.ndarray:
    """Mark the rows for which having no listed flare would mean a quiet region."""
    if flares is None:
        return np.zeros(len(table), bool)
    times, numbered = table["issue_time"].to_numpy(), (table["noaa_ars"] != "").to_numpy()
    return numbered & sun_history_known(times, flares) & regions_listed(times, flares)


def regions_listed(times: np.ndarray, flares: FlareList) -> np.ndarray:
    """Mark the times at which the list was assigning flares to regions."""
    return flares.coverage.days_running(times, regions=True) >= _DAYS_NEEDED


def region_features(past: Past) -> pd.DataFrame:
    """Return the logarithms of each row's flare rates and fluxes over the last hours, day and days."""
    features = {}
    counted = {"C": reaches(past.flux, "C"), "C3": past.size >= 3, "M": reaches(past.flux, "M")}
    for days in (0.25, 1, 4):
        for name, weights in counted.items():
            features[f"{name}_{days}d"] = np.log(past.decayed(weights, days) / np.sqrt(days) + 0.1)
        features[f"flux_{days}d"] = np.log(past.decayed(past.size, days) / days + 0.3)
    largest = np.zeros(past.samples)
    np.maximum.at(largest, past.sample, past.size * np.exp(-past.days_ago / 3))
    return pd.DataFrame(features | {"largest": np.log(largest + 0.3)})


def sun_features(times: np.ndarray, flares: FlareList) -> pd.DataFrame:
    """Return the logarithms of the whole Sun's daily flare rates and X-ray background at each time."""
    moments, moment_of = np.unique(times, return_inverse=True)
    past, features = sun_past(moments, flares), {}
    listed_days = np.clip(
        np.nan_to_num(flares.coverage.days_running(moments)), _DAYS_NEEDED, _SUN_MEMORY_DAYS
    )
    for days in (2, 10):
        # A list that began last week must not look like a Sun that was quiet before it.
        watched_days = -days * np.expm1(-listed_days / days)
        for name in ("C", "M"):
            rate = past.decayed(reaches(past.flux, name), days) / watched_days
            features[f"{name}_{days}d"] = np.log(rate + 0.05)
        # The weakest listed flares sit just above the background, which adds to every flare's class.
        faintness = past.decayed(np.maximum(past.size, 0.1) ** -2.0, days) + 10
        features[f"background_{days}d"] = np.log((past.decayed(np.ones(1), days) + 0.1) / faintness) / 2
    return pd.DataFrame(features).take(moment_of).reset_index(drop=True)
