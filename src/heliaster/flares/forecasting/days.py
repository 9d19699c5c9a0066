"""The chance of a flare on each UTC day, from any method's chances within 24 hours and within its longest horizon.

A method's horizons all start at the issue time. The difference of two of them is the chance that the first flare
falls on the later day, which is small for a region that is likely to flare sooner. A day's own chance is another
quantity, so training fits it to the method's held-out forecasts, by the regressions of `day_regressions`.

Each class and each of `WINDOWS` has its own weights. A UTC day seldom is one of those windows, so its hazard,
-log(1 - probability), is interpolated between them by the time at which it ends.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from heliaster.flares.data.events.classes import least_flux
from heliaster.flares.features.labels import Target, consistent, disk_labels, labels_of
from heliaster.flares.features.regions import Regions, RegionSamples
from heliaster.flares.features.samples import Samples
from heliaster.flares.forecasting.day_regressions import (
    DAY_H,
    DISK_REGRESSORS,
    REGION_REGRESSORS,
    TINY,
    Circumstances,
    Hazards,
    Regressions,
    Window,
    exact_hazard,
)
from heliaster.flares.forecasting.disk import FEWEST_TIMES, held_out_times
from heliaster.flares.method import Chances
from heliaster.flares.methods.hazard_fit import fit_log_hazard

MOST_DAYS = 3


WINDOWS = (Window(0, 6), Window(24, 48), Window(48, 72), Window(72, 96))
"""The windows that are fitted. The first 24 hours are the method's own forecast."""

_ENDS_H = [0, 6, 24, 48, 72, 96]
_PENALTY = 30
# So few weights need no more samples than this.
_MOST_SAMPLES = 60_000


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
            np.zeros((len(classes), len(WINDOWS), REGION_REGRESSORS)),
            np.zeros((len(classes), len(WINDOWS), DISK_REGRESSORS)),
        )

        chosen = held[:: len(held) // _MOST_SAMPLES + 1]
        held_times = held_out_times(samples, held_out.of_samples)
        region_labels, labels_on_disk = [], []
        for start_h, end_h in WINDOWS:
            wanted = [Target(name, end_h - start_h) for name in classes]
            region_labels.append(labels_of(samples[chosen], wanted, start_h))
            on_disk = disk_labels(samples.times + np.timedelta64(start_h, "h"), flares, wanted, scale)
            labels_on_disk.append(np.where(held_times[:, None], on_disk, np.nan))

        forecasts = days._regressions(Circumstances(samples, longitude), held_out, targets, classes)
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
        circumstances = Circumstances(samples, longitude)
        day_ends_h = hours_to_midnight(samples.times)[:, None] + DAY_H * np.arange(last_day + 1)
        # These are (times, days, ends): what the hazard of each window adds to that of each day.
        shares = np.stack([np.interp(day_ends_h, _ENDS_H, unit) for unit in np.eye(len(_ENDS_H))], axis=-1)
        of_samples, of_harps, of_disk = [], [], []
        forecasts = self._regressions(circumstances, chances, self.needed_targets(classes), classes)
        for name, forecast in zip(classes, forecasts, strict=True):
            place = self._nearest(name)
            in_regions, on_disk = [], []
            for index, window in enumerate(WINDOWS):
                in_regions.append(forecast.region_hazard(window, self.region_weights[place, index]))
                regressors, offset = forecast.disk_regression(window, in_regions[-1])
                on_disk.append(np.exp(offset + regressors @ self.disk_weights[place, index]))
            of_samples.append(_by_day(forecast.own.first_day, in_regions, shares[circumstances.time_index]))
            of_disk.append(_by_day(forecast.own.disk_first_day, on_disk, shares))
            if isinstance(samples, RegionSamples) and chances.of_harps is not None:
                column = self.needed_targets(classes).index(Target(name, DAY_H))
                first_day = exact_hazard(chances.of_harps[:, column])
                of_harps.append(_of_harps(samples, first_day, forecast.own.first_day, of_samples[-1]))

        # A flare in any region is also a flare on the disk.
        for place, on_disk_by_day in enumerate(of_disk):
            np.maximum.at(on_disk_by_day, circumstances.time_index, of_samples[place])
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

    def _regressions(
        self,
        circumstances: Circumstances,
        chances: Chances,
        targets: Sequence[Target],
        classes: Sequence[str],
    ) -> Iterator[Regressions]:
        """Yield what the method says of each of the `classes`."""

        def hazards(flare_class: str) -> Hazards:
            assert chances.of_disk is not None
            first_day, longest = self._targets_of(flare_class)
            columns = [targets.index(first_day), targets.index(longest)]
            return Hazards.of(
                circumstances, chances.of_samples[:, columns], chances.of_disk[:, columns], longest
            )

        weakest = hazards(str(self.classes[0]))
        for name in classes:
            yield Regressions(circumstances, name, hazards(name), weakest)


def longitudes_of(samples: Samples, regions: Regions, without: Sequence[str]) -> np.ndarray:
    """Return each sample's longitude in degrees west, or NaN if the method does `without` positions."""
    if "position" in without:
        return np.full(len(samples), np.nan)
    return regions["longitude"][regions.rows_of(samples)]


def hours_to_midnight(times: np.ndarray | pd.Series) -> np.ndarray:
    """Return the length of day 0 at each issue time. At midnight it is 0, because day 1 begins at once."""
    issued = pd.DatetimeIndex(times)
    return np.asarray((issued.ceil("D") - issued) / pd.Timedelta(hours=1))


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
    return harps_first_day[:, None] * sums[:, 1:] / np.maximum(sums[:, :1], TINY)


def _probabilities(hazards: list[np.ndarray], classes: Sequence[str]) -> np.ndarray:
    """Turn each class's (rows, days) hazards into (rows, classes x days) chances, none below a stronger class's."""
    by_class = -np.expm1(-np.stack(hazards, axis=-1))
    rows, days, _ = by_class.shape
    ordered = consistent(by_class.reshape(-1, len(classes)), [Target(name, DAY_H) for name in classes])
    return ordered.reshape(rows, days, len(classes)).swapaxes(1, 2).reshape(rows, len(classes) * days)
