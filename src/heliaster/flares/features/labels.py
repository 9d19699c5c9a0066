"""What is forecast, and what happened after an issue time."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd

from heliaster.errors import InputError
from heliaster.flares.data.events import FlareList
from heliaster.flares.data.events.classes import CLASSES, MODERN, least_flux, parse_class, reaches
from heliaster.flares.data.events.coverage import within
from heliaster.flares.data.noaa import expand_ranges, explode_regions
from heliaster.flares.features.samples import Samples, timeline


class Target(NamedTuple):
    """A flare of `flare_class` or stronger that starts in (issue time, issue time + `horizon_h`]."""

    flare_class: str
    horizon_h: int

    def __str__(self) -> str:
        return f"{self.flare_class}{'/' * (len(self.flare_class) > 1)}{self.horizon_h}"


HORIZONS = (24, 48, 72)
ALL_TARGETS = tuple(Target(flare_class, hours) for flare_class in CLASSES for hours in HORIZONS)
M48 = Target("M", 48)

_LONGEST_HORIZON_H = 14 * 24
_TINY = 1e-9


def parse_target(flare_class: str, horizon_h: int) -> Target:
    """Return the target that a user asked for."""
    if horizon_h not in range(1, _LONGEST_HORIZON_H + 1):
        raise InputError(
            f"The horizon cannot be {horizon_h}. Give whole hours from 1 to {_LONGEST_HORIZON_H}."
        )
    return Target(parse_class(flare_class), int(horizon_h))


def parse_targets(
    flare_class: str | Sequence[str] | None, horizon_h: int | Sequence[int] | None, usual: Sequence[Target]
) -> tuple[Target, ...]:
    """Return every pair of the classes and horizons that a user asked for. What is not given is as in `usual`."""
    if flare_class is None and horizon_h is None:
        return tuple(usual)
    classes = (
        [target.flare_class for target in usual] if flare_class is None else np.ravel(flare_class).tolist()
    )
    horizons = [target.horizon_h for target in usual] if horizon_h is None else np.ravel(horizon_h).tolist()
    if not (classes and horizons):
        raise InputError("There is nothing to forecast. Give a `flare_class=` and a `horizon_h=`.")
    targets = {parse_target(name, hours) for name in classes for hours in horizons}
    return tuple(sorted(targets, key=lambda target: (least_flux(target.flare_class), target.horizon_h)))


def main_column(targets: Sequence[Target]) -> int:
    """Return the place of the target that guides training: M within 48 hours, or else the first."""
    return targets.index(M48) if M48 in targets else 0


def ranking_target(targets: Sequence[Target]) -> Target:
    """Return the target by which regions are ranked and explained: M within 24 hours, or the nearest to that."""
    return min(targets, key=lambda target: (target.flare_class != "M", abs(target.horizon_h - 24)))


def interpolated(values: np.ndarray, known: Sequence[Target], wanted: Sequence[Target]) -> np.ndarray:
    """Turn positive (..., known) values into (..., wanted) values, as power laws of the flux and of the horizon.

    A wanted target must be among the `known`, unless those are a whole grid of classes and horizons around it.
    """
    logarithms = np.log(values.astype(np.float64) + _TINY)
    return np.exp(logarithms @ _interpolation_weights(tuple(known), tuple(wanted)))


@cache
def _interpolation_weights(known: tuple[Target, ...], wanted: tuple[Target, ...]) -> np.ndarray:
    """Return the (known, wanted) weights of bilinear interpolation in log flux and log horizon."""

    def along(known_values: Sequence[float], wanted_values: Sequence[float]) -> np.ndarray:
        knots = np.unique(known_values)
        return np.array(
            [
                np.interp(np.log(wanted_values), np.log(knots), 1.0 * (knots == value))
                for value in known_values
            ]
        )

    by_flux = along(*([least_flux(target.flare_class) for target in targets] for targets in (known, wanted)))
    by_horizon = along(*([target.horizon_h for target in targets] for targets in (known, wanted)))
    return by_flux * by_horizon


def labels_of(samples: Samples, targets: Sequence[Target], delay_h: int = 0) -> np.ndarray:
    """Label the samples by their own flare list, as (samples, targets) of 1, 0, or NaN where that is unknown.

    A HARP that has no NOAA number is unknown. As a region, it has the flares of the number that it gets later.
    Each window opens `delay_h` hours after the issue time.
    """
    assert samples.flares is not None
    rows, numbers = samples.flaring_numbers()
    opens = samples.issue_times + np.timedelta64(delay_h, "h")
    labels = _labels(opens, rows, numbers, samples.flares, targets, samples.inputs.scale, by_region=True)
    if samples.by == "harp":
        labels[~samples.numbered] = np.nan
    return labels


def region_labels(
    table: pd.DataFrame, flares: FlareList, targets: Sequence[Target], scale: str = MODERN
) -> np.ndarray:
    """Label each row's `issue_time` and `noaa_ars`, with classes on today's `scale` or as "listed".

    Returns
    -------
    (rows, targets) of 1, 0, or NaN where the answer is unknown: the row has no NOAA region that a flare
    could be assigned to, or the list does not cover the whole window from that class up.
    """
    rows, regions = explode_regions(table["noaa_ars"])
    labels = _labels(table["issue_time"].to_numpy(), rows, regions, flares, targets, scale, by_region=True)
    labels[(table["noaa_ars"] == "").to_numpy()] = np.nan
    return labels


def disk_labels(
    times: np.ndarray, flares: FlareList, targets: Sequence[Target], scale: str = MODERN
) -> np.ndarray:
    """Label the whole Sun at each time, from all flares, with or without a region. See `region_labels`."""
    rows = np.arange(len(times))
    return _labels(times, rows, np.zeros_like(rows), flares, targets, scale, by_region=False)


def coming_flux(samples: Samples, hours: int) -> np.ndarray:
    """Sum the peak fluxes (W/m2) of the flares that start in each sample's regions within `hours`."""
    flares = samples.flares
    assert flares is not None
    rows, numbers = samples.flaring_numbers()
    pair, flare, _ = coming_flares(samples.issue_times[rows], numbers, flares, flares.regions, hours)
    return np.bincount(rows[pair], flares.flux()[flare], len(samples))


def coming_flares(
    times: np.ndarray, owners: np.ndarray, flares: FlareList, flare_owners: np.ndarray, hours: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Pair each time with the flares of its owner, such as a region, that start within `hours` after it.

    Returns
    -------
    For each pair, the place in `times`, the row in `flares`, and the seconds until that flare starts.
    """
    issued, started = timeline(owners, times), timeline(flare_owners, flares.table["start"].to_numpy())
    order = np.argsort(started)
    first, stop = np.searchsorted(started[order], [issued, issued + hours * 3600], side="right")
    pair, place = expand_ranges(first, stop)
    return pair, order[place], started[order[place]] - issued[pair]


def consistent(probability: np.ndarray, targets: Sequence[Target]) -> np.ndarray:
    """Raise each of (rows, targets) probabilities to that of any stronger or sooner flare, which implies it."""

    def implying(target: Target) -> list[bool]:
        flux = least_flux(target.flare_class)
        return [least_flux(other) >= flux and hours <= target.horizon_h for other, hours in targets]

    by_target = np.ascontiguousarray(probability.T)
    return np.column_stack([by_target[implying(target)].max(axis=0) for target in targets])


def _labels(
    times: np.ndarray,
    rows: np.ndarray,
    owners: np.ndarray,
    flares: FlareList,
    targets: Sequence[Target],
    scale: str,
    by_region: bool,
) -> np.ndarray:
    flare_owners = flares.regions if by_region else np.zeros(len(flares))
    issued = timeline(owners, times[rows])
    started, flux = timeline(flare_owners, flares.table["start"].to_numpy()), flares.flux(scale)
    labels = np.zeros((len(times), len(targets)), np.float32)
    next_start, spans = {}, {}
    for flare_class in {target.flare_class for target in targets}:
        strong = np.r_[np.sort(started[reaches(flux, flare_class)]), np.iinfo(np.int64).max]
        next_start[flare_class] = strong[np.searchsorted(strong, issued, side="right")]
        spans[flare_class] = flares.coverage.spans(flare_class, scale, by_region)
    for column, (flare_class, hours) in enumerate(targets):
        labels[rows[next_start[flare_class] <= issued + hours * 3600], column] = 1
        # Flares seen early in an unfinished window are left out too, or they would bias the rate.
        known = within(spans[flare_class], times, hours)
        labels[~known, column] = np.nan
    return labels
