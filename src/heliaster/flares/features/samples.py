"""Samples, which are what every flare method is fitted to and predicts for.

A sample is one HARP at one issue time, described by the SHARP records that were made until then. `regions.py`
extends samples to NOAA regions.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from heliaster.flares.data.events import FlareList
from heliaster.flares.data.events.coverage import DAY, NEVER
from heliaster.flares.data.noaa import expand_ranges, explode_regions
from heliaster.flares.data.sharp import STEP, harp_starts, noaa_ars_at
from heliaster.flares.inputs import Inputs

STALE_AFTER = pd.Timedelta(hours=4)
"""A forecast is flagged `stale` if its latest SHARP record is older than this at the issue time."""
DAY_OF_STEPS = 16
"""The number of records, 96 minutes apart, that span a day."""
USABLE_FOR = pd.Timedelta(hours=24)
"""A record, or an image of a NOAA region, that is older than this at the issue time is not used."""

_NO_RECORDS = pd.DataFrame(columns=["series", "harpnum", "time", "noaa_ars"]).astype(
    {"series": "str", "harpnum": "int64", "time": "datetime64[us]", "noaa_ars": "str"}
)


def timeline(owners: np.ndarray, times: np.ndarray) -> np.ndarray:
    """Combine region or HARP numbers (`owners`) and `times` into int64 keys that sort by number and then by time.

    One binary search of these keys finds a time within one region. Two keys of the same region differ by the time
    between them, in seconds.
    """
    return (owners.astype(np.int64) << 34) + times.astype("datetime64[s]").astype(np.int64)


def pick(values: Any, rows: np.ndarray, missing: Any = np.nan) -> np.ndarray:
    """Return `values[rows]`, but with the value `missing` wherever `rows` is -1, which stands for no row."""
    return np.append(values, missing)[rows]


@dataclass(frozen=True, repr=False)
class Samples:
    """HARPs at issue times, together with the observations that describe them.

    Attributes
    ----------
    table
        One row for each sample, with the columns `issue_time`, `series`, `harpnum`, `noaa_ars` and `record`.
        `record` is the row in `records` of the HARP's latest record at the issue time, or -1 if there is none.
    inputs
        All SHARP records, region summaries and flares. A method may use only what was known at a sample's issue time.
    """

    table: pd.DataFrame
    inputs: Inputs

    by: ClassVar[str] = "harp"
    """What one sample is: a "harp" or a "region"."""
    identity: ClassVar[list[str]] = ["series", "harpnum"]
    """The columns of `table` that identify a sample's HARP or region."""

    def __len__(self) -> int:
        return len(self.table)

    def __repr__(self) -> str:
        return f"<Samples: {len(self):,} at {self.table['issue_time'].nunique():,} issue times>"

    def __getitem__(self, rows: np.ndarray | slice) -> Self:
        """Select samples by mask or position. The inputs are shared, not copied."""
        return replace(self, table=self.table.iloc[rows].reset_index(drop=True))

    @property
    def records(self) -> pd.DataFrame:
        """The table of SHARP records that `read_sharp` returned. It is empty if no records were given."""
        return _NO_RECORDS if self.inputs.records is None else self.inputs.records

    @property
    def flares(self) -> FlareList | None:
        """The flare list, if there is one."""
        return self.inputs.flares

    @property
    def issue_times(self) -> np.ndarray:
        """Each sample's issue time."""
        return self.table["issue_time"].to_numpy()

    @cached_property
    def times(self) -> np.ndarray:
        """The distinct issue times, sorted. For samples of regions, times at which the Sun had no region are
        included.
        """
        return np.unique(self.issue_times)

    @property
    def spotless(self) -> np.ndarray:
        """For each of `times`, whether the region summaries show no sunspots. It is always false for samples of
        HARPs.
        """
        return np.zeros(len(self.times), bool)

    @property
    def numbered(self) -> np.ndarray:
        """For each sample, whether it has a NOAA region number."""
        return (self.table["noaa_ars"] != "").to_numpy()

    @property
    def active(self) -> np.ndarray:
        """For each sample, whether it counts towards scores and alert thresholds.

        Every HARP counts. A NOAA region counts if it has sunspots or, without region summaries, if it has SHARP
        records.
        """
        return np.ones(len(self), bool)

    @property
    def records_alone(self) -> bool:
        """Whether the samples are HARPs and no region summaries were given, as in the published methods."""
        return self.by == "harp" and self.inputs.summaries is None

    @property
    def record_age(self) -> pd.Series:
        """The time from each sample's latest record to its issue time."""
        return self.table["issue_time"] - self.latest(["time"])["time"]

    @property
    def images(self) -> pd.Series:
        """The file location of each sample's latest magnetogram, or NaN if the sample has none.

        A region uses an image that is labelled with its NOAA number, or else an image of its whole HARP. A HARP
        uses an image that is labelled with its HARP number. If the images are labelled only with NOAA numbers, they
        are used for the HARPs that contain a single region.
        """
        of_harps = self.latest(["image"])["image"]
        listed = self.inputs.region_images
        if listed is None or (self.by == "harp" and "image" in self.records):
            return of_harps
        wanted = pd.DataFrame({"time": self.issue_times, "noaa_ars": self.table["noaa_ars"].to_numpy()})
        wanted = wanted.astype(listed[["time", "noaa_ars"]].dtypes.to_dict()).sort_values("time")
        found = pd.merge_asof(wanted, listed, on="time", by="noaa_ars", tolerance=USABLE_FOR)
        of_regions = found["image"].set_axis(wanted.index).sort_index()
        # A HARP's image that is labelled with other NOAA regions must not stand in for this region.
        of_whole_harps = of_harps.mask(of_harps.isin(listed["image"])).astype("str")
        return of_regions.fillna(of_whole_harps)

    @property
    def simulated(self) -> pd.Series:
        """For each sample, whether its input data is marked as simulated."""
        return self.latest(["simulated"])["simulated"].eq(True)

    def latest(self, columns: Sequence[str]) -> pd.DataFrame:
        """Return `columns` of each sample's latest record, NaN where there is no such record or column."""
        values = self.records.reindex(columns=list(columns)).reset_index(drop=True)
        return values.reindex(self.table["record"].to_numpy()).reset_index(drop=True)

    def records_only(self) -> "Samples":
        """Return the same rows as samples of HARPs, with the SHARP records as their only input."""
        return Samples(self.table, self.inputs.only(["sharp"]))

    def with_records(self, records: pd.DataFrame) -> Self:
        """Return the same samples with another table of SHARP records, which must have the same HARPs and times."""
        changed = replace(self, inputs=replace(self.inputs, records=records))
        changed._windows.update(self._windows)
        return changed

    @cached_property
    def _windows(self) -> dict[tuple[int, pd.Timedelta], np.ndarray]:
        """The cached results of `window_rows`. Explaining a forecast needs the same windows again for each driver."""
        return {}

    def flaring_numbers(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the NOAA regions whose flares label each sample, as arrays of sample index and region number."""
        return explode_regions(self.table["noaa_ars"])

    def first_in_period(self, period: pd.Timedelta) -> np.ndarray:
        """Mark the first sample of each HARP or region in each interval of the length `period`."""
        periods = self.table[self.identity].assign(period=self.table["issue_time"].dt.floor(period))
        return ~periods.duplicated().to_numpy()

    def first_records(self) -> np.ndarray:
        """Return the position in `records` of the first record of each sample's HARP."""
        starts = harp_starts(self.records)
        first_of_each_record = np.flatnonzero(starts)[np.cumsum(starts) - 1]
        return pick(first_of_each_record, self.table["record"].to_numpy(), -1)

    def days_tracked(self) -> np.ndarray:
        """Return the days from the first record of each sample's HARP to the sample's latest record."""
        times = self.records["time"].to_numpy()
        latest = pick(times, self.table["record"].to_numpy(), NEVER)
        return (latest - pick(times, self.first_records(), NEVER)) / DAY

    def window_rows(self, steps: int, step: pd.Timedelta = STEP) -> np.ndarray:
        """Return the rows of `records` that form each sample's time series, with the shape (samples, steps).

        The time slots are `step` apart, oldest first, and end at the sample's latest record. A slot with no record
        of its own repeats the record before it, and slots before the HARP's first record repeat that first record.
        A window therefore never mixes HARPs, and tables with cadences of 12 and 96 minutes give the same window. A
        sample with no record has -1 throughout.
        """
        if (steps, step) in self._windows:
            return self._windows[steps, step]
        latest = self.table["record"].to_numpy(np.int32)
        keys = timeline(np.cumsum(harp_starts(self.records)), self.records["time"].to_numpy())
        # Two seconds of slack, so that a leap second cannot push a record out of its slot.
        window_end = pick(keys, latest, 0) + 2
        first = self.first_records()
        rows = np.empty((len(self), steps), np.int32)
        for slot in range(steps):
            slot_time = window_end - (steps - 1 - slot) * int(step.total_seconds())
            record_in_slot = np.searchsorted(keys, slot_time, side="right") - 1
            rows[:, slot] = np.maximum(record_in_slot, first)
        self._windows[steps, step] = np.minimum(rows, latest[:, None], out=rows)
        return rows


def harps_at(inputs: Inputs, times: pd.DatetimeIndex, usable_for: pd.Timedelta = USABLE_FOR) -> Samples:
    """Make a sample of each HARP at each of the sorted `times`, if its latest record is at most `usable_for` old."""
    records = _NO_RECORDS if inputs.records is None else inputs.records
    made = records["time"].to_numpy()
    issued = times.to_numpy().astype(made.dtype)
    expires = made + USABLE_FOR.to_timedelta64()
    is_last_of_harp = np.roll(harp_starts(records), -1)
    replaced = np.where(is_last_of_harp, expires, np.minimum(np.roll(made, -1), expires))
    rows, time_index = expand_ranges(np.searchsorted(issued, made), np.searchsorted(issued, replaced))
    usable = issued[time_index] - made[rows] <= usable_for.to_timedelta64()
    return Samples(_table_of(records, rows[usable], issued[time_index[usable]]), inputs)


def samples_of_records(records: pd.DataFrame, flares: FlareList | None = None) -> Samples:
    """Make one sample of each SHARP record, with the record's own time as the issue time, as published studies do."""
    table = _table_of(records, np.arange(len(records)), records["time"].to_numpy())
    return Samples(table, Inputs(records, flares=flares))


def _table_of(records: pd.DataFrame, rows: np.ndarray, issue_times: np.ndarray) -> pd.DataFrame:
    """Return the table of a `Samples` in which the given `rows` of the records are the latest at the `issue_times`."""
    table = records[["series", "harpnum"]].take(rows).reset_index(drop=True)
    table.insert(0, "issue_time", issue_times)
    return table.assign(noaa_ars=noaa_ars_at(records, rows, issue_times), record=rows)
