"""The forecast table: what may be asked for, its columns, and the one function that makes it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import NamedTuple

import numpy as np
import pandas as pd

from heliaster.errors import InputError
from heliaster.flares.data.events.coverage import NEVER
from heliaster.flares.data.sharp import harp_starts
from heliaster.flares.data.summaries.completeness import LONGEST_SPOTLESS
from heliaster.flares.features.labels import Target, ranking_target
from heliaster.flares.features.regions import SUMMARIES, Regions, check_by
from heliaster.flares.features.samples import USABLE_FOR, Samples, harps_at, pick
from heliaster.flares.features.spots import EAST_LIMB, MEMORY
from heliaster.flares.forecasting.days import DAY_H, MOST_DAYS, hours_to_midnight, longitudes_of
from heliaster.flares.forecasting.drivers import disk_drivers, sample_drivers
from heliaster.flares.forecasting.flags import MEANINGS, disk_flags, sample_flags
from heliaster.flares.forecasting.model import FlareModel
from heliaster.flares.inputs import INPUTS, Inputs
from heliaster.flares.method import Chances
from heliaster.tables import describe

COLUMNS = {
    "issue_time": ("", "when the forecast holds from, UTC"),
    "series": ("", "the source of the records, nrt or definitive; summaries for a region with none"),
    "harpnum": ("", "HARP number within the series"),
    "noaa_ars": ("", "NOAA region numbers; the full disk has none, and no HARP number"),
    "flare_class": ("", "the weakest GOES class that counts"),
    "horizon_h": ("h", "how long after the issue time the flare may start"),
    "probability": ("", "chance of at least one such flare"),
    "alert": ("", "1 if the probability reaches the alert threshold"),
    "flags": ("", "caveats; empty for a trustworthy row"),
    "drivers": ("", "the inputs that moved the probability most"),
    "record_time": ("", "the latest record that the forecast saw, UTC"),
    "inputs": ("", "which of sharp, summaries and flares the forecast had"),
    "latitude": ("deg", "heliographic latitude"),
    "longitude": ("deg", "degrees west of the central meridian at the issue time"),
    "previous_ar": ("", "the NOAA number that the region had one rotation ago"),
    "due_time": ("", "when a region that is due to return reaches the east limb, UTC"),
    "good": ("", "true where the row has no flag"),
    "in_training_span": ("", "true where the model learned from this time, so that the row is no test of it"),
}
DAY_COLUMNS = {
    "horizon_h": ("h", "the length of the window, rounded up to a whole hour"),
    "day": (
        "",
        "1 for the first whole UTC day from the issue time on, and 0 for the rest of the present day",
    ),
    "window_start": ("", "when the day's window opens, UTC"),
    "window_end": ("", "when the day's window closes, UTC"),
}
"""What a table of UTC days has besides the `COLUMNS`, or in place of them."""
DECIMALS = 6
# Beyond this many rows, the columns of text are categorical, to save memory.
_MOST_PLAIN_ROWS = 1_000_000
_TIMES_A_PIECE = 1000
# A spotless spell is known by the summaries at both of its ends.
_SUMMARIES_KEPT = LONGEST_SPOTLESS + MEMORY


@dataclass(frozen=True)
class Request:
    """What to forecast. See `flares.forecast`; None leaves the choice to the model.

    With `days`, only the classes of the `targets` count.
    """

    targets: tuple[Target, ...] | None = None
    by: str | None = None
    alert_at: float | str | None = None
    drivers: bool = True
    days: int | None = None

    def __post_init__(self) -> None:
        check_by(self.by)
        if self.days is not None and self.days not in range(1, MOST_DAYS + 1):
            raise InputError(f"`days=` cannot be {self.days!r}. Give a whole number from 1 to {MOST_DAYS}.")
        level = self.alert_at
        if level not in (None, "hss", "tss") and not (isinstance(level, Real) and 0 < float(level) <= 1):
            raise InputError(f"`alert_at=` cannot be {level}. Give a probability such as 0.3, or hss or tss.")


class _Block(NamedTuple):
    """The forecasts of some regions, HARPs or full disks, with one row for each in every part.

    `flags` and `inputs` are tables of booleans, and `probability` and `alert` have a column for each target.
    """

    described: pd.DataFrame
    flags: pd.DataFrame
    inputs: pd.DataFrame
    probability: np.ndarray
    alert: np.ndarray


def forecast_table(
    model: FlareModel,
    inputs: Inputs,
    times: pd.DatetimeIndex,
    request: Request,
    usable_for: pd.Timedelta = USABLE_FOR,
) -> pd.DataFrame:
    """Return the table of `flares.forecast` at the sorted `times`, for inputs that went through `model.usable`.

    A record that is older than `usable_for` at an issue time is left out.
    """
    targets = request.targets or model.method.targets
    if request.days is not None:
        targets = _targets_by_day(model, targets, int(request.days))
    model.method.check_targets(targets)
    if request.by == "region" and model.by == "harp":
        raise InputError(
            f"This {model.method.name} model forecasts whole HARPs. Leave out `by=`, or train it with `by='region'`."
        )
    request = replace(request, targets=targets, by=request.by or model.by)
    blocks = []
    for own_inputs, own_times in _pieces(inputs, times):
        harps = harps_at(own_inputs, own_times, usable_for)
        # A model of HARPs has nothing to say of a time that has no record.
        issued = harps.times if model.by == "harp" else own_times.to_numpy("datetime64[us]")
        if len(issued):
            regions = Regions.around(harps, issued, model.card["uses_fragments"])
            blocks += _forecast_blocks(model, regions, request)
    if not blocks:
        columns = COLUMNS if request.days is None else COLUMNS | DAY_COLUMNS
        return pd.DataFrame(columns=list(columns)).astype({"issue_time": times.dtype})
    return _long_table(blocks, request, model)


def _targets_by_day(model: FlareModel, targets: Sequence[Target], last_day: int) -> tuple[Target, ...]:
    """Return each class's 24-hour target once for every day from 0 to `last_day`, if the model can forecast days."""
    if model.days is None:
        raise InputError(
            f"This {model.method.name} model cannot forecast each day apart. Use the shipped model, or train this "
            "one again with a flare list, for a horizon of 24 hours and `by='region'`."
        )
    classes = dict.fromkeys(target.flare_class for target in targets)
    return tuple(Target(name, DAY_H) for name in classes for _ in range(last_day + 1))


def _forecast_blocks(model: FlareModel, regions: Regions, request: Request) -> list[_Block]:
    """Forecast the regions or HARPs, and then the full disk if the model has one."""
    assert request.targets is not None
    assert request.by is not None
    samples = model.samples(regions)
    # One more column gives each sample's risk, by which a HARP's leading region and the full disk's are chosen.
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
        chosen = np.searchsorted(rows, regions.leading(np.bincount(rows, risk, len(regions))))
    alert = _alerts(model, probability[:, :-1], listed.issue_times, request.by, request)
    described = _describe_samples(listed, regions, rows[chosen]).assign(drivers=drivers[chosen])
    available = regions.available.take(rows[chosen])
    blocks = [_Block(described, flags.take(chosen), available, probability[:, :-1], alert)]
    if chances.of_disk is None:
        return blocks

    disk_alert = _alerts(model, chances.of_disk[:, :-1], regions.times, "disk", request)
    if model.card["disk_alerts_with_regions"]:
        np.logical_or.at(disk_alert, np.searchsorted(regions.times, listed.issue_times), alert)
    described = _describe_disk(regions).assign(
        drivers=disk_drivers(samples, regions, risk) if request.drivers else ""
    )
    flags = disk_flags(samples, regions, flags, risk, model)
    return [*blocks, _Block(described, flags, regions.sun[list(INPUTS)], chances.of_disk[:, :-1], disk_alert)]


def _chances(model: FlareModel, regions: Regions, samples: Samples, targets: Sequence[Target]) -> Chances:
    """Return the model's probabilities. While the flare list lags, none is below what it would be with no list.

    To a model, a region whose flares have not been assigned to it yet looks as if it had none.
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
    """Return the probabilities of each class on each day, and then the one by which regions are ranked."""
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
    assert request.targets is not None
    written = probability.round(DECIMALS)
    if not (request.alert_at is None or isinstance(request.alert_at, str)):
        return written >= request.alert_at
    thresholds = model.thresholds(scope, request.alert_at, request.targets)
    if request.days is None:
        return written >= thresholds
    # Day 0 is shorter than 24 hours, so it alerts at the same rate of flares, which is a lower chance.
    days_long = np.where(_day_numbers(request) == 0, hours_to_midnight(times)[:, None] / DAY_H, 1)
    return probability >= 1 - (1 - thresholds) ** days_long


def _day_numbers(request: Request) -> np.ndarray:
    """Return the day that each of the targets of a request for `days` stands for."""
    assert request.targets is not None
    assert request.days is not None
    return np.arange(len(request.targets)) % (int(request.days) + 1)


def _describe_samples(samples: Samples, regions: Regions, rows: np.ndarray) -> pd.DataFrame:
    """Return the columns that say which region or HARP each sample is, and where its row of `regions` lies."""
    due_summary = np.where(regions["due"], regions["summary"], -1)[rows]
    due_time = pick(regions.spots.reaches(EAST_LIMB), due_summary, NEVER)
    return samples.table[["issue_time", "series", "noaa_ars"]].assign(
        harpnum=samples.table["harpnum"].astype("Int64"),
        record_time=samples.latest(["time"])["time"],
        latitude=regions["latitude"][rows].round(1),
        longitude=regions["longitude"][rows].round(1),
        previous_ar=pd.array(pick(regions.spots.number, regions.previous[rows]), "Int64"),
        due_time=due_time.astype("datetime64[m]").astype(due_time.dtype),
    )


def _describe_disk(regions: Regions) -> pd.DataFrame:
    """Return the same for the full disk, whose `series` and `record_time` are those of the newest record."""
    harps = regions.harps
    records = harps.table[["issue_time", "series"]].assign(record_time=harps.latest(["time"])["time"])
    newest = (
        records.sort_values("record_time", kind="stable").groupby("issue_time").last().reindex(regions.times)
    )
    newest = newest.reset_index(drop=True)
    without_records = pd.Series(np.where(regions.sun["summaries"], SUMMARIES, ""), dtype="str")
    return newest.assign(
        issue_time=regions.times,
        series=newest["series"].fillna(without_records),
        harpnum=pd.array([None] * len(newest), "Int64"),
        noaa_ars="",
    )


def _pieces(inputs: Inputs, times: pd.DatetimeIndex) -> Iterator[tuple[Inputs, pd.DatetimeIndex]]:
    """Split the sorted `times`, so that memory stays bounded, and yield each piece with the inputs that it needs."""
    records, summaries = inputs.records, inputs.summaries
    harp_of_record = np.empty(0) if records is None else np.cumsum(harp_starts(records))
    for start in range(0, len(times), _TIMES_A_PIECE):
        piece, needed = times[start : start + _TIMES_A_PIECE], inputs
        if records is not None:
            current = records["time"].between(piece[0] - USABLE_FOR, piece[-1]).to_numpy()
            of_current_harps = np.isin(harp_of_record, harp_of_record[current])
            needed = replace(needed, records=records[of_current_harps].reset_index(drop=True))
        if summaries is not None:
            near = summaries["valid"].between(piece[0] - _SUMMARIES_KEPT, piece[-1] + _SUMMARIES_KEPT)
            needed = replace(needed, summaries=summaries[near])
        yield needed, piece


def _long_table(blocks: Sequence[_Block], request: Request, model: FlareModel) -> pd.DataFrame:
    """Spread the blocks to one row for each target: at each time the full disk, and then the regions by risk."""
    targets = request.targets
    assert targets is not None
    probability = np.concatenate([block.probability for block in blocks])
    alert = np.concatenate([block.alert for block in blocks])
    if not np.isfinite(probability).all():
        raise InputError(
            f"The model ({model.identity}) gives probabilities that are not numbers. Train it again."
        )
    wide = pd.concat([_with_words(block, model) for block in blocks], ignore_index=True)
    wide["in_training_span"] = wide["issue_time"].between(*model.training_span)
    text_type = "category" if probability.size > _MOST_PLAIN_ROWS else "str"
    wide = wide.astype(dict.fromkeys(["series", "flags", "inputs", "drivers"], text_type))

    is_region = wide["harpnum"].notna() | (wide["noaa_ars"] != "")
    # In a table of days, day 1 ranks the regions, and its column follows that of day 0.
    risk = probability[:, targets.index(ranking_target(targets)) + (request.days is not None)]
    order = np.lexsort([-risk, is_region, wide["issue_time"]])
    row_of_wide = order.repeat(len(targets))
    target_index = np.tile(np.arange(len(targets)), len(wide))
    columns = {name: column.array.take(row_of_wide) for name, column in wide.items()}
    columns |= {name: column.array.take(target_index) for name, column in pd.DataFrame(targets).items()}
    columns["probability"] = probability[order].ravel().astype(np.float64).round(DECIMALS)
    columns["alert"] = alert[order].ravel().astype(np.int64)
    table = pd.DataFrame({name: columns[name] for name in COLUMNS}, copy=False)
    if request.days is None:
        return describe(table, COLUMNS, model=model.identity)
    table = _with_days(table, _day_numbers(request)[target_index])
    return describe(table, COLUMNS | DAY_COLUMNS, model=model.identity)


def _with_days(table: pd.DataFrame, day: np.ndarray) -> pd.DataFrame:
    """Give each row its `day` and window. A forecast that is issued at midnight has no day 0."""
    issued = table["issue_time"]
    window_end = issued.dt.ceil("D") + day * np.timedelta64(1, "D")
    window_start = issued.where(day == 0, window_end - np.timedelta64(1, "D"))
    hours = np.ceil((window_end - window_start) / pd.Timedelta(hours=1)).astype(np.int64)
    table = table.assign(horizon_h=hours)
    place = list(table).index("probability")
    for name, values in (("window_end", window_end), ("window_start", window_start), ("day", day)):
        table.insert(place, name, values)
    return table[hours > 0].reset_index(drop=True)


def _with_words(block: _Block, model: FlareModel) -> pd.DataFrame:
    """Add a block's flags and inputs to its description. Here, and not before, they become text."""
    names = [
        *(name for name in MEANINGS if name in block.flags),
        *(name for name in block.flags if name not in MEANINGS),
    ]
    return block.described.assign(
        flags=_joined_names(block.flags[names]),
        good=~block.flags.to_numpy(bool).any(axis=1),
        inputs=_joined_names(block.inputs[list(model.takes)]),
    )


def _joined_names(masks: pd.DataFrame) -> pd.api.extensions.ExtensionArray:
    """Name the true columns of each row, with spaces between. Each distinct combination is spelled only once."""
    codes, combinations = pd.factorize(masks.to_numpy(bool) @ (1 << np.arange(masks.shape[1])))
    texts = [" ".join(name for bit, name in enumerate(masks) if bits >> bit & 1) for bits in combinations]
    return pd.array(texts, "str").take(codes)
