"""The regressions that carry a method's hazards, -log(1 - probability), over to another window of lead time.

hazard of a region in a window = days in view * daily hazard * exp(weights @ regressors),

hazard of the full disk in a window = its hazard in 24 h * change of the regions' sum * exp(weights @ regressors).
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from heliaster.flares.data.events.classes import reaches
from heliaster.flares.features.history import FlareHistory, sun_past
from heliaster.flares.features.labels import Target
from heliaster.flares.features.regions import group_sums
from heliaster.flares.features.samples import Samples
from heliaster.flares.features.spots import DEGREES_A_DAY, share_in_view

DAY_H = 24


class Window(NamedTuple):
    """A span of lead time, in hours after the issue time."""

    start_h: int
    end_h: int

    @property
    def days(self) -> float:
        return (self.end_h - self.start_h) / DAY_H


_FIRST_DAY = Window(0, DAY_H)
REGION_REGRESSORS, DISK_REGRESSORS = 5, 8
# A forecast for fewer days in view than this says little of how active the region is.
_FEWEST_DAYS_IN_VIEW = 0.1
_SUN_MEMORY_DAYS, _SUN_LISTED_DAYS = 10, 27
TINY = 1e-7


class Circumstances:
    """What the forecasts of all classes share: where the regions are, and the Sun's recent flares."""

    def __init__(self, samples: Samples, longitude: np.ndarray) -> None:
        self.samples = samples
        self.time_index = np.searchsorted(samples.times, samples.issue_times)
        self._longitude = longitude
        self._days_in_view: dict[Window, np.ndarray] = {}

    def days_in_view(self, window: Window) -> np.ndarray:
        """Return for how many days of the window each region's flares can be seen."""
        if window not in self._days_in_view:
            middles_h = np.arange(window.start_h + 3, window.end_h, 6)
            longitudes = self._longitude[:, None] + DEGREES_A_DAY * middles_h / DAY_H
            self._days_in_view[window] = share_in_view(longitudes).mean(axis=1) * window.days
        return self._days_in_view[window]

    def total(self, hazards: np.ndarray) -> np.ndarray:
        """Sum the samples' hazards at each issue time."""
        return group_sums(hazards, self.time_index, len(self.samples.times))

    def recent_excess(self, flare_class: str, daily_hazard: np.ndarray) -> np.ndarray:
        """Return the log of the Sun's recent flares over the number that the hazard implies, or 0 if unknown."""
        flares = self.samples.flares
        if flares is None:
            return np.zeros(len(daily_hazard))
        listed_days = np.nan_to_num(flares.coverage.days_running(self.samples.times))
        listed_days = np.minimum(listed_days, _SUN_LISTED_DAYS)
        watched_days = -_SUN_MEMORY_DAYS * np.expm1(-listed_days / _SUN_MEMORY_DAYS)
        past = self._sun_past
        count = past.decayed(reaches(past.flux, flare_class), _SUN_MEMORY_DAYS) * (listed_days > 0)
        return np.log((count + 0.5) / (daily_hazard * watched_days + 0.5))

    @cached_property
    def _sun_past(self) -> FlareHistory:
        assert self.samples.flares is not None
        return sun_past(self.samples.times, self.samples.flares)


class Hazards(NamedTuple):
    """A method's hazards of one class.

    Attributes
    ----------
    first_day : (samples,) the hazard within 24 hours.
    early_rate, mean_rate : (samples,) the hazard for each day in view, in the first day and over the longest horizon.
    disk_first_day, disk_mean_rate : (times,) the same for the full disk, which is always in view.
    """

    first_day: np.ndarray
    early_rate: np.ndarray
    mean_rate: np.ndarray
    disk_first_day: np.ndarray
    disk_mean_rate: np.ndarray

    @classmethod
    def of(
        cls, circumstances: Circumstances, of_samples: np.ndarray, of_disk: np.ndarray, longest: Target
    ) -> Self:
        """Take them from the (rows, 2) chances within 24 hours and within the `longest` horizon."""
        first_day, in_all = exact_hazard(of_samples).T
        disk_first_day, disk_in_all = exact_hazard(of_disk).T
        whole = Window(0, longest.horizon_h)
        mean_rate = in_all / np.maximum(circumstances.days_in_view(whole), _FEWEST_DAYS_IN_VIEW)
        # For a region that is hidden on the first day, this tends to the mean rate.
        early_rate = (first_day + _FEWEST_DAYS_IN_VIEW * mean_rate) / (
            circumstances.days_in_view(_FIRST_DAY) + _FEWEST_DAYS_IN_VIEW
        )
        return cls(first_day, early_rate, mean_rate, disk_first_day, disk_in_all / whole.days)


@dataclass
class Regressions:
    """The regressions of one class. The `weakest` class flares most often, so it best shows lasting activity."""

    circumstances: Circumstances
    flare_class: str
    own: Hazards
    weakest: Hazards

    @cached_property
    def region_regressors(self) -> np.ndarray:
        own, weakest = self.own, self.weakest
        ratios = [
            own.mean_rate,
            own.early_rate / own.mean_rate,
            weakest.mean_rate,
            weakest.early_rate / weakest.mean_rate,
        ]
        return np.column_stack([np.ones(len(own.mean_rate)), *np.log(ratios)])

    def region_offset(self, window: Window) -> np.ndarray:
        rate = self.own.early_rate if window.start_h == 0 else self.own.mean_rate
        return np.log(self.circumstances.days_in_view(window) * rate)

    def region_hazard(self, window: Window, weights: np.ndarray) -> np.ndarray:
        return np.exp(self.region_offset(window) + self.region_regressors @ weights)

    def disk_regression(self, window: Window, of_regions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the full disk's regressors and offset, given the regions' hazards in the same window."""
        own, weakest = self.own, self.weakest
        # Some flares come from no known region. Their small share also serves when no region is known at all.
        unknown_rate = 0.05 * own.disk_first_day
        regions_then = self.circumstances.total(of_regions) / window.days + unknown_rate
        regions_now = self.circumstances.total(own.first_day) + unknown_rate
        ratios = [
            own.disk_first_day,
            own.disk_mean_rate / own.disk_first_day,
            regions_then / regions_now,
            regions_now / own.disk_first_day,
            weakest.disk_first_day,
            weakest.disk_mean_rate / weakest.disk_first_day,
        ]
        regressors = np.column_stack([np.ones(len(regions_now)), *np.log(ratios), self._recent_excess])
        return regressors, np.log(own.disk_first_day * window.days * regions_then / regions_now)

    @cached_property
    def _recent_excess(self) -> np.ndarray:
        return self.circumstances.recent_excess(self.flare_class, self.own.disk_mean_rate)


def exact_hazard(probability: np.ndarray) -> np.ndarray:
    """Return -log(1 - p), kept above 0 and finite so that it has a logarithm."""
    return -np.log1p(-np.clip(probability, TINY, 1 - TINY))
