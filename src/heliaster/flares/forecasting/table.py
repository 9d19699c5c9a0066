"""The forecast table: what may be asked for, its columns, and how it is put together."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real
from typing import NamedTuple

import numpy as np
import pandas as pd

from heliaster.errors import InputError
from heliaster.flares.features.labels import Target
from heliaster.tables import Descriptions, describe

COLUMNS: Descriptions = {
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
}
DECIMALS = 6
# Beyond this many rows, each text is held once.
_MOST_PLAIN_ROWS = 1_000_000


@dataclass(frozen=True)
class Request:
    """What to forecast. See `flares.forecast`; None leaves the choice to the model."""

    targets: tuple[Target, ...] | None = None
    by: str | None = None
    alert_at: float | str | None = None
    drivers: bool = True

    def __post_init__(self) -> None:
        if self.by not in (None, "region", "harp"):
            raise InputError(f"`by=` cannot be {self.by!r}. Choose region or harp.")
        level = self.alert_at
        if level not in (None, "hss", "tss") and not (isinstance(level, Real) and 0 < float(level) <= 1):
            raise InputError(f"`alert_at=` cannot be {level}. Give a probability such as 0.3, or hss or tss.")


class Block(NamedTuple):
    """Forecasts with one row of `table` a region, and (rows, targets) `probability`, `alert` and `drivers`.

    `drivers` may have one column for all targets.
    """

    table: pd.DataFrame
    probability: np.ndarray
    alert: np.ndarray
    drivers: np.ndarray


def ranking_target(targets: Sequence[Target]) -> Target:
    """Return the target by which regions are ranked: M within 24 hours, or the nearest to it."""
    return min(targets, key=lambda target: (target.flare_class != "M", abs(target.horizon_h - 24)))


def long_table(blocks: Sequence[Block], targets: Sequence[Target], identity: str) -> pd.DataFrame:
    """Spread blocks to one row a target: at each time the full disk, and then the regions by risk."""
    wide = pd.concat([block.table for block in blocks], ignore_index=True)
    probability, alert, drivers = (np.concatenate(arrays) for arrays in list(zip(*blocks, strict=True))[1:])
    if not np.isfinite(probability).all():
        raise InputError(f"The model ({identity}) gives probabilities that are not numbers. Train it again.")
    is_region = wide["harpnum"].notna() | (wide["noaa_ars"] != "")
    order = np.lexsort(
        [-probability[:, targets.index(ranking_target(targets))], is_region, wide["issue_time"]]
    )
    rows, kinds = order.repeat(len(targets)), np.tile(np.arange(len(targets)), len(wide))
    codes, texts = pd.factorize(drivers.ravel())
    codes = np.broadcast_to(codes.reshape(drivers.shape), probability.shape)[order].ravel()
    if large := len(rows) > _MOST_PLAIN_ROWS:
        wide = wide.astype({name: "category" for name in ("series", "flags", "inputs") if name in wide})
    columns = {name: column.array.take(rows) for name, column in wide.items()}
    columns |= {name: column.array.take(kinds) for name, column in pd.DataFrame(targets).items()}
    columns["probability"] = probability[order].ravel().astype(np.float64).round(DECIMALS)
    columns["alert"] = alert[order].ravel().astype(np.int64)
    columns["drivers"] = (
        pd.Categorical.from_codes(codes, texts) if large else pd.array(texts, "str").take(codes)
    )
    table = pd.DataFrame({name: columns[name] for name in COLUMNS if name in columns}, copy=False)
    return describe(table, COLUMNS, model=identity)
