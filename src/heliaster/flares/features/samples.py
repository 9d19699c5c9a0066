"""Samples: a HARP at an issue time, seen through the records made until then."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from heliaster.core.progress import input_notes
from heliaster.errors import InputError
from heliaster.flares.data.events import FlareList
from heliaster.flares.data.noaa import expand_ranges
from heliaster.flares.data.sharp import STEP, harp_starts, noaa_ars_at

STALE_AFTER = pd.Timedelta(hours=4)
"""A record older than this at the issue time is flagged."""
USABLE_FOR = pd.Timedelta(hours=24)
"""A record older than this gives no forecast."""


def timeline(owners: np.ndarray, times: np.ndarray) -> np.ndarray:
    """Return int64 keys that sort by owner and then by time, and that differ by seconds."""
    return (owners.astype(np.int64) << 34) + times.astype("datetime64[s]").astype(np.int64)


@dataclass(frozen=True)
class Samples:
    """What every flare method is fitted to and predicts for.

    Attributes
    ----------
    table : one row a sample: `issue_time`, `series`, `harpnum`, `noaa_ars`, and `record`, the position in
        `records` of the HARP's latest record at that time.
    records : as from `read_sharp`. A method may look at a sample's record and earlier ones, never later.
    flares : the flare list, if there is one.
    """

    table: pd.DataFrame
    records: pd.DataFrame
    flares: FlareList | None = None

    def __len__(self) -> int:
        return len(self.table)

    def __repr__(self) -> str:
        return f"<Samples: {len(self):,} at {self.table['issue_time'].nunique():,} issue times>"

    def __getitem__(self, rows: np.ndarray | slice) -> "Samples":
        """Select samples by mask or position. The records are shared, not copied."""
        return replace(self, table=self.table.iloc[rows].reset_index(drop=True))

    def latest(self, columns: Sequence[str]) -> pd.DataFrame:
        """Return `columns` of each sample's latest record, NaN for a column that the records lack."""
        return self.records.reindex(columns=columns).take(self.table["record"]).reset_index(drop=True)

    @property
    def record_age(self) -> pd.Series:
        return self.table["issue_time"] - self.latest(["time"])["time"]

    @property
    def simulated(self) -> pd.Series:
        """Marks the samples whose latest record says that it is simulated."""
        return self.latest(["simulated"])["simulated"].eq(True)

    def first_records(self) -> np.ndarray:
        """Return the position of the first record of each sample's HARP."""
        starts = harp_starts(self.records)
        return np.flatnonzero(starts)[np.cumsum(starts) - 1][self.table["record"]]

    def days_tracked(self) -> np.ndarray:
        """Return the days from each HARP's first record to the sample's latest."""
        times = self.records["time"].to_numpy()
        return (times[self.table["record"]] - times[self.first_records()]) / np.timedelta64(1, "D")

    def window_rows(self, steps: int, step: pd.Timedelta = STEP) -> np.ndarray:
        """Return (samples, steps) positions in `records`, oldest first, `step` apart, ending at the latest.

        A slot with no record of its own takes the one before it, and slots before the HARP's first record
        take that one. So windows never cross regions, and 12 and 96-minute tables give the same window.
        """
        keys = timeline(np.cumsum(harp_starts(self.records)), self.records["time"].to_numpy())
        # A leap second must not push a record out of its slot.
        latest = keys[self.table["record"]] + 2
        first = self.first_records()
        rows = np.empty((len(self), steps), np.int32)
        for slot in range(steps):
            wanted = latest - (steps - 1 - slot) * int(step.total_seconds())
            rows[:, slot] = np.maximum(np.searchsorted(keys, wanted, side="right") - 1, first)
        return np.minimum(rows, self.table["record"].to_numpy(np.int32)[:, None], out=rows)


def with_keywords(records: pd.DataFrame, keywords: Sequence[str]) -> pd.DataFrame:
    """Keep the records that have all of `keywords`."""
    name = records.attrs.get("name", "the SHARP table")
    spelt = {keyword.lower(): keyword for keyword in keywords if keyword not in records}
    if spelt:
        records = records.rename(columns=lambda column: spelt.get(column.lower(), column))
    numeric = records.select_dtypes("number")
    if missing := [
        keyword for keyword in keywords if keyword not in numeric or numeric[keyword].isna().all()
    ]:
        raise InputError(
            f"{name}: no values of {', '.join(missing)}, which the model needs. Add them to the export."
        )
    if huge := [keyword for keyword in keywords if numeric[keyword].abs().max() > np.finfo(np.float32).max]:
        raise InputError(f"{name}: {huge[0]} has values beyond 3e38. Give its logarithm, or another unit.")
    complete = records[list(keywords)].notna().all(axis=1)
    if complete.all():
        return records
    if not complete.any():
        raise InputError(f"{name}: no record has all of {', '.join(keywords)}. Export them together.")
    input_notes.info(f"{name}: dropped {(~complete).sum():,} records that lack one of {', '.join(keywords)}.")
    return records[complete].reset_index(drop=True)


def samples_at(records: pd.DataFrame, times: pd.DatetimeIndex, flares: FlareList | None = None) -> Samples:
    """Make a sample of every HARP that has a record in the 24 hours up to each of the sorted `times`."""
    made = records["time"].to_numpy()
    issued = times.to_numpy().astype(made.dtype)
    last_of_harp = np.roll(harp_starts(records), -1)
    expiry = made + USABLE_FOR.to_timedelta64()
    replaced = np.where(last_of_harp, expiry, np.minimum(np.roll(made, -1), expiry))
    rows, moments = expand_ranges(np.searchsorted(issued, made), np.searchsorted(issued, replaced))
    return _samples(records, rows, issued[moments], flares)


def samples_of_records(records: pd.DataFrame, flares: FlareList | None = None) -> Samples:
    """Make one sample of each record, issued at the record's own time, as the papers do."""
    return _samples(records, np.arange(len(records)), records["time"].to_numpy(), flares)


def _samples(records: pd.DataFrame, rows: np.ndarray, times: np.ndarray, flares: FlareList | None) -> Samples:
    table = records[["series", "harpnum"]].take(rows).reset_index(drop=True)
    table.insert(0, "issue_time", times)
    return Samples(table.assign(noaa_ars=noaa_ars_at(records, rows, times), record=rows), records, flares)


def training_samples(records: pd.DataFrame, flares: FlareList | None, every: pd.Timedelta) -> Samples:
    """Make samples `every` so often from midnight on, of each HARP that has a fresh record."""
    times = pd.date_range(records["time"].min().floor("D"), records["time"].max() + STALE_AFTER, freq=every)
    samples = samples_at(records, times, flares)
    return samples[(samples.record_age <= min(every, STALE_AFTER)).to_numpy()]


def first_in_period(table: pd.DataFrame, time: str, every: pd.Timedelta) -> np.ndarray:
    """Mark each HARP's first row in every period of that length. `time` names the column of times."""
    periods = table[["series", "harpnum"]].assign(period=table[time].dt.floor(every))
    return ~periods.duplicated().to_numpy()
