"""The probability of a flare on each UTC day, derived from a method's forecasts for fixed horizons.

A method's horizons all start at the issue time. The difference between the probabilities of two horizons is
the probability that the *first* flare falls on the later day, which is small for a region that is likely to
flare sooner. The probability of any flare on that day is a different quantity. Training therefore fits it to
the method's held-out forecasts, with the regressions in `day_regressions`.

Each flare class has its own weights for each of the fixed `WINDOWS` of lead time. A UTC day seldom coincides
with one of those windows. Its hazard, -log(1 - probability), is therefore interpolated between the windows,
by the lead time at which the day ends.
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
    Hazards,
    Regressions,
    SharedInputs,
    Window,
    exact_hazard,
)
from heliaster.flares.forecasting.disk import FEWEST_TIMES, held_out_times
from heliaster.flares.method import Chances
from heliaster.flares.methods.hazard_fit import fit_log_hazard

MOST_DAYS = 3
WINDOWS = (Window(0, 6), Window(24, 48), Window(48, 72), Window(72, 96))
"""The windows of lead time that get a regression. The first 24 hours need none: the method forecasts them."""

# The ends of the windows between which a day's hazard is interpolated, in hours after the issue time.
_WINDOW_ENDS_H = [0, 6, 24, 48, 72, 96]
_PENALTY = 30
# The regressions have few weights, so more samples than this would only take longer.
_MOST_SAMPLES = 60_000


@dataclass
class Days:
    """The regression weights that turn a method's probabilities into a probability for each UTC day.

    Attributes
    ----------
    classes
        Shape (classes,). The flare classes that were fitted, weakest first. Any other class takes the weights
        of the class that is nearest in log flux.
    longest_h
        Shape (classes,). The method's longest horizon for each class, in hours.
    region_weights, disk_weights
        Shape (classes, windows, regressors). The weights for a region and for the full disk.
    """

    classes: np.ndarray
    longest_h: np.ndarray
    region_weights: np.ndarray
    disk_weights: np.ndarray

    @classmethod
    def fit(
        cls, samples: Samples, longitude: np.ndarray, held_out: Chances, targets: Sequence[Target]
    ) -> Self | None:
        """Fit the regressions to a method's held-out probabilities of the `targets`.

        `held_out` is NaN for samples that were not held out. `longitude` gives each sample's longitude in
        degrees west. The result is None if no class in the flare list has a 24-hour target, or if too few
        samples were held out.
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
            classes=np.array(classes),
            longest_h=np.array([max(hours for other, hours in targets if other == name) for name in classes]),
            region_weights=np.zeros((len(classes), len(WINDOWS), REGION_REGRESSORS)),
            disk_weights=np.zeros((len(classes), len(WINDOWS), DISK_REGRESSORS)),
        )

        chosen = held[:: len(held) // _MOST_SAMPLES + 1]
        held_times = held_out_times(samples, held_out.of_samples)
        region_labels, labels_on_disk = [], []
        for start_h, end_h in WINDOWS:
            wanted = [Target(name, end_h - start_h) for name in classes]
            region_labels.append(labels_of(samples[chosen], wanted, start_h))
            on_disk = disk_labels(samples.times + np.timedelta64(start_h, "h"), flares, wanted, scale)
            labels_on_disk.append(np.where(held_times[:, None], on_disk, np.nan))

        regressions_by_class = days._regressions(SharedInputs(samples, longitude), held_out, targets, classes)
        for class_index, regressions in enumerate(regressions_by_class):
            # Strong flares are few, so each class starts from the weights of the class below.
            weaker = max(class_index - 1, 0)
            for window_index, window in enumerate(WINDOWS):
                days.region_weights[class_index, window_index] = fit_log_hazard(
                    regressions.region_regressors[chosen],
                    regressions.region_offset(window)[chosen],
                    region_labels[window_index][:, class_index],
                    days.region_weights[weaker, window_index],
                    _PENALTY,
                )
                of_regions = regressions.region_hazard(window, days.region_weights[class_index, window_index])
                days.disk_weights[class_index, window_index] = fit_log_hazard(
                    *regressions.disk_regression(window, of_regions),
                    labels_on_disk[window_index][:, class_index],
                    days.disk_weights[weaker, window_index],
                    _PENALTY,
                )
        return days

    def needed_targets(self, classes: Sequence[str]) -> list[Target]:
        """Return the pairs of class and horizon whose probabilities `predict` needs for these flare classes."""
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
        """Return the probability of a flare of each class on each UTC day, from day 0 to `last_day`.

        `chances` holds the method's probabilities of `needed_targets(classes)`. `longitude` gives each
        sample's longitude in degrees west, or NaN. The result's columns are ordered by class and then by day.
        """
        shared = SharedInputs(samples, longitude)
        day_ends_h = hours_to_midnight(samples.times)[:, None] + DAY_H * np.arange(last_day + 1)
        # Shape (times, days, windows): the weight of each window's hazard in the linear interpolation to a day.
        unit_vectors = np.eye(len(_WINDOW_ENDS_H))
        window_weights = np.stack(
            [np.interp(day_ends_h, _WINDOW_ENDS_H, unit) for unit in unit_vectors], axis=-1
        )
        of_samples, of_harps, of_disk = [], [], []
        regressions_by_class = self._regressions(shared, chances, self.needed_targets(classes), classes)
        for name, regressions in zip(classes, regressions_by_class, strict=True):
            class_index = self._nearest_class(name)
            in_regions, on_disk = [], []
            for window_index, window in enumerate(WINDOWS):
                in_regions.append(
                    regressions.region_hazard(window, self.region_weights[class_index, window_index])
                )
                regressors, offset = regressions.disk_regression(window, in_regions[-1])
                on_disk.append(np.exp(offset + regressors @ self.disk_weights[class_index, window_index]))
            of_samples.append(
                _hazards_by_day(regressions.own.first_day, in_regions, window_weights[shared.time_index])
            )
            of_disk.append(_hazards_by_day(regressions.own.disk_first_day, on_disk, window_weights))
            if isinstance(samples, RegionSamples) and chances.of_harps is not None:
                column = self.needed_targets(classes).index(Target(name, DAY_H))
                first_day = exact_hazard(chances.of_harps[:, column])
                of_harps.append(
                    _harp_hazards_by_day(samples, first_day, regressions.own.first_day, of_samples[-1])
                )

        # A flare in any region is also a flare on the disk.
        for class_index, on_disk_by_day in enumerate(of_disk):
            np.maximum.at(on_disk_by_day, shared.time_index, of_samples[class_index])
            if of_harps and isinstance(samples, RegionSamples):
                np.maximum.at(on_disk_by_day, samples.regions.harp_time_index, of_harps[class_index])
        return Chances(
            _probabilities(of_samples, classes),
            _probabilities(of_harps, classes) if of_harps else None,
            _probabilities(of_disk, classes),
        )

    def _nearest_class(self, flare_class: str) -> int:
        """Return the index of the fitted class that is nearest to `flare_class` in log flux."""
        fitted_fluxes = np.array([least_flux(str(name)) for name in self.classes])
        return int(np.abs(np.log(fitted_fluxes / least_flux(flare_class))).argmin())

    def _targets_of(self, flare_class: str) -> tuple[Target, Target]:
        """Return the two targets from which a class's days are forecast: 24 hours, and the longest horizon."""
        longest_h = int(self.longest_h[self._nearest_class(flare_class)])
        return Target(flare_class, DAY_H), Target(flare_class, longest_h)

    def _regressions(
        self,
        shared: SharedInputs,
        chances: Chances,
        targets: Sequence[Target],
        classes: Sequence[str],
    ) -> Iterator[Regressions]:
        """Yield the regressors of each class in `classes`, built from the method's probabilities of the `targets`."""

        def hazards(flare_class: str) -> Hazards:
            assert chances.of_disk is not None
            first_day, longest = self._targets_of(flare_class)
            columns = [targets.index(first_day), targets.index(longest)]
            return Hazards.of(shared, chances.of_samples[:, columns], chances.of_disk[:, columns], longest)

        weakest = hazards(str(self.classes[0]))
        for name in classes:
            yield Regressions(shared, name, hazards(name), weakest)


def longitudes_of(samples: Samples, regions: Regions, without: Sequence[str]) -> np.ndarray:
    """Return each sample's longitude in degrees west, or NaN if `without` leaves out the features of position."""
    if "position" in without:
        return np.full(len(samples), np.nan)
    return regions["longitude"][regions.rows_of(samples)]


def hours_to_midnight(times: np.ndarray | pd.Series) -> np.ndarray:
    """Return the hours from each issue time to the next UTC midnight, which is the length of day 0.

    An issue time at midnight gives 0, because day 1 then begins at once.
    """
    issued = pd.DatetimeIndex(times)
    return np.asarray((issued.ceil("D") - issued) / pd.Timedelta(hours=1))


def _hazards_by_day(
    first_day: np.ndarray, of_windows: list[np.ndarray], window_weights: np.ndarray
) -> np.ndarray:
    """Return the hazard of each UTC day, with shape (rows, days).

    The hazards are interpolated between `first_day`, the hazard of the first 24 hours, and `of_windows`, the
    hazards of the `WINDOWS`. `window_weights` has shape (rows, days, windows).
    """
    first_hours, *later_days = of_windows
    at_ends = [np.zeros(len(first_day)), np.minimum(first_hours, first_day), first_day, *later_days]
    return np.einsum("er,rde->rd", at_ends, window_weights)


def _harp_hazards_by_day(
    samples: RegionSamples, harps_first_day: np.ndarray, first_day: np.ndarray, by_day: np.ndarray
) -> np.ndarray:
    """Return the hazard of each HARP on each UTC day, with shape (harps, days).

    A HARP's hazard in the first 24 hours is scaled by the ratio of its regions' summed hazard on each day to
    their summed hazard in the first 24 hours.
    """
    regions = samples.regions
    of_regions = np.zeros((len(regions), 1 + by_day.shape[1]))
    of_regions[samples.rows] = np.column_stack([first_day, by_day])
    sums = regions.by_harp(of_regions)
    return harps_first_day[:, None] * sums[:, 1:] / np.maximum(sums[:, :1], TINY)


def _probabilities(hazards: list[np.ndarray], classes: Sequence[str]) -> np.ndarray:
    """Turn each class's hazards, of shape (rows, days), into probabilities of shape (rows, classes * days).

    Where a stronger class would be more likely than a weaker class, the weaker class's probability is raised.
    """
    by_class = -np.expm1(-np.stack(hazards, axis=-1))
    rows, days, _ = by_class.shape
    ordered = consistent(by_class.reshape(-1, len(classes)), [Target(name, DAY_H) for name in classes])
    return ordered.reshape(rows, days, len(classes)).swapaxes(1, 2).reshape(rows, len(classes) * days)
