"""Flare history: features of the flares that were already known at an issue time."""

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
class FlareHistory:
    """The earlier flares of each sample, as arrays with one entry for each pair of a sample and a flare.

    A flare is included only if it had peaked by the sample's issue time.

    Attributes
    ----------
    samples
        The number of samples.
    sample
        The index of each entry's sample.
    days_ago
        The time from the flare's peak to the sample's issue time, in days.
    flux
        The flare's peak X-ray flux, in W/m².
    region
        The flare's NOAA region number, or 0 if it has none.
    """

    samples: int
    sample: np.ndarray
    days_ago: np.ndarray
    flux: np.ndarray
    region: np.ndarray
    _decay_factors: dict[float, np.ndarray] = field(default_factory=dict, init=False, repr=False)

    @cached_property
    def size(self) -> np.ndarray:
        """Each flare's peak flux in units of a C1.0 flare, so that M1.0 is 10 and X1.0 is 100."""
        return self.flux / CLASS_FLUX["C"]

    def decayed(self, weights: np.ndarray, days: float) -> np.ndarray:
        """Return the sum of weights * exp(-days_ago / days) over each sample's flares, with shape (samples,)."""
        if days not in self._decay_factors:
            self._decay_factors[days] = np.exp(-self.days_ago / days)
        return np.bincount(self.sample, weights * self._decay_factors[days], self.samples)

    def count(self, flare_class: str, days: float) -> np.ndarray:
        """Count each sample's flares of `flare_class` or stronger in the last `days`."""
        counted = reaches(self.flux, flare_class) & (self.days_ago < days)
        return np.bincount(self.sample[counted], minlength=self.samples)


def region_past(table: pd.DataFrame, flares: FlareList) -> FlareHistory:
    """Collect the flares of each row's regions (`noaa_ars`) in the 14 days before the row's `issue_time`."""
    rows, regions = explode_regions(table["noaa_ars"])
    issued = timeline(regions, table["issue_time"].to_numpy()[rows])
    pair, days_ago, flare = _flares_before(issued, flares.regions, flares, _REGION_MEMORY_DAYS)
    return FlareHistory(len(table), rows[pair], days_ago, flares.flux()[flare], flares.regions[flare])


def sun_past(times: np.ndarray, flares: FlareList) -> FlareHistory:
    """Collect the flares of the whole Sun in the 27 days, one solar rotation, before each of the `times`."""
    issued = timeline(np.zeros(len(times)), times)
    sample, days_ago, flare = _flares_before(issued, np.zeros(len(flares)), flares, _SUN_MEMORY_DAYS)
    return FlareHistory(len(times), sample, days_ago, flares.flux()[flare], flares.regions[flare])


def _flares_before(
    issued: np.ndarray, flare_regions: np.ndarray, flares: FlareList, days: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Pair each `timeline` key in `issued` with the flares of the same region in the `days` before its time.

    For each pair, return the index in `issued`, the flare's age in days, and the flare's row in `flares`.
    """
    known = timeline(flare_regions, flares.known_at)
    order = np.argsort(known, kind="stable")
    oldest, newest = np.searchsorted(known[order], [issued - days * _SECONDS_A_DAY, issued], side="right")
    pair, place = expand_ranges(oldest, newest)
    flare = order[place]
    days_ago = (issued[pair] - known[flare]) / _SECONDS_A_DAY
    return pair, days_ago, flare


def sun_history_known(times: np.ndarray, flares: FlareList | None) -> np.ndarray:
    """Mark the times before which the flare list had been complete, from class C up, for at least two days."""
    if flares is None:
        return np.zeros(len(times), bool)
    return flares.coverage.days_running(times) >= _DAYS_NEEDED


def region_history_known(table: pd.DataFrame, flares: FlareList | None) -> np.ndarray:
    """Mark the rows whose flare history is known, so that having no listed flare means that the region was quiet."""
    if flares is None:
        return np.zeros(len(table), bool)
    times, numbered = table["issue_time"].to_numpy(), (table["noaa_ars"] != "").to_numpy()
    return numbered & sun_history_known(times, flares) & regions_listed(times, flares)


def regions_listed(times: np.ndarray, flares: FlareList) -> np.ndarray:
    """Mark the times before which the flare list had been giving its flares' regions for at least two days."""
    return flares.coverage.days_running(times, regions=True) >= _DAYS_NEEDED


def region_features(past: FlareHistory) -> pd.DataFrame:
    """Return the logarithms of each sample's recent flare activity.

    The features are the counts of flares that reached C1, C3 and M1, and the summed peak flux. Each is weighted by
    exp(-age / t), for t of 6 hours, 1 day and 4 days. `largest` is the largest peak flux, weighted with t of 3
    days.
    """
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
    """Return the whole Sun's features at each time: flare rates, background, flare sizes and flares with no region."""
    past = sun_past(times, flares)
    return pd.concat([_sun_rates(past, flares.coverage.days_running(times)), _sun_activity(past)], axis=1)


def _sun_rates(past: FlareHistory, days_running: np.ndarray) -> pd.DataFrame:
    """Return the logarithms of the daily rates of C and M flares, and of the X-ray background, over 2 and 10 days.

    `days_running` is the number of days for which the flare list had been complete at each time.
    """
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
        # Its estimate is the power mean of the flare sizes with exponent -2, which the weakest flares dominate.
        faintness = past.decayed(faintness_of_each, days) + 10
        flare_count = past.decayed(np.ones(1), days) + 0.1
        features[f"background_{days}d"] = np.log(flare_count / faintness) / 2
    return pd.DataFrame(features)


def steadiness_features(past: FlareHistory) -> pd.DataFrame:
    """Return each sample's recent count of C or stronger flares, their mean log size, and how steadily they came."""
    recent = past.decayed(past.size >= 1, 4)
    features = {
        "recent": np.log1p(recent),
        "size": past.decayed(np.log(np.maximum(past.size, 1)), 4) / (recent + 2),
    }
    # Steady flaring predicts more flares than one burst does, so these features count the periods that had a flare.
    periods = {"C_quarter_days": (1, 2, 4), "C_days": (1, 5, 1), "M_days": (10, 5, 1)}
    for name, (least_size, days, periods_a_day) in periods.items():
        counted = (past.size >= least_size) & (past.days_ago < days)
        flared = np.zeros((past.samples, days * periods_a_day), bool)
        period = (past.days_ago[counted] * periods_a_day).astype(int)
        flared[past.sample[counted], period] = True
        features[name] = flared.sum(axis=1)
    return pd.DataFrame(features)


def _sun_activity(past: FlareHistory) -> pd.DataFrame:
    """Return features of the whole Sun's recent flares: their sizes, and how many have no region."""
    reaches_c, root_size = past.size >= 1, np.sqrt(past.size)
    # Flares that have no region mostly come from a region that is rising, or that has just set.
    unassigned = reaches_c & (past.region == 0)
    features = {"unassigned": (past.decayed(unassigned, 10) + 0.5) / (past.decayed(reaches_c, 10) + 4)}
    for days in (0.5, 2):
        features[f"stray_{days}d"] = np.log1p(past.decayed(unassigned * root_size, days))
    # When the X-ray background is bright, weak flares go unlisted, and the background raises the others' classes.
    sizes = {"size": np.log(np.maximum(past.size, 0.1)), "weak": past.size < 1.5, "below_C": ~reaches_c}
    for days in (1, 5):
        listed = past.decayed(np.ones(1), days) + 1
        for name, values in sizes.items():
            features[f"{name}_{days}d"] = past.decayed(values, days) / listed
    features["flux"] = np.log1p(past.decayed(reaches_c * root_size, 0.5))
    return pd.DataFrame(features)


def history_features(samples: Samples) -> pd.DataFrame:
    """Return each sample's flare history, under the drivers "flares" (its regions) and "sun" (the whole Sun)."""
    assert samples.flares is not None
    parts = {
        "flares": region_features(region_past(samples.table, samples.flares)),
        "sun": sun_features(samples.issue_times, samples.flares),
    }
    return pd.concat(parts, axis=1).astype(np.float32)
