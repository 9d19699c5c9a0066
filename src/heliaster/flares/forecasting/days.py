"""The chance of a flare on each UTC day, from any method's chances within 24 hours and within its longest horizon.

A method's horizons all start at the issue time. The difference of two of them is the chance that the first flare
falls on the later day, which is small for a region that is likely to flare sooner. A day's own chance is another
quantity, so training fits it to the method's held-out forecasts:

    hazard of a region in a window = days in view * daily hazard * exp(weights @ regressors),

    hazard of the full disk in a window = its hazard in 24 h * change of the regions' sum * exp(weights @ regressors).

A hazard is -log(1 - probability). Each class and each of `WINDOWS` has its own weights. A UTC day seldom is one of
those windows, so its hazard is interpolated between them by the time at which it ends.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from heliaster.flares.data.events.classes import least_flux, reaches
from heliaster.flares.features.history import Past, sun_past
from heliaster.flares.features.labels import Target, consistent, disk_labels, labels_of
from heliaster.flares.features.regions import Regions, RegionSamples, group_sums
from heliaster.flares.features.samples import Samples
from heliaster.flares.features.spots import DEGREES_A_DAY, share_in_view
from heliaster.flares.forecasting.disk import FEWEST_TIMES, held_out_times
from heliaster.flares.method import Chances
from heliaster.flares.methods.hazard_fit import fit_log_hazard

MOST_DAYS = 3
DAY_H = 24


class Window(NamedTuple):
    """A span of lead time, in hours after the issue time."""

    start_h: int
    end_h: int

    @property
    def days(self) -> float:
        return (self.end_h - self.start_h) / DAY_H


WINDOWS = (Window(0, 6), Window(24, 48), Window(48, 72), Window(72, 96))
"""The windows that are fitted. The first 24 hours are the method's own forecast."""

_FIRST_DAY = Window(0, DAY_H)
_ENDS_H = [0, 6, 24, 48, 72, 96]
_REGION_REGRESSORS, _DISK_REGRESSORS = 5, 8
_PENALTY = 30
# So few weights need no more samples than this.
_MOST_SAMPLES = 60_000
# A forecast for fewer days in view than this says little of how active the region is.
_FEWEST_DAYS_IN_VIEW = 0.1
_SUN_MEMORY_DAYS, _SUN_LISTED_DAYS = 10, 27
_TINY = 1e-7


@dataclass
class Days:
    """The weights that turn a method's chances into those of each UTC day.

    Attributes
    ----------
    classes : (classes,) the fitted flare classes, weakest first. Another class takes the nearest one's weights.
    longest_h : (classes,) the method's longest horizon for each of them.
    region_weights, disk_weights : (classes, windows, regressors).
    """

    classes: np.ndarray
    longest_h: np.ndarray
    region_weights: np.ndarray
    disk_weights: np.ndarray

    @classmethod
    def fit(
        cls, samples: Samples, longitude: np.ndarray, held_out: Chances, targets: Sequence[Target]
    ) -> Self | None:
        """Fit to the `held_out` chances of the `targets`, which are NaN where a method has none.

        Return None if no listed class has a horizon of 24 hours, or if too few samples were held out.
        """
        flares, scale = samples.flares, samples.inputs.scale
        assert flares is not None
        assert held_out.of_disk is not None
        daily = [name for name, hours in targets if hours == DAY_H and flares.lists_class(name, scale)]
        classes = sorted(daily, key=least_flux)
        held = np.flatnonzero(~np.isnan(held_out.of_samples).any(axis=1))
        if not classes or len(np.unique(samples.issue_times[held])) < FEWEST_TIMES:
            return None
        days = cls(
            np.array(classes),
            np.array([max(hours for other, hours in targets if other == name) for name in classes]),
            np.zeros((len(classes), len(WINDOWS), _REGION_REGRESSORS)),
            np.zeros((len(classes), len(WINDOWS), _DISK_REGRESSORS)),
        )

        chosen = held[:: len(held) // _MOST_SAMPLES + 1]
        held_times = held_out_times(samples, held_out.of_samples)
        region_labels, labels_on_disk = [], []
        for start_h, end_h in WINDOWS:
            wanted = [Target(name, end_h - start_h) for name in classes]
            region_labels.append(labels_of(samples[chosen], wanted, start_h))
            on_disk = disk_labels(samples.times + np.timedelta64(start_h, "h"), flares, wanted, scale)
            labels_on_disk.append(np.where(held_times[:, None], on_disk, np.nan))

        forecasts = days._forecasts(_Setting(samples, longitude), held_out, targets, classes)
        for place, forecast in enumerate(forecasts):
            # Strong flares are few, so each class starts from the weights of the class below.
            below = max(place - 1, 0)
            for index, window in enumerate(WINDOWS):
                days.region_weights[place, index] = fit_log_hazard(
                    forecast.region_regressors[chosen],
                    forecast.region_offset(window)[chosen],
                    region_labels[index][:, place],
                    days.region_weights[below, index],
                    _PENALTY,
                )
                of_regions = forecast.region_hazard(window, days.region_weights[place, index])
                days.disk_weights[place, index] = fit_log_hazard(
                    *forecast.disk_regression(window, of_regions),
                    labels_on_disk[index][:, place],
                    days.disk_weights[below, index],
                    _PENALTY,
                )
        return days

    def needed_targets(self, classes: Sequence[str]) -> list[Target]:
        """Return the targets whose chances `predict` needs for these `classes`."""
        names = dict.fromkeys([str(self.classes[0]), *classes])
        return [target for name in names for target in self._targets_of(name)]

    def predict(
        self,
        samples: Samples,
        longitude: np.ndarray,
        chances: Chances,
        classes: Sequence[str],
        last_day: int,
    ) -> Chances:
        """Return the chances of the days from 0 to `last_day`, with the columns ordered by class and then by day.

        `chances` are those of the `needed_targets`, and `longitude` is each sample's, in degrees west or NaN.
        """
        setting = _Setting(samples, longitude)
        day_ends_h = hours_to_midnight(samples.times)[:, None] + DAY_H * np.arange(last_day + 1)
        # These are (times, days, ends): what the hazard of each window adds to that of each day.
        shares = np.stack([np.interp(day_ends_h, _ENDS_H, unit) for unit in np.eye(len(_ENDS_H))], axis=-1)
        of_samples, of_harps, of_disk = [], [], []
        forecasts = self._forecasts(setting, chances, self.needed_targets(classes), classes)
        for name, forecast in zip(classes, forecasts, strict=True):
            place = self._nearest(name)
            in_regions, on_disk = [], []
            for index, window in enumerate(WINDOWS):
                in_regions.append(forecast.region_hazard(window, self.region_weights[place, index]))
                regressors, offset = forecast.disk_regression(window, in_regions[-1])
                on_disk.append(np.exp(offset + regressors @ self.disk_weights[place, index]))
            of_samples.append(_by_day(forecast.own.first_day, in_regions, shares[setting.time_index]))
            of_disk.append(_by_day(forecast.own.disk_first_day, on_disk, shares))
            if isinstance(samples, RegionSamples) and chances.of_harps is not None:
                column = self.needed_targets(classes).index(Target(name, DAY_H))
                first_day = _exact_hazard(chances.of_harps[:, column])
                of_harps.append(_of_harps(samples, first_day, forecast.own.first_day, of_samples[-1]))

        # A flare in any region is also a flare on the disk.
        for place, on_disk_by_day in enumerate(of_disk):
            np.maximum.at(on_disk_by_day, setting.time_index, of_samples[place])
            if of_harps and isinstance(samples, RegionSamples):
                np.maximum.at(on_disk_by_day, samples.regions.harp_time_index, of_harps[place])
        return Chances(
            _probabilities(of_samples, classes),
            _probabilities(of_harps, classes) if of_harps else None,
            _probabilities(of_disk, classes),
        )

    def _nearest(self, flare_class: str) -> int:
        fitted_fluxes = np.array([least_flux(str(name)) for name in self.classes])
        return int(np.abs(np.log(fitted_fluxes / least_flux(flare_class))).argmin())

    def _targets_of(self, flare_class: str) -> tuple[Target, Target]:
        longest_h = int(self.longest_h[self._nearest(flare_class)])
        return Target(flare_class, DAY_H), Target(flare_class, longest_h)

    def _forecasts(
        self, setting: "_Setting", chances: Chances, targets: Sequence[Target], classes: Sequence[str]
    ) -> Iterator["_Forecast"]:
        """Yield what the method says of each of the `classes`."""

        def hazards(flare_class: str) -> _Hazards:
            assert chances.of_disk is not None
            first_day, longest = self._targets_of(flare_class)
            columns = [targets.index(first_day), targets.index(longest)]
            return _Hazards.of(setting, chances.of_samples[:, columns], chances.of_disk[:, columns], longest)

        weakest = hazards(str(self.classes[0]))
        for name in classes:
            yield _Forecast(setting, name, hazards(name), weakest)


class _Setting:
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
    def _sun_past(self) -> Past:
        assert self.samples.flares is not None
        return sun_past(self.samples.times, self.samples.flares)


class _Hazards(NamedTuple):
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
    def of(cls, setting: _Setting, of_samples: np.ndarray, of_disk: np.ndarray, longest: Target) -> Self:
        """Take them from the (rows, 2) chances within 24 hours and within the `longest` horizon."""
        first_day, in_all = _exact_hazard(of_samples).T
        disk_first_day, disk_in_all = _exact_hazard(of_disk).T
        whole = Window(0, longest.horizon_h)
        mean_rate = in_all / np.maximum(setting.days_in_view(whole), _FEWEST_DAYS_IN_VIEW)
        # For a region that is hidden on the first day, this tends to the mean rate.
        early_rate = (first_day + _FEWEST_DAYS_IN_VIEW * mean_rate) / (
            setting.days_in_view(_FIRST_DAY) + _FEWEST_DAYS_IN_VIEW
        )
        return cls(first_day, early_rate, mean_rate, disk_first_day, disk_in_all / whole.days)


@dataclass
class _Forecast:
    """The regressions of one class. The `weakest` class flares most often, so it best shows lasting activity."""

    setting: _Setting
    flare_class: str
    own: _Hazards
    weakest: _Hazards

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
        return np.log(self.setting.days_in_view(window) * rate)

    def region_hazard(self, window: Window, weights: np.ndarray) -> np.ndarray:
        return np.exp(self.region_offset(window) + self.region_regressors @ weights)

    def disk_regression(self, window: Window, of_regions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the full disk's regressors and offset, given the regions' hazards in the same window."""
        own, weakest = self.own, self.weakest
        # Some flares come from no known region. Their small share also serves when no region is known at all.
        unknown_rate = 0.05 * own.disk_first_day
        regions_then = self.setting.total(of_regions) / window.days + unknown_rate
        regions_now = self.setting.total(own.first_day) + unknown_rate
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
        return self.setting.recent_excess(self.flare_class, self.own.disk_mean_rate)


def longitudes_of(samples: Samples, regions: Regions, without: Sequence[str]) -> np.ndarray:
    """Return each sample's longitude in degrees west, or NaN if the method does `without` positions."""
    if "position" in without:
        return np.full(len(samples), np.nan)
    return regions["longitude"][regions.rows_of(samples)]


def hours_to_midnight(times: np.ndarray | pd.Series) -> np.ndarray:
    """Return the length of day 0 at each issue time. At midnight it is 0, because day 1 begins at once."""
    issued = pd.DatetimeIndex(times)
    return np.asarray((issued.ceil("D") - issued) / pd.Timedelta(hours=1))


def _exact_hazard(probability: np.ndarray) -> np.ndarray:
    """Return -log(1 - p), kept above 0 and finite so that it has a logarithm."""
    return -np.log1p(-np.clip(probability, _TINY, 1 - _TINY))


def _by_day(first_day: np.ndarray, of_windows: list[np.ndarray], shares: np.ndarray) -> np.ndarray:
    """Interpolate the hazards of the first 24 hours and of the `WINDOWS` to those of the (rows, days) UTC days."""
    first_hours, *later_days = of_windows
    at_ends = [np.zeros(len(first_day)), np.minimum(first_hours, first_day), first_day, *later_days]
    return np.einsum("er,rde->rd", at_ends, shares)


def _of_harps(
    samples: RegionSamples, harps_first_day: np.ndarray, first_day: np.ndarray, by_day: np.ndarray
) -> np.ndarray:
    """Return the HARPs' (harps, days) hazards, which change from day to day as the sum of their regions' does."""
    regions = samples.regions
    of_regions = np.zeros((len(regions), 1 + by_day.shape[1]))
    of_regions[samples.rows] = np.column_stack([first_day, by_day])
    sums = regions.by_harp(of_regions)
    return harps_first_day[:, None] * sums[:, 1:] / np.maximum(sums[:, :1], _TINY)


def _probabilities(hazards: list[np.ndarray], classes: Sequence[str]) -> np.ndarray:
    """Turn each class's (rows, days) hazards into (rows, classes x days) chances, none below a stronger class's."""
    by_class = -np.expm1(-np.stack(hazards, axis=-1))
    rows, days, _ = by_class.shape
    ordered = consistent(by_class.reshape(-1, len(classes)), [Target(name, DAY_H) for name in classes])
    return ordered.reshape(rows, days, len(classes)).swapaxes(1, 2).reshape(rows, len(classes) * days)
