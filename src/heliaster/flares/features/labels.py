"""Targets, which are the flare classes and horizons to forecast, and the labels that say whether a flare came."""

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
    """The event to forecast: a flare of `flare_class` or stronger that starts within `horizon_h` hours.

    The forecast window is (issue time, issue time + `horizon_h`], so it includes its end and not its beginning.
    """

    flare_class: str
    horizon_h: int

    def __str__(self) -> str:
        """Return the target's short name, such as "M24" or "M5/24"."""
        separator = "/" if len(self.flare_class) > 1 else ""
        return f"{self.flare_class}{separator}{self.horizon_h}"


HORIZONS = (24, 48, 72)
ALL_TARGETS = tuple(Target(flare_class, hours) for flare_class in CLASSES for hours in HORIZONS)
M48 = Target("M", 48)

_LONGEST_HORIZON_H = 14 * 24
_TINY = 1e-9


def parse_target(flare_class: str, horizon_h: int) -> Target:
    """Check a flare class, such as "M5", and a horizon in hours, and return them as a `Target`."""
    if horizon_h not in range(1, _LONGEST_HORIZON_H + 1):
        raise InputError(
            f"The horizon cannot be {horizon_h}. Give a whole number of hours from 1 to {_LONGEST_HORIZON_H}."
        )
    return Target(parse_class(flare_class), int(horizon_h))


def parse_targets(
    flare_class: str | Sequence[str] | None, horizon_h: int | Sequence[int] | None, usual: Sequence[Target]
) -> tuple[Target, ...]:
    """Return a target for each pair of a requested class and a requested horizon, weakest and shortest first.

    If the classes or the horizons are None, those of the default targets `usual` are used.
    """
    if flare_class is None and horizon_h is None:
        return tuple(usual)
    classes = (
        [target.flare_class for target in usual] if flare_class is None else np.ravel(flare_class).tolist()
    )
    horizons = [target.horizon_h for target in usual] if horizon_h is None else np.ravel(horizon_h).tolist()
    if not (classes and horizons):
        raise InputError(
            "There is nothing to forecast. Give at least one `flare_class=` and one `horizon_h=`."
        )
    targets = {parse_target(name, hours) for name in classes for hours in horizons}
    return tuple(sorted(targets, key=lambda target: (least_flux(target.flare_class), target.horizon_h)))


def main_column(targets: Sequence[Target]) -> int:
    """Return the index of the main target in training: an M flare within 48 hours, or else the first target."""
    return targets.index(M48) if M48 in targets else 0


def ranking_target(targets: Sequence[Target]) -> Target:
    """Return the target by which regions are ranked and explained: M within 24 hours, or the nearest to that."""
    return min(targets, key=lambda target: (target.flare_class != "M", abs(target.horizon_h - 24)))


def interpolated(values: np.ndarray, known: Sequence[Target], wanted: Sequence[Target]) -> np.ndarray:
    """Interpolate positive values from the `known` targets to the `wanted` targets, as power laws of flux and
    horizon.

    `values` has the shape (..., known), and the result has the shape (..., wanted). Each wanted target must either
    be a known target, or lie within a complete grid of known classes and horizons.
    """
    logarithms = np.log(values.astype(np.float64) + _TINY)
    return np.exp(logarithms @ _interpolation_weights(tuple(known), tuple(wanted)))


@cache
def _interpolation_weights(known: tuple[Target, ...], wanted: tuple[Target, ...]) -> np.ndarray:
    """Return the (known, wanted) weights of bilinear interpolation in log flux and log horizon."""

    known_fluxes = [least_flux(target.flare_class) for target in known]
    wanted_fluxes = [least_flux(target.flare_class) for target in wanted]
    known_horizons = [target.horizon_h for target in known]
    wanted_horizons = [target.horizon_h for target in wanted]
    return _axis_weights(known_fluxes, wanted_fluxes) * _axis_weights(known_horizons, wanted_horizons)


def _axis_weights(known: Sequence[float], wanted: Sequence[float]) -> np.ndarray:
    """Return the (known, wanted) weights of linear interpolation in the logarithm of one quantity."""
    knots = np.unique(known)
    return np.array([np.interp(np.log(wanted), np.log(knots), 1.0 * (knots == value)) for value in known])


def labels_of(samples: Samples, targets: Sequence[Target], delay_h: int = 0) -> np.ndarray:
    """Label each sample for each target, from the flare list among the samples' inputs.

    The result has the shape (samples, targets). It is 1 where a flare followed, 0 where none did, and NaN where the
    outcome is not known. Each forecast window opens `delay_h` hours after the issue time.

    For a HARP with no NOAA number yet, the label is NaN in samples by HARP. In samples by region, such a HARP is
    labelled with the flares of the NOAA number that it gets later.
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
    """Label each row of a table by whether one of its regions (`noaa_ars`) flared after its `issue_time`.

    `scale` is "modern" to judge flare classes on today's GOES scale, or "listed" to take them as listed.

    Returns
    -------
    numpy.ndarray
        An array of shape (rows, targets): 1 where a flare followed and 0 where none did. The label is NaN if the
        row has no NOAA region, or if the flare list is not complete for that class over the whole window.
    """
    rows, regions = explode_regions(table["noaa_ars"])
    labels = _labels(table["issue_time"].to_numpy(), rows, regions, flares, targets, scale, by_region=True)
    labels[(table["noaa_ars"] == "").to_numpy()] = np.nan
    return labels


def disk_labels(
    times: np.ndarray, flares: FlareList, targets: Sequence[Target], scale: str = MODERN
) -> np.ndarray:
    """Label the full disk at each of the `times` by whether any flare followed, with or without a region.

    The result has the shape (times, targets), and is NaN where the flare list does not cover the whole window.
    """
    rows = np.arange(len(times))
    return _labels(times, rows, np.zeros_like(rows), flares, targets, scale, by_region=False)


def coming_flux(samples: Samples, hours: int) -> np.ndarray:
    """Sum the peak fluxes, in W/m², of the flares that start in each sample's regions within the next `hours`."""
    flares = samples.flares
    assert flares is not None
    rows, numbers = samples.flaring_numbers()
    pair, flare, _ = coming_flares(samples.issue_times[rows], numbers, flares, flares.regions, hours)
    return np.bincount(rows[pair], flares.flux()[flare], len(samples))


def coming_flares(
    times: np.ndarray, owners: np.ndarray, flares: FlareList, flare_owners: np.ndarray, hours: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Pair each of the `times` with the flares of the same region that start within the next `hours`.

    `owners` holds the region number for each time, and `flare_owners` that for each flare. Use zeros in both to
    pair each time with the flares of the whole Sun.

    Returns
    -------
    tuple of numpy.ndarray
        For each pair: the index in `times`, the row in `flares`, and the seconds until the flare starts.
    """
    issued = timeline(owners, times)
    started = timeline(flare_owners, flares.table["start"].to_numpy())
    order = np.argsort(started)
    first, stop = np.searchsorted(started[order], [issued, issued + hours * 3600], side="right")
    pair, place = expand_ranges(first, stop)
    flare = order[place]
    return pair, flare, started[flare] - issued[pair]


def consistent(probability: np.ndarray, targets: Sequence[Target]) -> np.ndarray:
    """Make probabilities of shape (rows, targets) consistent across flare classes and horizons.

    An X flare within 24 hours is also an M or stronger flare within 48 hours, so the second cannot be less likely.
    Each probability is therefore raised to the largest probability among the targets that imply it.
    """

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
    """Return (times, targets) labels: 1 for a flare, 0 for none, and NaN where the list does not cover the window.

    Each entry of `rows` and `owners` pairs an index in `times` with one region number whose flares count for that
    time. If `by_region` is false, the owners are all 0 and every flare counts.
    """
    flare_owners = flares.regions if by_region else np.zeros(len(flares))
    issued = timeline(owners, times[rows])
    started = timeline(flare_owners, flares.table["start"].to_numpy())
    flux = flares.flux(scale)
    labels = np.zeros((len(times), len(targets)), np.float32)
    next_start, spans = {}, {}
    for flare_class in {target.flare_class for target in targets}:
        # The last key stands for "never", so that every time has a next flare.
        strong = np.r_[np.sort(started[reaches(flux, flare_class)]), np.iinfo(np.int64).max]
        next_start[flare_class] = strong[np.searchsorted(strong, issued, side="right")]
        spans[flare_class] = flares.coverage.spans(flare_class, scale, by_region)
    for column, (flare_class, hours) in enumerate(targets):
        flared = next_start[flare_class] <= issued + hours * 3600
        labels[rows[flared], column] = 1
        # Flares seen early in an unfinished window are left out too, or they would bias the rate.
        known = within(spans[flare_class], times, hours)
        labels[~known, column] = np.nan
    return labels
