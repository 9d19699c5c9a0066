"""`forecast_table`, which makes every flare forecast, and the `Request` that says what to forecast."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from numbers import Real

import numpy as np
import pandas as pd

from heliaster.errors import InputError
from heliaster.flares.data.sharp import harp_starts
from heliaster.flares.data.summaries.completeness import LONGEST_SPOTLESS
from heliaster.flares.features.labels import Target, ranking_target
from heliaster.flares.features.regions import Regions, check_by
from heliaster.flares.features.samples import USABLE_FOR, Samples, harps_at
from heliaster.flares.features.spots import MEMORY
from heliaster.flares.forecasting.day_regressions import DAY_H
from heliaster.flares.forecasting.days import MOST_DAYS, hours_to_midnight, longitudes_of
from heliaster.flares.forecasting.drivers import disk_drivers, sample_drivers
from heliaster.flares.forecasting.flags import disk_flags, sample_flags
from heliaster.flares.forecasting.layout import (
    COLUMNS,
    DAY_COLUMNS,
    DECIMALS,
    Block,
    describe_disk,
    describe_samples,
    long_table,
)
from heliaster.flares.forecasting.model import FlareModel
from heliaster.flares.inputs import INPUTS, Inputs
from heliaster.flares.method import Chances

_TIMES_PER_BATCH = 1000
# A batch keeps the summaries this far around it, because a spotless spell is recognised from both of its ends.
_SUMMARIES_KEPT = LONGEST_SPOTLESS + MEMORY


@dataclass(frozen=True)
class Request:
    """What to forecast. The fields are the arguments of `flares.forecast`, and None takes the model's default.

    `drivers=False` leaves the column of drivers empty, which is faster. If `days` is given, only the flare
    classes of the `targets` are used, and their horizons are ignored.
    """

    targets: tuple[Target, ...] | None = None
    by: str | None = None
    alert_at: float | str | None = None
    drivers: bool = True
    days: int | None = None

    def __post_init__(self) -> None:
        check_by(self.by)
        if self.days is not None and self.days not in range(1, MOST_DAYS + 1):
            raise InputError(
                f"`days=` cannot be {self.days!r}. Give the number of UTC days to forecast, from 1 to "
                f"{MOST_DAYS}."
            )
        level = self.alert_at
        is_probability = isinstance(level, Real) and 0 < float(level) <= 1
        if level not in (None, "hss", "tss") and not is_probability:
            raise InputError(
                f"`alert_at=` cannot be {level}. Give a probability above 0 and at most 1, such as 0.3. Or "
                "give hss or tss for the threshold with the best Heidke skill score or the best true skill "
                "statistic."
            )


def forecast_table(
    model: FlareModel,
    inputs: Inputs,
    times: pd.DatetimeIndex,
    request: Request,
    usable_for: pd.Timedelta = USABLE_FOR,
) -> pd.DataFrame:
    """Forecast every region and the full disk at each of the sorted issue `times`, as `flares.forecast` does.

    The `inputs` must already have been checked by `model.usable`. A HARP whose latest record is older than
    `usable_for` at an issue time is treated as having no record.
    """
    targets = request.targets or model.method.targets
    if request.days is not None:
        targets = _targets_by_day(model, targets, int(request.days))
    model.method.check_targets(targets)
    if request.by == "region" and model.by == "harp":
        raise InputError(
            f"This {model.method.name} model forecasts whole HARPs, and cannot forecast single NOAA "
            "regions. Leave out `by=`, or train a model with `by='region'`."
        )
    request = replace(request, targets=targets, by=request.by or model.by)
    blocks = []
    for batch_inputs, batch_times in _batches(inputs, times):
        harps = harps_at(batch_inputs, batch_times, usable_for)
        # A model of HARPs cannot forecast an issue time that has no SHARP record.
        issued = harps.times if model.by == "harp" else batch_times.to_numpy("datetime64[us]")
        if len(issued):
            regions = Regions.around(harps, issued, model.card["uses_fragments"])
            blocks += _forecast_blocks(model, regions, request)
    if not blocks:
        columns = COLUMNS if request.days is None else COLUMNS | DAY_COLUMNS
        return pd.DataFrame(columns=list(columns)).astype({"issue_time": times.dtype})
    return long_table(blocks, targets, None if request.days is None else _day_numbers(request), model)


def _targets_by_day(model: FlareModel, targets: Sequence[Target], last_day: int) -> tuple[Target, ...]:
    """Return the targets of a forecast by UTC day: each class's 24-hour target, repeated for days 0 to `last_day`."""
    if model.days is None:
        raise InputError(
            f"This {model.method.name} model cannot forecast each UTC day separately. Use the shipped "
            "model, or train a model with a flare list, a horizon of 24 hours and `by='region'`."
        )
    classes = dict.fromkeys(target.flare_class for target in targets)
    return tuple(Target(name, DAY_H) for name in classes for _ in range(last_day + 1))


def _forecast_blocks(model: FlareModel, regions: Regions, request: Request) -> list[Block]:
    """Return the forecasts of the regions or HARPs, followed by those of the full disk if the model gives any."""
    assert request.targets is not None
    assert request.by is not None
    samples = model.samples(regions)
    # An extra last column holds the probability that ranks the regions. It picks the region most likely to flare
    # in each HARP and on the whole disk, and is left out of the table.
    if request.days is None:
        chances = _chances(model, regions, samples, [*request.targets, ranking_target(model.method.targets)])
    else:
        chances = _chances_by_day(model, regions, samples, request)
    risk = chances.of_samples[:, -1]
    rows = regions.rows_of(samples)
    flags = sample_flags(samples, regions, rows, model)
    drivers = sample_drivers(samples, regions, rows, model) if request.drivers else np.full(len(samples), "")

    listed, probability, chosen = samples, chances.of_samples, np.arange(len(samples))
    if request.by != samples.by:
        # A HARP takes its flags, drivers and position from its riskiest region.
        assert chances.of_harps is not None
        listed, probability = regions.harps, chances.of_harps
        risk_of_regions = np.bincount(rows, risk, len(regions))
        chosen = np.searchsorted(rows, regions.leading(risk_of_regions))
    alert = _alerts(model, probability[:, :-1], listed.issue_times, request.by, request)
    described = describe_samples(listed, regions, rows[chosen]).assign(drivers=drivers[chosen])
    available = regions.available.take(rows[chosen])
    blocks = [Block(described, flags.take(chosen), available, probability[:, :-1], alert)]
    if chances.of_disk is None:
        return blocks

    disk_alert = _alerts(model, chances.of_disk[:, :-1], regions.times, "disk", request)
    if model.card["disk_alerts_with_regions"]:
        np.logical_or.at(disk_alert, np.searchsorted(regions.times, listed.issue_times), alert)
    described = describe_disk(regions).assign(
        drivers=disk_drivers(samples, regions, risk) if request.drivers else ""
    )
    flags = disk_flags(samples, regions, flags, risk, model)
    return [*blocks, Block(described, flags, regions.sun[list(INPUTS)], chances.of_disk[:, :-1], disk_alert)]


def _chances(model: FlareModel, regions: Regions, samples: Samples, targets: Sequence[Target]) -> Chances:
    """Return the model's probabilities, allowing for flares that SWPC has not yet assigned to regions.

    A region whose flares are still unassigned looks quiet to the model. At such issue times, each probability
    is therefore raised to at least the value that the model gives with no flare list at all.
    """
    chances = model.predict(samples, targets)
    if not regions.list_is_late.any():
        return chances
    harps = replace(regions.harps, inputs=replace(samples.inputs, flares=None))
    without_list = model.predict(model.samples(replace(regions, harps=harps)), targets)
    sample_time_index = np.searchsorted(regions.times, samples.issue_times)
    time_indices = sample_time_index, regions.harp_time_index, np.arange(len(regions.times))
    for own, other, time_index in zip(chances, without_list, time_indices, strict=True):
        if own is not None and other is not None:
            np.maximum(own, other, out=own, where=regions.list_is_late[time_index][:, None])
    return chances


def _chances_by_day(model: FlareModel, regions: Regions, samples: Samples, request: Request) -> Chances:
    """Return the probabilities of each class on each UTC day, with a last column that ranks the regions."""
    assert model.days is not None
    assert request.targets is not None
    assert request.days is not None
    classes = list(dict.fromkeys(target.flare_class for target in request.targets))
    needed = [*model.days.needed_targets(classes), ranking_target(model.method.targets)]
    chances = _chances(model, regions, samples, needed)
    longitude = longitudes_of(samples, regions, model.method.without)
    by_day = model.days.predict(samples, longitude, chances, classes, int(request.days))
    of_samples, of_harps, of_disk = (
        None if days is None or ranked is None else np.column_stack([days, ranked[:, -1]])
        for days, ranked in zip(by_day, chances, strict=True)
    )
    assert of_samples is not None
    return Chances(of_samples, of_harps, of_disk)


def _alerts(
    model: FlareModel, probability: np.ndarray, times: np.ndarray, scope: str, request: Request
) -> np.ndarray:
    """Return a boolean for each probability, of shape (rows, targets): whether it reaches its alert threshold."""
    assert request.targets is not None
    # An alert must agree with the rounded probability that the table shows.
    written = probability.round(DECIMALS)
    if not (request.alert_at is None or isinstance(request.alert_at, str)):
        return written >= request.alert_at
    thresholds = model.thresholds(scope, request.alert_at, request.targets)
    if request.days is None:
        return written >= thresholds
    # Day 0 is shorter than 24 hours, so its threshold is lowered to keep the same rate of flares per hour.
    days_long = np.where(_day_numbers(request) == 0, hours_to_midnight(times)[:, None] / DAY_H, 1)
    return probability >= 1 - (1 - thresholds) ** days_long


def _day_numbers(request: Request) -> np.ndarray:
    """Return the day number (0, 1, 2 or 3) of each target of a forecast by UTC day."""
    assert request.targets is not None
    assert request.days is not None
    return np.arange(len(request.targets)) % (int(request.days) + 1)


def _batches(inputs: Inputs, times: pd.DatetimeIndex) -> Iterator[tuple[Inputs, pd.DatetimeIndex]]:
    """Split the sorted issue `times` into batches, to limit memory. Yield each batch with the inputs that it needs."""
    records, summaries = inputs.records, inputs.summaries
    harp_of_record = np.empty(0) if records is None else np.cumsum(harp_starts(records))
    for start in range(0, len(times), _TIMES_PER_BATCH):
        batch, needed = times[start : start + _TIMES_PER_BATCH], inputs
        if records is not None:
            current = records["time"].between(batch[0] - USABLE_FOR, batch[-1]).to_numpy()
            of_current_harps = np.isin(harp_of_record, harp_of_record[current])
            needed = replace(needed, records=records[of_current_harps].reset_index(drop=True))
        if summaries is not None:
            near = summaries["valid"].between(batch[0] - _SUMMARIES_KEPT, batch[-1] + _SUMMARIES_KEPT)
            needed = replace(needed, summaries=summaries[near])
        yield needed, batch
