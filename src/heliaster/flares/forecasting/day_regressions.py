"""Regressions that predict the flare hazard in a later window of lead time from a method's own forecasts.

The hazard is -log(1 - probability), which is the expected number of flares of a Poisson process. For a
window::

    hazard of a region = days in view * hazard per day * exp(weights @ regressors)

    hazard of the full disk = 24-hour hazard * days * change in the regions' sum * exp(weights @ regressors)

With weights of zero, a region keeps flaring at its present rate for as long as it is in view.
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
        """The length of the window in days."""
        return (self.end_h - self.start_h) / DAY_H


_FIRST_DAY = Window(0, DAY_H)
REGION_REGRESSORS, DISK_REGRESSORS = 5, 8
# A forecast that covers fewer days in view than this says little about how active the region is.
_FEWEST_DAYS_IN_VIEW = 0.1
# The Sun's past flares are counted with this e-folding time, and over at most this many days.
_SUN_MEMORY_DAYS = 10
_SUN_LISTED_DAYS = 27
TINY = 1e-7
"""The least probability, which keeps the logarithm of a hazard finite."""


class SharedInputs:
    """The inputs that the regressions of all flare classes share: the regions' longitudes and the Sun's flares."""

    def __init__(self, samples: Samples, longitude: np.ndarray) -> None:
        self.samples = samples
        self.time_index = np.searchsorted(samples.times, samples.issue_times)
        self._longitude = longitude
        self._days_in_view: dict[Window, np.ndarray] = {}

    def days_in_view(self, window: Window) -> np.ndarray:
        """Return the number of days within `window` on which each region is in view, so that its flares can be seen."""
        if window not in self._days_in_view:
            middles_h = np.arange(window.start_h + 3, window.end_h, 6)
            longitudes = self._longitude[:, None] + DEGREES_A_DAY * middles_h / DAY_H
            self._days_in_view[window] = share_in_view(longitudes).mean(axis=1) * window.days
        return self._days_in_view[window]

    def total(self, hazards: np.ndarray) -> np.ndarray:
        """Sum the samples' hazards at each issue time, from shape (samples,) to shape (times,)."""
        return group_sums(hazards, self.time_index, len(self.samples.times))

    def recent_excess(self, flare_class: str, daily_hazard: np.ndarray) -> np.ndarray:
        """Return how much more the Sun has recently flared than `daily_hazard` implies, at each issue time.

        The value is log((observed + 0.5) / (expected + 0.5)). Both counts of flares decay with an e-folding
        time of ten days. The value is 0 where there is no flare list.
        """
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
    """A method's forecast of one flare class, as hazards, -log(1 - probability).

    Attributes
    ----------
    first_day
        Shape (samples,). Each region's hazard within 24 hours.
    early_rate, mean_rate
        Shape (samples,). Each region's hazard per day in view, within 24 hours and within the longest
        horizon.
    disk_first_day, disk_mean_rate
        Shape (times,). The full disk's hazard per day, within 24 hours and within the longest horizon.
    """

    first_day: np.ndarray
    early_rate: np.ndarray
    mean_rate: np.ndarray
    disk_first_day: np.ndarray
    disk_mean_rate: np.ndarray

    @classmethod
    def of(cls, shared: SharedInputs, of_samples: np.ndarray, of_disk: np.ndarray, longest: Target) -> Self:
        """Compute the hazards from the probabilities of the samples and of the full disk.

        Each array has two columns: the probability within 24 hours, and within the horizon of `longest`.
        """
        first_day, whole_horizon = exact_hazard(of_samples).T
        disk_first_day, disk_whole_horizon = exact_hazard(of_disk).T
        whole = Window(0, longest.horizon_h)
        mean_rate = whole_horizon / np.maximum(shared.days_in_view(whole), _FEWEST_DAYS_IN_VIEW)
        # Adding a little of the mean rate gives that rate to a region that is behind the limb on the first day.
        padded_hazard = first_day + _FEWEST_DAYS_IN_VIEW * mean_rate
        padded_days = shared.days_in_view(_FIRST_DAY) + _FEWEST_DAYS_IN_VIEW
        early_rate = padded_hazard / padded_days
        return cls(first_day, early_rate, mean_rate, disk_first_day, disk_whole_horizon / whole.days)


@dataclass
class Regressions:
    """The regressors and offsets from which one flare class is forecast in later windows.

    `own` holds the hazards of that class. `weakest` holds the hazards of the weakest class, which flares most
    often and so best shows whether a region's activity lasts.
    """

    shared: SharedInputs
    flare_class: str
    own: Hazards
    weakest: Hazards

    @cached_property
    def region_regressors(self) -> np.ndarray:
        """The regions' regressors, with shape (samples, 5): a constant, and logarithms of rates and of their ratios."""
        own, weakest = self.own, self.weakest
        ratios = [
            own.mean_rate,
            own.early_rate / own.mean_rate,
            weakest.mean_rate,
            weakest.early_rate / weakest.mean_rate,
        ]
        return np.column_stack([np.ones(len(own.mean_rate)), *np.log(ratios)])

    def region_offset(self, window: Window) -> np.ndarray:
        """Return each region's log hazard in `window` if its rate stayed the same: log(days in view * rate)."""
        rate = self.own.early_rate if window.start_h == 0 else self.own.mean_rate
        return np.log(self.shared.days_in_view(window) * rate)

    def region_hazard(self, window: Window, weights: np.ndarray) -> np.ndarray:
        """Return each region's hazard in `window`, which is exp(offset + regressors @ weights)."""
        return np.exp(self.region_offset(window) + self.region_regressors @ weights)

    def disk_regression(self, window: Window, of_regions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the full disk's regressors, of shape (times, 8), and its offset in log hazard, of shape (times,).

        `of_regions` gives each region's hazard in the same `window`.
        """
        own, weakest = self.own, self.weakest
        # Some flares come from no known region. Their rate also keeps the sums above zero on a spotless Sun.
        unknown_rate = 0.05 * own.disk_first_day
        regions_then = self.shared.total(of_regions) / window.days + unknown_rate
        regions_now = self.shared.total(own.first_day) + unknown_rate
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
        return self.shared.recent_excess(self.flare_class, self.own.disk_mean_rate)


def exact_hazard(probability: np.ndarray) -> np.ndarray:
    """Return the hazard -log(1 - probability), clipped so that it is positive and finite and has a logarithm."""
    return -np.log1p(-np.clip(probability, TINY, 1 - TINY))
