"""The columns of the forecast table, and how forecasts are laid out in its rows."""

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


class Block(NamedTuple):
    """The forecasts of some regions, HARPs or full disks, with one row for each in every part.

    `flags` and `inputs` are tables of booleans, and `probability` and `alert` have a column for each target.
    """

    described: pd.DataFrame
    flags: pd.DataFrame
    inputs: pd.DataFrame
    probability: np.ndarray
    alert: np.ndarray


def describe_samples(samples: Samples, regions: Regions, rows: np.ndarray) -> pd.DataFrame:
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


def describe_disk(regions: Regions) -> pd.DataFrame:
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


def long_table(
    blocks: Sequence[Block], targets: Sequence[Target], days: np.ndarray | None, model: FlareModel
) -> pd.DataFrame:
    """Spread the blocks to one row for each target: at each time the full disk, and then the regions by risk.

    In a table of UTC days, `days` gives the day that each of the `targets` stands for.
    """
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
    risk = probability[:, targets.index(ranking_target(targets)) + (days is not None)]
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


def _with_words(block: Block, model: FlareModel) -> pd.DataFrame:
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
