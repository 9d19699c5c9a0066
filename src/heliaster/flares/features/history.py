"""The flares that were known at an issue time, summed up as features."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from heliaster.flares.data.events import FlareList
from heliaster.flares.data.events.classes import CLASS_FLUX, reaches
from heliaster.flares.data.noaa import expand_ranges, explode_regions
from heliaster.flares.features.samples import Samples, timeline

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
    _fading: dict[float, np.ndarray] = field(default_factory=dict, init=False, repr=False)

    @cached_property
    def size(self) -> np.ndarray:
        """Peak flux in units of C1.0."""
        return self.flux / CLASS_FLUX["C"]

    def decayed(self, weights: np.ndarray, days: float) -> np.ndarray:
        """Sum `weights` for each sample, fading by 1/e every `days`."""
        if days not in self._fading:
            self._fading[days] = np.exp(-self.days_ago / days)
        return np.bincount(self.sample, weights * self._fading[days], self.samples)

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
    distinct_times, time_index = np.unique(times, return_inverse=True)
    features = _sun_rates(sun_past(distinct_times, flares), flares.coverage.days_running(distinct_times))
    return features.take(time_index).reset_index(drop=True)


def all_sun_features(times: np.ndarray, flares: FlareList) -> pd.DataFrame:
    """Return the `sun_features` at each time, with the flares that have no region and the mix of sizes."""
    past = sun_past(times, flares)
    return pd.concat([_sun_rates(past, flares.coverage.days_running(times)), _sun_activity(past)], axis=1)


def _sun_rates(past: Past, days_running: np.ndarray) -> pd.DataFrame:
    listed_days = np.clip(np.nan_to_num(days_running), _DAYS_NEEDED, _SUN_MEMORY_DAYS)
    counted = {name: reaches(past.flux, name) for name in ("C", "M")}
    faintness_of_each = np.maximum(past.size, 0.1) ** -2.0
    features = {}
    for days in (2, 10):
        # A list that began last week must not look like a Sun that was quiet before it.
        watched_days = -days * np.expm1(-listed_days / days)
        for name, weights in counted.items():
            rate = past.decayed(weights, days) / watched_days
            features[f"{name}_{days}d"] = np.log(rate + 0.05)
        # The weakest listed flares sit just above the background, which adds to every flare's class.
        faintness = past.decayed(faintness_of_each, days) + 10
        features[f"background_{days}d"] = np.log((past.decayed(np.ones(1), days) + 0.1) / faintness) / 2
    return pd.DataFrame(features)


def steadiness_features(past: Past) -> pd.DataFrame:
    """Return how many C or stronger flares each row had lately, their mean size, and how steadily they came."""
    recent = past.decayed(past.size >= 1, 4)
    features = {
        "recent": np.log1p(recent),
        "size": past.decayed(np.log(np.maximum(past.size, 1)), 4) / (recent + 2),
    }
    # Steady flaring says more than one burst, so these count the periods that had a flare.
    periods = {"C_quarter_days": (1, 2, 4), "C_days": (1, 5, 1), "M_days": (10, 5, 1)}
    for name, (least_size, days, periods_a_day) in periods.items():
        counted = (past.size >= least_size) & (past.days_ago < days)
        flared = np.zeros((past.samples, days * periods_a_day), bool)
        flared[past.sample[counted], (past.days_ago[counted] * periods_a_day).astype(int)] = True
        features[name] = flared.sum(axis=1)
    return pd.DataFrame(features)


def _sun_activity(past: Past) -> pd.DataFrame:
    """Describe the whole Sun's recent flares at each time: those that have no region, and the mix of sizes."""
    reaches_c, root_size = past.size >= 1, np.sqrt(past.size)
    # Flares that have no region mostly come from a region that is rising, or that has just set.
    unassigned = reaches_c & (past.region == 0)
    features = {"unassigned": (past.decayed(unassigned, 10) + 0.5) / (past.decayed(reaches_c, 10) + 4)}
    for days in (0.5, 2):
        features[f"stray_{days}d"] = np.log1p(past.decayed(unassigned * root_size, days))
    # Over a bright background weak flares go unlisted, and the others gain in class.
    sizes = {"size": np.log(np.maximum(past.size, 0.1)), "weak": past.size < 1.5, "below_C": ~reaches_c}
    for days in (1, 5):
        listed = past.decayed(np.ones(1), days) + 1
        for name, values in sizes.items():
            features[f"{name}_{days}d"] = past.decayed(values, days) / listed
    features["flux"] = np.log1p(past.decayed(reaches_c * root_size, 0.5))
    return pd.DataFrame(features)


def history_features(samples: Samples) -> pd.DataFrame:
    """Return `region_features` and `sun_features` of each sample, under the drivers "flares" and "sun"."""
    assert samples.flares is not None
    parts = {
        "flares": region_features(region_past(samples.table, samples.flares)),
        "sun": sun_features(samples.issue_times, samples.flares),
    }
    return pd.concat(parts, axis=1).astype(np.float32)
