"""The columns of the forecast table, and the assembly of its rows."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from heliaster.errors import InputError
from heliaster.flares.data.events.coverage import NEVER
from heliaster.flares.features.labels import Target, ranking_target
from heliaster.flares.features.regions import SUMMARIES, Regions
from heliaster.flares.features.samples import Samples, pick
from heliaster.flares.features.spots import EAST_LIMB
from heliaster.flares.forecasting.flags import MEANINGS
from heliaster.flares.forecasting.model import FlareModel
from heliaster.tables import describe

COLUMNS = {
    "issue_time": ("", "the time at which the forecast is issued and its horizon starts, UTC"),
    "series": (
        "",
        "the series of the SHARP records, nrt or definitive, or summaries for a region with no record",
    ),
    "harpnum": ("", "the HARP number within the series"),
    "noaa_ars": ("", "the NOAA region numbers; a row with neither these nor a HARP number is the full disk"),
    "flare_class": ("", "the GOES class; a flare of this class or stronger counts"),
    "horizon_h": ("h", "the time after the issue time within which the flare must start"),
    "probability": ("", "the probability of at least one flare of that class within the horizon"),
    "alert": ("", "1 if the probability reaches the alert threshold, and otherwise 0"),
    "flags": ("", "the names of the caveats that apply to the row; empty for a trustworthy row"),
    "drivers": ("", "the inputs that raised or lowered the probability most"),
    "record_time": ("", "the time of the latest SHARP record that the forecast used, UTC"),
    "inputs": ("", "the kinds of input that the forecast used, among sharp, summaries and flares"),
    "latitude": ("deg", "the heliographic latitude"),
    "longitude": ("deg", "the longitude west of the central meridian at the issue time"),
    "previous_ar": ("", "the NOAA number that the region had one solar rotation ago"),
    "due_time": ("", "the time at which a region that is due to return reaches the east limb, UTC"),
    "good": ("", "true if the row has no flag"),
    "in_training_span": (
        "",
        "true if the model was trained on this time, so that the row cannot test its skill",
    ),
}
DAY_COLUMNS = {
    "horizon_h": ("h", "the length of the window, rounded up to a whole hour"),
    "day": (
        "",
        "1 for the first whole UTC day from the issue time on, and 0 for the rest of the present day",
    ),
    "window_start": ("", "the start of the day's forecast window, UTC"),
    "window_end": ("", "the end of the day's forecast window, UTC"),
}
"""The unit and description of the columns that a forecast by UTC day adds to `COLUMNS`, or redefines."""
DECIMALS = 6
# Beyond this many rows, the columns of text are categorical, to save memory.
_MOST_PLAIN_ROWS = 1_000_000


class Block(NamedTuple):
    """Forecasts of regions, of HARPs or of the full disk, before they are spread to one row for each target.

    Every field has one row for each region, HARP or full disk at each issue time.

    Attributes
    ----------
    described
        The columns that identify and locate each row, and its `drivers`.
    flags, inputs
        Tables of booleans, with a column for each flag and for each kind of input.
    probability, alert
        Arrays of shape (rows, targets).
    """

    described: pd.DataFrame
    flags: pd.DataFrame
    inputs: pd.DataFrame
    probability: np.ndarray
    alert: np.ndarray


def describe_samples(samples: Samples, regions: Regions, rows: np.ndarray) -> pd.DataFrame:
    """Return the columns of the forecast table that identify and locate each sample's region or HARP.

    `rows` gives the row of `regions` that belongs to each sample.
    """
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


def describe_disk(regions: Regions) -> pd.DataFrame:
    """Return the columns of the forecast table that identify the full disk at each issue time.

    The `series` and `record_time` are those of the newest SHARP record of any HARP.
    """
    harps = regions.harps
    records = harps.table[["issue_time", "series"]].assign(record_time=harps.latest(["time"])["time"])
    oldest_first = records.sort_values("record_time", kind="stable")
    newest = oldest_first.groupby("issue_time").last().reindex(regions.times).reset_index(drop=True)
    without_records = pd.Series(np.where(regions.sun["summaries"], SUMMARIES, ""), dtype="str")
    return newest.assign(
        issue_time=regions.times,
        series=newest["series"].fillna(without_records),
        harpnum=pd.array([None] * len(newest), "Int64"),
        noaa_ars="",
    )


def long_table(
    blocks: Sequence[Block], targets: Sequence[Target], days: np.ndarray | None, model: FlareModel
) -> pd.DataFrame:
    """Assemble the forecast table, with one row for each issue time, region and target.

    At each issue time the full disk comes first, and the regions follow from the most likely to flare. For a
    forecast by UTC day, `days` gives the day number of each target. Otherwise `days` is None.
    """
    probability = np.concatenate([block.probability for block in blocks])
    alert = np.concatenate([block.alert for block in blocks])
    if not np.isfinite(probability).all():
        raise InputError(
            f"The model ({model.identity}) gave probabilities that are NaN or infinite, so it cannot be "
            "used. Train the model again."
        )
    wide = pd.concat([_with_flags_and_inputs(block, model) for block in blocks], ignore_index=True)
    wide["in_training_span"] = wide["issue_time"].between(*model.training_span)
    text_type = "category" if probability.size > _MOST_PLAIN_ROWS else "str"
    wide = wide.astype(dict.fromkeys(["series", "flags", "inputs", "drivers"], text_type))

    is_region = wide["harpnum"].notna() | (wide["noaa_ars"] != "")
    ranking_column = targets.index(ranking_target(targets))
    if days is not None:
        # That column is day 0, and the regions are ordered by day 1.
        ranking_column += 1
    risk = probability[:, ranking_column]
    order = np.lexsort([-risk, is_region, wide["issue_time"]])
    row_of_wide = order.repeat(len(targets))
    target_index = np.tile(np.arange(len(targets)), len(wide))
    columns = {name: column.array.take(row_of_wide) for name, column in wide.items()}
    columns |= {name: column.array.take(target_index) for name, column in pd.DataFrame(targets).items()}
    columns["probability"] = probability[order].ravel().astype(np.float64).round(DECIMALS)
    columns["alert"] = alert[order].ravel().astype(np.int64)
    table = pd.DataFrame({name: columns[name] for name in COLUMNS}, copy=False)
    if days is None:
        return describe(table, COLUMNS, model=model.identity)
    table = _with_days(table, days[target_index])
    return describe(table, COLUMNS | DAY_COLUMNS, model=model.identity)


def _with_days(table: pd.DataFrame, day: np.ndarray) -> pd.DataFrame:
    """Add the columns `day`, `window_start` and `window_end`. Day 0 of a forecast issued at midnight is dropped."""
    issued = table["issue_time"]
    window_end = issued.dt.ceil("D") + day * np.timedelta64(1, "D")
    window_start = issued.where(day == 0, window_end - np.timedelta64(1, "D"))
    hours = np.ceil((window_end - window_start) / pd.Timedelta(hours=1)).astype(np.int64)
    table = table.assign(horizon_h=hours)
    place = list(table).index("probability")
    for name, values in (("window_end", window_end), ("window_start", window_start), ("day", day)):
        table.insert(place, name, values)
    return table[hours > 0].reset_index(drop=True)


def _with_flags_and_inputs(block: Block, model: FlareModel) -> pd.DataFrame:
    """Return a block's identifying columns with its flags and its kinds of input added as text."""
    built_in = [name for name in MEANINGS if name in block.flags]
    of_plugins = [name for name in block.flags if name not in MEANINGS]
    return block.described.assign(
        flags=_joined_names(block.flags[built_in + of_plugins]),
        good=~block.flags.to_numpy(bool).any(axis=1),
        inputs=_joined_names(block.inputs[list(model.takes)]),
    )


def _joined_names(masks: pd.DataFrame) -> pd.api.extensions.ExtensionArray:
    """Return, for each row of a table of booleans, the names of its true columns joined by spaces."""
    # Each row is packed into the bits of one integer, so that each distinct combination is joined only once.
    bit_values = 1 << np.arange(masks.shape[1])
    codes, combinations = pd.factorize(masks.to_numpy(bool) @ bit_values)
    texts = [" ".join(masks.columns[(bits & bit_values) > 0]) for bits in combinations]
    return pd.array(texts, "str").take(codes)
